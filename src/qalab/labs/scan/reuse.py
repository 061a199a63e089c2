"""Takes from earlier scans the verdicts on conversations that have not changed, so that only what is new is checked."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from qalab.core.errors import Cause
from qalab.labs.scan.collection import Entry
from qalab.runs.resume import UNFINISHED
from qalab.runs.session import RunSession
from qalab.runtime.clock import timestamp
from qalab.store.reuse import latest_runs, settled_positions, share_rows

_STATE = "conversations"
RECENT_SCANS = 5
"""Besides the latest of the same files, so many are looked into."""
_TRANSIENT = UNFINISHED | {
    *(Cause.WORKER_LOST, Cause.JUDGE_ERROR, Cause.JUDGE_FAILED_EXAM, Cause.CHECK_ERROR, Cause.INTERNAL_ERROR),
    *(Cause.UNREACHABLE, Cause.TIMEOUT, Cause.RATE_LIMITED, Cause.MALFORMED_REPLY),
}
"""A conversation that was inconclusive for one of these may be decided another time."""


class Reuse:
    """What a scan takes over. `keys` stand for its conversations in order, and `grading` for how they are checked."""

    def __init__(self, session: RunSession, keys: Sequence[str], grading: str, *, is_wanted: bool) -> None:
        self._session, self._state = session, {"grading": grading, "keys": keys}
        self._taken: dict[str, dict[int, int]] = {}
        store, left = session.store, {key: position for position, key in enumerate(keys)}
        own = store.latest_run_of(session.lab, session.source)
        for run_id in dict.fromkeys([*([own.id] if own else []), *latest_runs(store, session.lab, RECENT_SCANS)]):
            earlier = store.state(run_id, _STATE) if left and is_wanted else None
            if earlier and earlier["grading"] == grading:
                held = (old for old in settled_positions(store, run_id, _TRANSIENT) if earlier["keys"][old] in left)
                self._taken[run_id] = {left.pop(earlier["keys"][old]): old for old in held}
        self.left = sorted(left.values())
        """The positions of the conversations to check."""

    def apply(self, entries: Sequence[Entry]) -> None:
        """Once the run has its row. A kill at any point leaves no verdict under another conversation's key."""
        store, run_id = self._session.store, self._session.run_id
        store.save_state(run_id, _STATE, None)
        if self._session.continued:
            store.rearrange(run_id, self._taken.pop(run_id, {}), {})
        store.save_state(run_id, _STATE, self._state)
        for earlier, places in self._taken.items():
            share_rows(store, earlier, run_id, ((new, old, place_of(entries[new])) for new, old in places.items()))


def place_of(entry: Entry) -> dict[str, Any]:
    """Where and when, for a case's metadata. A file may be moved, and its lines may shift, between two scans."""
    return {"file": entry.file, "line": entry.line, "time": None if entry.time is None else timestamp(entry.time)}
