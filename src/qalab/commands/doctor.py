"""Finds, before a run, all that would stop it. No agent or model is called, and nothing is downloaded."""

from __future__ import annotations

import asyncio
import dataclasses
import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import AsyncExitStack, closing, contextmanager, suppress
from importlib.metadata import distributions, requires
from itertools import chain
from pathlib import Path
from typing import Literal, get_args

from msgspec import Struct
from yarl import URL

from qalab.config import plugins
from qalab.config.capabilities import capabilities_of, has_gateway
from qalab.config.plugins import missing_extra
from qalab.config.settings import Settings
from qalab.core.errors import ConfigError, StoreError
from qalab.core.json_data import dig
from qalab.core.plurals import plural
from qalab.core.section import Paragraph, Section, Table
from qalab.core.subject import CheckResources
from qalab.core.suite import Suite, Variant
from qalab.core.transcript import Evidence
from qalab.core.verdict import Outcome
from qalab.environments.trial import InWorld
from qalab.models.registry import NONE, check_model, default_model, is_embedded, open_model
from qalab.phoenix.place import ENDPOINT
from qalab.reports.progress import LiveProgress
from qalab.runs.execute import prepare_suite
from qalab.runs.options import Options
from qalab.runs.requirements import requirements_of
from qalab.runtime.context import Runtime
from qalab.runtime.http import host_of, proxy_for
from qalab.runtime.redaction import Redactor
from qalab.sandbox.session import sandbox_problem
from qalab.store.database import Store
from qalab.suites.checks import CheckBuilder, check_class
from qalab.suites.targets import open_target
from qalab.targets.addresses import expand, parse_url, variables_in
from qalab.targets.browser.forms import BrowserConfig
from qalab.targets.gateway_form import GatewayForm

State = Literal["problem", "absent", "ok"]
"""What is `absent` is not needed for this run."""
_OF_AN_EXTRA = re.compile(r"""([\w.-]+).*\bextra == ["'](?!all\b|dev\b)(\w+)""")
CONNECT_SECONDS = 5


class Note(Struct, frozen=True):
    state: State
    part: str
    detail: str


class Notes:
    def __init__(self) -> None:
        self._by_detail: dict[str, Note] = {}

    def fine(self, part: str, detail: str) -> None:
        self._by_detail[f"{part}: {detail}"] = Note("ok", part, detail)

    def problem(self, part: str, detail: str, *, needed: bool = True) -> None:
        """One that two parts run into is told once."""
        self._by_detail.setdefault(detail, Note("problem" if needed else "absent", part, detail))

    @contextmanager
    def trying(self, part: str, if_fine: str, *, needed: bool = True) -> Iterator[None]:
        try:
            yield
        except (ConfigError, StoreError) as error:
            self.problem(part, str(error), needed=needed)
        else:
            self.fine(part, if_fine)

    def gravest_first(self) -> list[Note]:
        return sorted(self._by_detail.values(), key=lambda note: get_args(State).index(note.state))


async def examine(path: Path | None, model: str | None, judge: str | None) -> list[Note]:
    notes, settings, options = Notes(), Settings.load(), Options(model=model, judge=judge)
    log = logging.Logger("qalab.doctor", logging.CRITICAL)
    async with AsyncExitStack() as resources:
        runtime = Runtime(settings, LiveProgress(None), log, Redactor(settings.secrets()), resources)
        suite = None
        if path:
            try:
                suite = prepare_suite(path, options, settings)
                notes.fine("suite", f"{suite.name}: {plural(suite.trial_count, 'trial')}")
            except ConfigError as error:
                notes.problem("suite", str(error))
        if suite:
            await examine_suite(suite, options, runtime, notes)
        else:
            helpers = (judge or settings.get("QALAB_JUDGE"), settings.get("QALAB_AUTHOR"))
            await examine_models([model or (None if path else default_model(settings)), *helpers], runtime, notes)
            await examine_addresses([], runtime, notes)
        await examine_machine(settings, notes, suite)
        return runtime.redactor.within(notes.gravest_first())


def as_section(notes: list[Note]) -> Section:
    problems = sum(note.state == "problem" for note in notes)
    table = Table(("State", "Part", "Found, and the fix"), tuple((n.state, n.part, n.detail) for n in notes))
    verdict = Paragraph(f"{plural(problems, 'problem')}." if problems else "Ready.", Outcome.of(not problems))
    return Section("doctor", "Pre-flight", (table, verdict), {"ok": not problems, "checks": notes})


async def examine_machine(settings: Settings, notes: Notes, suite: Suite | None) -> None:
    with notes.trying("store", str(settings.home)), closing(Store(settings.home, create=False)):
        nearest = next(path for path in (settings.home.absolute(), *settings.home.absolute().parents) if path.exists())
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            raise ConfigError("runs cannot be stored here. Set QALAB_HOME to another folder", nearest)
    lacking = extras_lacking()
    for extra, packages in lacking.items():
        with notes.trying(f"extra {extra}", "installed", needed=False):
            if packages:
                raise missing_extra(extra, "this part of qalab")
    if not lacking.get("browser"):
        from qalab.targets.browser.chromium import find_chromium

        with notes.trying(
            "browser", "found", needed=bool(suite and any(capabilities_of(v).uses_browser for v in suite.variants))
        ):
            find_chromium(settings)
    with notes.trying("sandbox", "bubblewrap works", needed=False):
        if problem := await sandbox_problem():
            raise ConfigError(f"testgen has no sandbox: {problem}")


def extras_lacking() -> dict[str, list[str]]:
    """For each extra, those of its packages that are not installed."""
    lacking: dict[str, list[str]] = defaultdict(list)
    for match in filter(None, map(_OF_AN_EXTRA.match, requires("qalab") or ())):
        package, extra = match.groups()
        lacking[extra] += [] if any(True for _ in distributions(name=package)) else [package]
    return lacking


async def examine_suite(suite: Suite, options: Options, runtime: Runtime, notes: Notes) -> None:
    needs, agents = requirements_of(suite.cases), [variant.config.get("model") for variant in suite.variants]
    judge = options.judge_model(runtime.settings, suite.judge, agents[0]) if "judge" in needs.uses else None
    stand_ins = [dig(variant.config, "gateway", "model") for variant in suite.variants]
    await examine_models([*agents, *stand_ins, judge], runtime, notes)
    for name in needs.only_judged if judge is None else ():
        notes.problem("judge", f"{name} needs a judge. Name one with --judge, or in the suite")
    if {"entailment", "similarity"} & needs.uses and extras_lacking()["local"]:
        notes.problem("checks", str(missing_extra("local", "a check of meaning")), needed="similarity" in needs.uses)
    for spec in needs.with_code.values():
        with notes.trying(f"check {spec.name}", "loads"):
            CheckBuilder()(spec).check.prepare(CheckResources(suite.folder, runtime.timeout))
    for variant in suite.variants:
        if capabilities_of(variant).uses_browser and not variant.traces and not has_gateway(variant):
            reader = options.judge_model(runtime.settings, suite.judge, None)
            _examine_page(variant, needs.checks, notes, has_judge=reader is not None)
        if _has_its_variables(variant, runtime, notes) and not is_embedded(variant.config.get("model") or ""):
            with notes.trying("agent", variant.label):
                # As in a dry run, a gateway's model is not loaded.
                opening = dataclasses.replace(runtime, dry_run=True) if has_gateway(variant) else runtime
                target = await open_target(variant, suite.folder, opening)
                if isinstance(target, InWorld) and target.world.failure:
                    raise ConfigError(target.world.failure.detail)
    urls = [text for variant in suite.variants for key, text in _texts(variant) if key == "url"]
    upstreams = [
        url for variant in suite.variants if has_gateway(variant) for url in _examine_gateway(variant, runtime, notes)
    ]
    await examine_addresses([*urls, *upstreams], runtime, notes)


def _examine_gateway(variant: Variant, runtime: Runtime, notes: Notes) -> list[str]:
    """Returns the addresses that the user chose for it. Nobody knows yet which vendor the agent will call."""
    from qalab.gateway.addresses import KEYS, VARIABLES

    form, own = GatewayForm.model_validate(variant.config["gateway"]), variant.config.get("env", {})
    setting = {name: own.get(name) or runtime.settings.get(name) for name in chain(VARIABLES, *KEYS)}
    named = {VARIABLES[name]: url for name in reversed(VARIABLES) if (url := setting[name])}
    chosen = [] if form.model else sorted({*(named | form.upstream).values()})
    place = f"listens on {form.host}:{form.port}" if form.port else "starts the agent"
    notes.fine("gateway", f"{place}, and forwards to {form.model or ', '.join(chosen) or 'the vendors'}")
    if not (form.port or form.model or chosen or any(map(setting.get, chain(*KEYS)))):
        advice = "no vendor's key is set. Set the agent's, or try it with none: gateway: {model: local}"
        notes.problem("gateway", advice, needed=False)
    return chosen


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
