"""Keeps a judge's verdicts, so that the same question is paid for once."""

from __future__ import annotations

from msgspec.structs import replace

from qalab.core.codec import decode, digest
from qalab.core.spend import Spend
from qalab.core.verdict import Finding, Outcome
from qalab.judging.asking import Asker, Question
from qalab.runtime.context import Runtime
from qalab.store.database import Store


class VerdictCache:
    """The key is the model and the whole request, and the repeat too: repeats are there to draw again."""

    def __init__(self, asker: Asker, judge_name: str, runtime: Runtime, store: Store) -> None:
        self._asker, self._judge_name, self._runtime, self._store = asker, judge_name, runtime, store

    async def ask(self, question: Question) -> Finding:
        key = f"judge:{digest([self._judge_name, question.request(), question.subject.repeat])}"
        if (kept := self._store.recall(key)) is not None:
            self._runtime.charge("judge", Spend(cached=1))
            return replace(decode(Finding, kept), cached=True)
        finding = (await self._asker.ask(question)).finding
        if finding.outcome is not Outcome.INCONCLUSIVE:  # An outage or a garbled answer is worth another try.
            self._store.remember(key, finding)
        return finding
