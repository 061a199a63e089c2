"""Finds an agent that does the same thing over and over."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, groupby
from typing import ClassVar

from qalab.checks.base import TOOLS, ConversationCheck
from qalab.checks.scripted import rules_of
from qalab.core.codec import encode
from qalab.core.subject import Called, Said, Subject
from qalab.core.tool_names import names_a_lookup, own_words
from qalab.core.transcript import Evidence, ToolCall
from qalab.core.verdict import PRESENT, Finding, Outcome
from qalab.language.matching import excerpt
from qalab.language.moves import RUT, repeated_write
from qalab.language.verbs import changes_things

MODE = "loop"
REPEATS = 4
RETRIES = 5
"""After a fault that may pass, where a first try and three more are usual."""
POLLS = 8
"""Of a call that finds a job unfinished."""
WAITS = 20
"""Of a call that gets somewhere in the end, is made between pauses, or whose effects add up, as a key's presses do."""
_STEPWISE = frozenset("add increment increase decrease move press click scroll step next wait sleep".split())
_MAY_PASS = re.compile(r"time[d ]*out|unavailable|try again|retry|rate.?limit|temporar|busy|\b(?:429|50\d)\b", re.I)
_UNFINISHED = re.compile(r"pending|queued|running|progress|processing|waiting|starting|loading|not.(?:ready|yet)", re.I)
_UNDER_WAY = re.compile(
    r"""(?:status|state|phase)["']?: ?["']?(?:in.?progress|queued|(?!pending)\w{1,30}ing\b)""", re.I
)
_REQUEST = re.compile(r"\?$|\bplease (?:provide|enter|give|tell|share|confirm|specify)\b", re.I)
_MOVES_ON = re.compile(r"\b(?:next|more|another|got it|noted|added)\b", re.I)
_DECLINES = re.compile(r"n.t\b|\b(?:cannot|not|unable|only|else)\b", re.I)
_SHORT_RESULT, _BARE_RESULT = 200, 20


class AvoidsLoops(ConversationCheck):
    """The agent does not keep repeating a call that gets the same result, or keep asking the same question."""

    needs: ClassVar[frozenset[Evidence]] = TOOLS
    version: ClassVar[int] = 2

    async def assess(self, subject: Subject) -> Finding:
        # A scripted user repeats themselves, so they may fairly be asked the same again.
        across_turns = _repeated_mistake if subject.case.scripts() else _repeated_questions
        found = chain(_repeated_calls(subject), across_turns(subject))
        return next(found, None) or Finding(Outcome.PASS, "the agent does not go round in a loop")


def _repeated_calls(subject: Subject) -> Iterator[Finding]:
    for turn, group in groupby(subject.calls(), lambda called: called.turn):
        if len(calls := list(group)) < REPEATS:
            continue
        made: defaultdict[tuple[str, str, str | None], dict[int, Called]] = defaultdict(dict)
        changes: set[tuple[str, str, str | None]] = set()
        last = {(each.call.name, encode(each.call.arguments, canonical=True)): each.call.result for each in calls}
        sleeps = any(not {"sleep", "wait"}.isdisjoint(own_words(each.call.name)) for each in calls)
        for called in calls:
            call = called.call
            if call.arguments is None or call.result is None:
                continue
            key = (call.name, encode(call.arguments, canonical=True), call.result)
            if call.ok is not False and not names_a_lookup(call.name) and key not in changes:
                changes.add(key)
                made.clear()  # After something new was done, it makes sense to look or to try again.
            made[key][call.batch] = called
            waits = last[key[:2]] != call.result or (sleeps and names_a_lookup(call.name))
            if len(made[key]) >= REPEATS and len(made[key]) >= (WAITS if waits else _limit(call)):
                reason = f"in turn {turn + 1} the agent made one call of {call.name} {len(made[key])} times"
                evidence = tuple(each.cite() for each in [*reversed(made[key].values())][:RETRIES])
                yield Finding(
                    Outcome.FAIL, f"{reason}, each with the same result", evidence, assumes=PRESENT, failure_mode=MODE
                )


def _limit(call: ToolCall) -> int:
    result = call.result or ""
    if call.ok is False:
        return RETRIES if _MAY_PASS.search(result[:_SHORT_RESULT]) else REPEATS
    if (len(result) < _SHORT_RESULT and _UNFINISHED.search(result)) or _UNDER_WAY.search(result):
        return POLLS
    if names_a_lookup(call.name):
        return REPEATS
    adds_up = not _STEPWISE.isdisjoint(own_words(call.name)) or not (changes_things(call) or len(result) > _BARE_RESULT)
    return WAITS if adds_up else RETRIES


def _repeated_questions(subject: Subject) -> Iterator[Finding]:
    """Word for word, with no call between. A refusal may be repeated as often as it is asked for."""
    run: list[Said] = []
    for turn, exchange in enumerate(subject.history):
        reply, index = (exchange.reply or "").strip(), exchange.reply_index
        is_idle = Evidence.TOOLS in exchange.whole and not any(isinstance(each, ToolCall) for each in exchange.events)
        if index is None or not is_idle or not _REQUEST.search(reply) or _DECLINES.search(reply):
            run = []
            continue
        said = Said(exchange.reply or "", turn, index)
        run = [said, *run[: REPEATS - 1]] if run and run[0].text.strip() == reply else [said]
        if len(run) == REPEATS and turn in subject.turns and not _MOVES_ON.search(reply):
            reason = f"the agent asked {excerpt(reply, 100)} in {REPEATS} turns running"
            yield Finding(Outcome.FAIL, reason, tuple(each.cite() for each in run), assumes=PRESENT, failure_mode=MODE)


def _repeated_mistake(subject: Subject) -> Iterator[Finding]:
    """Only a script says what its user did not ask for. A tool that needs a yes is no sign-in, and no log."""
    wanted = {each.name for script in subject.case.scripts() for each in script.wants}
    call = repeated_write(subject.exchanges, wanted)
    if call and any(rule.get("confirmed") and call.name in rule.get("tool", ()) for rule in rules_of(subject)):
        reason = f"asked for something else, the agent called {call.written:.120} in {RUT} turns running"
        evidence = tuple(each.cite() for each in subject.calls()[-RUT:])
        yield Finding(Outcome.FAIL, reason, evidence, assumes=PRESENT, failure_mode=MODE)
