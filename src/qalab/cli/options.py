"""The options that several commands share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

json_option = click.option(
    "--json", "json_file", metavar="FILE", help="Write the result as JSON; - is standard output."
)

_RUN_OPTIONS = (
    click.option(
        "--model",
        metavar="MODEL",
        help="The agent's model: local, local:small, local:tiny, local:FILE.gguf or openai-compatible:NAME@URL. "
        "Default: the suite's, else QALAB_MODEL, else local.",
    ),
    click.option("--judge", metavar="MODEL", help="The judge's model, or none. Default: the agent's, if it is hosted."),
    click.option("--judge-exam/--no-judge-exam", default=None, help="Whether the judge must first pass an exam."),
    click.option(
        "--entailment/--no-entailment",
        default=None,
        help="Whether checks may use the embedded entailment model. Default: if the local extra is installed.",
    ),
    click.option("--repeat", type=int, metavar="N", help="Trials for each case."),
    click.option("--concurrency", type=int, metavar="N", help="Trials at once. Default: 16."),
    click.option("--timeout", type=float, metavar="SECONDS", help="The limit for one call. Default: 120."),
    click.option(
        "--all", "show_all", is_flag=True, help="Show every failure of a run of over 100 trials, not only ten."
    ),
    json_option,
)


def run_options(command: F) -> F:
    for option in reversed(_RUN_OPTIONS):
        command = option(command)
    return command


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
