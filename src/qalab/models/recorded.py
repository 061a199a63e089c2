"""Puts a model behind the run's recordings."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, Literal

from msgspec import Struct, convert, field, to_builtins

from qalab.core.chat import BadGeneration, ChatReply, ChatRequest, RequestedCall, without_address
from qalab.core.errors import Cause, ConfigError, Fault
from qalab.core.protocols import Model, Paced
from qalab.core.transcript import Usage
from qalab.runtime.context import PARTY
from qalab.runtime.recordings.folder import Recordings
from qalab.runtime.recordings.recording import AGENT

_REFUSALS = (Cause.BAD_GENERATION, Cause.BLOCKED)
"""The faults that come of what the model wrote, and so are its answer."""


class _Answer(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """A reply as it is recorded. Where the provider `refused` to pass it on, `text` is what the provider said."""

    text: str = ""
    calls: tuple[dict[str, Any], ...] = ()
    finish: Literal["stop", "length"] = "stop"
    refused: Cause | None = None
    usage: dict[str, Any] | None = None
    carried: dict[str, Any] = field(default_factory=dict)


class RecordedModel:
    """A model that is asked only for what the recordings lack, and is not opened before that."""

    def __init__(self, spec: str, recordings: Recordings, open_model: Callable[[], Awaitable[Model]]) -> None:
        self._name, self._recordings, self._open_model = without_address(spec), recordings, open_model
        self._model: Model | ConfigError | None = None
        self._opening = asyncio.Lock()

    async def opened(self) -> Model:
        async with self._opening:
            try:
                self._model = self._model or await self._open_model()
            except ConfigError as error:
                self._model = error
        if isinstance(self._model, ConfigError):
            raise ConfigError(self._model.problem, self._model.file, self._model.line)
        return self._model

    async def complete(self, request: ChatRequest) -> ChatReply:
        recording = self._recordings.current(party := PARTY.get())
        asked = _given(to_builtins(request, enc_hook=str))
        if party != AGENT:  # Whether one is sent turns on what the server told other trials. The words describe it too.
            asked.pop("schema", None)
        seen = recording.request(self._name, asked, party)
        if seen.is_replayed:
            return recording.answer(seen, _reply)
        try:
            reply = await (await self.opened()).complete(request)
        except ConfigError as error:
            raise Fault(Cause.NOT_RECORDED, f"not recorded, and the model cannot be asked: {error}") from None
        except Fault as fault:
            if fault.cause in _REFUSALS:
                tried = fault.calls if isinstance(fault, BadGeneration) else ()
                seen.keep(_written(ChatReply(fault.detail, tried), fault.cause))
            raise
        seen.keep(_written(reply))
        return reply

    async def estimate_seconds(self, system_prompt: str, calls: int) -> float | None:
        return await self._model.estimate_seconds(system_prompt, calls) if isinstance(self._model, Paced) else None


def _given(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value not in (None, (), [], {})}


def _written(reply: ChatReply, refused: Cause | None = None) -> dict[str, Any]:
    calls = tuple(_given(to_builtins(call)) for call in reply.calls)
    counts = _given(to_builtins(reply.usage)) if reply.usage else {}
    counts.pop("type", None)
    usage = {name: value for name, value in counts.items() if value or name.endswith(("_tokens", "_usd"))}
    answer = _Answer(reply.text, calls, reply.finish, refused, usage or None, reply.carried)
    return dict(to_builtins(answer, enc_hook=str))


def _reply(written: dict[str, Any]) -> ChatReply:
    answer = convert(written, _Answer)
    calls = convert(answer.calls, tuple[RequestedCall, ...])
    if answer.refused is Cause.BAD_GENERATION:
        raise BadGeneration(answer.refused, answer.text, calls=calls)
    if answer.refused:
        raise Fault(answer.refused, answer.text)
    usage = convert(answer.usage, Usage) if answer.usage else None
    return ChatReply(answer.text, calls, answer.finish, usage, carried=answer.carried, is_replayed=True)
