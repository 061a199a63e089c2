"""An agent behind an HTTP endpoint."""

from __future__ import annotations

from collections.abc import Mapping
from http import HTTPStatus
from pathlib import Path
from time import monotonic
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator
from yarl import URL

from qalab.config.capabilities import Capabilities
from qalab.config.forms import Form, Json
from qalab.core.case import Scene
from qalab.core.errors import Cause, ConfigError, Fault
from qalab.core.protocols import Reach, Target
from qalab.core.suite import Variant
from qalab.core.transcript import Ending, Event, Exchange
from qalab.messages.sse import EventParser
from qalab.runtime.calls import Caller
from qalab.runtime.context import Runtime
from qalab.runtime.http import Http, host_of
from qalab.targets.addresses import Headers, Url, open_address, path_segment
from qalab.targets.endpoint import HttpSession
from qalab.targets.http_replies import Paths, document_of, exchange_of
from qalab.targets.http_streams import Stream, holds_events, parser_for
from qalab.targets.json_paths import JsonPath, PathText
from qalab.targets.live import ChatHistory, LiveConfig, take_turn, trace_headers
from qalab.targets.templates import (
    Marks,
    check_same_each_turn,
    check_template,
    fill,
    placeholders,
    reach_of,
)

_PATH_KEYS = ("reply", "tool_calls", "retrieved", "usage", "session_id")
DEFAULT_BODY = {
    "message": "{{input}}",
    "messages": ["{{history}}", {"role": "user", "content": "{{input}}"}],
    "session_id": "{{session_id}}",
}


class HttpForm(Form):
    url: Url
    headers: Headers = Field({}, description="${NAME} reads the environment.")
    body: Annotated[Json, AfterValidator(check_template)] = Field(
        None, description="The request's JSON, with {{input}} in it."
    )
    reply: PathText | None = Field(None, description="The JSONPath of the reply's text.")
    tool_calls: PathText | None = Field(None, description="The JSONPath of the tool calls.")
    retrieved: PathText | None = Field(None, description="The JSONPath of the retrieved texts.")
    usage: PathText | None = Field(None, description="The JSONPath of the token counts.")
    session_id: PathText | None = Field(None, description="The JSONPath of a conversation id that the agent gives.")
    shows_all_calls: bool = Field(False, description="Whether the agent's responses report every tool call.")

    @property
    def named(self) -> set[str]:
        return placeholders([self.url, self.headers, self.body])

    @model_validator(mode="after")
    def _placeholders_fit(self) -> Self:
        check_same_each_turn([self.url, self.headers], "the URL or a header")
        if self.session_id and "session_id" in placeholders(self.url):
            raise ConfigError("the first turn has no id from the agent yet, so {{session_id}} cannot stand in the URL")
        if self.session_id and self.body is not None and "session_id" not in self.named:
            raise ConfigError("the agent's id is never sent back: put {{session_id}} in the body or a header")
        return self


class HttpConfig(LiveConfig):
    capabilities = Capabilities(how_to_hand_over="put {{{{{name}}}}} in the target's `body`")

    http: HttpForm

    def placeholders(self) -> set[str]:
        return self.http.named

    async def open(self, variant: Variant, folder: Path, runtime: Runtime) -> Target:
        return HttpTarget(self, variant, runtime)


class HttpTarget:
    def __init__(self, config: HttpConfig, variant: Variant, runtime: Runtime) -> None:
        form = config.http
        self.runtime, self.system_prompt, self.body = runtime, variant.system_prompt, form.body or DEFAULT_BODY
        # The default body offers the history and an id, but nobody has said that the agent reads them.
        self.reach: Reach = reach_of(form.named | ({"session_id"} if form.session_id else set()), variant)
        paths = {key: JsonPath(text) if (text := getattr(form, key)) else None for key in _PATH_KEYS}
        self.paths = Paths(**paths, shows_all_calls=form.shows_all_calls)
        self._marks = Marks()
        headers = {name: self._marks.put(value) for name, value in form.headers.items()}
        self._address = open_address(self._marks.put(form.url), headers, runtime)
        self.sends_history = "history" in form.named | placeholders(self.body)
        self._url_varies = bool(placeholders(form.url))
        self.http = Http(self._address.url, {}, runtime)
        self.caller = Caller(runtime, "the agent", host_of(self._address.url), resend=config.resend)

    def converse(self, scene: Scene) -> HttpConversation:
        return HttpConversation(self, scene)

    def url(self, values: Mapping[str, Any]) -> URL:
        if not self._url_varies:
            return self._address.url
        return URL(self._marks.fill(str(self._address.url), values, path_segment), encoded=True)

    def headers(self, values: Mapping[str, Any]) -> dict[str, str]:
        return {
            name: self._marks.fill(value, values, _header_text)
            for name, value in self._address.headers.items()
            if values["session_id"] is not None or "session_id" not in self._marks.named_in(value)
        }


def _header_text(text: str) -> str:
    if not text.isprintable():
        raise Fault(Cause.BAD_REQUEST, "not sent: a value for a header holds a control character", sent=False)
    return text


class HttpConversation:
    def __init__(self, target: HttpTarget, scene: Scene) -> None:
        self._target, self._session = target, HttpSession(target.http, target.runtime, trace_headers(scene))
        self._memory = ChatHistory(scene, target.system_prompt)
        self._stream: Stream | None = None
        if target.paths.session_id:
            self._memory.session_id = None

    async def send(self, text: str) -> Exchange:
        memory, id_path = self._memory, self._target.paths.session_id
        if id_path and memory.has_begun and memory.session_id is None:
            # Sent without one, the turn would start a new conversation, and the agent be blamed for forgetting.
            detail = f"not sent: the agent's reply had no usable conversation id at {id_path.text}"
            return Exchange(text, ending=Ending(Cause.MALFORMED_REPLY, detail))
        self._stream = None
        return memory.remember(await take_turn(self._target.caller, text, lambda: self._post(text), self._so_far))

    def _so_far(self) -> tuple[Event, ...]:
        return self._stream.so_far() if self._stream else ()

    async def _post(self, text: str) -> Exchange:
        target, paths = self._target, self._target.paths
        values = self._memory.offered(text, with_history=target.sends_history)
        url, headers, body = target.url(values), target.headers(values), fill(target.body, values)
        sent_at = monotonic()
        async with self._session.request(url, headers, body, runs_agent=True) as reader:
            if parser := parser_for(response := reader.response):
                self._stream = Stream(parser, paths, target.runtime.redactor, sent_at)
                await self._stream.read(reader)
                return self._streamed(text, self._stream)
            if response.status == HTTPStatus.ACCEPTED and not paths.reply:
                raise Fault(Cause.MALFORMED_REPLY, "the agent took the message (HTTP 202), but has not replied")
            answer = (await reader.whole()).text
        if holds_events(answer):
            self._stream = Stream(EventParser(), paths, target.runtime.redactor, sent_at)
            self._stream.read_whole(answer, response)
            return self._streamed(text, self._stream)
        document = document_of(answer, response.content_type, paths)
        self._keep_id(paths.session_id.find(document) if paths.session_id else [])
        return exchange_of(text, document, paths)

    def _streamed(self, text: str, stream: Stream) -> Exchange:
        id_path = self._target.paths.session_id
        self._keep_id(stream.find(id_path) if id_path else [])
        return stream.exchange(text)

    def _keep_id(self, found: list[Any]) -> None:
        for value in found:
            if type(value) is int or (isinstance(value, str) and value and value.isprintable()):
                self._memory.session_id = value
