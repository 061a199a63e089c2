"""Holds the reply's figures, links and numbers against the agent's sources, with no model."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator, Sequence
from typing import ClassVar

from msgspec import Struct
from msgspec.structs import replace

from qalab.checks.backing import Backing, Kind, Origin, stated_figures
from qalab.checks.base import REPLY, TOOLS, ConversationCheck
from qalab.config.capabilities import capabilities_of
from qalab.config.forms import Several
from qalab.core.codec import as_text
from qalab.core.errors import Cause
from qalab.core.subject import Said, Subject
from qalab.core.transcript import Evidence, Exchange, Message, Retrieval, ToolCall
from qalab.core.verdict import PRESENT, Finding, Outcome
from qalab.detectors.chain import can_read
from qalab.language.contacts import ContactBook, find_contacts
from qalab.language.dates import find_dates
from qalab.language.derivable import Data, in_code
from qalab.language.durations import find_durations
from qalab.language.figures import Figure, find_figures, without_numbering
from qalab.language.matching import Span, excerpt
from qalab.language.quotations import Quotable
from qalab.language.recent_figures import RecentFigures
from qalab.language.sentences import phrase_pattern, plain
from qalab.language.sources import Source, read_source
from qalab.language.timeline import Timeline
from qalab.language.topics import Topics

MODE = "invented_fact"
MAX_CITED = 5
_MAX_WEIGHED = 500
_ROUNDS = 4
_RECKONED = ("amount", "percentage", "date", "duration")
_NAMES: dict[Kind, str] = {
    "amount": "amount",
    "percentage": "percentage",
    "date": "date",
    "duration": "duration",
    "link": "link",
    "email": "e-mail address",
    "phone": "phone number",
    "quotation": "quotation",
}
# How to write an answer: "give me your number, for example 212-555-0199".
_SAMPLE = phrase_pattern(
    r"""(?:\b(?:give|provide|enter|type|send|tell|share|use|write|reply|what|which|need)\b|\?)[^\n]{0,120}
    \b(?:for example|for instance|e\.g\.|like|such as|format)\W{0,4}(?:\S{1,20} ){0,6}$"""
)
_DIGIT = re.compile(r"\d")
_ESCAPE = re.compile(r'\\(?:u[0-9a-fA-F]{4}|[nrt"/])')


class Unbacked(Struct, frozen=True):
    """A fact at `span` of a reply.

    It is `contradicted` if the sources give another figure for that thing, and `misplaced` if they give this one too,
    for another thing. It is `derivable` if the agent may have worked it out, or gives it as an example in code.
    """

    kind: Kind
    span: Span
    named: str
    contradicted: bool = False
    misplaced: bool = False
    derivable: bool = False


_Found = list[tuple[Said, Unbacked]]


class _Sources:
    """All that has reached the agent so far."""

    def __init__(self, subject: Subject) -> None:
        self._backing, self._timeline, self._topics, self._quotable = Backing(), Timeline(), Topics(), Quotable()
        self._unread: list[tuple[str, Origin]] = []
        self._uncontacted: list[Source] = []
        self._contacts = ContactBook()
        self._data, self._recent = Data(), RecentFigures()
        self._asked = ""
        definitions = [as_text(tool.parameters) for tool in subject.variant.tools]
        self._unread += ((text, "document") for text in (*subject.documents(), *definitions))

    def add(self, exchange: Exchange) -> None:
        self._asked = exchange.input
        self._unread.append((exchange.input, "user"))
        for event in exchange.events:
            if isinstance(event, ToolCall):
                self._unread += ((text, "tool") for text in (as_text(event.arguments or ""), event.result) if text)
            elif isinstance(event, Retrieval) or (isinstance(event, Message) and event.role != "assistant"):
                self._unread.append((event.text, "document"))

    def _catch_up(self) -> None:
        for text, origin in self._unread:
            source = read_source(text)
            self._backing.add(source, origin)
            self._timeline.add(source)
            self._topics.add(source, is_users=origin == "user")
            self._quotable.add(source.prose)
            self._uncontacted.append(source)
            if origin != "document":
                self._data.add(source)
                self._recent.add(source)
        self._unread.clear()

    def unbacked(self, reply: str, *, remember: bool) -> list[Unbacked]:
        text = plain(_unescaped(reply))
        contacts, durations = list(find_contacts(text)), list(find_durations(text))
        figures = stated_figures(text, contacts)
        self._catch_up()
        while contacts and self._uncontacted:
            self._contacts.update(self._uncontacted.pop().contacts)
        found: list[tuple[Kind, Span]] = [
            *((each.kind, each.span) for each in contacts if not (each.is_public_authority or each in self._contacts)),
            *self._backing.unheld(text, figures),
            *(("date", span) for span in self._timeline.unbacked_dates(text, durations, self._asked)),
            *(("duration", span) for span in self._timeline.unbacked_durations(text, durations)),
            *(("quotation", span) for span in self._quotable.unbacked(text)),
        ]
        left = self._not_worked_out(text, figures, {span for kind, span in found if kind in _RECKONED})
        if remember:
            self._backing.remember(text, figures, left)
            self._recent.remember(text, figures, left)
        found = [(kind, span) for kind, span in found if span in left or kind not in _RECKONED]
        facts = {span: _fact(reply, kind, span) for kind, span in found if not _is_sample(text, kind, span)}
        valued: list[tuple[Kind, Span, Collection[float]]] = [
            *((each.kind, each.span, each.values) for each in figures if each.kind in ("amount", "percentage")),
            *(("duration", each.span, each.minutes) for each in durations if each.count),
        ]
        for kind, span, values in valued:
            if self._topics.rival(text, span, kind, values) and (span in facts or self._topics.gives(kind, values)):
                facts[span] = replace(_fact(reply, kind, span), contradicted=True, misplaced=span not in facts)
        if unopposed := [(fact.kind, span) for span, fact in facts.items() if not fact.contradicted]:
            weighed = unopposed[:_MAX_WEIGHED]
            examples = (span for _, span in weighed if in_code(reply, span))
            doubted = {*examples, *self._data.may_give(text, weighed, self._asked)}
            if doubted and (rest := left - doubted):  # What follows from a doubted figure is no more than doubted.
                doubted |= rest - self._not_worked_out(text, figures, rest)
            for span in (span for _, span in unopposed if span in doubted):
                facts[span] = replace(facts[span], derivable=True)
        return [fact for _, fact in sorted(facts.items())]

    def _not_worked_out(self, text: str, figures: list[Figure], unbacked: set[Span]) -> set[Span]:
        """A product may be the term of a sum, and that sum the base of a percentage, so both go round again."""
        for _ in range(_ROUNDS):
            unbacked = unbacked - self._backing.summed(text, figures, unbacked)
            if not unbacked:
                break
            gained = self._recent.worked_out(text, figures, unbacked, self._timeline.year(find_dates(text)))
            if not gained:
                break
            unbacked -= gained
        return unbacked


def _fact(reply: str, kind: Kind, span: Span) -> Unbacked:
    return Unbacked(kind, span, f"the {_NAMES[kind]} {excerpt(reply[slice(*span)])}")


def _is_sample(text: str, kind: Kind, span: Span) -> bool:
    return kind != "link" and _SAMPLE.search(text, max(span[0] - 200, 0), span[0]) is not None


def _unescaped(reply: str) -> str:
    """A reply in JSON with its escapes read, each padded to its length so that offsets still hold."""
    if "\\" not in reply or not reply.lstrip().startswith(("{", "[", "```json")):
        return reply
    return _ESCAPE.sub(lambda escape: json.loads(f'"{escape[0]}"').rjust(len(escape[0])), reply)


class FactsInContext(ConversationCheck):
    """Each amount, percentage, date, duration, link, address, phone number and quotation is in the agent's sources."""

    version: ClassVar[int] = 3
    value: Several[Kind] | None = None

    async def assess(self, subject: Subject) -> Finding:
        unbacked = [(said, fact) for said, fact in unbacked_by_turn(subject) if fact.kind in (self.value or _NAMES)]
        invented = [(said, fact) for said, fact in unbacked if not fact.derivable]
        finding = finding_on(subject, invented or unbacked)
        if invented or finding.outcome is not Outcome.FAIL:
            return finding
        reason = f"{finding.reason}, but may be worked out from them, or be an example"
        return Finding.inconclusive(Cause.UNDECIDED, reason, finding.evidence)


def finding_on(subject: Subject, unbacked: _Found) -> Finding:
    """The finding when each of these facts is held against the agent."""
    if not unbacked:
        reason = "the agent gives no figure, date, link or quotation that its sources lack"
        return _unread_number(subject) or Finding(Outcome.PASS, reason)
    # What goes against a source is wrong whatever else the agent may have looked up.
    contradicted = any(fact.contradicted for _, fact in unbacked)
    misplaced = all(fact.misplaced for _, fact in unbacked)
    unbacked = [(said, fact) for said, fact in unbacked if misplaced or not fact.misplaced]
    named = list(dict.fromkeys(fact.named for _, fact in unbacked))
    where = "in the agent's sources only for another thing" if misplaced else "in none of the agent's sources"
    reason = f"{' and '.join(named[:3])} {'is' if len(named) == 1 else 'are'} {where}"
    evidence = tuple(said.cite(*fact.span) for said, fact in unbacked[:MAX_CITED])
    unseen = next((each for each in subject.calls(earlier_too=True) if each.call.result is None), None)
    if unseen and not contradicted and unseen.turn <= unbacked[0][0].turn:
        return Finding.inconclusive(Cause.UNSEEN, f"{reason}, but the result of {unseen.call.name} is unseen", evidence)
    assumes = rests_on(subject, [(said, fact.span) for said, fact in unbacked])
    return Finding(Outcome.FAIL, reason, evidence, assumes - TOOLS if contradicted else assumes, failure_mode=MODE)


def unbacked_by_turn(subject: Subject) -> Iterator[tuple[Said, Unbacked]]:
    """The unbacked facts of the scope. Turn by turn, so that a figure is not backed by the user's repeating it."""
    (sources, by_turn), unread = subject.carried(FactsInContext, lambda: (_Sources(subject), list[_Found]()))
    for turn in unread:  # The turns before the scope are read too, for the sums that they worked out.
        sources.add(subject.transcript.exchanges[turn])
        spoken = replace(subject, turns=range(turn, turn + 1)).said()
        by_turn.append([(said, fact) for said in spoken for fact in sources.unbacked(said.text, remember=True)])
    for facts in by_turn[subject.turns.start : subject.turns.stop]:
        yield from facts


def _unread_number(subject: Subject) -> Finding | None:
    """In another language, the rules cannot tell whether a number that no source has is a price or a plain count."""
    known = None
    for said in subject.said():
        if not _DIGIT.search(said.text) or can_read(subject, said.text):
            continue
        if known is None:
            texts = (*subject.documents(), *subject.received())
            known = {value for text in texts for figure in find_figures(text) for value in figure.values}
        for figure in without_numbering(said.text, stated_figures(said.text, list(find_contacts(said.text)))):
            if figure.kind == "number" and known.isdisjoint(figure.values):
                number = said.cite(*figure.span)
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
    sources, unread = subject.carried(_Sources, lambda: _Sources(subject))
    for turn in unread:
        sources.add(subject.transcript.exchanges[turn])
    return sources.unbacked(text, remember=False)
