"""Each run's own log file."""

from __future__ import annotations

import logging
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from qalab.runtime.json_log import JsonLog
from qalab.runtime.private import make_private_file
from qalab.runtime.redaction import Redactor


class _RedactingFormatter(logging.Formatter):
    def __init__(self, redactor: Redactor) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%dT%H:%M:%S%z")
        self._redactor = redactor

    def format(self, record: logging.LogRecord) -> str:
        text = self._redactor.text(super().format(record))
        # Indented and escaped, an agent's text can neither forge an entry nor drive the reader's terminal.
        return "\n    ".join(line if line.isprintable() else repr(line)[1:-1] for line in text.splitlines())


def log_path(home: Path, run_id: str) -> Path:
    return home / "logs" / f"{run_id}.log"


class _LogFile(logging.FileHandler):
    """A full disk is reported once, by the store, and not by a traceback for each entry."""

    def handleError(self, record: logging.LogRecord) -> None:
        if not isinstance(sys.exception(), OSError):
            super().handleError(record)

    def close(self) -> None:
        with suppress(OSError):
            super().close()


@contextmanager
def run_log(path: Path | None, redactor: Redactor, json_log: JsonLog | None = None) -> Iterator[logging.Logger]:
    """A logger outside the process's registry, so that runs at the same time keep apart.

    With `json_log`, entries go there too, and the file has its format.
    """
    if path:
        make_private_file(path)
    with closing(_LogFile(path, encoding="utf-8", delay=True) if path else logging.NullHandler()) as handler:
        handler.setFormatter(json_log.formatter if json_log else _RedactingFormatter(redactor))
        logger = json_log.logger("qalab.run") if json_log else logging.Logger("qalab", logging.INFO)
        logger.addHandler(handler)
        yield logger
