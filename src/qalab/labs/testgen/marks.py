"""Turns test files that people have marked good or bad into a suite for the reviewer's prompt."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from qalab.config.files import check_unused, is_file
from qalab.config.settings import Settings
from qalab.core.case import Case, CheckSpec, Turn
from qalab.core.codec import as_text, digest
from qalab.core.errors import ConfigError
from qalab.core.suite import Suite, Variant
from qalab.labs.testgen.asking import prompts, review_request
from qalab.labs.testgen.pycode.measurement import generation_in
from qalab.models.registry import check_model, default_model
from qalab.reports.lookup import find_result
from qalab.runtime.redaction import Redactor
from qalab.store.database import Store
from qalab.store.labels import TrialKey, key_of, load_labels
from qalab.suites.labels import labelled_rows, yes_or_no
from qalab.suites.writer import save_suite

Mark = tuple[str, str, bool]
"""The code, its tests, and whether they are good."""


def save_reviewer_suite(origins: Sequence[str], output: Path, model: str | None) -> int:
    """Each origin is a labels file or a stored run. Returns the number of cases."""
    settings = Settings.load()
    check_model(model := model or default_model(settings))
    check_unused(output)
    marks = {
        review_request(code, tests): good
        for origin in origins
        for code, tests, good in (_in_file(Path(origin)) if is_file(Path(origin)) else _in_store(settings.home, origin))
    }
    if len(set(marks.values())) < 2:
        raise ConfigError("it takes both good and bad marks, or a reviewer could pass by always saying the same")
    redacted = Redactor(settings.secrets(), recognises=False).within(marks)
    cases = [_case(request, good) for request, good in redacted.items()]
    variant = Variant("model", {"model": model, "temperature": 0.1}, prompts()["reviewer"])
    save_suite(Suite("test-reviewer", (variant,), cases, Path()), output)
    return len(cases)


def _case(request: str, good: bool) -> Case:
    agrees = CheckSpec("regex", rf'"is_acceptable"\s*:\s*{as_text(good)}')
    mark = "good" if good else "bad"
    return Case(f"{mark}-{digest(request)[:8]}", (Turn(request),), (agrees,), tags=(mark,))


def _in_file(path: Path) -> Iterator[Mark]:
    for row in labelled_rows(path, "label"):
        if (good := yes_or_no(row, "label")) is not None:
            if not row.value.get("input") or not row.value.get("response"):
                raise row.error("a row needs the code under 'input', and its tests under 'response'")
            yield as_text(row.value["input"]), as_text(row.value["response"]), good


def _in_store(home: Path, reference: str) -> Iterator[Mark]:
    """A file with several marks is good only if they all are."""
    result = find_result(home, reference)
    marks: dict[TrialKey, bool] = {}
    with closing(Store(home, create=False)) as store:
        for label in load_labels(store, result.run.id):
            if label.about == "test" or not label.item:
                marks[label.trial] = marks.get(label.trial, True) and label.good
    for trial in result.trials():
        if (key := key_of(trial.scorecard())) in marks and generation_in(trial.transcript):
            yield trial.case.turns[0].input, trial.reply or "", marks[key]
