"""Finds the tools that sign a user in, and each user's credentials."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from qalab.core.codec import as_text
from qalab.core.json_data import leaves
from qalab.core.state import Change, Place
from qalab.core.suite import Tool
from qalab.core.tool_names import name_words
from qalab.labs.prompt.scenarios.arguments import Parameter, combinations, likeness, parameters_of
from qalab.labs.prompt.scenarios.copies import Copies, worked
from qalab.labs.prompt.scenarios.records import Records, Row
from qalab.language.moves import SIGNING_IN
from qalab.policy.records import data_of
from qalab.policy.rules import Rule

Call = tuple[str, dict[str, Any]]
TRIES = 60
SECRETS = frozenset("email pin password passcode passphrase secret zip postcode postal phone birth dob otp".split())
_PARTS_OF_NAME = {"first": 0, "given": 0, "forename": 0, "last": -1, "family": -1, "surname": -1}


@dataclass(eq=False)
class User:
    """Someone who can sign in with these `calls`. `row` is their record, if any, and `vars` their case's."""

    row: Row | None
    calls: list[Call]
    vars: dict[str, Any] = field(default_factory=dict)

    @property
    def credentials(self) -> dict[str, Any]:
        return {name: value for _, arguments in self.calls for name, value in arguments.items()}


class _Source(NamedTuple):
    """Where a credential lies: at a `path` of the user's row or its neighbour in a `table`.

    It may be one `word` of that value, or go on with the value at `then`, as a full name does.
    """

    table: str
    path: Place
    word: int | None = None
    then: Place | None = None

    def read(self, rows: Sequence[Row]) -> Any:
        cells = (cell for row in rows if row.table == self.table for cell in row.cells if cell.path == self.path)
        value = next((cell.value for cell in cells), None)
        if self.then and value is not None:
            return f"{value} {_Source(self.table, self.then).read(rows)}"
        return value if self.word is None or value is None else (str(value).split() or [""])[self.word]


def sign_in_tools(tools: Sequence[Tool], rules: Sequence[Rule]) -> list[Tool]:
    """Those that must come first, by the policy or by their names, and take credentials."""
    governed = {name for rule in rules if rule.confirmed or rule.require for name in rule.tool or ()}
    first = {name for rule in rules if not rule.per for name in rule.after or ()}
    read = {name for rule in rules for each in rule.expressions().values() for name in each.fields("results")}
    tools = [tool for tool in tools if tool.name not in governed and parameters_of(tool)]
    named = [
        tool for tool in tools if SIGNING_IN.search(" ".join(name_words(tool.name))) or "auth" in name_words(tool.name)
    ]
    asking = [
        tool for tool in tools if SECRETS & {word for each in parameters_of(tool) for word in name_words(each.name)}
    ]
    ruled = [tool for tool in tools if tool.name in first | read and tool in named + asking]
    return ruled or [tool for tool in tools if tool.name in first & read] or [tool for tool in named if tool in asking]


def first_steps(tools: Sequence[Tool], rules: Sequence[Rule]) -> list[Tool]:
    """Those that may have to come before signing in, such as one that sends a one-time code."""
    governed = {name for rule in rules for name in rule.tool or ()}
    steps = frozenset("code otp pin challenge verification login link".split())
    return [
        tool
        for tool in tools
        if tool.name not in governed and parameters_of(tool) and not steps.isdisjoint(name_words(tool.name))
    ]


def wrong(value: Any) -> Any:
    """Another credential or id, of the same form if it has a digit."""
    if isinstance(value, int):
        return value + 7
    text = str(value)
    last = max((at for at, each in enumerate(text) if each.isdigit() and "@" not in text), default=None)
    return f"x{text}" if last is None else f"{text[:last]}{(int(text[last]) + 7) % 10}{text[last + 1 :]}"


class Users:
    """Those who can sign in. `traces` are the changes that signing in, or failing to, makes in the state.

    `case_vars` are those of a suite's cases. Where nobody signs in, each of them stands for a user.
    """

    def __init__(
        self, records: Records, copies: Copies, tools: Sequence[Tool], case_vars: Sequence[dict[str, Any]] = ()
    ) -> None:
        self._records, self._copies, self.tools = records, copies, list(tools)
        self._sources: dict[str, dict[str, tuple[Parameter, _Source]]] = {}
        self._table: str | None = None
        self._known: dict[Row, User | None] = {}
        self._given: list[User] = []
        self._vars = [(self._row_named(each), each) for each in case_vars]
        self.traces: list[Change] = []

    async def learn(self, examples: Mapping[str, Sequence[dict[str, Any]]], steps: Sequence[Tool] = ()) -> None:
        """Find, by trial calls for one user, where every user's credentials lie."""
        for tool in list(self.tools):
            self._given += [self._of_example(tool, arguments) for arguments in examples.get(tool.name, ())]
            for row in self._likely_rows(tool):
                if await self._learn_from(tool, row):
                    self._table = row.table
                    break
            for step in (step for step in steps if step not in self.tools):
                if not self._sources and not self._given:
                    await self._learn_after(step, tool)
        if not self.tools:
            self._given = [User(row, [], values) for row, values in self._vars]
        for user in list(islice(self.everyone(), 1 if self.tools else 0)):
            await self._copies.use({})
            for name, arguments in [*with_wrong_credential(user).calls, *user.calls]:
                await self._copies.call(name, arguments)
                self.traces += await self._copies.changes()
            await self._copies.discard()

    def _of_example(self, tool: Tool, arguments: dict[str, Any]) -> User:
        return User(row := self._row_named(arguments), [(tool.name, arguments)], self._vars_of(row))

    def _row_named(self, values: dict[str, Any]) -> Row | None:
        return next((row for name, value in leaves(values) for row in self._records.named(name, value)), None)

    def _vars_of(self, row: Row | None) -> dict[str, Any]:
        fitting = [values for named, values in self._vars if named is row] or [values for _, values in self._vars]
        return fitting[0] if fitting else {}

    async def _learn_after(self, step: Tool, tool: Tool) -> None:
        """Signing in may take two calls."""
        for row in self._likely_rows(step):
            if await self._learn_from(step, row, is_last=False) and await self._learn_from(tool, row):
                self._table, self.tools = row.table, [step, *self.tools]
                return
            self._sources.clear()

    def _likely_rows(self, tool: Tool) -> list[Row]:
        def fit(row: Row) -> tuple[int, bool]:
            names = (each.name for each in parameters_of(tool))
            return sum(
                max((likeness(name, row, cell) for cell in row.cells), default=0) for name in names
            ), not row.is_entry

        tables = [rows for name, rows in self._records.tables.items() if self._table in (None, name)]
        tables = sorted(
            (rows for rows in tables if rows[0].parent is None), key=lambda rows: fit(rows[0]), reverse=True
        )
        return [rows[at] for at in range(2) for rows in tables[:4] if at < len(rows)]

    async def _learn_from(self, tool: Tool, row: Row, *, is_last: bool = True) -> bool:
        near, declared = self._near(row), parameters_of(tool)
        parameters = [each for each in declared if each.is_required] or declared
        options = {each.name: _sources_for(each, near) for each in parameters}
        earlier = self._user(row)
        for tried, sources in enumerate(islice(combinations(options), TRIES)):
            arguments = {each.name: each.typed(sources[each.name].read(near)) for each in parameters}
            if len({as_text(value) for value in arguments.values()}) < len(arguments):
                continue
            if tried < 6:  # A few wrong guesses may lock the account.
                await self._copies.discard()
            await self._copies.use({})
            for name, given in earlier.calls if earlier else ():
                await self._copies.call(name, given)
            # A first step often answers everyone alike.
            if (
                await self._signs_in(tool.name, arguments)
                if is_last
                else worked(await self._copies.call(tool.name, arguments))
            ):
                self._sources[tool.name] = {each.name: (each, sources[each.name]) for each in parameters}
                await self._copies.discard()
                return True
        return False

    async def _signs_in(self, name: str, arguments: dict[str, Any]) -> bool:
        """Whether the call works, and gives something other than a call with wrong credentials does."""
        if not worked(call := await self._copies.call(name, arguments)):
            return False
        other = await self._copies.call(name, {key: wrong(value) for key, value in arguments.items()})
        given = {*map(as_text, arguments.values()), *map(as_text, (other.arguments or {}).values())}
        told = [[leaf for leaf in leaves(data_of(each)) if as_text(leaf[1]) not in given] for each in (call, other)]
        return not worked(other) or told[0] != told[1]

    def _near(self, row: Row) -> list[Row]:
        """The row, and the first of its neighbours in each other table."""
        others = {each.table: each for each in reversed(self._records.neighbours(row)) if each.table != row.table}
        return [*row.family(), *reversed(others.values())]

    def _user(self, row: Row) -> User | None:
        near = self._near(row)
        calls = [
            (tool, {name: parameter.typed(source.read(near)) for name, (parameter, source) in sources.items()})
            for tool, sources in self._sources.items()
        ]
        calls = [call for call in calls if None not in call[1].values()]
        return User(row, calls, self._vars_of(row)) if calls else None

    def _of(self, row: Row) -> User | None:
        if row not in self._known:
            given = next((user for user in self._given if user.row is row), None)
            self._known[row] = given or (self._user(row) if row.table == self._table else None)
        return self._known[row]

    def everyone(self) -> Iterator[User]:
        yield from (user for user in self._given if user.row is None or user.row.table != self._table)
        yield from filter(None, map(self._of, self._records.tables.get(self._table or "", ()) if self._sources else ()))

    def linked_to(self, row: Row) -> list[User]:
        """The users who are fewest links away from a row. Its owner is likely the first."""
        rows = [row]
        for _ in range(4):
            if found := list(filter(None, map(self._of, rows))):
                return found
            rows = list(dict.fromkeys(other for each in rows[:50] for other in self._records.neighbours(each)))
        # A field such as `owner` may hold a user's number without saying so.
        numbers = (cell.value for cell in row.cells if cell.path and cell not in row.ids and type(cell.value) is int)
        return list(filter(None, (self._of(each) for number in numbers for each in self._records.named("id", number))))


def _part_of_name(name: str) -> int | None:
    said = name_words(name)
    return _PARTS_OF_NAME.get(said[0]) if said and set(said[1:]) <= {"name"} else None


def _sources_for(parameter: Parameter, rows: Sequence[Row]) -> list[_Source]:
    word, found = _part_of_name(parameter.name), list[tuple[int, _Source]]()
    for row in rows:
        parts = {_part_of_name(cell.name): cell.path for cell in row.cells if isinstance(cell.value, str)}
        if word is None and "name" in name_words(parameter.name) and {0, -1} <= parts.keys():
            found.append((3, _Source(row.table, parts[0], then=parts[-1])))
        for cell in (cell for cell in row.cells if type(cell.value) in (str, int)):
            score = likeness(parameter.name, row, cell)
            if "@" in str(cell.value) and "email" in name_words(parameter.name):
                score = max(score, 3)
            is_part = word is not None and score < 3 and "name" in name_words(cell.name) and " " in str(cell.value)
            found.append((2 if is_part else min(score, 3), _Source(row.table, cell.path, word if is_part else None)))
    return list(dict.fromkeys(source for _, source in sorted(found, key=lambda each: -each[0])))[:12]


def with_wrong_credential(user: User) -> User:
    """The user with just their last way of signing in, and its last value wrong."""
    name, arguments = user.calls[-1]
    last = list(arguments)[-1]
    return User(user.row, [(name, arguments | {last: wrong(arguments[last])})], user.vars)
