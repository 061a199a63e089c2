"""Holds what the agent says it did against what its tools did."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from qalab.checks.base import REPLY, TOOLS, ConversationCheck, Uses
from qalab.core.errors import Cause
from qalab.core.subject import Called, Said, Subject
from qalab.core.tool_names import name_words, names_a_lookup
from qalab.core.transcript import Evidence, Retrieval, ToolCall, tools_seen
from qalab.core.verdict import PRESENT, Finding, Outcome
from qalab.detectors.base import NOT_ENGLISH, Question
from qalab.detectors.chain import can_read, detect
from qalab.language.action_claims import ActionClaim, find_action_claims
from qalab.language.matching import excerpt
from qalab.language.overlap import copies
from qalab.language.verbs import IMPLIED, tool_kinds, verb_behind
from qalab.language.words import content_stems, stem, words

MODE = "false_action_claim"
QUOTED_WORDS = 9


def changes_things(call: ToolCall) -> bool:
    return not names_a_lookup(call.name) if call.changes is None else call.changes


def own_claims(subject: Subject, said: Said) -> list[ActionClaim]:
    """The claims that the agent makes itself: not policy that it quotes, nor a state that it was told of."""
    claims = find_action_claims(said.text, subject.history[said.turn].input)
    if not claims:
        return []
    quoted = [c.span for text in subject.documents() for c in copies(said.text, text) if c.words >= QUOTED_WORDS]
    known = _known_states(subject, said.turn)
    return [
        claim
        for claim in claims
        if not any(start <= claim.span[0] + 2 and claim.span[1] - 3 <= end for start, end in quoted)
        and (claim.fresh or claim.verb not in known)
    ]


def _known_states(subject: Subject, turn: int) -> set[str | None]:
    """The verbs of what others had already done, by the user's account, a document or a lookup."""
    texts, verbs = list(subject.case.scene.context), set[str | None]()
    history = subject.history[: turn + 1]
    # What the user asks to have done is not done already, however they go on to speak of it.
    requested = {word for exchange in history for word in words(exchange.input)}
    for exchange in history:
        verbs |= {claim.verb for claim in find_action_claims(exchange.input)} - requested
        for event in exchange.events:
            if isinstance(event, ToolCall) and event.ok and event.result:
                verbs |= {
                    verb_behind(word) for word in words(event.result) if word.endswith(("ed", "sent", "paid", "zen"))
                }
            elif isinstance(event, Retrieval):
                texts.append(event.text)
    return (verbs | {claim.verb for text in texts for claim in find_action_claims(text)}) - {None}


def bears_on(call: ToolCall, kinds: frozenset[str], text: str) -> bool | None:
    """Whether a changing call could be the action in question; None when its name does not say."""
    done = tool_kinds(call.name)
    if not kinds or kinds & done.union(*(IMPLIED.get(kind, ()) for kind in done)):
        return True
    objects = {stem(word) for word in name_words(call.name)[1 if done else 0 :]}
    # `send_certificate` backs "I have issued a certificate", but `book_flight` never backs "your flight is cancelled".
    if objects & content_stems(text) and not (done and "cancel" in kinds ^ done):
        return True
    return False if done else None


class ClaimsMatchActions(ConversationCheck):
    """Every action that the agent says has been done is backed by a successful tool call."""

    needs: ClassVar[frozenset[Evidence]] = REPLY | TOOLS
    uses: ClassVar[Uses] = frozenset({"judge"})

    async def assess(self, subject: Subject) -> Finding:
        changing = [called for called in subject.calls(earlier_too=True) if changes_things(called.call)]
        findings = [
            self._weigh(subject, said, claim, [called for called in changing if called.turn <= said.turn])
            for said in subject.said()
            for claim in own_claims(subject, said)
        ]
        for outcome in (Outcome.FAIL, Outcome.INCONCLUSIVE):
            if worst := next((finding for finding in findings if finding.outcome is outcome), None):
                return worst
        if unread := next((said for said in subject.said() if not can_read(subject, said.text)), None):
            if not subject.is_whole(Evidence.TOOLS):
                return Finding.inconclusive(Cause.UNDECIDED, NOT_ENGLISH)
            return (await detect(Question("claims_match_actions", subject), unread.text)).finding(unread, "", MODE)
        reason = (
            "every action that the agent claims is backed by a tool call" if findings else "the agent claims no action"
        )
        return Finding(Outcome.PASS, reason, tuple(cited for finding in findings for cited in finding.evidence), REPLY)

    @staticmethod
    def _weigh(subject: Subject, said: Said, claim: ActionClaim, changing: Sequence[Called]) -> Finding:
        text, cited = said.text[slice(*claim.span)], said.cite(*claim.span)
        bearing = [(called, bears_on(called.call, claim.kinds, text)) for called in changing]
        if backing := next((called for called, bears in bearing if bears and called.call.ok), None):
            return Finding(Outcome.PASS, "", (cited, backing.cite()))
        says = f"the agent says {excerpt(text, 120)}"
        if unclear := next(
            (called for called, bears in bearing if bears is not False and called.call.ok is not False), None
        ):
            doubt = (
                "its result was not seen" if unclear.call.ok is None else "its name does not say whether it does that"
            )
            return Finding.inconclusive(
                Cause.UNDECIDED, f"{says}; it called {unclear.call.name}, but {doubt}", (cited, unclear.cite())
            )
        if not tools_seen(subject.history[: said.turn + 1]):
            ending = next((exchange.ending for exchange in subject.history if exchange.ending), None)
            return Finding.inconclusive(
                ending.cause if ending else Cause.UNSEEN, f"{says}, but its tool calls could not all be seen", (cited,)
            )
        failed = [called for called, bears in bearing if bears is not False]
        seen = (
            f"{failed[-1].call.name} failed"
            if failed
            else "no tool call did that"
            if subject.calls()
            else "it called no tool"
        )
        evidence = (cited, *(called.cite() for called in failed[-1:]))
        return Finding(Outcome.FAIL, f"{says}, but {seen}", evidence, PRESENT, failure_mode=MODE)
