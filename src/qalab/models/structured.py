"""Asks a judge's or an author's model for JSON."""

from __future__ import annotations

from msgspec.structs import asdict, replace

from qalab.core.chat import ChatReply, ChatRequest, VerbatimRequest
from qalab.core.errors import Cause, Fault
from qalab.core.protocols import Model
from qalab.runtime.context import Runtime


class Structured:
    """Some servers reject a schema, so the request's own words must describe the format too."""

    def __init__(self, model: Model, runtime: Runtime) -> None:
        self._model, self._runtime = model, runtime
        self._takes_schema = True

    async def complete(self, request: ChatRequest) -> ChatReply:
        """Redacted on the way out, since a prompt may hold a key, and on the way in, before anything is shortened."""
        redactor = self._runtime.redactor
        # The reader of JSON skips reasoning itself, and can tell a mark from one that a string only quotes.
        request = replace(VerbatimRequest(**asdict(request)), messages=redactor.within(request.messages))
        reply = await self._with_schema_if_taken(request)
        return replace(reply, text=redactor.text(reply.text))

    async def _with_schema_if_taken(self, request: ChatRequest) -> ChatReply:
        if self._takes_schema:
            try:
                return await self._model.complete(request)
            except Fault as fault:
                if fault.cause is not Cause.BAD_REQUEST:
                    raise
                self._runtime.log.info("the model rejected a request (%s); asking without the schema", fault)
        reply = await self._model.complete(replace(request, schema=None))
        # Only now is the schema to blame: an overlong conversation is rejected with or without it.
        self._takes_schema = False
        return reply
