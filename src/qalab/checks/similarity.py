"""Compares the reply's meaning with a reference text."""

from __future__ import annotations

from typing import Any, ClassVar

from pydantic import Field, field_validator

from qalab.checks.base import BaseCheck, Uses
from qalab.config.forms import Filled, Form, Several
from qalab.core.errors import Cause
from qalab.core.subject import Subject
from qalab.core.verdict import Finding, Outcome
from qalab.language.factual_claims import prose
from qalab.language.matching import excerpt


class Reference(Form):
    """The reply must be similar to any one of the texts, by default the case's `expected`."""

    text: Several[Filled] | None = None
    threshold: float = Field(default=0.75, ge=0, le=1)


class Similar(BaseCheck):
    """The reply's embedding is close to that of this text, by default `expected`: a cosine of 0.75, or `threshold`."""

    uses: ClassVar[Uses] = frozenset({"similarity"})
    value: Reference | None = None

    @field_validator("value", mode="before", json_schema_input_type=list[str] | Reference | None)
    @classmethod
    def _short_form(cls, value: Any) -> Any:
        return value if value is None or isinstance(value, dict) else {"text": value}

    @classmethod
    def needs_expected(cls, value: object) -> bool:
        return not (isinstance(value, dict) and value.get("text"))

    async def assess(self, subject: Subject) -> Finding:
        reply, embedder, wanted = subject.reply, subject.resources.embedder, self.value or Reference()
        if embedder is None:
            return Finding.inconclusive(Cause.UNDECIDED, "the similarity model is not open")
        if not (said := prose(reply.text).strip()):
            return Finding(Outcome.FAIL, "the reply is empty", score=0.0)
        texts = wanted.text or subject.case.answers
        cosine, text = max([(round(await embedder.similarity(said, text), 4), text) for text in texts])
        reason = f"the reply's similarity to {excerpt(text)} is {cosine:.2f}, and the threshold is {wanted.threshold:g}"
        return Finding(Outcome.of(cosine >= wanted.threshold), reason, (reply.cite(),), score=max(cosine, 0))
