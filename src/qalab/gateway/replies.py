"""Reads what a model's server sends, whole or streamed."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from multidict import CIMultiDict

from qalab.core.codec import as_text, encode
from qalab.core.errors import Cause, Fault
from qalab.core.json_data import as_json, dig, items
from qalab.gateway.apis.base import Api
from qalab.gateway.apis.chat import Chat, asks_for_usage
from qalab.gateway.incoming import EVENTS, JSON, Incoming, Reply
from qalab.messages.sse import EventParser, SentEvent, written_event
from qalab.runtime.curl import BodyReader

_OF_ONE_HOP = frozenset(
    "host connection keep-alive content-length content-encoding accept-encoding transfer-encoding te trailer upgrade "
    "expect proxy-authorization proxy-connection date server alt-svc".split()
)
_SECONDS_TO_END = 1.0
_MAY_END = re.compile(
    rb'eason"\s*:\s*"|"usage"\s*:\s*\{|\[DONE\]|message_stop|response\.(?:completed|incomplete|failed)'
)
"""An event without any of these neither ends a reply, in any of the APIs, nor counts its tokens."""


def passed_on(headers: Mapping[str, str]) -> CIMultiDict[str]:
    return CIMultiDict([(name, value) for name, value in headers.items() if name.lower() not in _OF_ONE_HOP])


async def read_answer(reader: BodyReader, incoming: Incoming, *, relays: bool, hides_usage: bool) -> Reply:
    """With `hides_usage`, the stream has a count of its tokens that the agent did not ask for."""
    answer = reader.response
    reply = Reply(answer.status, passed_on(answer.headers), b"")
    if 300 <= answer.status < 400:  # The agent would follow it round the gateway.
        raise Fault(Cause.BAD_REQUEST, f"HTTP {answer.status}: {answer.url.host} redirects. Give its final address")
    if answer.status != 200 or answer.content_type != "text/event-stream":
        reply.content = (await reader.whole()).body
        return _with_response(reply, incoming.api)
    # In a task of its own, so that each chunk wakes one coroutine, and not all that wait for the reply.
    return await asyncio.create_task(_read_stream(reader, incoming, reply, relays=relays, hides_usage=hides_usage))


async def _read_stream(
    reader: BodyReader, incoming: Incoming, reply: Reply, *, relays: bool, hides_usage: bool
) -> Reply:
    stream, held = _Stream(incoming.api), list[bytes]()
    while not stream.is_done and (chunk := await reader.chunk()):
        chunk = stream.feed(chunk, hides_usage=hides_usage)
        # The agent acts on the end, so it gets that only once the calls in it are known.
        if relays and not (held or stream.rebuilder.has_ended or stream.is_done):
            await incoming.relay(reply.headers, chunk)
        else:
            held.append(chunk)
    with suppress(TimeoutError, Fault):  # Only a connection that was read to its end is used again.
        async with asyncio.timeout(_SECONDS_TO_END):
            await reader.whole()
    reply.content = b"".join(held)
    if (reply := stream.ended(reply)).fault and incoming.stream is None:
        raise reply.fault
    return reply


def read_recorded(incoming: Incoming, content_type: str, content: bytes) -> Reply:
    api = incoming.api
    if content_type == "text/event-stream":
        stream, is_unasked = _Stream(api), isinstance(api, Chat) and not asks_for_usage(incoming.body)
        return stream.ended(Reply(200, EVENTS, stream.feed(content, hides_usage=is_unasked)))
    reply = _with_response(Reply(200, JSON, content), api)
    is_for_a_stream = incoming.is_streamed and not content.startswith(b"[")  # From a model of qalab's.
    return incoming.reply_with(reply.response) if reply.response and is_for_a_stream else reply


def _with_response(reply: Reply, api: Api | None) -> Reply:
    document = as_json(reply.content) if reply.status < 300 else None
    if api and isinstance(document, list):  # Gemini's stream, without alt=sse.
        stream = _Stream(api)
        stream.take([SentEvent("message", encode(chunk)) for chunk in document])
        document = stream.rebuilder.response()
    reply.response = document if isinstance(document, dict) else None
    if api and reply.status < 300 and (reply.response is None or reply.response.get("error")):
        reply.fault = Fault(Cause.PROVIDER_ERROR, f"the model's server sent no reply: {_gist(document)}")
    return reply


class _Stream:
    """The events of one response. It `is_done` at a closing mark."""

    def __init__(self, api: Api | None) -> None:
        self._api, self._parser, self._events = api, EventParser(), list[SentEvent]()
        self.rebuilder, self.is_done = (api or Chat()).rebuilder(), False
        self._error: Any = None
        self._unread, self._is_whole = list[bytes](), True

    def feed(self, chunk: bytes, *, hides_usage: bool) -> bytes:
        """Returns what the agent is to get of it. Chunks are read together where they can be, which costs far less."""
        was_whole, self._is_whole = self._is_whole, chunk.endswith((b"\n\n", b"\r\n\r\n"))
        if was_whole and self._is_whole and not _MAY_END.search(chunk):
            self._unread.append(chunk)
            return chunk
        self._catch_up()
        self.take(events := self._parser.feed(chunk))
        if hides_usage:
            return "".join(written_event(each.name, each.data) for each in events if not _is_only_usage(each)).encode()
        return chunk

    def take(self, events: list[SentEvent]) -> None:
        self._events += events
        for event in events:
            if event.data == "[DONE]":
                self.is_done = True
            elif isinstance(data := as_json(event.data), dict):
                kind = str(data.get("type") or event.name)
                if kind in ("error", "response.failed") or data.get("error"):
                    self._error = data.get("response") or data
                self.rebuilder.take(kind, data)

    def ended(self, reply: Reply) -> Reply:
        self._catch_up()
        self.take(self._parser.unfinished())
        if self._error:
            reply.fault = Fault(Cause.PROVIDER_ERROR, f"the model's stream ended in an error: {_gist(self._error)}")
        elif self._api and not (self.rebuilder.may_end if self.is_done else self.rebuilder.has_ended):
            reply.fault = Fault(Cause.PROVIDER_ERROR, "the model's stream stopped before its end")
        else:
            reply.response, reply.events = self.rebuilder.response() if self._api else None, self._events
        return reply

    def _catch_up(self) -> None:
        self.take(self._parser.feed(b"".join(self._unread)))
        self._unread.clear()


def _is_only_usage(event: SentEvent) -> bool:
    data = as_json(event.data) if '"usage"' in event.data else None
    return bool(dig(data, "usage")) and not items(data, "choices")


def _gist(document: Any) -> str:
    error = dig(document, "error")
    return as_text(dig(error, "message") or error or dig(document, "message") or "it is not JSON")
