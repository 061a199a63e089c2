"""What each kind of environment provides."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol

from qalab.core.errors import Cause, Fault
from qalab.core.suite import Tool
from qalab.core.tool_names import names_a_lookup
from qalab.core.transcript import ToolCall


class OwnEnvironment(Protocol):
    """An environment as its owner sees it. `database` is where its database lies, if it has one."""

    database: str | None

    @property
    def tools(self) -> Sequence[Tool]: ...

    async def open(self, state: dict[str, Any]) -> None:
        """Set it up, with this merge patch on its state."""

    async def call(self, name: str, arguments: dict[str, Any]) -> ToolCall:
        """Run one of its `tools`."""

    async def snapshot(self) -> Any: ...

    async def close(self) -> None:
        """Clean up. It is called once, even if `open` failed or a call is still under way."""


class EnvironmentSource(Protocol):
    """Makes one environment for each trial."""

    def new(self) -> OwnEnvironment: ...

    async def shared_part(self) -> str | None:
        """What two of its environments have in common, so that trials must take turns. None if nothing."""


def broken(problem: str) -> Fault:
    return Fault(Cause.ENVIRONMENT_ERROR, f"the environment is broken: {problem}")


def real_tool(name: str, description: str, parameters: dict[str, Any], changes: bool | None) -> Tool:
    changes = not names_a_lookup(name) if changes is None else changes
    return Tool(name, description, parameters, result=None, changes=changes, in_environment=True)
