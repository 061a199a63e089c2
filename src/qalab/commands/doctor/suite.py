"""What a suite needs: its variables, agent, models, checks and addresses."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import suppress

from yarl import URL

from qalab.commands.doctor.machine import extras_lacking
from qalab.commands.doctor.notes import Notes
from qalab.config import plugins
from qalab.config.capabilities import capabilities_of
from qalab.config.plugins import missing_extra
from qalab.core.errors import ConfigError
from qalab.core.subject import CheckResources
from qalab.core.suite import Suite, Variant
from qalab.core.transcript import Evidence
from qalab.models.registry import NONE, check_model, is_embedded, open_model
from qalab.phoenix.place import ENDPOINT
from qalab.runs.options import Options
from qalab.runs.requirements import requirements_of
from qalab.runtime.context import Runtime
from qalab.runtime.http import host_of, proxy_for
from qalab.suites.checks import CheckBuilder, check_class
from qalab.suites.targets import open_target
from qalab.targets.addresses import expand, parse_url, variables_in
from qalab.targets.browser.forms import BrowserConfig

CONNECT_SECONDS = 5


async def examine_suite(suite: Suite, options: Options, runtime: Runtime, notes: Notes) -> None:
    needs, agents = requirements_of(suite.cases), [variant.config.get("model") for variant in suite.variants]
    judge = options.judge_model(runtime.settings, suite.judge, agents[0]) if "judge" in needs.uses else None
    await examine_models([*agents, judge], runtime, notes)
    for name in needs.only_judged if judge is None else ():
        notes.problem("judge", f"{name} needs a judge. Name one with --judge, or in the suite")
    if {"entailment", "similarity"} & needs.uses and extras_lacking()["local"]:
        notes.problem("checks", str(missing_extra("local", "a check of meaning")), needed="similarity" in needs.uses)
    for spec in needs.with_code.values():
        with notes.trying(f"check {spec.name}", "loads"):
            CheckBuilder()(spec)[0].prepare(CheckResources(suite.folder, runtime.timeout))
    for variant in suite.variants:
        if capabilities_of(variant).uses_browser and not variant.traces:
            reader = options.judge_model(runtime.settings, suite.judge, None)
            _examine_page(variant, needs.checks, notes, has_judge=reader is not None)
        if _has_its_variables(variant, runtime, notes) and not is_embedded(variant.config.get("model") or ""):
            with notes.trying("agent", variant.label):
                await open_target(variant, suite.folder, runtime)
    urls = [text for variant in suite.variants for key, text in _texts(variant) if key == "url"]
    await examine_addresses(urls, runtime, notes)


def _examine_page(variant: Variant, checks: Iterable[str], notes: Notes, *, has_judge: bool) -> None:
    """Without traces, only its panel can show what the agent did."""
    panel = BrowserConfig.model_validate(variant.config).browser.ui_introspection
    if panel and panel.described and not has_judge:
        notes.problem("judge", "ui_introspection's description needs a judge. Name one with --judge, or give selectors")
    unseen = {Evidence.USAGE} if panel else {Evidence.USAGE, Evidence.TOOLS, Evidence.ROUTING, Evidence.STEPS}
    if blind := sorted(name for name in checks if check_class(name)[0].needs & unseen):
        fix = "Add traces" if panel else "Add traces, or ui_introspection"
        notes.problem("evidence", f"the page shows nothing that could decide {', '.join(blind)}. {fix}")


async def examine_models(specs: Iterable[str | None], runtime: Runtime, notes: Notes) -> None:
    for spec in dict.fromkeys(spec for spec in specs if spec and spec != NONE):
        with notes.trying("model", spec):
            check_model(spec)
            if not is_embedded(spec):
                await open_model(spec, runtime)
            elif extras_lacking()["local"]:
                raise missing_extra("local", f"the model {spec}")


def _has_its_variables(variant: Variant, runtime: Runtime, notes: Notes) -> bool:
    """Opening a target would stop at the first that is missing."""
    named = (name for key, text in _texts(variant) for name in ([text] if key.endswith("_env") else variables_in(text)))
    unset = [name for name in named if runtime.settings.get(name) is None]
    for name in unset:
        notes.problem("setting", f"{name} is not set. Set it in the environment or in .env")
    return not unset


def _texts(variant: Variant) -> Iterator[tuple[str, str]]:
    """Each text in the agent's configuration, with its key. A request's body is sent as it is."""

    def walk(key: str, value: object) -> Iterator[tuple[str, str]]:
        if isinstance(value, str):
            yield key, value
        elif isinstance(value, dict | list) and key not in ("body", "stdin", "command"):
            for inner in value.items() if isinstance(value, dict) else ((key, item) for item in value):
                yield from walk(*inner)

    # With their defaults, which name variables too.
    sources = plugins.names("observer")
    traces = [(plugins.load("observer", key), each) for key, each in (variant.traces or {}).items() if key in sources]
    return walk("", [variant.config, *(form.model_validate(each).model_dump() for form, each in traces)])


async def examine_addresses(urls: Iterable[str], runtime: Runtime, notes: Notes) -> None:
    """These, and those of the models that were opened. It only connects, and sends nothing."""
    places = {host: URL(f"{'https' if host.endswith(':443') else 'http'}://{host}") for host in runtime.limiters}
    for text in urls:
        with suppress(ConfigError):  # What is wrong with it has been told.
            url = parse_url(expand(text, runtime))
            places[host_of(url)] = url
    waits = [_connect(url, notes, needed=True) for url in places.values()]
    if phoenix := runtime.settings.get(ENDPOINT):
        with notes.trying(ENDPOINT, "set"):
            waits.append(_connect(parse_url(phoenix), notes, needed=False))
    await asyncio.gather(*waits)


async def _connect(url: URL, notes: Notes, *, needed: bool) -> None:
    first = URL(proxy) if (proxy := proxy_for(url)) else url
    name = host_of(url) if first is url else f"the proxy {host_of(first)}"
    try:
        async with asyncio.timeout(CONNECT_SECONDS):
            _, writer = await asyncio.open_connection(first.host, first.port)
    except OSError as error:
        why = "refused" if isinstance(error, ConnectionRefusedError) else error.strerror
        why = why or f"no answer in {CONNECT_SECONDS} s"
        notes.problem("address", f"cannot connect to {name} ({why}). Start it, or correct the address", needed=needed)
    else:
        writer.close()
        notes.fine("address", f"{name} answers")
