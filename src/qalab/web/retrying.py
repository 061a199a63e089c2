"""Goes on with a run that a command began, in the way that `retry_offer` allows."""

from __future__ import annotations

import asyncio
import dataclasses
import os
import signal
import sys
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, TypeVar

from msgspec.structs import replace

from qalab.commands.regrade import AbsentAgent
from qalab.config.capabilities import capabilities_of
from qalab.core.case import Case
from qalab.core.codec import digest
from qalab.core.errors import ConfigError
from qalab.core.protocols import Target
from qalab.core.suite import NO_LAB, Run, Suite
from qalab.core.transcript import Transcript
from qalab.core.verdict import Outcome
from qalab.labs.prompt.improve.lab import ImproveSetup, estimate_improve, run_improve
from qalab.labs.prompt.probe import ProbeSetup, estimate_probe, run_probe
from qalab.labs.scan.checks import checks_of
from qalab.labs.scan.comparing import LAB as SCAN
from qalab.labs.scan.files import find_files
from qalab.labs.scan.lab import run_scan
from qalab.labs.scan.options import ScanOptions
from qalab.reports.estimate import Estimate
from qalab.reports.result import EXIT_CODES, Result
from qalab.runs.command import Command, save_command
from qalab.runs.execute import estimate_loaded, execute, prepare_suite
from qalab.runs.options import Options
from qalab.runs.requirements import loads_code, requirements_of
from qalab.runs.session import Invocation, RunSession, open_run
from qalab.runtime.scripts import script_file
from qalab.store import browsing
from qalab.store.database import Store
from qalab.suites.targets import open_targets
from qalab.web.retry_offer import arguments_of, baseline_of, command_for, offer_for

T = TypeVar("T")
ModelCheck = Callable[[Mapping[str, str | None]], Awaitable[None]]
Estimator = Callable[[Invocation], Awaitable[Estimate]]
Estimating = Callable[[Invocation, Estimator], Awaitable[None]]

MAX_PROBLEM = 600
SECONDS_BETWEEN_LOOKS = 0.5
_USE_THE_COMMAND = "Use the run's command instead"


async def retry(server: Invocation, check: ModelCheck, estimate: Estimating, *, allows_code: bool) -> None:
    """`server` names the run. Before anything changes, `check` is given the run's models by their roles."""
    earlier = Result(server.home, server.run_id)
    with closing(Store(server.home)) as store:
        offer, command = offer_for(store, earlier, allows_code=allows_code), command_for(store, earlier)
    if offer is None or offer.button is None or command is None:
        raise ConfigError(f"this run cannot be retried from here. {_USE_THE_COMMAND}")
    run, sends = earlier.run, offer.button == "send"
    if offer.button == "command":
        if run.lab == NO_LAB:
            await _estimate_suite(_as_it_was(server, earlier, command), run, estimate)
        await _repeat(server, run, command)
        return
    models = {variant.config.get("model") for variant in run.variants} if sends else set()
    await check({f"model {name}" if len(models) > 1 else "model": name for name in models} | {"judge": run.judge})
    invocation = _as_it_was(server, earlier, command)
    if run.lab == NO_LAB:
        await _estimate_suite(invocation.with_options(resume=not sends, retry_inconclusive=sends), run, estimate)
        await _suite(invocation, run, sends=sends)
    elif run.lab == SCAN:
        await _scan(invocation, command)
    else:
        await _prompt(invocation, run, command, estimate)


def _filled(kind: type[T], values: Mapping[str, Any], **changes: object) -> T:
    """A dataclass of options, from those of the stored values that are its own."""
    names = {each.name for each in dataclasses.fields(kind)}  # type: ignore[arg-type]
    return kind(**{name: value for name, value in values.items() if name in names} | changes)


def _max_cost(server: Invocation, command: Command) -> float | None:
    return min(filter(None, [command.values.get("max_cost"), server.options.max_cost]), default=None)


def _as_it_was(server: Invocation, earlier: Result, command: Command) -> Invocation:
    """With the run's own options. The server's limit on cost holds too, and its other limits where it had none."""
    limits = {name: command.values.get(name) or getattr(server.options, name) for name in ("concurrency", "timeout")}
    options = _filled(
        Options,
        command.values | limits,
        max_cost=_max_cost(server, command),
        baseline=baseline_of(earlier, command),
        retry_inconclusive=True,
        # A run that goes on keeps its own choice of cases.
        ids=(),
        tags=(),
    )
    return dataclasses.replace(server, options=options, settings=server.settings.with_values(command.environment))


async def _estimate_suite(invocation: Invocation, run: Run, estimate: Estimating) -> None:
    """A dry run loads no code. It would count every recorded reply, though only the few with no verdict cost a call."""
    path = invocation.suite_file_of(run)
    if path and not run.replies_of and not capabilities_of(run.variants[0]).is_recorded:
        plain = invocation.with_options(baseline=None, max_per_host={})
        await estimate(plain, lambda dry: estimate_loaded(dry, path, prepare_suite(path, dry.options, dry.settings)))


async def _suite(invocation: Invocation, run: Run, *, sends: bool) -> None:
    path = invocation.suite_file_of(run)
    if path is None or not path.is_file():
        raise ConfigError(f"the run's suite is no longer at {run.source}")
    is_recorded = capabilities_of(run.variants[0]).is_recorded
    if run.replies_of and not is_recorded:  # Its agent is that of the run that it graded.
        invocation = invocation.with_options(repeat=run.repeat)
    suite = prepare_suite(path, invocation.options, invocation.settings)
    # The command may have run several suites, so a price or a cap that this one does not use is no mistake.
    suite = replace(suite, limits=invocation.options.limits.over(suite.limits))
    invocation = invocation.with_options(prices={}, max_per_host={})
    async with open_run(invocation, NO_LAB, path, suite.limits, run.traits, replies_of=run.replies_of) as session:
        if not _is_unchanged(session, suite, run):
            raise ConfigError(f"{run.source} has changed since this run. {_USE_THE_COMMAND}")
        if sends or is_recorded:
            await execute(session, suite, await open_targets(suite, session.runtime))
            return
        absent: dict[str, Target] = {variant.name: AbsentAgent() for variant in suite.variants}
        suite = replace(suite, demands=(), variants=run.variants if run.replies_of else suite.variants)
        await execute(session.with_options(resume=True, retry_inconclusive=False), suite, absent)


def _is_unchanged(session: RunSession, suite: Suite, run: Run) -> bool:
    """So that the button neither pays for new cases, nor drops old ones, nor loads code."""
    if capabilities_of(run.variants[0]).is_recorded:  # Its cases are stored apart from their replies.
        stored = {_identity(each.case, each.transcript) for each in session.store.trials(run.id)}
        now = {_identity(case, case.scene.recording) for case in map(session.runtime.redactor.within, suite.cases)}
    else:
        stored = {f"{card.case} {card.case_hash}" for _, card in browsing.placed(session.store, run.id)}
        now = {f"{case.id} {case.content_hash}" for case in suite.cases}
    is_as_large = run.is_partial or len(suite.cases) * len(suite.variants) * run.repeat == run.planned
    is_same_kind = [(each.kind, each.environment) for each in suite.variants] == [(v.kind, None) for v in run.variants]
    has_no_code = not (requirements_of(suite.cases).with_code or any(script_file(v.template) for v in suite.variants))
    return stored <= now and is_as_large and is_same_kind and has_no_code and suite.gate == run.gate


def _identity(case: Case, recording: Transcript | None) -> str:
    replies = [exchange.reply for exchange in recording.exchanges] if recording else []
    return digest([replace(case, scene=replace(case.scene, recording=None)), replies])


async def _scan(invocation: Invocation, command: Command) -> None:
    paths, options = list(map(Path, command.values["paths"])), _filled(ScanOptions, command.values, rescan=False)
    _refuse_changed([*paths, *([options.policy] if options.policy else [])], command)
    if any(map(loads_code, checks_of(options))):
        raise ConfigError(f"some of the scan's checks are your code. {_USE_THE_COMMAND}")
    await run_scan(invocation, paths, options)


async def _prompt(invocation: Invocation, run: Run, command: Command, estimate: Estimating) -> None:
    files = (command.values.get(name) for name in ("prompt_file", "tools", "knowledge_base", "policy"))
    _refuse_changed(filter(None, files), command)
    if run.lab == "probe":
        probing = _filled(ProbeSetup, command.values, save=None)
        await estimate(invocation, partial(estimate_probe, probing=probing))
        await run_probe(invocation, probing)
    else:
        improving = _filled(ImproveSetup, command.values)
        await estimate(invocation, partial(estimate_improve, improving=improving))
        await run_improve(invocation, improving)


def _refuse_changed(inputs: Iterable[str | os.PathLike[str]], command: Command) -> None:
    """The server reads only what the command read. A file that is moved into a folder has a new ctime, too."""
    for file in find_files(list(map(Path, inputs)))[0]:
        if max(status.st_ctime for status in (file.stat(), file.lstat())) > command.time:
            raise ConfigError(f"{file} is new or has changed since this run. {_USE_THE_COMMAND}")


async def _follow(server: Invocation, earlier: Run) -> None:
    """Tells the server's progress of the trials that another process stores, until it is cancelled."""
    with closing(Store(server.home)) as store:
        while not (run := store.latest_run_of(earlier.lab, earlier.source)) or run.ended_at:
            await asyncio.sleep(SECONDS_BETWEEN_LOOKS)
        server.begun.append(run)
        done = browsing.count_trials(store, run.id)
        with server.progress.trials(run.planned - done) as advance:
            while True:
                await asyncio.sleep(SECONDS_BETWEEN_LOOKS)
                before, done = done, browsing.count_trials(store, run.id)
                for _ in range(done - before):
                    advance(Outcome.INCONCLUSIVE)  # Only the pace is wanted.


async def _repeat(server: Invocation, run: Run, command: Command) -> None:
    """In a process of its own, since the user's code may change or end the one that it runs in."""
    home, cost = server.home.absolute(), _max_cost(server, command)
    limit = [] if cost == command.values.get("max_cost") else ["--max-cost", str(cost)]
    environment = os.environ | command.environment | {"QALAB_HOME": str(home), "QALAB_SERVE_TOKEN": ""}
    with TemporaryFile() as errors:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "qalab", *arguments_of(run, command, *limit)),
            cwd=command.folder_from(home),
            env=environment,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.DEVNULL,
            stderr=errors,
            start_new_session=True,  # Or Ctrl-C on the server would reach it twice.
        )
        following = asyncio.create_task(_follow(server, run))
        try:
            status = await process.wait()
        except asyncio.CancelledError:
            process.send_signal(signal.SIGINT)
            await process.wait()
            raise
        finally:
            following.cancel()
            with closing(Store(home)) as store:
                save_command(store, run.id, command)  # Or the server's limit would stay in it.
        if status not in EXIT_CODES.values():
            errors.seek(0)
            said = errors.read().decode(errors="replace").rpartition("error: ")[2].strip()
            raise ConfigError(said[-MAX_PROBLEM:] or f"the command ended with the status {status}")
