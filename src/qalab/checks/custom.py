"""A check that is the user's own function."""

from __future__ import annotations

import asyncio
import inspect
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from numbers import Real
from typing import Any

from qalab.checks.base import REPLY, TOOLS, BaseCheck
from qalab.checks.state import STATE, states_of
from qalab.core.errors import Cause
from qalab.core.state import plain
from qalab.core.subject import CheckResources, Subject
from qalab.core.transcript import Evidence, Handoff, Message, Retrieval, ToolCall
from qalab.core.verdict import Finding, Outcome
from qalab.runtime.function_field import FunctionText, function_moved
from qalab.runtime.user_code import FunctionRef, taking_text

PASS_SCORE = 0.5

_OFFERED: dict[str, Callable[[Subject], object]] = {
    "input": lambda subject: subject.exchanges[-1].input,
    "expected": lambda subject: subject.case.expected,
    "context": lambda subject: list(subject.case.scene.context),
    "metadata": lambda subject: deepcopy(subject.case.metadata),
    "tool_calls": lambda subject: [
        {"name": c.call.name, "arguments": deepcopy(c.call.arguments), "result": c.call.result} for c in subject.calls()
    ],
    "messages": lambda subject: [
        each for each in _transcript(subject) if "text" in each and each["role"] != "retrieved"
    ],
    "transcript": lambda subject: list(_transcript(subject)),
}
_OF_STATE = ("start_state", "state")
_MEANT_PASS = ("passed", "pass_", "success")
"""Other tools' names for it. Ignored, they would let a high score pass what the function has failed."""
_OF_ROLE = {"handoff": Evidence.ROUTING, "retrieved": Evidence.RETRIEVAL}


class Python(BaseCheck):
    """Your function, named as FILE.py:FUNCTION, accepts the reply."""

    value: FunctionText

    def targets(self) -> Sequence[str | None]:
        return (self.value,)

    @classmethod
    def moved(cls, value: Any, relocate: Callable[[str], str]) -> Any:
        return function_moved(value, relocate)

    def prepare(self, resources: CheckResources) -> None:
        if (Python, self.value) not in resources.memo:
            own = FunctionRef.parse(self.value, resources.folder).get()
            function, wanted = taking_text(own, [*_OFFERED, *_OF_STATE])
            resources.memo[Python, self.value] = function, wanted, _read_by(own, wanted)

    async def assess(self, subject: Subject) -> Finding:
        self.prepare(subject.resources)
        function, wanted, assumes = subject.resources.memo[Python, self.value]
        if "transcript" in wanted or "messages" in wanted:  # These reach back before the check's own turns.
            for turn, exchange in enumerate(subject.history[:-1], 1):
                if unseen := ", ".join(sorted(assumes - exchange.whole)):
                    reason = f"{self.value} reads turn {turn}, of which this was not seen whole: {unseen}"
                    return Finding.inconclusive(Cause.UNSEEN, reason)
        given = {name: _OFFERED[name](subject) for name in wanted if name in _OFFERED}
        if len(given) < len(wanted):
            if isinstance(states := states_of(subject), Finding):
                return states
            given |= {name: plain(state) for name, state in zip(_OF_STATE, states, strict=True) if name in wanted}
            assumes |= STATE
        try:
            async with asyncio.timeout(subject.resources.timeout) as deadline:
                result = await function(subject.reply.text, **given)
        except TimeoutError:
            if not deadline.expired():
                raise
            return Finding.inconclusive(Cause.CHECK_ERROR, f"{self.value} took over {subject.resources.timeout:g} s")
        except AssertionError as failed:
            result = {"pass": False, "reason": f"assertion failed: {failed}".removesuffix(": ")}
        answer = result if isinstance(result, Mapping) else {"pass" if is_flag(result) else "score": result}
        held, score = answer.get("pass"), answer.get("score")
        if held is None and (misnamed := next((key for key in _MEANT_PASS if key in answer), None)):
            return Finding.inconclusive(Cause.CHECK_ERROR, f"{self.value} returned {misnamed!r}. Name that key 'pass'")
        scored = isinstance(score, Real) and 0 <= float(score) <= 1
        if not (is_flag(held) or (held is None and scored)) or (score is not None and not scored):
            problem = f"{self.value} returned {result!r:.80}; expected True, False or a score from 0 to 1"
            return Finding.inconclusive(Cause.CHECK_ERROR, problem)
        share = None if score is None else float(score)
        outcome = Outcome.of((share or 0) >= PASS_SCORE if held is None else bool(held))
        return Finding(
            outcome,
            str(answer.get("reason") or f"{self.value} returned {result!r:.80}"),
            (),
            assumes=assumes,
            score=share,
        )


def _read_by(function: Callable[..., object], wanted: Sequence[str]) -> frozenset[Evidence]:
    """The evidence that a function reads. To find handoffs or retrieved text in a transcript, it must name the role."""
    if "transcript" not in wanted:
        return REPLY | TOOLS if "tool_calls" in wanted else REPLY
    quoted: list[str] = []
    with suppress(OSError, TypeError):
        quoted = re.findall(r"""(?<=["'])\w+(?=["'])""", inspect.getsource(function))
    return REPLY | TOOLS | {_OF_ROLE[role] for role in quoted if role in _OF_ROLE}


def _transcript(subject: Subject) -> Iterator[dict[str, Any]]:
    """All that has happened up to the end of the check's scope, as plain data."""
    for turn, exchange in enumerate(subject.history):
        for event in (*exchange.preamble, Message("user", exchange.input), *exchange.events):
            entry: dict[str, Any]
            if isinstance(event, Message):
                entry = {"role": event.role, "text": event.text}
            elif isinstance(event, ToolCall):
                entry = {"role": "tool", "name": event.name, "arguments": deepcopy(event.arguments)}
                entry |= {"result": event.result, "ok": event.ok}
            elif isinstance(event, Handoff):
                entry = {"role": "handoff", "to": event.to, "by": event.by, "reason": event.reason}
            elif isinstance(event, Retrieval):
                entry = {"role": "retrieved", "text": event.text, "id": event.id}
            else:
                continue
            yield entry | {"turn": turn}


def is_flag(value: Any) -> bool:
    return type(value).__name__ in ("bool", "bool_")  # NumPy's too.
