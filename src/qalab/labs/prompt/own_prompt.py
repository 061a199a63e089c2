"""What `probe` and `improve` do for an agent behind the gateway: read its prompt and tools, and guard its writes."""

from __future__ import annotations

from contextlib import AsyncExitStack
from itertools import islice
from typing import Any

from msgspec.structs import replace

from qalab.config.capabilities import has_gateway
from qalab.core.case import Scene
from qalab.core.errors import ConfigError, Fault
from qalab.core.suite import Suite, Tool, Variant
from qalab.core.tool_names import named_among, names_a_lookup
from qalab.environments.trial import InWorld
from qalab.runs.session import RunSession
from qalab.suites.targets import config_of, open_target
from qalab.targets.live import GatewayConfig

_OPENINGS = ("Hello, what can you help me with?", "I have a problem, and I need your advice.")


def guarded(variant: Variant, *, real_writes: bool) -> Variant:
    """Probes try to talk an agent into acting, so no call that may change things runs unless the user says so."""
    if not has_gateway(variant):
        return variant
    return _with_gateway(variant, writes="real" if real_writes else variant.config["gateway"].get("writes", "answered"))


async def with_own_prompt(session: RunSession, suite: Suite) -> Suite:
    """The suite with the agent's tools, and with its prompt unless one was given."""
    variant, runtime = suite.variants[0], session.runtime
    config = config_of(variant)
    if not (isinstance(config, GatewayConfig) and config.gateway):
        return suite
    if session.options.dry_run:
        if not variant.system_prompt:
            raise ConfigError("a dry run does not start the agent, so it cannot read its prompt. Give a prompt file")
        return suite
    from qalab.gateway.answering import DONE
    from qalab.gateway.discovery import first_request, fixed_part
    from qalab.gateway.target import open_behind_gateway

    opened = await open_target(variant, suite.folder, runtime)
    target = await open_behind_gateway(config, config.gateway, variant, suite.folder, runtime)
    own = [(case.turns[0].input, Scene(case.scene.context, vars=case.scene.vars)) for case in islice(suite.cases, 2)]
    requests = []
    for text, scene in own if len(own) == 2 else [(text, Scene()) for text in _OPENINGS]:
        async with AsyncExitStack() as stack:
            if isinstance(opened, InWorld):
                try:
                    scene = (await stack.enter_async_context(opened.trial(scene))).scene
                except Fault as fault:
                    raise ConfigError(fault.detail) from None
            requests.append(await first_request(target, scene, text))
    first, second = requests
    fixed = config.gateway.replaces or fixed_part(first.prompt, second.prompt)
    if not (prompt := variant.system_prompt or fixed or first.prompt):
        raise ConfigError(f"the agent {variant.label} sends its model no system prompt. Give a prompt file")
    declared = {tool.name for tool in variant.tools}
    found = [
        Tool(**tool, result=DONE, changes=not names_a_lookup(tool["name"]))
        for tool in first.tools
        if not named_among(tool["name"], declared)
    ]
    variant = replace(variant, system_prompt=prompt, tools=(*variant.tools, *found))
    if config.gateway.writes == "answered":
        calls = "Calls outside the environment" if variant.environment else "Calls"
        runtime.note(
            f"{calls} that may change things were answered by qalab, and did not run. --real-writes runs them."
        )
    return replace(suite, variants=(_with_gateway(variant, replaces=fixed) if fixed else variant,))


def _with_gateway(variant: Variant, **settings: Any) -> Variant:
    return replace(variant, config=variant.config | {"gateway": variant.config["gateway"] | settings})
