"""Targets by name: from a file's entries to variants, and from a variant to the open target."""

from __future__ import annotations

from pathlib import Path

from msgspec.structs import replace

from qalab.config import plugins
from qalab.config.capabilities import WAYS, capabilities_of
from qalab.config.documents import Node
from qalab.config.files import is_file, read_prompt
from qalab.config.overwriting import check_unread
from qalab.core.errors import ConfigError, unknown
from qalab.core.protocols import Target
from qalab.core.suite import Suite, Tool, Variant
from qalab.models.registry import check_model
from qalab.runtime.context import Runtime
from qalab.runtime.redaction import Redactor
from qalab.suites.environments import place_in_world
from qalab.suites.forms import AgentForm, ToolForm, VariantsForm
from qalab.suites.mock_tools import load_tools, read_tools
from qalab.targets.base import TargetConfig


def read_targets(node: Node, model: str | None, default_model: str) -> tuple[Variant, ...]:
    """One target, or a list of them that is run as variants."""
    if not (isinstance(node.value, list) and node.value):
        return (read_target(node, model, default_model),)
    variants: dict[str, Variant] = {}
    for entry in node.items():
        variant = read_target(entry, model, default_model)
        if variants.setdefault(variant.name, variant) is not variant or capabilities_of(variant).is_recorded:
            raise entry.error("each of several targets needs a 'name' of its own, and cannot be recorded")
    return tuple(variants.values())


def read_target(node: Node, model: str | None, default_model: str) -> Variant:
    """`model` replaces the model of a model target, and `default_model` serves one that names none."""
    if node.value == "recorded":
        return Variant("recorded", {})
    kinds, shared = plugins.names("target"), AgentForm.__pydantic_fields__
    if isinstance(node.value, str):
        problem = (
            f"write '{node.value}: ...' under target" if node.value in kinds else unknown("target", node.value, kinds)
        )
        raise node.error(problem)
    if not isinstance(node.value, dict) or not node.value:
        raise node.error("target: expected 'recorded', or a mapping such as 'model: local' or 'python: agent.py:reply'")
    named = [key for key in node.value if key in kinds]
    if "model" in named and any(takes_model(kind) for kind in named if kind != "model"):
        named.remove("model")  # There, the model is a part of the other.
    if len(named) > 1:
        raise node.child(named[1]).error(f"a target is of one kind, but this one has {' and '.join(named)}")
    kind = named[0] if named else "model"
    form: type[TargetConfig] = plugins.load("target", kind)
    for key in node.value:
        if key not in shared and key not in form.__pydantic_fields__:
            raise node.child(key).error(unknown("key", key, {*shared, *form.__pydantic_fields__, *kinds}))
    own = {key: value for key, value in node.value.items() if key not in shared}
    if kind == "model":
        own["model"] = model or own.get("model") or default_model
    elif model and takes_model(kind):
        own["model"] = model
    config = node.fill(form, own).model_dump(mode="json", exclude_defaults=True)
    agent = node.fill(AgentForm, {key: value for key, value in node.value.items() if key in shared})
    traces = None
    if "traces" in node.value:
        from qalab.suites.traces import read_traces

        traces = read_traces(node.child("traces"), kind)
    prompt, tools = _prompt(node, agent), _tools(node.child("tools"))
    for tool in tools if form.capabilities.is_live else ():
        if tool.result != ToolForm.__pydantic_fields__["result"].default:
            problem = f"{tool.name} has a 'result', but a {kind} target runs its own tools, so the real one would run"
            raise node.child("tools").error(f"tools: {problem}. Leave it out, or give the agent an 'environment'")
    return Variant(
        kind=kind,
        config=config,
        system_prompt=prompt,
        tools=tools,
        name=agent.name or "default",
        template=agent.template,
        traces=traces,
    )


def takes_model(kind: str) -> bool:
    return "model" in plugins.load("target", kind).__pydantic_fields__


def _prompt(node: Node, agent: AgentForm) -> str | None:
    for key, text in (("system_prompt", agent.system_prompt), ("system_prompt_file", agent.system_prompt_file)):
        if key in node.value and not (text or "").strip():
            raise node.child(key).error(f"{key}: must not be empty")
    if agent.system_prompt_file is None:
        return agent.system_prompt
    if agent.system_prompt is not None:
        raise node.error("give 'system_prompt' or 'system_prompt_file', not both")
    return _prompt_in(node.child("system_prompt_file"), node.file.parent / agent.system_prompt_file)


def _tools(node: Node) -> tuple[Tool, ...]:
    if not isinstance(node.value, str):
        return read_tools(node)
    if not is_file(path := node.file.parent / node.value):
        raise node.error(f"no such tools file: {node.value}")
    return load_tools(path)


def config_of(variant: Variant) -> TargetConfig:
    form: type[TargetConfig] = plugins.load("target", variant.kind)
    return form.model_validate(variant.config)


def takes_of(variant: Variant, folder: Path, runtime: Runtime) -> frozenset[str] | None:
    """What the agent is handed. One in another process has told that when it was opened."""
    told = runtime.shared.get(_takes_key(variant))
    return told if isinstance(told, frozenset) else config_of(variant).takes(variant, folder, may_import=True)


def _takes_key(variant: Variant) -> str:
    return f"takes:{variant.name}"


async def open_target(variant: Variant, folder: Path, runtime: Runtime) -> Target:
    runtime.redactor.learn([variant.config, variant.traces, variant.environment])
    config = config_of(variant)
    if variant.environment is None and (asked := config.placeholders() & WAYS):
        raise ConfigError(f"the target uses {{{{{min(asked)}}}}}, but the suite has no 'environment'")
    if gateway := config.gateway_form():
        from qalab.gateway.target import open_behind_gateway

        target: Target = (behind := await open_behind_gateway(config, gateway, variant, folder, runtime))
        runtime.shared[_takes_key(variant)] = behind.takes
    else:
        target = await config.open(variant, folder, runtime)
    check_unread()  # By now the agent's code is loaded, and nothing has been paid for.
    if variant.template is not None:
        from qalab.targets.templated import Templated

        target = Templated(target, variant, runtime, folder)
    if variant.traces:
        from qalab.observers.observed import observe

        target = await observe(target, variant.traces, runtime)
    if variant.environment:
        takes = takes_of(variant, folder, runtime) or frozenset()
        target = await place_in_world(target, variant, takes, folder, runtime)
    return target


async def open_targets(suite: Suite, runtime: Runtime) -> dict[str, Target]:
    return {variant.name: await open_target(variant, suite.folder, runtime) for variant in suite.variants}


def read_variants(node: Node, form: VariantsForm | None, target: Variant, model: str | None) -> tuple[Variant, ...]:
    """The target with each of several prompts, on each of several models. `model` replaces the list of models."""
    if form is None:
        return (target,)
    if capabilities_of(target).is_recorded or (form.models and not takes_model(target.kind)):
        raise node.error(f"variants: a {target.kind} target has no {'model' if form.models else 'prompt'} to vary")
    if not (form.prompts or form.models):
        raise node.error("variants: give 'prompts', 'models' or both")
    for name, listed in (("prompts", form.prompts), ("models", form.models)):
        if len(set(listed)) < len(listed):
            raise node.child(name).error(f"variants: one of the {name} is listed twice")
    stems = [Path(file).stem for file in form.prompts]
    names = stems if len(set(stems)) == len(stems) else form.prompts
    entries = zip(names, node.child("prompts").items(), strict=True)
    prompts = {name: _prompt_in(entry, entry.file.parent / entry.value) for name, entry in entries}
    models = [] if model else [_model(entry) for entry in node.child("models").items()]
    return tuple(
        replace(
            target,
            name=Redactor().text(" on ".join(filter(None, (prompt_name, each)))) or target.name,
            system_prompt=prompt,
            config=target.config | ({"model": each} if each else {}),
        )
        for prompt_name, prompt in prompts.items() or [("", target.system_prompt)]
        for each in models or [""]
    )


def _prompt_in(entry: Node, path: Path) -> str:
    try:
        return read_prompt(path)
    except ConfigError as error:
        raise entry.error(str(error)) from None


def _model(entry: Node) -> str:
    try:
        check_model(entry.value)
    except ConfigError as error:
        raise entry.error(error.problem) from None
    return str(entry.value)
