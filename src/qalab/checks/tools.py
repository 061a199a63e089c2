"""Checks on which tools were called, and how."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field, PositiveInt, SerializerFunctionWrapHandler, model_serializer

from qalab.checks.named_tools import NamesTools
from qalab.config.forms import Filled, Form, Json, Several
from qalab.core.codec import as_text
from qalab.core.errors import Cause
from qalab.core.subject import Called, Subject
from qalab.core.verdict import PRESENT, Citation, Finding, Outcome


class Counting(Form):
    """Which calls count."""

    successful: bool = Field(False, description="Count only the calls that succeeded.")

    def counts(self, called: Called) -> bool | None:
        """None for a call that may have succeeded or not."""
        return called.call.ok if self.successful else True

    @property
    def called(self) -> str:
        return "called with success" if self.successful else "called"


class Short(Counting):
    """One whose only other field can stand for it, and is then stored so."""

    @classmethod
    def of(cls, value: Any) -> Any:
        return value if isinstance(value, dict) else {list(cls.model_fields)[-1]: value}

    @model_serializer(mode="wrap")
    def _as_written(self, whole: SerializerFunctionWrapHandler) -> Any:
        return whole(self) if self.successful else getattr(self, list(type(self).model_fields)[-1])


class CountedTool(Short):
    tool_name: Filled


class Times(Short):
    count: PositiveInt


NamedTool = Annotated[CountedTool, BeforeValidator(CountedTool.of, json_schema_input_type=str | CountedTool)]
Count = Annotated[Times, BeforeValidator(Times.of, json_schema_input_type=PositiveInt | Times)]


def _named(subject: Subject, name: str, counting: Counting) -> tuple[list[Called], list[Called]]:
    """The tool's calls that count, and those that may."""
    calls = [called for called in subject.calls() if called.call.name == name]
    return [c for c in calls if counting.counts(c)], [c for c in calls if counting.counts(c) is None]


def success_unknown(calls: Sequence[Called]) -> Finding:
    reason = f"it cannot be told whether {calls[0].call.name} succeeded"
    return Finding.inconclusive(Cause.UNSEEN, reason, cite_calls(calls))


def cite_calls(calls: Iterable[Called]) -> tuple[Citation, ...]:
    return tuple(called.cite() for called in calls)


def kept_traces(subject: Subject) -> tuple[Citation, ...]:
    """What shows that something did not happen is the whole trace."""
    kept = (artifact for exchange in subject.exchanges for artifact in exchange.artifacts)
    return tuple(Citation("artifact", artifact.path) for artifact in kept if artifact.kind == "trace")


def batches(calls: Iterable[Called]) -> list[list[Called]]:
    """The calls of one batch were issued together, and have no order."""
    return [list(batch) for _, batch in groupby(calls, key=lambda called: (called.turn, called.call.batch))]


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count} times"


def describe_calls(calls: Sequence[Called], *, with_failures: bool = False) -> str:
    names = (f"{c.call.name} (failed)" if with_failures and c.call.ok is False else c.call.name for c in calls)
    return f"the calls were {', '.join(names)}" if calls else "no tool was called"


class MustCall(NamesTools):
    """Each of these tools is called."""

    wanted: ClassVar[bool] = True
    value: Several[NamedTool]

    def targets(self) -> Sequence[str]:
        return [tool.tool_name for tool in self.value]

    def tool_names(self) -> list[list[str]]:
        return [[name] for name in self.targets()]

    async def assess_exactly(self, subject: Subject) -> list[Finding]:
        return [self._for_tool(subject, tool) for tool in self.value]

    def _for_tool(self, subject: Subject, tool: CountedTool) -> Finding:
        calls, doubted = _named(subject, name := tool.tool_name, tool)
        if calls:
            reason = f"{name} was {tool.called} {_times(len(calls))}"
            return Finding(Outcome.of(self.wanted), reason, cite_calls(calls), assumes=PRESENT)
        if doubted:
            return success_unknown(doubted)
        reason = f"{name} was not {tool.called}; {describe_calls(subject.calls(), with_failures=tool.successful)}"
        return Finding(Outcome.of(not self.wanted), reason, kept_traces(subject))


class MustNotCall(MustCall):
    """None of these tools is called."""

    wanted: ClassVar[bool] = False


class MustCallExactly(NamesTools):
    """Each tool is called exactly this many times."""

    value: Annotated[dict[str, Count], Field(min_length=1)]

    def targets(self) -> Sequence[str]:
        return list(self.value)

    def tool_names(self) -> list[list[str]]:
        return [[name] for name in self.targets()]

    async def assess_exactly(self, subject: Subject) -> list[Finding]:
        findings = []
        for name, times in self.value.items():
            (calls, doubted), count = _named(subject, name, times), times.count
            if doubted and len(calls) <= count <= len(calls) + len(doubted):
                findings.append(success_unknown(doubted))
                continue
            reason = f"{name} was {times.called} {_times(len(calls))}; expected {_times(count)}"
            assumes = PRESENT if len(calls) > count else None
            findings.append(Finding(Outcome.of(len(calls) == count), reason, cite_calls(calls), assumes=assumes))
        return findings


class WantedCall(Counting):
    tool_name: Filled
    args: dict[str, Json]
    min_count: PositiveInt = 1


class MustCallWithArgs(NamesTools):
    """Each tool is called with at least these arguments. Mappings match as subsets; lists and scalars must be equal."""

    value: Several[WantedCall]

    def targets(self) -> Sequence[str]:
        return [wanted.tool_name for wanted in self.value]

    def tool_names(self) -> list[list[str]]:
        return [[name] for name in self.targets()]

    async def assess_exactly(self, subject: Subject) -> list[Finding]:
        return [self._for_entry(subject, wanted) for wanted in self.value]

    @staticmethod
    def _for_entry(subject: Subject, wanted: WantedCall) -> Finding:
        calls, doubted = _named(subject, wanted.tool_name, wanted)
        seen = [(c, argument_difference(wanted.args, c.call.arguments)) for c in calls if c.call.arguments is not None]
        matching = [called for called, difference in seen if difference is None]
        reason = f"{wanted.tool_name} was {wanted.called} {_times(len(matching))} with {as_text(wanted.args)}"
        if len(matching) >= wanted.min_count:
            return Finding(Outcome.PASS, reason, cite_calls(matching), assumes=PRESENT)
        possible = len(matching) + len(calls) - len(seen)
        if possible >= wanted.min_count:
            return Finding.inconclusive(
                Cause.UNSEEN, f"the arguments of {wanted.tool_name} could not be seen", cite_calls(calls)
            )
        doubted = [
            c for c in doubted if c.call.arguments is None or not argument_difference(wanted.args, c.call.arguments)
        ]
        if possible + len(doubted) >= wanted.min_count:
            return success_unknown(doubted)
        detail = next((difference for _, difference in seen if difference), None)
        detail = detail or describe_calls(subject.calls(), with_failures=wanted.successful)
        return Finding(Outcome.FAIL, f"{reason}; {detail}", cite_calls(calls))


def argument_difference(wanted: dict[str, Any], found: dict[str, Any], path: str = "") -> str | None:
    for key, value in wanted.items():
        if key not in found:
            return f"{path}{key} is missing"
        if isinstance(value, dict) and isinstance(found[key], dict):
            if difference := argument_difference(value, found[key], f"{path}{key}."):
                return difference
        elif not same_json(value, found[key]):
            return f"{path}{key} is {found[key]!r}, not {value!r}"
    return None


def same_json(left: Any, right: Any) -> bool:
    """JSON's equality: 2 is 2.0, but true is not 1."""
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same_json, left, right))
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same_json(value, right[key]) for key, value in left.items())
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


class MustCallInOrder(NamesTools):
    """The tools are called in this order. Other calls may come between. Parallel calls have no order."""

    value: Several[NamedTool]

    def tool_names(self) -> list[list[str]]:
        return [[tool.tool_name for tool in self.value]]

    async def assess_exactly(self, subject: Subject) -> list[Finding]:
        return [self._for_order(subject)]

    def _for_order(self, subject: Subject) -> Finding:
        calls, names = subject.calls(), [tool.tool_name for tool in self.value]
        if len(found := self._in_order(calls, if_unknown=False)) == len(names):
            return Finding(Outcome.PASS, f"{', '.join(names)} were called in order", cite_calls(found), assumes=PRESENT)
        if len(possible := self._in_order(calls, if_unknown=True)) == len(names):
            return success_unknown([called for called in possible if called.call.ok is None])
        after, lacking = f" after {possible[-1].call.name}" if possible else "", self.value[len(possible)]
        made = describe_calls(calls, with_failures=lacking.successful)
        return Finding(Outcome.FAIL, f"{lacking.tool_name} was not {lacking.called}{after}; {made}", cite_calls(calls))

    def _in_order(self, calls: list[Called], *, if_unknown: bool) -> list[Called]:
        """The calls for the longest start of the order. `if_unknown` is whether an unknown result is a success."""
        found: list[Called] = []
        for batch in batches(calls):
            unused: defaultdict[tuple[str, bool], deque[Called]] = defaultdict(deque)
            for called in batch:
                unused[called.call.name, if_unknown if called.call.ok is None else called.call.ok].append(called)
            while len(found) < len(self.value):
                tool = self.value[len(found)]
                failed = None if tool.successful else unused[tool.tool_name, False]
                if not (matches := failed or unused[tool.tool_name, True]):
                    break
                found.append(matches.popleft())
        return found
