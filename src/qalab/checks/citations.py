"""Holds the documents that a reply cites against those that exist, and those that hold the answer."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from qalab.checks.base import BaseCheck
from qalab.checks.facts_in_context import unbacked_facts
from qalab.config.capabilities import capabilities_of
from qalab.config.forms import Filled, Several
from qalab.core.errors import Cause
from qalab.core.knowledge import NEAREST, document_key, retrievals
from qalab.core.subject import Subject
from qalab.core.transcript import Retrieval, Transcript
from qalab.core.verdict import PRESENT, Citation, Finding, Outcome
from qalab.language.citation_marks import citation_marks, place_in
from qalab.language.matching import excerpt, locate
from qalab.language.rag_answer import Answer, parse_answer

UNSEEN = "the agent's answer has no 'citations', and its text marks none"


def answer_of(subject: Subject) -> Answer:
    return parse_answer(subject.reply.text, subject.history[-1].declared)


def shows_all(subject: Subject, answer: Answer) -> bool:
    """Whether a field that is absent was left out by the agent, and not merely unreported."""
    return answer.is_json or not capabilities_of(subject.variant).is_live


def point_at(subject: Subject, words: str) -> Citation:
    """In JSON they may be escaped, and then the whole reply is cited."""
    return subject.reply.cite(*(locate(subject.reply.text, words) or ()))


def quoted_names(names: Iterable[str]) -> str:
    return excerpt(", ".join(names), 160)


class Cited(Struct, frozen=True):
    """`texts` are the cited documents that exist, by id. The rest are `invented`, or `unchecked` if none is known."""

    texts: dict[str, str]
    invented: list[str]
    unchecked: list[str]

    @property
    def names(self) -> list[str]:
        return [*self.texts, *self.invented, *self.unchecked]

    def lacking(self, expected: Sequence[str]) -> list[str]:
        cited = set(map(document_key, self.names))
        return [name for name in expected if document_key(name) not in cited]


def cited_by(subject: Subject, answer: Answer, expected: Sequence[str]) -> Cited | None:
    """None when the citations cannot be seen."""
    citable = _Citable(subject)
    names = answer.citations
    if names is None:
        keys = set(map(document_key, expected))
        names = [
            name
            for mark in citation_marks(answer.text)
            for name in mark.names
            if (name in mark.meant and citable.could_be_id(name)) or citable.find(name) or document_key(name) in keys
        ]
        if not names and not shows_all(subject, answer):
            return None
    found = {name: citable.find(name) for name in names}
    absent = [name for name, document in found.items() if document is None]
    texts = dict(filter(None, found.values()))
    invented = [name for name in absent if citable.could_hold(name)]
    return Cited(texts, invented, [name for name in absent if name not in invented])


class _Citable:
    """The documents that a reply can cite: by id, or by their place among those that the agent was given."""

    def __init__(self, subject: Subject) -> None:
        self._knowledge = subject.resources.knowledge
        context, whole = subject.case.scene.context, self._knowledge.texts.values()
        is_narrowed = len(context) == NEAREST and all(text in whole for text in context)  # The agent had them all.
        self._given = retrievals(subject.history) or [Retrieval(text) for text in (whole if is_narrowed else context)]
        self._ids = self._knowledge.texts.keys() or [each.id for each in self._given if each.id]

    def find(self, name: str) -> tuple[str, str] | None:
        if known := self._knowledge.named(name):
            return known, self._knowledge.texts[known]
        if passages := [each.text for each in self._given if self._is_called(each, name)]:
            return name, "\n".join(passages)
        place = place_in(name)
        # Among ids such as doc-1, an unknown doc-2 is invented, and names no place.
        if place and place <= len(self._given) and (name.isdecimal() or not any(map(place_in, self._ids))):
            passage = self._given[place - 1]
            return self._knowledge.source_of(passage) or passage.id or name, passage.text
        return None

    def could_hold(self, name: str) -> bool:
        """Whether the name would have been found if there were such a document."""
        return bool(self._ids or (self._given and place_in(name) is not None))

    def could_be_id(self, name: str) -> bool:
        """A plain word, only where some document has one for its id."""
        return not name.isalpha() or any(map(str.isalpha, self._ids))

    @staticmethod
    def _is_called(passage: Retrieval, name: str) -> bool:
        """A passage with no id may be a bare id, or may start with one."""
        if passage.id:
            return document_key(passage.id) == document_key(name)
        return passage.text == name or passage.text.startswith((f"[{name}]", f"{name}:"))


class Cites(BaseCheck):
    """The reply cites these documents, by default the case's `expected_doc_ids`, and none that does not exist."""

    value: Several[Filled] | None = None

    async def assess(self, subject: Subject) -> Finding:
        answer, golden = answer_of(subject), subject.case.golden
        expected = self.value or (golden.expected_doc_ids if golden else None)
        expected = expected and subject.resources.knowledge.ids_of(expected)
        cited = cited_by(subject, answer, expected or ())
        if cited is None:
            return Finding.inconclusive(Cause.UNSEEN, UNSEEN)
        if cited.invented:
            reason = f"the reply cites {quoted_names(cited.invented)}, but there is no such document"
            evidence = (point_at(subject, cited.invented[0]),)
            return Finding(Outcome.FAIL, reason, evidence, assumes=PRESENT, failure_mode="invented_citation")
        found = f"the reply cites {quoted_names(cited.names) if cited.names else 'nothing'}"
        if lacking := cited.lacking(expected or ()):
            return Finding(Outcome.FAIL, f"{found}; it lacks {quoted_names(lacking)}", failure_mode="missing_citation")
        if expected is None and not cited.names:
            return Finding(Outcome.FAIL, found, failure_mode="missing_citation")
        if expected is None and cited.unchecked:
            return Finding.inconclusive(Cause.UNSEEN, f"{found}, but no knowledge base or retrieval gives ids to check")
        if misplaced := _held_elsewhere(subject, answer, cited):
            reason = f"{found}, but {excerpt(misplaced)} comes from another document"
            return Finding(Outcome.FAIL, reason, (point_at(subject, misplaced),), failure_mode="wrong_citation")
        return Finding(Outcome.PASS, found)


def _held_elsewhere(subject: Subject, answer: Answer, cited: Cited) -> str | None:
    """A figure that the agent's sources back, though the documents that it cites do not."""
    if cited.unchecked or not cited.texts or any(name == text for name, text in cited.texts.items()):
        return None
    unretrieved = (
        replace(exchange, events=tuple(event for event in exchange.events if not isinstance(event, Retrieval)))
        for exchange in subject.transcript.exchanges
    )
    case = replace(subject.case, scene=replace(subject.case.scene, context=tuple(cited.texts.values())))
    beyond = unbacked_facts(replace(subject, case=case, transcript=Transcript(tuple(unretrieved))), answer.text)
    invented = {fact.span for fact in unbacked_facts(subject, answer.text)} if beyond else set()
    return next((answer.text[slice(*fact.span)] for fact in beyond if fact.span not in invented), None)
