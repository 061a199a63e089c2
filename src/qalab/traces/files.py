"""The text of a trace file."""

from __future__ import annotations

import json
import re
from typing import Any

from qalab.core.json_data import dig
from qalab.traces.formats import FORMATS, read_spans
from qalab.traces.span import Span, with_some_left_out

_SPACE = re.compile(r"\s*")


def parse_file(text: str) -> list[Span]:
    """One JSON document, or several in a row, as collectors and console exporters write. Raises ValueError."""
    decoder, documents, place = json.JSONDecoder(parse_constant=str), [], 0
    lost = None
    try:
        while (space := _SPACE.match(text, place)) and space.end() < len(text):
            document, place = decoder.raw_decode(text, space.end())
            documents.append(document)
    except (ValueError, RecursionError) as error:
        is_at_the_end = isinstance(error, json.JSONDecodeError) and "\n" not in text[error.pos :].rstrip()
        if not (documents and is_at_the_end):
            raise ValueError(
                f"the trace file is not JSON{', or is cut off' if is_at_the_end else ''}: {error}"
            ) from None
        lost = "the file is cut off"
    if not (spans := read_spans(documents)):
        raise ValueError(f"the trace file holds no spans; expected {FORMATS}")
    if _has_a_next_page(documents[-1]):
        lost = "the file lacks the export's last page"
    return with_some_left_out(spans, lost) if lost else spans


def _has_a_next_page(document: Any) -> bool:
    """As Phoenix, Langfuse and LangSmith say it."""
    last = document[-1] if isinstance(document, list) and document else document
    page, pages = dig(last, "meta", "page"), dig(last, "meta", "totalPages")
    is_numbered = isinstance(page, int) and isinstance(pages, int) and page < pages
    return bool(is_numbered or dig(last, "next_cursor") or dig(last, "meta", "cursor") or dig(last, "cursors", "next"))
