"""Holds the documents that the agent retrieved against the case's expected ones."""

from __future__ import annotations

from typing import ClassVar

from qalab.checks.base import ConversationCheck
from qalab.checks.citations import quoted_names
from qalab.config.forms import Share
from qalab.core.errors import Cause
from qalab.core.knowledge import document_key, retrievals
from qalab.core.plurals import plural
from qalab.core.subject import Subject
from qalab.core.transcript import Evidence
from qalab.core.verdict import PRESENT, Finding, Outcome


class _RetrievalCheck(ConversationCheck):
    needs: ClassVar[frozenset[Evidence]] = frozenset({Evidence.RETRIEVAL})
    negatable: ClassVar[bool] = False


class RetrievalRecall(_RetrievalCheck):
    """At least this share of the case's expected documents are retrieved. The default is 1."""

    value: Share | None = None

    async def assess(self, subject: Subject) -> Finding:
        expected, retrieved, unnamed = _documents(subject)
        missed = [name for key, name in expected.items() if key not in retrieved]
        if missed and unnamed:
            return _unnamed(unnamed)
        found = len(expected) - len(missed)
        reason = f"the agent retrieved {found} of {plural(len(expected), 'expected document')}"
        if not missed:
            return Finding(Outcome.PASS, reason, assumes=PRESENT, score=1.0)
        return _scored(
            found / len(expected),
            1 if self.value is None else self.value,
            f"{reason}, and missed {quoted_names(missed)}",
        )


class RetrievalPrecision(_RetrievalCheck):
    """At least this share of the retrieved documents are expected ones. The default is 0.5."""

    value: Share | None = None

    async def assess(self, subject: Subject) -> Finding:
        expected, retrieved, unnamed = _documents(subject)
        if unnamed:
            return _unnamed(unnamed)
        minimum = 0.5 if self.value is None else self.value
        if not retrieved:
            return _scored(0, minimum, "the agent retrieved nothing")
        stray = [name for key, name in retrieved.items() if key not in expected]
        found = len(retrieved) - len(stray)
        reason = f"{found} of the {plural(len(retrieved), 'retrieved document', 'are')} expected"
        return _scored(found / len(retrieved), minimum, reason + (f"; not {quoted_names(stray)}" if stray else ""))


def _documents(subject: Subject) -> tuple[dict[str, str], dict[str, str], int]:
    """The expected and the retrieved ids by key, and how many passages could be of any document."""
    golden, knowledge, retrieved, unnamed = subject.case.golden, subject.resources.knowledge, {}, 0
    passages = [(passage, knowledge.source_of(passage)) for passage in retrievals(subject.exchanges)]
    # Where the knowledge base knows none of them, bare names may be those of chunks, and so of any document.
    names_are_ids = not knowledge.texts or any(source for _, source in passages)
    for passage, source in passages:
        bare_id = passage.text if names_are_ids and len(passage.text.split()) == 1 else None
        if name := source or passage.id or bare_id:
            retrieved[document_key(name)] = name
        else:
            unnamed += 1
    expected = knowledge.ids_of((golden and golden.expected_doc_ids) or ())
    return {document_key(name): name for name in expected}, retrieved, unnamed


def _unnamed(count: int) -> Finding:
    return Finding.inconclusive(
        Cause.UNSEEN, f"{count} of the retrieved items have no known id, and are in no known document"
    )


def _scored(share: float, minimum: float, reason: str) -> Finding:
    held = max(share, round(share, 2)) >= minimum if minimum < 1 else share == 1  # So that 2 of 3 meets 0.67.
    return Finding(Outcome.of(held), reason, score=share, failure_mode="poor_retrieval")
