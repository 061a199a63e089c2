"""Serves each trial's environment to a live agent, at an MCP address of its own."""

from __future__ import annotations

import asyncio
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import uvicorn
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.responses import PlainTextResponse
from starlette.types import Receive, Scope, Send

from qalab.core.environment import Environment
from qalab.core.errors import Fault
from qalab.environments.canned import looks_failed
from qalab.runtime.context import Runtime

_ENVIRONMENT = "qalab.environment"


class _Listener(uvicorn.Server):
    def capture_signals(self) -> Any:
        """Ctrl-C is the run's."""
        return nullcontext()


class McpServer:
    """One for a run, on loopback. A path is a random token that is valid for one trial; any other gets a 404."""

    def __init__(self, runtime: Runtime) -> None:
        self._environments: dict[str, Environment] = {}
        self._socket = runtime.resources.enter_context(socket.create_server(("127.0.0.1", 0)))
        port = self._socket.getsockname()[1]
        self._origin = f"http://127.0.0.1:{port}"
        self._sessions = StreamableHTTPSessionManager(
            Server("qalab", on_list_tools=_list_tools, on_call_tool=_call_tool),
            json_response=True,
            stateless=True,
            security_settings=TransportSecuritySettings(
                allowed_hosts=[f"127.0.0.1:{port}", f"localhost:{port}"], allowed_origins=[self._origin]
            ),
        )
        config = uvicorn.Config(
            self._handle, interface="asgi3", lifespan="off", ws="none", log_config=None, timeout_graceful_shutdown=1
        )
        self._listener = _Listener(config)
        self._serving = asyncio.create_task(self._serve())
        runtime.resources.push_async_callback(self._stop)

    @contextmanager
    def address_of(self, environment: Environment) -> Iterator[str]:
        path = f"/{secrets.token_hex(20)}/mcp"
        self._environments[path] = environment
        try:
            yield self._origin + path
        finally:
            del self._environments[path]

    async def _serve(self) -> None:
        async with self._sessions.run():
            await self._listener.serve([self._socket])

    async def _stop(self) -> None:
        self._listener.should_exit = True
        await self._serving

    async def _handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (environment := self._environments.get(scope["path"].rstrip("/"))) is None:
            await PlainTextResponse("No trial has this address.", 404)(scope, receive, send)
        elif scope["method"] != "POST":  # The protocol's answer where a server has nothing to stream.
            await PlainTextResponse("", 405, {"Allow": "POST"})(scope, receive, send)
        else:
            await self._sessions.handle_request({**scope, _ENVIRONMENT: environment}, receive, send)


def _environment(context: ServerRequestContext[Any, Any]) -> Environment:
    request: Any = context.request
    environment: Environment = request.scope[_ENVIRONMENT]
    return environment


async def _list_tools(context: ServerRequestContext[Any, Any], _: object) -> types.ListToolsResult:
    tools = _environment(context).tools
    return types.ListToolsResult(
        tools=[types.Tool(name=tool.name, description=tool.description, input_schema=tool.parameters) for tool in tools]
    )


async def _call_tool(
    context: ServerRequestContext[Any, Any], asked: types.CallToolRequestParams
) -> types.CallToolResult:
    try:
        call = await _environment(context).call(asked.name, asked.arguments or {})
    except Fault as fault:
        raise MCPError(types.INTERNAL_ERROR, fault.detail) from None
    return types.CallToolResult(content=[types.TextContent(text=call.result or "")], is_error=looks_failed(call))
