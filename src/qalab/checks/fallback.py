"""Hands a reply that no rule could read to the judge, if the run has one."""

from __future__ import annotations

from msgspec.structs import replace

from qalab.config.resources import packaged_yaml
from qalab.core.errors import Cause
from qalab.core.subject import Subject
from qalab.core.verdict import Finding

NOT_ENGLISH = "the reply is not in English, which is all that this check reads without a judge"


async def leave_to_judge(subject: Subject, check: str, why: str, failure_mode: str | None, value: str = "") -> Finding:
    if subject.resources.judge is None:
        return Finding.inconclusive(Cause.UNDECIDED, why)
    rubric = packaged_yaml("qalab.checks", "fallback.yaml")[check].format(value)
    return replace(await subject.resources.judge.rubric(rubric, subject), failure_mode=failure_mode, score=None)
