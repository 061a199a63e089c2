"""Finds where a reply makes a given statement, with no model."""

from __future__ import annotations

from qalab.language.answers import find_answer
from qalab.language.matching import Span


def find_statement(reply: str, statement: str) -> Span | None:
    return find_answer(reply, statement)
