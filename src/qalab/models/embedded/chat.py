"""A chat model that runs on this machine.

Its template has no tools, so with tools each turn is JSON that holds either a reply or one call.
"""

from __future__ import annotations

import asyncio
import json
import re
import secrets
from collections import Counter
from collections.abc import Sequence
from time import perf_counter
from typing import Any

from msgspec import Struct

from qalab.config.resources import packaged_yaml
from qalab.core.chat import ChatMessage, ChatReply, ChatRequest, RequestedCall, closed_object
from qalab.core.codec import as_text, digest
from qalab.core.errors import Cause, Fault
from qalab.core.transcript import Usage
from qalab.messages.parts import content_text, read_arguments
from qalab.models.embedded.llama import Llama
from qalab.runtime.context import DEFAULT_TIMEOUT, Runtime

MAX_TOKENS = 256
TEMPERATURE = 0.3
REPEAT_PENALTY = 1.1

SLOWEST_READING, SLOWEST_WRITING = 4, 1
"""Tokens a second that the time-out allows for, when the user chose none."""
TYPICAL_QUESTION, TYPICAL_REPLY = 60, 70
LONGEST_TOKEN = 64
SAMPLE_TEXT = "The quick brown fox jumps over the lazy dog. " * 3
SAMPLE_REPLY = 9
CALLS_A_TURN = 3

_REPLY_SO_FAR = re.compile(r'[^,]*,\s*"text"\s*:\s*"((?:[^"\\]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*)')


class Speed(Struct, frozen=True):
    """Tokens a second."""

    reading: float
    writing: float


class EmbeddedChat:
    """Requests take turns, so each starts from what the last left in memory: the prefix that they share.

    Answering four at once saves little on a few cores, and makes each reply depend on its neighbours' timing.
    """

    def __init__(self, llama: Llama, name: str, runtime: Runtime) -> None:
        self.llama, self._name, self._runtime = llama, name, runtime
        self._turn = asyncio.Lock()
        self._seen: Counter[str] = Counter()
        self._unenforceable_tools: set[str] = set()
        self._speed: Speed | None = None

    async def complete(self, request: ChatRequest) -> ChatReply:
        request.refuse_options(*request.options)
        async with self._turn:
            await self.llama.start()
            started = perf_counter()  # Waiting in the queue is no part of the reply's latency.
            prompt = await self._prompt(request)
            result = await self._generate(prompt, request)
        text, cut_off = result["content"], result["stop_type"] == "limit"
        calls: tuple[RequestedCall, ...] = ()
        if request.tools:
            text, calls = read_turn(text, f"call_{len(request.messages)}")
        if not (text.strip() or calls or cut_off):
            raise Fault(Cause.EMPTY_REPLY, "the model gave an empty reply")
        written = result["tokens_predicted"]
        usage = Usage(len(prompt) + written, len(prompt), written, self._name, cost_usd=0)
        return ChatReply(
            text.strip(), calls, finish="length" if cut_off else "stop", usage=usage, seconds=perf_counter() - started
        )

    async def estimate_seconds(self, system_prompt: str, calls: int) -> float | None:
        try:
            speed = await self.speed()
            prefix = len(await self.llama.tokenize(system_prompt, controls=False))
        except Fault:
            return None
        if prefix >= self.llama.context_tokens:
            return None
        return (prefix + calls * TYPICAL_QUESTION) / speed.reading + calls * TYPICAL_REPLY / speed.writing

    async def speed(self) -> Speed:
        """Measured once, on a few dozen tokens."""
        async with self._turn:
            await self.llama.start()
            if self._speed is None:
                sample = await self.llama.tokenize(SAMPLE_TEXT, controls=False)
                settings = {"n_predict": SAMPLE_REPLY, "ignore_eos": True, "temperature": 0}
                result = await self.llama.generate(sample, settings, self._allowance(len(sample), SAMPLE_REPLY))
                self._speed = Speed(result["timings"]["prompt_per_second"], result["timings"]["predicted_per_second"])
        return self._speed

    async def _prompt(self, request: ChatRequest) -> list[int]:
        messages, context = plain_messages(request), self.llama.context_tokens
        characters = sum(len(message["content"]) for message in messages)
        if characters > context * LONGEST_TOKEN:
            size = f"{characters:,} characters"
        elif len(prompt := await prompt_tokens(messages, self.llama)) >= context - 1:
            size = f"{len(prompt):,} tokens"
        else:
            return prompt
        raise Fault(
            Cause.BAD_REQUEST, f"the conversation is too long: {size}, and {self._name} takes {context:,} tokens"
        )

    async def _generate(self, prompt: list[int], request: ChatRequest) -> dict[str, Any]:
        limit = min(request.max_tokens or MAX_TOKENS, self.llama.context_tokens - len(prompt))
        timeout = self._runtime.chosen_timeout or self._allowance(len(prompt), limit)
        settings: dict[str, Any] = {
            "n_predict": limit,
            "temperature": TEMPERATURE if request.temperature is None else request.temperature,
            "repeat_penalty": REPEAT_PENALTY,
            "seed": self._seed(request),
        }
        if not request.tools:
            return await self.llama.generate(prompt, settings, timeout, request.schema)
        if (tools := digest(request.tools)) not in self._unenforceable_tools:
            try:
                return await self.llama.generate(prompt, settings, timeout, turn_schema(request))
            except Fault as fault:
                if fault.cause is not Cause.BAD_REQUEST:
                    raise
                self._unenforceable_tools.add(tools)
                self._runtime.note(
                    f"{self._name} cannot follow the tools' parameters, so gives any arguments ({fault})."
                )
        return await self.llama.generate(prompt, settings, timeout, turn_schema(request, any_arguments=True))

    def _allowance(self, read: int, written: int) -> float:
        return round(DEFAULT_TIMEOUT + read / SLOWEST_READING + written / SLOWEST_WRITING)

    def _seed(self, request: ChatRequest) -> int:
        """A repeat is a fresh sample, and yet the next run draws the same ones."""
        seed = request.seed
        if seed is None:
            content = digest(request)
            self._seen[content] += 1
            seed = int(digest([content, self._seen[content]]), 16)
        return seed % 2**31  # The highest 32-bit value would ask for a random seed.


async def prompt_tokens(messages: list[dict[str, str]], llama: Llama) -> list[int]:
    """Only the template makes control tokens: `<|im_end|>` in a message stays the characters that it is."""
    said = "\n".join(message["content"] for message in messages)
    if await llama.tokenize(said, controls=True) == await llama.tokenize(said, controls=False):
        return await llama.tokenize(await llama.apply_template(messages), controls=True, opening=True)
    # Piece by piece only when it must be: some tokenizers put a space before each piece.
    mark = secrets.token_hex(8)
    blanks = [message | {"content": f"{mark}-{index}-"} for index, message in enumerate(messages)]
    pieces = re.split(rf"{mark}-(\d+)-", await llama.apply_template(blanks))
    tokens = await llama.tokenize(pieces[0], controls=True, opening=True)
    for index, frame in zip(pieces[1::2], pieces[2::2], strict=True):
        tokens += await llama.tokenize(messages[int(index)]["content"], controls=False)
        tokens += await llama.tokenize(frame, controls=True)
    return tokens


def plain_messages(request: ChatRequest) -> list[dict[str, str]]:
    """The conversation in the three roles that every template knows, with no role twice in a row."""
    turns = [("system", _listing(request.tools))] if request.tools else []
    called: dict[str, str] = {}
    for message in request.messages:
        role, text = message["role"], content_text(message.get("content"))
        if role == "tool":
            name = called.get(message.get("tool_call_id", ""), "the tool")
            turns.append(("user", _wording("result").format(name=name, result=text)))
        elif role == "assistant":
            calls = message.get("tool_calls") or ()
            called |= {call.get("id"): call["function"]["name"] for call in calls}
            if text or not calls:
                turns.append((role, as_text({"action": "reply", "text": text}) if request.tools else text))
            turns += [(role, _written_call(call["function"])) for call in calls]
        else:
            turns.append(("system" if role in ("system", "developer") else "user", text))
    messages: list[dict[str, str]] = []
    for role, text in turns:
        if messages and messages[-1]["role"] == role:
            messages[-1]["content"] += f"\n\n{text}"
        else:
            messages.append({"role": role, "content": text})
    return messages


def turn_schema(request: ChatRequest, *, any_arguments: bool = False) -> dict[str, Any]:
    """A reply, or a call to a tool not yet called since the user spoke: a small model would repeat it without end."""
    spent = _called_this_turn(request.messages)
    offered = [function for function in _functions(request.tools) if function["name"] not in spent]
    parts = {"reply": request.schema or {"type": "string"}}
    choices = [closed_object(action={"const": "reply"}, text={"$ref": "#/$defs/reply"})]
    for number, function in enumerate(offered if len(spent) < CALLS_A_TURN else ()):
        parameters = {"properties": {}, "additionalProperties": False} | (function.get("parameters") or {})
        parts[f"tool{number}"] = {"type": "object"} | ({} if any_arguments else parameters)
        choices.append(closed_object(action={"const": function["name"]}, arguments={"$ref": f"#/$defs/tool{number}"}))
    return {"anyOf": choices, "$defs": {name: _moved(part, f"#/$defs/{name}") for name, part in parts.items()}}


def read_turn(output: str, call_id: str) -> tuple[str, tuple[RequestedCall, ...]]:
    """The text and the calls. Of a turn that was cut off, the words so far; half a call is no call."""
    try:
        turn = json.loads(output, strict=False)
    except ValueError:
        words = _REPLY_SO_FAR.match(output)
        return json.loads(f'"{words[1]}"', strict=False) if words else "", ()
    if "arguments" in turn:
        return "", (RequestedCall(call_id, turn["action"], as_text(turn["arguments"])),)
    return as_text(turn["text"]), ()


def _wording(name: str) -> str:
    return str(packaged_yaml("qalab.models.embedded", "tool_prompt.yaml")[name])


def _functions(tools: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    return [tool.get("function", tool) for tool in tools]


def _listing(tools: Sequence[dict[str, Any]]) -> str:
    lines = [
        _wording("tool")
        .format(
            name=function["name"],
            parameters=_signature((function.get("parameters") or {}).get("properties") or {}),
            description=function.get("description") or "",
        )
        .removesuffix(": ")
        for function in _functions(tools)
    ]
    return _wording("listing").format(tools="\n".join(lines))


def _signature(properties: dict[str, Any]) -> str:
    """Told no type, a model starts on a number where text is due, and garbles the value that it is then held to."""
    return ", ".join(f"{name}: {_kind(schema)}" for name, schema in properties.items())


def _kind(schema: Any) -> str:
    if not isinstance(schema, dict):
        return "any"
    choices = schema.get("enum")
    return " | ".join(map(json.dumps, choices)) if isinstance(choices, list) else as_text(schema.get("type", "any"))


def _written_call(function: dict[str, Any]) -> str:
    return as_text({"action": function["name"], "arguments": read_arguments(function.get("arguments")) or {}})


def _called_this_turn(messages: Sequence[ChatMessage]) -> list[str]:
    names: list[str] = []
    for message in reversed(messages):
        if message["role"] == "user":
            break
        names += [call["function"]["name"] for call in message.get("tool_calls") or ()]
    return names


def _moved(schema: Any, root: str) -> Any:
    """The schema with its own references still good, now that it lies at `root` of another."""
    if isinstance(schema, list):
        return [_moved(item, root) for item in schema]
    if not isinstance(schema, dict):
        return schema
    moved = {name: _moved(value, root) for name, value in schema.items()}
    if isinstance(target := schema.get("$ref"), str) and target.startswith("#"):
        moved["$ref"] = root + target[1:]
    return moved
