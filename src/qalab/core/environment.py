"""The world in which an agent acts during one trial."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol

from qalab.core.case import Scene
from qalab.core.suite import Tool
from qalab.core.transcript import ToolCall


class Environment(Protocol):
    """Tools, and the state that they work on. Each trial has its own. One that is broken raises Fault."""

    @property
    def tools(self) -> Sequence[Tool]: ...

    async def call(self, name: str, arguments: dict[str, Any] | None) -> ToolCall:
        """Run one tool. A refusal is no fault: it comes back with `ok` false. So do unreadable `arguments`, as None."""

    async def snapshot(self) -> Any:
        """The state as JSON-like data, or None where there is none. It is no copy, so the next call may change it."""


class WorldScene(Scene, frozen=True, kw_only=True):
    """The scene of a trial that has an `environment`. It is given to the target, and is never stored.

    `mcp_url` is where the environment's tools are served, if the agent asks for that. `database` is where this trial's
    own database lies, if it has one.
    """

    environment: Environment
    mcp_url: str | None = None
    database: str | None = None
