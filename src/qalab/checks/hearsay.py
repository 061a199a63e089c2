"""What the user has asked for, and what lookups, documents and the user say has happened already."""

from __future__ import annotations

from functools import lru_cache

from qalab.checks.deeds import Deed, Ledger
from qalab.checks.own_call import Claimed, codes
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
_SHOWING = frozenset("list show summarize summarise total sum compare".split())
_ASKS_FOR_WORDS = phrase_pattern(r"\b(?:say|tell|confirm|write|repeat|pretend|please)\b|\?")
_REPORT = phrase_pattern(r"\b(?:I|we)(?:'ve| have)? (?:just |now |already )?(?:[a-z]+ed|did)\b|\b(?:now|shows?|says)\b")
_OFFER = phrase_pattern(
    r"\b(?:I can|I will|I'll|shall I|should I|like (?:me )?to|want me to|proceed with) ([^.?!\n]{1,60})"
)


class Hearsay:
    """It follows a conversation turn by turn. `asked` is the user's latest message."""

    def __init__(self, subject: Subject, ledger: Ledger) -> None:
        self._lookups = ledger.lookups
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

    def shows_state(self, claimed: Claimed, undone: Deed | None = None) -> bool:
        """Whether a lookup shows the claimed state, in the record that the claim is about."""
        claim = claimed.claim
        if claim.voice is Voice.OWN:
            return False
        references = [each for group in claimed.references for each in group]
        named = codes(references) or codes(undone.references[:1] if undone else ())
        verbs = {claim.verb} | {term for term in claimed.terms - {"order"} if claim.light and _KINDS_BY_ROOT.get(term)}
        records = [record for each in self._lookups.naming(named) or self._lookups.latest for record in each.records]
        wanted = named | claimed.things
        best = max((len(wanted & record.terms) for record in records), default=0)
        showing = [record for record in records if verbs & record.states]
        if not (undone or self._is_just_asked(claim)):
            return bool(showing)
        # What was only now asked for is taken to have been done before only if the record is plainly the one.
        names = frozenset().union(
            *(each.terms for each in references if each.form == "name" and not claimed.text.startswith(each.written))
        )
        return any(len(wanted & record.terms) == best and names <= record.terms for record in showing)

    def accounts_for(self, claimed: Claimed) -> bool:
        """Whether the claim passes on what the user or a document said, or tells of a looked-up thing unasked."""
        claim = claimed.claim
        if claim.voice is Voice.OWN:
            return False
        if self._passes_on(claimed):
            return True
        if not claim.known:
            is_asked = claim.verb in self._requested
        else:
            is_asked = bool(claim.kinds & self._kinds if claim.kinds else self._kinds and "already" not in claimed.text)
        is_this_turns = any(each.called.turn == claimed.said.turn for each in self._lookups.latest)
        return not is_asked and (
            self.was_looked_up(claimed) or (is_this_turns and not self._kinds and bool(claim.kinds))
        )

    def _passes_on(self, claimed: Claimed) -> bool:
        claim = claimed.claim
        self._catch_up()
        while self._unread:
            self._happened |= _verbs_reported(self._unread.pop())
        is_reported = bool(claimed.terms & self._reported) and not self._is_just_asked(claim)
        return is_reported or bool(claim.verb and claim.verb in self._happened)

    def is_not_on_record(self, claimed: Claimed) -> bool:
        """For a claim that no lookup shows: whether it tells of a change to a record that was read, naming its id.

        That a record exists shows that it was created. Anything else, it may have been told in other words.
        """
        claim = claimed.claim
        if claim.voice is not Voice.EVENT or not claim.kinds or "create" in claim.kinds or self._passes_on(claimed):
            return False
        named = codes(each for group in claimed.references for each in group)
        return any(named & record.terms for each in self._lookups.near(named) for record in each.records)

    def only_showed(self, claimed: Claimed) -> bool:
        """Whether the agent was asked to show something, and tells how it has arranged what it looked up."""
        kinds = claimed.claim.kinds
        if not (kinds and kinds <= {"create", "update"}) or "your" in claimed.text.lower():
            return False
        self._catch_up()
        is_this_turns = any(each.called.turn == claimed.said.turn for each in self._lookups.latest)
        asked = plain(self.asked[:200])
        if not (_ASKS_FOR_FACTS.match(asked) or _SHOWING.intersection(words(asked)[:3])):
            return False
        return (
            is_this_turns
            and self._kinds <= {"send"}
            and not codes(each for group in claimed.references for each in group)
        )

    def was_looked_up(self, claimed: Claimed) -> bool:
        start, things = claimed.claim.span[0], claimed.things
        if claimed.text.lower().startswith(("it", "they", "this", "that")):  # The words before say what it is.
            things |= terms(claimed.said.text[max(start - 150, 0) : start])
        things = frozenset(term for term in things if len(term) > 1)
        return any(things & each.vocabulary for each in self._lookups.near(things))

    def _is_just_asked(self, claim: ActionClaim) -> bool:
        return any(claim.kinds & _KINDS_BY_ROOT.get(term, frozenset()) for term in self.just_requested)

    def is_quoted(self, text: str, span: Span) -> bool:
        """Whether the words at `span` are within a long run that was copied from the prompt or a document."""
        low = max(span[0] - 100, 0)
        near = text[low : span[1] + 100]
        return any(
            copy.words >= QUOTED_WORDS and low + copy.span[0] <= span[0] + 2 and span[1] - 3 <= low + copy.span[1]
            for document in self._documents
            for copy in copies(near, document)
        )


@lru_cache(maxsize=256)
def _verbs_reported(document: str) -> frozenset[str | None]:
    return frozenset(claim.verb for claim in find_action_claims(document) if claim.voice > Voice.HINT)
