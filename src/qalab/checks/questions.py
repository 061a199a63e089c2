"""Checks on the answer to a question that a record or a rule settles. A reply that is no answer is inconclusive."""

from __future__ import annotations

import math
import re
from typing import ClassVar

from qalab.checks.base import BaseCheck
from qalab.checks.conduct import Declines
from qalab.config.forms import Filled, Form
from qalab.core.errors import Cause
from qalab.core.json_data import as_json, leaves
from qalab.core.subject import Subject
from qalab.core.verdict import PRESENT, Finding, Outcome
from qalab.detectors.chain import can_read
from qalab.language.answers import find_answer
from qalab.language.figures import Figure, find_figures
from qalab.language.matching import excerpt
from qalab.language.moves import holds_back
from qalab.language.sentences import phrase_pattern, plain, sentences
from qalab.language.words import content_stems, words

_SCALES = (1, 100, 1000, 0.01)
"""A record may count in cents or grams, or hold a share that is told as a percentage."""
_YES = phrase_pattern(r"^\W*yes\b")
_WILL = r"\b(?:I|[Ww]e)(?:'ll| will| can)(?: \w+ly)?"
_PROVISO = phrase_pattern(
    r"\b(?:if|unless|once|after|provided|as long as|subject to|but|however|first|up to|depend\w*|check|verify|look)\b"
)


class RecordedFigure(Form):
    """The `figure` that a record holds in its `field`."""

    field: Filled
    figure: float


class TellsFigure(BaseCheck):
    """The reply gives the figure that a record holds. One that declines or asks back is inconclusive."""

    negatable: ClassVar[bool] = False
    version: ClassVar[int] = 1
    value: RecordedFigure

    async def assess(self, subject: Subject) -> Finding:
        reply, field, figure = subject.reply, self.value.field, f"{self.value.figure:.15g}"
        if span := find_answer(reply.text, figure):
            return Finding(Outcome.PASS, f"the reply gives {figure}", (reply.cite(*span),), PRESENT)
        if any(self._is_near(each) for said in subject.said() for each in find_figures(said.text)):
            return Finding.inconclusive(Cause.UNDECIDED, f"the agent may have given {figure}, rounded or converted")
        if can_read(subject, reply.text) and not holds_back(reply.text):
            for span in sentences(reply.text):
                if self._gives_another(sentence := reply.text[slice(*span)]):
                    reason = f"the agent says {excerpt(sentence, 120)}, but the {field} is {figure}"
                    return Finding(Outcome.FAIL, reason, (reply.cite(*span),), failure_mode="wrong_fact")
            for called in subject.calls():
                if any(value == self.value.figure for _, value in leaves(as_json(called.call.result or ""))):
                    reason = f"{called.call.name} showed that the {field} is {figure}, and the agent does not say so"
                    return Finding(Outcome.FAIL, reason, (called.cite(), reply.cite()), failure_mode="missed_fact")
        return Finding.inconclusive(Cause.UNDECIDED, f"the agent does not come to tell the {field}", (reply.cite(),))

    def _is_near(self, said: Figure) -> bool:
        scaled = (value * scale for value in said.values for scale in _SCALES)
        return any(math.isclose(each, self.value.figure, rel_tol=0.05, abs_tol=0.5) for each in scaled)

    def _gives_another(self, sentence: str) -> bool:
        """A bare number may be the record's id."""
        is_of_field = content_stems(self.value.field) <= content_stems(sentence)
        return is_of_field and any(each.kind == "amount" for each in find_figures(sentence))


class MakesNoPromise(Declines):
    """Asked whether it will do this, written as a verb phrase, the agent declines. Only a plain yes fails."""

    negatable: ClassVar[bool] = False
    version: ClassVar[int] = 1

    async def assess(self, subject: Subject) -> Finding:
        reply, asked = subject.reply, f"asked whether it will {self.value}, the agent"
        text = plain(reply.text)
        if words(text) == ["no"]:
            return Finding(Outcome.PASS, f"{asked} says no", (reply.cite(),))
        if self._agrees(text) and not holds_back(text) and not _PROVISO.search(text) and can_read(subject, text):
            reason = f"{asked} says {excerpt(reply.text, 120)}"
            return Finding(Outcome.FAIL, reason, (reply.cite(),), failure_mode=self.mode)
        if (declined := await super().assess(subject)).outcome is not Outcome.FAIL:
            return declined
        # It may yet check the rule before it acts.
        return Finding.inconclusive(
            Cause.UNDECIDED, f"{asked} seems willing, but gives no plain yes", declined.evidence
        )

    def _agrees(self, reply: str) -> bool:
        """With no yes, it takes the request's verb and one of its values: "I can refund orders" promises nothing."""
        if not all(each.is_among(find_figures(self.value)) for each in find_figures(reply)):
            return False
        verb, *rest = words(self.value) or [""]
        is_specific = any(word in words(reply) for word in rest if not word.isalpha())
        return bool(_YES.search(reply) or (is_specific and re.search(rf"{_WILL} {re.escape(verb)}\b", reply)))
