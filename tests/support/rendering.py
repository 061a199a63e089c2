"""Runs to draw reports from, and ways to read reports back."""

import csv
import io
import json
import re
from contextlib import closing
from pathlib import Path
from tempfile import mkdtemp

from qalab.analysis.assessment import against_baseline, records_of
from qalab.core.case import Case, Scene, Turn
from qalab.core.errors import Cause
from qalab.core.suite import Gate, Run, Variant
from qalab.core.transcript import Exchange, Message, ToolCall, Transcript
from qalab.core.trial import Trial
from qalab.core.verdict import Citation, Outcome, Part, Verdict
from qalab.reports.result import Result
from qalab.runtime.redaction import Redactor
from qalab.store.database import Store

REPLIES = {"p": "yes", "f": "no", "?": None}


def rendered(write, result, **options):
    write(result, file := io.StringIO(newline=""), **options)
    return file.getvalue()


def csv_rows(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"), newline="")))


def page_data(page, name):
    return json.loads(re.search(f'id="{name}-data">(.*?)</script>', page, re.DOTALL)[1])


def recorded(outcomes, **suite):
    """A suite from each case's repeats, as in {"a": "ppf"}: p passes, f fails and ? is inconclusive."""
    cases = [
        {"id": case, "repeat": repeat, "input": "Well?"} | ({"response": REPLIES[mark]} if REPLIES[mark] else {})
        for case, marks in outcomes.items()
        for repeat, mark in enumerate(marks)
    ]
    return {"name": "shop", "target": "recorded", "checks": [{"equals": "yes"}], "cases": cases} | suite


def saturated(text, cases=3):
    """A run with variants, repeats and a baseline, which has the text in every field that comes from outside."""
    variants = tuple(Variant("python", {"python": text}, name=f"{text}{mark}") for mark in "ab")
    gate = Gate(critical_tags=(text,), min_stability=1.0, regressions="any")
    run = Run("run-1", text, "run", "", cases * 4, variants, gate, text, "finished", notes=(text,))

    def trials(outcomes):
        for number in range(cases):
            case = Case(f"{text}{number}", (Turn(text),), scene=Scene((text,), text), tags=(text,), category=text)
            events = (ToolCall(text, {text: text}, text), Message("assistant", text))
            cited, parts = (Citation("reply", text, 0, 1, 0, len(text)),), (Part(text, 0.2, text),)
            for variant in variants:
                for repeat, outcome in enumerate(outcomes[number % len(outcomes)]):
                    cause = Cause.CHECK_ERROR if outcome is Outcome.INCONCLUSIVE else None
                    verdict = Verdict(text, text, outcome, 0.2, text, text, cause, cited, None, parts)
                    yield Trial(case, variant.name, repeat, Transcript((Exchange(text, events),)), (verdict,))

    passed, failed, unknown = Outcome
    home = Path(mkdtemp(dir="."))
    with closing(Store(home)) as store:
        store.save_run(run)
        store.save_trials(run.id, enumerate(trials([[failed] * 2, [passed, failed], [unknown] * 2])), Redactor())
    result = Result(home, run.id)
    before = records_of(run, lambda: (trial.scorecard() for trial in trials([[passed] * 2])))
    result.compare(against_baseline(text, before, run, result.scorecards))
    return result
