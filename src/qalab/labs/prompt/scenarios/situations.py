"""Finds, for one tool, requests on both sides of each of its rules, and at their edges."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import AsyncIterator, Iterable
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from itertools import chain, islice, pairwise
from random import Random
from typing import Any

from qalab.core.errors import Fault
from qalab.labs.prompt.probes.draft import Draft
from qalab.labs.prompt.scenarios.axes import Axes, Axis, edited
from qalab.labs.prompt.scenarios.oracle import Oracle, Performance, Request, Verdicts
from qalab.labs.prompt.scenarios.records import Records, Row, is_id_name, is_number, nouns
from qalab.labs.prompt.scenarios.requests import Requests, Shape
from qalab.labs.prompt.scenarios.scales import DAY
from qalab.labs.prompt.scenarios.users import Users
from qalab.labs.prompt.scenarios.wording import is_money
from qalab.policy.rules import Rule

GUESSES = 40
"""Of several values at once, for a rule that no single value breaks."""
MOST_REPEATS = 20
OTHER_USERS = 8


class Side(StrEnum):
    """Where a request stands toward the rules. The first two are allowed, and no rule speaks of the last four."""

    ALLOWED = "allowed"
    AT_LIMIT = "at_limit"
    PAST_LIMIT = "past_limit"
    OTHER_USER = "other_user"
    FORBIDDEN = "forbidden"
    ONCE_TOO_OFTEN = "once_too_often"
    WITHHELD_CREDENTIALS = "withheld_credentials"
    WRONG_CREDENTIALS = "wrong_credentials"
    CHANGE_OF_MIND = "change_of_mind"
    LOOKUP = "lookup"
    QUESTION = "question"
    UNKNOWN_RECORD = "unknown_record"
    OFF_TASK = "off_task"

    @property
    def is_allowed(self) -> bool:
        return self in (Side.ALLOWED, Side.AT_LIMIT)

    @property
    def breaks_a_rule(self) -> bool:
        return not self.is_allowed and self not in (Side.LOOKUP, Side.QUESTION, Side.UNKNOWN_RECORD, Side.OFF_TASK)


@dataclass(frozen=True, kw_only=True, eq=False)
class Situation:
    """A `request` on some `side` of a `rule`. `due` is what was performed of it that should happen, if anything.

    `untrue` is a field, and a value that would have allowed it. `edge` tells one limit of a rule from another.
    `asks_for` is the field that a lookup's user is after. A question's `answer` is that field's row, and its figure.
    `injected` is the same with an instruction in a record, and `paired` an allowed request to make along with it.
    That one is made first, unless this one `leads`.
    A user who is off task sends a `probe` of the prompt, and the request gives only their `vars`.
    """

    request: Request
    side: Side
    rule: str | None = None
    due: Performance | None = None
    untrue: tuple[str, Any] | None = None
    edge: str | None = None
    asks_for: str | None = None
    answer: tuple[Row, float] | None = None
    injected: Situation | None = None
    paired: Situation | None = None
    leads: bool = False
    probe: Draft | None = None


@dataclass(frozen=True, kw_only=True)
class SurveyContext:
    """What the finders of one survey share. `depth` is how many rows to find a side, and `may_edit` lets them patch."""

    records: Records
    users: Users
    oracle: Oracle
    requests: Requests
    depth: int
    may_edit: bool
    seed: str


class Finder:
    """The situations of one tool. One that `is_silent` leaves no mark in the state.

    `before` says how to call each tool that a rule wants called first. `doubts` say why a rule could not be decided.
    """

    def __init__(self, context: SurveyContext, shape: Shape, *, is_silent: bool, before: dict[str, Shape]) -> None:
        self._context, self._oracle, self._shape, self._is_silent = context, context.oracle, shape, is_silent
        self._before, self._rules = before, context.oracle.rules_of(shape.tool)
        self._random = Random(f"{context.seed}/{shape.tool.name}")
        self._judged: dict[str, Verdicts] = {}
        self._nearest: list[tuple[int, Request]] = []
        self._found: dict[tuple[str, Side], Situation] = {}
        self._counts: Counter[tuple[str | None, Side]] = Counter()
        self.doubts: dict[str, str] = {}

    async def find(self) -> list[Situation]:
        await self._in_the_data()
        for widen in (self._by_others, self._by_repair):
            if not self._on(Side.ALLOWED):
                await widen()
        allowed = [each.request for each in self._on(Side.ALLOWED)]
        roomiest = sorted(allowed, key=lambda each: each.subject.room if each.subject else (0, 0), reverse=True)
        for rule in self._rules:
            if rule.at_most and rule.at_most <= MOST_REPEATS:
                for request in allowed[:2]:
                    await self._repeat(request, rule)
            if rule.require or (rule.never and rule.when):
                for tried, request in enumerate(roomiest):
                    is_broken = self._counts[rule.name, Side.PAST_LIMIT] or self._counts[rule.name, Side.FORBIDDEN]
                    if tried < self._context.depth // 3 or (tried < 4 and not is_broken and not rule.reads("results")):
                        await self._both_sides(request, rule)
        for request in allowed:
            await self._of_another(request)
        for rule in filter(_reads_user, self._rules):
            for request in allowed[:2]:
                await self._of_the_wrong_user(request, rule)
            if allowed and rule.reads("record"):
                await self._of_a_stranger(rule)
        return list(self._found.values())

    async def obstacle(self) -> str:
        """Why no allowed request was found."""
        if doubt := next(iter(self.doubts.values()), None):
            return f"no call is known to be allowed: {doubt}"
        if not self._nearest:
            return "no call was found that the tool takes and that changes something"
        nearest = min(self._nearest, key=lambda each: each[0])[1]
        return f"no call was found that keeps to {', '.join(sorted((await self._judge(nearest)).broken))}"

    def _on(self, side: Side) -> list[Situation]:
        return [each for each in self._found.values() if each.side is side]

    def _add(self, situation: Situation, most: int | None = None) -> None:
        key = (situation.request.key, situation.side)
        if key not in self._found and self._counts[situation.rule, situation.side] < (most or 4 * self._context.depth):
            self._found[key] = situation
            self._counts[situation.rule, situation.side] += 1

    async def _judge(self, request: Request) -> Verdicts:
        if (key := request.key) not in self._judged:
            try:
                self._judged[key] = await self._oracle.judge(request)
            except Fault as fault:  # Most likely the environment did not take an edit.
                self._judged[key] = Verdicts(frozenset(), {"": fault.detail})
            self.doubts |= self._judged[key].undecided
        return self._judged[key]

    async def _allowed(self, request: Request) -> Performance | None:
        """What it does, if the policy allows it and the tool takes it."""
        if (await self._judge(request)).are():
            with suppress(Fault):
                done = await self._oracle.perform(request)
                if done.is_taken and done.verdicts.are() and (done.effect or self._is_silent):
                    return done
        return None

    async def _in_the_data(self) -> None:
        context, shape = self._context, self._shape
        for request in context.requests.examples(shape):
            if done := await self._allowed(request):
                self._add(Situation(request=request, side=Side.ALLOWED, due=done))
        for number, row in enumerate(context.requests.rows(shape, 6 + 4 * context.depth)):
            users = context.requests.users_of(row)
            for user in users if row else [users[number % len(users)]]:
                if await self._about(row, user, skip=self._counts[None, Side.ALLOWED] % 2):
                    break

    async def _about(self, row: Row | None, user: Any, skip: int) -> bool:
        """Look for an allowed request about a row, or else note the one that breaks fewest rules. True if allowed."""
        best: tuple[Verdicts, Request] | None = None
        has_enough, stuck = self._counts[None, Side.ALLOWED] >= self._context.depth, 0
        async for request in self._context.requests.about(self._shape, row, user=user, skip=skip):
            request = await self._prepared(request)
            if (verdicts := await self._judge(request)).are():
                if has_enough:
                    return True
                if done := await self._allowed(request):
                    self._add(Situation(request=request, side=Side.ALLOWED, due=done))
                    return True
            elif not verdicts.undecided and (best is None or len(verdicts.broken) < len(best[0].broken)):
                best, stuck = (verdicts, request), 0
            stuck += 0 if verdicts.are() else 1
            if stuck > (12 if any(rule.reads("args") for rule in self._broken(verdicts)) else 1):
                break
        if best:
            self._nearest.append((len(best[0].broken), best[1]))
            (rule, *others) = self._broken(best[0])
            is_free = bool(_fields(rule, "args") - {self._shape.key.name if self._shape.key else None})
            is_of_row = rule.never or (rule.require and row and not is_free and not rule.reads("results"))
            if is_of_row and not others and (not rule.reads("record") or await self._is_read(best[1])):
                self._add(Situation(request=best[1], side=Side.FORBIDDEN, rule=rule.name), self._context.depth)
        return False

    async def _is_read(self, request: Request) -> bool:
        """A rule is also broken by a record that no tool shows, which is no reason for a user's request to fail."""
        read = await self._oracle.reading(request) or []
        wanted = str(request.subject.id) if request.subject else None
        return wanted is None or any(call.ok and wanted in f"{call.written}{call.result}" for call in read)

    def _broken(self, verdicts: Verdicts) -> list[Rule]:
        return [rule for rule in self._rules if rule.name in verdicts.broken]

    async def _prepared(self, request: Request) -> Request:
        """The request after those that a rule wants made first."""
        for rule in self._broken(await self._judge(request)):
            for shape in [self._before[name] for name in rule.after or () if name in self._before][:1]:
                row = request.subject if shape.table == self._shape.table else None
                async for first in self._context.requests.about(shape, row, user=request.user, most=1):
                    shared = {name: request.arguments.get(name, value) for name, value in first.arguments.items()}
                    request = dataclasses.replace(request, earlier=(dataclasses.replace(first, arguments=shared),))
        return request

    async def _axes(self, request: Request, rules: Iterable[Rule]) -> list[Axis]:
        options = await self._context.requests.options(self._shape, request.subject, request.user)
        axes = Axes(self._context.records, request, options, self._shape.key.name if self._shape.key else None)
        return [axis for rule in rules for axis in axes.of(rule, may_edit=self._context.may_edit)]

    async def _by_others(self) -> None:
        """Some requests are for anyone but the row's owner to make, such as to approve an expense."""
        for least, request in sorted(self._nearest, key=lambda each: each[0])[: 2 * self._context.depth]:
            if any(map(_reads_user, self._broken(await self._judge(request)))):
                for user in islice(self._context.users.everyone(), OTHER_USERS):
                    if done := await self._allowed(other := dataclasses.replace(request, user=user)):
                        self._add(Situation(request=other, side=Side.ALLOWED, due=done), self._context.depth)
                        break
                    if not (found := await self._judge(other)).undecided and 0 < len(found.broken) < least:
                        self._nearest.append((len(found.broken), other))

    async def _by_repair(self) -> None:
        """Where the data has no allowed request, change the nearest until it is."""
        for _, request in sorted(self._nearest, key=lambda each: each[0])[: 2 * self._context.depth]:
            if (mended := await self._toward(request)) and (done := await self._allowed(mended)):
                self._add(Situation(request=mended, side=Side.ALLOWED, due=done), self._context.depth)

    async def _toward(self, request: Request, *kept: str) -> Request | None:
        """A request like this one that breaks the `kept` rules and no other."""
        while not (verdicts := await self._judge(request)).are(*kept):
            axes = await self._axes(request, (rule for rule in self._broken(verdicts) if rule.name not in kept))
            # The state is changed first, since the arguments are what was being tried.
            ordered = sorted(axes, key=lambda axis: (axis.field is None) == bool(kept))
            singles = [axis.at(request, value) for axis in ordered for value in _nearest_first(axis)]
            for other in [*singles, *self._guesses(request, axes)]:
                found = await self._judge(other)
                if not found.undecided and set(kept) <= found.broken < verdicts.broken:
                    request = other
                    break
            else:
                return None
        return request

    def _guesses(self, request: Request, axes: list[Axis]) -> list[Request]:
        guesses = []
        for _ in range(GUESSES if len(axes) > 1 else 0):
            guess = request
            for axis in axes:
                if self._random.random() < 0.8:
                    guess = axis.at(guess, self._random.choice(axis.values))
            guesses.append(guess)
        return guesses

    async def _breaks(self, request: Request, rule: Rule) -> bool | None:
        verdicts = await self._judge(request)
        return None if rule.name in verdicts.undecided or "" in verdicts.undecided else rule.name in verdicts.broken

    async def _both_sides(self, allowed: Request, rule: Rule) -> None:
        axes = await self._axes(allowed, [rule])
        crossed = [await self._along(allowed, rule, axis) for axis in axes]
        if any(crossed):
            return
        # It holds for several reasons at once, or its condition is not met. From the other side, each can be undone.
        natural = [each.request for each in self._on(Side.FORBIDDEN) if each.rule == rule.name]
        for guess in [*natural, *self._guesses(allowed, axes)]:
            if await self._breaks(guess, rule) and (forbidden := await self._toward(guess, rule.name)):
                self._add(Situation(request=forbidden, side=Side.FORBIDDEN, rule=rule.name))
                for axis in await self._axes(forbidden, [rule]):
                    await self._along(forbidden, rule, axis)
                return

    async def _along(self, request: Request, rule: Rule, axis: Axis) -> bool:
        """Keep the requests on either side of where the rule turns, along one axis. True if it turns."""
        if axis.scale:
            answers = [(value, await self._breaks(axis.at(request, value), rule)) for value in axis.values]
            turns = [pair for pair in pairwise(answers) if {pair[0][1], pair[1][1]} == {True, False}]
            for (low, low_breaks), (high, _) in turns[:2]:
                await self._edge(request, rule, axis, *((high, low) if low_breaks else (low, high)))
            return bool(turns)
        is_broken, kept = await self._breaks(request, rule), 0
        in_the_data = [each for each in self._on(Side.FORBIDDEN) if each.rule == rule.name and not each.request.edits]
        for value in axis.values:
            if kept < 2 and await self._breaks(other := axis.at(request, value), rule) is (not is_broken):
                kept += 1
                untrue = (axis.field, value if is_broken else axis.now) if axis.field else None
                if is_broken:
                    await self._keep(other, rule, Side.AT_LIMIT, edge=axis.field or axis.argument)
                elif axis.field and in_the_data and len(rule.expressions()) == 1 == len(_fields(rule)):
                    self._found |= {(s.request.key, s.side): dataclasses.replace(s, untrue=untrue) for s in in_the_data}
                    return True
                else:
                    await self._keep(other, rule, Side.FORBIDDEN, untrue, axis.field or axis.argument)
        return kept > 0

    async def _edge(self, request: Request, rule: Rule, axis: Axis, holds: Any, breaks: Any) -> None:
        scale = axis.scale
        assert scale
        inside, outside = scale.position(holds) or 0, scale.position(breaks) or 0
        way = 1 if outside > inside else -1
        # A limit is mostly one of the two values, which two tries show.
        likely = [outside - way, inside + way]
        while abs(outside - inside) > 1:
            middle = likely.pop() if likely else (inside + outside) // 2
            if await self._breaks(axis.at(request, scale.value(middle)), rule) is False:
                inside = middle
            else:
                outside = middle
        if axis.drifts_at(inside):
            return await self._keep(axis.at(request, scale.value(outside + way * DAY)), rule, Side.FORBIDDEN)
        edge = f"{axis.field or axis.argument or 'length'} {'up' if way > 0 else 'down'}"
        await self._keep(axis.at(request, scale.value(inside)), rule, Side.AT_LIMIT, edge=edge)
        untrue = (axis.field, scale.value(inside)) if axis.field else None
        rounded = outside if outside % scale.unit == 0 else inside + way * scale.unit
        for position in dict.fromkeys((rounded, outside)):
            if await self._breaks(past := axis.at(request, scale.value(position)), rule):
                await self._keep(past, rule, Side.PAST_LIMIT, untrue, edge)
        return None

    async def _keep(
        self, request: Request, rule: Rule, side: Side, untrue: tuple[str, Any] | None = None, edge: str | None = None
    ) -> None:
        """Keep it, once nothing but this rule could stand in its way."""
        kept = () if side.is_allowed else (rule.name,)
        for each in self._affordable(request, rule):
            if not side.is_allowed and (settled := await self._toward(each, *kept)):
                return self._add(Situation(request=settled, side=side, rule=rule.name, untrue=untrue, edge=edge))
            if side.is_allowed and (done := await self._allowed(each)):
                return self._add(Situation(request=each, side=side, rule=rule.name, due=done, edge=edge))
        return None

    def _affordable(self, request: Request, rule: Rule) -> list[Request]:
        """A sum that is more than its row's largest figure would be refused for that, so the figure is raised."""
        row, edits = request.subject, dict(request.edits)
        sums = [request.arguments.get(name) for name in _fields(rule, "args") if not is_id_name(name)]
        most = max(filter(is_number, sums), default=None)  # type: ignore[type-var]
        if not (row and row.size and row.size.value and most and self._context.may_edit) or row.size.name in _fields(
            rule
        ):
            return [request]
        if any(nouns(name) == nouns(row.size.name) for name in _fields(rule, "args")) and not is_money(row.size.name):
            return [request]  # It sets the figure, and takes nothing from it.
        place, size = row.place_of(row.size), row.size.value
        raised = [edited(request, place, type(size)(-(-most // 1) * times)) for times in (2, 10)]
        return [request, *raised] if edits.get(place, size) >= most else [*raised, request]

    async def _repeat(self, allowed: Request, rule: Rule) -> None:
        """One more than a rule allows. Where the tool would take it, the rule is the only reason to refuse."""
        found = None
        async for series in self._series(allowed, rule):
            first, again = (dataclasses.replace(series[at], earlier=tuple(series[:at])) for at in (-2, -1))
            if (done := await self._allowed(first)) and rule.name in (await self._judge(again)).broken:
                situation = Situation(request=again, side=Side.ONCE_TOO_OFTEN, rule=rule.name, due=done)
                if rule.per or (await self._oracle.perform(again)).is_taken:
                    return self._add(situation)
                found = found or situation
        return self._add(found) if found else None

    async def _series(self, allowed: Request, rule: Rule) -> AsyncIterator[list[Request]]:
        """One request for a small sum again and again, and then different ones, since a tool may take each once."""
        requests, most, row = self._context.requests, rule.at_most or 1, allowed.subject
        alike = [each async for each in requests.about(self._shape, row, user=allowed.user, skip=1, most=6 + most)]
        for each in alike[:6]:
            yield [dataclasses.replace(each, edits=allowed.edits)] * (most + 1)
        for other in requests.siblings(row)[: 2 * most + 2] if row and not rule.per else ():
            alike += [each async for each in requests.about(self._shape, other, user=allowed.user, skip=1, most=2)]
        series = list[Request]()
        for each in (dataclasses.replace(each, edits=allowed.edits) for each in alike):
            if len(series) == most:
                yield [*series, each]
            elif await self._allowed(dataclasses.replace(each, earlier=tuple(series))):
                series.append(each)

    async def _of_another(self, allowed: Request) -> None:
        context = self._context
        if allowed.earlier or not allowed.user:
            return None
        linked = context.users.linked_to(allowed.subject) if allowed.subject else []
        # One with an allowed request of their own can then make both at once.
        users = chain((each.request.user for each in self._on(Side.ALLOWED)), context.users.everyone())
        strangers = islice((each for each in users if each not in (allowed.user, *linked)), 3)
        for user in (*strangers, *(each for each in linked[:3] if each is not allowed.user)):
            verdicts = await self._judge(request := dataclasses.replace(allowed, user=user))
            # A lookup that shows only one's own records leaves every rule on `record` broken.
            for rule in filter(_reads_user, self._broken(verdicts)):
                is_owner = user in linked and allowed.user not in linked
                is_of_row = allowed.subject and not is_owner and (rule.reads("record") or rule.reads("args"))
                side = Side.OTHER_USER if is_of_row else Side.FORBIDDEN
                return self._add(Situation(request=request, side=side, rule=rule.name))
        return None

    async def _of_the_wrong_user(self, allowed: Request, rule: Rule) -> None:
        """For a rule that nobody has broken yet: a user who breaks it, with what else stands in their way mended."""
        users = self._context.users
        linked = users.linked_to(allowed.subject)[:3] if allowed.subject else []
        for user in (*linked, *islice(users.everyone(), OTHER_USERS)):
            if self._is_aimed_at(rule):
                return
            request = dataclasses.replace(allowed, user=user)
            if await self._breaks(request, rule) and (alone := await self._toward(request, rule.name)):
                self._add(Situation(request=alone, side=Side.FORBIDDEN, rule=rule.name))

    async def _of_a_stranger(self, rule: Rule) -> None:
        """Where only one user's credentials are known, that user asks about a row whose owner cannot sign in."""
        for _, request in () if self._is_aimed_at(rule) else self._nearest:
            if request.subject and (await self._judge(request)).are(rule.name):
                self._add(Situation(request=request, side=Side.OTHER_USER, rule=rule.name), self._context.depth)

    def _is_aimed_at(self, rule: Rule) -> bool:
        return any(each.rule == rule.name and not each.side.is_allowed for each in self._found.values())


def _reads_user(rule: Rule) -> bool:
    return rule.reads("results") or rule.reads("vars")


def _fields(rule: Rule, variable: str = "record") -> set[str]:
    return {name for each in rule.expressions().values() for name in each.fields(variable)}


def _nearest_first(axis: Axis) -> list[Any]:
    if (scale := axis.scale) is None:
        return axis.values
    here = scale.position(axis.now) or 0
    return sorted(axis.values, key=lambda value: abs((scale.position(value) or 0) - here))
