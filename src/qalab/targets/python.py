"""An agent that is a Python function."""

from __future__ import annotations

import asyncio
import json
import uuid
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import Any

from pydantic import ValidationInfo, field_validator

from qalab.core.case import Scene
from qalab.core.codec import parse
from qalab.core.errors import Cause, Fault
from qalab.core.protocols import Reach, Target
from qalab.core.suite import Variant
from qalab.core.transcript import Ending, Exchange
from qalab.runtime.context import Runtime
from qalab.runtime.forms import folder_of
from qalab.runtime.threads import call_user_function
from qalab.runtime.user_code import FunctionRef, describe
from qalab.targets.answers import read_answer
from qalab.targets.base import TargetConfig
from qalab.targets.blame import cause_of


class PythonConfig(TargetConfig):
    python: str

    @field_validator("python")
    @classmethod
    def _exists(cls, value: str, info: ValidationInfo) -> str:
        if folder := folder_of(info):
            FunctionRef.parse(value, folder).check()
        return value

    async def open(self, variant: Variant, folder: Path, runtime: Runtime) -> Target:
        offered = ["history", "session_id", "context", *(["system_prompt"] if variant.system_prompt else [])]
        function, wanted = FunctionRef.parse(self.python, folder).load(offered)
        return PythonTarget(function, wanted, variant, runtime)


class PythonTarget:
    def __init__(self, function: Callable[..., Any], wanted: list[str], variant: Variant, runtime: Runtime) -> None:
        self.function, self.wanted, self.variant, self.runtime = function, wanted, variant, runtime
        self.reach = Reach(prompt="system_prompt" in wanted, memory="history" in wanted or "session_id" in wanted)

    def converse(self, scene: Scene) -> PythonConversation:
        return PythonConversation(self, scene)


class PythonConversation:
    def __init__(self, target: PythonTarget, scene: Scene) -> None:
        self._target, self._scene = target, scene
        self._session_id = uuid.uuid4().hex
        self._history: list[tuple[str, str]] = []

    async def send(self, text: str) -> Exchange:
        started = perf_counter()
        try:
            answer = await self._call(text)
            exchange = read_answer(text, _as_data(answer), round((perf_counter() - started) * 1000, 1))
        except Fault as fault:
            return Exchange(text, ending=Ending(fault.cause, fault.detail))
        self._history += [("user", text), ("assistant", exchange.reply or "")]
        return exchange

    async def _call(self, text: str) -> Any:
        target, runtime = self._target, self._target.runtime
        offered = {
            "history": [{"role": role, "content": content} for role, content in self._history],
            "session_id": self._session_id,
            "context": list(self._scene.context),
            "system_prompt": "\n\n".join(filter(None, [target.variant.system_prompt, self._scene.system_note])),
        }
        try:
            async with asyncio.timeout(runtime.timeout) as deadline:
                return await call_user_function(target.function, text, **{n: offered[n] for n in target.wanted})
        except Exception as error:
            if deadline.expired():
                raise Fault(Cause.TIMEOUT, f"no reply within {runtime.timeout:g} s") from None
            runtime.log.info("the agent raised an exception", exc_info=error)
            raise Fault(cause_of(error), f"the agent raised {describe(error)}") from None


def _as_data(answer: Any) -> Any:
    """A copy in plain JSON types, which the agent cannot change afterwards."""
    if isinstance(answer, str):
        return str(answer)
    if not isinstance(answer, dict) and not hasattr(answer, "keys"):
        raise Fault(Cause.MALFORMED_REPLY, f"expected text or a mapping; the function returned {type(answer).__name__}")
    try:
        return parse(json.dumps(dict(answer), default=_object_data, skipkeys=True))
    except (ValueError, RecursionError) as error:
        raise Fault(Cause.MALFORMED_REPLY, f"the function's result cannot be read: {error}") from None


def _object_data(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    return vars(value) if hasattr(value, "__dict__") else str(value)
