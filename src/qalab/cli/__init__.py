"""The command line: parse, call, print. Heavy imports wait until a command runs, so `--help` is quick."""

from __future__ import annotations

import atexit
import gc

import click

from qalab.cli.calibrate import calibrate, labels
from qalab.cli.invocation import Program
from qalab.cli.memory import history, regressions, sync
from qalab.cli.probe import draft_policy, improve, probe
from qalab.cli.scan import scan
from qalab.cli.serve import serve, worker
from qalab.cli.setup import discover, doctor, init
from qalab.cli.stored import diff, explain, report, shrink
from qalab.cli.suites import convert, mutate, regrade, run, schema, validate
from qalab.cli.testgen import testgen


@click.group(
    cls=Program,
    commands=[
        probe,
        improve,
        draft_policy,
        history,
        regressions,
        run,
        scan,
        regrade,
        diff,
        report,
        explain,
        shrink,
        calibrate,
        labels,
        sync,
        mutate,
        testgen,
        serve,
        init,
        discover,
        doctor,
        validate,
        convert,
        schema,
        worker,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="qalab", prog_name="qalab")
def main() -> None:
    """Find where your AI agent breaks, with evidence.

    \b
    Exit status: 0 the gate passed, 1 it failed, 2 bad usage or configuration,
    3 inconclusive, 130 interrupted.
    """
    # This process is ours, and its many small records hold no cycles: collect seldom, and not at all at its exit.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
