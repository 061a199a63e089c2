"""The HTML report: one file that needs no network. Its script only filters and pages the trials."""

from __future__ import annotations

import hashlib
from base64 import b64encode
from importlib.resources import files
from typing import Any, TextIO

from qalab.core.codec import encode
from qalab.core.trial import Trial
from qalab.reports.console import printable
from qalab.reports.html_overview import overview, templates
from qalab.reports.html_trials import trial_entry
from qalab.reports.result import Result
from qalab.reports.wording import trial_name

TEXT_IN_ALL = 30_000_000
"""Characters of transcripts, shared evenly by the trials, within these bounds for each."""
LEAST_A_TRIAL, MOST_A_TRIAL = 1_000, 100_000


def write(result: Result, file: TextIO) -> None:
    _write(result, file, only_comparison=False)


def write_comparison(result: Result, file: TextIO) -> None:
    _write(result, file, only_comparison=True)


def _write(result: Result, file: TextIO, *, only_comparison: bool) -> None:
    room = min(max(TEXT_IN_ALL // max(result.summary.trials, 1), LEAST_A_TRIAL), MOST_A_TRIAL)
    style, script = _part("report.css"), _part("controls.js") + _part("report.js")
    page = (
        templates()
        .get_template("report.html")
        .generate(
            head=overview(result, only_comparison=only_comparison),
            trials=(_embedded(result, trial, room) for trial in result.trials()),
            style=style,
            style_hash=_hash(style),
            script=script,
            script_hash=_hash(script),
        )
    )
    file.writelines(map(printable, page))


def _part(name: str) -> str:
    return files("qalab.reports").joinpath("static", name).read_text(encoding="utf-8")


def _hash(inline: str) -> str:
    return b64encode(hashlib.sha256(inline.encode()).digest()).decode()


def _embedded(result: Result, trial: Trial, room: int) -> str:
    """The trial's card, after what it is filtered by. Nothing in it can end its script element."""
    entry = trial_entry(trial, trial_name(result, trial), result.home, room)
    draw: Any = templates().get_template("parts.html").module
    keys = {
        "name": entry.name,
        "outcome": [entry.outcome],
        "category": [trial.case.category],
        "tag": trial.case.tags,
        "variant": [trial.variant] if result.variants else [],
        "mode": entry.modes,
    }
    head = encode(keys).replace("<", "\\u003c")
    return f"[{head},{encode(str(draw.trial_card(entry)))}]"
