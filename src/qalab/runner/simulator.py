"""A model that plays the user. It knows a goal and a persona, and never a check or the agent's tool calls."""

from __future__ import annotations

import json

from qalab.core.case import Turn
from qalab.core.chat import ChatRequest
from qalab.core.errors import Cause, Fault
from qalab.core.protocols import Model
from qalab.core.transcript import Transcript
from qalab.language.model_json import read_objects
from qalab.runtime.resources import packaged_yaml

MAX_TOKENS = 1000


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
        try:
            answer = next(found for found in read_objects(reply.text) if isinstance(found.get("done"), bool))
        except (StopIteration, ValueError):
            raise Fault(Cause.MALFORMED_REPLY, "its reply was not the JSON that was asked for") from None
        if answer["done"] and conversation:
            return None
        if not (isinstance(message := answer.get("message"), str) and message.strip()):
            raise Fault(Cause.EMPTY_REPLY, "it wrote no message")
        return message.strip()
