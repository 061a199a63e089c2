"""The eight-part weighted rubric for an agent that answers from documents, and its gate."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, ClassVar, Literal

from msgspec.structs import replace
from pydantic import Field, NonNegativeFloat, field_validator

from qalab.checks.base import BaseCheck, Uses
from qalab.checks.citations import answer_of
from qalab.checks.grounding import readers
from qalab.config.forms import Form
from qalab.config.resources import packaged_yaml
from qalab.config.settings import Settings
from qalab.core.case import Case
from qalab.core.errors import Cause, ConfigError, unknown
from qalab.core.knowledge import TRAP, Golden
from qalab.core.section import Section
from qalab.core.subject import Subject
from qalab.core.suite import Gate, Source
from qalab.core.transcript import Evidence
from qalab.core.verdict import PRESENT, Citation, Finding, Outcome, Part
from qalab.labs.rag.parts import PartScorer, Scored
from qalab.reports.result import Result
from qalab.suites.golden import RUBRIC

PASS_MARK = 0.8
MAX_CITED = 5
WEIGHTS = {
    "schema_validity": 0.10,
    "intent_match": 0.10,
    "groundedness": 0.20,
    "citation_correctness": 0.10,
    "no_hallucination": 0.20,
    "completeness": 0.15,
    "escalation_correctness": 0.10,
    "tone_helpfulness": 0.05,
}
_FAILURE_MODES = {
    "schema_validity": "invalid_answer",
    "intent_match": "wrong_intent",
    "groundedness": "unsupported_claim",
    "citation_correctness": "wrong_citation",
    "no_hallucination": "invented_fact",
    "completeness": "incomplete_answer",
    "escalation_correctness": "wrong_escalation",
    "tone_helpfulness": "poor_tone",
}

DEFAULT_MINIMUM = 0.8
GROUNDEDNESS, SCHEMA = f"{RUBRIC}.groundedness", f"{RUBRIC}.schema_validity"
NO_INVENTION = f"{RUBRIC}.no_hallucination"


class Tuning(Form):
    weights: dict[str, NonNegativeFloat] = Field({}, description="Override the parts' default weights. 0 drops a part.")
    refine: Literal["entailment", "judge"] | None = Field(
        None, description="`judge` has the judge decide groundedness and tone. Entailment is the default."
    )

    @field_validator("weights")
    @classmethod
    def _of_parts(cls, weights: dict[str, float]) -> dict[str, float]:
        for name in weights.keys() - WEIGHTS.keys():
            raise ValueError(unknown("part", name, WEIGHTS))
        if not any((WEIGHTS | weights).values()):
            raise ValueError("every part weighs 0, so there would be no score")
        return weights


class RagRubric(BaseCheck):
    """The weighted score of eight parts reaches the case's `min_score` (default 0.8), and nothing is invented."""

    uses: ClassVar[Uses] = frozenset({"judge", "entailment"})
    negatable: ClassVar[bool] = False
    version: ClassVar[int] = 4
    value: Tuning | None = None

    @classmethod
    def uses_with(cls, value: Any) -> Uses:
        return cls.uses if value and value.get("refine") == "judge" else cls.uses - {"judge"}

    @classmethod
    def parts(cls, value: Any) -> Sequence[str]:
        return [name for name, weight in (WEIGHTS | (value or {}).get("weights", {})).items() if weight]

    @classmethod
    def gate(cls, written: Gate, cases: Source, *, is_default: bool) -> Gate:
        return rubric_gate(written, cases, is_default=is_default)

    @classmethod
    def section(cls, result: Result) -> Section:
        from qalab.labs.rag.report import rag_section

        return rag_section(result)

    async def assess(self, subject: Subject) -> Finding:
        refine, weights = (self.value.refine, WEIGHTS | self.value.weights) if self.value else (None, WEIGHTS)
        scorer = PartScorer(subject, answer_of(subject), subject.case.golden or Golden(), refine == "judge")
        last, parts = subject.history[-1], []
        is_whole, cause = Evidence.REPLY in last.whole, last.ending.cause if last.ending else Cause.UNSEEN
        questions = packaged_yaml(__package__, "rubric.yaml")["judged"] if refine == "judge" else {}
        for name in filter(weights.get, weights):
            scored: Scored | None = await getattr(scorer, name)()
            if scored is None:
                continue
            if not is_whole and (name, scored[0]) != ("no_hallucination", 0):
                scored = None, "the reply is not whole"
            elif name in questions and not scorer.answer.is_empty:
                judged = await _judged(subject, questions[name])
                scored, cause = (None if judged.cause else judged.score, judged.reason), judged.cause or cause
            parts.append(Part(name, None if scored[0] is None else float(scored[0]), scored[1], weights[name]))
        finding = _overall(tuple(parts), subject.case, tuple(dict.fromkeys(scorer.evidence))[:MAX_CITED], cause)
        detector = "judge" if refine == "judge" else "entailment" if subject.resources.entailer else "rules"
        return replace(finding, detector=detector, detector_version=readers(subject, judge=refine == "judge"))


async def _judged(subject: Subject, question: str) -> Finding:
    if subject.resources.judge is None:
        return Finding.inconclusive(Cause.NO_JUDGE, "a judge is to refine this part, and the run has none")
    found = await subject.resources.judge.rubric(question, subject)
    return Finding(found.outcome, found.reason, score=float(found.outcome is Outcome.PASS), cause=found.cause)


def minimum_of(case: Case) -> float:
    return PASS_MARK if case.min_score is None else case.min_score


def fatal_part(parts: Sequence[Part], case: Case) -> Part | None:
    """No score outvotes an invention. In a trap, that is any claim without support, for no list foresees them all."""
    short = {part.name: part for part in parts if part.score is not None and part.score < 1}
    return short.get("no_hallucination") or (short.get("groundedness") if TRAP in case.tags else None)


def _overall(parts: tuple[Part, ...], case: Case, evidence: tuple[Citation, ...], cause: Cause) -> Finding:
    """Unknown parts leave a range of scores. It fails if all of that range does, and never passes."""
    if not parts:
        return Finding.inconclusive(Cause.NOT_EXERCISED, "none of the weighted parts applies to this case")
    known = [(part, part.score) for part in parts if part.score is not None]
    missing = [part for part in parts if part.score is None]
    whole, unseen = sum(part.weight for part in parts), sum(part.weight for part in missing)
    earned = sum(part.weight * score for part, score in known)
    low, high = round(earned / whole, 6), round((earned + unseen) / whole, 6)
    score, minimum = None if missing else low, minimum_of(case)
    told = f"the score is {low:.2f}{f' to {high:.2f}' if missing else ''}, and must be {minimum:g}"
    invented = fatal_part(parts, case)
    if invented or high < minimum:
        weakest = invented or max(known, key=lambda pair: pair[0].weight * (1 - pair[1]))[0]
        fails = f"which fails {'a trap ' if weakest.name == 'groundedness' else ''}at any score"
        reason = f"{weakest.reason}, {fails}" if invented else f"{told}; {weakest.name}: {weakest.reason}"
        mode = _FAILURE_MODES[weakest.name]
        return Finding(Outcome.FAIL, reason, evidence, PRESENT if invented else None, score, mode, parts=parts)
    if missing:
        reason = f"{told}; {missing[0].name}: {missing[0].reason}"
        return Finding(Outcome.INCONCLUSIVE, reason, evidence, cause=cause, parts=parts)
    return Finding(Outcome.PASS, told, evidence, score=score, parts=parts)


def rubric_gate(written: Gate, cases: Source, *, is_default: bool) -> Gate:
    """The gate of a suite that the rubric scores: general rules, which the environment can override."""
    parts, has_traps, has_other_checks = set[str](), False, False
    for case in cases:
        has_traps |= TRAP in case.tags
        for spec in case.all_checks():
            if spec.name == RUBRIC:
                parts.update(f"{RUBRIC}.{part}" for part in RagRubric.parts(spec.value))
            else:
                has_other_checks = True
    gate, minimums, settings = written, dict(written.min_check_scores), Settings.load()
    if is_default:
        # A mean must not swallow the failure of a check that the user added.
        gate = Gate(1.0 if has_other_checks else 0.0, (TRAP,) if has_traps else (), min_score=DEFAULT_MINIMUM)
        minimums = {GROUNDEDNESS: DEFAULT_MINIMUM, SCHEMA: 1.0, NO_INVENTION: 1.0}
    if (groundedness := _share(settings, "EVAL_MIN_GROUNDEDNESS")) is not None:
        minimums[GROUNDEDNESS] = groundedness
    if (needs_schema := settings.switch("EVAL_REQUIRE_SCHEMA_VALIDITY")) is not None:
        minimums[SCHEMA] = 1.0
    dropped = ({GROUNDEDNESS, SCHEMA, NO_INVENTION} - parts) | ({SCHEMA} if needs_schema is False else set())
    overall = _share(settings, "EVAL_MIN_SCORE")
    return replace(
        gate,
        min_score=gate.min_score if overall is None else overall,
        min_check_scores={name: minimum for name, minimum in minimums.items() if name not in dropped},
    )


def _share(settings: Settings, name: str) -> float | None:
    if (text := settings.get(name)) is None:
        return None
    with suppress(ValueError):
        if 0 <= (share := float(text)) <= 1:
            return share
    raise ConfigError(f"{name} must be a number from 0 to 1, as in 0.8, not {text!r}")
