"""Exceptions are for bad configuration; whatever goes wrong in a trial becomes data."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from os import PathLike
from typing import Literal


class ConfigError(ValueError):
    """Bad usage or configuration.

    `problem` says what is wrong. The message also names the `file` and `line`, where there is one.
    """

    def __init__(self, problem: str, file: str | PathLike[str] | None = None, line: int | None = None) -> None:
        self.problem, self.file, self.line = problem, file, line
        place = "" if file is None else f"{file}: " if line is None else f"{file}:{line}: "
        super().__init__(place + problem)


class StoreError(Exception):
    """A failure to read or write the store. What it already holds is intact."""


class Cause(StrEnum):
    """The reason that evidence is missing, which every inconclusive verdict has."""

    UNREACHABLE = "unreachable"
    TIMEOUT = "timeout"
    RATE_LIMITED = "rate_limited"
    QUOTA_SPENT = "quota_spent"
    BAD_KEY = "bad_key"
    BUDGET_SPENT = "budget_spent"
    NOT_RUN = "not_run"
    NOT_RECORDED = "not_recorded"
    REPLAYED = "replayed"
    WORKER_LOST = "worker_lost"
    BAD_REQUEST = "bad_request"
    PROVIDER_ERROR = "provider_error"
    MALFORMED_REPLY = "malformed_reply"
    BAD_GENERATION = "bad_generation"
    EMPTY_REPLY = "empty_reply"
    BLOCKED = "blocked"
    CUT_OFF = "cut_off"
    STEP_LIMIT = "step_limit"
    TURN_CAP = "turn_cap"
    USER_LOST = "user_lost"
    CRASH = "crash"
    SELECTOR = "selector_not_found"
    UNSEEN = "evidence_unseen"
    NO_TRACE = "trace_unavailable"
    PARTIAL_TRACE = "trace_incomplete"
    NOT_EXERCISED = "not_exercised"
    UNDECIDED = "undecided"
    NO_JUDGE = "no_judge"
    JUDGE_UNAVAILABLE = "judge_unavailable"
    JUDGE_ERROR = "judge_error"
    JUDGE_FAILED_EXAM = "judge_failed_exam"
    ENVIRONMENT_ERROR = "environment_error"
    SANDBOX_ERROR = "sandbox_error"
    UNSUPPORTED = "unsupported"
    NO_CHECKS = "no_checks"
    CHECK_ERROR = "check_error"
    INTERNAL_ERROR = "internal_error"


@dataclass(eq=False)
class Fault(Exception):
    """A call that gave no usable answer.

    `cause` is the kind of fault, and `detail` says it in words. `retry_after` is the seconds that the server asked us
    to wait. `sent` is False only when the request certainly never left. `busy` is why a model's server
    cannot serve just now.
    """

    cause: Cause
    detail: str
    retry_after: float | None = None
    sent: bool = True
    busy: Literal["overloaded", "loading"] | None = None

    def __str__(self) -> str:
        return self.detail


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """The message for a name that is not known, with the nearest one that is."""
    from difflib import get_close_matches

    choices = sorted(known)
    if nearest := get_close_matches(name.lower().replace("-", "_"), choices, n=1):
        return f"unknown {what} {name!r}. Did you mean {nearest[0]!r}?"
    return f"unknown {what} {name!r}. Choose from: {', '.join(choices)}"
