"""Decides what a simulated user says next."""

from __future__ import annotations

import re
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from qalab.config.resources import packaged_yaml
from qalab.core.case import Turn
from qalab.core.errors import Cause, Fault
from qalab.core.json_data import leaves
from qalab.core.plurals import plural
from qalab.core.protocols import Model, SimulatedUser
from qalab.core.transcript import Ending, Evidence, Exchange, Transcript
from qalab.language.model_json import JsonForm, ask_json

MAX_TOKENS = 1000
_LITERAL = re.compile(r"[\w.+-]*[\d@][\w.@+-]*\w|\d|(?<= is )[A-Z]\w+")
"""An id, a figure, an address or a name."""


async def next_step(turn: Turn, start: int, transcript: Transcript, user: SimulatedUser | None) -> str | Transcript:
    """The next message of a simulated turn that began at exchange `start`, or else the transcript with it ended."""
    assert turn.simulation
    count = len(transcript.exchanges)
    try:
        message = await _next_message(turn, start, transcript, user)
    except Fault as fault:
        if fault.cause is Cause.USER_LOST:
            ended = replace(transcript, simulated=(*transcript.simulated, count - start))
            return _cut_short(ended, Ending(fault.cause, fault.detail))
        lost = Exchange("", ending=Ending(fault.cause, f"the simulated user could not go on: {fault.detail}"))
        return replace(transcript, exchanges=(*transcript.exchanges, lost))
    if message is not None and count - start < turn.simulation.max_turns:
        return message
    ended = replace(transcript, simulated=(*transcript.simulated, count - start))
    if message is None or turn.simulation.cap_decides:
        return ended
    return _cut_short(
        ended, Ending(Cause.TURN_CAP, f"the simulated user was not done after {plural(count - start, 'turn')}")
    )


async def _next_message(turn: Turn, start: int, transcript: Transcript, user: SimulatedUser | None) -> str | None:
    assert turn.simulation
    if user is None and turn.simulation.needs_model:
        raise Fault(Cause.NOT_RUN, "the stored run ends before it was done")
    if not (script := turn.simulation.script):
        return await user.next_message(turn, transcript) if user else None
    from qalab.runner.scripted_user import ScriptedUser

    message = ScriptedUser(turn.input, script).next_message(transcript.exchanges[start:])
    # A yes or a no stays as it is, since verdicts on consent rest on it.
    if user and script.reworded and message and not message.startswith(("Yes", "No")):
        return await user.reword(turn, message, transcript)
    return message


def _cut_short(transcript: Transcript, why: Ending) -> Transcript:
    """What the agent has not done by now, it might have done next."""
    *earlier, last = transcript.exchanges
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

    async def reword(self, turn: Turn, message: str, transcript: Transcript) -> str:
        """The plain message stands if the model leaves out one of its values."""
        assert turn.simulation
        wants = turn.simulation.script.wants if turn.simulation.script else ()
        texts = packaged_yaml(__package__, "user.yaml")
        brief = {"message": message, "persona": turn.simulation.persona, "agent_said": transcript.reply}
        form = JsonForm(_Move, texts["schema"], "message")
        move, *_ = await ask_json(self._model, texts["rewording"], brief, form, max_tokens=MAX_TOKENS)
        values = [str(value) for wanted in wants for _, value in leaves(wanted.arguments)]
        values += _LITERAL.findall(message)
        is_whole = isinstance(move.message, str) and all(each in move.message for each in values if each in message)
        return (move.message.strip() if is_whole else "") or message
