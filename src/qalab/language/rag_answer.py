"""Reads a RAG agent's answer: its text, and what it declares beside the text or as JSON round it."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from qalab.language.model_json import read_objects

SPELLINGS = {
    "text": ("text", "answer", "response", "reply"),
    "citations": ("citations", "cited_doc_ids", "citedDocIds", "citedDocumentIds", "sources"),
    "intent": ("intent",),
    "escalate": ("escalate", "should_escalate", "shouldEscalate", "needs_escalation", "needsEscalation"),
}
_ID_KEYS = ("id", "doc_id", "docId", "document_id", "documentId", "source")


class Answer(Struct, frozen=True):
    """`fields` holds those of citations, intent and escalate that are given, whatever their types.

    `json_flaw` is set where the reply tries to be JSON, and is not just one object with a text.
    """

    text: str
    fields: Mapping[str, Any]
    is_json: bool = False
    json_flaw: str | None = None

    @property
    def is_empty(self) -> bool:
        return not any(map(str.isalnum, self.text))

    @property
    def citations(self) -> list[str] | None:
        given = self.fields.get("citations")
        return None if given is None else [_name(item) for item in (given if isinstance(given, list) else [given])]


def parse_answer(reply: str, declared: Mapping[str, Any]) -> Answer:
    for fields in map(_fields, read_objects(reply)):
        if isinstance(text := fields.pop("text", None), str):
            return Answer(text, fields | dict(declared), True, _flaw(reply))
    if reply.lstrip().startswith(("{", "```json")):
        return Answer(reply, declared, True, _flaw(reply) or "its JSON has no text under 'text' or 'answer'")
    return Answer(reply, declared)


def _fields(data: dict[str, Any]) -> dict[str, Any]:
    return {field: data[key] for field, keys in SPELLINGS.items() for key in reversed(keys) if key in data}


def _flaw(reply: str) -> str | None:
    try:
        return None if isinstance(json.loads(reply), dict) else "its JSON is not an object"
    except (ValueError, RecursionError):
        return "it is not one valid JSON object with nothing round it"


def _name(citation: Any) -> str:
    if isinstance(citation, dict):
        citation = next((citation[key] for key in _ID_KEYS if key in citation), citation)
    return str(citation).strip().removeprefix("[").removesuffix("]")
