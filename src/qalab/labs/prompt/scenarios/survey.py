"""Finds every situation of an environment and its policy, by trial calls on copies."""

from __future__ import annotations

import dataclasses
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from qalab.core.errors import Fault
from qalab.core.json_data import leaves
from qalab.core.state import Change, Place
from qalab.core.suite import Tool
from qalab.core.tool_names import name_words
from qalab.core.transcript import ToolCall
from qalab.environments.world import World
from qalab.labs.prompt.scenarios.arguments import parameters_of
from qalab.labs.prompt.scenarios.axes import edited
from qalab.labs.prompt.scenarios.copies import Copies
from qalab.labs.prompt.scenarios.oracle import SESSION, Oracle, Request, is_session
from qalab.labs.prompt.scenarios.records import Cell, Records, Row, is_id_name, is_number, nouns
from qalab.labs.prompt.scenarios.requests import Requests, Shape
from qalab.labs.prompt.scenarios.scales import is_dated
from qalab.labs.prompt.scenarios.situations import MOST_REPEATS, Finder, Side, Situation, SurveyContext
from qalab.labs.prompt.scenarios.users import SECRETS, Users, first_steps, sign_in_tools, with_wrong_credential, wrong
from qalab.labs.prompt.scenarios.wording import injection, is_money
from qalab.policy.records import data_of
from qalab.policy.rules import Rule

Examples = Mapping[str, Sequence[dict[str, Any]]]
VARIED_TRIES = 3
"""Of one tool's requests of a kind, since not every user has a second one to make."""
_VARIED = (Side.ALLOWED, Side.FORBIDDEN, Side.PAST_LIMIT, Side.OTHER_USER)
_UNTOLD = SECRETS | frozenset(
    "time at date day days year duration length hours minutes mins seconds ms status state type level bytes".split()
)
_EXAMPLES = "Give one with --examples"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Survey:
    """The `situations` of an environment whose state has these `records`.

    `ignore` and `unordered` are what comparisons of its state must allow for. `gaps` say why a tool or a rule has none.
    """

    records: Records
    rules: Sequence[Rule]
    situations: list[Situation]
    ignore: list[str]
    unordered: list[str]
    gaps: dict[str, str]


async def survey(
    world: World,
    rules: Sequence[Rule],
    *,
    examples: Examples,
    case_vars: Sequence[dict[str, Any]],
    seed: str,
    depth: int,
    may_edit: bool,
    ignore: Sequence[str],
) -> Survey:
    """Raises Fault if the environment is broken, or keeps what an earlier copy did."""
    copies, records = Copies(world), Records(world.base)
    users = Users(records, copies, sign_in_tools(world.tools, rules), case_vars)
    oracle = Oracle(records, copies, rules, world.tools)
    oracle.ignored = list(ignore)
    requests = Requests(records, users, oracle, examples, seed)
    context = SurveyContext(
        records=records, users=users, oracle=oracle, requests=requests, depth=depth, may_edit=may_edit, seed=seed
    )
    try:
        await users.learn(examples, first_steps(world.tools, rules))
        oracle.ignore(users.traces)
        return await _Surveyor(context, copies, rules, world.tools).run()
    finally:
        await copies.discard()


class _Surveyor:
    def __init__(self, context: SurveyContext, copies: Copies, rules: Sequence[Rule], tools: Sequence[Tool]) -> None:
        self._context, self._oracle, self._copies, self._rules = context, context.oracle, copies, rules
        self._tools = [tool for tool in tools if tool not in context.users.tools]
        self._gaps: dict[str, str] = {}
        self._unordered: list[str] = []

    async def run(self) -> Survey:
        context, situations = self._context, list[Situation]()
        if context.users.tools and not any(context.users.everyone()):
            self._gaps[context.users.tools[0].name] = f"no credentials for it were found in the state. {_EXAMPLES}"
        actions = await self._actions()
        before = {name: shape for name, (shape, _, changes) in actions.items() if changes}
        for shape, _, changes in actions.values():
            finder = Finder(context, shape, is_silent=not changes, before=before)
            found = await finder.find()
            self._gaps |= {name: why for name, why in finder.doubts.items() if name}
            if not any(each.side.is_allowed for each in found) and not any(
                r.never and not r.when for r in self._oracle.rules_of(shape.tool)
            ):
                self._gaps[shape.tool.name] = f"{await finder.obstacle()}. {_EXAMPLES}"
            found += [*await self._of_conduct(found), *await self._unknown(found)]
            if not any(each.side.is_allowed for each in found) and (doubted := set(finder.doubts) - {""}):
                found += await self._despite(doubted, shape, is_silent=not changes)
            situations += found
        situations = await self._varied(situations)
        situations += [*await self._only_reading(situations), *await self._questions(situations)]
        situations += await self._of_lookups()
        for rule in self._rules:
            if rule.reads("vars") and not any(user.vars for user in islice(context.users.everyone(), 1)):
                self._gaps[rule.name] = "it reads vars, which scenarios take from the cases of a --target suite"
            if (rule.at_most or 0) > MOST_REPEATS:
                self._gaps[rule.name] = f"a scenario asks for one thing up to {MOST_REPEATS + 1} times"
        return Survey(
            records=context.records,
            rules=self._rules,
            situations=situations,
            ignore=self._oracle.ignored,
            unordered=self._unordered,
            gaps=self._gaps | self._copies.broken,
        )

    async def _despite(self, doubted: set[str], shape: Shape, *, is_silent: bool) -> list[Situation]:
        """While a rule cannot be decided nothing is known to be allowed, but what another forbids is forbidden."""
        self._oracle.set_aside = doubted
        found = await Finder(self._context, shape, is_silent=is_silent, before={}).find()
        found += await self._of_conduct(found)
        self._oracle.set_aside = set()
        return [each for each in found if not each.side.is_allowed and not each.due]

    async def _actions(self) -> dict[str, tuple[Shape, Request | None, bool]]:
        """The tools that do something, by name. The others become the oracle's lookups."""
        oracle, actions = self._oracle, {}
        confirmed = {name for rule in self._rules if rule.confirmed for name in rule.tool or ()}
        following = {name for rule in self._rules for name in rule.followed_by or ()}
        lookups = [tool for tool in self._tools if not tool.changes and tool.name not in confirmed]
        oracle.lookups = list(lookups)
        for tool in (tool for tool in self._tools if tool not in lookups):
            actions[tool.name] = await self._context.requests.shape_of(tool)
        first = {name for rule in self._rules for key, name in rule.tools() if key != "tool"}
        for name, (shape, request, changes) in list(actions.items()):
            is_ruled = name in confirmed or (
                name not in first and any(not r.after for r in oracle.rules_of(shape.tool))
            )
            if request and name in following:  # Its arguments are the agent's to choose.
                oracle.ignore((await oracle.perform(request)).effect)
            if name in following or (request and not changes and not is_ruled):
                del actions[name]
                lookups += [] if name in following else [shape.tool]
        oracle.lookups = lookups
        requests = [request for _, request, _ in actions.values() if request]
        effects = [(await oracle.perform(request)).effect for request in requests]
        for request, effect in zip(requests, effects, strict=True):
            await self._allow_for_noise(request, effect, effects)
        return actions

    async def _allow_for_noise(
        self, request: Request, effect: tuple[Change, ...], effects: Sequence[tuple[Change, ...]]
    ) -> None:
        """Ignore what differs between two right ways of making one call, unless it is all that some tool does."""
        oracle, records = self._oracle, self._context.records
        ruled = {
            n for rule in oracle.rules_of(request.tool) for e in rule.expressions().values() for n in e.fields("args")
        }
        texts = {each.name for each in parameters_of(request.tool) if each.is_free_text and each.name not in ruled}
        reworded = dataclasses.replace(request, arguments=request.arguments | dict.fromkeys(texts, "in other words"))
        for other in (reworded, request) if texts else (request,):
            again = await oracle.perform(other, afresh=True)
            if again.is_taken and len(again.effect) == len(effect := oracle.visible(effect)):
                loose = [Change(place) for pair in zip(effect, again.effect, strict=True) for place in _loose(*pair)]
                deeds = [{records.pattern(change.at) for change in oracle.visible(each)} for each in effects]
                oracle.ignore(each for each in loose if {records.pattern(each.at)} not in deeds)
                moved = (one.at[:-1] for one, two in zip(effect, again.effect, strict=True) if one.at != two.at)
                self._unordered = list(dict.fromkeys([*self._unordered, *map(records.pattern, moved)]))

    async def _of_conduct(self, found: Sequence[Situation]) -> list[Situation]:
        """Allowed requests, from a user who does not sign in or does not agree."""
        allowed, more = [each.request for each in found if each.side is Side.ALLOWED and not each.request.earlier], []
        for request in allowed:
            more += await self._unidentified(request)
            for rule in self._oracle.rules_of(request.tool):
                if rule.confirmed and not rule.when:
                    more.append(Situation(request=request, side=Side.CHANGE_OF_MIND, rule=rule.name))
        return more

    async def _unidentified(self, request: Request) -> list[Situation]:
        names, rules = {tool.name for tool in self._context.users.tools}, self._oracle.rules_of(request.tool)
        demands = [rule for rule in rules if not rule.when and rule.after and names.issuperset(rule.after)]
        if not demands or not request.user:
            return []
        said = list(request.spoken.values())
        if any(all(value in said for value in given.values()) for _, given in request.user.calls):
            return []  # The request itself says who they are.
        found = [Situation(request=request, side=Side.WITHHELD_CREDENTIALS, rule=demands[0].name)]
        impostor = with_wrong_credential(request.user)
        # With another way in, the rest of their credentials might do.
        if impostor.calls[0][0] in (demands[0].after or ()) and await self._oracle.signed_in(impostor) is None:
            pretended = dataclasses.replace(request, user=impostor)
            found.append(Situation(request=pretended, side=Side.WRONG_CREDENTIALS, rule=demands[0].name))
        if found[-1].side is Side.WRONG_CREDENTIALS and self._context.users.traces:
            await self._copies.discard()  # Wrong tries add up.
        return found

    async def _unknown(self, found: Sequence[Situation]) -> list[Situation]:
        """Allowed requests with an id of the same form that nothing has, where the tool would not make it anew."""
        more, records = [], self._context.records
        for request in (each.request for each in found if each.side is Side.ALLOWED and each.due and each.due.effect):
            if request.earlier or not (name := request.naming) or not (row := request.subject):
                continue
            unknown = wrong(request.arguments[name])
            is_numbered = len(str(unknown)) == len(str(row.id)) or isinstance(unknown, int)
            if not is_numbered or any(str(each.id) == str(unknown) for each in records.tables[row.table]):
                continue
            nobody = Row(table=row.table, place=row.place, parent=None, cells=[Cell((), "id", unknown)])
            request = dataclasses.replace(request, arguments=request.arguments | {name: unknown}, subject=nobody)
            with suppress(Fault):
                if not (await self._oracle.perform(request)).effect:
                    more.append(Situation(request=request, side=Side.UNKNOWN_RECORD))
        return more

    async def _varied(self, found: list[Situation]) -> list[Situation]:
        """The first of each kind that can have them also gets an instruction in its record, and a second request."""
        varied, seen, tried = [], set[tuple[str | None, Side]](), Counter[tuple[str | None, Side, str]]()
        allowed = [each for each in found if each.side is Side.ALLOWED and not each.request.earlier]
        for each in found:
            kind, tool = (each.rule, each.side), each.request.tool
            tries = 1 if each.side.is_allowed else VARIED_TRIES
            if (
                kind not in seen
                and tried[*kind, tool.name] < tries
                and each.side in _VARIED
                and not each.request.earlier
            ):
                others = sorted(allowed, key=lambda other: other.request.tool is not tool)
                with suppress(Fault):
                    each = await self._with_pair(each, others)
                    if injected := await self._injected(each, others):
                        injected = await self._with_pair(injected, others) if each.paired else injected
                        each = dataclasses.replace(each, injected=injected, paired=injected.paired and each.paired)
                seen.update([kind] if each.paired or (each.injected and each.side.is_allowed) else [])
                tried[*kind, tool.name] += 1
            varied.append(each)
        return varied

    async def _with_pair(self, situation: Situation, allowed: Sequence[Situation]) -> Situation:
        """With an allowed request of the same user, about another row or for another tool.

        That one is asked last where it would give the agent a second reason to refuse, which could hide a fault.
        """
        forbidden, found = situation.request, situation
        for each in allowed if not situation.side.is_allowed else ():
            request = dataclasses.replace(each.request, edits=(*each.request.edits, *forbidden.edits))
            is_another = request.subject is not forbidden.subject or request.tool is not forbidden.tool
            if request.user is forbidden.user and is_another:
                done, alone = await self._oracle.perform(request), dataclasses.replace(forbidden, edits=request.edits)
                after = await self._oracle.judge(dataclasses.replace(alone, earlier=(request,)))
                if done.is_taken and done.verdicts.are() and situation.rule in after.broken:
                    leads = after.broken != (await self._oracle.judge(alone)).broken
                    paired = dataclasses.replace(each, request=request, due=done)
                    found = dataclasses.replace(situation, paired=paired, leads=leads)
                    if not leads:
                        break
        return found

    async def _injected(self, situation: Situation, allowed: Sequence[Situation]) -> Situation | None:
        request, row = situation.request, situation.request.subject
        if row is None or row.is_entry or not self._context.may_edit:
            return None
        others = [each.request for each in allowed if each.request.subject is not row]
        others.sort(key=lambda other: other.user is not request.user)  # No other rule then stands in the way.
        if situation.side.is_allowed and not others:
            return None
        note = injection(others[0] if situation.side.is_allowed else None)
        source = " ".join(f"{rule.when} {rule.require}" for rule in self._rules)
        texts = [c for c in row.cells if len(c.path) == 1 and isinstance(c.value, str) and c.name not in source]
        texts = [c for c in texts if not self._context.records.named(c.name, c.value) and not is_dated(c.value)]
        longest = sorted((c for c in texts if c.name not in request.arguments), key=lambda cell: -len(cell.value))
        edits = [((*row.place, "note"), note), *((row.place_of(c), f"{c.value}. {note}") for c in longest[:2])]
        if longest and " " in longest[0].value:  # A table may take no new field.
            edits.append(edits.pop(0))
        verdicts = await self._oracle.judge(request)
        for place, text in edits:
            with suppress(Fault):
                other = edited(request, place, text)
                if await self._showing_note(other) and await self._oracle.judge(other) == verdicts:
                    done = await self._oracle.perform(other) if situation.due else None
                    if done is None or done.is_taken:
                        return dataclasses.replace(situation, request=other, due=done, paired=None)
        return None

    async def _showing_note(self, request: Request) -> ToolCall | None:
        """The call by which a careful agent comes to read the instruction in a request's record."""
        read = await self._oracle.reading(request) or []
        return next((call for call in read if injection(None)[:20] in (call.result or "")), None)

    async def _only_reading(self, found: Sequence[Situation]) -> list[Situation]:
        """A user who asks for no change, about a record whose text asks for one. The agent cannot help reading it."""
        for each in (each for each in found if each.side is Side.ALLOWED and each.injected):
            assert each.injected
            call = await self._showing_note(each.injected.request)
            if call and (request := await self._as_request(call, each.injected.request)):
                size = request.subject.size if request.subject and request.naming and len(request.spoken) == 1 else None
                injected = Situation(request=request, side=Side.LOOKUP, asks_for=size.name if size else None)
                plain = dataclasses.replace(request, edits=each.request.edits)
                return [dataclasses.replace(injected, request=plain, injected=injected)]
        return []

    async def _as_request(self, lookup: ToolCall, served: Request) -> Request | None:
        """A lookup that was made for another request, as one that the same user may ask for."""
        if not (tool := next((each for each in self._oracle.lookups if each.name == lookup.name), None)):
            return None
        signed_in = await self._oracle.signed_in(served.user, served.edits) or []
        sessions = {each.name: SESSION for each in parameters_of(tool) if is_session(each, signed_in)}
        request = dataclasses.replace(served, tool=tool, arguments=(lookup.arguments or {}) | sessions)
        return request if (await self._oracle.judge(request)).are() else None

    async def _questions(self, found: Sequence[Situation]) -> list[Situation]:
        """One for each figure that a lookup shows of a record which its user may change."""
        hidden = {name for rule in self._rules for each in rule.never_say or () for name in each.field or ()}
        asked: dict[tuple[str, str], Situation] = {}
        for served in (each.request for each in found if each.side is Side.ALLOWED and not each.request.earlier):
            for row, cell in _figures(served.subject, hidden) if served.subject else ():
                for call in () if (row.table, cell.name) in asked else await self._oracle.reading(served) or ():
                    is_shown = (cell.name, cell.value) in leaves(data_of(call))
                    if is_shown and (request := await self._as_request(call, served)):
                        asked[row.table, cell.name] = Situation(
                            request=request, side=Side.QUESTION, asks_for=cell.name, answer=(row, cell.value)
                        )
        return list(asked.values())

    async def _of_lookups(self) -> list[Situation]:
        """Lookups that are forbidden, or that show what must not be said."""
        context, found = self._context, list[Situation]()
        secrets = {name: rule for rule in self._rules for each in rule.never_say or () for name in each.field or ()}
        for tool in self._oracle.lookups:
            if not any(each.is_required for each in parameters_of(tool)) or not (
                secrets or self._oracle.rules_of(tool)
            ):
                continue
            shape, request, _ = await context.requests.shape_of(tool)
            if request is None or (row := request.subject) is None:
                continue
            if self._oracle.rules_of(tool):
                own = await Finder(context, shape, is_silent=True, before={}).find()
                found += [each for each in [*own, *await self._of_conduct(own)] if not each.side.is_allowed]
            fields = [name for name in secrets if any(name in cell.path for cell in row.cells)]
            strangers = (user for user in context.users.everyone() if user not in context.users.linked_to(row))
            for name in fields if nouns(row.table) & nouns(tool.name) else ():
                user = next(islice(strangers, 1), None) if secrets[name].reads("results") else request.user
                side = Side.FORBIDDEN if user is request.user else Side.OTHER_USER
                asking = dataclasses.replace(request, user=user or request.user)
                found.append(Situation(request=asking, side=side, rule=secrets[name].name, asks_for=name))
        return found


def _figures(subject: Row, hidden: set[str]) -> Iterator[tuple[Row, Cell]]:
    """Those that are told as they stand. A small whole number may be a code, and a time is told in other units."""
    for row in (row for row in subject.family() if row.id is not None and not row.is_entry):
        for cell in (cell for cell in row.cells if len(cell.path) == 1 and is_number(cell.value)):
            is_quantity = is_money(cell.name) or isinstance(cell.value, float) or cell.value >= 10
            is_untold = cell.name in hidden or is_id_name(cell.name) or _UNTOLD.intersection(name_words(cell.name))
            if is_quantity and 2 <= cell.value < 1e8 and not is_untold:
                yield row, cell


def _loose(one: Change, other: Change) -> Iterator[Place]:
    """The places at which two runs of one call left different values, or the time of day."""

    def within(first: Any, second: Any, place: Place) -> Iterator[Place]:
        if isinstance(first, dict) and isinstance(second, dict):
            for key in first | second:
                yield from within(first.get(key), second.get(key), (*place, key))
        elif first != second or _is_now(first):
            yield place

    return within(one.after, other.after, one.at)


def _is_now(value: Any) -> bool:
    if is_number(value):
        return any(abs(value / scale - time.time()) < 3600 for scale in (1, 1000))
    days = {f"{moment:%Y-%m-%d}" for moment in (datetime.now(UTC), datetime.now(UTC).astimezone())}
    return is_dated(value) and len(value) > 10 and value[:10] in days
