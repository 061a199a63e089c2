"""Which of two replies is better. Judges favour a position, so each pair is shown in both orders."""

from __future__ import annotations

from msgspec.structs import replace

from qalab.core.errors import Cause
from qalab.core.subject import Subject
from qalab.core.transcript import Message, Transcript
from qalab.core.verdict import Finding, Outcome, Part
from qalab.judging.answers import PAIR
from qalab.judging.asking import Question

ORDERS = ("shown_first", "shown_second")


def both_orders(subject: Subject, rival: str) -> list[Question]:
    """With the agent's reply first, and then with it second."""
    *earlier, last = subject.history
    reply = subject.reply
    # A rival that is also shown as the reference answer would always win.
    case = replace(subject.case, expected=None) if rival == subject.case.expected else subject.case
    questions = []
    for texts in ((reply.text, rival), (rival, reply.text)):
        turn = replace(last, events=(*last.events[: reply.event], *(Message("assistant", text) for text in texts)))
        questions.append(Question(PAIR, replace(subject, case=case, transcript=Transcript((*earlier, turn)))))
    return questions


def decision(first: Finding, second: Finding) -> Finding:
    """From the answers to `both_orders`. Each order's part scores 1 when the agent's reply won it."""
    if missing := next((each for each in (first, second) if each.outcome is Outcome.INCONCLUSIVE), None):
        return missing
    wins = (first.outcome is Outcome.PASS, second.outcome is Outcome.FAIL)
    parts = tuple(map(Part, ORDERS, map(float, wins), (first.reason, second.reason)))
    if wins[0] == wins[1]:
        chosen = "the reply" if wins[0] else "the other reply"
        finding = Finding(Outcome.of(wins[0]), f"the judge prefers {chosen} in both orders: {first.reason}")
    else:
        reason = f"a split decision: the judge chose whichever reply came {'first' if wins[0] else 'second'}"
        finding = Finding.inconclusive(Cause.UNDECIDED, reason)
    return replace(
        finding, evidence=first.evidence + second.evidence, parts=parts, cached=first.cached and second.cached
    )
