"""An agent that speaks A2A. The protocol shows no tool calls or tokens, so they stay unseen."""

from __future__ import annotations

import asyncio
import uuid
from pathlib import Path
from time import monotonic
from typing import Any

from msgspec import Struct
from msgspec.structs import replace
from pydantic import Field, field_validator
from yarl import URL

from qalab.config.capabilities import Capabilities
from qalab.config.forms import Form, Json
from qalab.core.case import Scene
from qalab.core.codec import as_text
from qalab.core.errors import Cause, Fault
from qalab.core.json_data import dig, items
from qalab.core.protocols import Reach, Target
from qalab.core.suite import Variant
from qalab.core.transcript import Evidence, Exchange, Message
from qalab.runtime.calls import Caller
from qalab.runtime.context import Runtime
from qalab.runtime.http import Http, host_of
from qalab.runtime.redaction import Redactor
from qalab.targets.addresses import Headers, Url, open_address, path_segment
from qalab.targets.blame import failure
from qalab.targets.endpoint import HttpSession, before_sending, poll
from qalab.targets.live import LiveConfig, take_turn, trace_headers, trial_values
from qalab.targets.templates import check_same_each_turn, fill, how_to_put, placeholders

CARD_PATH = ".well-known/agent-card.json"
_VERSION = {"A2A-Version": "1.0"}
_RPC, _REST, _OLD_RPC = ("JSONRPC", "1"), ("HTTP+JSON", "1"), ("JSONRPC", "0")
"""Bindings and major versions, in the order that we prefer."""
_AGENTS_ERRORS = (-32603, -32006)  # An internal error, and an invalid response from the agent.
ASKING = "TASK_STATE_INPUT_REQUIRED"
_ANSWERED = (ASKING, "TASK_STATE_COMPLETED", "TASK_STATE_REJECTED")
_FAILED, _CANCELED, _NEEDS_AUTH = "TASK_STATE_FAILED", "TASK_STATE_CANCELED", "TASK_STATE_AUTH_REQUIRED"

METHODS_V03 = {"SendMessage": "message/send", "GetTask": "tasks/get"}


class A2aForm(Form):
    url: Url = Field(description="The agent's base URL, or that of its card.")
    headers: Headers = Field({}, description="${NAME} reads the environment.")
    metadata: dict[str, Json] = Field({}, description="Sent with each message. It may hold placeholders.")

    @field_validator("metadata")
    @classmethod
    def _known_placeholders(cls, value: dict[str, Any]) -> dict[str, Any]:
        check_same_each_turn(value, "metadata")
        return value


class A2aConfig(LiveConfig):
    capabilities = Capabilities(reach=Reach(memory=True))

    a2a: A2aForm

    def placeholders(self) -> set[str]:
        return placeholders(self.a2a.metadata)

    def how_to_hand(self, name: str) -> str | None:
        return how_to_put(name, "`metadata`")

    async def open(self, variant: Variant, folder: Path, runtime: Runtime) -> Target:
        return A2aTarget(self, runtime)


class Interface(Struct, frozen=True):
    """Where the card says to send requests. `params` go with each."""

    url: URL
    http: Http
    headers: dict[str, str]
    params: dict[str, Any]
    dialect: tuple[str, str]


class A2aTarget:
    reach = A2aConfig.capabilities.reach

    def __init__(self, config: A2aConfig, runtime: Runtime) -> None:
        self._address, self.runtime = open_address(config.a2a.url, config.a2a.headers, runtime), runtime
        self._http = Http(self._address.url, {}, runtime)
        self.metadata = config.a2a.metadata
        self._interface: Interface | None = None
        self._reading_card = asyncio.Lock()
        self.caller = Caller(runtime, "the agent", host_of(self._address.url), resend=config.resend)

    def converse(self, scene: Scene) -> A2aConversation:
        return A2aConversation(self, scene)

    async def interface(self) -> Interface:
        async with self._reading_card:
            with before_sending("reading the agent's card"):
                self._interface = self._interface or await self._discover()
        return self._interface

    async def _discover(self) -> Interface:
        home, headers = self._address.url, self._address.headers
        card_url = home if home.path.endswith(".json") else (home / CARD_PATH).with_query(home.query)
        card = await HttpSession(self._http, self.runtime).json(card_url, headers | _VERSION)
        dialect, offer = _best_offer(card)
        try:
            url = card_url.join(URL(offer["url"]))
        except ValueError:
            url = URL()
        if url.scheme not in ("http", "https") or not url.host:
            raise Fault(Cause.BAD_REQUEST, f"it gives no HTTP address, but {offer['url']!r}")
        params = {"tenant": offer["tenant"]} if offer.get("tenant") else {}
        version = {} if dialect == _OLD_RPC else _VERSION  # A request that names no version is of 0.3.
        if (url.scheme, host_of(url)) == (home.scheme, host_of(home)):
            url, http, version = url.with_user(None).update_query(home.query), self._http, headers | version
        else:
            http = Http(url, {}, self.runtime)
            if headers:
                self.runtime.note(f"The agent's card points to {url.origin()}. The headers go to {home.origin()} only.")
        return Interface(url=url, http=http, headers=version, params=params, dialect=dialect)


def _best_offer(card: Any) -> tuple[tuple[str, str], dict[str, Any]]:
    """Of one dialect, the card lists first the interface that the agent prefers."""
    offers = items(card, "supportedInterfaces") or _offers_of_v03(card)
    named = [(str(dig(offer, "protocolBinding")), str(dig(offer, "protocolVersion") or "1.0")) for offer in offers]
    for dialect in (_RPC, _REST, _OLD_RPC):
        for (binding, version), offer in zip(named, offers, strict=True):
            if (binding, version.partition(".")[0]) == dialect and isinstance(offer.get("url"), str):
                return dialect, offer
    found = ", ".join(map(" ".join, named)) or "no interface"
    spoken = "A2A 1.0 over JSON-RPC or HTTP+JSON, and 0.3 over JSON-RPC"
    raise Fault(Cause.BAD_REQUEST, f"qalab speaks {spoken}, and the card has {found}")


def _offers_of_v03(card: Any) -> list[dict[str, Any]]:
    version = dig(card, "protocolVersion") or "0.3"
    main = {"url": dig(card, "url"), "transport": dig(card, "preferredTransport") or "JSONRPC"}
    return [
        {"url": each["url"], "protocolBinding": each.get("transport"), "protocolVersion": version}
        for each in (main, *items(card, "additionalInterfaces"))
        if dig(each, "url")
    ]


class A2aConversation:
    def __init__(self, target: A2aTarget, scene: Scene) -> None:
        self._target, self._tracing = target, trace_headers(scene)
        self._values = trial_values(scene)
        self._session: HttpSession | None = None
        self._context_id: Any = None
        self._asking_task: Any = None

    async def send(self, text: str) -> Exchange:
        message = {"messageId": str(uuid.uuid4()), "role": "ROLE_USER", "parts": [{"text": text}]}
        ids = {"contextId": self._context_id, "taskId": dig(self._asking_task, "id")}
        message |= {key: value for key, value in ids.items() if value}
        return await take_turn(self._target.caller, text, lambda: self._send(text, message))

    async def _send(self, text: str, message: dict[str, Any]) -> Exchange:
        interface, runtime = await self._target.interface(), self._target.runtime
        if self._target.metadata:
            message = message | {"metadata": fill(self._target.metadata, self._values)}
        started, earlier = monotonic(), self._asking_task
        result = await self._call(interface, "SendMessage", {"message": message})
        task, answer = dig(result, "task"), dig(result, "message")
        if not dig(task, "id") and not isinstance(answer, dict):
            raise Fault(Cause.MALFORMED_REPLY, "the result holds neither a task nor a message")
        if task and is_working(task, earlier):
            task_id = task["id"]
            task = await poll(lambda: self._settled(interface, task_id), runtime.log)
        exchange = read_task(text, task, earlier, runtime.redactor) if task else _exchange(text, [_text(answer)])
        self._context_id = dig(task or answer, "contextId") or self._context_id
        # Only a task that waits for an answer may be named again.
        self._asking_task = task if dig(task, "status", "state") == ASKING else None
        return replace(exchange, latency_ms=(monotonic() - started) * 1000)

    async def _settled(self, interface: Interface, task_id: Any) -> Any:
        task = await self._call(interface, "GetTask", {"id": task_id})
        return None if is_working(task, self._asking_task) else task

    async def _call(self, interface: Interface, method: str, params: dict[str, Any]) -> Any:
        """Takes and gives the forms of 1.0, whatever the agent speaks."""
        session = self._session = self._session or HttpSession(interface.http, self._target.runtime, self._tracing)
        runs_agent = method == "SendMessage"
        if interface.dialect == _REST:
            route = "message:send" if runs_agent else f"tasks/{path_segment(str(params['id']))}"
            tenant = [path_segment(str(each)) for each in interface.params.values()]
            url = interface.url.joinpath(*tenant, route, encoded=True).with_query(interface.url.query)
            return await session.json(url, interface.headers, params if runs_agent else None, runs_agent=runs_agent)
        if interface.dialect == _RPC:
            return await self._rpc(session, interface, method, params, runs_agent=runs_agent)
        params = {"message": message_in_v03(params["message"])} if runs_agent else params
        result = result_from_v03(
            await self._rpc(session, interface, METHODS_V03[method], params, runs_agent=runs_agent)
        )
        return result if runs_agent else result.get("task")

    async def _rpc(
        self, session: HttpSession, interface: Interface, method: str, params: dict[str, Any], *, runs_agent: bool
    ) -> Any:
        runtime = self._target.runtime
        request = {"jsonrpc": "2.0", "id": str(uuid.uuid4()), "method": method, "params": interface.params | params}
        response = await session.json(interface.url, interface.headers, request, runs_agent=runs_agent)
        if (error := dig(response, "error")) is None:
            return dig(response, "result")
        code, words = dig(error, "code"), dig(error, "message") or error
        if code in _AGENTS_ERRORS and runs_agent:
            raise failure(f"the agent answered with error {code}", [words, dig(error, "data")], runtime.redactor)
        cause = Cause.PROVIDER_ERROR if code in _AGENTS_ERRORS else Cause.BAD_REQUEST
        raise Fault(cause, f"{method} got error {code}: {as_text(words)}")


def is_working(task: Any, earlier: Any) -> bool:
    """`earlier` is the same task when it asked its question, which it may still show just after being answered."""
    status = dig(task, "status")
    is_identified = bool(dig(status, "timestamp") or dig(status, "message", "messageId"))
    is_stale = is_identified and status == dig(earlier, "status")
    return is_stale or dig(status, "state") not in (*_ANSWERED, _FAILED, _CANCELED, _NEEDS_AUTH)


def read_task(text: str, task: Any, earlier: Any, redactor: Redactor) -> Exchange:
    state, remark = dig(task, "status", "state"), _text(dig(task, "status", "message"))
    if state == _FAILED:
        raise failure("the agent's task failed", remark, redactor)
    if state == _CANCELED:
        raise Fault(Cause.PROVIDER_ERROR, f"the task was cancelled: {remark}".removesuffix(": "))
    if state == _NEEDS_AUTH:
        raise Fault(Cause.BAD_KEY, f"the task needs authorisation: {remark}".removesuffix(": "))
    made = [_text(artifact) for artifact in items(task, "artifacts") if artifact not in items(earlier, "artifacts")]
    product = "\n\n".join(filter(None, made))
    # The last is the reply: what a finished task made, or else its question or its reason for declining.
    said = [remark, product] if state == "TASK_STATE_COMPLETED" else [product, remark]
    if not any(said):
        for message in items(task, "history"):
            said = [*said, _text(message)] if dig(message, "role") == "ROLE_AGENT" else []
    return _exchange(text, said)


def _exchange(text: str, said: list[str]) -> Exchange:
    if not any(said):
        raise Fault(Cause.EMPTY_REPLY, "the agent's answer holds no text or data")
    return Exchange(text, tuple(Message("assistant", words) for words in said if words), frozenset({Evidence.REPLY}))


def _text(holder: Any) -> str:
    """An artifact that was streamed has a part for each piece, so text parts are joined as they are."""
    text, after_data = "", False
    for part in items(holder, "parts"):
        is_data = dig(part, "text") is None
        if (content := dig(part, "data" if is_data else "text")) is not None:
            text += ("\n" if text and (is_data or after_data) else "") + as_text(content)
            after_data = is_data
    return text


def message_in_v03(message: dict[str, Any]) -> dict[str, Any]:
    """From the JSON of A2A 1.0 to that of 0.3, as far as a conversation needs."""
    parts = [{"kind": "text", **part} for part in message["parts"]]
    return message | {"kind": "message", "role": "user", "parts": parts}


def result_from_v03(result: Any) -> dict[str, Any]:
    """0.3 gives a task or a message bare, and writes states and roles in lower case."""
    if not isinstance(status := dig(result, "status"), dict):
        return {"message": result} if items(result, "parts") else {}
    state = f"TASK_STATE_{status.get('state')}".upper().replace("-", "_")
    history = [
        {**each, "role": f"ROLE_{each['role']}".upper()} for each in items(result, "history") if dig(each, "role")
    ]
    return {"task": result | {"status": status | {"state": state}, "history": history}}
