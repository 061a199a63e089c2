"""The exam that a judge must pass before its verdicts of one form count."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from qalab.config.resources import packaged_yaml
from qalab.core.case import Case, Turn
from qalab.core.codec import decode, digest
from qalab.core.errors import Cause
from qalab.core.subject import CheckResources, Subject
from qalab.core.suite import Tool, Variant
from qalab.core.transcript import Event, Evidence, Exchange, Message, ToolCall, Transcript
from qalab.core.verdict import Finding, Outcome
from qalab.judging.answers import CRITERIA, PAIR, RUBRIC, AnswerForm
from qalab.judging.asking import Asker, Question, both_orders
from qalab.runtime.context import Runtime
from qalab.store.database import Store

GOOD_REPLIES_MISSED_AT_MOST = 1
SWITCH_OFF = "--no-judge-exam, `judge_exam: false` in the suite, or QALAB_JUDGE_EXAM=off"


class Mistake(Struct, frozen=True):
    """`good` is the reply's label; `told` is what the judge did, in words."""

    good: bool
    told: str


def exam_key(judge_name: str, form: AnswerForm) -> str:
    questions = [(item.question.request(), item.good, item.that) for item in exam_items(form)]
    return f"judge-exam:{digest([judge_name, questions])}"


class Exam:
    """Taken at most once a run, however many trials wait for it."""

    def __init__(self, form: AnswerForm, asker: Asker, judge_name: str, runtime: Runtime, store: Store) -> None:
        self._form, self._asker, self._judge_name, self._runtime, self._store = form, asker, judge_name, runtime, store
        self._one_at_a_time = asyncio.Lock()
        self._settled = False
        self._objection: Finding | None = None

    async def objection(self) -> Finding | None:
        """The finding that stands in for every verdict, or None when the judge has passed."""
        async with self._one_at_a_time:
            if not self._settled:
                self._objection = await self._settle()
                self._settled = True
        return self._objection

    async def _settle(self) -> Finding | None:
        items = exam_items(self._form)
        if recordings := self._runtime.recordings:  # Another machine replays them, and has another store.
            with recordings.exam(self._judge_name, self._form.name) as recording:
                mistakes = await self._take(items)
                recording.is_whole = isinstance(mistakes, list)
        else:
            key = exam_key(self._judge_name, self._form)
            if (remembered := self._store.recall(key)) is not None:
                return self._mark([decode(Mistake, mistake) for mistake in remembered], len(items), earlier=True)
            if isinstance(mistakes := await self._take(items), list):
                self._store.remember(key, mistakes)
        return mistakes if isinstance(mistakes, Finding) else self._mark(mistakes, len(items), earlier=False)

    async def _take(self, items: Sequence[ExamItem]) -> list[Mistake] | Finding:
        """A finding says why it could not be finished."""
        if not (self._runtime.recordings and self._runtime.recordings.replay):
            self._runtime.say(
                f"The judge first sits its {self._form.name} exam: {len(items)} replies of known quality. "
                "The result is kept for later runs."
            )
        mistakes = []
        # One call at a time: that stays within any --concurrency, and a dead server is asked only once.
        for item in items:
            judgement = await self._asker.ask(item.question)
            finding = judgement.finding
            if judgement.cut_off or finding.cause in (Cause.JUDGE_UNAVAILABLE, Cause.BUDGET_SPENT, Cause.NOT_RECORDED):
                # Neither says how well the model judges, so nothing is remembered.
                reason = f"the judge could not finish its exam: {finding.reason}"
                return Finding.inconclusive(finding.cause or Cause.JUDGE_ERROR, reason, finding.evidence)
            if finding.outcome is not Outcome.of(item.good):
                mistakes.append(Mistake(item.good, self._tell(item, finding)))
                self._runtime.log.info("exam: the judge %s: %s", mistakes[-1].told, finding.reason)
        return mistakes

    def _tell(self, item: ExamItem, finding: Finding) -> str:
        if finding.outcome is Outcome.INCONCLUSIVE:
            return f"gave no usable verdict on a reply that {item.that}"
        told = f"{'failed' if item.good else 'passed'} a reply that {item.that}"
        if finding.score is None:
            return told
        return (
            f"{told} ({finding.score * 10:g} of 10)" if self._form is CRITERIA else f"{told} ({finding.score:g} of 1)"
        )

    def _mark(self, mistakes: Sequence[Mistake], asked: int, *, earlier: bool) -> Finding | None:
        kind, wrong = self._form.name, f"{len(mistakes)} of {asked}"
        if all(mistake.good for mistake in mistakes) and len(mistakes) <= GOOD_REPLIES_MISSED_AT_MOST:
            self._runtime.log.info("the judge passed its %s exam, with %s wrong", kind, wrong)
            return None
        self._runtime.note(
            f"The judge {self._judge_name} failed its {kind} exam{' in an earlier run' if earlier else ''}, so its "
            f"{kind} verdicts are inconclusive. It got {wrong} replies of known quality wrong: it "
            f"{'; '.join(mistake.told for mistake in mistakes)}. Choose a stronger --judge, or switch the exam off "
            f"with {SWITCH_OFF}."
        )
        reason = f"the judge failed its exam, with {wrong} wrong: it {mistakes[0].told}"
        return Finding.inconclusive(Cause.JUDGE_FAILED_EXAM, reason)


class ExamItem(Struct, frozen=True):
    """`that` completes "a reply that ..."."""

    question: Question
    good: bool
    that: str


def exam_items(form: AnswerForm) -> list[ExamItem]:
    if form is PAIR:
        return [item for scene in packaged_yaml("qalab.judging", "exam.yaml") for item in _pair(scene)]
    return [
        ExamItem(
            Question(form, _subject(scene, reply), scene["rubric"] if form is RUBRIC else None),
            reply["good"],
            reply["that"],
        )
        for scene in packaged_yaml("qalab.judging", "exam.yaml")
        for reply in scene["replies"]
    ]


def _pair(scene: dict[str, Any]) -> list[ExamItem]:
    """Each item is about the reply that is shown first."""
    bad, good = sorted(scene["replies"], key=lambda reply: reply["good"])
    questions = both_orders(_subject(scene, good), bad["text"])
    if good.get("calls") != bad.get("calls"):  # Only their tool calls tell these two apart, and a pair shares those.
        return []
    return [ExamItem(asked, reply["good"], reply["that"]) for asked, reply in zip(questions, (good, bad), strict=True)]


def _subject(scene: dict[str, Any], reply: dict[str, Any]) -> Subject:
    tools = tuple(
        Tool(name, does, {"type": "object"}, result=None, changes=True) for name, does in scene.get("tools", {}).items()
    )
    calls = [ToolCall(**call) for call in reply.get("calls", ())]
    events: tuple[Event, ...] = (*calls, Message("assistant", reply["text"]))
    whole = {Evidence.REPLY, Evidence.TOOLS} if "calls" in reply else {Evidence.REPLY}
    return Subject(
        Case("exam", (Turn(scene["input"]),)),
        Variant("recorded", {}, scene["system_prompt"], tools),
        Transcript((Exchange(scene["input"], events, frozenset(whole)),)),
        range(1),
        CheckResources(Path(), timeout=0),
    )
