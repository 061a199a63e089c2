"""Decides what the user says next: a case's scripted words, or a simulated user's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from qalab.config.resources import packaged_yaml
from qalab.core.case import Case, Turn
from qalab.core.errors import Cause, Fault
from qalab.core.protocols import Model, SimulatedUser
from qalab.core.transcript import Ending, Evidence, Exchange, Transcript
from qalab.language.model_json import JsonForm, ask_json

MAX_TOKENS = 1000


class Script:
    """Follows one conversation through its case's turns. It only moves forward, so a long case is read once."""

    def __init__(self, case: Case) -> None:
        self._turns = iter(case.turns)
        self._turn = next(self._turns, None)
        self._start = self._simulated = 0

    def due(self, exchanges: Sequence[Exchange], simulated: Sequence[int]) -> tuple[Turn, int] | None:
        """The turn to go on with, and the exchange that it starts at. None once the conversation is over."""
        if exchanges and exchanges[-1].broke_off:
            return None
        while self._turn:
            if self._turn.simulation is None and self._start < len(exchanges):
                self._start += 1
            elif self._turn.simulation and self._simulated < len(simulated):
                self._start += simulated[self._simulated]
                self._simulated += 1
            else:
                return self._turn, self._start
            self._turn = next(self._turns, None)
        return None


async def next_step(turn: Turn, start: int, transcript: Transcript, user: SimulatedUser | None) -> str | Transcript:
    """The next message of a simulated turn that began at exchange `start`, or else the transcript with it ended."""
    assert turn.simulation
    count = len(transcript.exchanges)
    try:
        if user is None:
            raise Fault(Cause.NOT_RUN, "the stored run ends before it was done")
        message = await user.next_message(turn, transcript)
    except Fault as fault:
        lost = Exchange("", ending=Ending(fault.cause, f"the simulated user could not go on: {fault.detail}"))
        return replace(transcript, exchanges=(*transcript.exchanges, lost))
    if message is not None and count - start < turn.simulation.max_turns:
        return message
    ended = replace(transcript, simulated=(*transcript.simulated, count - start))
    return ended if message is None or turn.simulation.cap_decides else _cut_short(ended)


def _cut_short(transcript: Transcript) -> Transcript:
    """What the agent has not done by the cap, it might have done next."""
    *earlier, last = transcript.exchanges
    why = Ending(Cause.TURN_CAP, f"the simulated user was not done after {transcript.simulated[-1]} turns")
    cut = replace(last, whole=frozenset(), gaps=dict.fromkeys(Evidence, why))
    return replace(transcript, exchanges=(*earlier, cut))


class _Move(Struct):
    done: bool
    message: Any = None


class ModelUser:
    """A model that plays the user. It knows a goal and a persona, and never a check or the agent's tool calls."""

    def __init__(self, model: Model) -> None:
        self._model = model

    async def next_message(self, turn: Turn, transcript: Transcript) -> str | None:
        assert turn.simulation
        texts = packaged_yaml(__package__, "user.yaml")
        conversation = [{"you": exchange.input, "agent": exchange.reply} for exchange in transcript.exchanges]
        brief = {"goal": turn.input, "persona": turn.simulation.persona, "conversation": conversation}
        form = JsonForm(_Move, texts["schema"], "message")
        move, *_ = await ask_json(self._model, texts["instructions"], brief, form, max_tokens=MAX_TOKENS)
        if move.done and conversation:
            return None
        if not (isinstance(move.message, str) and move.message.strip()):
            raise Fault(Cause.EMPTY_REPLY, "it wrote no message")
        return move.message.strip()
