"""A question about a text, its answer, and what gives one."""

from __future__ import annotations

from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from qalab.core.errors import Cause
from qalab.core.subject import Said, Subject
from qalab.core.transcript import ToolCall
from qalab.core.verdict import PRESENT, Finding, Outcome
from qalab.language.matching import Span

NOT_ENGLISH = "the text is not shown to be in English, which is all that this check reads without a judge"


class Question(Struct, frozen=True):
    """One of those that `questions.yaml` names. `about` fills its blank, and `call` is the call in question.

    `source` is a sentence that holds the answer which is looked for. `answers` is the agent's message, if the text is
    the user's answer to one. The chain sets `in_english`, and `leaning` to the earlier detectors' tentative answer.
    """

    name: str
    subject: Subject
    about: str = ""
    call: ToolCall | None = None
    source: str | None = None
    answers: str = ""
    in_english: bool = False
    leaning: bool | None = None


class Detection(Struct, frozen=True):
    """An answer. `found` is None for "cannot tell", and `span` is where the text shows it.

    An answer that is not `sure`, such as a rule's silence, stands only if no later detector gives one. `by` names
    the detector, and `version` lists every one that the question met. `judged` is the judge's own finding.
    """

    found: bool | None
    span: Span | None = None
    by: str | None = None
    sure: bool = True
    version: str | None = None
    judged: Finding | None = None
    in_english: bool = True

    def finding(self, said: Said, reason: str, failure_mode: str | None = None, *, wanted: bool = True) -> Finding:
        """It passes if what was found is `wanted`. The judge's answer comes with its own reason."""
        if self.judged:
            finding = replace(self.judged, score=None)
        elif self.found is None:
            cited = (said.cite(*self.span),) if self.span else ()
            finding = Finding.inconclusive(Cause.UNDECIDED, reason if self.in_english else NOT_ENGLISH, cited)
        elif self.span:
            finding = Finding(Outcome.PASS, reason, (said.cite(*self.span),), PRESENT if self.found else None)
        else:
            finding = Finding(Outcome.PASS, reason, (said.cite(),) if said.text else ())
        if self.found is not None:
            finding = replace(finding, outcome=Outcome.of(self.found == wanted), failure_mode=failure_mode)
        return self.sign(finding)

    def sign(self, finding: Finding) -> Finding:
        """The finding, with the detector that decided it."""
        return replace(finding, detector=self.by, detector_version=self.version)


CANNOT_TELL = Detection(None)
"""It leaves an earlier answer standing."""
OFF = "off"


class Detector(Protocol):
    """An entry point of the group `qalab.detectors`. Those of lower `cost` are asked first."""

    cost: int

    def version(self, question: Question) -> str | None:
        """What changes when its answers may: OFF if the run lacks it, and None if it never takes this question."""

    async def detect(self, question: Question, text: str) -> Detection: ...
