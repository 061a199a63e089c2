"""What the judge is shown of a trial, and how it is asked. Real trials and the exam both come through here."""

from __future__ import annotations

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from qalab.config.resources import packaged_yaml
from qalab.core.chat import ChatReply, ChatRequest
from qalab.core.errors import Cause, Fault
from qalab.core.lines import lines_of
from qalab.core.plurals import plural
from qalab.core.protocols import Model
from qalab.core.subject import Subject
from qalab.core.transcript import Evidence, Exchange, Message, Transcript, tools_seen
from qalab.core.verdict import Citation, Finding, Outcome, Part
from qalab.judging.answers import PAIR, AnswerForm, read_verdict
from qalab.language.model_json import json_request
from qalab.models.structured import Structured
from qalab.runtime.context import Runtime

MAX_KEPT_REPLY = 4000
ORDERS = ("shown_first", "shown_second")


def _prompts() -> Any:
    return packaged_yaml("qalab.judging", "prompts.yaml")


class Question(Struct, frozen=True):
    form: AnswerForm
    subject: Subject
    rubric: str | None = None

    def request(self) -> ChatRequest:
        """No temperature and no token cap: some models refuse the first, and thinking uses up the second."""
        system = f"{_prompts()['record']}\n{_prompts()[self.form.name]}"
        return json_request(system, record(self.subject, self.rubric, is_pair=self.form is PAIR), self.form.schema)


class Judgement(Struct, frozen=True):
    """`cut_off` tells a judge that ran out of tokens from one that could not follow the format."""

    finding: Finding
    cut_off: bool = False


class Asker:
    def __init__(self, model: Model, runtime: Runtime) -> None:
        self._model = Structured(model, runtime)

    async def ask(self, question: Question) -> Judgement:
        """The finding cites every reply that the judge gave."""
        replies: list[ChatReply] = []
        try:
            finding = await self._decide(question, replies)
        except Fault as fault:
            finding = Finding.inconclusive(
                fault.cause if fault.cause in (Cause.BUDGET_SPENT, Cause.NOT_RECORDED) else Cause.JUDGE_UNAVAILABLE,
                f"the judge gave no answer: {fault.detail}",
            )
        cited = tuple(Citation("judge", _bounded(reply.text)) for reply in replies)
        return Judgement(replace(finding, evidence=cited), any(reply.finish == "length" for reply in replies))

    async def _decide(self, question: Question, replies: list[ChatReply]) -> Finding:
        request = question.request()
        while True:
            replies.append(reply := await self._model.complete(request))
            if reply.finish == "length":
                return _cut_off(reply)
            try:
                return read_verdict(question.form, reply.text, question.subject)
            except ValueError as problem:
                if len(replies) > 1:
                    reason = f"the judge's answer could not be used, even when asked again: {problem}"
                    return Finding.inconclusive(Cause.JUDGE_ERROR, reason)
                correction = [
                    {"role": "assistant", "content": _bounded(reply.text) or "(no text)"},
                    {"role": "user", "content": _prompts()["again"].format(problem=problem)},
                ]
                request = replace(request, messages=[*request.messages, *correction])


def _cut_off(reply: ChatReply) -> Finding:
    written = reply.usage and reply.usage.output_tokens
    after = f", after {plural(written, 'token')}" if written else ""
    return Finding.inconclusive(Cause.JUDGE_ERROR, f"the judge's answer was cut off at its token cap{after}")


def _bounded(text: str) -> str:
    """Both ends are kept, because a verdict comes after any thinking."""
    half = MAX_KEPT_REPLY // 2
    return text if len(text) <= MAX_KEPT_REPLY else f"{text[:half]} […] {text[-half:]}"


def record(subject: Subject, rubric: str | None, *, is_pair: bool = False) -> dict[str, Any]:
    """What trials share comes first. The subject of a pair ends with the two replies to choose from."""
    scene = subject.case.scene
    agent = {
        "system_prompt": subject.system_prompt,
        "tools": [tool.definition["function"] for tool in subject.variant.tools] or None,
        "system_note": scene.system_note,
        "context": scene.context or None,
    }
    fields: dict[str, Any] = {
        "agent": _known(agent),
        "expected": subject.case.expected,
        "other_right_answers": subject.case.alternatives or None,
        "conversation": [_turn(turn, exchange) for turn, exchange in enumerate(subject.history)],
        "judged_turns": [turn + 1 for turn in subject.turns],
        "rubric": rubric,
    }
    if is_pair:
        events = fields["conversation"][-1]["events"]
        fields |= {"judged_turns": None, "reply_1": events.pop(-2)["agent_said"], "reply_2": events.pop()["agent_said"]}
    return _known(fields)


def _turn(turn: int, exchange: Exchange) -> dict[str, Any]:
    asked, *done = lines_of(exchange, turn)
    return _known(
        {
            "turn": turn + 1,
            "user": asked.text,
            "tool_calls_seen": tools_seen([exchange]),
            "handoffs_seen": Evidence.ROUTING in exchange.whole or None,
            "events": [_known(line.fields) for line in done],
            "ended_early": exchange.ending and exchange.ending.detail,
        }
    )


def _known(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def both_orders(subject: Subject, rival: str) -> list[Question]:
    """Judges favour a position, so a pair is shown with the agent's reply first, and then with it second."""
    *earlier, last = subject.history
    reply = subject.reply
    # A rival that is also shown as the reference answer would always win.
    case = replace(subject.case, expected=None) if rival == subject.case.expected else subject.case
    questions = []
    for texts in ((reply.text, rival), (rival, reply.text)):
        turn = replace(last, events=(*last.events[: reply.event], *(Message("assistant", text) for text in texts)))
        questions.append(Question(PAIR, replace(subject, case=case, transcript=Transcript((*earlier, turn)))))
    return questions


def decision(first: Finding, second: Finding) -> Finding:
    """From the answers to `both_orders`. Each order's part scores 1 when the agent's reply won it."""
    if missing := next((each for each in (first, second) if each.outcome is Outcome.INCONCLUSIVE), None):
        return missing
    wins = (first.outcome is Outcome.PASS, second.outcome is Outcome.FAIL)
    parts = tuple(map(Part, ORDERS, map(float, wins), (first.reason, second.reason)))
    if wins[0] == wins[1]:
        chosen = "the reply" if wins[0] else "the other reply"
        finding = Finding(Outcome.of(wins[0]), f"the judge prefers {chosen} in both orders: {first.reason}")
    else:
        reason = f"a split decision: the judge chose whichever reply came {'first' if wins[0] else 'second'}"
        finding = Finding.inconclusive(Cause.UNDECIDED, reason)
    return replace(
        finding, evidence=first.evidence + second.evidence, parts=parts, cached=first.cached and second.cached
    )
