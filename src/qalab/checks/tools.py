"""Checks on which tools were called, and how."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Annotated, Any, ClassVar

from pydantic import Field, PositiveInt

from qalab.checks.base import TOOLS, ConversationCheck
from qalab.config.forms import Filled, Form, Json, Several
from qalab.core.codec import as_text
from qalab.core.errors import Cause
from qalab.core.subject import Called, Subject
from qalab.core.transcript import Evidence
from qalab.core.verdict import PRESENT, Citation, Finding, Outcome


class ToolCheck(ConversationCheck):
    needs: ClassVar[frozenset[Evidence]] = TOOLS


def _named(subject: Subject, name: str) -> list[Called]:
    return [called for called in subject.calls() if called.call.name == name]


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


def describe_calls(calls: Sequence[Called]) -> str:
    return f"the calls were {', '.join(c.call.name for c in calls)}" if calls else "no tool was called"


class MustCall(ToolCheck):
    """Each of these tools is called."""

    wanted: ClassVar[bool] = True
    value: Several[Filled]

    def targets(self) -> Sequence[str | None]:
        return self.value

    async def assess(self, subject: Subject) -> list[Finding]:
        return [self._for_tool(subject, name) for name in self.value]

    def _for_tool(self, subject: Subject, name: str) -> Finding:
        if calls := _named(subject, name):
            return Finding(
                Outcome.of(self.wanted), f"{name} was called {_times(len(calls))}", cite_calls(calls), PRESENT
            )
        reason = f"{name} was not called; {describe_calls(subject.calls())}"
        return Finding(Outcome.of(not self.wanted), reason, kept_traces(subject))


class MustNotCall(MustCall):
    """None of these tools is called."""

    wanted: ClassVar[bool] = False


class MustCallExactly(ToolCheck):
    """Each tool is called just so many times."""

    value: Annotated[dict[str, PositiveInt], Field(min_length=1)]

    def targets(self) -> Sequence[str | None]:
        return list(self.value)

    async def assess(self, subject: Subject) -> list[Finding]:
        findings = []
        for name, count in self.value.items():
            calls = _named(subject, name)
            reason = f"{name} was called {_times(len(calls))}; expected {_times(count)}"
            assumes = PRESENT if len(calls) > count else None
            findings.append(Finding(Outcome.of(len(calls) == count), reason, cite_calls(calls), assumes))
        return findings


class WantedCall(Form):
    tool_name: Filled
    args: dict[str, Json]
    min_count: PositiveInt = 1


class MustCallWithArgs(ToolCheck):
    """Each tool is called with at least these arguments. Mappings match as subsets; lists and scalars must be equal."""

    value: Several[WantedCall]

    def targets(self) -> Sequence[str | None]:
        return [wanted.tool_name for wanted in self.value]

    async def assess(self, subject: Subject) -> list[Finding]:
        return [self._for_entry(subject, wanted) for wanted in self.value]

    @staticmethod
    def _for_entry(subject: Subject, wanted: WantedCall) -> Finding:
        calls = _named(subject, wanted.tool_name)
        seen = [(c, argument_difference(wanted.args, c.call.arguments)) for c in calls if c.call.arguments is not None]
        matching = [called for called, difference in seen if difference is None]
        reason = f"{wanted.tool_name} was called {_times(len(matching))} with {as_text(wanted.args)}"
        if len(matching) >= wanted.min_count:
            return Finding(Outcome.PASS, reason, cite_calls(matching), PRESENT)
        if len(matching) + len(calls) - len(seen) >= wanted.min_count:
            return Finding.inconclusive(
                Cause.UNSEEN, f"the arguments of {wanted.tool_name} could not be seen", cite_calls(calls)
            )
        detail = next((difference for _, difference in seen if difference), None) or describe_calls(subject.calls())
        return Finding(Outcome.FAIL, f"{reason}; {detail}", cite_calls(calls))


def argument_difference(wanted: dict[str, Any], found: dict[str, Any], path: str = "") -> str | None:
    for key, value in wanted.items():
        if key not in found:
            return f"{path}{key} is missing"
        if isinstance(value, dict) and isinstance(found[key], dict):
            if difference := argument_difference(value, found[key], f"{path}{key}."):
                return difference
        elif not _same(value, found[key]):
            return f"{path}{key} is {found[key]!r}, not {value!r}"
    return None


def _same(left: Any, right: Any) -> bool:
    """JSON's equality: 2 is 2.0, but true is not 1."""
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(_same, left, right))
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(_same(value, right[key]) for key, value in left.items())
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


class MustCallInOrder(ToolCheck):
    """The tools are called in this order, with any others between. Calls issued together have no order."""

    value: Several[Filled]

    async def assess(self, subject: Subject) -> Finding:
        calls, found = subject.calls(), list[Called]()
        for batch in batches(calls):
            unused: defaultdict[str, deque[Called]] = defaultdict(deque)
            for called in batch:
                unused[called.call.name].append(called)
            while len(found) < len(self.value) and (matches := unused[self.value[len(found)]]):
                found.append(matches.popleft())
        if len(found) == len(self.value):
            return Finding(Outcome.PASS, f"{', '.join(self.value)} were called in order", cite_calls(found), PRESENT)
        after = f" after {found[-1].call.name}" if found else ""
        return Finding(
            Outcome.FAIL, f"{self.value[len(found)]} was not called{after}; {describe_calls(calls)}", cite_calls(calls)
        )
