"""Watches one command for a machine to read: JSON Lines on standard error, and a metrics file at the end."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from qalab.cli.destinations import OutputConflict
from qalab.config.files import check_writable
from qalab.config.overwriting import check_unread
from qalab.config.settings import known_secrets
from qalab.core.errors import ConfigError
from qalab.reports.stray_output import Relay, own_copy_of_stderr
from qalab.runtime.clock import timestamp
from qalab.runtime.json_log import JsonLog
from qalab.runtime.metrics import Metrics
from qalab.runtime.redaction import Redactor

_STATUSES = {0: "success", 1: "fail", 3: "inconclusive", 130: "interrupted"}
_INTERRUPTED, _BROKE = 130, 3


class Monitor:
    def __init__(self, command: str, as_json: bool, metrics_file: str | None) -> None:
        self.metrics, self._redactor = Metrics(), Redactor(known_secrets())
        self._stderr = own_copy_of_stderr() if as_json else None
        self.json_log = JsonLog(self._stderr or sys.stderr, self._redactor) if as_json else None
        self._command, self._metrics_file, self._started_at = command, metrics_file, timestamp()
        self._erred = False

    def tell_error(self, message: str) -> None:
        self._erred = True
        if self.json_log:
            self.json_log.logger("qalab.cli").error(message.removeprefix("error: "))
        else:
            print(message, file=sys.stderr)

    @contextmanager
    def watching(self, arguments: Sequence[str]) -> Iterator[None]:
        code, path = _BROKE, None
        try:
            path = self._metrics_path(arguments)
            with self._stray_output_logged():
                yield
            code = 0
        except click.ClickException as error:
            code = error.exit_code
            if isinstance(error, OutputConflict) and "--metrics" in error.options:
                path = None
            if not self.json_log:
                raise
            self.tell_error(error.format_message())
            sys.exit(code)
        except (KeyboardInterrupt, click.Abort):
            self.tell_error("interrupted")
            sys.exit(code := _INTERRUPTED)
        except click.exceptions.Exit as leaving:
            code = leaving.exit_code
            raise
        except SystemExit as leaving:
            code = leaving.code if isinstance(leaving.code, int) else int(leaving.code is not None)
            raise
        finally:
            status = "error" if self._erred and code != _INTERRUPTED else _STATUSES.get(code, "error")
            # A command that broke off may not have come to its inputs, as in `run --metrics suite.yaml`.
            if path and status in ("error", "interrupted"):
                if _may_replace(path):
                    self._write_metrics(path, status, code)
            elif path:
                self._check_unread(path)
                self._write_metrics(path, status, code)
            if self.json_log:
                self.json_log.logger("qalab.cli").info("%s ended: %s (exit code %d)", self._command, status, code)

    @contextmanager
    def _stray_output_logged(self) -> Iterator[None]:
        if self.json_log is None or self._stderr is None:
            yield
            return
        logger = self.json_log.logger("printed")
        relay = Relay(lambda line: logger.info(line) if line else None)
        try:
            yield
        finally:
            relay.close(self._stderr.fileno())

    def _metrics_path(self, arguments: Sequence[str]) -> Path | None:
        if self._metrics_file is None:
            return None
        if self._metrics_file == "-":
            raise click.UsageError("--metrics needs a file: standard output is for the result")
        if _times_named(self._metrics_file, arguments) > 1:
            raise click.UsageError(f"--metrics would replace {self._metrics_file}, which the command reads or writes")
        try:
            check_writable(path := Path(self._metrics_file))
        except ConfigError as error:
            raise click.UsageError(f"--metrics: {error}") from None
        return path

    def _check_unread(self, path: Path) -> None:
        try:
            check_unread(path)
        except ConfigError as error:
            self.tell_error(f"error: {error}")
            sys.exit(2)

    def _write_metrics(self, path: Path, status: str, code: int) -> None:
        phases = self.metrics.milliseconds()
        document = {
            "command": self._command,
            "started_at": self._started_at,
            "ended_at": timestamp(),
            "total_duration_ms": round(sum(phases.values()), 1),
            "exit_status": status,
            "exit_code": code,
            "context": self.metrics.context,
            "phases": [{"name": name, "duration_ms": duration} for name, duration in phases.items()],
        }
        try:
            path.write_text(json.dumps(self._redactor.within(document), indent=1) + "\n", encoding="utf-8")
        except OSError as error:
            self.tell_error(f"error: cannot write the metrics to {path}: {error.strerror}")
            sys.exit(code or _BROKE)


def _times_named(file: str, arguments: Sequence[str]) -> int:
    """Also as `--option=FILE`, or among runs joined by commas."""
    values = (re.sub(r"^--[\w-]+=", "", argument) for argument in arguments)
    places = [{os.path.realpath(name) for name in (value, *value.split(","))} for value in values]
    return sum(os.path.realpath(file) in named for named in places)


def _may_replace(path: Path) -> bool:
    try:
        if not path.is_file():
            return True
        with path.open("rb") as file:
            return not (held := file.read(4096)) or b'"total_duration_ms"' in held
    except OSError:
        return False
