"""The options that several commands share."""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Callable, Collection
from functools import partial
from typing import Any, TypeVar

import click

from qalab.config.options import Declaration, declarations
from qalab.runs.options import AGENT, GRADING, RUNNING, Options

S = TypeVar("S")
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
    _file_option("save-baseline", "a baseline to commit, with results but no replies"),
)


def _flag(field: dataclasses.Field[Any], declared: Declaration) -> Callable[[F], F]:
    """One that is not given has the value None, and leaves the field its default."""
    flag, annotation = declared.flag or field.name.replace("_", "-"), str(field.type).split(" | ")[0]
    settings: dict[str, Any] = {"help": declared.help, "metavar": declared.metavar, "default": None}
    if parse := declared.parse:

        def parsed(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> object:
            try:
                return parse(texts or ())
            except ValueError as error:
                raise click.BadParameter(str(error)) from None

        return click.option(f"--{flag}", field.name, multiple=True, callback=parsed, **settings)
    if annotation != "bool":
        return click.option(f"--{flag}", field.name, type={"int": int, "float": float}.get(annotation), **settings)
    is_off = callable(field.default_factory) and field.default_factory() is False
    return click.option(f"--{flag}" if is_off else f"--{flag}/--no-{flag}", field.name, is_flag=True, **settings)


def flags(kind: Any, *groups: str, named: Collection[str] = ()) -> Callable[[F], F]:
    """Gives a command the options of a dataclass: those `named`, or those in the `groups`, or else all."""
    declared = declarations(kind, *groups)
    chosen = (each for each in dataclasses.fields(kind) if each.name in (named or declared))
    return partial(with_options, tuple(_flag(each, declared[each.name]) for each in chosen))


def reword(command: click.Command, **helps: str) -> None:
    """For shared options that mean something more particular in this command."""
    for each in command.params:
        if isinstance(each, click.Option) and each.name in helps:
            each.help = helps[each.name]


def with_options(options: tuple[Callable[[Any], Any], ...], command: F) -> F:
    for option in reversed(options):
        command = option(command)
    return command


def report_options(command: F) -> F:
    return with_options(_REPORT_OPTIONS, command)


def grading_options(command: F) -> F:
    return with_options((flags(Options, GRADING, RUNNING), *_REPORT_OPTIONS), command)


def run_options(command: F) -> F:
    return with_options((flags(Options, AGENT), grading_options), command)


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def split_options(kind: type[S], options: dict[str, Any]) -> tuple[S, dict[str, Any]]:
    """Of the options that were given: the lab's own, and those that are left for the session."""
    rest = given(options)
    return kind(**{name: rest.pop(name) for name in inspect.signature(kind).parameters if name in rest}), rest
