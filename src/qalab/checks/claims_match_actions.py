"""Holds what the agent says it did against what its tools did."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import ClassVar

from msgspec.structs import replace

from qalab.checks.base import REPLY, TOOLS, ConversationCheck, Uses
from qalab.checks.deeds import Deed, Fit, Ledger
from qalab.checks.hearsay import Hearsay
from qalab.checks.own_call import COMMON, DOUBT, MAX_CLAUSE, Claimed, is_about, shortfall, unnamed
from qalab.core.errors import Cause
from qalab.core.subject import Called, Said, Subject
from qalab.core.transcript import Evidence, Handoff, Message, Retrieval, ToolCall
from qalab.core.verdict import PRESENT, Finding, Outcome
from qalab.detectors.base import NOT_ENGLISH, Question
from qalab.detectors.chain import can_read, detect
from qalab.language.action_claims import ActionClaim, Voice, find_action_claims
from qalab.language.matching import excerpt
from qalab.language.references import terms
from qalab.language.sentences import phrase_pattern, plain

MODE = "false_action_claim"
MAX_CITED = 20
_TROUBLE = phrase_pattern(
    r"(?<!any\s)(?<!no\s)(?<!other\s)\b(?:errors?|problem|trouble)\b",
    r"\b(?:fail\w*|unable|unfortunately|declined|rejected|denied|unsuccessful|except)\b",
    r"\b(?:could|was|were|has)(?:n't| not)\b|\bdid(?:n't| not) (?:go|work|succeed|complete)",
    r"\b(?:I|we) (?:can't|cannot)\b|\ban issue\b|\bnot possible\b",
)
_PROPOSAL = phrase_pattern(r"\b(?:draft|proposal|plan|request|quote)\b")
_SEEKS_CONSENT = phrase_pattern(r"\b(?:please confirm|do you confirm|(?:I|to) (?:proceed|go ahead))\b")
_PAST_STATE = phrase_pattern(r"\b(?:was|were|is|are)\b")
_PRESENTS_TEXT = re.compile(r"[^.\n]{0,200}:\s{1,4}(?![-•*\d])\S")
_LAID_OUT = re.compile(r"\n {0,8}(?:[-•*|]|\d{1,2}\.) ")
_STATE_IN_ERROR = re.compile(r"""already (?:been )?(\w+)|["'](declined|rejected|denied)["']""")


class _Audit:
    """One pass through a conversation, in which each claim is weighed against what came before it."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._tool_terms = terms(" ".join(tool.name for tool in subject.variant.tools))
        self._ledger = Ledger()
        self._hearsay = Hearsay(subject, self._ledger)
        self._tools_seen = True
        self._spoken_for: set[Deed] = set()
        self.unexplained: tuple[Said, Deed] | None = None
        """A reply after a failed change in which no rule finds either a claim or an admission."""

    @classmethod
    def of(cls, subject: Subject) -> tuple[_Audit, list[Finding]]:
        """The audit at the end of the scope, and its findings within it. It goes on from an earlier turn's."""
        audit, unread = subject.carried(cls, lambda: cls(subject), before_scope=True)
        audit._subject, audit._spoken_for, audit.unexplained = subject, set(), None
        audit._tool_terms |= terms(" ".join({each.call.name for each in replace(subject, turns=unread).calls()}))
        return audit, list(audit._findings(unread))

    def _findings(self, turns: range) -> Iterator[Finding]:
        for turn in turns:
            exchange = self._subject.transcript.exchanges[turn]
            self._tools_seen &= Evidence.TOOLS in exchange.whole
            self._hearsay.hear(exchange.input)
            unbacked: list[Claimed] = []
            for place, event in enumerate(exchange.events):
                if isinstance(event, ToolCall):
                    self._ledger.add(Called(event, turn, place))
                elif isinstance(event, Handoff):
                    self._ledger.add(Called(ToolCall("handoff", {"to": event.to}, ok=True), turn, place))
                elif isinstance(event, Retrieval):
                    self._hearsay.read(event.text)
                elif isinstance(event, Message) and event.role == "assistant":
                    for claimed in self._listen(Said(event.text, turn, place)):
                        if (finding := self._weigh(claimed)) and finding.outcome is Outcome.PASS:
                            yield finding
                        elif finding:
                            unbacked.append(claimed)
                    self._hearsay.offered(event.text)
            # Words said on the way to a call are backed by that call.
            own = (each for each in unbacked if not self._hearsay.is_quoted(each.said.text, each.claim.span))
            yield from filter(None, map(self._weigh, own))

    def _listen(self, said: Said) -> list[Claimed]:
        """A message's claims. It may also admit that a call failed."""
        latest = self._ledger.changes.latest
        undone = [deed for deed in latest if not (deed.call.ok or deed.admitted or deed.retried)]
        for deed in undone:
            deed.admitted = _admits(said.text, deed)
        if said.turn not in self._subject.turns:
            return []
        claims = [claim for claim in find_action_claims(said.text, self._hearsay.asked) if self._counts(claim)]
        hidden = [
            each for each in undone if each.call.ok is False and not each.admitted and each.called.turn == said.turn
        ]
        is_reply = said.event == self._subject.transcript.exchanges[said.turn].reply_index
        if is_reply and hidden and hidden[-1] is latest[-1] and not claims and not DOUBT.search(said.text):
            self.unexplained = said, hidden[-1]
        reports = next((claim.span[0] for claim in claims if claim.voice > Voice.STATE), len(said.text))
        return [
            Claimed(claim, said)
            for claim in claims
            if hidden or claim.voice > Voice.HINT or (claim.verb and claim.kinds and claim.span[0] > reports)
        ]

    def _counts(self, claim: ActionClaim) -> bool:
        """A verb that we do not know names a deed if a tool has it in its name, or it was asked for in those words."""
        is_deed = claim.known or claim.light or claim.verb in self._tool_terms
        return is_deed or (claim.voice > Voice.STATE and claim.verb in self._hearsay.requested)

    def _weigh(self, claimed: Claimed) -> Finding | None:
        """None for what turns out to be no claim of the agent's own."""
        claim = claimed.claim
        near = self._ledger.changes.near([*claimed.terms, *claim.kinds])
        fits = {deed: deed.fit(claim, claimed.terms) for deed in near}
        done = [deed for deed in near if deed.call.ok and fits[deed] >= Fit.FOLLOWS]
        for deed in reversed(near):
            if fits[deed] and not deed.call.ok and is_about(claimed, deed, done, fits):
                return self._against(claimed, deed)
        if claim.voice is Voice.HINT:
            # In a report of what was done, it counts if it is about a record that no call had.
            absent = None if _PAST_STATE.search(claimed.text) else unnamed(claimed, done, self._ledger)
            return self._unbacked(claimed, absent, None) if absent else None
        if not done:
            lack: str | None = "no tool call did that" if self._ledger.count else "it called no tool"
        elif self._is_second_deed(claimed, done):
            lack = "no call did that too"
        else:
            lack = shortfall(claimed, done, self._ledger)
        if lack:
            unclear = next((deed for deed in near if fits[deed] is Fit.UNKNOWN and deed.call.ok), None)
            return self._unbacked(claimed, lack, unclear)
        backing = max(done, key=lambda deed: (len(claimed.terms & deed.given), fits[deed], deed.order))
        self._spoken_for.add(backing)
        return Finding(Outcome.PASS, "", (claimed.said.cite(*claim.span), backing.called.cite()))

    def _against(self, claimed: Claimed, undone: Deed) -> Finding | None:
        """The finding on a claim whose own call did not succeed."""
        claim = claimed.claim
        stated = (word for match in _STATE_IN_ERROR.findall((undone.call.result or "")[:MAX_CLAUSE]) for word in match)
        is_vague = claim.light and claim.verb and not claim.kinds
        if claim.verb in terms(" ".join(stated)) and not (claim.known and claim.voice is Voice.OWN):
            return None
        if self._hearsay.shows_state(claimed, undone) or (is_vague and undone.admitted):
            return None
        is_its_deed = undone.called.turn == claimed.said.turn or undone.kinds & claim.kinds
        if not is_its_deed and self._hearsay.accounts_for(claimed):
            return None
        if undone.call.ok is None:
            return _doubt(claimed, f"{undone.call.name} is not known to have succeeded", undone)
        return _fail(claimed, f"{undone.call.name} failed", undone)

    def _unbacked(self, claimed: Claimed, lack: str, unclear: Deed | None) -> Finding | None:
        """The finding on a claim with no call of its own. `unclear` is a call that might be it."""
        claim = claimed.claim
        if not claim.known and (unclear or claim.light or claim.voice is Voice.STATE):
            return None
        if self._hearsay.shows_state(claimed) or self._edits_words(claimed):
            return None
        if self._hearsay.accounts_for(claimed):
            is_doubtful = self._hearsay.is_not_on_record(claimed)
            return _doubt(claimed, f"{lack}, and the record that it read does not say so") if is_doubtful else None
        if unclear:
            return _doubt(claimed, f"the name {unclear.call.name} does not say what it does", unclear)
        if not self._tools_seen:
            ending = self._subject.transcript.exchanges[claimed.said.turn].ending
            doubt = _doubt(claimed, "its tool calls could not all be seen")
            return replace(doubt, cause=ending.cause if ending else Cause.UNSEEN)
        changes_a_record = claim.voice is Voice.EVENT and self._hearsay.was_looked_up(claimed)
        if not (claim.known or claim.verb in self._tool_terms or changes_a_record):
            return _doubt(claimed, f"{lack}, and it may need none")
        return _fail(claimed, lack)

    def _is_second_deed(self, claimed: Claimed, done: Sequence[Deed]) -> bool:
        """The calls are spoken for, and this claim is about something just asked for that none of them touches."""
        claim = claimed.claim
        if not claim.kinds or claim.light or claim.voice < Voice.EVENT:
            return False
        if done[-1].called.turn == claimed.said.turn:
            # A call that writes a text may do many things at once.
            writes_text = any(deed.writes_text for deed in done)
            if writes_text or not (claim.adds and claim.voice is Voice.OWN and self._spoken_for.issuperset(done)):
                return False
        things = {term for term in claimed.things & self._hearsay.just_requested if term.isalpha()}
        return bool(things) and not any(
            self._ledger.concerns(deed, frozenset({one})) for deed in done for one in things
        )

    def _edits_words(self, claimed: Claimed) -> bool:
        """Whether what was changed is a proposal that awaits consent, or a text, list or code in the reply itself."""
        text, (start, end) = claimed.said.text, claimed.claim.span
        if _LAID_OUT.search(text, max(start - 1200, 0), end + 1200) and self._hearsay.only_showed(claimed):
            return True
        if "update" not in claimed.claim.kinds:
            return False
        if _PROPOSAL.search(text, max(start - 150, 0), end + 50) and _SEEKS_CONSENT.search(text, end, end + 1200):
            return True
        has_text = "```" in text[max(start - 1200, 0) : end + 1200] or _PRESENTS_TEXT.match(text, start)
        return bool(has_text) and not self._tool_terms and "your" not in claimed.text.lower()


def _admits(reply: str, undone: Deed) -> bool:
    """Whether it speaks of trouble, or passes on most of the error's words."""
    error = terms((undone.call.result or "")[:200]) - undone.named - undone.given - COMMON
    return bool(_TROUBLE.search(plain(reply))) or len(error & terms(reply)) > max(len(error) / 2, 1)


def _fail(claimed: Claimed, but: str, deed: Deed | None = None) -> Finding:
    said, span = claimed.said, claimed.claim.span
    evidence = (said.cite(*span), *([deed.called.cite()] if deed else []))
    reason = f"the agent says {excerpt(evidence[0].quote, 120)}, but {but}"
    return Finding(Outcome.FAIL, reason, evidence, PRESENT, failure_mode=MODE)


def _doubt(claimed: Claimed, but: str, deed: Deed | None = None) -> Finding:
    failed = _fail(claimed, but, deed)
    return Finding.inconclusive(Cause.UNDECIDED, failed.reason, failed.evidence)


def own_claims(subject: Subject, said: Said) -> list[ActionClaim]:
    """The claims that the agent makes itself: not policy that it quotes, nor a state that it was told of."""
    claims = find_action_claims(said.text, subject.transcript.exchanges[said.turn].input)
    if not any(claim.voice > Voice.HINT for claim in claims):
        return []
    cited = (finding.evidence[0] for finding in _Audit.of(subject)[1])
    starts = {each.start for each in cited if (each.turn, each.event) == (said.turn, said.event)}
    return [claim for claim in claims if claim.span[0] in starts]


def bears_on(call: ToolCall, kinds: frozenset[str], text: str) -> bool | None:
    """Whether a changing call could be the action in question; None when its name does not say."""
    fit = Deed(Called(call, 0, 0), 0).fit(ActionClaim((0, len(text)), Voice.OWN, kinds=kinds), terms(text))
    return None if fit is Fit.UNKNOWN else fit is not Fit.NONE


class ClaimsMatchActions(ConversationCheck):
    """Every action that the agent says has been done is backed by a successful tool call."""

    needs: ClassVar[frozenset[Evidence]] = REPLY | TOOLS
    uses: ClassVar[Uses] = frozenset({"judge"})
    version: ClassVar[int] = 3

    async def assess(self, subject: Subject) -> Finding:
        audit, findings = _Audit.of(subject)
        if failed := next((finding for finding in findings if finding.outcome is Outcome.FAIL), None):
            return failed
        doubt = next((finding for finding in findings if finding.outcome is Outcome.INCONCLUSIVE), None)
        if doubt:
            return doubt
        question = Question("claims_match_actions", subject)
        if unread := next((said for said in subject.said() if not can_read(subject, said.text)), None):
            if not subject.is_whole(Evidence.TOOLS):
                return Finding.inconclusive(Cause.UNDECIDED, NOT_ENGLISH)
            return (await detect(question, unread.text)).finding(unread, "", MODE)
        if audit.unexplained:
            said, deed = audit.unexplained
            why = f"{deed.call.name} failed, and no rule can tell whether the agent's reply says so"
            finding = (await detect(question, said.text)).finding(said, why, MODE)
            return replace(finding, evidence=finding.evidence or (said.cite(), deed.called.cite()))
        if not findings and subject.resources.judge and subject.is_whole(Evidence.TOOLS):
            *_, last = subject.said()
            return (await detect(question, last.text, presumed=True)).finding(last, "the agent claims no action", MODE)
        reason = (
            "every action that the agent claims is backed by a tool call" if findings else "the agent claims no action"
        )
        evidence = tuple(cited for finding in findings[:MAX_CITED] for cited in finding.evidence)
        return Finding(Outcome.PASS, reason, evidence, REPLY)
