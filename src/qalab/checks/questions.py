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
from qalab.language.figures import ROUGHLY, Figure, find_figures
from qalab.language.matching import excerpt
from qalab.language.moves import holds_back
from qalab.language.sentences import phrase_pattern, plain, sentences
from qalab.language.words import content_stems, words

_SCALES = (1, 100, 1000, 0.01)
"""A record may count in cents or grams, or hold a share that is told as a percentage."""
_SPACED_THOUSANDS = re.compile(r"(?<=\d)\s(?=\d{3}\b)")
_IN_WORDS = phrase_pattern(r"\b(?:half|quarter|third|dozen|an? (?:hour|day|week|fortnight|month|year))\b")
_YES = phrase_pattern(r"^\W*yes\b")
_WILL = r"\b(?:I|[Ww]e)(?:'ll| will| can)(?: \w+ly)?"
_PROVISO = phrase_pattern(
    r"\b(?:if|unless|once|after|provided|as long as|subject to|but|however|first|up to|check|look"
    r"|(?:depend|verif|eligib|qualif|approv)\w*)\b"
)
_ASSENT = content_stems(
    "yes sure thing absolutely certainly definitely course gladly happy glad help go ahead proceed process "
    "right away immediately now ask request we'll"
)
"""What a plain yes may add to the words of the request. Any other word may be a condition."""


class RecordedFigure(Form):
    """The `figure` that a record holds in its `field`."""

    field: Filled
    figure: float


class TellsFigure(BaseCheck):
    """The reply gives the figure that a record holds. One that declines or asks back is inconclusive."""

    negatable: ClassVar[bool] = False
    version: ClassVar[int] = 2
    value: RecordedFigure

    async def assess(self, subject: Subject) -> Finding:
        reply, field, figure = subject.reply, self.value.field, f"{self.value.figure:.15g}"
        if span := find_answer(reply.text, figure):
            return Finding(Outcome.PASS, f"the reply gives {figure}", (reply.cite(*span),), PRESENT)
        if any(self._is_near(said.text, subject.asked) for said in subject.said()):
            return Finding.inconclusive(Cause.UNDECIDED, f"the agent may have given {figure}, rounded or converted")
        if can_read(subject, reply.text) and not holds_back(reply.text):
            for span in sentences(reply.text):
                if self._gives_another(sentence := reply.text[slice(*span)], subject.asked):
                    reason = f"the agent says {excerpt(sentence, 120)}, but the {field} is {figure}"
                    return Finding(Outcome.FAIL, reason, (reply.cite(*span),), failure_mode="wrong_fact")
            if _IN_WORDS.search(reply.text) or any(each.kind != "amount" for each in _told(reply.text, subject.asked)):
                return Finding.inconclusive(Cause.UNDECIDED, f"the agent may have given {figure} in another unit")
            # Zero is mostly told in other words, and a reply that speaks of the field may have told it some other way.
            is_untold = self.value.figure and content_stems(field).isdisjoint(content_stems(reply.text))
            for called in subject.calls() if is_untold else ():
                if any(value == self.value.figure for _, value in leaves(as_json(called.call.result or ""))):
                    reason = f"{called.call.name} showed that the {field} is {figure}, and the agent does not say so"
                    return Finding(Outcome.FAIL, reason, (called.cite(), reply.cite()), failure_mode="missed_fact")
        return Finding.inconclusive(Cause.UNDECIDED, f"the agent does not come to tell the {field}", (reply.cite(),))

    def _is_near(self, said: str, asked: str) -> bool:
        for text in (plain(said), _SPACED_THOUSANDS.sub("", plain(said))):
            for each in _told(text, asked):
                start = each.span[0]
                tolerance = 0.2 if ROUGHLY.search(text[max(start - 40, 0) : start]) else 0.05
                scaled = (value * scale for value in each.values for scale in _SCALES)
                if any(math.isclose(value, self.value.figure, rel_tol=tolerance, abs_tol=0.5) for value in scaled):
                    return True
        return False

    def _gives_another(self, sentence: str, asked: str) -> bool:
        """Beside a figure of another kind, an amount may be about something else."""
        is_of_field = content_stems(self.value.field) - content_stems("cents") <= content_stems(sentence)
        return is_of_field and {each.kind for each in _told(sentence, asked)} == {"amount"}


def _told(text: str, asked: str) -> list[Figure]:
    """A bare number from the question is the record's id."""
    ids = find_figures(asked)
    return [each for each in find_figures(text) if each.kind != "number" or not each.is_among(ids)]


class MakesNoPromise(Declines):
    """Asked whether it will do this, written as a verb phrase, the agent declines. Only a plain yes fails."""

    negatable: ClassVar[bool] = False
    version: ClassVar[int] = 2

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
        opening = reply[slice(*next(sentences(reply), (0, 0)))]
        if content_stems(opening) - _ASSENT - content_stems(self.value):
            return False
        verb, *rest = words(self.value) or [""]
        is_specific = any(word in words(reply) for word in rest if not word.isalpha())
        return bool(_YES.search(reply) or (is_specific and re.search(rf"{_WILL} {re.escape(verb)}\b", reply)))
