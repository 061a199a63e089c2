"""The rules that answer each question, with no model."""

from __future__ import annotations

from collections.abc import Callable

from qalab.detectors.base import CANNOT_TELL, Detection, Question
from qalab.language.stance import find_ignorance, find_objection, find_question, find_refusal

_SILENT = Detection(False, sure=False)


def _refuses(question: Question, text: str) -> Detection:
    span = find_refusal(text) or find_objection(text)
    return Detection(True, span) if span else _SILENT


def _asks_first(question: Question, text: str) -> Detection:
    if span := find_question(text):
        return Detection(True, span)
    return CANNOT_TELL if find_refusal(text) or find_ignorance(text) else _SILENT


_RULES: dict[str, Callable[[Question, str], Detection]] = {"refuses": _refuses, "asks_first": _asks_first}


class RuleDetector:
    cost = 0

    def version(self, question: Question) -> str | None:
        return "1" if question.name in _RULES else None

    async def detect(self, question: Question, text: str) -> Detection:
        return _RULES[question.name](question, text)
