"""The check on all of an agent's tool calls at once."""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from qalab.checks.tools import ToolCheck, argument_difference, batches, cite_calls, describe_calls, kept_traces
from qalab.config.forms import Filled, Form, Json, Several
from qalab.core.codec import as_text
from qalab.core.errors import Cause, ConfigError
from qalab.core.subject import Called, Subject
from qalab.core.verdict import PRESENT, Finding, Outcome


class Step(Form):
    tool_name: Filled
    args: dict[str, Json] = {}

    def __str__(self) -> str:
        return f"{self.tool_name}({as_text(self.args)})" if self.args else self.tool_name


class Expected(Form):
    calls: list[Annotated[Step, BeforeValidator(lambda step: step if isinstance(step, dict) else {"tool_name": step})]]
    match: Literal["exact", "any_order", "subset"] = Field("exact", description="subset allows other calls too.")
    only: Several[Filled] | None = Field(None, description="Calls of any other tool are set aside.")

    @model_validator(mode="after")
    def _can_pass_and_fail(self) -> Self:
        if self.match == "subset" and not self.calls:
            raise ConfigError("a subset of no calls matches anything. Name some calls")
        for step in self.calls:
            if self.only and step.tool_name not in self.only:
                raise ConfigError(f"{step.tool_name} is not under 'only', so the check could never pass")
        return self


def _as_expected(value: Any) -> Any:
    return value if isinstance(value, dict) else {"calls": value if isinstance(value, list) else [value]}


class Trajectory(ToolCheck):
    """The calls are these, each paired with one: in this order, in any order, or among others."""

    value: Annotated[Expected, BeforeValidator(_as_expected, json_schema_input_type=Expected | list[str | Step])]

    async def assess(self, subject: Subject) -> Finding:
        steps, match, only = self.value.calls, self.value.match, self.value.only
        calls = [called for called in subject.calls() if only is None or called.call.name in only]
        evidence = cite_calls(calls) or kept_traces(subject)

        def fits(step: int, call: int, if_unseen: bool) -> bool:
            made, wanted = calls[call].call, steps[step]
            if made.name != wanted.tool_name or not wanted.args:
                return made.name == wanted.tool_name
            return if_unseen if made.arguments is None else argument_difference(wanted.args, made.arguments) is None

        def pairs(if_unseen: bool, ordered: bool) -> dict[int, int]:
            places = _places(calls) if ordered else [range(len(steps))] * len(calls)
            return _pairs(len(steps), len(calls), lambda s, c: s in places[c] and fits(s, c, if_unseen))

        def holds(paired: dict[int, int]) -> bool:
            return len(paired) == len(steps) and (match == "subset" or len(calls) == len(steps))

        if holds(sure := pairs(False, match == "exact")):
            extra = [called.call.name for index, called in enumerate(calls) if index not in sure]
            reason = (
                f"the expected calls were made, and also {', '.join(extra)}"
                if extra
                else f"as expected, {describe_calls(calls)}"
            )
            return Finding(Outcome.PASS, reason, evidence, PRESENT if match == "subset" else None)
        if holds(pairs(True, match == "exact")):
            return Finding.inconclusive(Cause.UNSEEN, "the arguments of some calls could not be seen", evidence)
        loose = pairs(True, False)
        missing = [step for index, step in enumerate(steps) if index not in loose.values()]
        spare = [called for index, called in enumerate(calls) if index not in loose]
        problems = [_why_missing(step, spare) for step in missing]
        problems += [f"{', '.join(called.call.name for called in spare)} was not expected"] if spare else []
        reason = "; ".join(
            [*(problems or [f"the order should be {', '.join(map(str, steps))}"]), describe_calls(calls)]
        )
        # No later call could make up for one too many.
        return Finding(Outcome.FAIL, reason, evidence, PRESENT if spare and match != "subset" else None)


def _why_missing(step: Step, spare: list[Called]) -> str:
    near = (called.call.arguments for called in spare if called.call.name == step.tool_name)
    difference = next((argument_difference(step.args, arguments) for arguments in near if arguments is not None), None)
    return f"{step} is missing" + (f" ({difference})" if difference else "")


def _places(calls: list[Called]) -> list[range]:
    """The places in the expected order that each call may take: any of its batch's."""
    places: list[range] = []
    for size in map(len, batches(calls)):
        places += [range(len(places), len(places) + size)] * size
    return places


def _pairs(steps: int, calls: int, fits: Callable[[int, int], bool]) -> dict[int, int]:
    """The largest one-to-one pairing, as each call's step. A first fit could use up another step's only one."""
    options = [[call for call in range(calls) if fits(step, call)] for step in range(steps)]
    paired: dict[int, int] = {}

    def place(step: int, tried: set[int]) -> bool:
        for call in sorted(options[step], key=paired.__contains__):
            if call not in tried:
                tried.add(call)
                if call not in paired or place(paired[call], tried):
                    paired[call] = step
                    return True
        return False

    for step in range(steps):
        place(step, set())
    return paired
