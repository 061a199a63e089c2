"""The JUnit report: a test case for each trial. A fail is a failure, and inconclusive is an error."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from typing import TextIO

from qalab.analysis.rulings import Ruling
from qalab.analysis.summary import causes, failure_modes
from qalab.core.plurals import plural
from qalab.core.trial import Trial
from qalab.core.verdict import Outcome
from qalab.reports import comparison, wording
from qalab.reports.console import printable
from qalab.reports.findings import names_by_case
from qalab.reports.result import Result
from qalab.reports.several import SuiteRun
from qalab.reports.trial_text import brief_lines

MAX_TEXT = 4_000
MAX_LINES = 10
"""Of what the agent did last, after the user's message."""
_ELEMENTS = {Outcome.FAIL: "failure", Outcome.INCONCLUSIVE: "error"}
_RULES_ON_OUTCOMES = ("min_pass_rate", "critical_tags", "max_inconclusive")


def write(result: Result, file: TextIO) -> None:
    _write(result.run.suite, [(result.run.suite, result, list(_unshown(result)))], file)


def write_several(runs: Sequence[SuiteRun], file: TextIO) -> None:
    parts = [
        (each.result.run.suite, each.result, list(_unshown(each.result)))
        if each.result
        else (each.path.as_posix(), None, [Ruling("not_run", Outcome.INCONCLUSIVE, each.problem)])
        for each in runs
    ]
    _write("qalab", parts, file)


def write_comparison(result: Result, file: TextIO) -> None:
    """The later run's trials, and the comparison in the place of its gate."""
    assert result.diff
    word, outcome = comparison.conclusion(result.diff)
    ruling = Ruling("comparison", outcome or Outcome.PASS, f"{word}: {comparison.finding(result.diff)}")
    _write(result.run.suite, [(result.run.suite, result, [ruling])], file)


def _unshown(result: Result) -> Iterator[Ruling]:
    """The unmet rules that no trial's outcome shows."""
    summaries = {variant.name: variant.summary for variant in result.variants}
    for ruling in result.gate:
        summary = summaries.get(ruling.variant or "", result.summary)
        alike = summary.failed if ruling.outcome is Outcome.FAIL else summary.inconclusive
        if ruling.outcome is not Outcome.PASS and not (ruling.rule in _RULES_ON_OUTCOMES and alike):
            yield ruling


def _write(name: str, parts: Sequence[tuple[str, Result | None, Sequence[Ruling]]], file: TextIO) -> None:
    """Each part is a suite's name, its result if it ran, and the rules to show beside its trials."""
    totals = Counter(tests=0, failures=0, errors=0)
    for _, result, rulings in parts:
        totals.update(_counts_of_rules(rulings))
        totals.update(_counts_of_trials(result) if result else {})
    file.write(f'<?xml version="1.0" encoding="UTF-8"?>\n<testsuites{_attributes(name=name, **totals)}>\n')
    for suite, result, rulings in parts:
        if result:
            _write_trials(result, file)
        if rulings:
            file.write(f"<testsuite{_attributes(name=f'{suite}.gate', **_counts_of_rules(rulings), skipped=0)}>\n")
            for ruling in rulings:
                names = _attributes(classname=f"{suite}.gate", name=wording.rule_name(ruling))
                file.write(f"<testcase{names}>{_problem(ruling.outcome, ruling.rule, [ruling.reason])}</testcase>\n")
            file.write("</testsuite>\n")
    file.write("</testsuites>\n")


def _counts_of_trials(result: Result) -> dict[str, int]:
    return {"tests": result.summary.trials, "failures": result.summary.failed, "errors": result.summary.inconclusive}


def _counts_of_rules(rulings: Sequence[Ruling]) -> dict[str, int]:
    outcomes = Counter(ruling.outcome for ruling in rulings)
    return {"tests": len(rulings), "failures": outcomes[Outcome.FAIL], "errors": outcomes[Outcome.INCONCLUSIVE]}


def _write_trials(result: Result, file: TextIO) -> None:
    run, summary = result.run, result.summary
    facts = [("run", run.id), ("status", run.status), ("outcome", result.outcome), ("score", wording.score(summary))]
    facts += [("replayed", "true")] if run.traits.is_replay else []
    file.write(f"<testsuite{_attributes(name=run.suite, **_counts_of_trials(result), skipped=0)}>\n")
    file.write(f"{_properties(facts)}\n")
    findings = names_by_case(result)
    file.writelines(_trial(result, trial, findings.get(trial.case.id, ())) for trial in result.trials())
    file.write("</testsuite>\n")


def _trial(result: Result, trial: Trial, findings: Sequence[str]) -> str:
    exchanges = trial.transcript.exchanges
    seconds = (wording.latency_ms(trial) or 0) / 1000
    names = _attributes(classname=result.run.suite, name=wording.trial_name(result, trial), time=f"{seconds:.3f}")
    facts: list[tuple[str, object]] = [("tag", tag) for tag in trial.case.tags]
    facts += (("finding", name) for name in findings)
    if trial.case.category:
        facts.append(("category", trial.case.category))
    if result.variants:
        facts.append(("variant", trial.variant))
    for verdict in trial.verdicts:
        name = f"score.{wording.verdict_name(verdict)}"
        if verdict.score is not None:
            facts.append((name, verdict.score))
        facts += [(f"{name}.{part.name}", part.score) for part in verdict.parts if part.score is not None]
    body = _properties(facts)
    if trial.outcome is not Outcome.PASS:
        kinds = failure_modes(trial.verdicts) or causes(trial.verdicts)
        body += _problem(trial.outcome, ", ".join(kinds), wording.reasons(trial))
        if exchanges:
            lines = list(brief_lines(exchanges[-1], len(exchanges) - 1))
            del lines[1:-MAX_LINES]
            shown = "\n".join(f"{line.role}: {_text(line.with_result)}" for line in lines)
            body += f"<system-out>{shown}</system-out>"
    return f"<testcase{names}>{body}</testcase>\n"


def _problem(outcome: Outcome, kind: str, reasons: Sequence[str]) -> str:
    if (element := _ELEMENTS.get(outcome)) is None:
        return ""
    details = "\n".join(map(_text, reasons))
    return f"<{element}{_attributes(type=kind, message='; '.join(reasons))}>{details}</{element}>"


def _properties(facts: Iterable[tuple[str, object]]) -> str:
    listed = "".join(f"<property{_attributes(name=name, value=value)}/>" for name, value in facts)
    return f"<properties>{listed}</properties>" if listed else ""


def _attributes(**values: object) -> str:
    # A parser turns a bare line break or tab in an attribute into a space.
    spelled = {name: _text(str(value)).replace("\n", "&#10;").replace("\t", "&#9;") for name, value in values.items()}
    return "".join(f' {name}="{value}"' for name, value in spelled.items())


def _text(text: str) -> str:
    """XML cannot hold control characters, lone surrogates or the last two code points of the basic plane."""
    cut = f" [{plural(len(text) - MAX_TEXT, 'more character')}]" if len(text) > MAX_TEXT else ""
    return escape(printable(text[:MAX_TEXT]).replace("\ufffe", "\ufffd").replace("\uffff", "\ufffd")) + cut
