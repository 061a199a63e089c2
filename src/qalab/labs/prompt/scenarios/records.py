"""An environment's state as tables of rows, whatever its shape, and the links between them."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any, NamedTuple

from qalab.core.state import Change, Place, changed
from qalab.core.tool_names import name_words
from qalab.language.words import stem
from qalab.policy.records import ID_WORDS

Words = frozenset[str]
Edit = tuple[Place, Any]
"""A new value for one place in the state."""

_MODIFIERS = frozenset("new old from to target source destination src dst dest the of by for".split())
_HANDLES = frozenset({"name", "username", "login", "handle"})
_FIELD_NAME = re.compile(r"[a-z][a-zA-Z_]*")
_SHORT_NUMBER = re.compile(r"\d{1,5}")
MAX_DEPTH = 12


@lru_cache(maxsize=4096)
def nouns(name: str) -> Words:
    """What an identifier is about: `new_item_ids` is about items."""
    return frozenset(stem(word) for word in name_words(name) if word not in ID_WORDS and word not in _MODIFIERS)


def is_id_name(name: str) -> bool:
    return not ID_WORDS.isdisjoint(name_words(name)[-1:])


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


class Cell(NamedTuple):
    """One plain `value` of a row, at a `path` within it, under a `name`. The row's key has an empty path."""

    path: Place
    name: str
    value: Any


@dataclass(eq=False)
class Row:
    """One record of a `table`, at a `place` in the state. It may lie within a `parent`."""

    table: str
    place: Place
    parent: Row | None
    cells: list[Cell] = field(default_factory=list)
    children: list[Row] = field(default_factory=list)
    is_entry: bool = False

    @cached_property
    def ids(self) -> list[Cell]:
        """Its own id field, and its key."""
        kind = nouns(self.table)
        own = [
            cell for cell in self.cells if len(cell.path) == 1 and is_id_name(cell.name) and nouns(cell.name) <= kind
        ]
        return own + [cell for cell in self.cells[:1] if not cell.path] or self._first_text()

    def _first_text(self) -> list[Cell]:
        return [cell for cell in self.cells[:1] if isinstance(cell.value, str) and self.parent is None]

    @property
    def id(self) -> Any:
        return self.ids[0].value if self.ids else None

    def family(self) -> Iterator[Row]:
        """Itself, and the rows within it."""
        yield self
        for child in self.children:
            yield from child.family()

    @cached_property
    def size(self) -> Cell | None:
        """Its largest figure, such as a total or a balance."""
        figures = (cell for cell in self.cells if is_number(cell.value) and not is_id_name(cell.name))
        return max(figures, key=lambda cell: (isinstance(cell.value, float), cell.value), default=None)

    @property
    def room(self) -> tuple[float, int]:
        """Larger for a row about which more can be asked: a larger sum, or a longer list."""
        return self.size.value if self.size else 0, len(self.children)

    def place_of(self, cell: Cell) -> Place:
        return self.place if self.is_entry and len(cell.path) == 1 else (*self.place, *cell.path[self.is_entry :])


class Records:
    """The rows of a `state`, by the name of their table. `loose` are the values that lie in no row."""

    def __init__(self, state: Any) -> None:
        self.state = state
        self.tables: dict[str, list[Row]] = defaultdict(list)
        self.loose: list[Cell] = []
        self._collections: set[Place] = set()
        self._links: dict[Row, list[Row]] = {}
        self._read(state, (), "", None)
        self.tables = dict(self.tables)

    def _read(self, value: Any, place: Place, name: str, row: Row | None) -> None:
        if len(place) > MAX_DEPTH:
            return
        if isinstance(value, list):
            for index, item in enumerate(value):
                if isinstance(item, dict):
                    self._add(item, (*place, index), name, row)
                else:
                    self._read(item, (*place, index), name, row)
        elif not isinstance(value, dict):
            if row and value is not None:
                path = place[len(row.place) :]
                row.cells.append(Cell((name, *path) if row.is_entry else path, name, value))
            elif value is not None:
                self.loose.append(Cell(place, name, value))
        elif _is_table(value, is_root=not place) or (place and row is None and _is_index(value)):
            self._collections.add(place)
            for key, item in value.items():
                self._add(item, (*place, key), name, row)
        else:
            for key, item in value.items():
                self._read(item, (*place, key), key, row)

    def _add(self, value: Any, place: Place, table: str, parent: Row | None) -> None:
        """A value that is no record, such as a PIN under a user's id, is an entry: a row of one field."""
        is_entry = not isinstance(value, dict) or _is_table(value, is_root=True)
        row = Row(table=table, place=place, parent=parent, is_entry=is_entry)
        self.tables[table].append(row)
        if parent:
            parent.children.append(row)
        if isinstance(place[-1], str):
            row.cells.append(Cell((), f"{table}_id", place[-1]))
        if is_entry:  # Records within it are a table of their own.
            has_records = isinstance(value, dict) or isinstance(value_at(value, (0,)), dict)
            self._read(value, place, f"{table}.*" if has_records else table, row)
        for key, item in () if is_entry else value.items():
            self._read(item, (*place, key), key, row)

    @cached_property
    def _by_id(self) -> dict[str, list[Row]]:
        """Rows by each value that identifies one: an id, or an address or a name that no other row of its table has."""
        found: defaultdict[str, list[Row]] = defaultdict(list)
        for rows in self.tables.values():
            handles = [(row, cell) for row in rows if row.parent is None for cell in row.cells if _is_handle(row, cell)]
            counts = Counter((cell.name, cell.value) for _, cell in handles)
            named = [(row, cell) for row, cell in handles if counts[cell.name, cell.value] == 1]
            for row, cell in [(each, own) for each in rows for own in each.ids] + named:
                if found[key := str(cell.value)][-1:] != [row]:
                    found[key].append(row)
        return dict(found)

    def named(self, name: str, value: Any) -> list[Row]:
        """The rows that a value under this name points to. Customer 1 is not order 1."""
        if isinstance(value, bool | float) or not (rows := self._by_id.get(str(value))):
            return []
        if not _SHORT_NUMBER.fullmatch(str(value)):
            return rows
        fitting = [row for row in rows if nouns(name) & nouns(row.table)]
        return fitting or (rows if is_id_name(name) and nouns(name).isdisjoint(self._kinds) else [])

    @cached_property
    def _kinds(self) -> set[str]:
        return {noun for table in self.tables for noun in nouns(table)}

    def links(self, row: Row) -> list[Row]:
        """The rows that this one names, in the order of its fields."""
        if row not in self._links:
            found = (other for cell in row.cells for other in self.named(cell.name, cell.value)[:8])
            self._links[row] = list(dict.fromkeys(each for each in found if each is not row and each.parent is None))
        return self._links[row]

    @cached_property
    def _backlinks(self) -> dict[Row, list[Row]]:
        found: defaultdict[Row, list[Row]] = defaultdict(list)
        for each in chain.from_iterable(self.tables.values()):
            for other in self.links(each) if each.parent is None else ():
                found[other].append(each)
        return dict(found)

    def neighbours(self, row: Row) -> list[Row]:
        """What holds it, what it names, and what names it."""
        return [*filter(None, [row.parent]), *self.links(row), *self._backlinks.get(row, ())]

    def around(self, *rows: Row | None, most: int = 200) -> list[Row]:
        """These rows and those near them, the nearest first, each with the rows within it."""
        own = [each for row in rows if row for each in row.family()]
        named = [other for row in own[:most] for other in (*filter(None, [row.parent]), *self.links(row))]
        naming = [other for row in rows if row for other in self._backlinks.get(row, ())[:most]]
        return list(dict.fromkeys([*own, *(each for row in dict.fromkeys(named + naming) for each in row.family())]))[
            :most
        ]

    def column(self, table: str, name: str) -> list[Any]:
        """The distinct values of a field."""
        return list(dict.fromkeys(cell.value for row in self.tables[table] for cell in row.cells if cell.name == name))

    def settings(self, name: str) -> list[Place]:
        """The places of this name that belong to no record, such as whether an alarm is armed."""
        entries = (row.place for rows in self.tables.values() for row in rows[:50] if row.is_entry)
        return [place for place in (*(cell.path for cell in self.loose), *entries) if place[-1:] == (name,)]

    def pattern(self, place: Place) -> str:
        """The same place in any row, as an environment's `ignore` writes it."""
        steps = [
            "*" if isinstance(step, int) or self._holds_rows(place[:depth]) else step
            for depth, step in enumerate(place)
        ]
        return re.sub(r"(\.\*)+$", "", ".".join(steps))

    def _holds_rows(self, place: Place) -> bool:
        return place in self._collections or (bool(place) and value_at(self.state, place) == {})

    def patch(self, edits: Iterable[Edit]) -> dict[str, Any]:
        changes = [Change.of(place, value_at(self.state, place), value) for place, value in edits]
        return merge_patch(changed(self.state, changes), [change.at for change in changes])


def _is_handle(row: Row, cell: Cell) -> bool:
    return (
        isinstance(cell.value, str)
        and len(cell.path) == 1
        and ("@" in cell.value or cell.name in _HANDLES or row.is_entry)
    )


def _is_table(value: dict[str, Any], *, is_root: bool) -> bool:
    """Whether a mapping holds records under their ids, and not fields or tables under their names."""
    records = list(value.values())
    if not records or not all(isinstance(each, dict) and any(map(_is_plain, each.values())) for each in records):
        return False
    if not all(map(_FIELD_NAME.fullmatch, value)):
        return True
    return not is_root and 2 * len(records[0].keys() & records[-1].keys()) >= len(records[0])


def _is_index(value: dict[str, Any]) -> bool:
    """Whether a mapping holds one kind of thing under each key."""
    if all(isinstance(each, dict) for each in value.values()):
        return bool(value) and not all(map(_FIELD_NAME.fullmatch, value))
    return len({float if is_number(each) else type(each) for each in value.values()}) == 1


def _is_plain(value: Any) -> bool:
    return not isinstance(value, dict)


def value_at(data: Any, place: Place) -> Any:
    for step in place:
        try:
            data = data[step]
        except (LookupError, TypeError):
            return None
    return data


def with_value(data: Any, place: Place, value: Any) -> Any:
    return changed(data, [Change.of(place, None, value)])


def merge_patch(state: Any, places: Iterable[Place]) -> dict[str, Any]:
    """The patch that gives these places their values in `state`. It cannot reach into a list, so it has those whole."""
    patch: dict[str, Any] = {}
    reachable = [place[: next((n for n, step in enumerate(place) if isinstance(step, int)), None)] for place in places]
    for place in filter(None, reachable):
        if not any(place[:depth] in reachable for depth in range(1, len(place))):
            holder = patch
            for step in place[:-1]:
                holder = holder.setdefault(str(step), {})
            holder[str(place[-1])] = value_at(state, place)
    return patch
