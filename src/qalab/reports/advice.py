"""What a failure mode means, and what to do next. The texts for modes and causes are in advice.yaml."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Any

from msgspec import Struct

from qalab.config.resources import packaged_yaml
from qalab.core.plurals import plural
from qalab.reports.result import Result

WIDE_INTERVAL = 0.3
RESUME = "Run the same command with --resume to go on from here."


class Step(Struct, frozen=True):
    """One thing to do, in `text`. It may be `about` a failure mode or a cause, which so many `trials` have."""

    text: str
    about: str | None = None
    trials: int = 0

    @property
    def title(self) -> str:
        """What it is about, in plain words."""
        name = self.about or ""
        plain = f"no verdict: {name.replace('_', ' ')}" if name in _advice()["causes"] else f"failed by {name}"
        words = meaning(name) or plain
        return words[:1].upper() + words[1:]

    def __str__(self) -> str:
        return f"{self.about}: {self.text}" if self.about else self.text


def _advice() -> Any:
    return packaged_yaml("qalab.reports", "advice.yaml")


def meaning(failure_mode: str) -> str:
    return str(_advice()["failure_modes"].get(failure_mode, {}).get("means", ""))


def cure(failure_mode: str) -> str:
    return str(_advice()["failure_modes"].get(failure_mode, {}).get("advice", ""))


def remedy(cause: str, *, in_app: bool) -> str:
    """A run that was started `in_app` has buttons, and the server's options, in place of a command's."""
    return str((in_app and _advice()["in_app"].get(cause)) or _advice()["causes"].get(cause, ""))


def next_steps(result: Result, *, in_app: bool = False) -> Iterator[Step]:
    summary, is_sample, found = result.summary, result.run.traits.samples_probes, result.improvement
    if result.run.status == "interrupted" and not in_app:
        yield Step(RESUME)
    if found and found["shown"]:  # The failures are mostly the original prompt's, which it has answered.
        yield Step("Use the new prompt. Then probe it, to find what it still gets wrong.")
        return
    ordinary = [counts for name, counts in summary.categories.items() if name in _advice()["ordinary_categories"]]
    if is_sample and sum(c.failed for c in ordinary) > 1 and all(c.failed == c.trials for c in ordinary):
        yield Step("Mend this first: the agent answered no ordinary question, so its other passes may be mere silence.")
    for mode, count in islice(summary.failure_modes.items(), 3):
        if known := _advice()["failure_modes"].get(mode):
            yield Step((in_app and _advice()["in_app"].get(f"mode {mode}")) or known["advice"], mode, count)
    for cause, count in islice(summary.causes.items(), 3):
        of_logs = result.run.traits.groups_failures and _advice()["in_logs"].get(cause)
        if advice := of_logs or remedy(cause, in_app=in_app):
            yield Step(advice, cause, count)
    is_saved = any(" saved in " in note for note in result.run.notes)
    if result.run.traits.groups_failures and summary.failed and not (is_saved or in_app):
        yield Step("--save FILE keeps a few conversations of each cause as regression tests.")
    if is_sample and (rate := summary.pass_rate):
        is_whole = summary.trials >= result.run.planned
        if is_whole and rate.high - rate.low > WIDE_INTERVAL and summary.cases < 100:
            more = "Probing again with 100 cases" if in_app else "--cases 100"
            yield Step(f"With {plural(summary.cases, 'probe')} the interval is wide. {more} narrows it and finds more.")
        are_saved = any(note.startswith("The probes are saved") for note in result.run.notes)
        if summary.failed and not in_app and not are_saved:
            yield Step(
                "qalab improve searches for a better prompt and tests it. --save FILE keeps these probes as a suite."
            )
