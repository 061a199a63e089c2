"""An agent made of a model, a system prompt and mock tools."""

import re
from collections.abc import Sequence
from pathlib import Path
from time import perf_counter
from typing import Any

from msgspec.structs import replace
from pydantic import Field

from qalab.config.capabilities import Capabilities
from qalab.config.forms import Json
from qalab.core.case import Scene
from qalab.core.chat import BadGeneration, ChatMessage, ChatReply, ChatRequest, RequestedCall
from qalab.core.environment import WorldScene
from qalab.core.errors import Cause, Fault
from qalab.core.protocols import Model, Paced, Reach, Restorable, Target
from qalab.core.suite import Variant
from qalab.core.transcript import Ending, Event, Evidence, Exchange, Message, ToolCall
from qalab.environments.canned import FaultyTools, failed_call, tools_of_case
from qalab.messages.endings import CUT_OFF
from qalab.messages.parts import read_arguments
from qalab.messages.writing import agents_messages, as_messages, chat_call
from qalab.models.registry import open_model
from qalab.runtime.context import Runtime
from qalab.targets.base import TargetConfig
from qalab.targets.model_options import CallsFormat, ModelName, ModelOptions, calls_as_text
from qalab.targets.templates import fill_text, scene_values, vars_named

MAX_TOOL_ROUNDS = 10
MAX_ROUNDS_IN_A_WORLD = 30
"""Real tools give a model real records to follow up."""
_ALL_SEEN = frozenset({Evidence.REPLY, Evidence.TOOLS, Evidence.STEPS, Evidence.USAGE, Evidence.LATENCY})
_A_VAR = re.compile(r"\{\{\s*(vars\.[\w-]+)\s*\}\}")


class OnModelConfig(TargetConfig):
    """A target whose model we prompt."""

    def takes(self, variant: Variant, folder: Path, *, may_import: bool) -> frozenset[str]:
        return frozenset({"context", "system_prompt", *(["vars"] if vars_named(variant.system_prompt) else [])})

    def how_to_hand(self, name: str) -> str:
        return "put {{vars.NAME}} in the system prompt"


class ModelConfig(OnModelConfig):
    capabilities = Capabilities(is_live=False, sees_all_sources=True, reach=Reach(prompt=True, tools=True, memory=True))

    model: ModelName
    temperature: float | None = Field(None, ge=0)
    max_tokens: int | None = Field(None, ge=1)
    reply_schema: dict[str, Json] | None = Field(None, description="A JSON Schema that the model's reply must match.")
    options: ModelOptions | None = None
    calls_as_reply: CallsFormat | None = Field(None, description="Reply with the first tool calls, in this API's JSON.")

    async def open(self, variant: Variant, folder: Path, runtime: Runtime) -> Target:
        return ModelTarget(await open_model(self.model, runtime), self, variant)


class ModelTarget:
    reach = ModelConfig.capabilities.reach

    def __init__(self, model: Model, config: ModelConfig, variant: Variant) -> None:
        self.model, self.config, self.system_prompt = model, config, variant.system_prompt
        self.options = config.options.model_dump(exclude_none=True) if config.options else {}
        self.tools, self.has_vars = variant.tools, bool(vars_named(variant.system_prompt))

    def converse(self, scene: Scene) -> "ModelConversation":
        return ModelConversation(self, scene)

    async def estimate_seconds(self, system_prompt: str, calls: int) -> float | None:
        return await self.model.estimate_seconds(system_prompt, calls) if isinstance(self.model, Paced) else None


class ModelConversation(Restorable):
    def __init__(self, target: ModelTarget, scene: Scene) -> None:
        self._target, self._scene, self.reply_schema = target, scene, target.config.reply_schema
        if isinstance(scene, WorldScene):
            self._environment, self._rounds = scene.environment, MAX_ROUNDS_IN_A_WORLD
        else:
            self._environment, self._rounds = tools_of_case(target.tools, scene), MAX_TOOL_ROUNDS
        self._definitions = [tool.definition for tool in self._environment.tools]
        self._prompt, self._fault = target.system_prompt, None
        if scene.history and not self._prompt:
            self._prompt = "\n\n".join(message.text for message in scene.history[0].preamble)
        if target.has_vars:
            try:
                self._prompt = fill_text(target.system_prompt or "", scene_values(scene), _A_VAR)
            except Fault as fault:
                self._fault = Ending(fault.cause, fault.detail)
        documents = [f"Document {number}:\n{text}" for number, text in enumerate(scene.context, 1)]
        # What differs between cases comes last, so that a server can reuse the prefix that they share.
        system = "\n\n".join(filter(None, [self._prompt, scene.system_note, *documents]))
        self._messages: list[ChatMessage] = [{"role": "system", "content": system}] if system else []
        self._begun: list[ChatMessage] = []
        if scene.history:
            self._messages += as_messages(scene.restored)
            self._begun += agents_messages(scene.history[-1].events, len(scene.restored))
        self._unplayed = len(self._messages)

    async def send(self, text: str) -> Exchange:
        if self._fault:
            return Exchange(text, ending=self._fault)
        is_first = len(self._messages) == self._unplayed
        exchange = await self._play(text)
        if is_first and self._target.has_vars:  # The checks must know the prompt as the model had it.
            return replace(exchange, preamble=(Message("system", self._prompt or ""),))
        return exchange

    async def _play(self, text: str) -> Exchange:
        self._messages += [{"role": "user", "content": text}, *self._begun]
        self._begun = []
        events: list[Event] = []
        whole, ending, seconds = _ALL_SEEN, None, 0.0
        try:
            for batch in range(self._rounds):
                started = perf_counter()
                reply = await self._target.model.complete(self._request())
                seconds += perf_counter() - started if reply.seconds is None else reply.seconds
                if reply.usage is None:
                    whole -= {Evidence.USAGE}
                else:
                    events.append(reply.usage)
                if reply.calls and reply.finish == "stop" and (form := self._target.config.calls_as_reply):
                    events += (ToolCall(call.name, read_arguments(call.arguments)) for call in reply.calls)
                    reply = ChatReply(calls_as_text(reply, form))
                if reply.text.strip():
                    events.append(Message("assistant", reply.text))
                if reply.finish == "length":
                    # The model might have gone on to call a tool, and a call that it began is not whole.
                    whole -= {Evidence.REPLY, Evidence.TOOLS, Evidence.STEPS}
                    ending = CUT_OFF
                if ending or not reply.calls:
                    self._messages.append(
                        {"role": "assistant", "content": reply.text} | ({} if ending else reply.carried)
                    )
                    break
                events += await self._answer_calls(reply, batch)
            else:
                raise Fault(Cause.STEP_LIMIT, f"the model was still calling tools after {self._rounds} rounds")
        except Fault as fault:
            if isinstance(fault, BadGeneration):  # What the model tried is evidence, though no tool ran.
                tried = (failed_call(call.name, read_arguments(call.arguments), fault.detail) for call in fault.calls)
                events += [replace(call, batch=batch) for call in tried]
            return Exchange(text, tuple(events), ending=Ending(fault.cause, fault.detail))
        steps, latency = sum(isinstance(event, ToolCall) for event in events), round(seconds * 1000, 1)
        return Exchange(text, tuple(events), whole=whole, ending=ending, latency_ms=latency, steps=steps)

    def restore(self, exchanges: Sequence[Exchange]) -> None:
        if isinstance(self._environment, FaultyTools):
            self._environment.restore(exchanges)
        for turn, exchange in list(enumerate(exchanges))[len(self._scene.restored) :]:
            self._begun = []
            self._messages += [{"role": "user", "content": exchange.input}, *agents_messages(exchange.events, turn)]
            if self._messages[-1]["role"] != "assistant":
                self._messages.append({"role": "assistant", "content": ""})

    def _request(self) -> ChatRequest:
        target, config = self._target, self._target.config
        options = dict(target.options)
        if self._messages[-1]["role"] == "tool":  # A model that must call a tool each time would never reply.
            options.pop("tool_choice", None)
        return ChatRequest(
            messages=tuple(self._messages),
            tools=self._definitions,
            schema=self.reply_schema,
            max_tokens=config.max_tokens,
            temperature=config.temperature,
            seed=options.pop("seed", None),
            options=options,
        )

    async def _answer_calls(self, reply: ChatReply, batch: int) -> list[ToolCall]:
        answered = [replace(await self._answer(call), batch=batch) for call in reply.calls]
        self._record_calls(reply.text, reply.calls, answered, reply.carried)
        return answered

    async def _answer(self, call: RequestedCall) -> ToolCall:
        answer = await self._environment.call(call.name, arguments := read_arguments(call.arguments))
        if arguments is None:  # Only the result can keep what the model wrote.
            return failed_call(call.name, None, f"the arguments are not a JSON object: {call.arguments}")
        return answer

    def _record_calls(
        self, said: str, calls: Sequence[RequestedCall], answered: Sequence[ToolCall], carried: dict[str, Any]
    ) -> None:
        asked = [chat_call(call.id, call.name, _sendable(call.arguments)) | call.carried for call in calls]
        self._messages.append({"role": "assistant", "content": said or None, "tool_calls": asked} | carried)
        for call, answer in zip(calls, answered, strict=True):
            self._messages.append({"role": "tool", "tool_call_id": call.id, "content": answer.result})


def _sendable(arguments: str) -> str:
    """Servers parse the arguments of earlier calls, and refuse a conversation in which they cannot."""
    return arguments if arguments.strip() and read_arguments(arguments) is not None else "{}"
