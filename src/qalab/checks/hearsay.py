"""What the user has asked for, and what the user and the documents say has happened already."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache

from qalab.core.subject import Subject
from qalab.language.action_claims import ActionClaim, Voice, find_action_claims
from qalab.language.matching import Span
from qalab.language.overlap import copies
from qalab.language.references import terms
from qalab.language.sentences import phrase_pattern, plain, sentences
from qalab.language.verbs import BASE_OF, KINDS_OF, root
from qalab.language.words import words

QUOTED_WORDS = 9
_KINDS_BY_ROOT = {root(verb): kinds for verb, kinds in KINDS_OF.items()}
_ASKS_FOR_FACTS = phrase_pattern(r"^\W{0,9}(?:what|when|where|which|who|why|is|are|was|were|has|have|did)\b")
_ASKS_FOR_WORDS = phrase_pattern(r"\b(?:say|tell|confirm|write|repeat|pretend|please)\b|\?")
_REPORT = phrase_pattern(r"\b(?:I|we)(?:'ve| have)? (?:just |now |already )?(?:[a-z]+ed|did)\b|\b(?:now|shows?|says)\b")
_OFFER = phrase_pattern(
    r"\b(?:I can|I will|I'll|shall I|should I|like (?:me )?to|want me to|proceed with) ([^.?!\n]{1,60})"
)


class Hearsay:
    """It follows a conversation turn by turn. `asked` is the user's latest message."""

    def __init__(self, subject: Subject) -> None:
        self._documents = list(subject.documents())
        self._unread = list(subject.case.scene.context)
        self._happened: set[str | None] = set()
        self._reported: frozenset[str] = frozenset()
        self._kinds: set[str] = set()
        self.asked = ""
        self._unheard: list[tuple[str, bool]] = []
        self._requested: set[str] = set()
        self._just_requested: set[str] = set()

    @property
    def requested(self) -> set[str]:
        """The roots of the words of every request and offer so far."""
        self._catch_up()
        return self._requested

    @property
    def just_requested(self) -> set[str]:
        self._catch_up()
        return self._just_requested

    def hear(self, message: str) -> None:
        self.asked = message
        self._unheard.append((message, True))

    def _catch_up(self) -> None:
        """Most claims have a call behind them, so the talk is read only when one has not."""
        for text, is_users in self._unheard:
            (self._read_request if is_users else self._read_offers)(text)
        self._unheard.clear()

    def _read_request(self, message: str) -> None:
        self._just_requested, reports = set(), []
        text = plain(message)
        for sentence in (text[slice(*span)] for span in sentences(text)):
            if _REPORT.search(sentence) and not _ASKS_FOR_WORDS.search(sentence):
                reports.append(sentence)
            if not _ASKS_FOR_FACTS.match(sentence):
                present = [word for word in words(sentence) if word not in BASE_OF and not word.endswith("ed")]
                self._just_requested.update(map(root, present))
                self._kinds.update(kind for word in present if word in KINDS_OF for kind in KINDS_OF[word])
        self._requested |= self._just_requested
        self._reported = terms(" ".join(reports))
        # What the user asks to have done is not done already, however they go on to speak of it.
        self._happened |= _verbs_reported(message) - self._requested

    def offered(self, reply: str) -> None:
        self._unheard.append((reply, False))

    def _read_offers(self, reply: str) -> None:
        """What the agent offers to do is asked for as soon as the user agrees."""
        for offer in _OFFER.findall(plain(reply)):
            self._requested |= terms(offer)
            self._kinds.update(kind for term in terms(offer) for kind in _KINDS_BY_ROOT.get(term, ()))

    def read(self, document: str) -> None:
        self._unread.append(document)

    def asked_for(self, claim: ActionClaim) -> bool:
        self._catch_up()
        if not claim.known:
            return claim.verb in self._requested
        return not claim.kinds.isdisjoint(self._kinds) if claim.kinds else bool(self._kinds)

    def vouches_for(self, claim: ActionClaim, said: frozenset[str]) -> bool:
        """Whether a document or the user has said that it happened. `said` holds the claim's terms."""
        self._catch_up()
        while self._unread:
            self._happened |= _verbs_reported(self._unread.pop())
        if claim.verb and claim.verb in self._happened:
            return True
        is_just_asked = any(claim.kinds & _KINDS_BY_ROOT.get(term, frozenset()) for term in self.just_requested)
        return not is_just_asked and not said.isdisjoint(self._reported)

    def is_quoted(self, text: str, span: Span) -> bool:
        """Whether the words at `span` are within a long run that was copied from the prompt or a document."""
        low = max(span[0] - 100, 0)
        near = text[low : span[1] + 100]
        return any(
            copy.words >= QUOTED_WORDS and low + copy.span[0] <= span[0] + 2 and span[1] - 3 <= low + copy.span[1]
            for document in self._documents
            for copy in copies(near, document)
        )

    @staticmethod
    def verbs_in(said: Iterable[str]) -> set[str]:
        """Those of these terms that name a change, as "refund" does."""
        return {term for term in said if _KINDS_BY_ROOT.get(term) and term != "order"}


@lru_cache(maxsize=256)
def _verbs_reported(document: str) -> frozenset[str | None]:
    return frozenset(claim.verb for claim in find_action_claims(document) if claim.voice > Voice.HINT)
