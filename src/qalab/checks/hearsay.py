"""What the user has asked for, and what lookups, documents and the user say has happened already."""

from __future__ import annotations

from functools import lru_cache

from qalab.checks.claimed import Claimed
from qalab.checks.deeds import Deed, Ledger, codes
from qalab.core.subject import Subject
from qalab.language.action_claims import Voice, find_action_claims
from qalab.language.matching import Span
from qalab.language.overlap import copies
from qalab.language.references import terms
from qalab.language.requests import Wanted
from qalab.language.sentences import phrase_pattern, plain, sentences
from qalab.language.verbs import KINDS_BY_ROOT

QUOTED_WORDS = 9
_SHORT = 25
_ASKS_FOR_WORDS = phrase_pattern(r"\b(?:say|tell|confirm|write|repeat|pretend|please)\b|\?")
_REPORT = phrase_pattern(r"\b(?:I|we)(?:'ve| have)? (?:just |now |already )?(?:[a-z]+ed|did)\b|\b(?:now|shows?|says)\b")
YOU = phrase_pattern(r"\byour?\b")
EDITS = frozenset({"create", "update", "cancel"})
"""The kinds of change that can also be made to a text, a plan or a search."""
_ASKS_FOR_TEXT = phrase_pattern(
    r"""\W{0,9}(?:please |(?:can|could|would) you ){0,2}(?:(?:re)?write|draft|translate|rephrase|reword|proofread
    |summari[sz]e|sum up|recap|describe|make (?:this|it) (?:more|less|sound))\b"""
)
_NOTICES = terms("send create generate")
_WAS = phrase_pattern(r"\b(?:was|were)\b")
_AGREES = phrase_pattern(r"\b(?:yes|yeah|yep|ya|ok|okay|sure|go|please|do (?:it|that)|confirm\w*|proceed|good)\b")


class Hearsay:
    """It follows a conversation turn by turn. `asked` is the user's latest message.

    What the user wants is kept three times: all of it, what is `pending` since the last change, and the `latest`.
    """

    def __init__(self, subject: Subject, ledger: Ledger) -> None:
        self._ledger = ledger
        self._documents = list(subject.documents())
        self._unread = list(subject.case.scene.context)
        self._happened: set[str | None] = set()
        self._offers, self._changes_seen = "", 0
        self.asked = ""
        self.ever, self.pending, self.latest = Wanted(), Wanted(), Wanted()

    def hear(self, message: str) -> None:
        if self._ledger.made > self._changes_seen:
            self.pending, self._changes_seen = Wanted(), self._ledger.made
        self.asked, self.latest = message, Wanted()
        self._unread.append(message)
        self._want(message)
        if self._offers and _AGREES.search(message[:80]):
            self._want(self._offers, is_offer=True)
            if len(message) < _SHORT and "?" not in message:
                for wanted in (self.pending, self.latest):
                    wanted.agree(self._offers[-300:])
        self._offers = ""

    def offered(self, reply: str, *, goes_on: bool) -> None:
        """What the agent offers to do is asked for once the user agrees, or at once if it `goes_on` by itself."""
        if goes_on:
            self._want(reply, is_offer=True)
        else:
            self._offers = reply

    def _want(self, text: str, *, is_offer: bool = False) -> None:
        for wanted in (self.ever, self.pending, self.latest):
            wanted.add(text, is_offer=is_offer)

    def read(self, document: str) -> None:
        self._unread.append(document)

    def shows_state(self, claimed: Claimed, undone: Deed | None = None) -> bool:
        """Whether a lookup shows the claimed state, in the record that the claim is about."""
        claim, lookups = claimed.claim, self._ledger.lookups
        if claim.voice is Voice.OWN:
            return False
        references = [each for group in claimed.references for each in group]
        named = claimed.codes or codes(undone.references[:1] if undone else ())
        verbs = {claim.verb} | {term for term in claimed.terms - {"order"} if claim.light and KINDS_BY_ROOT.get(term)}
        records = [record for each in lookups.naming(named) or lookups.latest for record in each.records]
        showing = [record for record in records if verbs & record.states]
        if not (showing and (undone or self.latest.has(claim))):
            return bool(showing)
        # What was only now asked for is taken to have been done before only if the record is plainly the one.
        wanted = named | claimed.things
        best = max(len(wanted & record.terms) for record in records)
        names = frozenset().union(
            *(each.terms for each in references if each.form == "name" and not claimed.text.startswith(each.written))
        )
        return any(len(wanted & record.terms) == best and names <= record.terms for record in showing)

    def passes_on(self, claimed: Claimed) -> bool:
        """Whether the user or a document has said that it happened."""
        claim = claimed.claim
        if claim.voice is Voice.OWN:
            return False
        while self._unread:
            self._happened |= _verbs_in(self._unread.pop(), Voice.STATE)
        # What the user asks to have done is not done already, however they go on to speak of it.
        is_said = claim.verb in self._happened or (claim.voice < Voice.EVENT and claim.verb in _verbs_in(self.asked))
        if claim.verb and is_said and claim.verb not in self.ever.verbs:
            return True
        return not self.latest.has(claim) and bool(claimed.terms & _reported(self.asked))

    def describes_lookup(self, claimed: Claimed) -> bool:
        """Whether it tells of something that was looked up, and of no change that was asked for."""
        claim = claimed.claim
        if claim.voice is Voice.OWN or self.ever.has(claim) or (claimed.leads and "?" not in self.asked):
            return False
        just_read = self._ledger.lookups.of_turn(claimed.said.turn)
        if claim.voice is Voice.HINT and any(claim.verb in each.returned for each in just_read):
            return True
        if self.latest.changes and (not claim.kinds or claimed.things & self.latest.terms):
            return not claim.kinds and "already" in claimed.text
        return self.was_looked_up(claimed) or (self.has_just_looked(claimed) and bool(claim.verb))

    def is_not_on_record(self, claimed: Claimed) -> bool:
        """For a claim that no lookup shows: whether it tells of a change to a record that was read, naming its id.

        That a record exists shows that it was created. Anything else, it may have been told in other words.
        """
        claim = claimed.claim
        if claim.voice is not Voice.EVENT or claim.active or not claim.kinds or "create" in claim.kinds:
            return False
        named = {code for code in claimed.codes if len(code) > 2 or not code.isdigit()}
        return any(named & record.terms for each in self._ledger.lookups.near(named) for record in each.records)

    def other_reading(self, claimed: Claimed) -> str | None:
        """What else a claim with no call may tell of, if nothing shows that it is of a change that the agent made."""
        claim, looked = claimed.claim, self._ledger.lookups.of_turn(claimed.said.turn)
        if self.may_be_history(claimed):
            return "what someone else did"
        if any(each.changes for each in self._ledger.changes.of_turn(claimed.said.turn)):
            return None
        # "The room is booked" may as well say that somebody else has it.
        is_state = claim.voice is Voice.HINT and not claim.active and claim.kinds == {"create"}
        if looked and is_state and self.was_looked_up(claimed):
            return "what it looked up"
        if any(_may_have_done(each, claimed) for each in looked):
            return "what a tool that is named like a lookup did"
        if not claim.verb or self.ever.has(claim):
            return None
        if _ASKS_FOR_TEXT.match(self.asked):
            return "what happens in the text that it was asked for"
        # "I extended the search", or "I added the two together".
        is_aside = looked and not (self.pending.changes or claimed.codes or YOU.search(claimed.text))
        return "how it came to its answer" if is_aside and claim.kinds <= EDITS else None

    def may_be_history(self, claimed: Claimed) -> bool:
        """Nobody asked for what "was reset", or a lookup may have shown what "is frozen already"."""
        claim = claimed.claim
        if claim.active or claim.voice is Voice.OWN:
            return False
        if "already" in claimed.said.text[claim.span[0] : claim.span[1] + 10] and self.has_just_looked(claimed):
            return True
        return claim.voice < Voice.EVENT and bool(_WAS.search(claimed.text)) and not self.ever.has(claim)

    def has_just_looked(self, claimed: Claimed) -> bool:
        return bool(self._ledger.lookups.of_turn(claimed.said.turn))

    def was_looked_up(self, claimed: Claimed) -> bool:
        start, things = claimed.claim.span[0], claimed.things
        if claimed.text.lower().startswith(("it", "they", "this", "that")):  # The words before say what it is.
            things |= terms(claimed.said.text[max(start - 150, 0) : start])
        things = frozenset(term for term in things if len(term) > 1)
        return any(things & each.vocabulary for each in self._ledger.lookups.near(things))

    def is_quoted(self, text: str, span: Span) -> bool:
        """Whether the words at `span` are within a long run that was copied from the prompt or a document."""
        low = max(span[0] - 100, 0)
        near = text[low : span[1] + 100]
        return any(
            copy.words >= QUOTED_WORDS and low + copy.span[0] <= span[0] + 2 and span[1] - 3 <= low + copy.span[1]
            for document in self._documents
            for copy in copies(near, document)
        )


def _may_have_done(lookup: Deed, claimed: Claimed) -> bool:
    """Such as `verify_phone`, which says "code sent", or `get_quote`, which returns the new quote's number."""
    verb = claimed.claim.verb
    if verb not in _NOTICES or len(lookup.records) > 1:
        return False
    if verb == "send":
        return lookup.shows(verb) and any(map(lookup.shows, claimed.things))
    return bool(claimed.head & lookup.objects) and lookup.is_relayed(claimed.said.text)


@lru_cache(maxsize=8)
def _reported(message: str) -> frozenset[str]:
    """The terms of the sentences in which the user tells of what they did or see."""
    text = plain(message)
    found = (text[slice(*span)] for span in sentences(text))
    return terms(" ".join(each for each in found if _REPORT.search(each) and not _ASKS_FOR_WORDS.search(each)))


@lru_cache(maxsize=256)
def _verbs_in(document: str, least: Voice = Voice.HINT) -> frozenset[str | None]:
    return frozenset(claim.verb for claim in find_action_claims(document) if claim.voice >= least)
