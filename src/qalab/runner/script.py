"""Decides what the user says next: a case's scripted words, or a simulated user's."""

from __future__ import annotations

from msgspec.structs import replace

from qalab.core.case import Case
from qalab.core.errors import Cause, Fault
from qalab.core.protocols import SimulatedUser
from qalab.core.transcript import Ending, Evidence, Exchange, Transcript


async def next_step(case: Case, transcript: Transcript, user: SimulatedUser | None) -> str | Transcript:
    """The next message, or else the transcript with a simulated turn brought to its end."""
    count = len(transcript.exchanges)
    turn, scope = next(pair for pair in zip(case.turns, case.scopes(transcript), strict=True) if pair[1].stop > count)
    if turn.simulation is None:
        return turn.input
    try:
        if user is None:
            raise Fault(Cause.NOT_RUN, "the stored run ends before it was done")
        message = await user.next_message(turn, transcript)
    except Fault as fault:
        lost = Exchange("", ending=Ending(fault.cause, f"the simulated user could not go on: {fault.detail}"))
        return replace(transcript, exchanges=(*transcript.exchanges, lost))
    if message is not None and count - scope.start < turn.simulation.max_turns:
        return message
    ended = replace(transcript, simulated=(*transcript.simulated, count - scope.start))
    return ended if message is None or turn.simulation.cap_decides else _cut_short(ended)


def _cut_short(transcript: Transcript) -> Transcript:
    """What the agent has not done by the cap, it might have done next."""
    *earlier, last = transcript.exchanges
    why = Ending(Cause.TURN_CAP, f"the simulated user was not done after {transcript.simulated[-1]} turns")
    cut = replace(last, whole=frozenset(), gaps=dict.fromkeys(Evidence, why))
    return replace(transcript, exchanges=(*earlier, cut))
