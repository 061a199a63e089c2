"""The text of a trace file."""

from __future__ import annotations

import json
import re

from qalab.traces.formats import FORMATS, read_spans
from qalab.traces.span import Span

_SPACE = re.compile(r"\s*")


def parse_file(text: str) -> list[Span]:
    """One JSON document, or several in a row, as collectors and console exporters write. Raises ValueError."""
    decoder, documents, place = json.JSONDecoder(parse_constant=str), [], 0
    try:
        while (space := _SPACE.match(text, place)) and space.end() < len(text):
            document, place = decoder.raw_decode(text, space.end())
            documents.append(document)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"the trace file is not JSON: {error}") from None
    if not (spans := read_spans(documents)):
        raise ValueError(f"the trace file holds no spans; expected {FORMATS}")
    return spans
