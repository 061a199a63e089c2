"""Values that a tool's arguments might take, the likeliest first: from its schema, from the state, or made up."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from qalab.core.codec import encode
from qalab.core.suite import Tool
from qalab.core.tool_names import name_words
from qalab.labs.prompt.scenarios.records import Cell, Records, Row, is_id_name, is_number, nouns
from qalab.labs.prompt.scenarios.scales import days_later, is_dated

MOST = 10
"""Candidates for one argument."""
_HEADINGS = frozenset("title subject topic headline".split())
_PROSE = frozenset("reason note notes message body text comment description memo summary content details".split())
_ADDRESSEES = frozenset("email emails to cc bcc recipient recipients attendee attendees invitee invitees".split())
_OF_MAIL = frozenset("email emails mail message forward reply invite share notify".split())
_DAYS = frozenset("date day until deadline due".split())
_MOMENTS = frozenset("start end starts ends when at datetime timestamp".split())
_LATER = frozenset("end ends until out to return last".split())
_CHANGING = frozenset("new to target destination dest dst".split())
_QUOTED = re.compile(r"""(?<!\w)['"`]([^'"`\n]{1,40})['"`](?!\w)""")
_EMAIL = re.compile(r"[^@\s]+@[^@\s]+\.\w+")


class Parameter(NamedTuple):
    """One argument of a tool, by `name`. Its `schema` has no references or alternatives left."""

    name: str
    schema: dict[str, Any]
    is_required: bool = True

    @property
    def type(self) -> str:
        declared = self.schema.get("type", "")
        return next((each for each in declared if each != "null"), "") if isinstance(declared, list) else str(declared)

    @property
    def choices(self) -> list[Any]:
        listed = self.schema.get("enum") or ([self.schema["const"]] if "const" in self.schema else [])
        return [each for each in listed if each is not None] or ([True, False] if self.type == "boolean" else [])

    @property
    def item(self) -> Parameter:
        """What it is a list of, or else itself."""
        return Parameter(self.name, self.schema.get("items") or {}) if self.type == "array" else self

    @property
    def is_free_text(self) -> bool:
        is_text = self.type in ("string", "") and not self.choices
        return is_text and not (_HEADINGS | _PROSE).isdisjoint(name_words(self.name)[-1:])

    def typed(self, value: Any) -> Any:
        """The value in this argument's type, or None if it has none such."""
        if self.type == "string":
            return value if isinstance(value, str) else str(value) if type(value) is int else None
        if self.type in ("integer", "number"):
            with suppress(ValueError):
                value = int(value) if isinstance(value, str) else value
            if not is_number(value) or (self.type == "integer" and value != int(value)):
                return None
            return int(value) if value == int(value) else value
        return value


def parameters_of(tool: Tool) -> list[Parameter]:
    return _properties(_resolved(tool.parameters, tool.parameters, 0))


def _properties(schema: Mapping[str, Any]) -> list[Parameter]:
    required = schema.get("required", ())
    return [Parameter(name, each, name in required) for name, each in schema.get("properties", {}).items()]


def _resolved(schema: Any, root: Mapping[str, Any], depth: int) -> dict[str, Any]:
    if not isinstance(schema, dict) or depth > 6:
        return {}
    if isinstance(reference := schema.get("$ref"), str):
        defined = (root.get("$defs") or root.get("definitions") or {}).get(reference.rpartition("/")[2])
        return _resolved(defined, root, depth + 1)
    options = [_resolved(each, root, depth + 1) for key in ("anyOf", "oneOf", "allOf") for each in schema.get(key, ())]
    found = next((each for each in options if each.get("type") != "null"), {}) | schema
    if "items" in schema:
        found["items"] = _resolved(schema["items"], root, depth + 1)
    if "properties" in schema:
        found["properties"] = {name: _resolved(each, root, depth + 1) for name, each in schema["properties"].items()}
    return found


def likeness(name: str, row: Row, cell: Cell) -> int:
    """How well a cell suits an argument of this name, from 0 to 4."""
    wanted, own = nouns(name), nouns(cell.name)
    if cell.path and name_words(name) == name_words(cell.name):
        return 4 if wanted else 2
    if not wanted or not own & wanted:
        return 3 if wanted and cell in row.ids and wanted <= nouns(row.table) else 0
    if wanted == own:
        return 3
    context = own.union(nouns(row.table), *(nouns(step) for step in cell.path if isinstance(step, str)))
    return 2 if wanted <= context and is_id_name(name) == is_id_name(cell.name) else 1


def matching(name: str, rows: Iterable[Row], least: int = 2) -> list[tuple[Row, Cell]]:
    """The cells that suit a name. Those that suit it well keep the order of their rows."""
    found = [(likeness(name, row, cell), row, cell) for row in rows for cell in row.cells]
    return [(row, cell) for score, row, cell in sorted(found, key=lambda each: -min(each[0], 3)) if score >= least]


def distinct(values: Iterable[Any]) -> list[Any]:
    return list({encode(value): value for value in values if value is not None}.values())


def combinations(options: Mapping[str, Sequence[Any]]) -> Iterator[dict[str, Any]]:
    """One value for each name. Those that are furthest down their lists in all come last."""
    lists = list(options.values())

    def indexes(start: int, total: int) -> Iterator[tuple[int, ...]]:
        if start == len(lists):
            yield from [()] if total == 0 else []
        elif total <= sum(len(each) - 1 for each in lists[start:]):
            for own in range(min(total, len(lists[start]) - 1) + 1):
                yield from ((own, *rest) for rest in indexes(start + 1, total - own))

    for total in range(sum(len(each) - 1 for each in lists) + 1):
        for chosen in indexes(0, total):
            yield {name: each[index] for (name, each), index in zip(options.items(), chosen, strict=True)}


class Arguments:
    """Candidates for the arguments of calls in one state. `examples` are the user's own calls, by tool."""

    def __init__(self, records: Records, examples: Mapping[str, Sequence[dict[str, Any]]]) -> None:
        self._records, self._examples = records, examples

    @cached_property
    def _samples(self) -> list[Row]:
        return [row for rows in self._records.tables.values() for row in rows[:MOST]]

    @cached_property
    def _latest_day(self) -> str:
        """A day on which nothing in the state has happened yet."""
        rows = (row for rows in self._records.tables.values() for row in rows[:1000])
        return max((cell.value[:10] for row in rows for cell in row.cells if is_dated(cell.value)), default=_today())

    def candidates(self, tool: Tool, parameter: Parameter, subject: Row | None, user: Row | None) -> list[Any]:
        """For a call about the row `subject`, on behalf of the row `user`."""
        given = [each[parameter.name] for each in self._examples.get(tool.name, ()) if parameter.name in each]
        found = self._of(tool, parameter, subject, self._records.around(subject, user))
        return distinct([*given, *found])[: 2 * MOST]

    def _of(self, tool: Tool, parameter: Parameter, subject: Row | None, near: list[Row]) -> list[Any]:
        if parameter.type == "array":
            return [[each] for each in self._of(tool, parameter.item, subject, near)]
        if fields := [each for each in _properties(parameter.schema) if each.is_required]:
            options = {each.name: self._of(tool, each, subject, near) for each in fields}
            return list(islice(combinations(options), MOST))
        own = [cell.value for _, cell in matching(parameter.name, subject.family() if subject else ())]
        if parameter.choices:
            return sorted(parameter.choices, key=lambda choice: choice in own)
        if parameter.is_free_text:
            return [*_QUOTED.findall(parameter.schema.get("description", "")), *self._made_up(tool, parameter, subject)]
        values = self._from_state(parameter, subject, near, own)
        made_up = self._made_up(tool, parameter, subject)
        if not values and not is_number(made_up[0]) and made_up[0] == _WORD:
            within = [row.id for row in subject.children] if subject else []
            values = [*within[:MOST], *self._known_texts(tool, parameter)]
        is_amount = parameter.type == "number" and not is_id_name(parameter.name)
        ordered = [*made_up, *values] if is_amount else [*distinct(values)[:MOST], *made_up]
        return distinct(map(parameter.typed, ordered))

    def _known_texts(self, tool: Tool, parameter: Parameter) -> list[Any]:
        """For an argument that no field is named like: ids and listed values, those that suit its words first."""
        listed = [(cell.name, cell.value) for cell in self._records.loose if isinstance(cell.path[-1], int)]
        known = listed[: 5 * MOST] + [(name, row.id) for name, rows in self._records.tables.items() for row in rows[:2]]
        own, about = nouns(parameter.name), nouns(tool.name)
        fits = [
            (2 * bool(own & (nouns(holder) | nouns(str(value)))) + bool(about & nouns(holder)), value)
            for holder, value in known
        ]
        least = 0 if is_id_name(parameter.name) else 2
        return [value for fit, value in sorted(fits, key=lambda each: -each[0]) if fit >= least]

    def _from_state(self, parameter: Parameter, subject: Row | None, near: list[Row], own: list[Any]) -> list[Any]:
        name = parameter.name
        close, far = ([cell.value for _, cell in matching(name, rows)] for rows in (near, self._samples))
        if not close and not far:
            far = [
                cell.value for _, cell in matching(name, self._samples, 1) if is_id_name(cell.name) == is_id_name(name)
            ]
        if dates := [each for each in close + far if is_dated(each)]:
            last = max(dates)
            moved = [days_later(each, days) for each in (last, *filter(is_dated, own[:1])) for days in (7, 1, 2)]
            return [*moved, days_later(_today() + last[10:], 14), *dates]
        is_reference = is_id_name(name) or any(self._records.named(name, each) for each in (close + far)[:1])
        if is_reference and _CHANGING.isdisjoint(name_words(name)) and len(own) != 1:
            return close + far
        if is_reference:  # Its present value may be what is wanted, or what is to be replaced.
            others = [each for each in distinct(close) if each not in own]
            is_kept = _CHANGING.isdisjoint(name_words(name))
            return [*own, *others, *far] if is_kept else [*others[:MOST], *(e for e in far if e not in own), *own]
        # Values that are to replace the row's own come from one other row, so that they go together.
        others = [row for row in self._records.tables[subject.table][:MOST] if row is not subject] if subject else []
        if not own:
            return close + far
        stepped = [each + step for each in own[:1] if is_number(each) for step in (1, -1) if each + step > 0]
        return [*(cell.value for _, cell in matching(name, others)), *stepped, *close, *far]

    def _made_up(self, tool: Tool, parameter: Parameter, subject: Row | None) -> list[Any]:
        said, shape = set(name_words(parameter.name)), parameter.schema.get("format")
        if parameter.type in ("integer", "number") or (not parameter.type and "amount" in said):
            size = subject.size.value if subject and subject.size else None
            is_small = parameter.type == "integer" and said.isdisjoint(("amount", "cents", "minutes"))
            figures = [2, 1, 3, 10, 30, size] if is_small else [size, 20, 30, 5, 1]
            bounds = [parameter.schema.get(key) for key in ("minimum", "maximum")]
            return [each for each in (*figures, *bounds) if each and is_number(each) and each > 0]
        if parameter.is_free_text:
            named = _QUOTED.findall(tool.description)
            return ["Quarterly review" if said & _HEADINGS else "a personal matter", *named]
        if shape == "email" or said & _ADDRESSEES:
            known = [cell.value for row in self._samples for cell in row.cells if _EMAIL.fullmatch(str(cell.value))]
            rest = [row.id for row in self._samples if row.parent is None][:MOST]
            addresses = [*distinct(known)[1:4], *known[:1], "pat@example.com"]
            is_mail = known or shape == "email" or not _OF_MAIL.isdisjoint([*said, *name_words(tool.name)])
            return [*addresses, *rest] if is_mail else [*rest, *addresses]
        later = 2 if said & _LATER else 0
        days = [days_later(day, ahead) for day, ahead in ((self._latest_day, 7), (self._latest_day, 9), (_today(), 14))]
        dates, moments = [days_later(day, later) for day in days], [f"{day}T{10 + later // 2}:00:00" for day in days]
        if shape == "date" or (said & _DAYS and shape is None):
            return dates
        if shape == "date-time" or said & _MOMENTS:
            return moments + dates
        if shape == "time" or "time" in said:
            return [f"{10 + later // 2}:00", *moments]
        described = _QUOTED.findall(f"{parameter.schema.get('description', '')} {tool.description}")
        return [*described, _WORD, *dates[:1], *(row.id for row in self._samples if row.parent is None)][:MOST]


_WORD = "Sample"


def _today() -> str:
    return f"{datetime.now(UTC):%Y-%m-%d}"
