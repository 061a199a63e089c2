"""What people say of a run's trials, kept beside what the checks said."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from qalab.core.codec import decode_json, digest, encode
from qalab.core.trial import Scorecard
from qalab.store.database import Store

TrialKey = tuple[str, str, int]
"""Case, variant and repeat."""


class Label(Struct, frozen=True):
    """`good` says that a `reply` deserves to pass: as a whole, or under the verdict that `item` names.

    So a verdict that is marked wrong is stored as the opposite of its outcome, which still holds after a regrade.
    Of a generated `test`, `good` says that it is worth having; `item` names it where a trial has several.
    `sampled` is true only for a trial that chance chose, by `drawn`. No other label can correct a pass rate.
    """

    case: str
    variant: str
    repeat: int
    good: bool
    sampled: bool = False
    about: Literal["reply", "test"] = "reply"
    item: str = ""
    note: str = ""

    @property
    def trial(self) -> TrialKey:
        return self.case, self.variant, self.repeat


def key_of(card: Scorecard) -> TrialKey:
    return card.case, card.variant, card.repeat


def drawn(store: Store, run_id: str, count: int) -> list[TrialKey]:
    """A random sample of a run's trials. It is the same on every machine, and a larger one holds a smaller one."""
    return sorted(map(key_of, store.scorecards(run_id)), key=lambda key: digest([run_id, key]))[:count]


def save_labels(store: Store, run_id: str, labels: Iterable[Label]) -> None:
    """Each takes the place of an earlier label of the same thing. A trial that chance chose stays in the sample,
    or a second look at its doubtful trials would bias it.
    """
    with store.transaction():
        sampled = {_subject(label) for label in load_labels(store, run_id) if label.sampled}
        for given in labels:
            label = replace(given, sampled=given.sampled or _subject(given) in sampled)
            store.write("INSERT OR REPLACE INTO labels VALUES (?, ?, ?)", (run_id, _subject(label), encode(label)))


def remove_label(store: Store, run_id: str, label: Label) -> None:
    store.write("DELETE FROM labels WHERE run = ? AND subject = ?", (run_id, _subject(label)))


def load_labels(store: Store, run_id: str) -> list[Label]:
    rows = store.read("SELECT body FROM labels WHERE run = ? ORDER BY subject", (run_id,))
    return [decode_json(Label, body) for (body,) in rows]


def _subject(label: Label) -> str:
    return encode([*label.trial, label.about, label.item])
