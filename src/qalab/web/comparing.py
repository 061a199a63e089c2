"""Runs side by side: whether the change is real, a grid of their replies, and one case's two sides."""

from __future__ import annotations

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response
from msgspec import Struct

from qalab.core.verdict import Outcome
from qalab.labs.prompt.improve.repairs import prompt_diff
from qalab.reports.console import printable
from qalab.reports.excerpts import shortened
from qalab.reports.formatting import differences
from qalab.reports.html import MOST_A_TRIAL
from qalab.reports.html_overview import compared
from qalab.store import browsing
from qalab.store.database import Store
from qalab.web.forms import Number
from qalab.web.site import Here, RunView, Site, page, run_url, see, url

MAX_RUNS = 8
RUNS_OF_A_CASE = 40
ROWS_IN_A_COMPARISON = 10
IN_A_CELL = 600

Runs = Annotated[list[str], Query(alias="run", default_factory=list)]

router = APIRouter()


class Column(Struct, frozen=True):
    """One variant of one run. `cells` has each case's trials, as their positions and outcomes."""

    view: RunView
    variant: str
    title: str
    cells: dict[str, list[tuple[int, Outcome]]]


class Cell(Struct, frozen=True):
    """A case in one column, by its worst trial. `passed` counts its `repeats`."""

    url: str
    outcome: Outcome
    passed: int
    repeats: int
    asked: str
    reply: str
    reason: str


def _columns(site: Site, views: list[RunView], titles: list[str] | None = None) -> list[Column]:
    columns = []
    for view, title in zip(views, titles or [site.name_of(each.run.id) or each.run.id for each in views], strict=True):
        for variant in view.run.variants:
            parts = [title if len(views) > 1 else "", variant.name if len(view.run.variants) > 1 else ""]
            cells = view.cells.get(variant.name, {})
            columns.append(Column(view, variant.name, ": ".join(filter(None, parts)) or title, cells))
    return columns


def _worst(trials: list[tuple[int, Outcome]]) -> tuple[int, Outcome]:
    if len(trials) == 1:
        return trials[0]
    outcome = Outcome.worst(outcome for _, outcome in trials)
    return next(each for each in trials if each[1] is outcome)


def _cell(store: Store, run_id: str, trials: list[tuple[int, Outcome]] | None) -> Cell | None:
    if not trials or (trial := store.trial(run_id, position := _worst(trials)[0])) is None:
        return None
    unmet = (each.reason for each in trial.verdicts if each.outcome is trial.outcome is not Outcome.PASS)
    return Cell(
        url=run_url(run_id, "trials", position),
        outcome=trial.outcome,
        passed=sum(outcome is Outcome.PASS for _, outcome in trials),
        repeats=len(trials),
        asked=next((exchange.input for exchange in trial.transcript.exchanges), ""),
        reply=printable(shortened(trial.reply or "", IN_A_CELL)),
        reason=next(unmet, ""),
    )


def _ranked(columns: list[Column]) -> tuple[list[str], list[str], list[str]]:
    """The cases whose outcomes differ, with those that broke first; those that pass nowhere; and the rest."""
    broke, differ, unmet, rest = list[str](), list[str](), list[str](), list[str]()
    for case in dict.fromkeys(case for column in columns for case in column.cells):
        outcomes = [_worst(trials)[1] for column in columns if (trials := column.cells.get(case))]
        if outcomes.count(outcomes[0]) < len(outcomes):
            (broke if outcomes[0] is Outcome.PASS else differ).append(case)
        else:
            (rest if outcomes[0] is Outcome.PASS else unmet).append(case)
    return broke + differ, unmet, rest


def _rows(site: Site, columns: list[Column], cases: list[str]) -> list[tuple[str, list[Cell | None]]]:
    with site.store() as store:
        return [(case, [_cell(store, each.view.run.id, each.cells.get(case)) for each in columns]) for case in cases]


def _views(site: Site, runs: list[str]) -> list[RunView]:
    if not 0 < len(chosen := list(dict.fromkeys(runs))) <= MAX_RUNS:
        raise HTTPException(422, f"choose from 1 to {MAX_RUNS} runs")
    return [site.viewed(run_id) for run_id in chosen]


def case_url(*runs: str) -> str:
    """A case's id goes at its end."""
    return f"{url('/case', run=runs)}&id="


@router.get("/compare")
def choose(site: Here, before: str = "", after: str = "") -> Response:
    """It offers the nearest other run of the same agent, and never another agent's."""
    if before and after:
        return see(run_url(after, against=before))
    briefs = site.briefs()
    agents = [each.agent for each in briefs]
    twice = (each for each in briefs if agents.count(each.agent) > 1)
    later = next((each for each in briefs if each.run == after), None) or next(twice, None)
    own = [each.run for each in briefs if later and each.agent == later.agent]
    at = min(own.index(later.run), len(own) - 2) if later and len(own) > 1 else None
    before, after = ("", later.run if later else "") if at is None else (own[at + 1], own[at])
    return page("compare", briefs=briefs, before=before, after=after)


def comparison(site: Site, earlier: RunView, later: RunView) -> Response:
    """Any two runs stand side by side. Their cases are paired where they can be."""
    result, problem = later.against(earlier)
    columns = _columns(site, [earlier, later], ["Before", "After"])
    differing = _ranked(columns)[0] if result.diff else []
    return page(
        "against",
        earlier=earlier,
        later=later,
        names=[site.name_of(each.run.id) for each in (earlier, later)],
        diff=result.diff and compared(result.diff),
        problem=problem,
        changes=[section for section in result.sections if section not in later.result.sections],
        prompt=prompt_diff(*(each.run.variants[0].system_prompt or "" for each in (earlier, later))),
        columns=columns,
        rows=_rows(site, columns, differing[:ROWS_IN_A_COMPARISON]),
        differing=len(differing),
        case_url=case_url(earlier.run.id, later.run.id),
    )


@router.get("/grid")
def grid(site: Here, runs: Runs, search: str = "", show: str = "", number: Number = 1) -> Response:
    """Oldest first, whatever the order in which they were chosen."""
    views = sorted(_views(site, runs), key=lambda each: each.run.started_at)
    columns, runs = _columns(site, views), [view.run.id for view in views]
    differing, unmet, rest = _ranked(columns)
    cases = {"differ": differing, "unmet": differing + unmet}.get(show, differing + unmet + rest)
    if search:
        with site.store() as store:
            found = {run_id: set(browsing.find_trials(store, run_id, search)) for run_id in runs}
        cases = [
            case
            for case in cases
            if any(at in found[each.view.run.id] for each in columns for at, _ in each.cells.get(case, ()))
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
    site: Here, runs: Runs, case: Annotated[str, Query(alias="id")], left: int = 0, right: int = -1
) -> Response:
    """Two of its columns, by default the first and the last, and how it went in its agent's other runs."""
    views = _views(site, runs)
    titles = ["Before", "After"] if len(views) == 2 else None
    if not (columns := [column for column in _columns(site, views, titles) if case in column.cells]):
        raise HTTPException(404, "those runs have no such case")
    chosen = list(dict.fromkeys(place % len(columns) for place in (left, right)))
    last, sides = views[-1].run, []
    own = [brief for brief in site.briefs() if brief.agent == last.suite][:RUNS_OF_A_CASE]
    with site.store() as store:
        for column in (columns[place] for place in chosen):
            position = _worst(column.cells[case])[0]
            if trial := store.trial(column.view.run.id, position):
                sides.append((column, position, trial, column.view.entry(trial, MOST_A_TRIAL)))
        across = [
            (brief, variant, _cell(store, brief.run, cells[case]))
            for brief in own
            for variant, cells in browsing.cells(store, brief.run, case).items()
        ]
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
