"""The options that several commands share."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from msgspec import Struct

N = TypeVar("N", int, float)
S = TypeVar("S", bound="Struct")
F = TypeVar("F", bound=Callable[..., Any])


def _file_option(kind: str, what: str) -> Callable[[F], F]:
    """Every file that is named reaches the command in one mapping, `files`."""

    def collect(context: click.Context, option: click.Parameter, name: str | None) -> None:
        context.params.setdefault("files", {}).update({} if name is None else {kind: name})

    text = f"Write {what}; - is standard output."
    return click.option(f"--{kind}", metavar="FILE", expose_value=False, callback=collect, help=text)


json_option = _file_option("json", "the result as JSON")
_REPORT_OPTIONS = (
    click.option("--all", "show_all", is_flag=True, help="Show every failure and change, not only ten of each."),
    json_option,
    _file_option("markdown", "a report for a pull-request comment"),
    _file_option("html", "a self-contained page with charts and transcripts"),
    _file_option("junit", "JUnit XML, with a test case for each trial"),
    _file_option("csv", "a table with a row for each trial"),
)


def _number(kind: type[N], text: str) -> N:
    try:
        return kind(text)
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a{' whole' if kind is int else ''} number") from None


def _host_caps(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, int]:
    pairs = [value.rpartition("=") for value in values]
    return {host or "*": _number(int, cap) for host, _, cap in pairs}


def _prices(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, tuple[float, ...]]:
    prices = {}
    for model, _, rates in (value.rpartition("=") for value in values):
        if not model or rates.count(",") != 1:
            raise click.BadParameter("expected MODEL=IN,OUT, as in my-model=0.5,1.5")
        prices[model] = tuple(_number(float, rate) for rate in rates.split(","))
    return prices


def _flag(name: str, text: str) -> Callable[[F], F]:
    return click.option(name, is_flag=True, help=text)


entailment_option = click.option(
    "--entailment/--no-entailment",
    default=None,
    help="Whether checks may use the embedded entailment model. Default: if the local extra is installed.",
)
id_option = click.option(
    "--id", "ids", multiple=True, metavar="PATTERN", help="Only the cases with this id; * is a wildcard."
)
tag_option = click.option("--tag", "tags", multiple=True, metavar="TAG", help="Only the cases with this tag.")
timeout_option = click.option("--timeout", type=float, metavar="SECONDS", help="The limit for one call. Default: 120.")
_AGENT_OPTIONS = (
    click.option(
        "--model",
        metavar="MODEL",
        help="The agent's model: local, local:small, local:tiny, openai-compatible:NAME@URL, or openai:, anthropic:, "
        "gemini:, vertex:, groq: or ollama: and a name. Default: the suite's, else QALAB_MODEL, else local.",
    ),
    click.option("--repeat", type=int, metavar="N", help="Trials for each case. Default: the suite's, else 1."),
    id_option,
    tag_option,
    _flag("--only-failed", "Only the cases that failed in the last run."),
    _flag("--resume", "Go on with the last run, sending only what it lacks."),
    _flag("--retry-inconclusive", "Go on with the last run, and try its inconclusive trials again."),
    _flag("--dry-run", "Estimate calls and cost, and call nothing."),
)
_GRADING_OPTIONS = (
    click.option("--baseline", metavar="RUN", help="Compare with this run: an id, latest, or a result file."),
    click.option(
        "--judge",
        metavar="MODEL",
        help="The judge's model, or none. Default: the suite's, else QALAB_JUDGE, else the agent's if it is hosted.",
    ),
    click.option(
        "--judge-exam/--no-judge-exam", default=None, help="Whether the judge must first pass an exam. Default: yes."
    ),
    click.option(
        "--judge-cache/--no-judge-cache",
        default=None,
        help="Whether the judge's earlier verdicts are used. Default: yes.",
    ),
    entailment_option,
    click.option("--concurrency", type=int, metavar="N", help="Trials at once. Default: 16."),
    click.option(
        "--max-per-host", multiple=True, callback=_host_caps, metavar="[HOST=]N", help="Calls at once to one host."
    ),
    timeout_option,
    click.option("--retries", type=int, metavar="N", help="Further tries after a passing fault. Default: 3."),
    click.option("--max-calls", type=int, metavar="N", help="Stop after so many calls."),
    click.option("--max-cost", type=float, metavar="USD", help="Stop before spending more than this."),
    click.option(
        "--price",
        "prices",
        multiple=True,
        callback=_prices,
        metavar="MODEL=IN,OUT",
        help="A model's price, in dollars a million tokens.",
    ),
    *_REPORT_OPTIONS,
)


def with_options(options: tuple[Callable[[Any], Any], ...], command: F) -> F:
    for option in reversed(options):
        command = option(command)
    return command


def report_options(command: F) -> F:
    return with_options(_REPORT_OPTIONS, command)


def grading_options(command: F) -> F:
    return with_options(_GRADING_OPTIONS, command)


def run_options(command: F) -> F:
    return with_options(_AGENT_OPTIONS + _GRADING_OPTIONS, command)


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def parted(kind: type[S], options: dict[str, Any]) -> tuple[S, dict[str, Any]]:
    """Of the options that were given: the lab's own, and those that are left for the session."""
    rest = given(options)
    return kind(**{name: rest.pop(name) for name in kind.__struct_fields__ if name in rest}), rest
