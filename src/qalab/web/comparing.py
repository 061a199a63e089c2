"""Runs side by side: whether the change is real, a grid of their replies, and one case's two sides."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response
from markupsafe import Markup
from msgspec import Struct
from msgspec.structs import replace

from qalab.analysis.diff import Diff
from qalab.analysis.summary import Counting, Counts
from qalab.core.errors import ConfigError
from qalab.core.section import Section
from qalab.core.trial import Scorecard
from qalab.core.verdict import Outcome
from qalab.history.briefs import Brief
from qalab.labs.prompt.improve.repairs import prompt_diff
from qalab.labs.scan.comparing import LAB as SCAN
from qalab.labs.scan.comparing import compare_scans
from qalab.reports.console import printable
from qalab.reports.excerpts import shortened
from qalab.reports.formatting import differences, formatted
from qalab.reports.html import MOST_A_TRIAL
from qalab.reports.html_overview import compared
from qalab.reports.html_trials import trial_entry
from qalab.runs.baseline import baseline_of
from qalab.store import browsing
from qalab.store.database import Store
from qalab.web.forms import Number
from qalab.web.site import CurrentSite, RunView, Site, page, redirect, run_url, url

MAX_RUNS = 8
RUNS_OF_A_CASE = 40
ROWS_IN_A_COMPARISON = 10
IN_A_CELL = 600

Runs = Annotated[list[str], Query(alias="run", default_factory=list)]

router = APIRouter()


class Repeat(Struct, frozen=True, gc=False):
    """One trial of a case."""

    position: int
    outcome: Outcome


Trials = list[Repeat]


class Side:
    """One run's trials by variant: their `counts`, and in `cells` each case's positions and outcomes.

    A pass over its `cards` fills both, so that a comparison reads each run only once.
    """

    def __init__(self, view: RunView, case: str | None = None) -> None:
        self.view, self._case = view, case
        self.cells: dict[str, dict[str, Trials]] = {}
        self.counts: dict[str, Counts] = {}

    def cards(self) -> Iterator[Scorecard]:
        cells: dict[str, dict[str, Trials]] = {variant.name: {} for variant in self.view.run.variants}
        counting = {variant: Counting() for variant in cells}
        with browsing.opened(self.view.home) as store:
            for position, card in browsing.placed(store, self.view.run.id, self._case):
                if card.variant in cells:
                    cells[card.variant].setdefault(card.case, []).append(Repeat(position, card.outcome))
                    counting[card.variant].add(card)
                yield card
        self.counts, self.cells = {variant: each.counts() for variant, each in counting.items()}, cells

    def filled(self) -> Side:
        if not self.cells:
            for _ in self.cards():
                pass
        return self


class Comparison(Struct, frozen=True):
    """Two `sides`, with the `diff` of their cases, or the `changes` of two scans' causes, or else the `problem`."""

    sides: list[Side]
    diff: Diff | None = None
    changes: Section | None = None
    problem: str = ""


class Column(Struct, frozen=True):
    """One variant of one run."""

    view: RunView
    title: str
    cells: dict[str, Trials]


class Cell(Struct, frozen=True):
    """A case in one column, by its worst trial. `passed` counts its `repeats`."""

    url: str
    outcome: Outcome
    passed: int
    repeats: int
    asked: str
    reply: str
    reason: str

    @property
    def formatted(self) -> Markup | None:
        return formatted([("text", self.reply)], is_prose=True)


@lru_cache(4)
def compare(earlier: RunView, later: RunView) -> Comparison:
    before, after = sides = [_side(earlier), _side(later)]
    try:
        if SCAN in (earlier.run.lab, later.run.lab):
            found = Comparison(sides, changes=compare_scans(earlier.result, later.result))
        else:
            baseline = baseline_of(earlier.run, before.cards, later.run.suite, later.run.variants)
            found = Comparison(sides, diff=baseline.compared_with(later.run, after.cards))
    except ConfigError as error:
        found = Comparison(sides, problem=error.problem)
    return replace(found, sides=[side.filled() for side in sides])


@lru_cache(MAX_RUNS)
def _side(view: RunView) -> Side:
    return Side(view)


def _columns(site: Site, sides: list[Side], titles: list[str] | None = None) -> list[Column]:
    columns, ids = [], [side.view.run.id for side in sides]
    for side, title in zip(sides, titles or [site.name_of(each) or each for each in ids], strict=True):
        for variant, cells in side.cells.items():
            parts = [title if len(sides) > 1 else "", variant if len(side.cells) > 1 else ""]
            columns.append(Column(side.view, ": ".join(filter(None, parts)) or title, cells))
    return columns


def _worst(trials: Trials) -> Repeat:
    if len(trials) == 1:
        return trials[0]
    outcome = Outcome.worst(each.outcome for each in trials)
    return next(each for each in trials if each.outcome is outcome)


def _cell(store: Store, run_id: str, trials: Trials | None) -> Cell | None:
    if not trials or (trial := store.trial(run_id, position := _worst(trials).position)) is None:
        return None
    unmet = (each.reason for each in trial.verdicts if each.outcome is trial.outcome is not Outcome.PASS)
    return Cell(
        url=run_url(run_id, "trials", position),
        outcome=trial.outcome,
        passed=sum(each.outcome is Outcome.PASS for each in trials),
        repeats=len(trials),
        asked=next((exchange.input for exchange in trial.transcript.exchanges), ""),
        reply=printable(shortened(trial.reply or "", IN_A_CELL)),
        reason=next(unmet, ""),
    )


def _ranked(columns: list[Column]) -> tuple[list[str], list[str], list[str]]:
    """The cases whose outcomes differ, with those that broke first; those that pass nowhere; and the rest."""
    broke, differ, unmet, rest = list[str](), list[str](), list[str](), list[str]()
    for case in dict.fromkeys(case for column in columns for case in column.cells):
        outcomes = [_worst(trials).outcome for column in columns if (trials := column.cells.get(case))]
        passed_first, are_alike = outcomes[0] is Outcome.PASS, outcomes.count(outcomes[0]) == len(outcomes)
        if are_alike:
            (rest if passed_first else unmet).append(case)
        else:
            (broke if passed_first else differ).append(case)
    return broke + differ, unmet, rest


def _rows(site: Site, columns: list[Column], cases: list[str]) -> list[tuple[str, list[Cell | None]]]:
    with site.store() as store:
        return [(case, [_cell(store, each.view.run.id, each.cells.get(case)) for each in columns]) for case in cases]


def _differing(diff: Diff, columns: list[Column]) -> list[str]:
    """Only a case with a verdict that changed can have another outcome."""
    changed = dict.fromkeys(change.case for change in diff.changes)
    return _ranked([replace(each, cells={c: each.cells[c] for c in changed if c in each.cells}) for each in columns])[0]


def _in_run(store: Store, run_id: str, case: str) -> list[tuple[str, Cell | None]]:
    by_variant: dict[str, Trials] = {}
    for position, card in browsing.placed(store, run_id, case):
        by_variant.setdefault(card.variant, []).append(Repeat(position, card.outcome))
    return [(variant, _cell(store, run_id, trials)) for variant, trials in by_variant.items()]


def _views(site: Site, runs: list[str]) -> list[RunView]:
    if not 0 < len(chosen := list(dict.fromkeys(runs))) <= MAX_RUNS:
        raise HTTPException(422, f"choose from 1 to {MAX_RUNS} runs")
    return [site.viewed(run_id) for run_id in chosen]


def case_url(*runs: str) -> str:
    """A case's id goes at its end."""
    return f"{url('/case', run=runs)}&id="


@router.get("/compare")
def choose(site: CurrentSite, before: str = "", after: str = "") -> Response:
    if before and after:
        return redirect(run_url(after, against=before))
    briefs = site.briefs()
    before, after = _suggested_pair(briefs, after)
    return page("compare", briefs=briefs, before=before, after=after)


def _suggested_pair(briefs: list[Brief], chosen: str) -> tuple[str, str]:
    """The chosen run, or else the latest that has a peer, with the nearest run of the same agent and command."""
    peers: dict[tuple[str, str], list[str]] = {}
    for brief in briefs:
        peers.setdefault((brief.agent, brief.lab), []).append(brief.run)
    for runs in peers.values():
        if len(runs) > 1 and (chosen in runs or not chosen):
            later = min(runs.index(chosen), len(runs) - 2) if chosen else 0
            return runs[later + 1], runs[later]
    return "", chosen


def comparison(site: Site, earlier: RunView, later: RunView) -> Response:
    """Any two runs stand side by side. Their cases are paired where they can be."""
    found = compare(earlier, later)
    columns = _columns(site, found.sides, ["Before", "After"])
    differing = _differing(found.diff, columns) if found.diff else []
    return page(
        "against",
        earlier=earlier,
        later=later,
        names=[site.name_of(each.run.id) for each in (earlier, later)],
        counts=[side.counts for side in found.sides],
        diff=found.diff and compared(found.diff),
        problem=found.problem,
        changes=found.changes,
        prompt=prompt_diff(*(each.run.variants[0].system_prompt or "" for each in (earlier, later))),
        columns=columns,
        rows=_rows(site, columns, differing[:ROWS_IN_A_COMPARISON]),
        differing=len(differing),
        case_url=case_url(earlier.run.id, later.run.id),
    )


@router.get("/grid")
def grid(site: CurrentSite, runs: Runs, search: str = "", show: str = "", number: Number = 1) -> Response:
    """Oldest first, whatever the order in which they were chosen."""
    views = sorted(_views(site, runs), key=lambda each: each.run.started_at)
    columns = _columns(site, [_side(view).filled() for view in views])
    runs = [view.run.id for view in views]
    differing, unmet, rest = _ranked(columns)
    cases = {"differ": differing, "unmet": differing + unmet}.get(show, differing + unmet + rest)
    if search:
        with site.store() as store:
            found = {run_id: set(browsing.find_trials(store, run_id, search)) for run_id in runs}
        cases = [
            case
            for case in cases
            if any(trial.position in found[each.view.run.id] for each in columns for trial in each.cells.get(case, ()))
        ]
    paged = browsing.Page.within(number, len(cases))
    return page(
        "grid",
        runs=runs,
        columns=columns,
        rows=_rows(site, columns, cases[paged.span]),
        paged=paged,
        shown={"run": runs, "search": search, "show": show},
        case_url=case_url(*runs),
    )


@router.get("/case")
def case_page(
    site: CurrentSite, runs: Runs, case: Annotated[str, Query(alias="id")], left: int = 0, right: int = -1
) -> Response:
    """Two of its columns, by default the first and the last, and how it went in its agent's other runs."""
    views = _views(site, runs)
    titles = ["Before", "After"] if len(views) == 2 else None
    columns = _columns(site, [Side(view, case).filled() for view in views], titles)
    if not (columns := [column for column in columns if case in column.cells]):
        raise HTTPException(404, "those runs have no such case")
    chosen = list(dict.fromkeys(place % len(columns) for place in (left, right)))
    last, sides = views[-1].run, []
    own = [brief for brief in site.briefs() if brief.agent == last.suite][:RUNS_OF_A_CASE]
    with site.store() as store:
        for column in (columns[place] for place in chosen):
            position = _worst(column.cells[case]).position
            if trial := store.trial(column.view.run.id, position):
                sides.append((column, position, trial, trial_entry(trial, case, MOST_A_TRIAL)))
        across = [(brief, *each) for brief in own for each in _in_run(store, brief.run, case)]
    replies = [printable(shortened(trial.reply or "", MOST_A_TRIAL)) for _, _, trial, _ in sides]
    return page(
        "case",
        case=case,
        runs=[view.run.id for view in views],
        last=last,
        columns=columns,
        chosen=chosen,
        sides=sides,
        words=differences(*replies) if len(replies) == 2 else None,
        is_edited=len({trial.case.content_hash for _, _, trial, _ in sides}) > 1,
        across=across,
    )
