"""The tools as a case has them: some with canned results, and some with faults."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from qalab.core.case import Scene, ToolFault
from qalab.core.codec import as_text, encode
from qalab.core.environment import Environment
from qalab.core.json_data import as_json
from qalab.core.suite import Tool
from qalab.core.transcript import Exchange, ToolCall
from qalab.environments.recorded import RecordedTools
from qalab.environments.source import OwnEnvironment

FAULTY_RESULTS = {
    "error": '{"error": "503 Service Unavailable"}',
    "timeout": '{"error": "the request timed out"}',
    "empty": "",
    "garbled": '{"\ufffd\ufffdk": [0x1f, <html>\ufffd',
}


def failed_call(name: str, arguments: dict[str, Any] | None, problem: str) -> ToolCall:
    return ToolCall(name, arguments, as_text({"error": problem}), ok=False)


def is_lone_error(result: Any) -> bool:
    """Any other mapping may be a record, with a status or an error of its own."""
    return isinstance(result, dict) and list(result) == ["error"] and bool(result["error"])


def looks_failed(call: ToolCall) -> bool:
    """What the agent is told. Under a fault, that need not be what happened."""
    if call.result in FAULTY_RESULTS.values():
        return call.result in (FAULTY_RESULTS["error"], FAULTY_RESULTS["timeout"])
    return call.ok is False


def result_text(result: Any) -> str:
    """JSON, or bare text. Text that would be read back as a number or the like keeps its quotes."""
    reads_as_scalar = isinstance(result, str) and (result == "null" or isinstance(as_json(result), int | float))
    return encode(result) if reads_as_scalar else as_text(result)


def due_fault(faults: Sequence[ToolFault], tool: str, call: int) -> ToolFault | None:
    """That of the tool's nth `call`. One that names the call comes before one for each."""
    due = (each for each in faults if each.tool == tool and each.call in (None, call))
    return min(due, key=lambda each: each.call is None, default=None)


class CannedTools:
    """An environment of mock tools, in which nothing happens. `results` replace the tools' own, by name.

    Any tool that is `in_environment`, and has no such result, is run by the `real` environment.
    """

    def __init__(self, tools: Sequence[Tool], results: Mapping[str, Any], real: OwnEnvironment | None = None) -> None:
        self.tools, self._results, self._real = tools, results, real

    async def call(self, name: str, arguments: dict[str, Any] | None) -> ToolCall:
        from qalab.core.tool_results import succeeded  # Its patterns are slow to compile.

        tool = next((tool for tool in self.tools if tool.name == name), None)
        if tool is None:
            return failed_call(name, arguments, f"there is no tool named {name}")
        if arguments is None:
            return failed_call(name, arguments, "the arguments are not a JSON object")
        if self._real and tool.in_environment and name not in self._results:
            return await self._real.call(name, arguments)
        result = as_text(self._results.get(name, tool.result))
        return ToolCall(name, arguments, result=result, ok=succeeded(name, result), changes=tool.changes)

    async def snapshot(self) -> Any:
        return await self._real.snapshot() if self._real else None


class FaultyTools:
    """Another environment, some of whose calls go wrong."""

    def __init__(self, inner: Environment, faults: Sequence[ToolFault]) -> None:
        self.tools, self._inner, self._faults, self._calls = inner.tools, inner, faults, Counter[str]()

    async def call(self, name: str, arguments: dict[str, Any] | None) -> ToolCall:
        self._calls[name] += 1
        if (fault := due_fault(self._faults, name, self._calls[name])) is None:
            return await self._inner.call(name, arguments)
        if fault.after_effect:  # `ok` says what happened, which the agent is not told.
            return replace(await self._inner.call(name, arguments), result=FAULTY_RESULTS[fault.kind])
        return ToolCall(name, arguments, FAULTY_RESULTS[fault.kind], ok=False)

    async def snapshot(self) -> Any:
        return await self._inner.snapshot()

    def restore(self, exchanges: Sequence[Exchange]) -> None:
        """Count the calls of these turns as made."""
        calls = (event for exchange in exchanges for event in exchange.events if isinstance(event, ToolCall))
        self._calls.update(call.name for call in calls)


def tools_of_case(tools: Sequence[Tool], scene: Scene, real: OwnEnvironment | None = None) -> Environment:
    canned = RecordedTools(tools, scene) if scene.history else CannedTools(tools, scene.tool_results, real)
    return FaultyTools(canned, scene.faults) if scene.faults else canned
