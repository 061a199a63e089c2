"""Holds the reply's figures, links and quotations against the agent's sources, with no model."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import ClassVar, get_args

from msgspec.structs import replace

from qalab.checks.backing import Backing, Kind, Unbacked
from qalab.checks.base import REPLY, TOOLS, ConversationCheck
from qalab.config.capabilities import capabilities_of
from qalab.config.forms import Several
from qalab.core.errors import Cause
from qalab.core.subject import Said, Subject
from qalab.core.transcript import Evidence, Retrieval, ToolCall
from qalab.core.verdict import PRESENT, Finding, Outcome
from qalab.detectors.chain import can_read
from qalab.language.matching import Span

MODE = "invented_fact"
MAX_CITED = 5
CLEAR_CUT = frozenset(get_args(Kind)) - {"time", "number"}
"""The kinds that other checks take from this one. They leave times and plain numbers to a model."""

_Found = list[tuple[Said, Unbacked]]


class FactsInContext(ConversationCheck):
    """Each figure, date, link, address, phone number and quotation that the agent asserts is in its sources."""

    version: ClassVar[int] = 8
    value: Several[Kind] | None = None

    async def assess(self, subject: Subject) -> Finding:
        found = unbacked_by_turn(subject, self.value or get_args(Kind))
        unbacked = [(said, fact) for said, fact in found if fact.weight != "excused"]
        invented = [(said, fact) for said, fact in unbacked if _is_sure(subject, said, fact)]
        finding = finding_on(subject, invented or unbacked)
        if invented or finding.outcome is not Outcome.FAIL:
            return finding
        reason = f"{finding.reason}, but may be worked out from them, or be common knowledge"
        return Finding.inconclusive(Cause.UNDECIDED, reason, finding.evidence)


def _is_sure(subject: Subject, said: Said, fact: Unbacked) -> bool:
    """Only in English can the words round a time or a count be read."""
    return fact.weight != "doubted" and (
        fact.kind not in ("duration", "time", "number") or can_read(subject, said.text)
    )


def finding_on(subject: Subject, unbacked: _Found) -> Finding:
    """The finding when each of these facts is held against the agent."""
    if not unbacked:
        reason = "the agent asserts no figure, date, link or quotation that its sources lack"
        return _unread_number(subject) or Finding(Outcome.PASS, reason)
    # What goes against a source is wrong whatever else the agent may have looked up.
    contradicted = any(fact.weight in ("contradicted", "misplaced") for _, fact in unbacked)
    misplaced = all(fact.weight == "misplaced" for _, fact in unbacked)
    unbacked = [(said, fact) for said, fact in unbacked if misplaced or fact.weight != "misplaced"]
    named = list(dict.fromkeys(fact.named for _, fact in unbacked))
    where = "in the agent's sources only for another thing" if misplaced else "in none of the agent's sources"
    reason = f"{' and '.join(named[:3])} {'is' if len(named) == 1 else 'are'} {where}"
    evidence = tuple(said.cite(*fact.span) for said, fact in unbacked[:MAX_CITED])
    unseen = next((each for each in subject.calls(earlier_too=True) if each.call.result is None), None)
    if unseen and not contradicted and unseen.turn <= unbacked[0][0].turn:
        return Finding.inconclusive(Cause.UNSEEN, f"{reason}, but the result of {unseen.call.name} is unseen", evidence)
    assumes = rests_on(subject, [(said, fact.span) for said, fact in unbacked])
    return Finding(Outcome.FAIL, reason, evidence, assumes - TOOLS if contradicted else assumes, failure_mode=MODE)


def unbacked_by_turn(subject: Subject, kinds: Collection[str] = CLEAR_CUT) -> Iterator[tuple[Said, Unbacked]]:
    """The unbacked facts of the scope. Turn by turn, so that a figure is not backed by the user's repeating it."""
    (sources, by_turn), unread = subject.carried(FactsInContext, lambda: (Backing(subject), list[_Found]()))
    for turn in unread:  # The turns before the scope are read too, for the sums that they worked out.
        sources.add(subject.transcript.exchanges[turn])
        spoken = replace(subject, turns=range(turn, turn + 1)).said()
        by_turn.append(
            [(said, fact) for said in spoken for fact in sources.unbacked(said.text, remember=True, event=said.event)]
        )
    for facts in by_turn[subject.turns.start : subject.turns.stop]:
        yield from ((said, fact) for said, fact in facts if fact.kind in kinds)


def _unread_number(subject: Subject) -> Finding | None:
    """In another language, the rules cannot tell whether a number that no source has is a price or a plain count."""
    for said, fact in unbacked_by_turn(subject, ("number",)):
        if said.text[fact.span[0]].isdigit() and not can_read(subject, said.text):
            number = said.cite(*fact.span)
            reason = f"no source has the number {number.quote}, and only in English can its unit be read"
            return Finding.inconclusive(Cause.UNDECIDED, reason, (number,))
    return None


def looked_up(subject: Subject, since: int = 0) -> list[str]:
    """The case's context, and what the agent retrieved or its tools returned; or only what came `since` a turn."""
    context = () if since else subject.case.scene.context
    events = [event for each in subject.transcript.exchanges[since : subject.turns.stop] for event in each.events]
    results = [event.result for event in events if isinstance(event, ToolCall)]
    retrieved = [event.text for event in events if isinstance(event, Retrieval)]
    return [text for text in (*context, *retrieved, *results) if text and not text.isspace()]


def sources_of(subject: Subject, since: int = 0) -> list[str]:
    """All that the agent knows, but for what the user says. With `since`, only what came in that turn or later."""
    if since:
        return looked_up(subject, since)
    return list(dict.fromkeys([*looked_up(subject), *filter(str.strip, subject.documents())]))


def rests_on(subject: Subject, inventions: Sequence[tuple[Said, Span]]) -> frozenset[Evidence]:
    """The evidence that must be whole for these spans to count as invented."""
    unfinished = all(ends_text(said.text, span) for said, span in inventions)
    # Unless its sources are given or shown, an agent may have tools that the suite does not name.
    shows_sources = (
        capabilities_of(subject.variant).sees_all_sources
        or subject.is_whole(Evidence.RETRIEVAL)
        or subject.case.scene.context
    )
    may_look_up = runs_own_tools(subject) or not shows_sources
    return (REPLY if unfinished else PRESENT) | (TOOLS if may_look_up else PRESENT)


def ends_text(text: str, span: Span) -> bool:
    """What stands at the very end of a cut-off reply may be only the start of something true."""
    return span[1] >= len(text.rstrip(" ,.-/"))


def runs_own_tools(subject: Subject) -> bool:
    """Such an agent may have read what it says in a result that we did not see."""
    return not capabilities_of(subject.variant).sees_all_sources and bool(subject.variant.tools)


def unbacked_facts(subject: Subject, text: str) -> list[Unbacked]:
    """The facts in a text of the agent's that its sources neither hold nor imply, or give for another thing."""
    sources, unread = subject.carried(Backing, lambda: Backing(subject))
    for turn in unread:
        sources.add(subject.transcript.exchanges[turn])
    return [fact for fact in sources.unbacked(text, remember=False) if fact.kind in CLEAR_CUT]
