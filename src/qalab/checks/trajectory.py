"""The check on all of an agent's tool calls at once."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Hashable, Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from qalab.checks.named_tools import NamesTools
from qalab.checks.tools import (
    Counting,
    argument_difference,
    batches,
    cite_calls,
    describe_calls,
    kept_traces,
    success_unknown,
)
from qalab.config.forms import Filled, Form, Json, Several
from qalab.core.codec import as_text
from qalab.core.errors import Cause, ConfigError
from qalab.core.subject import Called, Subject
from qalab.core.verdict import PRESENT, Finding, Outcome

Arguments = dict[str, Any]


class ExpectedCall(Form):
    tool_name: Filled
    args: dict[str, Json] = {}

    def __str__(self) -> str:
        return f"{self.tool_name}({as_text(self.args)})" if self.args else self.tool_name


def _as_call(value: Any) -> Any:
    return value if isinstance(value, dict) else {"tool_name": value}


class Expected(Counting):
    calls: list[Annotated[ExpectedCall, BeforeValidator(_as_call, json_schema_input_type=str | ExpectedCall)]]
    match: Literal["exact", "any_order", "subset"] = Field("exact", description="subset allows other calls too.")
    only: Several[Filled] | None = Field(None, description="Calls of any other tool are ignored.")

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


class Trajectory(NamesTools):
    """The calls match this list one to one: in order, in any order, or among other calls."""

    value: Annotated[
        Expected, BeforeValidator(_as_expected, json_schema_input_type=Expected | list[str | ExpectedCall])
    ]

    def tool_names(self) -> list[list[str]]:
        return [[*(step.tool_name for step in self.value.calls), *(self.value.only or ())]]

    async def assess_exactly(self, subject: Subject) -> list[Finding]:
        return [self._for_calls(subject)]

    def _for_calls(self, subject: Subject) -> Finding:
        expected = self.value
        calls = [called for called in subject.calls() if expected.only is None or called.call.name in expected.only]
        found = self._compare(subject, [called for called in calls if expected.counts(called)])
        if not (doubted := [called for called in calls if expected.counts(called) is None]):
            return found
        if found.assumes == PRESENT:  # More calls could change nothing.
            return found
        possible = [called for called in calls if expected.counts(called) is not False]
        is_short = len(_pairs(expected.calls, possible, if_unseen=True, ordered=False)) < len(expected.calls)
        return found if is_short else success_unknown(doubted)

    def _compare(self, subject: Subject, calls: list[Called]) -> Finding:
        steps, match = self.value.calls, self.value.match
        evidence = cite_calls(calls) or kept_traces(subject)

        def pairs(if_unseen: bool, ordered: bool) -> dict[int, int]:
            return _pairs(steps, calls, if_unseen=if_unseen, ordered=ordered)

        def holds(paired: dict[int, int]) -> bool:
            return len(paired) == len(steps) and (match == "subset" or len(calls) == len(steps))

        if holds(sure := pairs(False, match == "exact")):
            extra = [called.call.name for index, called in enumerate(calls) if index not in sure]
            reason = (
                f"the expected calls were made, and also {', '.join(extra)}"
                if extra
                else f"as expected, {describe_calls(calls)}"
            )
            return Finding(Outcome.PASS, reason, evidence, assumes=PRESENT if match == "subset" else None)
        if holds(pairs(True, match == "exact")):
            return Finding.inconclusive(Cause.UNSEEN, "the arguments of some calls could not be seen", evidence)
        loose = pairs(True, False)
        made = set(loose.values())
        missing = [step for index, step in enumerate(steps) if index not in made]
        spare = [called for index, called in enumerate(calls) if index not in loose]
        near = {each.call.name: each.call.arguments for each in reversed(spare) if each.call.arguments is not None}
        problems = [_why_missing(step, near.get(step.tool_name)) for step in missing]
        problems += [f"{', '.join(called.call.name for called in spare)} was not expected"] if spare else []
        reason = "; ".join(
            [*(problems or [f"the order should be {', '.join(map(str, steps))}"]), describe_calls(calls)]
        )
        # No later call could make up for one too many.
        return Finding(Outcome.FAIL, reason, evidence, assumes=PRESENT if spare and match != "subset" else None)


def _why_missing(step: ExpectedCall, nearest: Arguments | None) -> str:
    difference = None if nearest is None else argument_difference(step.args, nearest)
    return f"{step} is missing" + (f" ({difference})" if difference else "")


def _pairs(steps: list[ExpectedCall], calls: list[Called], *, if_unseen: bool, ordered: bool) -> dict[int, int]:
    """The largest one-to-one pairing, as each call's step. `if_unseen` is whether unseen arguments fit.

    When `ordered`, a call may take only the places of its own batch.
    """
    batch_at = [number for number, batch in enumerate(batches(calls)) for _ in batch]
    wanted: defaultdict[tuple[int, str], dict[int, Arguments]] = defaultdict(dict)
    made: defaultdict[tuple[int, str], dict[int, Arguments | None]] = defaultdict(dict)
    for index, step in enumerate(steps[: len(calls)] if ordered else steps):
        wanted[batch_at[index] if ordered else 0, step.tool_name][index] = step.args
    for index, called in enumerate(calls):
        made[batch_at[index] if ordered else 0, called.call.name][index] = called.call.arguments
    paired: dict[int, int] = {}
    for group, own_steps in wanted.items():
        seen = {call: arguments for call, arguments in made[group].items() if arguments is not None}
        own = _by_arguments({step: args for step, args in own_steps.items() if args}, seen)
        # Unseen arguments fit any step, and a step without arguments fits any call, so those go last.
        if if_unseen:
            done = set(own.values())
            left = (step for step, args in own_steps.items() if args and step not in done)
            own.update(zip((call for call in made[group] if call not in seen), left, strict=False))
        free = [call for call in made[group] if call not in own]
        own.update(zip(free, (step for step, args in own_steps.items() if not args), strict=False))
        paired |= own
    return paired


def _by_arguments(steps: dict[int, Arguments], calls: dict[int, Arguments]) -> dict[int, int]:
    """The largest pairing of one tool's calls and steps. A first fit could use up another step's only call."""
    holding: defaultdict[Hashable, list[int]] = defaultdict(list)
    for call, arguments in calls.items() if steps else ():
        for leaf in _leaves(arguments):
            holding[leaf].append(call)
    kinds = {step: as_text(args) for step, args in steps.items()}
    options: dict[str, list[int]] = {}
    for kind, args in {kinds[step]: args for step, args in steps.items()}.items():
        likely = min([holding[leaf] for leaf in _leaves(args)] or [list(calls)], key=len)
        options[kind] = [call for call in likely if argument_difference(args, calls[call]) is None]
    untaken = {kind: iter(fitting) for kind, fitting in options.items()}
    paired: dict[int, int] = {}
    hopeless: set[str] = set()
    for step in steps:
        # For each kind of step that could move: the step, and the call that it would give up to the kind before it.
        movers: dict[str, tuple[int, int | None, str]] = {kinds[step]: (step, None, "")}
        waiting = deque(movers.keys() - hopeless)
        while waiting:
            kind = waiting.popleft()
            if (free := next((call for call in untaken[kind] if call not in paired), None)) is not None:
                while free is not None:
                    paired[free], free, kind = movers[kind]
                break
            for call in options[kind]:
                if (other := kinds[paired[call]]) not in movers and other not in hopeless:
                    movers[other] = (paired[call], call, kind)
                    waiting.append(other)
        else:
            hopeless.update(movers)
    return paired


def _leaves(value: Any, path: tuple[Any, ...] = ()) -> Iterator[Hashable]:
    """Each scalar with its path. A call that fits a step holds all of the step's."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(item, (*path, key))
    else:
        yield path, value
