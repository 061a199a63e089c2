"""The subject as a third party's check gets it, which notes the evidence that the check reads."""

from __future__ import annotations

from typing import Any

from msgspec.structs import asdict, astuple, replace

from qalab.core.subject import Subject
from qalab.core.transcript import Evidence, Exchange


def watched(subject: Subject, reads: set[Evidence]) -> Subject:
    """`reads` gains what is asked for through the subject's methods, and the tool calls if any events are read raw."""
    return _WatchedSubject(*astuple(replace(subject, reads=reads)))


class _WatchedSubject(Subject, frozen=True):
    def __getattribute__(self, name: str) -> Any:
        if name.startswith("__"):
            return object.__getattribute__(self, name)
        # The methods run on a plain subject, since they note more exactly what they read.
        plain = Subject(*astuple(self))
        found = getattr(plain, name)
        if name == "transcript":
            return replace(found, exchanges=_watched_exchanges(found.exchanges, plain.reads))
        return _watched_exchanges(found, plain.reads) if name in ("exchanges", "history") else found


class _WatchedExchange(Exchange, frozen=True):
    reads: set[Evidence] | None = None

    def __getattribute__(self, name: str) -> Any:
        if name.startswith("__") or name == "reads":
            return object.__getattribute__(self, name)
        if name == "events" and self.reads is not None:
            self.reads.add(Evidence.TOOLS)
        return getattr(Exchange(*astuple(self)[:-1]), name)


def _watched_exchanges(exchanges: tuple[Exchange, ...], reads: set[Evidence] | None) -> tuple[Exchange, ...]:
    return tuple(_WatchedExchange(**asdict(exchange), reads=reads) for exchange in exchanges)
