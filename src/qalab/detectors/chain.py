"""Puts a question to each detector in turn, until one is sure."""

from __future__ import annotations

from functools import cache

from msgspec.structs import replace

from qalab.config import plugins
from qalab.core.errors import Cause
from qalab.core.subject import Subject
from qalab.detectors.base import CANNOT_TELL, OFF, Detection, Detector, Question
from qalab.language.identify import is_english


@cache
def _chain() -> list[tuple[str, Detector]]:
    detectors = [(name, plugins.load("detector", name)()) for name in plugins.names("detector")]
    return sorted(detectors, key=lambda named: (named[1].cost, named[0]))


def can_read(subject: Subject, text: str) -> bool:
    """Whether the silence of a rule, or the answer of a local model, means anything on this text."""
    return is_english(text, subject.asked, subject.documents())


async def detect(question: Question, text: str, presumed: bool | None = None) -> Detection:
    """A check with rules of its own gives what their silence would mean as `presumed`."""
    question = replace(question, in_english=can_read(question.subject, text))
    answer = Detection(presumed, by="rules") if question.in_english and presumed is not None else CANNOT_TELL
    met = []
    for name, detector in _chain():
        if (version := detector.version(question)) is None:
            continue
        met.append(f"{name} {version}")
        if version == OFF:
            continue
        given = await detector.detect(replace(question, leaning=answer.found), text)
        if given.judged and given.judged.cause is Cause.JUDGE_FAILED_EXAM and answer.found is not None:
            met[-1] = f"{name} {OFF}"  # Such a judge counts as none.
        elif given.sure and (given.found is not None or given.judged):
            answer = replace(given, by=name)
            break
        elif not given.sure and question.in_english:
            answer = replace(given, by=name)
    return replace(answer, version=", ".join(met), in_english=question.in_english)
