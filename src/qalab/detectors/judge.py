"""The run's judge, as the last detector."""

from __future__ import annotations

from qalab.config.resources import packaged_yaml
from qalab.core.verdict import Outcome
from qalab.detectors.base import OFF, Detection, Question


class JudgeDetector:
    """It reads any language, and sees the whole conversation."""

    cost = 1000

    def version(self, question: Question) -> str:
        judge = question.subject.resources.judge
        return judge.name if judge else OFF

    async def detect(self, question: Question, text: str) -> Detection:
        judge = question.subject.resources.judge
        assert judge
        rubric = packaged_yaml(__package__, "questions.yaml")[question.name].format(question.about)
        judged = await judge.rubric(rubric, question.subject)
        found = None if judged.outcome is Outcome.INCONCLUSIVE else judged.outcome is Outcome.PASS
        return Detection(found, judged=judged)
