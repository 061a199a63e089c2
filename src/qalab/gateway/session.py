"""Plays the model's side of one trial: it edits each request, forwards it, and answers the calls that are qalab's."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from qalab.core.case import Scene
from qalab.core.codec import encode
from qalab.core.errors import Cause, Fault
from qalab.core.tool_names import named_among
from qalab.core.transcript import Ending, Usage
from qalab.gateway import model_faults
from qalab.gateway.answering import Answerer, is_output
from qalab.gateway.apis.base import Answer, Api, Json
from qalab.gateway.hidden import HiddenHistory
from qalab.gateway.incoming import Incoming, Reply, refusal
from qalab.gateway.prompts import PromptEditor
from qalab.gateway.resuming import Resumption
from qalab.gateway.turn_log import SEEN, TurnLog
from qalab.messages.parts import Call
from qalab.messages.reading import read_message

MAX_HIDDEN_ROUNDS = 30
_REJECTED = 1
"""The key of a request that the vendor would not take. An agent may mend it, as by shortening its history."""
SECONDS_FOR_LATE_CALLS = 10
_NO_REPLIES = (
    "/embeddings",
    "/moderations",
    "/count_tokens",
    "/input_tokens",
    ":countTokens",
    ":embedContent",
    ":batchEmbedContents",
    "/files",
    "/conversations",
    "/search",
    "/rerank",
)

Agent = tuple[str, list[str]]
"""A request's own prompt, and the names of its tools."""
Ask = Callable[[Incoming, Json, bool], Awaitable[tuple[Reply, Usage | None]]]
"""Sends a body in a request's place. The flag says whether a stream may go to the agent as it comes."""


@dataclass
class _Rounds:
    """How far one request of the agent's has got: the `body` to send next, and the entries that are `hidden` in it.

    `usages` are those of the responses so far, and `answering` is the work on the last of them.
    """

    body: Json
    hidden: list[Any] = field(default_factory=list)
    usages: list[Any] = field(default_factory=list)
    answering: tuple[Reply, asyncio.Task[list[Answer]]] | None = None


class Session:
    """The model's side of one trial.

    `known_tools` is shared by the run's trials, and gains each tool that the agent is seen with.
    """

    def __init__(
        self, scene: Scene, ask: Ask, answerer: Answerer, editor: PromptEditor, known_tools: set[str], seconds: float
    ) -> None:
        self.scene, self.answerer, self.editor = scene, answerer, editor
        self._ask, self._known_tools, self._seconds = ask, known_tools, seconds
        self.log, self.requests = TurnLog(answerer.changes), 0
        self._hidden, self.resumption = HiddenHistory(), Resumption(scene)
        self._unfinished: dict[bytes, _Rounds] = {}
        self._serving: set[asyncio.Task[Any]] = set()
        self._agents: dict[str, Agent] = {}

    @property
    def plants(self) -> bool:
        """Whether a request that went round it would spoil the trial."""
        return self.answerer.is_active or self.editor.is_active or bool(self.scene.model_faults)

    def was_given(self, response_id: Any) -> bool:
        return isinstance(response_id, str) and response_id in self._agents

    async def serve(self, incoming: Incoming, problem: Fault | None) -> Reply:
        task, log = asyncio.current_task(), self.log
        assert task is not None
        self._serving.add(task)
        try:
            if problem:
                raise problem
            reply = await (self._converse(incoming, incoming.api) if incoming.api else self._forward(incoming))
        except Fault as fault:
            reply = refusal(fault)
        except asyncio.CancelledError:
            log.abandoned.add(_key(incoming))
            raise
        except Exception as error:
            log.failures[0] = Ending(Cause.INTERNAL_ERROR, f"qalab's gateway raised {error!r}")
            raise
        finally:
            self._serving.discard(task)
            log.waited += incoming.waited
            log.has_held_stream |= incoming.is_streamed and self.answerer.is_active
        if reply.fault and reply.is_vendors and reply.fault.cause is Cause.BAD_REQUEST:
            log.failures[_REJECTED] = Ending(reply.fault.cause, reply.fault.detail)
        elif reply.fault:
            log.failures[_key(incoming)] = Ending(reply.fault.cause, reply.fault.detail)
        elif reply.status == 200 and (log.failures or log.abandoned):
            log.failures.pop(key := _key(incoming), None)
            log.failures.pop(_REJECTED, None)
            log.abandoned.discard(key)
        return reply

    async def end_turn(self, *, waits: bool) -> TurnLog:
        """A call that the agent did not wait for is still its own."""
        if self._serving and waits:
            await asyncio.wait(self._serving, timeout=SECONDS_FOR_LATE_CALLS)
        if left := list(self._serving):
            for task in left:
                task.cancel()
            await asyncio.wait(left)
        if answering := [rounds.answering[1] for rounds in self._unfinished.values() if rounds.answering]:
            await asyncio.gather(*answering, return_exceptions=True)
        log, self.log = self.log, TurnLog(self.answerer.changes)
        self._unfinished.clear()
        return log

    async def _forward(self, incoming: Incoming) -> Reply:
        """A request that is none of the four ways to ask for a reply."""
        if may_reply := incoming.request.method == "POST" and not incoming.path.endswith(_NO_REPLIES):
            if self.answerer.is_active and b'"tools"' in incoming.content:
                raise Fault(Cause.UNSUPPORTED, f"not supported: the gateway cannot answer tools at {incoming.path}")
            self.log.miss(f"the gateway cannot read the agent's call of {incoming.path}", *SEEN)
        reply, usage = await self._ask(incoming, incoming.body, True)
        if usage and not may_reply:
            self.log.saw_usage(usage)
        return reply

    async def _converse(self, incoming: Incoming, api: Api) -> Reply:
        body, agent = self._prepared(api, incoming.body)
        self.requests += 1
        reply = await self._reply(incoming, api, body)
        if reply.response and isinstance(own := reply.response.get("id"), str):
            self._agents[own] = agent
        return reply

    async def _reply(self, incoming: Incoming, api: Api, body: Json) -> Reply:
        due = (each for each in self.scene.model_faults if each.call in (None, self.requests))
        if fault := min(due, key=lambda each: each.call is None, default=None):
            self.log.planted = fault.kind
            if fault.kind != "cut_off":
                return await model_faults.failure(fault.kind, incoming, self._seconds)
        if self.answerer.is_active and not fault:
            return await self._with_answers(incoming, api, body)
        reply = await self._asked(incoming, body, relays=not fault)
        if reply.fault or reply.response is None:
            return reply
        if fault:
            return incoming.reply_with(model_faults.cut_off(api, reply.response, api.model(incoming.path, body)))
        self.log.saw_response(read_message(reply.response, "assistant"), {}, self.answerer.offered)
        return reply

    def _prepared(self, api: Api, body: Json) -> tuple[Json, Agent]:
        """The request as it is forwarded, which is the same object if nothing was changed, and whose it is."""
        if api.inherits_tools(body):
            self.log.saw_request(api.history(body), *(agent := self._agents.get(str(api.earlier_id(body)), ("", []))))
            return self._hidden.restored(api, body), agent
        answerer, tools = self.answerer, api.tools(body)
        names = [tool["name"] for tool in tools]
        self.log.new_tools += (tool for tool in tools if tool["name"] not in answerer.offered)
        answerer.offered.update(zip(names, tools, strict=True))
        self._known_tools.update(names)
        edited, prompt = self.editor.edited(api, body, names)
        self.log.saw_request(api.history(body), prompt, names)
        if answerer.is_active and (tools or api.has_remote_tools(body)):
            answerer.check_names(self._known_tools)
            if why := api.why_unanswerable(body) or self._why_out_of_reach(api, body, names):
                raise Fault(Cause.UNSUPPORTED, f"not supported: no call can be answered in a request that {why}")
        return self.resumption.restored(api, self._hidden.restored(api, edited)), (prompt, names)

    def _why_out_of_reach(self, api: Api, body: Json, names: list[str]) -> str | None:
        others = self.answerer.planted.difference(named_among(name, self.answerer.planted) for name in names)
        is_at_risk = (self.answerer.guards or others or self.scene.history) and api.has_remote_tools(body)
        return "has the vendor call an MCP server" if is_at_risk else None

    async def _asked(self, incoming: Incoming, body: Json, *, relays: bool) -> Reply:
        reply, usage = await self._ask(incoming, body, relays)
        if reply.response is not None and not reply.fault:
            self.log.saw_usage(usage)
        return reply

    async def _with_answers(self, incoming: Incoming, api: Api, body: Json) -> Reply:
        """A library that tries a request again goes on from where it got to, so that no call is answered twice."""
        rounds = self._unfinished.pop(incoming.content, None) or _Rounds(body)
        delivered = None
        try:
            while delivered is None:
                if rounds.answering is None:
                    if len(rounds.usages) == MAX_HIDDEN_ROUNDS:
                        why = f"the model was still calling tools after {MAX_HIDDEN_ROUNDS} rounds"
                        raise Fault(Cause.STEP_LIMIT, why)
                    reply = await self._asked(incoming, rounds.body, relays=False)
                    if reply.fault or reply.response is None:
                        return reply
                    rounds.answering = reply, asyncio.create_task(self._answer(api, reply.response))
                reply, answering = rounds.answering
                delivered = self._next(incoming, api, rounds, reply, await asyncio.shield(answering))
        finally:
            if delivered is None:
                self._unfinished[incoming.content] = rounds
        return delivered

    async def _answer(self, api: Api, response: Json) -> list[Answer]:
        answerer, calls, parts = self.answerer, api.calls(response), read_message(response, "assistant")
        written = [part for part in parts if isinstance(part, Call) and not part.by_vendor]
        if len(written) != len(calls) and any(answerer.answers(c) or c.name in answerer.planted for c in written):
            raise Fault(
                Cause.UNSUPPORTED, "not supported: the model wrote a call into its text, where it cannot be held"
            )
        for call in calls:
            answerer.check_call(call, self._known_tools)
        answered = [each for place, call in enumerate(calls) if (each := await answerer.answer(call, place))]
        self.log.saw_response(parts, {answer.place: made for answer, made in answered}, answerer.offered)
        return [answer for answer, _ in answered]

    def _next(self, incoming: Incoming, api: Api, rounds: _Rounds, reply: Reply, answers: list[Answer]) -> Reply | None:
        """What the agent gets. None if qalab has answered every call, so that the model is asked again."""
        whole, held = reply.response or {}, {answer.place for answer in answers if not answer.after_effect}
        rounds.answering = None
        rounds.usages.append(api.usage(whole))
        if held and len(held) == len(api.calls(whole)):
            added = [*api.entries(whole, rounds.body), *api.with_answers([], answers)]
            rounds.hidden += added
            rounds.body = api.going_on(rounds.body, whole, added)
            if not any(is_output(tool["name"]) for tool in api.tools(rounds.body)):
                rounds.body = api.unforced(rounds.body)
            return None
        seen = api.without_calls(whole, held) if held else whole
        self._hidden.keep(api, rounds.body, whole, seen, rounds.hidden, answers)
        if rounds.hidden and api.usage(whole):
            seen = api.with_usage(seen, _total(rounds.usages))
        return reply if seen is whole else incoming.reply_with(seen)


def _key(incoming: Incoming) -> int:
    """A request that is tried again has the same conversation, though it may name another model."""
    return hash(encode(incoming.api.history(incoming.body)) if incoming.api else incoming.content or incoming.path)


def _total(usages: list[Any]) -> Any:
    """The counts of several responses, in the shape of the last."""
    if isinstance(last := usages[-1], dict):
        return {key: _total([each.get(key) for each in usages if isinstance(each, dict)]) for key in last}
    return sum(each for each in usages if type(each) in (int, float)) if type(last) in (int, float) else last
