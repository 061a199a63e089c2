"""The templates that the HTML report and the web app share, and the data behind a run's page, less its trials."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import islice
from math import inf
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from qalab.analysis.diff import Diff
from qalab.analysis.summary import Counts
from qalab.core.plurals import plural
from qalab.core.verdict import Outcome
from qalab.reports import advice, comparison, sections, wording
from qalab.reports.console import dollars, duration, one_line, printable
from qalab.reports.outage import INCOMPLETE, headline
from qalab.reports.result import Result

MAX_ROWS = 200
MAX_GROUPS = 20


def overview(result: Result, *, only_comparison: bool, in_app: bool = False) -> dict[str, Any]:
    summary, diff, improvement = result.summary, result.diff, result.improvement
    found = headline(result)
    word, outcome = comparison.conclusion(diff) if only_comparison and diff else (found.words, found.outcome)
    repeated = summary.categories if result.run.traits.tags_repeat_categories else {}
    tags = {name: counts for name, counts in summary.tags.items() if name not in repeated}
    gate = [] if only_comparison else wording.unmet_first(result)
    modes = islice(summary.failure_modes.items(), MAX_GROUPS)
    return {
        "verdict": word.capitalize(),
        "outcome": outcome,
        "is_incomplete": word == INCOMPLETE,
        "lead": comparison.finding(diff) if only_comparison and diff else found.reason,
        "started_at": result.run.started_at,
        "size": wording.size(summary),
        "suite": one_line(result.run.suite),
        "about": one_line(f"{wording.subject(result)}. {wording.run_name(result)}.", 1000),
        "whole": summary,
        "gate": [(r.outcome, one_line(wording.rule_name(r)), *wording.rule_figures(r), r.reason) for r in gate],
        "diff": diff and compared(diff),
        "variants": [(variant.name, variant.summary) for variant in result.variants],
        "variant_diffs": [compared(variant.diff) for variant in result.variants if variant.diff],
        "categories": _weakest(summary.categories, {each.name: each.summary.categories for each in result.variants}),
        "tags": _weakest(tags, {each.name: each.summary.tags for each in result.variants}),
        "modes": {
            "rows": [(mode, count, advice.meaning(mode)) for mode, count in modes],
            "total": len(summary.failure_modes),
        },
        "outputs": sections.outputs(result),
        "checks": sections.checks(result),
        "repeats": sections.repeats(result),
        "flaky": sections.flaky(result),
        "sections": result.sections,
        "causes": sections.inconclusive(result),
        "spending": sections.spending(result),
        "prompts": {each.name: each.system_prompt for each in result.run.variants if each.system_prompt},
        "new_prompt": improvement["prompt"] if improvement and improvement["shown"] else None,
        # A note that opens with an option is advice for a command line.
        "notes": sections.bullets("Notes", (note for note in result.run.notes if not (in_app and note[:1] == "-"))),
        "steps": [] if only_comparison else _steps(result, in_app),
    }


def _steps(result: Result, in_app: bool) -> list[advice.Step]:
    """A page can link to the trials, so it also has a step for the failures that no advice fits."""
    steps = list(advice.next_steps(result, in_app=in_app))
    if result.improvement and result.improvement["shown"]:
        return steps
    modes = islice(result.summary.failure_modes.items(), 3)
    text = "Read these trials. Each says why it failed, and marks what is at fault."
    return [*(advice.Step(text, mode, count) for mode, count in modes if not advice.meaning(mode)), *steps]


def _bounded(rows: Sequence[comparison.Row], cases: Mapping[str, str]) -> dict[str, Any]:
    """Each row gains its case's id, which its name may add a variant to."""
    shown = [[*(one_line(cell, 1000) for cell in row), cases.get(row[0], row[0])] for row in rows[:MAX_ROWS]]
    return {"rows": shown, "total": len(rows)}


def _weakest(groups: Mapping[str, Counts], by_variant: Mapping[str, Mapping[str, Counts]]) -> dict[str, Any]:
    """Those with no score come last, since nothing shows that they are weak."""
    ranked = sorted(groups.items(), key=lambda entry: entry[1].pass_rate.value if entry[1].pass_rate else inf)
    return {"rows": ranked[:MAX_GROUPS], "total": len(groups), "variants": list(by_variant.items())}


def compared(diff: Diff) -> dict[str, Any]:
    word, outcome = comparison.conclusion(diff)
    cases = {f"{change.case} ({change.variant})": change.case for change in diff.changes if change.variant}
    return {
        "before": one_line(diff.before),
        "after": one_line(diff.after),
        "word": word,
        "outcome": outcome,
        "finding": " ".join([comparison.finding(diff), *comparison.caveats(diff)]),
        "variants": [f"{one_line(name)}. {found}" for name, found in comparison.variant_findings(diff)],
        "paired": diff.paired,
        "counts": diff.counts,
        "groups": [{"title": group.title, **_bounded(group.rows, cases)} for group in comparison.groups(diff)],
    }


def _sentence(text: str) -> str:
    """With a full stop, and a capital unless it opens with a name, such as a model's or a file's."""
    opens_with_a_word = re.match(r"(?!qalab)[a-z]+(?:['-][a-z]+)*[,:]?(?: |$)", text)
    text = text[:1].upper() + text[1:] if opens_with_a_word else text
    return text if not text or text.endswith((".", "?")) else f"{text}."


def _with_commands(advice: str) -> Markup:
    """Options and commands are set as code, so that they do not read as part of the sentence."""
    parts = re.split(
        r"((?<!\S)--[a-z][a-z-]*(?: (?:[A-Z]+|\d+|none)\b)?|\bqalab (?:improve|doctor|explain|regrade)\b)", advice
    )
    return Markup().join(Markup("<code>{}</code>").format(part) if at % 2 else part for at, part in enumerate(parts))


@cache
def templates(*packages: str) -> Environment:
    """Those in `page/` here, and in that folder of each of the packages. All that they are given is escaped."""
    loader = ChoiceLoader([PackageLoader(package, "page") for package in (*packages, "qalab.reports")])
    pages = Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    pages.globals["OUTCOMES"] = tuple(Outcome)
    pages.filters |= {
        "number": lambda value: f"{value:,}" if isinstance(value, int) else value,
        "place": lambda share: f"{share:.2%}",
        "percent": wording.percent,
        "interval": wording.interval,
        "score": wording.score,
        "plural": plural,
        "advice": advice.cure,
        "dollars": dollars,
        "duration": duration,
        "milliseconds": wording.milliseconds,
        "one_line": one_line,
        "printable": printable,
        "commands": _with_commands,
        "sentence": _sentence,
    }
    return pages
