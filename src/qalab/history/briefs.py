"""Each run in one line of a list. That takes a pass over its trials, so it is cached until the run changes.

A brief is what this release concludes from a run in this store, and can be worked out again at any time. A `Memo` is
a lasting record of an agent, which travels through Phoenix to machines that do not have the run.
"""

from __future__ import annotations

from collections.abc import Container
from contextlib import closing
from pathlib import Path
from statistics import median

from msgspec import Struct
from msgspec.structs import replace

from qalab.analysis.summary import Counts
from qalab.core.codec import decode_json
from qalab.core.verdict import Outcome
from qalab.reports.outage import headline
from qalab.reports.result import Result
from qalab.store import browsing
from qalab.store.database import Store

_EDITION = "2"
"""Raise it when a brief would be worked out otherwise."""


class Brief(Struct, frozen=True, kw_only=True):
    """A run as a list shows it. `words` and `outcome` are its headline, and `gate` is None if it only explores.

    `variants` has the counts of each. `cost_usd` is the first one's mean for a trial, and `latency_ms` its median.
    `gain` is what a rewrite was shown to add to the pass rate. `name` is the one that a user gave the run.
    `answers` says how it came by them, if the agent did not give them anew.
    """

    run: str
    agent: str
    lab: str
    started_at: str
    status: str
    words: str
    outcome: Outcome
    gate: Outcome | None
    variants: dict[str, Counts]
    cost_usd: float | None
    latency_ms: float | None
    gain: float | None
    stamp: str
    name: str = ""
    answers: str = ""

    @property
    def outcomes(self) -> set[Outcome]:
        """Those that any of its trials has."""
        return {
            outcome
            for counts in self.variants.values()
            for outcome, count in zip(Outcome, (counts.passed, counts.failed, counts.inconclusive), strict=True)
            if count
        }


class _Stamped(Struct):
    """A brief of any edition."""

    stamp: str


def read_briefs(home: Path, only: Container[str] | None = None, *, most: int | None = None) -> list[Brief]:
    """Newest first, of every run, `only` of some, or of the `most` recent. An unfinished one has its stored status."""
    with closing(Store(home, create=False)) as store:
        briefs = []
        for run_id, stamp, kept, name in browsing.stamps(store)[:most]:
            if only is not None and run_id not in only:
                continue
            current = f"{_EDITION} {stamp}"
            if kept and decode_json(_Stamped, kept).stamp == current:
                brief = decode_json(Brief, kept)
            else:
                brief = _brief(store, Result(home, run_id), current)
                if not store.is_read_only:
                    store.save_state(run_id, "brief", brief)
            briefs.append(replace(brief, name=name) if name else brief)
    return briefs


def _brief(store: Store, result: Result, stamp: str) -> Brief:
    run, found, improvement = result.run, headline(result), result.improvement
    summaries = {each.name: each.summary for each in result.variants} or {run.variants[0].name: result.summary}
    first = next(iter(summaries.values()))
    spend, times = first.spend["agent"], browsing.latencies(store, run.id, run.variants[0].name)
    # A trial that met an outage was neither cheap nor quick.
    is_priced = spend.cost_usd is not None and not spend.unpriced and first.pass_rate and times
    return Brief(
        run=run.id,
        agent=run.suite,
        lab=run.lab,
        started_at=run.started_at,
        status=run.status,
        words=found.words,
        outcome=found.outcome,
        gate=None if run.gate.min_pass_rate is None else Outcome.worst(ruling.outcome for ruling in result.gate),
        variants={
            name: Counts(*(getattr(each, part) for part in Counts.__struct_fields__))
            for name, each in summaries.items()
        },
        cost_usd=(spend.cost_usd or 0) / len(times) if is_priced else None,
        latency_ms=median(times) if times and first.pass_rate else None,
        gain=improvement["paired"]["delta"] if improvement and improvement["shown"] else None,
        stamp=stamp,
        answers="regraded" if run.replies_of else "replayed" if run.traits.is_replay else "",
    )
