"""The Python API: one async implementation, with a thin sync entry to each function."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict, Unpack

from qalab.commands.assert_passes import grade_reply
from qalab.core.errors import ConfigError as ConfigError
from qalab.core.verdict import Outcome
from qalab.labs.prompt.probe import File, ProbeSetup, run_probe
from qalab.reports.progress import LiveProgress
from qalab.reports.result import Result as Result
from qalab.reports.trial_text import explain_trial
from qalab.runs.execute import run_suite
from qalab.runs.options import Options
from qalab.runs.session import RunSession
from qalab.runtime.blocking import wait_for


class Inconclusive(Exception):
    """The error for missing evidence. It is no AssertionError, so that it is never taken for a fail."""

    __module__ = "qalab"


class RunOptions(TypedDict, total=False):
    model: str | None
    judge: str | None
    judge_exam: bool | None
    judge_cache: bool
    entailment: bool | None
    repeat: int | None
    concurrency: int | None
    max_per_host: int | Mapping[str, int]
    timeout: float | None
    retries: int | None
    prices: Mapping[str, tuple[float, float]]
    max_calls: int | None
    max_cost: float | None
    resume: bool
    retry_inconclusive: bool
    only_failed: bool
    ids: Sequence[str]
    tags: Sequence[str]
    baseline: File | None


class ProbeOptions(RunOptions, total=False):
    purpose: str | None
    tools: File | None
    cases: int
    seed: int
    author: str | None
    target: File | None
    python: str | None
    url: str | None
    fail_under: float | None
    save: File | None
    agent: str | None
    memory: bool


async def arun(
    suite: File, *, progress: bool = True, until_decided: bool = False, **options: Unpack[RunOptions]
) -> Result:
    """Run a suite file. The options are those of `qalab run`. Raises ConfigError for bad configuration."""
    return await run_suite(_session({**options, "until_decided": until_decided}, progress), Path(suite))


async def aprobe(prompt_file: File, *, progress: bool = True, **options: Unpack[ProbeOptions]) -> Result:
    """Probe the agent of a system prompt. The options are those of `qalab probe`."""
    common, own = _parted(options)
    return await run_probe(_session(common, progress), ProbeSetup(prompt_file=prompt_file, **own))


async def aimprove(
    file: File, *, output: File | None = None, progress: bool = True, **options: Unpack[ProbeOptions]
) -> Result:
    """Search for a better prompt, given a prompt file or a suite. The options are those of `qalab improve`."""
    from qalab.labs.prompt.improve.lab import ImproveSetup, run_improve

    common, own = _parted(options)
    return await run_improve(_session(common, progress), ImproveSetup(prompt_file=file, output=output, **own))


def run(suite: File, *, progress: bool = True, until_decided: bool = False, **options: Unpack[RunOptions]) -> Result:
    """Run a suite file, like `arun`, from code that does not await. It works inside a running event loop too."""
    return wait_for(arun(suite, progress=progress, until_decided=until_decided, **options))


def probe(prompt_file: File, *, progress: bool = True, **options: Unpack[ProbeOptions]) -> Result:
    """Probe an agent, like `aprobe`, from code that does not await. It works inside a running event loop too."""
    return wait_for(aprobe(prompt_file, progress=progress, **options))


def improve(
    file: File, *, output: File | None = None, progress: bool = True, **options: Unpack[ProbeOptions]
) -> Result:
    """Search for a better prompt, like `aimprove`, from code that does not await, even in a running event loop."""
    return wait_for(aimprove(file, output=output, progress=progress, **options))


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
    __tracebackhide__ = True
    fields = {"checks": list(checks), "input": input, "context": context, "expected": expected}
    trial = wait_for(grade_reply(_session({"judge": judge}, progress=False), reply, fields))
    if trial.outcome is not Outcome.PASS:
        raise (AssertionError if trial.outcome is Outcome.FAIL else Inconclusive)(explain_trial(trial))


def _parted(options: ProbeOptions) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those that every lab takes, and the others."""
    common: dict[str, Any] = dict(options)
    own = {name: common.pop(name) for name in options if name not in RunOptions.__annotations__}
    return common, own


def _session(options: dict[str, Any], progress: bool) -> RunSession:
    return RunSession(Options(dry_run=False, **options), LiveProgress(sys.stderr if progress else None))
