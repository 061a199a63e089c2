"""`qalab run` on a folder, or on more than one suite."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NoReturn, TextIO

from qalab.cli.destinations import check_apart, kept_from_inputs
from qalab.cli.invocation import new_invocation, tell_error
from qalab.cli.outputs import agent_prints_to_stderr, drain_stderr, run_lab, spare_baselines
from qalab.cli.report_files import BASELINE, ReportFiles
from qalab.commands.run_suites import EACH_SUITE, Planned, check_names_differ, plan_suites, run_planned
from qalab.config.overwriting import watching
from qalab.core.codec import encode
from qalab.core.errors import ConfigError
from qalab.core.verdict import Outcome
from qalab.reports import several
from qalab.reports.console import safe_to_show
from qalab.reports.result import EXIT_CODES, Result
from qalab.reports.several import BAD_CONFIGURATION, SuiteRun
from qalab.reports.terminal import print_report, print_sections
from qalab.runs.execute import estimate_loaded
from qalab.runs.options import Options

_OF_ONE_SUITE = ("html", "csv", BASELINE)


def run_several(paths: Sequence[Path], options: dict[str, Any], files: dict[str, str], show_all: bool) -> NoReturn:
    invocation = new_invocation(Options(**options))
    planned = plan_suites(invocation, paths)
    if invocation.options.dry_run:
        _estimate(planned, files)
    shared = ReportFiles({kind: name for kind, name in files.items() if EACH_SUITE not in name})
    if kinds := [kind for kind in _OF_ONE_SUITE if kind in shared.names]:
        name = f"{EACH_SUITE}.{'json' if kinds[0] == BASELINE else kinds[0]}"
        raise ConfigError(f"--{kinds[0]} writes a file for each suite. Put {EACH_SUITE} in its name, as in out/{name}")
    patterns = {kind: name for kind, name in files.items() if kind not in shared.names}
    own = {each.path: {kind: each.filled(name) for kind, name in patterns.items()} for each in planned}
    with ExitStack() as stack:
        if patterns:
            check_names_differ([(each.path, each.suite.name) for each in planned], f"file of --{min(patterns)}")
            for each in planned:
                outputs = {f"--{kind}": name for kind, name in (shared.names | own[each.path]).items() if name != "-"}
                parsed = _parsed(each)
                check_apart("run", outputs, parsed)
                stack.enter_context(watching(kept_from_inputs("run", outputs, parsed)))
            planned = plan_suites(invocation, paths)  # Only now is it noticed if they read one of those files.
        reports = {path: ReportFiles(names) for path, names in own.items()}
        stdout = stack.enter_context(agent_prints_to_stderr())
        runs = _played(planned, shared.console(stdout), show_all)
        print_sections([several.overview(runs)], shared.console(stdout))
        status = several.exit_code(runs)
        shared.write_several(runs, stdout)
        for each, run in zip(planned, runs, strict=True):
            if run.result and not _write_own(each, run.result, reports[each.path], stdout):
                status = status or EXIT_CODES[Outcome.INCONCLUSIVE]
    outcomes = {each.path.as_posix(): each.outcome for each in runs}
    invocation.metrics.context = {"suites": outcomes, "runs": [each.result.run.id for each in runs if each.result]}
    sys.exit(status)


def _parsed(planned: Planned) -> dict[str, Any]:
    """Its options, as the command line's parser gives them."""
    given = vars(planned.invocation.options).items()
    return {name: list(value) if isinstance(value, tuple) else value for name, value in given if value}


def _played(planned: Sequence[Planned], console: TextIO, show_all: bool) -> list[SuiteRun]:
    runs: list[SuiteRun] = []

    def ended(each: Planned, result: Result | ConfigError) -> None:
        drain_stderr()
        if isinstance(result, ConfigError):
            runs.append(
                SuiteRun(path=each.path, result=None, problem=safe_to_show(str(result)), status=BAD_CONFIGURATION)
            )
            tell_error(f"error: {each.path} did not run: {runs[-1].problem}")
        else:
            runs.append(SuiteRun(each.path, result))
            print_report(result, console, show_all=show_all)
            print(file=console, flush=True)

    try:
        run_lab(run_planned(planned, ended))
    except KeyboardInterrupt:
        invocation, known = planned[0].invocation, {each.result.run.id for each in runs if each.result}
        if not invocation.begun:
            raise
        if (last := invocation.begun[-1].id) not in known:
            ended(planned[len(runs)], invocation.result_of(last))
    return runs + [SuiteRun(each.path) for each in planned[len(runs) :]]


def _write_own(planned: Planned, result: Result, reports: ReportFiles, stdout: TextIO) -> bool:
    """False if a baseline was not replaced."""
    kept = spare_baselines(reports, result, planned.invocation.options.baseline)
    for name in kept:
        tell_error(
            safe_to_show(f"The run of {planned.path} is incomplete, so it has not replaced its baseline, {name}.")
        )
    reports.write(result, stdout)
    return not kept


def _estimate(planned: Sequence[Planned], files: dict[str, str]) -> NoReturn:
    if set(files) - {"json"} or EACH_SUITE in files.get("json", ""):
        raise ConfigError("a dry run has no trials to write reports of. --json FILE writes all its estimates")
    reports = ReportFiles(files)
    console = reports.console(sys.stdout)
    estimates = [run_lab(estimate_loaded(each.invocation, each.path, each.suite)) for each in planned]
    for each, estimate in zip(planned, estimates, strict=True):
        print(safe_to_show(f"{each.path}:"), file=console)
        estimate.print(console)
    if files:
        costs = [each.cost_usd for each in estimates]
        totals = {
            "dry_run": True,
            "trials": sum(each.trials for each in estimates),
            "calls": sum(each.calls for each in estimates),
            "cost_usd": None if None in costs else sum(filter(None, costs)),
            "suites": {each.path.as_posix(): estimate for each, estimate in zip(planned, estimates, strict=True)},
        }
        with reports.opened("json", sys.stdout) as file:
            print(encode(totals), file=file)
    sys.exit(0)
