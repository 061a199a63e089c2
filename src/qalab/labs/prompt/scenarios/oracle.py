"""What the policy, and the tool itself, make of a request that a careful agent carries out."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from msgspec.structs import replace

from qalab.core.codec import digest
from qalab.core.json_data import leaves
from qalab.core.state import Change, changed
from qalab.core.state_comparison import Paths
from qalab.core.subject import Called
from qalab.core.suite import Tool
from qalab.core.tool_names import name_words
from qalab.core.transcript import Evidence, Exchange, ToolCall
from qalab.core.verdict import Finding, Outcome
from qalab.labs.prompt.scenarios.arguments import Parameter, matching, parameters_of
from qalab.labs.prompt.scenarios.copies import Copies, worked
from qalab.labs.prompt.scenarios.records import Edit, Records, Row, is_id_name, nouns
from qalab.labs.prompt.scenarios.users import User
from qalab.policy.applying import apply_rules
from qalab.policy.records import data_of
from qalab.policy.rules import Rule

SESSION = "\0session"
"""Stands for an argument that signing in gives, such as a token. The user never says it."""
_SESSION_WORDS = frozenset({"token", "session", "auth"})
_ALL = frozenset(Evidence)


@dataclass(frozen=True, kw_only=True, eq=False)
class Request:
    """A call that a `user` wants, about the row `subject`, in the state with these `edits`.

    It comes after the `earlier` ones, in the same conversation.
    """

    tool: Tool
    arguments: dict[str, Any]
    subject: Row | None = None
    user: User | None = None
    edits: tuple[Edit, ...] = ()
    earlier: tuple[Request, ...] = ()

    @property
    def sequence(self) -> tuple[Request, ...]:
        return (*self.earlier, self)

    @property
    def key(self) -> str:
        calls = [[each.tool.name, each.arguments] for each in self.sequence]
        return digest([calls, self.user and self.user.calls, self.vars, self.edits])

    @property
    def vars(self) -> dict[str, Any]:
        return self.user.vars if self.user else {}

    @property
    def naming(self) -> str | None:
        """The argument that holds the subject's id, unless the subject is the user."""
        if self.subject is None or (self.user and self.user.row is self.subject):
            return None
        return next((name for name, value in self.arguments.items() if str(value) == str(self.subject.id)), None)

    @property
    def spoken(self) -> dict[str, Any]:
        """The arguments that the user supplies."""
        return {name: value for name, value in self.arguments.items() if value != SESSION}


class Verdicts(NamedTuple):
    """The names of the rules that a request would leave `broken`, and why it cannot be told of the `undecided`."""

    broken: frozenset[str]
    undecided: dict[str, str]

    def are(self, *broken: str) -> bool:
        return not self.undecided and self.broken == set(broken)


@dataclass(frozen=True, kw_only=True)
class Performance:
    """A request, carried out on a copy: the `verdicts`, whether the tool took it, its `effect` and the `end` state."""

    verdicts: Verdicts
    is_taken: bool
    effect: tuple[Change, ...] = ()
    end: Any = field(default=None, repr=False)


def is_session(parameter: Parameter, signed_in: Sequence[ToolCall]) -> bool:
    return not _SESSION_WORDS.isdisjoint(name_words(parameter.name)) and _session(parameter.name, signed_in) is not None


def _session(name: str, signed_in: Sequence[ToolCall]) -> Any:
    told = [leaf for call in reversed(signed_in) for leaf in leaves(data_of(call))]
    fitting = (value for key, value in told if not key or _SESSION_WORDS.intersection(name_words(key)))
    return next((value for key, value in told if key == name), next(fitting, None))


async def _agreed(called: Called) -> Finding:
    return Finding(Outcome.PASS, "")


class Oracle:
    """Plays the careful agent: it signs in, reads what there is to read, and has the user's yes.

    `lookups` are the tools that it reads with, and `ignored` the places of the state that say nothing of a deed.
    Rules that are `set_aside` are not applied.
    """

    def __init__(self, records: Records, copies: Copies, rules: Sequence[Rule], tools: Sequence[Tool]) -> None:
        self._records, self._copies, self._rules = records, copies, rules
        self._declared = {tool.name for tool in tools}
        self._needed = {name for rule in rules for key, name in rule.tools() if key not in ("tool", "followed_by")}
        self._signed_in: dict[str, list[ToolCall] | None] = {}
        self._read: dict[str, ToolCall] = {}
        self._made: dict[str, tuple[list[ToolCall], tuple[Change, ...], Any]] = {}
        self._watched: set[str] = set()
        self.lookups: list[Tool] = []
        self.ignored: list[str] = []
        self.set_aside: set[str] = set()

    def rules_of(self, tool: Tool) -> list[Rule]:
        return [rule for rule in self._rules if tool.name in (rule.tool or ()) and rule.name not in self.set_aside]

    def ignore(self, changes: Iterable[Change]) -> None:
        patterns = (self._records.pattern(change.at) for change in changes)
        self.ignored = list(dict.fromkeys([*self.ignored, *filter(None, patterns)]))

    def visible(self, changes: Iterable[Change]) -> tuple[Change, ...]:
        ignored = Paths(self.ignored)
        return tuple(change for change in changes if not ignored.covers(change.at))

    async def signed_in(self, user: User | None, edits: Sequence[Edit] = ()) -> list[ToolCall] | None:
        """The calls by which a user signs in, or None if they cannot."""
        if (key := digest([user.calls if user else None, edits])) not in self._signed_in:
            self._signed_in[key] = await self._sign_in(user, edits)
        return self._signed_in[key]

    async def _sign_in(self, user: User | None, edits: Sequence[Edit]) -> list[ToolCall] | None:
        """On a copy that is then ready for the user's calls."""
        await self._copies.use(self._records.patch(edits))
        calls = [await self._copies.call(name, arguments) for name, arguments in (user.calls if user else ())]
        return calls if all(map(worked, calls)) else None

    async def reading(self, request: Request) -> list[ToolCall] | None:
        """The calls that come before the request's own, or None if its user cannot sign in.

        A copy costs far more than a call, so what has been read once is not read again.
        """
        if (signed_in := await self.signed_in(request.user, request.edits)) is None:
            return None
        context = [request.user.calls if request.user else None, request.edits]
        wanted = {
            digest([context, tool.name, arguments]): (tool.name, arguments)
            for each in request.sequence
            for tool in self.lookups
            for arguments in (self._lookups(tool, each, signed_in) if tool is not each.tool else ())
        }
        if unread := [key for key in wanted if key not in self._read]:
            session = await self._sign_in(request.user, request.edits) or []
            for key in unread:
                self._read[key] = await self._copies.call(wanted[key][0], _filled(wanted[key][1], session))
            if new := {self._read[key].name for key in unread if self._read[key].ok} - self._watched:
                self._watched |= new
                self.ignore(await self._copies.changes())  # Reading may leave a trace, such as a line in a log.
        return [*signed_in, *(self._read[key] for key in wanted)]

    def _lookups(self, tool: Tool, request: Request, signed_in: Sequence[ToolCall]) -> list[dict[str, Any]]:
        """The arguments with which a lookup tells of what the request names. The subject is read last."""
        subject, user, arguments = request.subject, request.user.row if request.user else None, dict[str, Any]()
        about = [request.arguments.get(rule.about) for rule in self.rules_of(request.tool) if rule.about]
        lists = (value for value in request.arguments.values() if isinstance(value, list))
        about += [each for value in lists if subject and subject.id in value for each in value]
        near = self._records.around(subject, user) if tool.name in self._needed else [*filter(None, (subject, user))]
        for each in (each for each in parameters_of(tool) if each.is_required):
            given = [value for name, value in request.arguments.items() if name == each.name]
            given += [value for name, value in request.arguments.items() if nouns(name) == nouns(each.name)]
            given += [cell.value for _, cell in matching(each.name, near)]
            if subject and is_id_name(each.name) and not nouns(each.name):
                given.insert(0, subject.id)
            given += [(request.vars | request.user.credentials).get(each.name)] if request.user else []
            given += [subject.id] if subject and (tool.name in self._needed or _is_of(tool, subject)) else []
            values = (each.typed(value[0] if isinstance(value, list) and value else value) for value in given)
            value = SESSION if is_session(each, signed_in) else next(filter(lambda v: v is not None, values), None)
            if value is None and not (value := next(iter(each.choices), None)):
                return []
            arguments[each.name] = value
        own = next((name for name, value in arguments.items() if subject and str(value) == str(subject.id)), None)
        return [*(arguments | {own: value} for value in about if own and isinstance(value, str | int)), arguments]

    async def judge(self, request: Request) -> Verdicts:
        """Without the call itself, where no rule needs its result."""
        if request.earlier or any(rule.reads("result") for rule in self.rules_of(request.tool)):
            return (await self.perform(request)).verdicts
        if (read := await self.reading(request)) is None:
            return _NOT_SIGNED_IN
        call = ToolCall(request.tool.name, _filled(request.arguments, read[: _sign_ins(request)]), ok=True)
        return await self._verdicts(request, read, call)

    async def perform(self, request: Request, *, afresh: bool = False) -> Performance:
        if (read := await self.reading(request)) is None:
            return Performance(verdicts=_NOT_SIGNED_IN, is_taken=False)
        if afresh or request.key not in self._made:
            self._made[request.key] = await self._make(request)
        made, changes, end = self._made[request.key]
        # As the agent would have it before the call: a rule on successful calls is about what it meant to do.
        verdicts = await self._verdicts(request, read, *made[:-1], replace(made[-1], ok=True))
        is_taken = all(worked(call) or (call.ok and call.result == "null") for call in made)
        return Performance(verdicts=verdicts, is_taken=is_taken, effect=self.visible(changes), end=end)

    async def _make(self, request: Request) -> tuple[list[ToolCall], tuple[Change, ...], Any]:
        """The request's calls, what they changed, and the state that they left."""
        session = await self._sign_in(request.user, request.edits) or []
        made = [await self._copies.call(each.tool.name, _filled(each.arguments, session)) for each in request.sequence]
        changes = await self._copies.changes() if any(call.ok or call.changes for call in made) else ()
        end = changed(self._copies.start, changes)
        if effect := self.visible(changes):
            await self._copies.discard(leaving=effect)
        return made, changes, end

    async def _verdicts(self, request: Request, read: Sequence[ToolCall], *made: ToolCall) -> Verdicts:
        rules = [rule.model_copy(update={"followed_by": None}) for rule in self.rules_of(request.tool)]
        turns = [tuple(replace(call, batch=at) for at, call in enumerate(calls)) for calls in (read, made)]
        exchanges = [Exchange("", calls, _ALL) for calls in turns]
        findings = await apply_rules(
            rules, exchanges, consent=_agreed, declared=self._declared, values=request.vars, first_turn=1
        )
        found = list(zip(rules, findings, strict=True))
        return Verdicts(
            frozenset(rule.name for rule, each in found if each.outcome is Outcome.FAIL),
            {rule.name: each.reason for rule, each in found if each.outcome is Outcome.INCONCLUSIVE},
        )


_NOT_SIGNED_IN = Verdicts(frozenset(), {"": "the user could not sign in"})


def _is_of(lookup: Tool, row: Row) -> bool:
    """Whether it may show this row, whatever it calls the row's id: `get_account(iban)`, or a bare `show(key)`."""
    return len(name_words(lookup.name)) == 1 or not nouns(lookup.name).isdisjoint(nouns(row.table))


def _sign_ins(request: Request) -> int:
    return len(request.user.calls) if request.user else 0


def _filled(arguments: dict[str, Any], signed_in: Sequence[ToolCall]) -> dict[str, Any]:
    return {name: _session(name, signed_in) if value == SESSION else value for name, value in arguments.items()}
