"""Forwards a request to its model's server, under the run's budget, pace and retries."""

from __future__ import annotations

import dataclasses
from time import monotonic

from msgspec.structs import replace
from multidict import CIMultiDict
from yarl import URL

from qalab.core.codec import encode
from qalab.core.errors import Cause, Fault
from qalab.core.json_data import dig
from qalab.core.transcript import Usage
from qalab.gateway.apis.base import Api, Json
from qalab.gateway.apis.chat import Chat, asks_for_usage
from qalab.gateway.cost_limit import Answered, CostLimit, cost_of
from qalab.gateway.incoming import Incoming, Reply, refusal
from qalab.gateway.replies import passed_on, read_answer
from qalab.messages.usage import read_usage
from qalab.models.faults import provider_fault
from qalab.models.prices import Estimator, Meter
from qalab.runtime.budget import Budget
from qalab.runtime.calls import Caller
from qalab.runtime.context import TOKENS_ARE_CHECKED, Runtime
from qalab.runtime.http import Http, host_of

_KEY_HEADERS = ("Authorization", "X-Api-Key", "X-Goog-Api-Key", "Api-Key")
_FREE = (
    "/count_tokens",
    ":countTokens",
    "/input_tokens",
    "/moderations",
    "/files",
    "/conversations",
    "/items",
    "/cancel",
)
_OUTGREW_CAP = "a stream filled the cap on tokens that --max-cost put on it. Have the agent set a cap of its own"


class Upstream:
    """The models' servers, by the variable that names each."""

    def __init__(self, addresses: dict[str, URL], runtime: Runtime) -> None:
        self.addresses, self._runtime = addresses, runtime
        self._clients: dict[str, tuple[Http, Caller, Caller]] = {}
        self._prices, self._keys = Estimator(runtime), set[str]()
        self._marks: dict[tuple[str, URL], str] = {}
        self._costs = CostLimit(self._prices, runtime)

    def add(self, variable: str, url: URL) -> str:
        """Another address for a variable. Returns the mark that follows the variable's name in a request for it."""
        if (mark := self._marks.get((variable, url))) is None:
            mark = self._marks[variable, url] = f"~{len(self._marks) + 1}"
            self.addresses[variable + mark] = url
        return mark

    async def ask(self, incoming: Incoming, body: Json, *, relays: bool) -> Answered:
        """Send `body` in the request's place. With `relays`, all of a stream but its end is passed on at once."""
        runtime, api = self._runtime, incoming.api
        if incoming.variable not in self.addresses:
            return refusal(Fault(Cause.BAD_REQUEST, "it forwards only to the models' addresses")), None
        http, caller, free = self._client(incoming.variable)
        is_counted = incoming.request.method == "POST" and not incoming.path.endswith(_FREE)
        hides_usage = self._needs_usage(incoming)
        if hides_usage:
            body = body | {"stream_options": {**(body.get("stream_options") or {}), "include_usage": True}}
        model = api.model(incoming.path, body) if api else None
        url, headers, refused = self._url(incoming), self._headers(incoming), list[Reply]()
        began, served = monotonic(), 0.0

        async def attempt(cap: int | None = None) -> Answered:
            nonlocal served
            refused.clear()
            if incoming.stream is not None:
                raise Fault(Cause.BUDGET_SPENT, _OUTGREW_CAP, sent=False)
            sent = api.with_cap(body, cap) if api and cap and cap != api.cap(body) else body
            content, sent_at = incoming.content if sent is incoming.body else encode(sent).encode(), monotonic()
            try:
                async with http.stream(incoming.request.method, url, headers, content or None) as answer:
                    reply = await read_answer(answer, incoming, relays=relays, hides_usage=hides_usage)
            except Fault as fault:
                if incoming.stream is None:
                    raise
                return refusal(fault), None  # Its start has reached the agent, so it cannot be asked for again.
            finally:
                served = monotonic() - sent_at
            if reply.status >= 400 and is_counted:
                refused.append(reply)
                raise provider_fault(reply.status, http.shown(reply.content), reply.headers)
            return reply, self.usage(api, reply.response, model) if is_counted else None

        try:
            if is_counted and runtime.budget.max_cost is not None:
                return await self._costs.call(caller, incoming, body, attempt)
            return (await (caller if is_counted else free).call(attempt, cost_of))[0]
        except Fault as fault:
            if not refused or not fault.sent or fault.cause is Cause.BUDGET_SPENT:
                return refusal(fault), None
            # It has been tried often enough, and each of the library's own tries would be as many again.
            headers = CIMultiDict(refused[0].headers)
            headers.update({"X-Should-Retry": "false"} if runtime.retries else {})
            return Reply(refused[0].status, headers, refused[0].content, fault=fault, is_vendors=True), None
        finally:
            incoming.waited += monotonic() - began - served

    def usage(
        self, api: Api | None, response: Json | None, model: str | None, *, is_stand_in: bool = False
    ) -> Usage | None:
        """Priced, where the model is known."""
        counts = api.usage(response) if api and response else dig(response, "usage")
        named = dig(response, "model") or dig(response, "modelVersion")
        if (usage := read_usage(counts, named if isinstance(named, str) else model)) is None:
            return None
        if usage.output_tokens is None and usage.input_tokens is not None:  # Embeddings, or Gemini's empty reply.
            usage = replace(usage, output_tokens=0)
        if is_stand_in:  # The response names the model that was asked for.
            return Meter(model or "", self._runtime).priced(replace(usage, model=model))
        return self._prices.meter(model or usage.model or "").priced(usage)

    def learn_keys(self, incoming: Incoming) -> None:
        """So that no echo of one is stored."""
        request = incoming.request
        for value in (*map(request.headers.get, _KEY_HEADERS), request.query_string and request.query.get("key")):
            if value and value not in self._keys:
                self._keys.add(value)
                self._runtime.redactor.add(value.rpartition(" ")[2])

    def _needs_usage(self, incoming: Incoming) -> bool:
        """A chat's stream counts its tokens only on request. That is added just where the run turns on them."""
        if not (isinstance(incoming.api, Chat) and incoming.is_streamed) or asks_for_usage(incoming.body):
            return False
        return self._runtime.budget.max_cost is not None or TOKENS_ARE_CHECKED in self._runtime.shared

    def _client(self, variable: str) -> tuple[Http, Caller, Caller]:
        if variable not in self._clients:
            url, runtime = self.addresses[variable], self._runtime
            host, unlimited = host_of(url), dataclasses.replace(runtime, budget=Budget())
            # The turn's own deadline ends a call.
            paid, free = (Caller(each, host, host, resend=True, deadline=False) for each in (runtime, unlimited))
            self._clients[variable] = Http(url, {}, runtime), paid, free
        return self._clients[variable]

    def _url(self, incoming: Incoming) -> URL:
        base = self.addresses[incoming.variable]
        query = "&".join(filter(None, (base.raw_query_string, incoming.request.rel_url.raw_query_string)))
        path = base.raw_path.rstrip("/")
        path = (path.removesuffix("/v1") if incoming.path == "/v1/messages" else path) + incoming.path
        return URL.build(scheme=base.scheme, authority=base.raw_authority, path=path, query_string=query, encoded=True)

    def _headers(self, incoming: Incoming) -> CIMultiDict[str]:
        headers = passed_on(incoming.request.headers)
        if self.addresses[incoming.variable].user:  # The address's own password takes its place, as in a library.
            headers.popall("Authorization", None)
        return headers
