"""A chat model that runs on this machine."""

from __future__ import annotations

import asyncio
import re
import secrets
from collections import Counter
from time import perf_counter
from typing import Any

from msgspec import Struct

from qalab.core.chat import ChatReply, ChatRequest, RequestedCall
from qalab.core.codec import digest
from qalab.core.errors import Cause, Fault
from qalab.core.transcript import Usage
from qalab.models.embedded.llama import Llama
from qalab.models.embedded.tool_use import plain_messages, read_turn, turn_schema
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
        return ChatReply(text.strip(), calls, "length" if cut_off else "stop", usage, perf_counter() - started)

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
