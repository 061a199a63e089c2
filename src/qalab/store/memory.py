"""What is remembered of each agent: a memo of every run, and the set of cases that it has failed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct, field
from msgspec.structs import replace

from qalab.core.case import Case
from qalab.core.codec import decode_json, digest, encode
from qalab.core.errors import Cause
from qalab.core.suite import Code, Run
from qalab.core.verdict import Outcome
from qalab.store.database import STANDS_ALONE, TEXT, Store

VARIANTS = "several variants"
DELETED = "deleted"
"""The one state of a run that was deleted, so that Phoenix does not bring its memo back."""

Counts = tuple[int, int, int]
"""Trials that passed, failed and were inconclusive."""


class Memo(Struct, frozen=True, kw_only=True):
    """A run in brief, by its first variant: the agent as it stood. Only one that `teaches` counts toward insights.

    `cases_hash` changes with what was asked or checked, and `agent_hash` with the model, prompt, tools or address.
    `code_hashes` are those of the agent's code, the checks' and the knowledge base, where the run recorded them.
    `tallies` are [passes, decided trials, how many cases had those], from which the pass rate's interval comes.
    On so many `unjudged` trials the judge gave no answer. `apart` says why it is off its agent's trend, if it is.
    """

    run: str
    agent: str
    lab: str
    started_at: str
    status: str
    counts: Counts
    tallies: tuple[tuple[int, int, int], ...]
    categories: dict[str, Counts] = field(default_factory=dict)
    cases_hash: str = ""
    agent_hash: str = ""
    judge: str | None = None
    commit: str | None = None
    teaches: bool = False
    has_trend: bool = True
    code_hashes: dict[str, str] = field(default_factory=dict)
    unjudged: int = 0
    apart: str | None = None


class Regression(Struct, frozen=True, kw_only=True):
    """A case that failed in the trial (`run`, `case.id`, `variant`, `repeat`). `wording` tells it from the others.

    `premises` are the parts of the prompt that its checks rest on. `outcome` is that of its `replayed_in` run.
    """

    agent: str
    wording: str
    case: Case
    run: str
    variant: str = "default"
    repeat: int = 0
    failure_modes: tuple[str, ...] = ()
    reason: str = ""
    premises: tuple[str, ...] = ()
    outcome: Outcome = Outcome.FAIL
    replayed_in: str | None = None
    retired: bool = False


class _Card(Struct, frozen=True):
    """As much of a scorecard as a memo needs, which is much quicker to read."""

    case: str
    outcome: Outcome
    category: str | None
    variant: str
    case_hash: str
    tags: tuple[str, ...]


class Memory:
    def __init__(self, store: Store) -> None:
        self._store = store

    def memos(self, agent: str | None = None) -> list[Memo]:
        """Oldest first. A run's trials are read only once, the first time that it is asked for after it ends."""
        unread = f"""SELECT runs.body FROM runs LEFT JOIN memos ON memos.run = runs.id
            WHERE {STANDS_ALONE} AND json_extract(runs.body, '$.ended_at') != coalesce(memos.ended_at, '')"""
        runs = [decode_json(Run, body) for (body,) in self._store.read(unread, ())]
        if runs and not self._store.is_read_only:
            with self._store.transaction():
                for run in runs:
                    self.note(run, teaches=False)
        memos = {run: decode_json(Memo, body) for run, body in self._store.read("SELECT run, body FROM memos", ())}
        if self._store.is_read_only:
            memos |= {run.id: self._memo_of(run, run.id, teaches=False) for run in runs}
        older = """SELECT runs.body FROM memos JOIN runs ON memos.run = runs.id
            WHERE json_type(memos.body, '$.apart') IS NULL"""
        for run in [decode_json(Run, body) for (body,) in self._store.read(older, ())]:
            memos[run.id] = replace(memos[run.id], apart=_apart(run), unjudged=self._unjudged(run, run.id))
            if not self._store.is_read_only:
                self._store.write("UPDATE memos SET body = ? WHERE run = ?", (encode(memos[run.id]), run.id))
        own = (memo for memo in memos.values() if agent in (None, memo.agent) and memo.has_trend)
        return sorted(own, key=lambda memo: memo.started_at)

    def note(self, run: Run, *, teaches: bool, trials_of: str | None = None) -> None:
        """`trials_of` names a part of the run whose trials stand for it."""
        memo = self._memo_of(run, trials_of or run.id, teaches)
        self._store.write("INSERT OR REPLACE INTO memos VALUES (?, ?, ?)", (run.id, run.ended_at, encode(memo)))

    def _memo_of(self, run: Run, trials_of: str, teaches: bool) -> Memo:
        query = """SELECT scorecard FROM whole_trials AS trials JOIN runs ON trials.run = runs.number
            WHERE runs.id = ? AND position >= 0 AND outcome IN ('pass', 'fail', 'inconclusive')"""
        cases: dict[str, Counter[Outcome]] = {}
        categories: dict[str | None, Counter[Outcome]] = {}
        tags: dict[str, Counter[Outcome]] = {}
        hashes = set()
        for (text,) in self._store.read(query, (trials_of,)):
            if (card := decode_json(_Card, text)).variant == run.variants[0].name:
                cases.setdefault(card.case, Counter())[card.outcome] += 1
                categories.setdefault(card.category, Counter())[card.outcome] += 1
                for tag in card.tags:
                    tags.setdefault(tag, Counter())[card.outcome] += 1
                hashes.add(card.case_hash)
        tallies = Counter((each[Outcome.PASS], each[Outcome.PASS] + each[Outcome.FAIL]) for each in cases.values())
        agent, groups = run.variants[0], {name: each for name, each in categories.items() if name} or tags
        return Memo(
            run=run.id,
            agent=run.suite,
            lab=run.lab,
            started_at=run.started_at,
            status=run.status,
            counts=_counts(sum(categories.values(), Counter())),
            tallies=tuple((*tally, count) for tally, count in tallies.items()),
            categories={name: _counts(each) for name, each in groups.items()},
            cases_hash=digest(sorted(hashes)),
            agent_hash=digest(replace(agent, name="")),
            judge=run.judge,
            commit=run.commit,
            teaches=teaches,
            has_trend=run.traits.has_trend,
            code_hashes=_hashes(run.code) if run.code else {},
            unjudged=self._unjudged(run, trials_of),
            apart=_apart(run),
        )

    def _unjudged(self, run: Run, trials_of: str) -> int:
        rest = f"AND outcome = 'inconclusive' AND json_extract(scorecard, '$.variant') = {TEXT} AND instr(scorecard, ?)"
        cause = f'"cause":"{Cause.JUDGE_UNAVAILABLE}"'
        return int(self._store.select_trials(trials_of, "count(*)", rest, encode(run.variants[0].name), cause)[0][0])

    def adopt(self, memos: Iterable[Memo] = (), regressions: Iterable[Regression] = ()) -> None:
        """Add those that are new, such as another machine's. What is already here stays as it is."""
        with self._store.transaction():
            for memo in (each for each in memos if not self._store.state(each.run, DELETED)):
                self._store.write("INSERT OR IGNORE INTO memos VALUES (?, NULL, ?)", (memo.run, encode(memo)))
            for entry in regressions:
                row = (entry.agent, entry.wording, encode(entry))
                self._store.write("INSERT OR IGNORE INTO regressions VALUES (?, ?, ?)", row)

    def regressions(self, agent: str | None = None) -> list[Regression]:
        """Oldest first, with those that are retired."""
        query = "SELECT body FROM regressions WHERE agent = coalesce(?, agent) ORDER BY rowid"
        return [decode_json(Regression, body) for (body,) in self._store.read(query, (agent,))]

    def update(self, regressions: Iterable[Regression]) -> None:
        with self._store.transaction():
            for entry in regressions:
                row = (encode(entry), entry.agent, entry.wording)
                self._store.write("UPDATE regressions SET body = ? WHERE agent = ? AND wording = ?", row)


def _apart(run: Run) -> str | None:
    reasons = {
        "a regrade": run.replies_of,
        "chosen cases": run.is_partial,
        "incomplete": run.status in ("stopped", "interrupted"),
        VARIANTS: len(run.variants) > 1,
    }
    return next((reason for reason, holds in reasons.items() if holds), None)


def _hashes(code: Code) -> dict[str, str]:
    """Without the files' paths, which change when a folder is moved."""
    agent, checks = (sorted(files.values()) for files in (code.agent, code.checks))
    return {"agent": digest(agent), "checks": digest([checks, code.settings]), "knowledge base": code.knowledge}


def _counts(outcomes: Counter[Outcome]) -> Counts:
    return outcomes[Outcome.PASS], outcomes[Outcome.FAIL], outcomes[Outcome.INCONCLUSIVE]
