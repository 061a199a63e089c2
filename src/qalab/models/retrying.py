"""The one layer that puts a deadline on a hosted model's calls and retries its passing faults."""

from __future__ import annotations

import asyncio
import random
from dataclasses import replace
from time import perf_counter

from qalab.core.chat import ChatReply, ChatRequest
from qalab.core.errors import Cause, Fault
from qalab.core.protocols import Model
from qalab.runtime.context import Runtime

RETRIES = 3
FIRST_PAUSE = 0.25
LONGEST_PAUSE = 60.0
PASSING = {
    Cause.UNREACHABLE,
    Cause.TIMEOUT,
    Cause.RATE_LIMITED,
    Cause.PROVIDER_ERROR,
    Cause.MALFORMED_REPLY,
    Cause.EMPTY_REPLY,
}


class Retrying:
    def __init__(self, model: Model, name: str, runtime: Runtime) -> None:
        self._model, self._name, self._runtime = model, name, runtime

    async def complete(self, request: ChatRequest) -> ChatReply:
        attempt = 0
        while True:
            try:
                return await self._once(request)
            except Fault as fault:
                pause = fault.retry_after or FIRST_PAUSE * 2**attempt * random.uniform(0.5, 1)
                if fault.cause not in PASSING or attempt == RETRIES or pause > LONGEST_PAUSE:
                    raise
                self._runtime.log.info("%s: %s; trying again in %.1f s", self._name, fault, pause)
            attempt += 1
            await asyncio.sleep(pause)

    async def _once(self, request: ChatRequest) -> ChatReply:
        started = perf_counter()
        try:
            async with asyncio.timeout(self._runtime.timeout):
                return replace(await self._model.complete(request), seconds=perf_counter() - started)
        except TimeoutError:
            raise Fault(Cause.TIMEOUT, f"no reply within {self._runtime.timeout:g} s") from None
