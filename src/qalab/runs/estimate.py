"""Says what a run would call and cost, calling nothing."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from msgspec.structs import replace

from qalab.config.capabilities import capabilities_of
from qalab.core.case import Case, CheckSpec
from qalab.core.codec import encode
from qalab.core.subject import CheckResources, Subject
from qalab.core.suite import Suite
from qalab.core.transcript import Evidence, Exchange, Message, Transcript
from qalab.core.verdict import Finding, Outcome
from qalab.judging.answers import CRITERIA, PAIR, RUBRIC, AnswerForm
from qalab.judging.asking import Question, both_orders
from qalab.judging.exam import exam_items, exam_key
from qalab.models.prices import MILLION, price_of
from qalab.reports.estimate import Estimate, Share
from qalab.runner.grading import Grader
from qalab.runner.trials import Job
from qalab.runs.requirements import loads_code
from qalab.runtime.context import Runtime
from qalab.store.database import Store
from qalab.suites.checks import CheckBuilder, check_class

CHARACTERS_A_TOKEN = 4
REPLY_TOKENS = 150
VERDICT_TOKENS = {CRITERIA.name: 250, RUBRIC.name: 80, PAIR.name: 80}
_SENTENCE = "This stands for the reply."
"""No rule decides it, so each check that may ask the judge does."""


@dataclass
class Tally:
    """The calls that one party would make, and the tokens that it would read and write."""

    model: str | None
    calls: int = 0
    read: int = 0
    written: int = 0

    def add(self, read: int, written: int, calls: int = 1) -> None:
        self.calls, self.read, self.written = self.calls + calls, self.read + read, self.written + written

    def share(self, runtime: Runtime) -> Share:
        if self.model is None:  # A live agent's own model is out of sight.
            return Share(model=None, calls=self.calls, tokens=None, cost_usd=None)
        price = price_of(self.model, runtime)
        cost = None if price is None else (self.read * price.input + self.written * price.output) / MILLION
        return Share(model=self.model, calls=self.calls, tokens=self.read + self.written, cost_usd=cost)


def tokens_in(data: object) -> int:
    return len(encode(data)) // CHARACTERS_A_TOKEN


@dataclass
class _CountingJudge:
    """It counts what the checks would ask, and passes it."""

    name: str
    tally: Tally
    forms: dict[str, AnswerForm] = field(default_factory=dict)

    async def rubric(self, rubric: str, subject: Subject) -> Finding:
        return self._count(Question(RUBRIC, subject, rubric))

    async def criteria(self, subject: Subject) -> Finding:
        return self._count(Question(CRITERIA, subject))

    async def compare(self, rival: str, subject: Subject) -> Finding:
        return self._count(*both_orders(subject, rival))

    def _count(self, *questions: Question) -> Finding:
        for question in questions:
            self.tally.add(tokens_in(question.request().messages), VERDICT_TOKENS[question.form.name])
            self.forms[question.form.name] = question.form
        return Finding(Outcome.PASS, "not asked", score=1)


def _judged_part(case: Case) -> Case:
    """The case with only the checks that can ask the judge, and that run none of the user's code."""

    def judged(specs: tuple[CheckSpec, ...]) -> tuple[CheckSpec, ...]:
        return tuple(s for s in specs if "judge" in check_class(s.name)[0].uses_with(s.value) and not loads_code(s))

    turns = tuple(replace(turn, checks=judged(turn.checks)) for turn in case.turns)
    return replace(case, turns=turns, checks=judged(case.checks))


async def estimate(
    suite: Suite,
    jobs: Iterable[Job],
    runtime: Runtime,
    store: Store,
    *,
    judge: str | None,
    exam: bool,
    author: Tally | None,
) -> Estimate:
    agents = {each.name: Tally(each.config.get("model")) for each in suite.variants}
    judging = Tally(judge)
    counting = _CountingJudge(str(judge), judging)
    grader = Grader(CheckBuilder(), CheckResources(suite.folder, 0, counting, knowledge=suite.knowledge), runtime.log)
    trials = 0
    for job in jobs:
        trials += 1
        reply_tokens = min(job.variant.config.get("max_tokens") or REPLY_TOKENS, REPLY_TOKENS)
        standing = tokens_in(
            [job.variant.system_prompt, [tool.definition for tool in job.variant.tools], job.case.scene.context]
        )
        known = job.stored_transcript or job.case.scene.recording or Transcript(())
        exchanges = list(known.exchanges)
        turns = [turn for turn in job.case.turns for _ in range(turn.simulation.max_turns if turn.simulation else 1)]
        for turn in turns[len(exchanges) :] if not capabilities_of(job.variant).is_recorded else ():
            agents[job.variant.name].add(
                standing + tokens_in([turn.input, [(e.input, e.reply) for e in exchanges]]), reply_tokens
            )
            reply = Message("assistant", _SENTENCE.ljust(reply_tokens * CHARACTERS_A_TOKEN))
            exchanges.append(Exchange(turn.input, (reply,), frozenset(Evidence)))
        if judge and exchanges:
            simulated = tuple(turn.simulation.max_turns for turn in job.case.turns if turn.simulation)
            transcript = known if len(exchanges) == len(known.exchanges) else Transcript(tuple(exchanges), simulated)
            await grader.grade(_judged_part(job.case), job.variant, transcript)
    for form in counting.forms.values() if exam else ():
        if store.recall(exam_key(str(judge), form)) is None:
            for item in exam_items(form):
                judging.add(tokens_in(item.question.request().messages), VERDICT_TOKENS[form.name])
    tallies = {"agent" if len(agents) == 1 else f"agent {name}": tally for name, tally in agents.items()}
    tallies |= {"judge": judging, "author": author or Tally(None)}
    return Estimate(trials, {party: tally.share(runtime) for party, tally in tallies.items() if tally.calls})
