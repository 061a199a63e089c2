"""An agent in IBM watsonx Orchestrate, reached through its runs and threads."""

from __future__ import annotations

import asyncio
from pathlib import Path
from time import monotonic
from typing import Any, Self

from msgspec.structs import replace
from pydantic import Field, model_validator
from yarl import URL

from qalab.config.capabilities import Capabilities
from qalab.config.forms import Filled, Form
from qalab.core.case import Scene
from qalab.core.codec import as_text
from qalab.core.errors import Cause, ConfigError, Fault
from qalab.core.json_data import dig, items
from qalab.core.protocols import Reach, Target
from qalab.core.suite import Variant
from qalab.core.tool_results import succeeded
from qalab.core.transcript import Event, Evidence, Exchange, Message, ToolCall
from qalab.messages.parts import read_arguments
from qalab.runtime.calls import Caller
from qalab.runtime.context import Runtime
from qalab.runtime.http import Http, host_of, is_loopback
from qalab.targets.addresses import Url, expand, open_address, path_segment
from qalab.targets.blame import failure
from qalab.targets.endpoint import HttpSession, before_sending, poll
from qalab.targets.ibm_tokens import TradedTokens, token_service
from qalab.targets.live import LiveConfig, take_turn


def answers_in(messages: list[Any]) -> list[Any]:
    """The assistant's messages since the user last spoke."""
    answers: list[Any] = []
    for message in messages:
        if dig(message, "role") == "user":
            answers = []
        elif dig(message, "role") == "assistant":
            answers.append(message)
    return answers


def is_placeholder(message: Any) -> bool:
    """A flow says that it has started, and answers in a later message. IBM's own client knows it by these signs."""
    is_async = dig(message, "additional_properties", "display_properties", "is_async")
    return bool(is_async) or all(words in _text(message).lower() for words in ("flow has started", "flow instance id"))


def exchange_of(text: str, answers: list[Any]) -> Exchange:
    events = events_of(answers)
    if not answers or not _text(answers[-1]):
        raise Fault(Cause.EMPTY_REPLY, "the run completed, but the thread holds no text from the agent")
    # The tools that a flow calls are not among the agent's steps.
    shows_tools = all(isinstance(dig(m, "step_history"), list) and not is_placeholder(m) for m in answers)
    return Exchange(text, events, frozenset({Evidence.REPLY, Evidence.TOOLS} if shows_tools else {Evidence.REPLY}))


def events_of(answers: list[Any]) -> tuple[Event, ...]:
    events: list[Event] = []
    waiting: dict[int, Any] = {}  # The ids of calls that have no result yet, by their place in `events`.
    known_ids: list[Any] = []
    for message in answers:
        for detail in (detail for step in items(message, "step_history") for detail in items(step, "step_details")):
            batch = len(events)
            for call in items(detail, "tool_calls") if dig(detail, "type") == "tool_calls" else ():
                if not isinstance(name := dig(call, "name"), str):
                    raise Fault(Cause.MALFORMED_REPLY, "a tool call in step_history has no name")
                if (call_id := call.get("id")) and call_id in known_ids:
                    continue
                known_ids.append(call_id)
                waiting[len(events)] = call_id
                events.append(ToolCall(name, read_arguments(call.get("args")), batch=batch))
            if dig(detail, "type") == "tool_response":
                _add_result(detail, events, waiting)
        if not is_placeholder(message) and (said := _text(message)):
            events.append(Message("assistant", said))
    return tuple(events)


def _add_result(response: dict[str, Any], events: list[Event], waiting: dict[int, Any]) -> None:
    name, result = response.get("name"), as_text(response.get("content", ""))
    answered_id = response.get("tool_call_id")
    for place, call_id in waiting.items():
        call = events[place]
        if isinstance(call, ToolCall) and (call_id == answered_id if call_id and answered_id else call.name == name):
            events[place] = replace(call, result=result, ok=succeeded(call.name, result, response))
            del waiting[place]
            return
    if isinstance(name, str):  # A result shows that there was a call, even where no step lists it.
        events.append(ToolCall(name, None, result, succeeded(name, result, response), batch=len(events)))


def _text(message: Any) -> str:
    if isinstance(content := dig(message, "content"), str):
        return content
    return "\n".join(text for part in items(content) if isinstance(text := dig(part, "text"), str))


class OrchestrateForm(Form):
    url: Url = Field(description="The service instance's URL, without /v1.")
    agent: Filled | None = Field(None, description="The agent's name.")
    agent_id: Filled | None = None
    token: Filled | None = Field(None, description="A bearer token, as ${NAME}.")
    api_key: Filled | None = Field(None, description="An API key of IBM Cloud or of IBM SaaS, as ${NAME}.")
    iam_url: Url | None = Field(None, description="Where the API key is exchanged for a token. By default, IBM's.")
    developer_edition: bool | None = Field(None, description="By default, whether the URL is on this machine.")

    @model_validator(mode="after")
    def _one_of_each(self) -> Self:
        for one, other in (("agent", "agent_id"), ("token", "api_key")):
            if (getattr(self, one) is None) == (getattr(self, other) is None):
                raise ConfigError(f"give either {one!r} or {other!r}")
        return self

    def token_source(self, runtime: Runtime) -> str | TradedTokens:
        secret = expand(self.token or self.api_key or "", runtime)
        runtime.redactor.add(secret)
        if not secret.isprintable():
            raise ConfigError("the target's token or key holds a line break or another control character")
        if self.token:
            return secret
        usual = token_service(open_address(self.url, {}, runtime).url, secret)
        address = open_address(self.iam_url or str(usual), {}, runtime)
        if address.url.path == "/":  # IBM's own client is given the service's host alone.
            return TradedTokens(secret, address.url.with_path(usual.path), address.headers, runtime)
        return TradedTokens(secret, address.url, address.headers, runtime)


class OrchestrateConfig(LiveConfig):
    capabilities = Capabilities(reach=Reach(memory=True))

    orchestrate: OrchestrateForm

    async def open(self, variant: Variant, folder: Path, runtime: Runtime) -> Target:
        return OrchestrateTarget(self, self.orchestrate.token_source(runtime), runtime)


class OrchestrateTarget:
    reach = OrchestrateConfig.capabilities.reach

    def __init__(self, config: OrchestrateConfig, tokens: str | TradedTokens, runtime: Runtime) -> None:
        form = config.orchestrate
        self._base = open_address(form.url, {}, runtime).url
        self._agent, self._agent_id, self._looking_up = form.agent, form.agent_id, asyncio.Lock()
        is_local = is_loopback(self._base.host) if form.developer_edition is None else form.developer_edition
        self.threads_path = "threads" if is_local else "orchestrate/threads"
        self.tokens, self.runtime, self.http = tokens, runtime, Http(self._base, {}, runtime)
        self.caller = Caller(runtime, "the agent", host_of(self._base), resend=config.resend)

    def converse(self, scene: Scene) -> OrchestrateConversation:
        return OrchestrateConversation(self)

    def url(self, path: str) -> URL:
        """`path` is escaped already."""
        return self._base.with_path(f"{self._base.raw_path.rstrip('/')}/v1/{path}", encoded=True)

    async def headers(self) -> dict[str, str]:
        token = self.tokens if isinstance(self.tokens, str) else await self.tokens.token()
        return {"Authorization": f"Bearer {token}"}

    async def agent_id(self, session: HttpSession, headers: dict[str, str]) -> str:
        async with self._looking_up:
            if self._agent_id is None:
                url = self.url("orchestrate/agents").with_query(names=str(self._agent), include_hidden="true")
                agents = _listed(await session.json(url, headers))
                ids = [dig(agent, "id") for agent in agents if dig(agent, "name") == self._agent]
                if len(ids) != 1:
                    raise Fault(Cause.BAD_REQUEST, f"{len(ids)} agents have the name {self._agent!r}")
                self._agent_id = str(ids[0])
            return self._agent_id


def _listed(reply: Any) -> list[Any]:
    if not isinstance(reply, list) and not isinstance(dig(reply, "data"), list):
        raise Fault(Cause.MALFORMED_REPLY, "expected a list, or one under 'data'")
    return items(reply) or items(reply, "data")


class OrchestrateConversation:
    def __init__(self, target: OrchestrateTarget) -> None:
        self._target, self._session = target, HttpSession(target.http, target.runtime)
        self._thread_id: str | None = None
        self._earlier_messages = 0
        self._so_far: tuple[Event, ...] = ()

    async def send(self, text: str) -> Exchange:
        self._so_far = ()
        return await take_turn(self._target.caller, text, lambda: self._run(text), lambda: self._so_far)

    async def _run(self, text: str) -> Exchange:
        target, runtime = self._target, self._target.runtime
        with before_sending("getting a token"):
            headers = await target.headers()
        with before_sending("looking up the agent"):
            agent_id = await target.agent_id(self._session, headers)
        started, request = monotonic(), {"message": {"role": "user", "content": text}, "agent_id": agent_id}
        if self._thread_id:
            request["thread_id"] = self._thread_id
        created = await self._session.json(target.url("orchestrate/runs"), headers, request)
        run_id, thread_id = dig(created, "run_id"), dig(created, "thread_id")
        if not (run_id and thread_id):
            raise Fault(Cause.MALFORMED_REPLY, "the new run has no run_id or no thread_id")
        status, error = await poll(lambda: self._ended(str(run_id)), runtime.log)
        if status == "failed":
            raise failure("the agent's run failed", error, runtime.redactor)
        if status == "cancelled":
            raise Fault(Cause.PROVIDER_ERROR, "the run was cancelled")
        messages = await poll(lambda: self._answered(str(thread_id)), runtime.log)
        exchange = exchange_of(text, answers_in(messages[self._earlier_messages :]))
        self._thread_id, self._earlier_messages = str(thread_id), len(messages)
        return replace(exchange, latency_ms=(monotonic() - started) * 1000)

    async def _ended(self, run_id: str) -> tuple[str, Any] | None:
        run = await self._get(f"orchestrate/runs/{path_segment(run_id)}")
        status = str(dig(run, "status")).lower()
        error = dig(run, "error") or dig(run, "last_error")  # IBM's client reads the one, and its reference the other.
        return (status, error) if status in ("completed", "failed", "cancelled") else None

    async def _answered(self, thread_id: str) -> list[Any] | None:
        messages = _listed(await self._get(f"{self._target.threads_path}/{path_segment(thread_id)}/messages"))
        answers = answers_in(messages[self._earlier_messages :])
        self._so_far = events_of(answers)
        return None if answers and is_placeholder(answers[-1]) else messages

    async def _get(self, path: str) -> Any:
        return await self._session.json(self._target.url(path), await self._target.headers())
