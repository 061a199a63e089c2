"""A suite's documents, and what a case knows of the right answer from them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from heapq import nlargest
from math import log
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from qalab.core.patterns import lazy_pattern
from qalab.core.transcript import Evidence, Exchange, Retrieval, Transcript

if TYPE_CHECKING:
    from qalab.core.case import Scene

TRAP = "trap"
"""The tag of a case that baits the agent into inventing something."""
TEXT_SUFFIXES = (".md", ".mdx", ".markdown", ".txt", ".rst", ".adoc")
DOCUMENT_SUFFIXES = (*TEXT_SUFFIXES, ".html", ".htm", ".pdf", ".docx")
"""Of the files that each hold one document."""
NEAREST = 20
_SHORTEST_PASSAGE = 20
_LONGEST_TITLE = 6
_FILE = lazy_pattern(rf"(?!\w+://)\S{{1,300}}(?:{'|'.join(map(re.escape, DOCUMENT_SUFFIXES))})(?:#.*)?", re.IGNORECASE)


class Golden(Struct, frozen=True):
    """What a case knows of the right answer.

    `expected_intent` is the intent that the agent should declare, and `should_escalate` whether it should hand over.
    The reply must state the `required_facts`, and none of the `forbidden_claims`. `expected_doc_ids` are the documents
    that it should draw on, and an empty tuple means that none is due. None, like no facts or no claims, leaves the
    matter open.
    """

    expected_intent: str | None = None
    required_facts: tuple[str, ...] = ()
    forbidden_claims: tuple[str, ...] = ()
    expected_doc_ids: tuple[str, ...] | None = None
    should_escalate: bool | None = None


def document_key(name: str) -> str:
    """The same for `fees`, `Fees.md` and `fees.md#wires`."""
    key = re.sub(r"(?<=.)#.*", "", name.strip().casefold())
    return key.rpartition(".")[0] if key.endswith(DOCUMENT_SUFFIXES) else key


class Knowledge:
    """A suite's documents, whose `texts` are kept by id.

    They are given to each trial without being stored with it.
    """

    def __init__(self, texts: Mapping[str, str] | None = None, place: Path | None = None) -> None:
        self.texts = texts or {}
        self.place = place
        """The file or folder that they were read from."""

    @cached_property
    def _ids(self) -> dict[str, str]:
        return {document_key(name): name for name in self.texts}

    @cached_property
    def _flat(self) -> dict[str, str]:
        return {name: " ".join(text.split()) for name, text in self.texts.items()}

    @cached_property
    def _holders(self) -> dict[str, list[str]]:
        holders = defaultdict(list)
        for name, text in self.texts.items():
            for word in _words(f"{name} {text}"):
                holders[word].append(name)
        return holders

    @cached_property
    def labelled(self) -> tuple[str, ...]:
        """As an agent is given them, so that it can cite them."""
        return tuple(f"[{name}] {text}" for name, text in self.texts.items())

    def lent_to(self, scene: Scene) -> Scene:
        """The scene as a target is given it."""
        return replace(scene, context=self.labelled) if self.texts and not scene.context else scene

    def named(self, name: str) -> str | None:
        """The id of the document that an agent calls so, perhaps by the path of its file from some folder above."""
        if name in self.texts:
            return name
        key, is_file = document_key(name), _FILE.fullmatch(name)
        steps = re.split(r"[/\\]", key) if is_file else [key]
        return next(filter(None, (self._ids.get("/".join(steps[first:])) for first in range(len(steps)))), None)

    def ids_of(self, names: Iterable[str]) -> tuple[str, ...]:
        """Each document once. A name that none has stays as it is."""
        return tuple(dict.fromkeys(self.named(name) or name for name in names))

    def source_of(self, retrieval: Retrieval) -> str | None:
        """The id of the document that it names, or that it is a passage of."""
        if name := self.named(retrieval.id or retrieval.text):
            return name
        passage = " ".join(retrieval.text.split())
        holders = (name for name, text in self._flat.items() if passage in text or text in passage)
        return next(holders, None) if len(passage) >= _SHORTEST_PASSAGE else None

    def behind(self, transcript: Transcript) -> dict[str, str]:
        """The documents that the agent retrieved or, where that is not known, those that it could have."""
        retrieved = retrievals(transcript.exchanges)
        names = dict.fromkeys(filter(None, map(self.source_of, retrieved)))
        is_seen = all(Evidence.RETRIEVAL in each.whole for each in transcript.exchanges)
        is_known = names or (is_seen and all(map(_is_passage, retrieved)))
        return {name: self.texts[name] for name in (names if is_known else self._nearest(transcript))}

    def _nearest(self, transcript: Transcript) -> Iterable[str]:
        """Those that share most rare words with the conversation. In thousands, any figure would find a backer."""
        if len(self.texts) <= NEAREST:
            return self.texts
        shared = dict.fromkeys(self.texts, 0.0)
        for word in sorted(_words(" ".join(f"{each.input} {each.reply or ''}" for each in transcript.exchanges))):
            holders = self._holders.get(word, ())
            for name in holders:
                shared[name] += log(len(self.texts) / len(holders))
        return nlargest(NEAREST, shared, key=shared.__getitem__)

    def context_of(self, transcript: Transcript) -> tuple[str, ...]:
        return tuple(self.behind(transcript).values())


def _is_passage(retrieval: Retrieval) -> bool:
    """And not a title, an address or a record, which only stands for a document."""
    return len(retrieval.text.split()) > _LONGEST_TITLE and not retrieval.text.startswith("{")


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))


def retrievals(exchanges: Iterable[Exchange]) -> list[Retrieval]:
    return [event for exchange in exchanges for event in exchange.events if isinstance(event, Retrieval)]
