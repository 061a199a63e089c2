"""The Python API: one async implementation, with a thin sync entry to each function."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from qalab.config.options import File, declarations
from qalab.core.errors import ConfigError as ConfigError
from qalab.core.verdict import Outcome
from qalab.labs.prompt.options import ProbeOptions
from qalab.labs.scan.options import SHARED, ScanOptions
from qalab.reports.progress import LiveProgress
from qalab.reports.result import Result as Result
from qalab.reports.trial_text import explain_trial
from qalab.runs.execute import run_suite
from qalab.runs.options import AGENT, GRADING, RUNNING, Options
from qalab.runs.session import Invocation
from qalab.runtime.blocking import wait_for

P = ParamSpec("P")
R = TypeVar("R")


class Inconclusive(Exception):
    """The error for missing evidence. It is no AssertionError, so that it is never taken for a fail."""

    __module__ = "qalab"


@dataclass(frozen=True, kw_only=True)
class _RunKeywords(Options):
    progress: bool = True


@dataclass(frozen=True, kw_only=True)
class _ProbeKeywords(_RunKeywords, ProbeOptions):
    prompt_file: File | None = field(default=None, kw_only=False)


@dataclass(frozen=True, kw_only=True)
class _ImproveKeywords(_RunKeywords, ProbeOptions):
    file: File | None = field(default=None, kw_only=False)
    output: File | None = None


@dataclass(frozen=True, kw_only=True)
class _ScanKeywords(_RunKeywords, ScanOptions):
    pass


def _taking_paths(
    keywords: Callable[P, object],
) -> Callable[[Callable[..., R]], Callable[Concatenate[File | Sequence[File], P], R]]:
    return lambda function: function


def _taking(keywords: Callable[P, object]) -> Callable[[Callable[..., R]], Callable[Concatenate[File, P], R]]:
    """Tells type checkers and editors that a function takes a file, and then these keywords."""
    return lambda function: function


def _like(parameters: Callable[P, object]) -> Callable[[Callable[..., R]], Callable[P, R]]:
    """The same for a function whose file may be left out."""
    return lambda function: function


@_taking(_RunKeywords)
async def arun(suite: File, *, progress: bool = True, **options: Any) -> Result:
    """Run a suite file. The options are those of `qalab run`. Raises ConfigError for bad configuration."""
    if Path(suite).is_dir():
        raise ConfigError("this is a folder. `run_all` runs the suites under one", suite)
    return await run_suite(_invocation(options, progress, {"suite": suite}), Path(suite))


async def arun_all(*suites: File, progress: bool = True, **options: Any) -> list[Result]:
    """Run suite files, and those under folders, in turn and under one budget. The options are those of `qalab run`."""
    from qalab.commands.run_suites import plan_suites, run_planned

    results = []

    def ended(planned: object, result: Result | ConfigError) -> None:
        if isinstance(result, ConfigError):
            raise result
        results.append(result)

    await run_planned(plan_suites(_invocation(options, progress, {"suites": suites}), [*map(Path, suites)]), ended)
    return results


@_like(_ProbeKeywords)
async def aprobe(prompt_file: File | None = None, *, progress: bool = True, **options: Any) -> Result:
    """Probe the agent of a system prompt. The options are those of `qalab probe`."""
    from qalab.labs.prompt.probe import ProbeSetup, run_probe

    common, own = _split(options, declarations(Options, AGENT, GRADING, RUNNING))
    probing = ProbeSetup(prompt_file=prompt_file, **own)
    return await run_probe(_invocation(common, progress, vars(probing)), probing)


@_like(_ImproveKeywords)
async def aimprove(
    file: File | None = None, *, output: File | None = None, progress: bool = True, **options: Any
) -> Result:
    """Search for a better prompt, given a prompt file or a suite. The options are those of `qalab improve`."""
    from qalab.labs.prompt.improve.lab import ImproveSetup, run_improve

    common, own = _split(options, declarations(Options, AGENT, GRADING, RUNNING))
    improving = ImproveSetup(prompt_file=file, output=output, **own)
    return await run_improve(_invocation(common, progress, vars(improving)), improving)


@_taking(_RunKeywords)
def run(suite: File, *, progress: bool = True, **options: Any) -> Result:
    """Run a suite file, like `arun`, from code that does not await. It works inside a running event loop too."""
    return wait_for(arun(suite, progress=progress, **options))


def run_all(*suites: File, progress: bool = True, **options: Any) -> list[Result]:
    """Run several suites, like `arun_all`, from code that does not await. It works inside a running event loop too."""
    return wait_for(arun_all(*suites, progress=progress, **options))


@_like(_ProbeKeywords)
def probe(prompt_file: File | None = None, *, progress: bool = True, **options: Any) -> Result:
    """Probe an agent, like `aprobe`, from code that does not await. It works inside a running event loop too."""
    return wait_for(aprobe(prompt_file, progress=progress, **options))


@_like(_ImproveKeywords)
def improve(file: File | None = None, *, output: File | None = None, progress: bool = True, **options: Any) -> Result:
    """Search for a better prompt, like `aimprove`, from code that does not await, even in a running event loop."""
    return wait_for(aimprove(file, output=output, progress=progress, **options))


@_taking_paths(_ScanKeywords)
async def ascan(paths: File | Sequence[File] = (), *, progress: bool = True, **options: Any) -> Result:
    """Scan a file or folder of conversations, or a list of them. The options are those of `qalab scan`."""
    from qalab.labs.scan.lab import run_scan

    common, own = _split(options, {*declarations(Options, GRADING, RUNNING), *SHARED})
    listed = list(map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths))
    return await run_scan(_invocation(common, progress, own | {"paths": listed}), listed, ScanOptions(**own))


@_taking_paths(_ScanKeywords)
def scan(paths: File | Sequence[File] = (), *, progress: bool = True, **options: Any) -> Result:
    """Scan conversations, like `ascan`, from code that does not await. It works inside a running event loop too."""
    return wait_for(ascan(paths, progress=progress, **options))


def assert_passes(
    reply: str | Mapping[str, Any] | list[dict[str, Any]],
    *checks: str | dict[str, Any],
    input: str | None = None,
    context: str | Sequence[str] = (),
    expected: str | None = None,
    judge: str | None = None,
) -> None:
    """Apply checks, written as in a suite, to a reply: text, a Python target's mapping, or a list of chat messages.

    Raises AssertionError on a fail, and Inconclusive when evidence is missing.
    """
    from qalab.commands.assert_passes import grade_reply

    __tracebackhide__ = True
    fields = {"checks": list(checks), "input": input, "context": context, "expected": expected}
    trial = wait_for(grade_reply(_invocation({"judge": judge}, progress=False), reply, fields))
    if trial.outcome is not Outcome.PASS:
        raise (AssertionError if trial.outcome is Outcome.FAIL else Inconclusive)(explain_trial(trial))


def _split(options: dict[str, Any], shared: Iterable[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those that are `shared` with other labs, and the lab's own."""
    return {name: options.pop(name) for name in shared if name in options}, options


def _invocation(options: dict[str, Any], progress: bool, own: Mapping[str, object] | None = None) -> Invocation:
    """The function's `own` arguments are stored with the run, so that the web app can go on with it."""
    shown = LiveProgress(sys.stderr if progress else None)
    return Invocation(Options(dry_run=False, **options), shown, parsed=own or {})
