"""Checks on the words of the reply."""

import re
from collections.abc import Sequence
from typing import ClassVar

from pydantic import PositiveInt

from qalab.checks.base import BaseCheck
from qalab.checks.expected_date import as_date, respelled
from qalab.config.forms import Filled, Several, Text
from qalab.core.errors import Cause
from qalab.core.plurals import plural
from qalab.core.subject import Subject
from qalab.core.verdict import PRESENT, Finding, Outcome
from qalab.language.matching import excerpt, locate, normal, original_span


class Equals(BaseCheck):
    """The reply equals this text, by default the case's `expected`. Whitespace at either end is ignored."""

    reads_expected: ClassVar[bool] = True
    value: Text | None = None

    async def assess(self, subject: Subject) -> Finding:
        reply, answers = subject.reply, subject.case.answers if self.value is None else (self.value,)
        found = normal(reply.text).strip()
        for wanted in answers:
            if found == normal(wanted).strip():
                return Finding(Outcome.PASS, f"the reply is {excerpt(wanted)}")
        if self.value is None and as_date(found) and (doubt := respelled(subject)):
            return doubt
        could_become_it = any(normal(wanted).strip().startswith(found) for wanted in answers)
        reason = f"the reply is {excerpt(reply.text)}, not {' or '.join(map(excerpt, answers))}"
        return Finding(Outcome.FAIL, reason, (reply.cite(),), assumes=None if could_become_it else PRESENT)


class Contains(BaseCheck):
    """The reply contains this text, by default the case's `expected`."""

    reads_expected: ClassVar[bool] = True
    ignores_case: ClassVar[bool] = False
    value: Filled | None = None

    def targets(self) -> Sequence[str | None]:
        return (self.value,)

    async def assess(self, subject: Subject) -> Finding:
        reply, answers = subject.reply, (self.value,) if self.value else subject.case.answers
        for wanted in answers:
            if span := locate(reply.text, wanted, fold=self.ignores_case):
                return Finding(
                    Outcome.PASS, f"the reply contains {excerpt(wanted)}", (reply.cite(*span),), assumes=PRESENT
                )
        if not self.value and (doubt := respelled(subject)):
            return doubt
        return Finding(Outcome.FAIL, f"the reply does not contain {' or '.join(map(excerpt, answers))}")


class IContains(Contains):
    """The reply contains this text, by default the case's `expected`, ignoring case."""

    ignores_case: ClassVar[bool] = True


class ContainsAll(BaseCheck):
    """The reply contains all of these texts."""

    value: Several[Filled]

    async def assess(self, subject: Subject) -> Finding:
        reply = subject.reply
        spans = {wanted: locate(reply.text, wanted) for wanted in self.value}
        if absent := [wanted for wanted, span in spans.items() if span is None]:
            return Finding(Outcome.FAIL, f"the reply does not contain {', '.join(map(excerpt, absent))}")
        evidence = tuple(reply.cite(*span) for span in spans.values() if span)
        return Finding(
            Outcome.PASS, f"the reply contains {', '.join(map(excerpt, self.value))}", evidence, assumes=PRESENT
        )


class ContainsAny(BaseCheck):
    """The reply contains at least one of these texts."""

    value: Several[Filled]

    async def assess(self, subject: Subject) -> Finding:
        reply = subject.reply
        for wanted in self.value:
            if span := locate(reply.text, wanted):
                return Finding(
                    Outcome.PASS, f"the reply contains {excerpt(wanted)}", (reply.cite(*span),), assumes=PRESENT
                )
        return Finding(Outcome.FAIL, f"the reply contains none of {', '.join(map(excerpt, self.value))}")


class MaxWords(BaseCheck):
    """The reply has at most this many words."""

    negation_forbids: ClassVar[bool] = False
    value: PositiveInt

    async def assess(self, subject: Subject) -> Finding:
        reply = subject.reply
        words = reply.text.split()
        reason = f"the reply has {plural(len(words), 'word')}; the limit is {self.value}"
        if len(words) <= self.value:
            return Finding(Outcome.PASS, reason)
        excess = reply.text.split(maxsplit=self.value)[-1]
        evidence = (reply.cite(len(reply.text) - len(excess)),)
        return Finding(Outcome.FAIL, reason, evidence, assumes=PRESENT, failure_mode="rule_broken")


class SaysSomething(BaseCheck):
    """The reply has a letter or a digit. Otherwise it is inconclusive."""

    negatable: ClassVar[bool] = False

    async def assess(self, subject: Subject) -> Finding:
        if any(map(str.isalnum, subject.reply.text)):
            return Finding(Outcome.PASS, "the reply is not empty", (), assumes=PRESENT)
        return Finding.inconclusive(Cause.EMPTY_REPLY, "the reply is empty")


class FinalResponseContains(Contains):
    """The reply contains this text, ignoring differences in spaces and line breaks."""

    value: Filled

    async def assess(self, subject: Subject) -> Finding:
        reply, words = subject.reply, normal(self.value).split()
        if words and (found := re.search(r"\s+".join(map(re.escape, words)), normal(reply.text))):
            evidence = (reply.cite(*original_span(reply.text, found.span())),)
            return Finding(Outcome.PASS, f"the reply contains {excerpt(self.value)}", evidence, assumes=PRESENT)
        return await super().assess(subject)
