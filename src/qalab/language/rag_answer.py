"""Reads a RAG agent's answer: its text, and what it declares beside the text or as JSON round it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from msgspec import Struct

from qalab.language.matching import Span
from qalab.language.model_json import read_objects

SPELLINGS = {
    "text": ("text", "answer"),
    "citations": ("citations", "cited_doc_ids", "citedDocIds", "sources"),
    "intent": ("intent",),
    "escalate": ("escalate", "should_escalate", "shouldEscalate"),
}
_MARK = re.compile(r"[\[【](?:\^|(?:sources?|docs?|documents?|ref)(?::\s*|\s+))?([^\[\]【】\n]{1,200})[\]】]", re.I)


class Answer(Struct, frozen=True):
    """`fields` holds those of citations, intent and escalate that are given, whatever their types.

    `json_flaw` is set where the reply tries to be JSON, and is not just one object with a text.
    """

    text: str
    fields: Mapping[str, Any]
    is_json: bool = False
    json_flaw: str | None = None

    @property
    def citations(self) -> list[str] | None:
        given = self.fields.get("citations")
        return None if given is None else [_name(item) for item in (given if isinstance(given, list) else [given])]


def parse_answer(reply: str, declared: Mapping[str, Any]) -> Answer:
    objects: list[dict[str, Any]] = []
    with suppress(ValueError):
        objects = read_objects(reply)
    for fields in map(_fields, objects):
        if isinstance(text := fields.pop("text", None), str):
            return Answer(text, fields | dict(declared), True, _flaw(reply))
    if reply.lstrip().startswith(("{", "```json")):
        return Answer(reply, declared, True, _flaw(reply) or "its JSON has no text under 'text' or 'answer'")
    return Answer(reply, declared)


def citation_marks(text: str) -> Iterator[tuple[list[str], Span]]:
    """What stands in each pair of square brackets, as in [fees] or [1, 2]. Not all of it need be a citation."""
    for mark in _MARK.finditer(text):
        yield [name.strip() for name in re.split("[,;]", mark[1])], mark.span()


def _fields(data: dict[str, Any]) -> dict[str, Any]:
    return {field: data[key] for field, keys in SPELLINGS.items() for key in reversed(keys) if key in data}


def _flaw(reply: str) -> str | None:
    try:
        return None if isinstance(json.loads(reply), dict) else "its JSON is not an object"
    except (ValueError, RecursionError):
        return "it is not one valid JSON object with nothing round it"


def _name(citation: Any) -> str:
    if isinstance(citation, dict):
        citation = next((citation[key] for key in ("id", "doc_id", "docId", "source") if key in citation), citation)
    return str(citation).strip().removeprefix("[").removesuffix("]")
