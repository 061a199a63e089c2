"""Holds the reply's figures, links and numbers against the agent's sources, with no model."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from msgspec import Struct

from qalab.checks.backing import Backing, Kind
from qalab.checks.base import REPLY, TOOLS, ConversationCheck
from qalab.config.capabilities import capabilities_of
from qalab.config.forms import Several
from qalab.core.subject import Said, Subject
from qalab.core.transcript import Evidence, Retrieval, ToolCall
from qalab.core.verdict import PRESENT, Finding, Outcome
from qalab.language.factual_claims import prose
from qalab.language.matching import Span, excerpt
from qalab.language.quotations import unbacked_quotations
from qalab.language.sentences import phrase_pattern, sentence_at
from qalab.language.timeline import Timeline

MODE = "invented_fact"
MAX_CITED = 5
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
_ILLUSTRATION = phrase_pattern(
    r"\b(?:for example|for instance|e\.g\.|suppose|let's say|imagine|hypothetical\w*|format)"
)


class Unbacked(Struct, frozen=True):
    kind: Kind
    span: Span
    named: str


class FactsInContext(ConversationCheck):
    """Each amount, percentage, date, duration, link, address, phone number and quotation is in the agent's sources."""

    value: Several[Kind] | None = None

    async def assess(self, subject: Subject) -> Finding:
        unbacked = [
            (said, fact)
            for said in subject.said()
            for fact in unbacked_facts(subject, prose(said.text), self.value or tuple(_NAMES))
        ]
        if not unbacked:
            return Finding(Outcome.PASS, "the agent gives no figure, date, link or quotation that its sources lack")
        named = list(dict.fromkeys(fact.named for _, fact in unbacked))
        reason = f"{' and '.join(named[:3])} {'is' if len(named) == 1 else 'are'} in none of the agent's sources"
        evidence = tuple(said.cite(*fact.span) for said, fact in unbacked[:MAX_CITED])
        assumes = rests_on(subject, [(said, fact.span) for said, fact in unbacked])
        return Finding(Outcome.FAIL, reason, evidence, assumes, failure_mode=MODE)


def looked_up(subject: Subject) -> list[str]:
    """The case's context, and what the agent retrieved or its tools returned."""
    events = [event for exchange in subject.history for event in exchange.events]
    results = [event.result for event in events if isinstance(event, ToolCall)]
    retrieved = [event.text for event in events if isinstance(event, Retrieval)]
    return [text for text in (*subject.case.scene.context, *retrieved, *results) if text and not text.isspace()]


def sources_of(subject: Subject) -> list[str]:
    """All that the agent knows, but for what the user says."""
    return list(dict.fromkeys([*looked_up(subject), *filter(str.strip, subject.documents())]))


def rests_on(subject: Subject, inventions: Sequence[tuple[Said, Span]]) -> frozenset[Evidence]:
    """The evidence that must be whole for these spans to count as invented."""
    unfinished = all(ends_text(said.text, span) for said, span in inventions)
    # An agent that shows nothing of its sources may have tools that the suite does not name.
    shows_sources = (
        capabilities_of(subject.variant).sees_all_sources or subject.is_whole(Evidence.RETRIEVAL) or sources_of(subject)
    )
    may_look_up = runs_own_tools(subject) or not shows_sources
    return (REPLY if unfinished else PRESENT) | (TOOLS if may_look_up else PRESENT)


def ends_text(text: str, span: Span) -> bool:
    """What stands at the very end of a cut-off reply may be only the start of something true."""
    return span[1] >= len(text.rstrip(" ,.-/"))


def runs_own_tools(subject: Subject) -> bool:
    """Such an agent may have read what it says in a result that we did not see."""
    return not capabilities_of(subject.variant).sees_all_sources and bool(subject.variant.tools)


def unbacked_facts(subject: Subject, text: str, kinds: Collection[Kind] = tuple(_NAMES)) -> list[Unbacked]:
    """The facts in a text of the agent's that its sources neither hold nor imply."""
    sources = Backing(subject)
    timeline = Timeline(sources.texts)
    found = [(kind, span) for kind, span in sources.unbacked(text) if kind in kinds]
    others: dict[Kind, Iterator[Span]] = {
        "date": timeline.unbacked_dates(text),
        "duration": timeline.unbacked_durations(text),
        "quotation": unbacked_quotations(text, sources.texts),
    }
    found += [(kind, span) for kind, spans in others.items() if kind in kinds for span in dict.fromkeys(spans)]
    return [
        Unbacked(kind, span, f"the {_NAMES[kind]} {excerpt(text[slice(*span)])}")
        for kind, span in sorted(found, key=lambda each: each[1])
        if not _illustrates(text, span)
    ]


def _illustrates(text: str, span: Span) -> bool:
    return _ILLUSTRATION.search(text, sentence_at(text, span[0])[0], span[0]) is not None
