"""Finds, in the results that an agent has read, the record of the thing that a call names."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from enum import IntEnum
from functools import cached_property, lru_cache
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

ID_WORDS = frozenset("id ids uuid guid no nr num number numbers code ref reference key pk identifier".split())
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
    return frozenset(stem(word) for word in name_words(key) if word not in ID_WORDS and word not in _ENVELOPE_WORDS)


@lru_cache(maxsize=4096)
def _tool_nouns(tool: str) -> Words:
    """`get_order_by_email` is about an order."""
    words = own_words(tool)
    words = words[: next((place for place, word in enumerate(words) if place and word in ("by", "for")), None)]
    return _nouns("_".join(word for word in words if word not in LOOKUPS))


@lru_cache(maxsize=4096)
def _is_id_field(key: str) -> bool:
    return not ID_WORDS.isdisjoint(name_words(key)[-1:])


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
    """What an agent has read so far about the `wanted` ids, besides the `documents` that it was given."""

    def __init__(self, wanted: Iterable[str], documents: Iterable[str]) -> None:
        self._wanted, self._documents = frozenset(wanted), documents
        self._by_id: defaultdict[str, dict[tuple[Closeness, Words], Record]] = defaultdict(dict)
        self._doubts: dict[str, str] = {}
        self._asked_as: dict[tuple[str, str], Words] = {}
        self._hidden: dict[str, Called] = {}
        self._unseen: Called | None = None

    @cached_property
    def _in_documents(self) -> set[str]:
        return _distinctive(_tokens(self._documents))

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
        is_lookup = names_a_lookup(call.name) or call.changes is False  # A lookup may leave a line in a log.
        found = list(self._holders(call, data, asked, is_lookup=is_lookup))
        # Several records that hold one id may be about other things, as the lines of an order are.
        holders = Counter(value for value, closeness, _, _ in found if closeness is not Closeness.OWNS)
        for value, closeness, kind, mapping in found:
            if closeness is Closeness.OWNS or holders[value] == 1:
                self._keep(value, closeness, kind, mapping, called)
                if closeness is Closeness.OWNS and asked.get(value, "id").lower() != "id":
                    self._asked_as[value, asked[value]] = kind
            elif closeness is Closeness.LIKELY:
                self._doubts[value] = f"the result of {call.name} has several records with the id {value}"
        held = {value for value, *_ in found}
        is_prose = isinstance(data, str) and not _TOKEN.fullmatch(data.strip("# \n"))
        told = self._wanted & (_tokens([data]) if is_prose else _distinctive(_tokens(_descriptions(data))))
        self._doubts |= dict.fromkeys(told, f"the result of {call.name} does not show it as a record with fields")
        for value, path in asked.items() if is_lookup else ():
            if value not in held:
                self._read_answer(value, path, _unwrapped(data, call.name), called)

    def _read_answer(self, value: str, argument: str, answer: Any, called: Called) -> None:
        """What a lookup gives is about what it was asked for, even if it does not repeat the id."""
        call, nouns, tool = called.call, _nouns(argument), _tool_nouns(called.call.name)
        if isinstance(answer, dict) and _own_id(answer, tool) is None:
            closeness = Closeness.OWNS if nouns >= tool or nouns <= tool else Closeness.LIKELY
            self._keep(value, closeness, nouns or tool, with_ids_asked(answer, call), called)
        elif isinstance(answer, dict) and nouns <= tool:
            self._doubts[value] = f"{call.name} was asked for {value}, and gave a record with another id"
        elif not isinstance(answer, dict) and answer != [] and not isinstance(dig(answer, 0), dict):
            self._doubts[value] = f"the result of {call.name} is not a record with fields"

    def _holders(
        self, call: ToolCall, data: Any, asked: dict[str, str], *, is_lookup: bool
    ) -> Iterator[tuple[str, Closeness, Words, dict[str, Any]]]:
        """Each mapping that holds a wanted id, with how close it is to that thing, and the words for its kind."""
        wanted, tool = self._wanted, _tool_nouns(call.name)
        for mapping, key, outer in mappings(data):
            if (value := as_id(key)) in wanted:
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

    def about(self, value: str, name: Name) -> Record | str | None:
        """The record, None if the agent has read none, or why that cannot be told."""
        # What a lookup gave for `ref` is what another tool's `ref` names.
        kind = name.kind | self._asked_as.get((value, name.argument), frozenset())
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
        if value in self._doubts:
            return self._doubts[value]
        if value in self._in_documents:
            return f"the agent was told of {value} in a text, and not in a record with fields"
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


def _descriptions(value: Any, rows: int = 0, depth: int = 0) -> Iterator[str]:
    """The sentences, and the cells of rows, in a result. An id alone, or a list of ids, describes nothing."""
    if isinstance(value, dict | list):
        for item in (value.values() if isinstance(value, dict) else value) if depth < MAX_DEPTH else ():
            if not isinstance(item, str) or rows or " " in item:
                yield from _descriptions(item, rows + 1 if isinstance(value, list) else 0, depth + 1)
    elif rows > 1 or (isinstance(value, str) and " " in value and not value.startswith(('{"', "[{"))):
        yield str(value)


def _tokens(texts: Iterable[str]) -> set[str]:
    return set(_TOKEN.findall(" ".join(texts).lower()))


def _distinctive(tokens: set[str]) -> set[str]:
    """A short number turns up in any text."""
    return {token for token in tokens if not _SHORT_NUMBER.fullmatch(token)}
