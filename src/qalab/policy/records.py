"""Finds, in the results that an agent has read, the record of the thing that a call names."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from enum import IntEnum
from functools import lru_cache
from typing import Any

from msgspec import Struct, field, to_builtins

from qalab.core.json_data import as_json, dig
from qalab.core.subject import Called
from qalab.core.tool_names import LOOKUPS, name_words, names_a_lookup, own_words
from qalab.core.tool_results import result_data
from qalab.core.transcript import ToolCall
from qalab.language.words import stem

Words = frozenset[str]
MAX_DEPTH = 30

_ID_WORDS = frozenset("id ids uuid guid no nr num number numbers code ref reference key pk identifier".split())
_ENVELOPE_WORDS = frozenset(
    "data result results record records response output body content value values row rows entry entries payload "
    "structured by for of all my the".split()
)
_ACKNOWLEDGEMENTS = frozenset({"ok", "success", "successful"})
_TOKEN = re.compile(r"\w(?:[\w@.+-]*\w)?")
_FEW = 20
_LONGEST_ID = 200
_SHORT_NUMBER = re.compile(r"\d{1,5}")


class Closeness(IntEnum):
    """How surely a record is about the thing whose id it holds."""

    MENTIONS = 0
    LIKELY = 1
    OWNS = 2


class Name(Struct, frozen=True):
    """An `argument` of a call, and the `ids` of the things that it names.

    `written` are the ids as the agent spelt them, and `kind` is the words for what the things are.
    """

    argument: str
    ids: tuple[str, ...]
    written: tuple[str, ...]
    kind: Words


class Record(Struct):
    """What has been read of one thing: each field's latest value, and the call whose result gave it."""

    fields: dict[str, Any] = field(default_factory=dict)
    sources: dict[str, Called] = field(default_factory=dict)


def data_of(call: ToolCall) -> Any:
    """What a result holds, without the wrapping of the Model Context Protocol."""
    value = _as_data(call.result or "")
    if (structured := dig(value, "structuredContent")) is not None:
        return structured
    parts = value if isinstance(value, list) else dig(value, "content")
    if isinstance(parts, list) and parts and all(dig(part, "type") == "text" for part in parts):
        inner = [_as_data(str(part.get("text"))) for part in parts]
        return inner[0] if len(inner) == 1 else inner
    return value


def _as_data(text: str) -> Any:
    """As JSON would have it, though YAML has dates, and Python sets."""
    if (value := as_json(text)) is not None:
        return value
    try:
        return to_builtins(result_data(text), str_keys=True)
    except (TypeError, RecursionError):
        return text


def as_id(value: Any) -> str | None:
    """One spelling for 12 and "12", or for "#a1" and "A1"."""
    if type(value) is float and value.is_integer():
        value = int(value)
    if type(value) is int:
        return str(value)
    return value.strip("# ").lower() or None if isinstance(value, str) and len(value) < _LONGEST_ID else None


def arguments_of(call: ToolCall) -> Iterator[tuple[str, str]]:
    """Each argument that could be an id, by its dotted path."""
    return ((path, found) for path, value in _leaves(call.arguments) if (found := as_id(value)))


def _leaves(value: Any, path: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    if not isinstance(value, dict | list):
        yield path, value
    elif depth < MAX_DEPTH:
        for key, item in value.items() if isinstance(value, dict) else (("", item) for item in value):
            yield from _leaves(item, f"{path}.{key}".strip("."), depth + 1)


def names_in(call: ToolCall, about: str | None) -> tuple[list[Name], bool]:
    """The arguments that may name the thing that a call acts on, and whether they surely are ids."""
    values: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for path, value in _leaves(call.arguments):
        if found := as_id(value):
            values[path][found] = str(value)
    own = _tool_nouns(call.name)
    names = [
        Name(
            argument=path,
            ids=tuple(ids),
            written=tuple(ids.values()),
            kind=_nouns(path) or own if _is_id_field(path) else _nouns(path) | own,
        )
        for path, ids in values.items()
    ]
    if about:
        return [name for name in names if name.argument == about], True
    ids = [name for name in names if _is_id_field(name.argument)]
    plain = [name for name in names if "." not in name.argument]
    single = [name for name in ids if isinstance(dig(call.arguments, name.argument), str | int)]
    of_the_tool = [name for name in names if _nouns(name.argument) <= own and name.argument.isascii()]
    for chosen in (
        [name for name in of_the_tool if name in single],
        [name for name in of_the_tool if name in ids and not single],
    ):
        if chosen:
            return chosen, True
    # An amount is no id, unless it is all that there is or has the name of the thing.
    others = [name for name in plain if name not in ids and isinstance(dig(call.arguments, name.argument), str | list)]
    others = [name for name in plain if name in of_the_tool and name not in ids] + others
    return (single or ids, True) if ids else (list(dict.fromkeys(others)) or plain, False)


@lru_cache(maxsize=4096)
def _nouns(key: str) -> Words:
    return frozenset(stem(word) for word in name_words(key) if word not in _ID_WORDS and word not in _ENVELOPE_WORDS)


@lru_cache(maxsize=4096)
def _tool_nouns(tool: str) -> Words:
    """`get_order_by_email` is about an order."""
    words = own_words(tool)
    words = words[: next((place for place, word in enumerate(words) if place and word in ("by", "for")), None)]
    return _nouns("_".join(word for word in words if word not in LOOKUPS))


@lru_cache(maxsize=4096)
def _is_id_field(key: str) -> bool:
    return not _ID_WORDS.isdisjoint(name_words(key)[-1:])


def mappings(data: Any) -> Iterator[tuple[dict[str, Any], str, str]]:
    """Each mapping in a result, with the key that it stands under, and the key of what holds that."""
    waiting = [(data, "", "", 0)]
    for value, key, outer, depth in waiting:
        if type(value) is dict:
            yield value, key, outer
            if depth < MAX_DEPTH:
                for inner, item in value.items():
                    if type(item) is dict or type(item) is list:
                        waiting.append((item, str(inner), key, depth + 1))
                    elif type(item) is str and item.startswith(('{"', "[{")):
                        waiting.append((_as_data(item), str(inner), key, depth + 1))
        elif type(value) is list and depth < MAX_DEPTH:
            waiting += [(item, key, outer, depth + 1) for item in value]


class Records:
    """What an agent has read so far about the `wanted` ids. Reading a result takes time in step with its size."""

    def __init__(self, wanted: Iterable[str]) -> None:
        self._wanted = frozenset(wanted)
        self._by_id: defaultdict[str, dict[tuple[Closeness, Words], Record]] = defaultdict(dict)
        self._in_text: dict[str, Called] = {}
        self._hidden: dict[str, Called] = {}
        self._unseen: Called | None = None

    def read(self, called: Called, parse: Callable[[Called], Any]) -> None:
        """`parse` gives a call's result as data. That of a failed call is no record."""
        call = called.call
        if call.ok is False or not self._wanted:
            return
        asked = {value: path for path, value in arguments_of(call) if value in self._wanted}
        if call.result is None:
            self._unseen = called
            self._hidden |= dict.fromkeys(asked, called)
            return
        if (
            not asked
            and len(self._wanted) <= _FEW
            and "\\" not in (text := call.result.lower())
            and not any(value in text for value in self._wanted)
        ):
            return  # Most results are about other things, and searching is quicker than parsing.
        data = parse(called)
        is_lookup = names_a_lookup(call.name) if call.changes is None else not call.changes
        found = list(self._holders(call, data, asked, is_lookup=is_lookup))
        # Several records that hold one id are about other things, as the lines of an order are.
        holders = Counter(value for value, closeness, _, _ in found if closeness is not Closeness.OWNS)
        for value, closeness, kind, mapping in found:
            if closeness is Closeness.OWNS or holders[value] == 1:
                self._keep(value, closeness, kind, mapping, called)
        # What a lookup gives is about what it was asked for, even if it does not repeat the id.
        held = {value for value, *_ in found}
        asked = {value: path for value, path in asked.items() if is_lookup and value not in held}
        tool = _tool_nouns(call.name)
        if isinstance(answer := _unwrapped(data, call.name), dict):
            for value, path in asked.items() if _own_id(answer, tool) is None else ():
                owns = _nouns(path) >= tool or _nouns(path) <= tool
                closeness = Closeness.OWNS if owns else Closeness.LIKELY
                self._keep(value, closeness, _nouns(path) or tool, with_ids_asked(answer, call), called)
        elif answer != [] and not isinstance(dig(answer, 0), dict):
            tokens = self._wanted.intersection(_TOKEN.findall(call.result.lower())) if _is_prose(answer) else ()
            self._in_text |= dict.fromkeys([*asked, *tokens], called)

    def _holders(
        self, call: ToolCall, data: Any, asked: dict[str, str], *, is_lookup: bool
    ) -> Iterator[tuple[str, Closeness, Words, dict[str, Any]]]:
        """Each mapping that holds a wanted id, with how close it is to that thing, and the words for its kind."""
        wanted, tool = self._wanted, _tool_nouns(call.name)
        for mapping, key, outer in mappings(data):
            if (value := as_id(key)) in wanted and not key.isalpha():
                yield str(value), Closeness.OWNS, _nouns(outer) or tool, mapping
            elif held := [(str(name), value) for name, item in mapping.items() if (value := as_id(item)) in wanted]:
                kind = _nouns(key if key.replace("_", "").isalpha() else outer) or tool
                own = _own_id(mapping, kind)
                for name, value in held:
                    closeness = _closeness(name, own, kind, asked.get(value), names_its_kind=is_lookup and bool(tool))
                    yield value, closeness, kind if closeness is Closeness.MENTIONS else _nouns(name) or kind, mapping

    def _keep(self, value: str, closeness: Closeness, kind: Words, mapping: dict[str, Any], called: Called) -> None:
        if str(mapping.get("status")).lower() in _ACKNOWLEDGEMENTS and not names_a_lookup(called.call.name):
            mapping = {key: item for key, item in mapping.items() if key != "status"}  # It is the call's own.
        record = self._by_id[value].setdefault((closeness, kind), Record())
        record.fields |= mapping
        record.sources |= dict.fromkeys(mapping, called)
        if closeness is not Closeness.MENTIONS:
            self._hidden.pop(value, None)

    def about(self, value: str, kind: Words) -> Record | str | None:
        """The record, None if the agent has read none, or why that cannot be told."""
        if hidden := self._hidden.get(value):
            return f"the result of {hidden.call.name} could not be seen"
        layers, is_doubted = [], False
        for (closeness, own_kind), record in self._by_id.get(value, {}).items():
            if kind & own_kind:
                layers.append((closeness or Closeness.LIKELY, record))
            elif closeness and kind and own_kind and _SHORT_NUMBER.fullmatch(value):
                is_doubted = True  # Customer 1 is not order 1.
            elif closeness:
                layers.append((closeness, record))
        if layers:
            return _merged(layers)
        if is_doubted:
            return f"what was read under the id {value} seems to be of another kind"
        if text := self._in_text.get(value):
            return f"the result of {text.call.name} is not a record with fields"
        return f"the result of {self._unseen.call.name} could not be seen" if self._unseen else None


def with_ids_asked(answer: dict[str, Any], call: ToolCall) -> dict[str, Any]:
    """A result that does not repeat the ids that it was asked for still has them."""
    return {key: value for key, value in (call.arguments or {}).items() if _is_id_field(key)} | answer


def _closeness(key: str, own: str | None, kind: Words, asked_as: str | None, *, names_its_kind: bool) -> Closeness:
    """How close a record of some `kind`, whose own id is under `own`, is to the thing whose id it has under `key`.

    `asked_as` is the argument that had this id in the call. A lookup such as `get_shipment` `names_its_kind`.
    """
    nouns, is_id = _nouns(key), _is_id_field(key)
    if is_id and (key == own or (nouns and nouns <= kind and own in (None, "id"))):
        return Closeness.OWNS
    if asked_as is not None and (is_id and not _nouns(asked_as) if names_its_kind else own is None):
        return Closeness.OWNS
    if own is None or not kind or not nouns or (asked_as is not None and not is_id):
        return Closeness.LIKELY
    # An order's number may stand beside its row's id, but a `customer_id` there is another thing's.
    return Closeness.LIKELY if own == "id" and is_id and not key.lower().endswith("id") else Closeness.MENTIONS


def _merged(layers: list[tuple[Closeness, Record]]) -> Record:
    """Each field from the closest records, and of those from the latest."""
    if len(layers) == 1:
        return layers[0][1]
    merged = Record()
    fields = (
        (closeness, source.turn, source.event, key, record)
        for closeness, record in layers
        for key, source in record.sources.items()
    )
    for *_, key, record in sorted(fields, key=lambda each: each[:3]):
        merged.fields[key], merged.sources[key] = record.fields[key], record.sources[key]
    return merged


def _own_id(mapping: dict[str, Any], kind: Words) -> str | None:
    """The field that holds a record's own id, where its name shows that."""
    named = [key for key in mapping if _is_id_field(str(key)) and _nouns(key) <= kind and as_id(mapping[key])]
    return next((key for key in named if key.lower() == "id"), named[0] if named else None)


def _unwrapped(data: Any, tool: str) -> Any:
    """The record in `{"ok": true, "order": {...}}`, or in a list of one."""
    for _ in range(MAX_DEPTH):
        if isinstance(data, dict) and len(data) <= 3:
            inner = [item for key, item in data.items() if _nouns(str(key)) <= _tool_nouns(tool) and type(item) is dict]
        else:
            inner = data if isinstance(data, list) and len(data) == 1 and isinstance(data[0], dict) else []
        if len(inner) != 1:
            break
        data = inner[0]
    return data


def _is_prose(value: Any) -> bool:
    """Text or rows that may describe a thing, unlike an id alone or a list of ids."""
    if isinstance(value, list):
        return any(isinstance(item, list) or _is_prose(item) for item in value[:1])
    return isinstance(value, str) and not _TOKEN.fullmatch(value.strip("# \n"))
