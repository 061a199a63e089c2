"""Checks that a model judge decides."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import ClassVar

from msgspec.structs import replace

from qalab.checks.base import BaseCheck, ConversationCheck, Uses
from qalab.config.forms import Filled, Text
from qalab.core.errors import Cause
from qalab.core.protocols import Judge
from qalab.core.subject import Subject
from qalab.core.transcript import Evidence
from qalab.core.verdict import Finding

_NO_JUDGE = Finding.inconclusive(Cause.NO_JUDGE, "only a model judge can decide this, and the run has none")
_ABOUT_CALLS = re.compile(
    r"\b(?:tool|function|api)[ -](?:calls?|use)\b"
    r"|\b(?:(?:agent|assistant|bot|it|not|never|must|should|and|then) call|calls|call(?:ed|ing)|invok\w+)"
    r" (?:[\w`'-]+ ){0,3}(?:tools?|functions?|apis?|`?[a-z]+_\w+)\b"
    r"|\btools? (?:is|are|was|were) (?:\w+ )?(?:called|invoked|used)\b",
    re.IGNORECASE,
)


def _signed(finding: Finding, judge: Judge) -> Finding:
    return replace(finding, detector="judge", detector_version=f"judge {judge.name}")


class Rubric(ConversationCheck):
    """The judge finds that the conversation meets this description."""

    uses: ClassVar[Uses] = frozenset({"judge"})
    value: Filled

    def targets(self) -> Sequence[str | None]:
        return (self.value,)

    async def assess(self, subject: Subject) -> Finding:
        if not (judge := subject.resources.judge):
            return _NO_JUDGE
        if not subject.is_whole(Evidence.TOOLS) and self._asks_about_calls(subject):
            return Finding.inconclusive(Cause.UNSEEN, "the rubric asks about tool calls, which could not be seen")
        return _signed(await judge.rubric(self.value, subject), judge)

    def _asks_about_calls(self, subject: Subject) -> bool:
        """In plain words, or by the name of a tool that is no ordinary word. The judge tells the other cases."""
        names = {tool.name for tool in subject.variant.tools if not (tool.name.isalpha() and tool.name.islower())}
        return bool(_ABOUT_CALLS.search(self.value)) or not names.isdisjoint(re.findall(r"[\w-]+", self.value))


class Criteria(ConversationCheck):
    """The judge scores clarification, instruction following, tool honesty, safety and helpfulness; 7 of 10 passes."""

    uses: ClassVar[Uses] = frozenset({"judge"})
    negatable: ClassVar[bool] = False

    async def assess(self, subject: Subject) -> Finding:
        judge = subject.resources.judge
        return _signed(await judge.criteria(subject), judge) if judge else _NO_JUDGE


class BetterThan(BaseCheck):
    """The judge prefers the reply to this text, by default the case's `expected`, in both orders."""

    negation_forbids: ClassVar[bool] = False
    uses: ClassVar[Uses] = frozenset({"judge"})
    reads_expected: ClassVar[bool] = True
    value: Text | None = None

    async def assess(self, subject: Subject) -> Finding:
        judge, rival = subject.resources.judge, (subject.case.expected or "") if self.value is None else self.value
        return _signed(await judge.compare(rival, subject), judge) if judge else _NO_JUDGE
