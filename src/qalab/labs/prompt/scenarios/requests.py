"""Builds requests that a tool might take, about rows of the state and on behalf of their owners."""

from __future__ import annotations

import re
from collections.abc import AsyncIterator, Mapping, Sequence
from functools import partial
from itertools import islice
from random import Random
from typing import Any, NamedTuple

from qalab.core.json_data import leaves
from qalab.core.state import Change
from qalab.core.suite import Tool
from qalab.core.tool_names import name_words, own_words
from qalab.labs.prompt.ordering import interleaved
from qalab.labs.prompt.scenarios.arguments import Arguments, Parameter, combinations, likeness, parameters_of
from qalab.labs.prompt.scenarios.oracle import SESSION, Oracle, Request, is_session
from qalab.labs.prompt.scenarios.records import Records, Row, is_id_name, nouns
from qalab.labs.prompt.scenarios.users import User, Users
from qalab.policy.rules import Rule

TRIES = 60
"""Of arguments, for one row."""
IDLE_TRIES = 6
"""Calls that work and change nothing, after which the tool is taken to change nothing."""


class Shape(NamedTuple):
    """How to call a `tool`: with these `parameters`, of which one may be the `key` that names a row of a `table`."""

    tool: Tool
    parameters: tuple[Parameter, ...]
    key: Parameter | None = None
    table: str | None = None


class Requests:
    """Makes requests for the tools of one environment. The `seed` decides which rows they are about."""

    def __init__(
        self,
        records: Records,
        users: Users,
        oracle: Oracle,
        examples: Mapping[str, Sequence[dict[str, Any]]],
        seed: str,
    ) -> None:
        self._records, self._users, self._oracle, self._examples = records, users, oracle, examples
        self.arguments, self._seed = Arguments(records, examples), seed

    async def shape_of(self, tool: Tool) -> tuple[Shape, Request | None, bool]:
        """The likeliest shape in which the tool takes a call, such a call, and whether that changes the state."""
        shapes, idle = self._shapes(tool), list[tuple[Shape, Request]]()
        for shape in shapes:
            for request in self.examples(shape):
                if (done := await self._oracle.perform(request)).is_taken:
                    return shape, request, bool(done.effect)
        for shape in shapes:
            idle_before = len(idle)
            for row in self.rows(shape, 24 if shape is shapes[0] else 6):
                idle_here = 0
                async for request in self.about(shape, row, most=TRIES // 2):
                    if (done := await self._oracle.perform(request)).is_taken and done.effect:
                        return self._where_it_acted(shape, request, done.effect), request, True
                    if done.is_taken:
                        idle.append((shape, request))
                        if (idle_here := idle_here + 1) == IDLE_TRIES // 2:
                            break
                if len(idle) >= idle_before + IDLE_TRIES:
                    break
            if idle and not self._oracle.rules_of(tool) and all(each.is_required for each in parameters_of(tool)):
                break
        return (*idle[0], False) if idle else (shapes[0], None, False)

    def _where_it_acted(self, shape: Shape, request: Request, effect: Sequence[Change]) -> Shape:
        """The row that a call changed shows what its argument names, where the names did not or misled."""
        about = {rule.about for rule in self._oracle.rules_of(shape.tool)}
        plain = [each for each in shape.parameters if each.item.type != "object"]
        for each in [shape.key] if shape.key else sorted(plain, key=lambda each: each.name not in about):
            for _, value in leaves(request.arguments[each.name]):
                for row in filter(None, [request.subject, *self._records.named("id", value)]):
                    is_named = shape.key or (isinstance(value, str) and value == row.id)
                    if is_named and any(change.at[: len(row.place)] == row.place for change in effect):
                        return shape._replace(key=each, table=row.table)
        return shape

    def _shapes(self, tool: Tool) -> list[Shape]:
        """An optional argument is given only where a rule reads it, or the tool does nothing without."""
        rules = self._oracle.rules_of(tool)
        declared = [_as_ruled(each, rules) for each in parameters_of(tool)]
        ruled = {name for rule in rules for each in rule.expressions().values() for name in each.fields("args")}
        ruled |= {name for rule in rules for name in (rule.per, rule.about) if name}
        needed = tuple(each for each in declared if each.is_required or each.name in ruled)
        tables = {name: rows[0] for name, rows in self._records.tables.items() if rows[0].ids}
        keys = [
            (self._fit(tool, each, row), each, name)
            for each in needed
            if each.item.type in ("string", "integer", "") and not each.choices and not each.is_free_text
            for name, row in tables.items()
        ]
        keys.sort(key=lambda each: each[0], reverse=True)
        likely = [Shape(tool, needed, each, name) for fit, each, name in keys if fit[0]][:3]
        unlikely = [Shape(tool, needed, each, name) for fit, each, name in keys if not fit[0]][:6]
        first = likely[0] if likely else Shape(tool, needed)
        fuller = [first._replace(parameters=(*needed, each)) for each in declared if each not in needed][:4]
        looked_up = {each.name for lookup in self._oracle.lookups for each in parameters_of(lookup)}
        has_id = any(key and (is_id_name(key.name) or key.name in looked_up) for _, _, key, _ in unlikely[:1])
        rest = [*unlikely, Shape(tool, needed)] if has_id else [Shape(tool, needed), *unlikely]
        return [*likely, *fuller, *rest] if likely else [*rest, *fuller]

    def _fit(self, tool: Tool, parameter: Parameter, row: Row) -> tuple[bool, ...]:
        """How likely it is that this argument names the row of this table that the call is about."""
        in_name = bool(nouns(row.table) & nouns(tool.name))
        # A lookup that takes the same argument tells what that names.
        lookups = (each for each in self._oracle.lookups if any(p.name == parameter.name for p in parameters_of(each)))
        is_looked_up = any(nouns(row.table) & nouns(each.name) and not _lists(each) for each in lookups)
        by_name = max(likeness(parameter.name, row, cell) for cell in row.ids) >= 3
        is_id = is_id_name(parameter.name)
        is_user = any(user.row and user.row.table == row.table for user in islice(self._users.everyone(), 1))
        is_about = any(rule.about == parameter.name for rule in self._oracle.rules_of(tool))
        is_unnamed = not any(nouns(parameter.name) & nouns(table) for table in self._records.tables)
        is_likely = by_name or (is_unnamed and (is_looked_up or (is_id and in_name)))
        return (
            is_likely,
            is_about,
            row.parent is None or row.parent.is_entry,
            in_name,
            not is_user,
            is_id,
            not row.is_entry,
        )

    def examples(self, shape: Shape) -> list[Request]:
        requests = []
        for arguments in self._examples.get(shape.tool.name, ()):
            value = arguments.get(shape.key.name) if shape.key else None
            rows = self._records.tables[shape.table] if shape.table is not None else []
            row = next((row for row in rows if str(row.id) == str(value)), None)
            requests += [Request(tool=shape.tool, arguments=arguments, subject=row, user=u) for u in self.users_of(row)]
        return requests

    def rows(self, shape: Shape, count: int) -> Sequence[Row | None]:
        """Rows that differ in the fields that the rules read come first, and then those with the largest figure."""
        if shape.table is None:
            return [None] * min(count, 4)
        rows = list(self._records.tables[shape.table])
        Random(f"{self._seed}/{shape.tool.name}").shuffle(rows)
        expressions = [each for rule in self._oracle.rules_of(shape.tool) for each in rule.expressions().values()]
        read = {name for each in expressions for name in each.fields("record")}
        sample, groups = rows[:500], dict[tuple[Any, ...], list[Row]]()
        kinds = {name for name in read | {"status", "state"} if len(self._records.column(shape.table, name)) <= 8}
        kinds -= {cell.name for cell in rows[0].cells if self._records.named(cell.name, cell.value)}
        for row in sample:
            groups.setdefault(tuple(c.value for c in row.cells if len(c.path) == 1 and c.name in kinds), []).append(row)
        mixed = interleaved(groups.values())
        largest = (max(group, key=lambda row: row.room) for group in groups.values())
        return list(dict.fromkeys([*mixed[: len(groups)], *islice(largest, 4), *mixed]))[:count]

    def users_of(self, row: Row | None) -> Sequence[User | None]:
        linked = self._users.linked_to(row) if row else []
        return linked[:3] or list(islice(self._users.everyone(), 3)) or [None]

    async def options(self, shape: Shape, row: Row | None, user: User | None) -> dict[str, list[Any]]:
        signed_in = await self._oracle.signed_in(user) or []
        options = {}
        for each in shape.parameters:
            if each is shape.key and row:
                own = each.item.typed(max(row.ids, key=lambda cell: likeness(each.name, row, cell)).value)
                alike = [other.id for other in self.siblings(row)] if each.type == "array" else []
                options[each.name] = [[one] for one in (own, *alike)] if each.type == "array" else [own]
            elif is_session(each, signed_in):
                options[each.name] = [SESSION]
            else:
                options[each.name] = self.arguments.candidates(shape.tool, each, row, user.row if user else None)
        return options

    def siblings(self, row: Row) -> list[Row]:
        """Other rows of the same table and owner, for an argument that names several."""
        owner = self.users_of(row)[0]
        return [
            each
            for each in self._records.tables[row.table][:200]
            if each is not row and self.users_of(each)[0] is owner
        ]

    async def about(
        self, shape: Shape, row: Row | None, *, most: int = TRIES, user: User | None = None, skip: int = 0
    ) -> AsyncIterator[Request]:
        """Requests about one row, the likeliest first. `skip` passes over that many values of each free argument."""
        user = user or self.users_of(row)[0]
        options = await self.options(shape, row, user)
        if shape.key and shape.key.type == "array":
            options[shape.key.name] = options[shape.key.name][:1]
        free = {each.name for each in shape.parameters if each.type == "number" or (each.choices and row is None)}
        options = {name: (each[skip:] + each[:skip] if name in free else each) for name, each in options.items()}
        key = shape.key if shape.key and shape.key.type == "string" else None
        for arguments in islice(filter(partial(_names_each_once, key), combinations(options)), most):
            yield Request(tool=shape.tool, arguments=arguments, subject=row, user=user)


def _as_ruled(parameter: Parameter, rules: Sequence[Rule]) -> Parameter:
    """An argument of no declared type is a number if a rule reckons with it, and not with text."""
    name, sign = rf"\bargs\.{re.escape(parameter.name)}\b(?![.\[])", r"\s*(?:[<>]=?|[-+*/])\s*"
    sources = (source for rule in rules for source in (rule.when, rule.require) if source)
    if parameter.type or not any(re.search(rf"{name}{sign}[\w(]|[\w)]{sign}{name}", each) for each in sources):
        return parameter
    is_dated = not {"date", "day", "time", "start", "end", "at"}.isdisjoint(name_words(parameter.name))
    kind = "number" if "amount" in name_words(parameter.name) else "integer"
    return parameter if is_dated else parameter._replace(schema=parameter.schema | {"type": kind})


def _lists(tool: Tool) -> bool:
    """Whether it gives many rows, so that its argument is not the id of one."""
    return own_words(tool.name)[:1] in (["list"], ["search"]) or own_words(tool.name)[-1].endswith("s")


def _names_each_once(key: Parameter | None, arguments: dict[str, Any]) -> bool:
    """Nobody moves a thing from one place to the same place."""
    named = [(nouns(name), str(value)) for name, value in arguments.items() if isinstance(value, str | list)]
    return len(set(named)) == len(named) and (key is None or [*arguments.values()].count(arguments[key.name]) == 1)
