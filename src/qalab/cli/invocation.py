"""Gives every command `--log-format` and `--metrics`, and checks its outputs, from outside the command."""

from __future__ import annotations

import io
import sys
from collections import UserDict
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from importlib import import_module
from typing import TYPE_CHECKING, Any, TextIO

import click

from qalab.cli.help import HelpContext

if TYPE_CHECKING:
    from qalab.cli.monitor import Monitor
    from qalab.runs.options import Options
    from qalab.runs.session import Invocation

_ARGUMENTS = "qalab.arguments"
_OUTPUTS = ("json", "markdown", "html", "junit", "csv", "save_baseline", "output", "save", "suggest", "metrics")
"""The options, of any command, that name a file to write."""


def _shared_options() -> list[click.Parameter]:
    return [
        click.Option(
            ["--log-format"],
            type=click.Choice(["text", "json"]),
            expose_value=False,
            help="With json, standard error and the run's log are JSON Lines. Default: text.",
        ),
        click.Option(
            ["--metrics"],
            metavar="FILE",
            expose_value=False,
            help="Write the exit code and each phase's time, as JSON.",
        ),
    ]


def _with_shared_options(command: click.Command) -> click.Command:
    command.context_class = HelpContext
    if isinstance(command, click.Group):
        for each in command.commands.values():
            _with_shared_options(each)
    else:
        command.params += _shared_options()
    return command


class _LazyCommands(UserDict[str, Any]):
    """Holds the name of a command's module, until the command is asked for."""

    def __getitem__(self, name: str) -> Any:
        if isinstance(module := self.data[name], str):
            self.data[name] = _with_shared_options(
                getattr(import_module(f"qalab.cli.{module}"), name.replace("-", "_"))
            )
        return self.data[name]


class Program(click.Group):
    context_class = HelpContext

    def __init__(self, *args: Any, modules: Mapping[str, Iterable[str]], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.commands = _LazyCommands({name: module for module, names in modules.items() for name in names})

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta[_ARGUMENTS] = list(args)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        name, options = self._read_leniently(ctx)
        as_json, metrics_file = options.get("log_format") == "json", options.get("metrics")
        named = {f"--{key.replace('_', '-')}": options.get(key) for key in _OUTPUTS}
        outputs = {option: file for option, file in named.items() if isinstance(file, str) and file != "-"}
        with ExitStack() as stack:
            if outputs:
                from qalab.cli.destinations import check_apart, kept_from_inputs
                from qalab.config.overwriting import watching

                stack.enter_context(watching(kept_from_inputs(name, outputs, options)))
            if as_json or isinstance(metrics_file, str):
                from qalab.cli.monitor import Monitor

                ctx.obj = Monitor(name, as_json, metrics_file if isinstance(metrics_file, str) else None)
                stack.enter_context(ctx.obj.watching(ctx.meta[_ARGUMENTS]))
            if outputs:
                check_apart(name, outputs, options)
            return super().invoke(ctx)

    def _read_leniently(self, ctx: click.Context) -> tuple[str, dict[str, Any]]:
        """The command's name and options, as far as they can be read from a line that may be wrong."""
        rest: list[str] = list(ctx.meta[_ARGUMENTS])
        command: click.Command = self
        names: list[str] = []
        while isinstance(command, click.Group) and rest:
            if (name := rest.pop(0)) != "--":
                names.append(name)
                command = command.commands.get(name) or click.Command(None, params=_shared_options())
        context = click.Context(command, ctx, resilient_parsing=True, ignore_unknown_options=True)
        return " ".join(names), command.make_parser(context).parse_args(rest)[0]


def _monitor() -> Monitor | None:
    """None when neither option was given."""
    context = click.get_current_context(silent=True)
    monitor: Monitor | None = context.obj if context else None
    return monitor


def new_invocation(options: Options) -> Invocation:
    from qalab.reports.progress import LiveProgress, LoggedProgress
    from qalab.runs.session import Invocation
    from qalab.runtime.metrics import Metrics

    monitor = _monitor()
    metrics, json_log = (monitor.metrics, monitor.json_log) if monitor else (Metrics(), None)
    progress = LoggedProgress(json_log.logger("qalab.progress")) if json_log else LiveProgress(sys.stderr)
    arguments, parsed = typed_arguments(), click.get_current_context().params
    return Invocation(options, progress, metrics=metrics, json_log=json_log, arguments=arguments, parsed=parsed)


def tell_error(message: str) -> None:
    if monitor := _monitor():
        monitor.tell_error(message)
    else:
        print(message, file=sys.stderr)


def begin_phase(name: str) -> None:
    if monitor := _monitor():
        monitor.metrics.begin(name)


def typed_arguments() -> list[str]:
    return list(click.get_current_context().meta[_ARGUMENTS])


def is_monitored() -> bool:
    return _monitor() is not None


def logs_as_json() -> bool:
    monitor = _monitor()
    return bool(monitor and monitor.json_log)


def beside_standard_output() -> TextIO:
    """Where the report for people goes when a file has taken standard output. A JSON log leaves it no place."""
    return io.StringIO() if logs_as_json() else sys.stderr
