"""An environment that is an MCP server, reached through the official SDK."""

from __future__ import annotations

import asyncio
import tempfile
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, TypeVar

import httpx2
from mcp import Client, MCPError, StdioServerParameters, stdio_client, types
from mcp.client.streamable_http import streamable_http_client
from msgspec import Struct

from qalab.core.codec import as_text
from qalab.core.errors import ConfigError, unknown
from qalab.core.json_data import as_json
from qalab.core.suite import Tool
from qalab.core.transcript import ToolCall
from qalab.environments.canned import failed_call
from qalab.environments.source import OwnEnvironment, broken, real_tool
from qalab.runtime.user_code import describe

T = TypeVar("T")

MAX_MESSAGE_BYTES = 64 * 1024**2


class Program(Struct, frozen=True):
    """A server that is started for each trial, and spoken to over its standard input and output."""

    arguments: Sequence[str]
    folder: Path
    variables: Mapping[str, str]


class Endpoint(Struct, frozen=True):
    """A server that is reached over HTTP. With `needs_session`, only its sessions keep trials apart."""

    url: str
    headers: Mapping[str, str]
    proxy: str | None
    needs_session: bool


class McpSource(Struct, frozen=True, kw_only=True):
    """`server` is given a trial's id and temporary folder. The state is read from `state_tool` or `state_resource`.

    That tool, `set_up` and `clean_up` are for the test's own use, so the agent does not get them.
    """

    server: Callable[[str, Path], Program | Endpoint]
    state_tool: str | None
    state_resource: str | None
    set_up: str | None
    clean_up: str | None
    read_only: Sequence[str] | None

    def new(self) -> OwnEnvironment:
        return McpEnvironment(self)

    async def shared_part(self) -> str | None:
        return None


class McpEnvironment:
    database: str | None = None

    def __init__(self, source: McpSource) -> None:
        self._source = source
        self._client: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        self._done = asyncio.Event()
        self._changes: dict[str, bool | None] = {}
        self._is_set_up = False
        self.tools: list[Tool] = []
        # The SDK's task groups cancel the task that entered them when a connection fails, so that is not the trial's.
        self._holder = asyncio.create_task(self._hold())

    async def _hold(self) -> str:
        """Keep the connection until the trial is done. Returns why it ended."""
        with tempfile.TemporaryDirectory(prefix="qalab-", ignore_cleanup_errors=True) as folder:
            with tempfile.TemporaryFile("w+", errors="replace") as errors:
                try:
                    async with _connected(self._source.server(uuid.uuid4().hex, Path(folder)), errors) as client:
                        self._client.set_result(client)
                        await self._done.wait()
                except Exception as error:
                    errors.seek(0)
                    said = errors.read().strip().rpartition("\n")[2]
                    return describe(_innermost(error)) + (f". The server said: {said}" if said else "")
            return "the connection was closed"

    async def _ask(self, doing: str, request: Callable[[Client], Awaitable[T]]) -> T:
        async def answer() -> T:
            return await request(await asyncio.shield(self._client))

        asking = asyncio.create_task(answer())
        try:
            await asyncio.wait([asking, self._holder], return_when=asyncio.FIRST_COMPLETED)
            if not asking.done():
                raise broken(f"{doing} failed: {self._holder.result()}")
        finally:
            asking.cancel()
        try:
            return asking.result()
        except Exception as error:
            raise broken(f"{doing} failed: {describe(error)}") from error

    async def open(self, state: dict[str, Any]) -> None:
        source, listed = self._source, await self._ask("connecting to the MCP server", _all_tools)
        own = list(filter(None, (source.state_tool, source.set_up, source.clean_up)))
        for name in (*own, *(source.read_only or ())):
            if name not in listed:
                raise ConfigError(f"environment.mcp: {unknown('tool', name, listed)}")
        for name, tool in listed.items():
            hint = tool.annotations.read_only_hint if tool.annotations else None
            only_reads = hint if source.read_only is None else name in source.read_only
            self._changes[name] = None if only_reads is None else not only_reads
            if name not in own:
                self.tools.append(real_tool(name, tool.description or "", tool.input_schema, self._changes[name]))
        self._is_set_up = True
        if source.set_up:
            await self._own_call(source.set_up, {"state": state} if state else {})

    async def _own_call(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        result = await self._ask(name, lambda client: client.call_tool(name, arguments))
        if result.is_error:
            raise broken(f"{name} failed: {_text(result)}")
        return result

    async def call(self, name: str, arguments: dict[str, Any]) -> ToolCall:
        async def run(client: Client) -> ToolCall:
            try:
                result = await client.call_tool(name, arguments)
            except MCPError as error:
                if error.error.code != types.INVALID_PARAMS:
                    raise
                return failed_call(name, arguments, error.error.message)
            text = _text(result) or ("the call failed" if result.is_error else "")
            return ToolCall(name, arguments, result=text, ok=not result.is_error, changes=self._changes[name])

        return await self._ask(name, run)

    async def snapshot(self) -> Any:
        if tool := self._source.state_tool:
            result = await self._own_call(tool, {})
            state = as_json(_text(result))
            state = result.structured_content if state is None else state
        elif uri := self._source.state_resource:
            read = await self._ask(f"reading {uri}", lambda client: client.read_resource(uri))
            state = as_json("".join(getattr(part, "text", "") for part in read.contents))
        else:
            return None
        if state is None:
            raise broken(f"{tool or self._source.state_resource} gave no JSON")
        return state

    async def close(self) -> None:
        try:
            if self._source.clean_up and self._is_set_up:
                await self._own_call(self._source.clean_up, {})
        finally:
            self._done.set()
            if not self._client.done():
                self._holder.cancel()
            await asyncio.wait([self._holder])


@asynccontextmanager
async def _connected(server: Program | Endpoint, errors: Any) -> AsyncIterator[Client]:
    if isinstance(server, Program):
        command, *arguments = server.arguments
        program = StdioServerParameters(command=command, args=arguments, env=dict(server.variables), cwd=server.folder)
        async with Client(stdio_client(program, errors), cache=None) as client:
            yield client
        return
    async with httpx2.AsyncClient(headers=server.headers, proxy=server.proxy, trust_env=False, timeout=None) as http:
        transport = streamable_http_client(server.url, http_client=http, max_sse_event_size=MAX_MESSAGE_BYTES)
        # Only the protocol's versions with a handshake have sessions.
        async with Client(transport, cache=None, mode="legacy" if server.needs_session else "auto") as client:
            yield client


async def _all_tools(client: Client) -> dict[str, types.Tool]:
    pages = [await client.list_tools()]
    while cursor := pages[-1].next_cursor:
        pages.append(await client.list_tools(cursor=cursor))
    return {tool.name: tool for page in pages for tool in page.tools}


def _text(result: types.CallToolResult) -> str:
    if not result.content and result.structured_content is not None:
        return as_text(result.structured_content)
    parts = (getattr(getattr(part, "resource", part), "text", f"[{part.type}]") for part in result.content)
    return "\n".join(parts)


def _innermost(error: BaseException) -> BaseException:
    return _innermost(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
