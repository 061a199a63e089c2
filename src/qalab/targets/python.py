"""An agent that is a Python function."""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from copy import deepcopy
from pathlib import Path
from typing import Any

from qalab.config.capabilities import Capabilities
from qalab.core.case import Scene
from qalab.core.codec import parse
from qalab.core.environment import WorldScene
from qalab.core.errors import Cause, Fault
from qalab.core.protocols import Reach, Target
from qalab.core.suite import Variant
from qalab.core.transcript import Exchange
from qalab.environments.handle import EnvironmentHandle
from qalab.runtime.calls import Caller
from qalab.runtime.context import Runtime
from qalab.runtime.function_field import FunctionText, function_moved
from qalab.runtime.user_code import FunctionRef, describe, taking_text
from qalab.targets.answers import bounded, read_answer
from qalab.targets.blame import cause_of
from qalab.targets.live import ChatHistory, LiveConfig, take_turn, trace_headers


class PythonConfig(LiveConfig):
    capabilities = Capabilities(is_started=True, how_to_hand_over="give the function a `{name}` parameter")

    python: FunctionText

    def takes(self, variant: Variant, folder: Path, *, may_import: bool) -> frozenset[str] | None:
        function = FunctionRef.parse(self.python, folder)
        if (names := function.written_parameters()) is None and may_import and not self.starts_behind_gateway:
            names = list(inspect.signature(function.get()).parameters)
        return None if names is None else frozenset(offered_to(variant)).intersection(names[1:])

    def how_to_hand(self, name: str) -> str:
        return f"give the function a parameter named `{name}`"

    @classmethod
    def moved(cls, config: dict[str, Any], relocate: Callable[[str], str]) -> dict[str, Any]:
        return config | {"python": function_moved(config["python"], relocate)}

    async def open(self, variant: Variant, folder: Path, runtime: Runtime) -> Target:
        return PythonTarget(FunctionRef.parse(self.python, folder).get(), variant, runtime, resend=self.resend)


def offered_to(variant: Variant) -> list[str]:
    """The parameters that an agent's function may name."""
    offered = ["history", "session_id", "context", "vars"]
    offered += ["system_prompt"] if variant.system_prompt else []
    offered += ["traceparent"] if variant.traces else []
    return offered + (["environment", "mcp_url", "database"] if variant.environment else [])


class PythonTarget:
    def __init__(self, function: Callable[..., Any], variant: Variant, runtime: Runtime, *, resend: bool) -> None:
        self.function, wanted = taking_text(function, offered_to(variant))
        self.wanted, self.variant, self.runtime = wanted, variant, runtime
        self.caller = Caller(runtime, "the agent", None, resend=resend)
        self.reach = Reach(prompt="system_prompt" in wanted, memory="history" in wanted or "session_id" in wanted)

    def converse(self, scene: Scene) -> PythonConversation:
        return PythonConversation(self, scene)


class PythonConversation:
    def __init__(self, target: PythonTarget, scene: Scene) -> None:
        self._target, self._memory = target, ChatHistory(scene, target.variant.system_prompt)

    async def send(self, text: str) -> Exchange:
        return self._memory.remember(await take_turn(self._target.caller, text, lambda: self._call(text)))

    async def _call(self, text: str) -> Exchange:
        target, runtime = self._target, self._target.runtime
        offered = self._memory.offered(text, with_history="history" in target.wanted)
        tracing = trace_headers(scene := self._memory.scene)
        offered |= tracing
        if "vars" in target.wanted:
            offered["vars"] = deepcopy(scene.vars)
        if isinstance(scene, WorldScene):
            offered["environment"] = EnvironmentHandle(scene.environment)
        try:
            with under_trace(tracing) if tracing else nullcontext():
                answer = await target.function(text, **{name: offered[name] for name in target.wanted})
        except Exception as error:
            runtime.log.info("the agent raised an exception", exc_info=error)
            raise Fault(cause_of(error), f"the agent raised {describe(error)}") from None
        return read_answer(text, as_data(answer))


@contextmanager
def under_trace(headers: dict[str, str]) -> Iterator[None]:
    """Make the trial OpenTelemetry's current context, so that the function's spans join it unasked."""
    try:
        from opentelemetry import context, propagate
    except ImportError:
        yield
        return
    token = context.attach(propagate.extract(headers))
    try:
        yield
    finally:
        context.detach(token)


def as_data(answer: Any) -> Any:
    """A copy in plain JSON types, which the agent cannot change afterwards."""
    if isinstance(answer, str):
        return str(answer)
    if not isinstance(answer, dict) and not hasattr(answer, "keys"):
        raise Fault(Cause.MALFORMED_REPLY, f"expected text or a mapping; the function returned {type(answer).__name__}")
    try:
        return parse(bounded(json.dumps(dict(answer), default=_object_data, skipkeys=True, ensure_ascii=False)))
    except (ValueError, RecursionError) as error:
        raise Fault(Cause.MALFORMED_REPLY, f"the function's result cannot be read: {error}") from None


def _object_data(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    return vars(value) if hasattr(value, "__dict__") else str(value)
