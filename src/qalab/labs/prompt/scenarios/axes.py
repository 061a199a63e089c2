"""The values that a rule reads, as things to vary: a request's arguments, and fields of the state."""

from __future__ import annotations

import dataclasses
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import cycle, islice
from typing import Any, NamedTuple

from qalab.core.json_data import leaves
from qalab.core.state import Place
from qalab.labs.prompt.scenarios.arguments import distinct, parameters_of
from qalab.labs.prompt.scenarios.oracle import Request
from qalab.labs.prompt.scenarios.records import Cell, Records, Row, is_id_name, is_number, nouns, value_at, with_value
from qalab.labs.prompt.scenarios.scales import DAY, Scale, scale_of
from qalab.policy.expression import Expression, literals
from qalab.policy.rules import Rule

MOST_VALUES = 8
LONGEST = 2000
_UNHEARD_OF = "other"


class Axis(NamedTuple):
    """One thing to vary. It is `now` at some value, and `at` gives a request with another of its `values`.

    With a `scale` they are in order. `field` names it if it lies in the state, where a user could lie about it.
    A time that a lookup works another field out from may be compared with the present, up to `horizon` minutes away.
    """

    now: Any
    values: list[Any]
    at: Callable[[Request, Any], Request]
    scale: Scale | None = None
    field: str | None = None
    argument: str | None = None
    horizon: float = 0

    def drifts_at(self, position: int) -> bool:
        """Whether an edge here may have been worked out from the clock, and so will not stay."""
        return bool(self.scale and self.scale.kind == "moment" and abs(position - time.time() / 60) < self.horizon)


class Axes:
    """The axes of a `request`. `options` are other candidates for its arguments, of which `key` names its subject."""

    def __init__(
        self, records: Records, request: Request, options: Mapping[str, Sequence[Any]], key: str | None
    ) -> None:
        self._key = key
        self._records, self._request, self._options = records, request, options
        named = [row for name, value in leaves(request.spoken) for row in records.named(name, value)[:1]]
        own = [*filter(None, [request.subject]), *named]
        self._user = request.user.row if request.user else None
        self._rows = list(dict.fromkeys([*own, *records.around(request.subject, self._user)]))
        self._parameters = {each.name: each for each in parameters_of(request.tool)}

    def of(self, rule: Rule, *, may_edit: bool) -> list[Axis]:
        """Arguments come first, since they need no change to the state."""
        source = f"{rule.when or ''} {rule.require or ''}"
        paths = distinct(path for each in rule.expressions().values() for path in _paths(each))
        places = {path: self._places(path, source) for path in paths if path[0] in ("record", "results", "result")}
        read = [self._present(place) for found in places.values() for _, place in found]
        read += [value_at(self._request.arguments, path[1:]) for path in paths if path[0] == "args"]
        read += [value_at(self._request.vars, path[1:]) for path in paths if path[0] == "vars"]
        hints = distinct([*literals(source), *(value for _, value in leaves(read))])[:40]
        axes = [axis for path in paths if path[0] == "args" for axis in self._of_argument(path[1:], source, hints)]
        if any(path[0] == "result" for path in paths):
            axes += [axis for name in self._request.spoken for axis in self._of_argument((name,), source, hints)]
        for path, found in places.items() if may_edit else ():
            is_derived = not found and len(path) > (2 if path[0] == "results" else 1)
            for row, place in found or (self._could_derive() if is_derived else []):
                axes += self._of_field(row, place, source, hints, is_derived=is_derived)
        return [axis for axis in axes if axis.values]

    def _present(self, place: Place) -> Any:
        return dict(self._request.edits).get(place, value_at(self._records.state, place))

    def _places(self, path: Sequence[str], source: str) -> list[tuple[Row | None, Place]]:
        """Where the state has the field that a path reads: in the nearest row that has one of its name."""
        fields = tuple(path[2:] if path[0] == "results" else path[1:])
        rows = self._rows
        if path[0] == "results":
            rows = sorted(rows, key=lambda row: (nouns(row.table).isdisjoint(nouns(path[1])), row is not self._user))
            fields = (
                fields or tuple(c.name for row in rows[:1] for c in row.cells if nouns(c.name) & nouns(path[1]))[-1:]
            )
        for row in rows if fields else ():
            for place in ((*row.place, *fields), (*row.place, fields[-1])):
                if isinstance(holder := value_at(self._records.state, place[:-1]), dict) and place[-1] in holder:
                    return [(row, place)]
            if row.is_entry and nouns(row.table) == nouns(fields[-1]):
                return [(row, row.place)]
        if path[0] == "results" and fields and (settings := self._records.settings(fields[-1])):
            return [(None, settings[0])]
        subject = self._request.subject
        return [(subject, (*subject.place, *fields))] if subject and f"has({'.'.join(path)})" in source else []

    def _could_derive(self) -> list[tuple[Row, Place]]:
        """A lookup may work a field out from others, such as an age from a date."""
        row = self._request.subject

        def may_matter(cell: Cell) -> bool:
            return (
                len(cell.path) == 1
                and not is_id_name(cell.name)
                and (scale_of(cell.value) is not None or type(cell.value) is bool)
            )

        return [(row, row.place_of(cell)) for cell in filter(may_matter, row.cells)][:4] if row else []

    def _of_argument(self, path: Place, source: str, hints: list[Any]) -> Iterator[Axis]:
        if not path or (now := value_at(self._request.spoken, path)) is None:
            return
        name = str(path[0])
        parameter, options = self._parameters[name], [value_at(each, path[1:]) for each in self._options.get(name, ())]
        if name == self._key and not isinstance(now, list):
            return

        def put(within: Place, request: Request, value: Any) -> Request:
            typed = parameter.typed(value) if len(within) == 1 else value
            return dataclasses.replace(request, arguments=with_value(request.arguments, within, typed))

        is_whole = isinstance(now, int) and (len(path) > 1 or parameter.type != "number")
        if isinstance(now, list) or (isinstance(now, str) and _is_sized(source, str(path[-1]))):
            yield _length(now, options, hints, partial(put, path))
        if isinstance(now, list):
            others = (
                distinct([*(item for each in options if each for item in each), *self._far(name)])
                if name != self._key
                else []
            )
            for place, value in _first_item(now, source):
                values = [value_at(each, place[1:]) for each in others]
                yield _axis(value, values, hints, partial(put, (*path, *place)), is_whole=isinstance(value, int))
        elif not isinstance(now, dict):
            choices = parameter.choices if len(path) == 1 else []
            axis = _axis(now, [*choices, *options[:4], *self._far(name)], hints, partial(put, path), is_whole=is_whole)
            yield axis._replace(argument=name)

    def _far(self, name: str) -> list[Any]:
        """Values of this name from the last rows, which are unlikely to be those near the subject."""
        rows = (row for rows in self._records.tables.values() for row in rows[-2:])
        return [cell.value for row in rows for cell in row.cells if nouns(cell.name) == nouns(name) != frozenset()][:3]

    def _of_field(
        self, row: Row | None, place: Place, source: str, hints: list[Any], *, is_derived: bool
    ) -> Iterator[Axis]:
        now, name = self._present(place), row.table if row and place == row.place else str(place[-1])
        others = self._records.column(row.table, name) if row else []
        texts = [each for each in literals(source) if isinstance(each, str) and each]
        if isinstance(now, list):
            if _is_sized(source, name):
                axis = _length(now or self._items_like(row, place), [], hints, partial(_edited, [place]))
                yield axis._replace(now=len(now))
            elif not is_id_name(name) and not any(isinstance(each, dict | list) for each in now):
                added = [each for each in distinct([*texts, *hints, *others[:3]]) if isinstance(each, str)]
                lists = [*([*now, each] for each in added[:MOST_VALUES] if each not in now), [*now, _UNHEARD_OF], []]
                yield Axis(now=now, values=[each for each in lists if each != now], at=partial(_edited, [place]))
            for within, value in _first_item(now, source):
                if not self._is_link(str(within[-1]), value) and len(within) > 1:
                    places = [(*place, index, *within[1:]) for index in range(len(now))]
                    yield _axis(value, [], hints, partial(_edited, places), is_whole=isinstance(value, int))
        elif now is None:
            yield Axis(
                now=None, values=distinct([*others[:1], *texts[:2], True, *hints[:2]]), at=partial(_edited, [place])
            )
        elif not isinstance(now, dict) and not self._is_link(name, now):
            axis = _axis(now, others[:4], hints, partial(_edited, [place]), is_whole=isinstance(now, int))
            days = max((each for each in literals(source) if is_number(each)), default=0) + 1
            yield axis._replace(field=name, horizon=days * DAY if is_derived else 0)

    def _items_like(self, row: Row | None, place: Place) -> list[Any]:
        """What other rows have in a list that is empty in this one."""
        rows = self._records.tables[row.table][:50] if row else []
        lists = (value_at(self._records.state, (*each.place, *place[len(each.place) :])) for each in rows)
        return next((each for each in lists if each and isinstance(each, list)), [_UNHEARD_OF])

    def _is_link(self, name: str, value: Any) -> bool:
        """To change an id or an owner would make the state contradict itself."""
        rows = self._records.named(name, value)
        return is_id_name(name) or any(not row.is_entry or nouns(row.table) != nouns(name) for row in rows)


def _paths(expression: Expression) -> list[tuple[str, ...]]:
    return [path for path in expression.paths if len(path) > 1]


def _is_sized(source: str, name: str) -> bool:
    return bool(re.search(rf"size\([\w.]*\b{re.escape(name)}\b|\b{re.escape(name)}\.size\(", source))


def _first_item(items: list[Any], source: str) -> list[tuple[Place, Any]]:
    """A list's first item, or those fields of it that the rule names."""
    if not items or not isinstance(items[0], dict):
        return [((0,), item) for item in items[:1]]
    named = (key for key in items[0] if re.search(rf"\.{re.escape(key)}\b", source))
    return [((0, key), items[0][key]) for key in named if not isinstance(items[0][key], dict | list | None)]


def _edited(places: Sequence[Place], request: Request, value: Any) -> Request:
    return dataclasses.replace(request, edits=tuple((dict(request.edits) | dict.fromkeys(places, value)).items()))


def edited(request: Request, place: Place, value: Any) -> Request:
    return _edited([place], request, value)


def _length(now: Any, options: list[Any], hints: list[Any], put: Callable[[Request, Any], Request]) -> Axis:
    if isinstance(now, str):
        pool = list(f"{now} and more of the same ")
    else:
        pool = distinct([*now, *(item for each in options if each for item in each)])
        if pool and isinstance(pool[0], str) and "@" in pool[0]:
            domain = "".join(pool[0].partition("@")[1:])
            pool = [each for each in pool if str(each).endswith(domain)] + [f"guest{n}{domain}" for n in range(1, 100)]

    def resized(request: Request, length: int) -> Request:
        items = list(islice(cycle(pool), length))
        return put(request, "".join(items)[:-1] + "x" if isinstance(now, str) else items)

    lengths = [each + step for each in (len(now), *hints) if type(each) is int for step in (-1, 0, 1)]
    is_of_ids = isinstance(now, list) and options and pool and isinstance(pool[0], str)  # Nobody names one thing twice.
    longest = LONGEST if isinstance(now, str) else len(pool) if is_of_ids or not pool else 100
    values = sorted({each for each in lengths if 0 < each <= longest})
    return Axis(now=len(now), values=values, at=resized, scale=scale_of(len(now), is_whole=True))


def _axis(
    now: Any, others: list[Any], hints: list[Any], at: Callable[[Request, Any], Request], *, is_whole: bool
) -> Axis:
    if isinstance(now, bool):
        return Axis(now=now, values=[not now], at=at)
    if scale := scale_of(now, is_whole=is_whole):
        return Axis(now=now, values=[scale.value(each) for each in _positions(scale, now, hints)], at=at, scale=scale)
    texts = [each for each in hints if isinstance(each, str) and each]
    # What a rule holds may be only the end of a value, or its start.
    parts = [each for each in texts if "@" in now and "." in each and (each[0] == "@" or "@" not in each)]
    made = (
        [f"{now.partition('@')[0]}@{each.lstrip('@')}" for each in (*parts, "elsewhere.example")] if "@" in now else []
    )
    known = [each for each in others if isinstance(each, str) and ("@" in each) == ("@" in now)]
    whole = [
        each for each in texts if each not in parts and (" " in now or not any(each in one != each for one in known))
    ]
    values = [each for each in distinct([*known[:6], *made, *whole[:4], *known[6:]]) if each != now][: MOST_VALUES + 2]
    return Axis(now=now, values=values if made or len(values) > len(whole) else [*values, _UNHEARD_OF], at=at)


def _positions(scale: Scale, now: Any, hints: list[Any]) -> list[int]:
    """Next to each value that it is compared with, and far enough either way to pass a limit that is worked out."""
    here = scale.position(now) or 0
    marks = [at for each in hints if (at := scale.position(each)) is not None and at != here][:MOST_VALUES]
    if scale.kind == "number":
        far = [here // 2, 2 * max([here, *marks]), sum(marks) + 10 * here, scale.unit]
        positions = [*far, *(at + step for at in marks for step in (-scale.unit, 0, scale.unit))]
        return sorted({here, *(at for at in positions if at > 0 or (0 in marks and at == 0) or here < 0)})
    hours = [60 * each for each in hints if type(each) is int and each <= 24]
    if scale.kind == "clock":
        return sorted({here, 0, DAY - 1, *(at for at in (*marks, *hours) if at < DAY)})
    day = DAY if scale.kind == "moment" else 1
    spans = [each + 1 for each in hints if is_number(each) and 3 < each < 400][:2]
    steps = [sign * day * int(days) for sign in (-1, 1) for days in (1, 2, 3, *spans, 40, 400)]
    of_day = [here - here % DAY + at + step for at in hours for step in (-60, 0, 60)] if day == DAY else []
    return sorted(
        {here, *(here + step for step in steps), *of_day, *(at + s * day for at in marks for s in (-1, 0, 1))}
    )
