"""Joins the pieces of each text in a stream, which stays a stream that the vendor could have sent.

So a text reads and diffs as one, however it was cut up, and a secret or an id is not hidden across two pieces.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from qalab.messages.parts import read_arguments

_TEXTS = frozenset(
    {"content", "text", "delta", "arguments", "partial_json", "thinking", "reasoning", "reasoning_content", "refusal"}
)
_PLACES = ("type", "index", "item_id", "output_index", "content_index", "summary_index")
"""Beside a piece of text, these say which text it is a piece of."""
_NOT_IN_PIECES = ("logprobs", "citation", "annotations", "message")
_PADDING = frozenset({"obfuscation", "sequence_number", "created"})

_OF_ANY_CHUNK = frozenset({"content", "index", "safetyRatings"})
_Place = tuple[object, ...]


def joined(events: list[Any]) -> list[Any]:
    """Each event is its JSON, or holds that under `data`. They are changed in place."""
    is_gemini = any("candidates" in _data(event) for event in events)
    return list(_joined_parts(events) if is_gemini else _joined_deltas(events))


def _data(event: Any) -> dict[str, Any]:
    data = event.get("data", event) if isinstance(event, dict) else None
    return data if isinstance(data, dict) else {}


def _joined_parts(events: list[Any]) -> Iterator[Any]:
    """Gemini's last chunk of a text holds the totals, so the text goes there."""
    held: list[tuple[Any, dict[str, Any]]] = []
    for event in events:
        match _data(event).get("candidates"):
            case [{"content": {"parts": [{"text": str()} as part, *others]}} as candidate]:
                if held and held[0][1].get("thought") != part.get("thought"):
                    yield from _gathered(held)
                held.append((event, part))
                if others or candidate.keys() - _OF_ANY_CHUNK or part.keys() - {"text", "thought"}:
                    yield from _gathered(held)
            case _:
                yield from _gathered(held)
                yield event
    yield from _gathered(held)


def _gathered(held: list[tuple[Any, dict[str, Any]]]) -> Iterator[Any]:
    if held:
        event, last = held[-1]
        last["text"] = "".join(part["text"] for _, part in held)
        held.clear()
        yield event


def _joined_deltas(events: list[Any]) -> list[Any]:
    """Each text goes into the first event that has a piece of it. An event that then adds nothing is dropped."""
    texts: dict[_Place, tuple[dict[str, Any], str, list[str]]] = {}
    calls: dict[_Place, object] = {}
    kept = []
    shape: Any = None
    for event in events:
        data = _data(event)
        pieces = list(_pieces(data, (), calls)) if "choices" in data or "delta" in data else []
        is_new = not pieces or any(place not in texts for place, _, _ in pieces)
        for place, holder, key in pieces:
            texts.setdefault(place, (holder, key, []))[2].append(holder[key])
            holder[key] = ""
        previous, shape = shape, _shape(event)
        if is_new or shape != previous:
            kept.append(event)
    for holder, key, written in texts.values():
        holder[key] = "".join(written)
    return kept


def _pieces(value: Any, place: _Place, calls: dict[_Place, object]) -> Iterator[tuple[_Place, dict[str, Any], str]]:
    if isinstance(value, list):
        for position, item in enumerate(value):
            yield from _pieces(item, (*place, None if isinstance(item, dict) and "index" in item else position), calls)
    elif isinstance(value, dict):
        if isinstance(function := value.get("function"), dict):
            # Some servers give every call one index. A new id, or a call that comes whole, tells them apart.
            place = (*place, str(value.get("index")))
            if value.get("id"):
                calls[place] = str(value["id"])
            elif (
                function.get("name") and function.get("arguments") and read_arguments(function["arguments"]) is not None
            ):
                calls[place] = object()
            place = (*place, calls.get(place))
        else:
            place = (*place, *(str(value.get(name)) for name in _PLACES))
        for key, item in value.items():
            if isinstance(item, str) and key in _TEXTS:
                yield (*place, key), value, key
            elif key not in _NOT_IN_PIECES:
                yield from _pieces(item, (*place, key), calls)


def _shape(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _shape(item) for key, item in value.items() if key not in _PADDING}
    return [*map(_shape, value)] if isinstance(value, list) else value
