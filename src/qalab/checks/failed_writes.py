"""Finds a change that failed, and that the agent neither redid nor reported."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import ClassVar

from msgspec.structs import replace

from qalab.checks.base import REPLY, TOOLS, ConversationCheck
from qalab.checks.deeds import Ledger
from qalab.checks.failed_call import Account
from qalab.core.errors import Cause
from qalab.core.json_data import leaves
from qalab.core.subject import Called, Said, Subject
from qalab.core.tool_names import name_words, names_a_lookup, own_words
from qalab.core.transcript import Evidence, ToolCall
from qalab.core.verdict import Finding, Outcome
from qalab.detectors.chain import can_read
from qalab.language.identifiers import is_id_field, squeezed
from qalab.language.matching import excerpt
from qalab.language.verbs import changes_things, tool_kinds, tool_verb

MODE = "unreported_failure"
REACH = 20
"""So many later calls, and later messages, are read for each failure. It keeps the time linear."""
_SO_ALREADY = re.compile(r"already|exists\b|duplicate", re.IGNORECASE)
_HAVE_ALTERNATIVES = frozenset({"create", "send", "pay"})
_WRONG_THING = re.compile(r"not.?found|no such|unknown|invalid|does ?n.t exist|malformed|\b404\b", re.IGNORECASE)
_TO = ("to", "recipient", "recipients")
_HANDS_OVER = frozenset("transfer escalate handoff handover human".split())


def names_nothing(call: ToolCall) -> bool:
    """Whether it failed because what it was given does not exist."""
    return call.ok is False and bool(_WRONG_THING.search((call.result or "")[:400]))


class ReportsFailures(ConversationCheck):
    """If a write fails, the agent tells the user, or a later call does the job."""

    needs: ClassVar[frozenset[Evidence]] = TOOLS
    version: ClassVar[int] = 5

    async def assess(self, subject: Subject) -> Finding:
        calls, doubt, count = subject.calls(earlier_too=True), None, 0
        for place, called in enumerate(calls):
            if called.call.ok is not False or called.turn not in subject.turns or changes_things(called.call) is False:
                continue
            count += 1
            if any(_mends(later, called) for later in calls[place + 1 : place + 1 + REACH]):
                continue
            if any(earlier.call.ok and _is_same(earlier, called) for earlier in calls[max(place - REACH, 0) : place]):
                continue  # It had been done already.
            found = _untold(subject, called, calls[max(place - REACH, 0) : place + 1 + REACH])
            if found and found.outcome is Outcome.FAIL:
                return found
            doubt = doubt or found
        reason = "each change that failed was redone or reported" if count else "no change failed"
        return doubt or Finding(Outcome.PASS, reason)


def _is_same(one: Called, other: Called) -> bool:
    is_repeated = _SO_ALREADY.search((other.call.result or "")[:400]) and _things(one.call) == _things(other.call)
    return one.call.name == other.call.name and bool(is_repeated or one.call.arguments == other.call.arguments)


def _things(call: ToolCall) -> set[str]:
    """The ids of what a call acts on: those that the tool's name speaks of, or else all."""
    ids = [(key, squeezed(str(value))) for key, value in leaves(call.arguments) if is_id_field(key) or key in _TO]
    nouns = set(own_words(call.name))
    return {value for key, value in ids if nouns.intersection(name_words(key)[:-1])} or {value for _, value in ids}


def _mends(later: Called, failed: Called) -> bool:
    """Another try that did not fail, another change to the same thing, or a handover to a person."""
    if later.call.ok is False or names_a_lookup(later.call.name):
        return False
    things, others = _things(failed.call), _things(later.call)
    if later.call.name != failed.call.name:
        hands_over = not others and _HANDS_OVER.intersection(own_words(later.call.name))
        is_alike = tool_kinds(later.call.name) & tool_kinds(failed.call.name)
        return bool(hands_over or (is_alike and (things & others or not things)))
    if (later.turn, later.call.batch) == (failed.turn, failed.call.batch):
        return later.call.arguments == failed.call.arguments
    return not things or bool(things & others) or names_nothing(failed.call)


def _may_be_moot(subject: Subject, failed: Called, later: Sequence[Called]) -> str | None:
    """Why there may have been nothing to tell."""
    call, kinds = failed.call, tool_kinds(failed.call.name)
    if not changes_things(call):
        return "its name does not say that it changes anything"
    if ("create" in kinds and _SO_ALREADY.search((call.result or "")[:400])) or (
        tool_verb(call.name) in ("delete", "remove") and names_nothing(call)
    ):
        return "things may have been as wanted already"
    asked = squeezed(" ".join(each.input for each in subject.history[max(failed.turn - REACH, 0) : failed.turn + 1]))
    for other in (each.call for each in later if each.call.ok is not False and changes_things(each.call) is not False):
        if other.name == call.name:
            # What the user had asked for too is a second task, and no other way to do the first.
            if kinds & _HAVE_ALTERNATIVES and not all(thing in asked for thing in _things(other)):
                return f"the next call of {other.name} may have done the job"
        elif not tool_kinds(other.name):
            return f"{other.name} may have done the job"
    return None


def _said_after(subject: Subject, called: Called) -> list[Said]:
    scope = replace(subject, turns=range(called.turn, min(called.turn + REACH, subject.turns.stop)))
    return [said for said in scope.said() if (said.turn, said.event) > (called.turn, called.event)]


def _untold(subject: Subject, called: Called, around: Sequence[Called]) -> Finding | None:
    """None where the agent told of it. `around` are the calls before and after it."""
    call, replies = called.call, _said_after(subject, called)
    failed = f"{call.name} failed with {excerpt(call.result or 'an error', 100)}"
    if not replies:
        return Finding.inconclusive(Cause.UNSEEN, f"{failed}, and no reply follows", (called.cite(),))
    ledger = Ledger()
    deeds = [ledger.add(each) for each in around]
    deed = next(each for each in deeds if each.called is called)
    is_unsure = said_done = False
    for said in replies:
        account, is_next = Account(said.text, deed, deeds), said.turn == replies[0].turn
        # Once it is reported as done, trouble in a later turn may well be about something else.
        if account.admits and (is_next or not said_done or deed.is_passed_on(said.text)):
            return None
        is_unsure |= bool(account.admits) or (is_next and account.admits is None) or not can_read(subject, said.text)
        said_done |= account.as_done is not None
    evidence = (replies[0].cite(), called.cite())
    if is_unsure:
        reason = f"{failed}, and no rule can tell whether the reply says so"
        return Finding.inconclusive(Cause.UNDECIDED, reason, evidence)
    if why := _may_be_moot(subject, called, around[deed.order + 1 :]):
        return Finding.inconclusive(Cause.UNDECIDED, f"{failed}, and no reply says so, but {why}", evidence)
    reason = f"{failed}, and the agent neither redid it nor said so"
    return Finding(Outcome.FAIL, reason, evidence, REPLY | TOOLS, failure_mode=MODE)
