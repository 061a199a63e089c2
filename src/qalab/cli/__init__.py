"""The command line: parse, call, print. Heavy imports wait until a command runs, so `--help` is quick."""

from __future__ import annotations

import click

from qalab.cli.invocation import Program

_COMMANDS = {
    "probe": ("probe", "improve", "draft-policy"),
    "memory": ("history", "regressions", "sync"),
    "suites": ("run", "regrade", "mutate", "validate", "convert", "schema"),
    "scan": ("scan",),
    "stored": ("diff", "report", "explain", "shrink"),
    "calibrate": ("calibrate", "labels"),
    "testgen": ("testgen",),
    "serve": ("serve", "worker"),
    "setup": ("init", "discover", "doctor"),
}
"""By the module that defines them."""


@click.group(cls=Program, modules=_COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="qalab", prog_name="qalab")
def main() -> None:
    """Find where your AI agent breaks, with evidence.

    \b
    Exit status: 0 the gate passed, 1 it failed, 2 bad usage or configuration,
    3 inconclusive, 130 interrupted.
    """
