"""The templates that the HTML report and the web app share, and the data behind a run's page, less its trials."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import islice
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from qalab.analysis.diff import Diff
from qalab.analysis.summary import Counts
from qalab.core.plurals import plural
from qalab.core.verdict import Outcome
from qalab.reports import advice, comparison, sections, wording
from qalab.reports.console import one_line, printable
from qalab.reports.outage import headline
from qalab.reports.result import Result

MAX_ROWS = 200
MAX_GROUPS = 20


def overview(result: Result, *, only_comparison: bool) -> dict[str, Any]:
    summary, diff = result.summary, result.diff
    found = headline(result)
    word, outcome = comparison.conclusion(diff) if only_comparison and diff else (found.words, found.outcome)
    repeated = summary.categories if result.run.traits.tags_repeat_categories else {}
    tags = {name: counts for name, counts in summary.tags.items() if name not in repeated}
    gate = [] if only_comparison else wording.unmet_first(result)
    modes = islice(summary.failure_modes.items(), MAX_GROUPS)
    return {
        "verdict": word.capitalize(),
        "outcome": outcome,
        "lead": comparison.finding(diff).capitalize() if only_comparison and diff else "",
        "size": wording.size(summary),
        "suite": one_line(result.run.suite),
        "about": one_line(f"{wording.subject(result)}. {wording.run_name(result)}.", 1000),
        "whole": summary,
        "gate": [(r.outcome, one_line(wording.rule_name(r)), *wording.rule_figures(r), r.reason) for r in gate],
        "diff": diff and _comparison(diff),
        "variants": [(variant.name, variant.summary) for variant in result.variants],
        "variant_diffs": [_comparison(variant.diff) for variant in result.variants if variant.diff],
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
        "notes": sections.bullets("Notes", result.run.notes),
        "steps": sections.bullets("What to do next", [] if only_comparison else advice.next_steps(result)),
    }


def _bounded(rows: Sequence[comparison.Row]) -> dict[str, Any]:
    return {"rows": [[one_line(cell, 400) for cell in row] for row in rows[:MAX_ROWS]], "total": len(rows)}


def _weakest(groups: Mapping[str, Counts], by_variant: Mapping[str, Mapping[str, Counts]]) -> dict[str, Any]:
    ranked = sorted(groups.items(), key=lambda entry: entry[1].pass_rate.value if entry[1].pass_rate else -1)
    return {"rows": ranked[:MAX_GROUPS], "total": len(groups), "variants": list(by_variant.items())}


def _comparison(diff: Diff) -> dict[str, Any]:
    word, outcome = comparison.conclusion(diff)
    return {
        "before": one_line(diff.before),
        "after": one_line(diff.after),
        "word": word,
        "outcome": outcome,
        "finding": " ".join([comparison.finding(diff), *comparison.caveats(diff)]),
        "variants": [f"{one_line(name)}. {found}" for name, found in comparison.variant_findings(diff)],
        "paired": diff.paired,
        "counts": diff.counts,
        "groups": [{"title": group.title, **_bounded(group.rows)} for group in comparison.groups(diff)],
    }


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
        "one_line": one_line,
        "printable": printable,
    }
    return pages
