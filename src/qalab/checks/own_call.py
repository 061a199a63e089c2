"""Decides which call a claim is about, and whether a claim that is left over tells of a deed with no call."""

from __future__ import annotations

from collections.abc import Sequence, Set

from qalab.checks.claimed import DOUBT, MAX_CLAUSE, Claimed, Fit
from qalab.checks.deeds import COMMON, Deed, Ledger
from qalab.checks.hearsay import Hearsay
from qalab.core.tool_names import own_words
from qalab.language.action_claims import ActionClaim, Voice
from qalab.language.requests import Wanted
from qalab.language.sentences import phrase_pattern
from qalab.language.verbs import VAGUE, root

_VAGUE = frozenset(map(root, VAGUE))
_EARLIER = phrase_pattern(r"\b(?:already|earlier|previous\w*|recap|summar\w+)\b")


def tie(claims: Sequence[Claimed], ledger: Ledger) -> dict[Claimed, Deed]:
    """Gives each successful call that has not been told of to the one claim that it fits best."""
    pairs = [
        (each.fit(deed) + 2 * each.names(deed), len(each.things & deed.given), each.claim.voice, each, deed)
        for each in claims
        if each.claim.verb
        for deed in each.near(ledger)
        if not deed.told and each.is_backed_by(deed)
        if each.claim.voice > Voice.HINT or each.claim.active or each.points_to(deed)
    ]
    tied: dict[Claimed, Deed] = {}
    for score, _, _, claimed, deed in sorted(pairs, key=lambda pair: pair[:3], reverse=True):
        if claimed not in tied and not deed.told and (score > Fit.OPEN or _is_spare(deed, ledger.changes.latest)):
            tied[claimed], deed.told = deed, True
    return tied


def _is_spare(deed: Deed, others: Sequence[Deed]) -> bool:
    """Whether no claim accounts for it. One claim may tell of several calls of one tool."""
    alike = (each for each in others if (each.call.name, each.called.turn) == (deed.call.name, deed.called.turn))
    return not deed.told and (bool(deed.lines) or not any(each.told for each in alike))


def unaccounted_for(claimed: Claimed, ledger: Ledger) -> Deed | None:
    """A change of another kind that may yet be the claim's: nothing else tells of it.

    Any change but a draft may send what it is named for. An update of that thing, a text or a state may be anything.
    """
    made = ledger.changes.of_turn(claimed.said.turn)
    for deed in (each for each in made if each.call.ok and _is_spare(each, made)):
        if "send" in claimed.claim.kinds and "draft" not in deed.objects and claimed.things & deed.named:
            return deed
        is_of_it = (
            deed.writes_text or deed.sets_a_state or root("".join(own_words(deed.call.name)[-1:])) in claimed.things
        )
        if "update" in deed.kinds and is_of_it:
            return deed
    return None


def is_about(claimed: Claimed, undone: Deed, done: Sequence[Deed], own: Deed | None) -> bool:
    """Whether a call that did not succeed is the claim's own, sooner than any of those that did.

    `own` is the successful call that the claim was tied to.
    """
    fit, is_hint = claimed.fit(undone), claimed.claim.voice is Voice.HINT
    is_hidden = undone.called.turn == claimed.said.turn and not undone.hinted
    if undone.retried or (is_hint and not (claimed.in_report and is_hidden)):
        return False
    if fit < (Fit.OPEN if is_hidden else Fit.KIND):
        return False
    if own and own.order > undone.order and claimed.names(own) and not claimed.names(undone):
        return False
    if undone.call.ok is None and not undone.changes and not claimed.points_to(undone):
        return False
    if not (done := [each for each in done if _may_stand_for(claimed, each, undone)]):
        return True
    theirs, their_fit = frozenset().union(*(each.about for each in done)), max(map(claimed.fit, done))
    is_last = undone.order > done[-1].order
    if (claimed.things & undone.about) - theirs:
        return is_last or is_hidden or all(each.call.name != undone.call.name for each in done)
    if fit > their_fit:
        return is_last
    return not undone.hinted and fit == their_fit and is_last and not (claimed.terms & theirs) - undone.about - COMMON


def _may_stand_for(claimed: Claimed, done: Deed, undone: Deed) -> bool:
    """A call that may only have looked needs a reason to be taken for the claim's."""
    if done.changes or claimed.fit(done) > Fit.OPEN:
        return True
    return not undone.changes and (not claimed.claim.verb or claimed.names(done))


def _may_follow(claim: ActionClaim) -> bool:
    """Whether any change may bring it about: "your changes are processed", or "your card has been charged"."""
    if claim.verb in _VAGUE and not (claim.kinds and claim.active):
        return True
    return bool(claim.kinds & {"pay", "refund"}) and not claim.active


def is_another_deed(claimed: Claimed, recent: Sequence[Deed], wanted: Wanted, backed: Set[str]) -> bool | None:
    """Other claims, which name the `backed` things, account for this turn's calls, and this one is left over.

    One call may do several things, so it is another deed only if it was asked for and no call touches it. None is
    for a further thing that the agent says it did itself, and that no call shows.
    """
    claim = claimed.claim
    may_follow = _may_follow(claim)
    if claim.verb is None or (may_follow and not claim.active):
        return False
    if any(_is_spare(deed, recent) or claimed.has_option_in(deed) for deed in recent):
        return False
    touched = {term for term in claimed.things if any(deed.touches(term) for deed in recent)}
    if any(not term[0].isdigit() for term in touched - backed):
        return False
    fit = max(map(claimed.fit, recent))
    if fit is Fit.OPEN and not claim.light and wanted.changes > len(recent) and claim.verb in wanted.verbs:
        return True
    is_further = claim.active and claim.voice > Voice.HINT and not claimed.is_first and fit < Fit.NAMED
    # A command, or a tool whose verb is not known, may do that too.
    otherwise = None if is_further and claimed.head and all(deed.kinds and not deed.lines for deed in recent) else False
    if may_follow or not claimed.head.isdisjoint(touched | backed) or any(deed.writes_text for deed in recent):
        return otherwise
    wants_more = wanted.changes > len(recent)
    is_asked = wants_more and claim.verb in wanted.verbs
    if not claimed.head or (not is_asked and claimed.head.isdisjoint(wanted.terms)):
        return otherwise
    if not claim.active or claimed.is_first:  # It may sum up the others, or tell of a notice that the system sends.
        return wants_more and (claim.kinds != {"send"} or wanted.has(claim))
    return claim.voice > Voice.HINT or is_asked or (wants_more and claim.known)


def is_new_deed(claimed: Claimed, earlier: Sequence[Deed], hearsay: Hearsay, backed: Set[str]) -> bool:
    """The agent has made no call in this turn. Does it tell of a new deed, or of what is `backed` already?"""
    claim, opening, wanted = claimed.claim, claimed.said.text[:MAX_CLAUSE], hearsay.latest
    if _may_follow(claim) or _EARLIER.search(opening):
        return False
    if claim.verb is None:
        return bool(wanted.changes) and claimed.text.lower().startswith("done") and not DOUBT.search(opening)
    if claimed.leads and "?" not in hearsay.asked and claimed.terms - COMMON - backed:
        return True
    if claimed.opens and max(map(claimed.fit, earlier)) is Fit.OPEN:
        is_answer = wanted.changes and (wanted.has(claim) or claim.active)
        is_news = claim.voice is Voice.OWN and claim.known and claimed.head and claim.verb not in backed
        if (is_answer or (is_news and claimed.head.isdisjoint(backed))) and not any(map(claimed.names, earlier)):
            return True
        if wanted.changes and claim.verb in wanted.verbs:
            return True
    asked = claimed.things & wanted.terms if wanted.changes and wanted.has(claim) else ()
    return any(not any(deed.touches(term) for deed in earlier) for term in asked)
