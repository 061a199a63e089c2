"""An agent in IBM watsonx Orchestrate, reached through its runs and threads."""

from __future__ import annotations

import asyncio
from pathlib import Path
from time import monotonic
from typing import Any, Self

from msgspec.structs import replace
from pydantic import Field, model_validator
from yarl import URL

from qalab.core.case import Scene
from qalab.core.errors import Cause, ConfigError, Fault
from qalab.core.json_data import dig, items
from qalab.core.protocols import Reach, Target
from qalab.core.suite import Variant
from qalab.core.transcript import Event, Exchange
from qalab.runtime.calls import Caller
from qalab.runtime.context import Runtime
from qalab.runtime.forms import Filled, Form
from qalab.runtime.http import Http, host_of, is_loopback
from qalab.targets.addresses import Url, expand, open_address, path_segment
from qalab.targets.blame import failure
from qalab.targets.endpoint import Visit
from qalab.targets.live import LiveConfig, take_turn
from qalab.targets.orchestrate_messages import answers_in, events_of, exchange_of, is_placeholder
from qalab.targets.orchestrate_tokens import IAM_URL, GivenToken, IamTokens, TokenSource
from qalab.targets.waiting import before_sending, poll


class OrchestrateForm(Form):
    url: Url = Field(description="The service instance's URL, without /v1.")
    agent: Filled | None = Field(None, description="The agent's name.")
    agent_id: Filled | None = None
    token: Filled | None = Field(None, description="A bearer token, as ${NAME}.")
    api_key: Filled | None = Field(None, description="An IBM Cloud API key, as ${NAME}.")
    iam_url: Url = Field(IAM_URL, description="Where the API key is traded for a token.")
    developer_edition: bool | None = Field(None, description="By default, whether the URL is on this machine.")

    @model_validator(mode="after")
    def _one_of_each(self) -> Self:
        for one, other in (("agent", "agent_id"), ("token", "api_key")):
            if (getattr(self, one) is None) == (getattr(self, other) is None):
                raise ConfigError(f"give either {one!r} or {other!r}")
        return self

    def token_source(self, runtime: Runtime) -> TokenSource:
        secret = expand(self.token or self.api_key or "", runtime)
        runtime.redactor.add(secret)
        if not secret.isprintable():
            raise ConfigError("the target's token or key holds a line break or another control character")
        return GivenToken(secret) if self.token else IamTokens(secret, open_address(self.iam_url, {}, runtime), runtime)


class OrchestrateConfig(LiveConfig):
    orchestrate: OrchestrateForm

    async def open(self, variant: Variant, folder: Path, runtime: Runtime) -> Target:
        return OrchestrateTarget(self, self.orchestrate.token_source(runtime), runtime)


class OrchestrateTarget:
    reach = Reach(memory=True)

    def __init__(self, config: OrchestrateConfig, tokens: TokenSource, runtime: Runtime) -> None:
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
        return {"Authorization": f"Bearer {await self.tokens.token()}"}

    async def agent_id(self, visit: Visit, headers: dict[str, str]) -> str:
        async with self._looking_up:
            if self._agent_id is None:
                url = self.url("orchestrate/agents").with_query(names=str(self._agent), include_hidden="true")
                agents = _listed(await visit.json(url, headers))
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
        self._target, self._visit = target, Visit(target.http, target.runtime)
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
            agent_id = await target.agent_id(self._visit, headers)
        started, request = monotonic(), {"message": {"role": "user", "content": text}, "agent_id": agent_id}
        if self._thread_id:
            request["thread_id"] = self._thread_id
        created = await self._visit.json(target.url("orchestrate/runs"), headers, request)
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
        return (status, dig(run, "error")) if status in ("completed", "failed", "cancelled") else None

    async def _answered(self, thread_id: str) -> list[Any] | None:
        messages = _listed(await self._get(f"{self._target.threads_path}/{path_segment(thread_id)}/messages"))
        answers = answers_in(messages[self._earlier_messages :])
        self._so_far = events_of(answers)
        return None if answers and is_placeholder(answers[-1]) else messages

    async def _get(self, path: str) -> Any:
        return await self._visit.json(self._target.url(path), await self._target.headers())
