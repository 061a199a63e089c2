"""The environment as a Python agent gets it."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from copy import deepcopy
from typing import Any

from qalab.core.environment import Environment
from qalab.core.json_data import as_json
from qalab.core.plurals import plural
from qalab.core.state import plain
from qalab.core.transcript import ToolCall
from qalab.environments.canned import looks_failed
from qalab.messages.parts import read_arguments


class ToolError(Exception):
    """A call of an environment's tool failed. The message is what the tool said."""


class EnvironmentHandle:
    """One trial's environment, for use on any thread. Each tool is also a method, as in `environment.refund(...)`."""

    def __init__(self, environment: Environment) -> None:
        self._environment, self._loop = environment, asyncio.get_running_loop()

    @property
    def tools(self) -> list[dict[str, Any]]:
        """The OpenAI function definitions."""
        return deepcopy([tool.definition for tool in self._environment.tools])

    def call(self, name: str, arguments: dict[str, Any] | str | None = None) -> str:
        """The text to give a model, whether the call worked or failed. `arguments` may be a model's JSON text."""
        return self._start(name, arguments).result().result or ""

    async def acall(self, name: str, arguments: dict[str, Any] | str | None = None) -> str:
        return (await asyncio.wrap_future(self._start(name, arguments))).result or ""

    def __getattr__(self, name: str) -> Callable[..., Any]:
        tools = () if name.startswith("_") else self._environment.tools
        if (tool := next((tool for tool in tools if tool.name == name), None)) is None:
            raise AttributeError(f"the environment has no tool named {name}")
        names = list(tool.parameters.get("properties", ()))

        def run(*values: Any, **named: Any) -> Any:
            if len(values) > len(names):
                raise TypeError(f"{name} takes {plural(len(names), 'argument')}, not {len(values)}")
            call = self._start(name, dict(zip(names, values, strict=False)) | named).result()
            text = call.result or ""
            value = as_json(text)
            if looks_failed(call):
                raise ToolError(value.get("error", text) if isinstance(value, dict) else text)
            return text if value is None and text != "null" else value

        run.__name__, run.__doc__ = name, tool.description
        return run

    def _start(self, name: str, arguments: dict[str, Any] | str | None) -> Future[ToolCall]:
        given = read_arguments(arguments) if isinstance(arguments, str) else plain(arguments or {})
        return self._submit(name, given)

    def _submit(self, name: str, arguments: dict[str, Any] | None) -> Future[ToolCall]:
        return asyncio.run_coroutine_threadsafe(self._environment.call(name, arguments), self._loop)
