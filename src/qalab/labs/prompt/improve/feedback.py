"""Says in writing what went wrong, for whoever rewrites the prompt."""

from __future__ import annotations

from collections.abc import Iterable

from qalab.analysis.summary import failure_modes
from qalab.core.plurals import plural
from qalab.core.trial import Trial
from qalab.reports.advice import meaning
from qalab.reports.console import one_line
from qalab.reports.wording import reasons

EXAMPLES = 3
QUOTED = 400


def feedback(failures: Iterable[Trial]) -> str:
    """Each failure mode, the commonest first, with a few examples. It is empty when nothing failed."""
    by_mode: dict[str, list[Trial]] = {}
    for trial in failures:
        by_mode.setdefault(", ".join(failure_modes(trial.verdicts)), []).append(trial)
    lines = []
    for mode, trials in sorted(by_mode.items(), key=lambda entry: -len(entry[1])):
        lines.append(f"{plural(len(trials), 'failure')} of the kind {mode}. {meaning(mode)}".strip())
        for trial in trials[:EXAMPLES]:
            parts = {
                "- User": " / ".join(turn.input for turn in trial.case.turns),
                "  Agent": trial.reply or "(no reply)",
                "  Why it failed": "; ".join(reasons(trial)),
            }
            lines += (f"{label}: {one_line(text, QUOTED)}" for label, text in parts.items())
    return "\n".join(lines)
