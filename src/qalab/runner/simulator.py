"""A model that plays the user. It knows a goal and a persona, and never a check or the agent's tool calls."""

from __future__ import annotations

import json
from typing import Any

from msgspec import Struct

from qalab.core.case import Turn
from qalab.core.chat import ChatRequest
from qalab.core.errors import Cause, Fault
from qalab.core.protocols import Model
from qalab.core.transcript import Transcript
from qalab.language.model_json import read_answers
from qalab.runtime.resources import packaged_yaml

MAX_TOKENS = 1000


class _Move(Struct):
    done: bool
    message: Any = None


class ModelUser:
    def __init__(self, model: Model) -> None:
        self._model = model

    async def next_message(self, turn: Turn, transcript: Transcript) -> str | None:
        assert turn.simulation
        texts = packaged_yaml(__package__, "simulator.yaml")
        conversation = [{"you": exchange.input, "agent": exchange.reply} for exchange in transcript.exchanges]
        brief = {"goal": turn.input, "persona": turn.simulation.persona, "conversation": conversation}
        messages = [
            {"role": "system", "content": texts["instructions"]},
            {"role": "user", "content": json.dumps(brief, ensure_ascii=False)},
        ]
        reply = await self._model.complete(ChatRequest(messages, schema=texts["schema"], max_tokens=MAX_TOKENS))
        move = read_answers(reply, _Move, "message")[0]
        if move.done and conversation:
            return None
        if not (isinstance(move.message, str) and move.message.strip()):
            raise Fault(Cause.EMPTY_REPLY, "it wrote no message")
        return move.message.strip()
