"""Says what a run would call and cost, calling nothing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from qalab.config.capabilities import capabilities_of
from qalab.core.codec import encode
from qalab.core.subject import CheckResources, Subject
from qalab.core.suite import Suite
from qalab.core.transcript import Exchange, Message, Transcript
from qalab.judging.answers import CRITERIA, PAIR, RUBRIC
from qalab.judging.asking import Question
from qalab.judging.exam import exam_key
from qalab.judging.exam_items import exam_items
from qalab.judging.pairs import both_orders
from qalab.models.prices import MILLION, price_of
from qalab.reports.estimate import Estimate, Share
from qalab.runner.trials import Job
from qalab.runtime.context import Runtime
from qalab.store.database import Store
from qalab.suites.checks import NEGATION

CHARACTERS_A_TOKEN = 4
REPLY_TOKENS = 150
VERDICT_TOKENS = {CRITERIA.name: 250, RUBRIC.name: 80, PAIR.name: 80}
_FORMS = {"criteria": CRITERIA, "rubric": RUBRIC, "better_than": PAIR}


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
            return Share(None, self.calls, None, None)
        price = price_of(self.model, runtime)
        cost = None if price is None else (self.read * price.input + self.written * price.output) / MILLION
        return Share(self.model, self.calls, self.read + self.written, cost)


def tokens_in(data: object) -> int:
    return len(encode(data)) // CHARACTERS_A_TOKEN


def estimate(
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
    forms: Counter[str] = Counter()
    trials = 0
    for job in jobs:
        trials += 1
        reply_tokens = min(job.variant.config.get("max_tokens") or REPLY_TOKENS, REPLY_TOKENS)
        standing = tokens_in(
            [job.variant.system_prompt, [tool.definition for tool in job.variant.tools], job.case.scene.context]
        )
        exchanges = list((job.stored_transcript or job.case.scene.recording or Transcript(())).exchanges)
        turns = [turn for turn in job.case.turns for _ in range(turn.simulation.max_turns if turn.simulation else 1)]
        for turn in turns[len(exchanges) :] if not capabilities_of(job.variant).is_recorded else ():
            agents[job.variant.name].add(
                standing + tokens_in([turn.input, [(e.input, e.reply) for e in exchanges]]), reply_tokens
            )
            exchanges.append(Exchange(turn.input, (Message("assistant", "word" * reply_tokens),)))
        for spec in job.case.all_checks() if judge else ():
            if form := _FORMS.get(name := spec.name.removeprefix(NEGATION)):
                transcript = Transcript(tuple(exchanges))
                subject = Subject(
                    job.case, job.variant, transcript, range(len(exchanges)), CheckResources(suite.folder, 0)
                )
                rival = spec.value or job.case.expected or ""
                for question in both_orders(subject, rival) if form is PAIR else [Question(form, subject, spec.value)]:
                    judging.add(tokens_in(question.request().messages), VERDICT_TOKENS[form.name])
                forms[name] += 1
    for name in forms if exam and judge else ():
        if store.recall(exam_key(str(judge), _FORMS[name])) is None:
            for item in exam_items(_FORMS[name]):
                judging.add(tokens_in(item.question.request().messages), VERDICT_TOKENS[_FORMS[name].name])
    tallies = {"agent" if len(agents) == 1 else f"agent {name}": tally for name, tally in agents.items()}
    tallies |= {"judge": judging, "author": author or Tally(None)}
    return Estimate(trials, {party: tally.share(runtime) for party, tally in tallies.items() if tally.calls})
