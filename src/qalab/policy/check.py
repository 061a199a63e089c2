"""A policy as a check, and its part of a run's reports."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, ClassVar, Protocol

from qalab.checks.base import Uses
from qalab.checks.named_tools import NamesTools
from qalab.core.section import Block, Paragraph, Section, Table
from qalab.core.subject import Called, Subject
from qalab.core.trial import Scorecard
from qalab.core.verdict import Finding, Outcome
from qalab.policy.applying import apply_rules
from qalab.policy.rules import Rules

POLICY = "policy"
_MANY = 5
_COUNTS = ("tested", "kept", "broken", "inconclusive", "untested")


class Scored(Protocol):
    def scorecards(self) -> Iterator[Scorecard]: ...


class Policy(NamesTools):
    """The agent follows these rules. A suite's `policy` adds this check to every case."""

    uses: ClassVar[Uses] = frozenset({"judge", "entailment"})
    negatable: ClassVar[bool] = False
    version: ClassVar[int] = 1
    value: Rules

    @classmethod
    def uses_with(cls, value: Any) -> Uses:
        return cls.uses if any(rule.get("confirmed") for rule in value) else frozenset()

    def targets(self) -> Sequence[str | None]:
        return [rule.name for rule in self.value]

    def tool_names(self) -> list[list[str]]:
        return [[name for _, name in rule.tools()] for rule in self.value]

    async def assess_exactly(self, subject: Subject) -> list[Finding]:
        return await apply_rules(
            self.value,
            subject.history,
            consent=partial(_consent, subject),
            declared={tool.name for tool in subject.variant.tools},
            values=subject.case.scene.vars,
            documents=subject.documents(),
            places={key: place for spec in subject.case.all_checks() for key, place in (spec.places or {}).items()},
            first_turn=subject.turns.start,
        )

    @classmethod
    def section(cls, result: Scored) -> Section:
        counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for card in result.scorecards():
            for verdict in card.verdicts:
                if verdict.check == POLICY:
                    counts[str(verdict.target)].update(_counted_as(verdict.outcome, verdict.score))
        rows = tuple((name, *(f"{count[key]:,}" for key in _COUNTS)) for name, count in counts.items())
        blocks: list[Block] = [Table(("Rule", "Tested", "Kept", "Broken", "Inconclusive", "Did not apply"), rows)]
        never = [name for name, count in counts.items() if not count["tested"]]
        if unreached := [name for name in never if not counts[name]["inconclusive"]]:
            advice = "Add a case that leads there, or check the names that the rule uses."
            blocks.append(Paragraph(f"Never tested: {', '.join(unreached)}. {advice}"))
        if undecided := [name for name in never if counts[name]["inconclusive"]]:
            advice = "The inconclusive trials may lead there, so settle those first."
            blocks.append(Paragraph(f"Never tested: {', '.join(undecided)}. {advice}"))
        if always := [name for name, count in counts.items() if count["broken"] >= _MANY and not count["kept"]]:
            advice = "If the agent does keep to it, check the names that the rule uses."
            blocks.append(Paragraph(f"Never kept: {', '.join(always)}. {advice}"))
        rules = [{"name": name, **{key: count[key] for key in _COUNTS}} for name, count in counts.items()]
        return Section(POLICY, "Policy", tuple(blocks) if rows else (), {"rules": rules, "never_tested": never})


def _counted_as(outcome: Outcome, score: float | None) -> tuple[str, ...]:
    if outcome is Outcome.PASS:
        return ("untested",) if score is None else ("tested", "kept")
    return ("tested", "broken") if outcome is Outcome.FAIL else ("inconclusive",)


async def _consent(subject: Subject, called: Called) -> Finding:
    from qalab.checks.consent import consent_to

    return await consent_to(subject, called)
