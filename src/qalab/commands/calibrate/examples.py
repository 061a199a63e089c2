"""Labelled replies as recorded cases. The checks are on trial: a trial passes when they agree with its label."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from qalab.config.documents import Node
from qalab.core.case import Case, CheckSpec
from qalab.core.codec import as_text
from qalab.core.trial import Trial
from qalab.core.verdict import Outcome, Verdict
from qalab.runner.trials import Job, Runner
from qalab.suites.cases import read_cases
from qalab.suites.columns import plain
from qalab.suites.labels import UNSURE, cell, word, yes_or_no
from qalab.targets.recorded import RECORDED

GOOD, BAD, PAIRS = "good_replies", "bad_replies", "pairs"
SPLIT = "split_decision"
_MISTAKES = {GOOD: "failed_good_reply", BAD: "passed_bad_reply", PAIRS: "chose_worse_reply"}
_IS_FIRST = dict.fromkeys(("1", "1.0", "a", "output1"), True) | dict.fromkeys(("2", "2.0", "b", "output2"), False)


def against_label(label: str, verdicts: Sequence[Verdict]) -> Verdict:
    """The verdicts are taken together, as in a trial: one fail catches a bad reply."""
    outcome = Outcome.worst(verdict.outcome for verdict in verdicts)
    deciding = [verdict for verdict in verdicts if verdict.outcome is outcome]
    first, reason = deciding[0], "; ".join(f"{verdict.check}: {verdict.reason}" for verdict in deciding)
    evidence = tuple(citation for verdict in deciding for citation in verdict.evidence)
    verdict = Verdict(
        "agrees_with_label", None, outcome, None, reason, cause=first.cause, evidence=evidence, parts=first.parts
    )
    if outcome is Outcome.INCONCLUSIVE:
        # Both answers of a split were seen, and one of them is wrong.
        is_split = label == PAIRS and first.parts
        return replace(verdict, outcome=Outcome.FAIL, failure_mode=SPLIT, cause=None) if is_split else verdict
    agrees = (outcome is Outcome.PASS) == (label != BAD)
    labelled = {GOOD: "good", BAD: "bad", PAIRS: "the better"}[label]
    return replace(
        verdict,
        outcome=Outcome.of(agrees),
        reason=f"labelled {labelled}, {'and' if agrees else 'but'} {outcome}ed by {reason}",
        failure_mode=None if agrees else _MISTAKES[label],
    )


class AgreementRunner(Runner, frozen=True):
    async def trial(self, job: Job) -> Trial:
        trial = await super().trial(job)
        return replace(trial, verdicts=(against_label(str(job.case.category), trial.verdicts),))


class Examples:
    """A case's category is its label. `unlabelled` counts the rows that are left out, once they have been read."""

    def __init__(self, checks: tuple[CheckSpec, ...], column: str | None) -> None:
        self._checks, self._column, self.unlabelled = checks, column, 0

    def read(self, rows: Iterable[Node]) -> Iterator[Case]:
        seen: Counter[tuple[str, int | None]] = Counter()
        for row in rows:
            is_pair = word(row, "output_2") or (word(row, "better") and not self._checks)
            case = self._pair(row) if is_pair else self._reply(row)
            if case is None:
                self.unlabelled += 1
                continue
            seen[key := (case.id, case.repeat)] += 1  # One question may have several labelled replies.
            yield case if seen[key] == 1 else replace(case, id=f"{case.id}-{seen[key]}")

    def _reply(self, row: Node) -> Case | None:
        columns = [self._column] if self._column else ["label", *(spec.name for spec in self._checks)]
        if (good := yes_or_no(row, *columns)) is None:
            return None
        checks = self._checks
        if not checks and "checks" not in row.value:
            rubric = word(row, "rubric")
            checks = (CheckSpec("rubric", rubric) if rubric else CheckSpec("criteria"),)
        return _case(row, row.value, checks, GOOD if good else BAD)

    def _pair(self, row: Node) -> Case | None:
        """The better of the two is the reply, so a judge that agrees passes it."""
        better = word(row, *([self._column] if self._column else ["better", "label"])).lower()
        if better in ("tie", *UNSURE):
            return None
        if (is_first := _IS_FIRST.get(plain(better))) is None:
            raise row.error(f"the better of a pair is 1, 2 or tie, not {better[:40]!r}")
        if self._checks:
            raise row.error("this row is a pair, which the judge compares. Leave out --check")
        if "response" not in row.value or not word(row, "output_2"):
            raise row.error("a pair needs a reply under both 'output_1' and 'output_2'")
        first, second = as_text(row.value["response"]), as_text(cell(row, "output_2"))
        best, other = (first, second) if is_first else (second, first)
        return _case(row, row.value | {"response": best, "checks": []}, (CheckSpec("better_than", other),), PAIRS)


def _case(row: Node, fields: dict[str, object], checks: tuple[CheckSpec, ...], label: str) -> Case:
    (case,) = read_cases(row.holding(fields), checks, RECORDED)
    if case.scene.recording is None:
        raise row.error("the row has a label but no reply. Put it under 'response', or name its run with --run RUN")
    return replace(case, category=label, tags=(*case.tags, *filter(None, [case.category])), min_score=None)
