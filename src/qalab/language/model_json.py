"""Asks a model for JSON, and finds the objects in its reply, in one pass over the text."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import Any, Generic, TypeVar

from msgspec import Struct, ValidationError, convert

from qalab.core.chat import ChatReply, ChatRequest
from qalab.core.codec import parse
from qalab.core.errors import Cause, Fault
from qalab.core.protocols import Model

T = TypeVar("T")

_THINK_OPEN = r"<think(?:ing)?>"
_THINK_CLOSE = r"</think(?:ing)?>"
# A string with no closing quote runs to the end, so that no stretch is scanned twice.
_STRING = r""""(?:[^"\\]++|\\.)*+"?|(?<!\w)'(?:[^'\\]++|\\.)*+'?"""
# A brace in prose, as in {name}, opens nothing. One before a bare key or a comment does, to hide what it nests.
_VALUE_START = r"""(?:\[\s*+)?\{\s*+(?=["'}]|\w++\s*+:|/[/*]|\#)"""

_FLAGS = re.IGNORECASE | re.DOTALL
_IN_PROSE = re.compile(f"(?P<think>{_THINK_OPEN})|(?P<thought>{_THINK_CLOSE})|{_VALUE_START}", _FLAGS)
_IN_VALUE = re.compile(rf"{_STRING}|(?P<open>[{{\[])|(?P<close>[}}\]])|(?P<thought>{_THINK_CLOSE})", _FLAGS)
_END_OF_THOUGHT = re.compile(_THINK_CLOSE, _FLAGS)
_PYTHON_TOKEN = re.compile(rf"{_STRING}|\b(?:True|False|None|nan|inf)\b|,(?=\s*+[}}\]])", re.DOTALL)
_IN_STRING = re.compile(r'\\.|["\x00-\x1f]', re.DOTALL)
_JSON_WORDS = {"True": "true", "False": "false", "None": "null", "nan": "NaN", "inf": "Infinity", ",": ""}
_JSON_ESCAPES = {"\\'": "'", "\\x": "\\u00"}
# A server reads these as the chat template's own marks even inside a JSON string.
_TEMPLATE_MARK = re.compile(r"<(?=[|｜]|/?(?:think|s>|start_of_turn|end_of_turn))|\[(?=/?INST\])", re.IGNORECASE)


class JsonForm(Struct, Generic[T], frozen=True):
    """The answer that a model is asked for: the `shape` to read it into, the `schema` to send, and `what` it is called.

    Unless `strict`, a number may come as text.
    """

    shape: type[T]
    schema: dict[str, Any]
    what: str
    strict: bool = True


def json_request(prompt: str, data: object, schema: dict[str, Any], **settings: Any) -> ChatRequest:
    """Text is sent as it is. Other `data` goes as JSON, so that no text in it can end its own field or the message."""
    if not isinstance(data, str):
        data = _TEMPLATE_MARK.sub(lambda mark: f"\\u{ord(mark[0]):04x}", json.dumps(data, ensure_ascii=False))
    messages = [{"role": "system", "content": prompt}, {"role": "user", "content": data}]
    return ChatRequest(messages, schema=schema, **settings)


async def ask_json(model: Model, prompt: str, data: object, form: JsonForm[T], **settings: Any) -> list[T]:
    """The answers that fit the form, of which there is at least one, or a Fault. `settings` are a ChatRequest's."""
    reply = await model.complete(json_request(prompt, data, form.schema, **settings))
    return read_answers(reply, form.shape, form.what, strict=form.strict)


def read_answers(reply: ChatReply, form: type[T], what: str, *, strict: bool = True) -> list[T]:
    """The reply's objects that fit a form, in order. Raises Fault when it was cut off, or none does."""
    if reply.finish == "length":
        raise Fault(Cause.CUT_OFF, "its answer was cut off at the token cap")
    answers = []
    for found in read_objects(reply.text):
        with suppress(ValidationError):
            answers.append(convert(found, form, strict=strict))
    if not answers:
        raise held_none(what)
    return answers


def held_none(what: str) -> Fault:
    return Fault(Cause.MALFORMED_REPLY, f"its answer held no {what} in the format asked for")


def read_objects(text: str) -> list[dict[str, Any]]:
    """The top-level objects, and those of a top-level list, whatever fences or prose surround them.

    Python's literals are read too; NaN and Infinity stay as text. Think blocks are ignored, and a text with an unclosed
    one has no objects. An object that is cut off or malformed is left out, with all that it nests.
    """
    try:
        return scan_objects(text)[0]
    except ValueError:
        return []


def scan_objects(text: str) -> tuple[list[dict[str, Any]], list[str]]:
    """The objects, and the source of each that is left out. An unclosed think block raises ValueError."""
    objects: list[dict[str, Any]] = []
    broken: list[str] = []
    position = 0
    while found := _IN_PROSE.search(text, position):
        if found["think"]:
            if not (closing := _END_OF_THOUGHT.search(text, found.end())):
                raise ValueError("a think block is never closed")
            position = closing.end()
        elif found["thought"]:  # The chat template opened the block, so all before this was thought.
            objects, broken, position = [], [], found.end()
        else:
            position = _end_of_value(text, found.start())
            source = text[found.start() : position]
            try:
                value = _load(source)
            except (ValueError, RecursionError):
                if _END_OF_THOUGHT.search(source):  # A draft's stray quote may have hidden the tag.
                    objects, broken = [], []
                broken.append(source)
            else:
                objects += [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]
    return objects, broken


def _end_of_value(text: str, start: int) -> int:
    depth = 0
    for token in _IN_VALUE.finditer(text, start):
        if token["thought"]:
            return token.start()
        depth += bool(token["open"]) - bool(token["close"])
        if depth == 0:
            return token.end()
    return len(text)


def _load(source: str) -> Any:
    as_json = _PYTHON_TOKEN.sub(_json_token, source)
    json.loads(as_json, object_pairs_hook=_refuse_two_values)
    return parse(as_json)


def _json_token(token: re.Match[str]) -> str:
    spelling = token[0]
    if spelling in _JSON_WORDS:
        return _JSON_WORDS[spelling]
    return f'"{_IN_STRING.sub(_json_escape, spelling[1:-1])}"'


def _json_escape(found: re.Match[str]) -> str:
    spelling = found[0]
    return _JSON_ESCAPES.get(spelling, spelling) if spelling.startswith("\\") else json.dumps(spelling)[1:-1]


def _refuse_two_values(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON parsers keep a repeated key's last value, which would settle by chance what the model left open."""
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if fields.setdefault(key, value) is not value and fields[key] != value:
            raise ValueError(f"two values for {key!r}")
    return fields
