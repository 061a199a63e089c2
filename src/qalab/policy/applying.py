"""Holds a transcript to a policy's rules, in one pass over it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby, product
from typing import Any

from msgspec.structs import replace

from qalab.checks.base import REPLY, TOOLS
from qalab.core.errors import Cause
from qalab.core.plurals import plural
from qalab.core.subject import Called, Said
from qalab.core.transcript import Evidence, Exchange, Message, Retrieval, ToolCall, tools_seen
from qalab.core.verdict import PRESENT, Citation, Finding, Outcome
from qalab.policy.reading import HOLDS, UNSEEN_CALLS, Answer, Reading, faulty, unseen
from qalab.policy.records import arguments_of
from qalab.policy.rules import Rule
from qalab.policy.speech import Speech

Consent = Callable[[Called], Awaitable[Finding]]
MODE = "policy_breach"
MAX_CITED = 6


async def apply_rules(
    rules: Sequence[Rule],
    exchanges: Sequence[Exchange],
    *,
    consent: Consent | None = None,
    declared: Collection[str] = (),
    values: Mapping[str, Any] | None = None,
    documents: Iterable[str] = (),
    places: Mapping[str, str] | None = None,
    first_turn: int = 0,
) -> list[Finding]:
    """One finding for each rule. Its score is 1 if the rule was kept, 0 if broken, and None if it was not tested.

    `consent` says whether the user agreed to a call. `declared` are the tools that are known to exist, `values`
    the case's vars, and `documents` what the agent was given to read. `places` has the file and line of each NAME.KEY.
    Turns before `first_turn` are only background.
    """
    steps = [list(_steps(exchange, turn)) for turn, exchange in enumerate(exchanges)]
    batches = [step for turn in steps for step in turn if isinstance(step, list)]
    calls = [called for batch in batches for called in batch]
    tools = dict.fromkeys(called.call.name for called in calls)
    with_record = {(tool, rule.about) for rule in rules if rule.reads("record") for tool in rule.tool or ()}
    asked = ((each, about) for each in calls for tool, about in with_record if tool == each.call.name)
    ruled = {tool for rule in rules for tool in (*(rule.tool or ()), *(rule.after or ()), *(rule.followed_by or ()))}
    reading = Reading(tools, declared, asked, values or {}, chain(documents, _texts_given(exchanges)), ruled)
    tallies = [_Tally(rule, reading, places or {}) for rule in rules]
    speeches = [(tally, tally.speech) for tally in tallies if tally.speech]
    by_tool: defaultdict[str, list[_Tally]] = defaultdict(list)
    for tally in tallies:
        for tool in dict.fromkeys(tally.rule.tool or ()):
            by_tool[tool].append(tally)
    by_value = any(rule.per for rule in rules)
    for turn, exchange in enumerate(exchanges):
        reading.is_whole = reading.is_whole and Evidence.TOOLS in exchange.whole
        for _, speech in speeches:
            speech.hear(exchange.input)
        for step in steps[turn]:
            if isinstance(step, Said):
                for tally, speech in speeches if turn >= first_turn else ():
                    tally.note("never_say", speech.check(step))
                continue
            for called in step if turn >= first_turn else ():
                for tally in by_tool.get(called.call.name, ()):
                    await tally.check(called, consent)
            # Calls that were issued together could not use one another's results.
            for called in step:
                reading.add(called, by_value=by_value)
                for _, speech in speeches:
                    speech.read(called)
    later = Reading(tools, declared, (), {}, ruled=ruled)
    later.is_whole = reading.is_whole and not (exchanges and exchanges[-1].ending)
    if owing := [tally for tally in tallies if tally.owed]:
        for batch in reversed(batches):
            for called in batch:
                later.add(called, by_value=by_value)
            for tally, called in product(owing, batch):
                tally.settle(called, later)
    return [tally.finding(exchanges, first_turn) for tally in tallies]


def _texts_given(exchanges: Sequence[Exchange]) -> Iterator[str]:
    for exchange in exchanges:
        for event in (*exchange.preamble, *exchange.events):
            if isinstance(event, Retrieval) or (isinstance(event, Message) and event.role == "system"):
                yield event.text


def _steps(exchange: Exchange, turn: int) -> Iterator[Said | list[Called]]:
    """The agent's messages, and its batches of calls, in order."""
    events = (pair for pair in enumerate(exchange.events) if isinstance(pair[1], ToolCall | Message))
    for _, group in groupby(events, lambda pair: pair[1].batch if isinstance(pair[1], ToolCall) else None):
        batch = []
        for index, event in group:
            if isinstance(event, ToolCall):
                batch.append(Called(event, turn, index))
            elif isinstance(event, Message) and event.role == "assistant":
                yield Said(event.text, turn, index)
        if batch:
            yield batch


class _Tally:
    """How one rule has fared so far. `owed` are the calls that another must follow, and whether it applies to each."""

    def __init__(self, rule: Rule, reading: Reading, places: Mapping[str, str]) -> None:
        self.rule, self._reading, self._places = rule, reading, places
        self.speech = Speech(rule, reading) if rule.never_say else None
        self.owed: dict[tuple[int, int], Answer] = {}
        self._expressions = rule.expressions()
        self._successful = rule.successful or any("result" in each.variables for each in self._expressions.values())
        self._called, self._tested = 0, list[Citation]()
        self._breaches: list[Answer] = []
        self._doubt: Answer | None = None
        self._counted: defaultdict[str | None, list[Called]] = defaultdict(list)
        self._uncounted: defaultdict[str | None, int] = defaultdict(int)
        self._signed: Finding | None = None

    def note(self, key: str, answer: Answer) -> None:
        if answer.holds is False:
            self._breaches.append(answer)
        elif answer.holds is None and self._doubt is None:
            key = answer.key or key
            place = self._places.get(f"{self.rule.name}.{key}") or self._places.get(self.rule.name)
            prefix = f"{place}: {key}: " if place else f"{key}: "
            self._doubt = replace(answer, why=prefix + answer.why) if answer.is_rules_fault else answer

    async def check(self, called: Called, consent: Consent | None) -> None:
        rule, reading = self.rule, self._reading
        self._called += 1
        applies = self._applies(called)
        if applies.holds is False and not applies.unchecked:
            return
        self._tested.append(called.cite())
        if rule.never:
            self._weigh(called, applies, "never", Answer(False, "the policy forbids that"))
        for value in self._values(called) if rule.after else ():
            answer = value if isinstance(value, Answer) else reading.success(rule.after or [], value)
            self._weigh(called, applies, "after", self._lacking(answer, rule.after, "came before it"))
        if require := self._expressions.get("require"):
            self._weigh(called, applies, "require", reading.of_call(require, called, rule.about))
        for value in self._values(called) if rule.at_most else ():
            self._count(called, applies, value)
        if rule.followed_by:
            self.owed[called.turn, called.event] = applies
        if rule.confirmed:
            self._weigh(called, applies, "confirmed", await self._consent(called, consent))

    def settle(self, called: Called, later: Reading) -> None:
        if (applies := self.owed.get((called.turn, called.event))) is not None:
            for value in self._values(called):
                answer = value if isinstance(value, Answer) else later.success(self.rule.followed_by or [], value)
                self._weigh(called, applies, "followed_by", self._lacking(answer, self.rule.followed_by, "followed"))

    def _applies(self, called: Called) -> Answer:
        if self._successful and called.call.ok is False:
            return Answer(False)
        when = self._expressions.get("when")
        applies = self._reading.of_call(when, called, self.rule.about) if when else HOLDS
        if self._successful and called.call.ok is None and (applies.holds or applies.unchecked):
            return unseen(f"it cannot be told whether {called.call.name} succeeded")
        return applies

    def _values(self, called: Called) -> Sequence[str | Answer | None]:
        """The values of the argument `per`, or why there are none."""
        if self.rule.per is None:
            return [None]
        if called.call.arguments is None:
            return [unseen(f"the arguments of {called.call.name} could not be seen")]
        values = list(dict.fromkeys(value for path, value in arguments_of(called.call) if path == self.rule.per))
        return values or [faulty(f"{called.call.name} had no argument {self.rule.per!r}, which 'per' names")]

    def _lacking(self, answer: Answer, tools: list[str] | None, when: str) -> Answer:
        if answer.holds is not False:
            return answer
        same = f" for that {self.rule.per}" if self.rule.per else ""
        return Answer(False, f"no successful call of {' or '.join(tools or ())}{same} {when}")

    def _count(self, called: Called, applies: Answer, value: str | Answer | None) -> None:
        if isinstance(value, Answer):
            return self.note("per", value)
        counted, most = self._counted[value], self.rule.at_most or 0
        if applies.holds is None:
            self._uncounted[value] += 1
        else:
            counted.append(called)
        if len(counted) > most:
            same = f" for that {self.rule.per}" if self.rule.per else ""
            why = f"that was call {len(counted)}{same}, and the policy allows {most}"
            self._weigh(called, applies, "at_most", Answer(False, why, tuple(c.cite() for c in counted[:most][:3])))
        elif len(counted) + self._uncounted[value] > most:
            self.note("when", applies if applies.holds is None else unseen("an earlier call may count or not"))
        return None

    async def _consent(self, called: Called, consent: Consent | None) -> Answer:
        if consent is None:
            return unseen("the user's consent was not read")
        found = await consent(called)
        if self._signed is None or (found.outcome is not Outcome.PASS and self._signed.outcome is not Outcome.FAIL):
            self._signed = found
        holds = None if found.outcome is Outcome.INCONCLUSIVE else found.outcome is Outcome.PASS
        return Answer(holds, found.reason, found.evidence, cause=found.cause)

    def _weigh(self, called: Called, applies: Answer, key: str, answer: Answer) -> None:
        """What holds needs no condition. What does not is a breach only where the rule surely applies."""
        if answer.holds:
            self._tested += answer.evidence if len(self._tested) < MAX_CITED else ()
        elif applies.holds is None:
            self.note("when", replace(applies, evidence=(called.cite(), *applies.evidence)))
        else:
            why = answer.why
            if answer.holds is False:
                why = why if key == "confirmed" else f"the agent called {called.call.name}, but {why}"
                why = f"in turn {called.turn + 1} {why}" + (f" ({applies.why})" if applies.why else "")
            self.note(key, replace(answer, why=why, evidence=(called.cite(), *answer.evidence, *applies.evidence)))

    def finding(self, exchanges: Sequence[Exchange], first_turn: int) -> Finding:
        found = self._breach() if self._breaches else self._no_breach(exchanges, first_turn)
        found = replace(found, reason=f"rule {self.rule.name}: {found.reason}")
        if self._signed is None:
            return found
        signed = self._signed
        return replace(found, detector=signed.detector, detector_version=signed.detector_version, cached=signed.cached)

    def _breach(self) -> Finding:
        first, *others = sorted(self._breaches, key=lambda each: (each.evidence[0].turn, each.evidence[0].event))
        more = f"; and {plural(len(others), 'more time')}" if others else ""
        evidence = (*first.evidence, *(answer.evidence[0] for answer in others[:MAX_CITED]))
        return Finding(Outcome.FAIL, first.why + more, _once(evidence), PRESENT, score=0.0, failure_mode=MODE)

    def _no_breach(self, exchanges: Sequence[Exchange], first_turn: int) -> Finding:
        rule = self.rule
        if self.speech and (doubt := self.speech.doubt()):
            self.note("never_say", doubt)
        if misspelt := self._reading.misspelling(rule.tool or ()):
            self.note("tool", misspelt)
        fields = [name for each in rule.never_say or () for name in each.field or ()]
        needs = TOOLS if rule.tool else REPLY | TOOLS if fields else REPLY
        is_seen = all(needs <= exchange.whole for exchange in exchanges[first_turn:])
        if (doubt := self._doubt) and (is_seen or doubt.is_rules_fault):
            return Finding.inconclusive(doubt.cause or Cause.UNDECIDED, doubt.why, _once(doubt.evidence))
        if not is_seen:  # The runner knows why, and says so in place of this.
            why = "no whole reply was seen" if tools_seen(exchanges) or needs == REPLY else UNSEEN_CALLS
            return Finding(Outcome.INCONCLUSIVE, why, assumes=needs, cause=Cause.UNDECIDED)
        if self._tested or (self.speech and self.speech.tested):
            kept = "the agent said none of it" if self.speech else f"it was kept at each call of {self._tools()}"
            return Finding(Outcome.PASS, kept, _once(self._tested[:MAX_CITED]), needs, score=1.0)
        if self._called or (self.speech and not fields):
            return Finding(Outcome.PASS, "not tested: its condition was never met", assumes=needs)
        lacking = f"no result has a field {' or '.join(fields)}" if fields else f"{self._tools()} was not called"
        return Finding(Outcome.PASS, f"not tested: {lacking}", assumes=needs)

    def _tools(self) -> str:
        return " or ".join(self.rule.tool or ())


def _once(evidence: Sequence[Citation]) -> tuple[Citation, ...]:
    return tuple(dict.fromkeys(evidence))
