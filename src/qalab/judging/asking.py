"""Puts one question to the judge's model. Real trials and the exam both come through here."""

from __future__ import annotations

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from qalab.config.resources import packaged_yaml
from qalab.core.chat import ChatReply, ChatRequest
from qalab.core.errors import Cause, Fault
from qalab.core.protocols import Model
from qalab.core.subject import Subject
from qalab.core.verdict import Citation, Finding
from qalab.judging.answers import PAIR, AnswerForm, read_verdict
from qalab.judging.prompt_input import record
from qalab.language.model_json import json_request
from qalab.models.structured import Structured
from qalab.runtime.context import Runtime

MAX_KEPT_REPLY = 4000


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
                fault.cause if fault.cause is Cause.BUDGET_SPENT else Cause.JUDGE_UNAVAILABLE,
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
    after = f", after {written:,} tokens" if written else ""
    return Finding.inconclusive(Cause.JUDGE_ERROR, f"the judge's answer was cut off at its token cap{after}")


def _bounded(text: str) -> str:
    """Both ends are kept, because a verdict comes after any thinking."""
    half = MAX_KEPT_REPLY // 2
    return text if len(text) <= MAX_KEPT_REPLY else f"{text[:half]} […] {text[-half:]}"
