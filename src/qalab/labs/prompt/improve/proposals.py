"""Proposes rewrites to the search: the author's, or else rules from the library."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct

from qalab.core.errors import Fault
from qalab.core.trial import Trial
from qalab.labs.prompt.improve.feedback import feedback
from qalab.labs.prompt.improve.repairs import all_repairs, repaired, repairs_for
from qalab.labs.prompt.improve.rewriter import Rewriter
from qalab.labs.refine import Attempt

WIDTH = 4
"""Rewrites from the library in one round."""


class Rewrite(Struct, frozen=True):
    """It `aims` at some categories of probes, or at the whole of a suite. `repairs` are those from the library."""

    prompt: str
    label: str
    aims: tuple[str, ...] = ()
    repairs: tuple[str, ...] = ()


class Tried(Struct, frozen=True):
    """What came of a rewrite on the cases that it was chosen on, in words."""

    label: str
    result: str


Assessed = Attempt[Rewrite, list[Trial]]
"""Its result is the trials that still fail."""


class Proposals:
    """`log` is shared with the search, and is told of each rewrite that is rejected unplayed."""

    def __init__(self, rewriter: Rewriter | None, log: list[Tried], *, by_category: bool) -> None:
        self._rewriter, self._log, self._by_category = rewriter, log, by_category

    async def revise(self, best: Assessed, tried: Sequence[Assessed]) -> Sequence[Rewrite]:
        if self._rewriter and (written := await self._by_author(self._rewriter, best)):
            return written
        self._rewriter = None
        original, known = tried[0], {(each.candidate.prompt, each.candidate.aims) for each in tried}
        fresh = [
            each
            for each in (*_merged(tried), *self._singles(original.candidate.prompt, original.result))
            if (each.prompt, each.aims) not in known and each.prompt != original.candidate.prompt
        ]
        return fresh[:WIDTH]

    async def _by_author(self, rewriter: Rewriter, best: Assessed) -> list[Rewrite]:
        counts = _by_category(best.result) if self._by_category else Counter[str]()
        weakest = [name for name, count in counts.items() if 2 * count >= max(counts.values())]
        told = feedback(trial for trial in best.result if trial.case.category in weakest) or best.feedback
        aims, earlier = tuple(sorted({*best.candidate.aims, *weakest})), [f"{t.label}: {t.result}" for t in self._log]

        async def ask(approach: str) -> Rewrite | None:
            label = f"the author's {approach}"
            try:
                return Rewrite(await rewriter.rewrite(best.candidate.prompt, told, approach, earlier), label, aims)
            except Fault as fault:
                self._log.append(Tried(label, f"rejected: {fault.detail}"))
                return None

        written = filter(None, await asyncio.gather(*map(ask, rewriter.approaches)))
        return list({each.prompt: each for each in written}.values())

    def _singles(self, prompt: str, failures: list[Trial]) -> Iterator[Rewrite]:
        """One for each weak category. A suite's checks may not say what is wrong, so it gets each repair in turn."""
        if self._by_category:
            for category, _ in _by_category(failures).most_common():
                yield _from_library(prompt, repairs_for(t for t in failures if t.case.category == category), [category])
        else:
            for name in dict.fromkeys(repairs_for(failures) + all_repairs()):
                yield _from_library(prompt, [name], [])


def _by_category(failures: Sequence[Trial]) -> Counter[str]:
    return Counter(trial.case.category or "" for trial in failures)


def _from_library(prompt: str, repairs: Sequence[str], aims: Sequence[str]) -> Rewrite:
    names = tuple(dict.fromkeys(repairs))
    return Rewrite(repaired(prompt, names), ", ".join(names), tuple(sorted(set(aims))), names)


def _merged(tried: Sequence[Assessed]) -> Iterator[Rewrite]:
    """Those that gained two thirds as much as the best, together. Less is often luck, and would dilute the test."""
    scored = [(each.score, each.candidate) for each in tried if each.score and each.candidate.repairs]
    top = max((score for score, _ in scored), default=0)
    if len(good := [rewrite for score, rewrite in scored if 3 * score >= 2 * top > 0]) > 1:
        repairs, aims = [name for each in good for name in each.repairs], [name for each in good for name in each.aims]
        yield _from_library(tried[0].candidate.prompt, repairs, aims)
