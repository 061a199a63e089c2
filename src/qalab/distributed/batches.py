"""What travels between a run and its workers."""

from __future__ import annotations

from msgspec import Struct

from qalab.core.case import Case
from qalab.core.spend import Spend
from qalab.core.transcript import Ending, Transcript
from qalab.core.verdict import Verdict


class Ticket(Struct, frozen=True):
    """A trial to play. `key` is made from its content, so that its result is known again whenever it arrives."""

    key: str
    case: Case
    variant: str
    repeat: int
    heard: Transcript | None


class Batch(Struct, frozen=True):
    """`order` is a parcel of all that the run's trials share. A worker plays the tickets one after another."""

    order: str
    tickets: tuple[Ticket, ...]


class Played(Struct, frozen=True):
    key: str
    transcript: Transcript
    verdicts: tuple[Verdict, ...]


class Delivery(Struct, frozen=True):
    """A batch's results: fewer than its tickets when they grew large, or took long.

    `artifacts` holds files by path. `calls`, `spend` and `notes` are the worker's since its last delivery.
    """

    played: tuple[Played, ...]
    seconds: float
    artifacts: dict[str, bytes]
    calls: int
    spend: dict[str, Spend]
    notes: tuple[str, ...]
    stop: Ending | None
