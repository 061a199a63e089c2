"""An agent made of the user's retriever and prompt builder, and a model."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import Any

from msgspec.structs import replace
from pydantic import Field

from qalab.config.capabilities import Capabilities
from qalab.core.case import Scene
from qalab.core.chat import ChatReply, ChatRequest
from qalab.core.errors import Cause, Fault
from qalab.core.protocols import Model, Reach, Target
from qalab.core.suite import Variant
from qalab.core.transcript import Ending, Event, Evidence, Exchange, Retrieval
from qalab.models.registry import default_model, open_model
from qalab.runtime.context import Runtime
from qalab.runtime.function_field import FunctionText, function_moved
from qalab.runtime.threads import UserFunction
from qalab.runtime.user_code import FunctionRef, describe
from qalab.targets.answers import read_work
from qalab.targets.blame import cause_of
from qalab.targets.model import ModelConfig, ModelTarget, OnModelConfig
from qalab.targets.model_options import ModelName
from qalab.targets.python import as_data


class RetrieverConfig(OnModelConfig):
    capabilities = Capabilities(is_live=False, retrieves=True, reach=Reach(prompt=True, tools=True, memory=True))

    retriever: FunctionText = Field(
        description="FILE.py:FUNCTION, which gives the documents for a message, and any prompt."
    )
    model: ModelName | None = None
    stand_in: FunctionText | None = Field(
        None, description="FILE.py:FUNCTION, which simulates the model when none is named."
    )
    temperature: float | None = Field(None, ge=0)
    max_tokens: int | None = Field(None, ge=1)

    @classmethod
    def moved(cls, config: dict[str, Any], relocate: Callable[[str], str]) -> dict[str, Any]:
        functions = config.keys() & {"retriever", "stand_in"}
        return config | {key: function_moved(config[key], relocate) for key in functions}

    async def open(self, variant: Variant, folder: Path, runtime: Runtime) -> Target:
        function, wanted = FunctionRef.parse(self.retriever, folder).load(["context"])
        name = self.model or default_model(runtime.settings)
        model: Model
        if self.stand_in and not self.model:
            model = _StandIn(FunctionRef.parse(self.stand_in, folder).load([])[0], runtime.timeout)
            runtime.note(f"This is a simulation: {self.stand_in} stands in for a model. --model puts a real one there.")
        else:
            model = await open_model(name, runtime)
        config = ModelConfig.model_construct(model=name, temperature=self.temperature, max_tokens=self.max_tokens)
        return RetrieverTarget(function, bool(wanted), ModelTarget(model, config, variant), runtime.timeout)


async def _call(what: str, function: UserFunction, timeout: float, argument: Any, **named: Any) -> Any:
    try:
        async with asyncio.timeout(timeout) as deadline:
            return await function(argument, **named)
    except Exception as error:
        if deadline.expired():
            raise Fault(Cause.TIMEOUT, f"{what} gave nothing within {timeout:g} s") from None
        raise Fault(cause_of(error), f"{what} raised {describe(error)}") from None


class _StandIn:
    def __init__(self, function: UserFunction, timeout: float) -> None:
        self._function, self._timeout = function, timeout

    async def complete(self, request: ChatRequest) -> ChatReply:
        text = await _call("the stand-in", self._function, self._timeout, list(map(dict, request.messages)))
        if not isinstance(text, str):
            raise Fault(Cause.MALFORMED_REPLY, f"expected text; the stand-in returned {type(text).__name__}")
        return ChatReply(text)


class RetrieverTarget:
    reach = RetrieverConfig.capabilities.reach

    def __init__(self, retrieve: UserFunction, takes_context: bool, generator: ModelTarget, timeout: float) -> None:
        self.retrieve, self.takes_context, self.generator, self.timeout = retrieve, takes_context, generator, timeout

    def converse(self, scene: Scene) -> RetrieverConversation:
        return RetrieverConversation(self, scene)

    async def estimate_seconds(self, system_prompt: str, calls: int) -> float | None:
        return await self.generator.estimate_seconds(system_prompt, calls)


class RetrieverConversation:
    def __init__(self, target: RetrieverTarget, scene: Scene) -> None:
        self._target, self._context = target, scene.context
        self._conversation = target.generator.converse(replace(scene, context=()))

    async def send(self, text: str) -> Exchange:
        target, started = self._target, perf_counter()
        offered = {"context": list(self._context)} if target.takes_context else {}
        try:
            found = await _call("the retriever", target.retrieve, target.timeout, text, **offered)
            retrieved, prompt, self._conversation.reply_schema = _read(text, found)
        except Fault as fault:
            return Exchange(text, ending=Ending(fault.cause, fault.detail))
        retrieval_ms = (perf_counter() - started) * 1000
        exchange = await self._conversation.send(prompt)
        return replace(
            exchange,
            input=text,
            events=(*retrieved, *exchange.events),
            whole=exchange.whole | {Evidence.RETRIEVAL},
            latency_ms=None if exchange.latency_ms is None else round(retrieval_ms + exchange.latency_ms, 1),
        )


def _read(text: str, found: Any) -> tuple[tuple[Event, ...], str, dict[str, Any] | None]:
    data = as_data(found if isinstance(found, dict) else {"retrieved": found})
    prompt, schema = data.get("prompt"), data.get("schema")
    if data.get("retrieved") is None or not isinstance(prompt, str | None) or not isinstance(schema, dict | None):
        shape = "a list of documents, or a mapping with them under 'retrieved' and text under 'prompt'"
        raise Fault(Cause.MALFORMED_REPLY, f"expected the retriever to return {shape}")
    retrieved = read_work({"retrieved": data["retrieved"]})[0]
    passages = [_labelled(each, place) for place, each in enumerate(retrieved, 1) if isinstance(each, Retrieval)]
    return retrieved, prompt or "\n\n".join([*passages, text]), schema


def _labelled(passage: Retrieval, place: int) -> str:
    """A knowledge base's document comes back with the label that it was lent with."""
    has_label = passage.id is None and re.match(r"\[[^\]\n]+\] ", passage.text)
    return passage.text if has_label else f"[{passage.id or place}] {passage.text}"
