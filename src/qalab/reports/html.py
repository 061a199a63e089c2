"""The HTML report: one file that needs no network. Its script draws it from data, so no text is ever read as markup."""

from __future__ import annotations

import hashlib
from base64 import b64encode
from html import escape
from importlib.resources import files
from string import Template
from typing import TextIO

from qalab.core.codec import encode
from qalab.reports.console import one_line, printable
from qalab.reports.html_overview import overview
from qalab.reports.html_trials import trial_entry
from qalab.reports.result import Result

TEXT_IN_ALL = 30_000_000
"""Characters of transcripts, shared evenly by the trials, within these bounds for each."""
LEAST_A_TRIAL, MOST_A_TRIAL = 1_000, 100_000


def write(result: Result, file: TextIO) -> None:
    _write(result, file, only_comparison=False)


def write_comparison(result: Result, file: TextIO) -> None:
    _write(result, file, only_comparison=True)


def _write(result: Result, file: TextIO, *, only_comparison: bool) -> None:
    style, script, head = _part("report.css"), _part("report.js"), overview(result, only_comparison=only_comparison)
    values = {
        "title": escape(one_line(f"{head['verdict']}: {result.run.suite}")),
        "lead": escape(head["lead"]),
        "style": style,
        "style_hash": _hash(style),
        "script": script,
        "script_hash": _hash(script),
        "overview": _embedded(head),
    }
    before, after = (Template(half).substitute(values) for half in _part("report.html").split("$trials"))
    room = min(max(TEXT_IN_ALL // max(result.summary.trials, 1), LEAST_A_TRIAL), MOST_A_TRIAL)
    file.write(before)
    for index, trial in enumerate(result.trials()):
        file.write(f"{',' if index else ''}\n{_embedded(trial_entry(result, trial, room))}")
    file.write(after)


def _part(name: str) -> str:
    return files("qalab.reports").joinpath("page", name).read_text(encoding="utf-8")


def _hash(inline: str) -> str:
    return b64encode(hashlib.sha256(inline.encode()).digest()).decode()


def _embedded(data: object) -> str:
    """With no `<`, nothing in it can end its script element."""
    return printable(encode(data)).replace("<", "\\u003c")
