"""A language model as judge."""

from __future__ import annotations

from msgspec.structs import replace

from qalab.core.codec import decode, digest
from qalab.core.errors import Cause
from qalab.core.protocols import Model
from qalab.core.spend import Spend
from qalab.core.subject import Subject
from qalab.core.transcript import Evidence
from qalab.core.verdict import Finding, Outcome
from qalab.judging.answers import CRITERIA, PAIR, RUBRIC
from qalab.judging.asking import Asker, Question, both_orders, decision
from qalab.judging.exam import Exam
from qalab.runtime.context import Runtime
from qalab.store.database import Store


class VerdictCache:
    """Keeps a judge's verdicts, so that the same question is paid for once.

    The key is the model and the whole request, and the repeat too: repeats are there to draw again.
    """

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


class ModelJudge:
    """Its faults, and a failed exam, come back as inconclusive findings. `name` identifies the model in the store.

    `exam` is None for a judge that is itself being measured: it sits none, and needs no warning.
    """

    def __init__(
        self, model: Model, name: str, runtime: Runtime, store: Store, *, exam: bool | None, cache: bool
    ) -> None:
        self.name, self._runtime, self._is_unexamined = name, runtime, exam is False
        self._asker = Asker(model, runtime)
        # A verdict from the cache would be missing from a recording, and a replayed one is not the store's to keep.
        self._cache = VerdictCache(self._asker, name, runtime, store) if cache and not runtime.recordings else None
        forms = (CRITERIA, RUBRIC, PAIR) if exam else ()
        self._exams = {form.name: Exam(form, self._asker, name, runtime, store) for form in forms}

    async def rubric(self, rubric: str, subject: Subject) -> Finding:
        return await self._judge(Question(RUBRIC, subject, rubric))

    async def criteria(self, subject: Subject) -> Finding:
        return await self._judge(Question(CRITERIA, subject))

    async def compare(self, rival: str, subject: Subject) -> Finding:
        first, second = both_orders(subject, rival)
        found = await self._judge(first)
        return found if found.outcome is Outcome.INCONCLUSIVE else decision(found, await self._judge(second))

    async def _judge(self, question: Question) -> Finding:
        if not question.subject.is_whole(Evidence.REPLY):
            # The runner replaces this cause with whatever kept the reply from being whole.
            return Finding.inconclusive(Cause.UNDECIDED, "the judge is not asked about a reply that is not whole")
        exam = self._exams.get(question.form.name)
        if self._is_unexamined:
            self._runtime.note(
                f"The judge {self.name} is unexamined: its exam is switched off, so nothing shows that it can tell a "
                "good reply from a bad one."
            )
        elif exam and (objection := await exam.objection()):
            return objection
        return await self._cache.ask(question) if self._cache else (await self._asker.ask(question)).finding
