"""Log entries as JSON Lines."""

from __future__ import annotations

import json
import logging
from contextvars import ContextVar
from typing import TextIO

from qalab.runtime.ci_commands import without_commands_in_json
from qalab.runtime.clock import timestamp
from qalab.runtime.redaction import Redactor

CURRENT_CASE: ContextVar[str | None] = ContextVar("case", default=None)
"""Each worker's own, so that a retry deep in a client is logged with its case."""

_EXTRAS = ("check", "outcome", "repeat", "variant")


class JsonFormatter(logging.Formatter):
    """`run_id` and `redactor` are replaced when a run opens."""

    def __init__(self, redactor: Redactor) -> None:
        super().__init__()
        self.redactor = redactor
        self.run_id: str | None = None

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "timestamp": timestamp(record.created),
            "level": record.levelname,
            "logger": record.name,
            "message": record.getMessage(),
            "run_id": self.run_id,
            "case_id": CURRENT_CASE.get(),
            **{name: getattr(record, name, None) for name in _EXTRAS},
            "exception": self.formatException(record.exc_info) if record.exc_info else None,
        }
        # Only ASCII is written, so an agent's text can neither break a line nor drive the reader's terminal.
        line = json.dumps(
            {
                name: self.redactor.text(value) if isinstance(value, str) else value
                for name, value in entry.items()
                if value is not None
            }
        )
        return without_commands_in_json(line)


class JsonLog:
    """A stream of entries that begins before a run, and ends after it."""

    def __init__(self, stream: TextIO, redactor: Redactor) -> None:
        self.formatter, self.handler = JsonFormatter(redactor), logging.StreamHandler(stream)
        self.handler.setFormatter(self.formatter)

    def logger(self, name: str) -> logging.Logger:
        logger = logging.Logger(name, logging.INFO)
        logger.addHandler(self.handler)
        return logger

    def follow(self, run_id: str, redactor: Redactor) -> None:
        """The run's redactor learns of more secrets than the settings show, such as those in headers."""
        self.formatter.run_id, self.formatter.redactor = run_id, redactor
