"""Takes agents' requests on a port, and turns away what is not for the gateway."""

from __future__ import annotations

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from contextvars import Context
from urllib.parse import unquote

from aiohttp import web

from qalab.core.errors import Cause, ConfigError, Fault
from qalab.core.json_data import as_json
from qalab.gateway.addresses import route
from qalab.gateway.apis.anthropic import Anthropic
from qalab.gateway.apis.chat import Chat
from qalab.gateway.apis.gemini import Gemini
from qalab.gateway.apis.responses import Responses
from qalab.gateway.incoming import Incoming, Reply, TooLarge, error
from qalab.runtime.context import Runtime
from qalab.runtime.http import is_loopback

MAX_BODY_BYTES = 32 * 1024**2
_APIS = (
    (("/chat/completions",), Chat()),
    (("/responses",), Responses()),
    (("/v1/messages",), Anthropic()),
    ((":generateContent", ":streamGenerateContent"), Gemini()),
)

Serve = Callable[[Incoming, Fault | None], Awaitable[Reply]]
"""It is also given a request that is refused, with the reason, so that its turn can be told."""


class Listener:
    """The gateway's HTTP server on one port.

    With a `token`, each path must begin with it. Without, only programs on this machine are served.
    """

    def __init__(self, serve: Serve, token: str | None, runtime: Runtime) -> None:
        self._serve, self._token, self._runtime = serve, token, runtime
        self.port = 0

    async def start(self, host: str, port: int) -> None:
        server = web.Server(self._handle, handler_cancellation=True, access_log=None, logger=self._runtime.log)
        starting = asyncio.get_running_loop().create_server(server, host, port, backlog=1024)
        try:  # Requests inherit this context, which must not be that of the trial that first needed the port.
            listening = await asyncio.create_task(starting, context=Context())
        except OSError as failure:
            raise ConfigError(f"the gateway cannot listen on {host}:{port}: {failure.strerror}") from None
        self.port = listening.sockets[0].getsockname()[1]

        async def stop() -> None:
            listening.close()
            server.pre_shutdown()
            await server.shutdown(0.1)

        self._runtime.resources.push_async_callback(stop)

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        if isinstance(path := self._admitted(request), Reply):
            return _response(path)
        incoming = Incoming(request, *route(path, request.headers), b"")
        reply = await self._serve(incoming, await _read(incoming))
        if incoming.stream is None:
            return _response(reply)
        if reply.status == 200:
            await incoming.relay({}, reply.content)
        if reply.fault and request.transport:  # Half a reply must not look whole.
            request.transport.close()
        return incoming.stream

    def _admitted(self, request: web.BaseRequest) -> str | Reply:
        """The path, less the token."""
        path = request.rel_url.raw_path
        if not request.raw_path.startswith("/") or ".." in unquote(path).replace("\\", "/").split("/"):
            return error(400, "qalab's gateway is no proxy: it forwards only to the models' addresses")
        if self._token is None:
            is_from_a_page = "Origin" in request.headers or not is_loopback(request.url.host)
            return error(403, "qalab's gateway needs a token for this: set 'token_env'") if is_from_a_page else path
        given, _, rest = path[1:].partition("/")
        if not secrets.compare_digest(unquote(given).encode(errors="replace"), self._token.encode()):
            return error(401, "the address of qalab's gateway must hold its token, as in http://HOST:PORT/TOKEN/v1")
        return f"/{rest}"


async def _read(incoming: Incoming) -> Fault | None:
    request, content = incoming.request, bytearray()
    if request.headers.get("Expect", "").lower() == "100-continue":
        await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        request.writer.output_size = 0
    size = request.content_length or 0
    while size <= MAX_BODY_BYTES and (chunk := await request.content.readany()):
        content += chunk
        size = len(content)
    if size > MAX_BODY_BYTES:
        return TooLarge(Cause.BAD_REQUEST, f"the request is larger than the limit of {MAX_BODY_BYTES // 1024**2} MB")
    incoming.content = bytes(content)
    if request.headers.get("Upgrade", "").lower() == "websocket":
        return Fault(Cause.UNSUPPORTED, "not supported: the agent asked its model for a WebSocket")
    api = next((api for endings, api in _APIS if incoming.path.rstrip("/").endswith(endings)), None)
    if request.method == "POST" and api:
        if not isinstance(body := as_json(incoming.content), dict):
            return Fault(Cause.BAD_REQUEST, "the request is not a JSON object")
        incoming.api, incoming.body = api, body
    return None


def _response(reply: Reply) -> web.Response:
    return web.Response(status=reply.status, headers=reply.headers, body=reply.content)
