"""A real MCP server that keeps notes: over stdio, or with a file descriptor as its argument, over HTTP."""

import json
import os
import socket
import sys

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

server, states = MCPServer("notes", log_level="ERROR"), {}


def state_of(context):
    request = context.request_context.request
    headers = request.headers if request else {}
    key = headers.get("x-trial") or headers.get("mcp-session-id")
    return states.setdefault(key, {"notes": []})


@server.tool(annotations=ToolAnnotations(read_only_hint=False))
def note(text: str, context: Context) -> str:
    """Keep a note."""
    if not text:
        raise ToolError("a note needs words")
    state_of(context)["notes"].append(text)
    return "kept"


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def count(context: Context) -> int:
    return len(state_of(context)["notes"])


@server.tool()
def crash() -> str:
    os._exit(1)


@server.tool()
def dump(context: Context) -> dict:
    return state_of(context)


@server.tool()
def reset(context: Context, state: dict | None = None) -> str:
    state_of(context).update({"notes": []}, **(state or {}))
    return "ready"


@server.resource("notes://all")
def everything() -> str:
    return json.dumps(states.get(None, {"notes": []}))


if __name__ == "__main__":
    if len(sys.argv) == 1:
        server.run()
    else:
        import uvicorn

        config = uvicorn.Config(server.streamable_http_app(), log_level="error")
        uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])
