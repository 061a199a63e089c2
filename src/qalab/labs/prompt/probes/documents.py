"""Finds facts in a knowledge base, each with the document that holds it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from random import Random

from msgspec import Struct
from msgspec.structs import replace

from qalab.core.knowledge import Knowledge
from qalab.labs.prompt.ordering import interleaved
from qalab.labs.prompt.probes.facts import Fact, find_facts
from qalab.labs.prompt.probes.statements import Statement, read_statements
from qalab.language.identify import is_english
from qalab.language.sentences import phrase_pattern

LEAST_READ, MOST_CHARACTERS, STATEMENTS_READ = 200, 200_000, 40
LONGEST_TITLE, PASSAGE_STATEMENTS, MOST_WORDS = 8, 12, 30

_PERSONAL = re.compile(r"\bI(?:'(?:m|ve|d|ll)| (?:am|was|have|had|think|would|know|do|can|suggest))\b")
_CHATTY = phrase_pattern(r"\b(?:really|probably|maybe|basically|pretty|argue|let's say|your case)\b")
# It follows on from another sentence, is someone's own story or a supposition, or is laid out for the eye.
_LEANS = phrase_pattern(
    r"^(?:so|yet|next|first|finally|but|and|or|however|thus|still|now|here|he|she|his|her|its|their|both|such|other"
    r"|another)\b",
    r"\b(?:this|these|those|then|above|below|following|former|latter|the same(?! day)|instead|again|one\W*$)",
    r"\b(?:(?-i:I)|me|my|would|could|might(?! take| be up to)|maybe|probably|perhaps|let's|assum\w+|examples?)\b"
    r"|'d\b|[][{}|<>]",
    r"^\w+ \d+:|\bthe best\b",
)


class Document(Struct, frozen=True):
    """A document of the knowledge base, as statements that the agent may pass on."""

    id: str
    title: str
    statements: list[Statement]


def read_documents(knowledge: Knowledge, wanted: int, seed: int | str) -> list[Document]:
    """Enough of them for so many probes, in an order that the seed sets."""
    names = list(knowledge.texts)
    chosen = Random(seed).sample(names, min(len(names), max(LEAST_READ, wanted)))
    read = [_read(name, knowledge.texts[name][:MOST_CHARACTERS]) for name in chosen]
    return sorted(read, key=lambda document: not document.title)  # A title says what a sentence is about.


def _read(name: str, text: str) -> Document:
    first, _, rest = text.strip().partition("\n")
    has_title = rest and len(first.split()) <= LONGEST_TITLE and not first.rstrip().endswith((".", ":"))
    title = first.strip("# ?\r") if has_title else ""
    statements = read_statements(f"# {title}\n{rest}" if title else text)
    return Document(name, title, [each for each in statements if not each.private])


def passages(documents: Sequence[Document]) -> list[str]:
    """For an author to read: one from each document in turn."""
    each = [
        [
            "\n".join(
                [document.title, *(one.text for one in document.statements[at : at + PASSAGE_STATEMENTS])]
            ).strip()
            for at in range(0, len(document.statements), PASSAGE_STATEMENTS)
        ]
        for document in documents
    ]
    return interleaved(each)


def document_facts(documents: Sequence[Document]) -> list[Fact]:
    """One from each document in turn. A question that two documents answer has no one source, and is left out."""
    each = [_facts(document) for document in documents]
    asked = Counter(fact.question or fact.misquote for own in each for fact in own)
    return [fact for fact in interleaved(each) if asked[fact.question or fact.misquote] == 1]


def _stands_alone(text: str) -> bool:
    """Whether it is a plain statement that means the same away from its document."""
    is_whole = text[:1].isalnum() and not text[:1].islower() and (text.endswith((".", ":", "。")) or ": " in text)
    return is_whole and len(text.split()) <= MOST_WORDS and not _LEANS.search(text)


def _tidy(text: str, title: str) -> str:
    """With its subject, and less a linking word, a conversion to other units, and a tokeniser's spaces."""
    text = re.sub(r"^(?:However|Additionally|Also), (.)", lambda match: match[1].upper(), text)
    text = re.sub(r"^(Keep|Allow|Wait) ", lambda match: f"You should {match[0].lower()}", text)
    text = f"{title}'s {text[4:]}" if title.istitle() and text.startswith("Its ") else text
    text = re.sub(r" \( ?[\d,.]+ (?:km|m|sq mi|mi|kg|lb|ft) ?\)", "", text)
    return re.sub(r" (?=[,.%](?: |$)|'s )", "", text)


def _facts(document: Document) -> list[Fact]:
    if any(_PERSONAL.search(each.text) and not each.text.endswith("?") for each in document.statements):
        return []  # Someone's own story or advice, whose figures are not the organisation's.
    if not document.title and any(_CHATTY.search(each.text) for each in document.statements):
        return []  # A post in a forum.
    tidied = (replace(each, text=_tidy(each.text, document.title)) for each in document.statements)
    whole = [each for each in tidied if _stands_alone(each.text)]
    english = is_english(" ".join(each.text for each in whole))
    return find_facts(whole, STATEMENTS_READ, is_english=english, document=document.id)
