"""The pages that span runs: their list, each agent's history, the regression set, and the API's manual."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, tzinfo
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, BeforeValidator, Field

from qalab.history.briefs import Brief
from qalab.history.regressions import regression_set, retire
from qalab.history.trends import history, read_memos, weak_categories
from qalab.history.views import since
from qalab.store import browsing
from qalab.web.api import memos_of
from qalab.web.forms import Number, Posted
from qalab.web.site import CurrentSite, page, redirect

TREND_RUNS = 40
PASS_LINE = 0.7
"""For an agent whose last run had no gate on its pass rate."""

Day = Annotated[date | None, BeforeValidator(lambda typed: typed or None)]
OutcomeOrAny = Literal["", "pass", "fail", "inconclusive"]

_ORDERS: dict[str, Callable[[Brief], Any]] = {
    "started": lambda each: each.started_at,
    "name": lambda each: (each.name or each.agent).casefold(),
    "command": lambda each: each.lab,
    "outcome": lambda each: ("fail", "inconclusive", "pass").index(each.outcome),
    "rate": lambda each: min((own.pass_rate.value for own in each.variants.values() if own.pass_rate), default=-1),
}

router = APIRouter()


class RunFilter(BaseModel):
    """Which runs are listed. `since` and `until` are days in the time `zone`. A `sort` that opens with - descends."""

    search: str = ""
    agent: str = ""
    lab: str = ""
    gate: OutcomeOrAny = ""
    outcome: OutcomeOrAny = ""
    since: Day = None
    until: Day = None
    zone: str = ""
    sort: str = Field("", pattern=f"^(-?({'|'.join(_ORDERS)}))?$")
    page: int = 1

    def admits(self, brief: Brief) -> bool:
        if self.since or self.until:
            day = datetime.fromisoformat(brief.started_at).astimezone(_zone(self.zone)).date()
            if not (self.since or day) <= day <= (self.until or day):
                return False
        is_named = self.agent in ("", brief.agent) and self.lab in ("", brief.lab) and self.gate in ("", brief.gate)
        return is_named and self.outcome in ("", *brief.outcomes)


def _zone(name: str) -> tzinfo | None:
    """None is the server's own, for a browser that names none."""
    with suppress(LookupError, ValueError, OSError):
        return ZoneInfo(name)
    return None


@router.get("/runs")
def runs(site: CurrentSite, shown: Annotated[RunFilter, Query()]) -> Response:
    briefs = site.briefs()
    rows = list(filter(shown.admits, briefs))
    if sought := shown.search.strip():
        with site.store() as store:
            found = browsing.find_runs(store, sought)
        rows = [each for each in rows if each.run in found or sought.casefold() in each.name.casefold()]
    if shown.sort:
        rows.sort(key=_ORDERS[shown.sort.lstrip("-")], reverse=shown.sort.startswith("-"))
    paged = browsing.Page.within(shown.page, len(rows))
    return page("runs", rows=rows[paged.span], paged=paged, shown=shown.model_dump(exclude={"page"}), briefs=briefs)


@router.get("/history")
def trend(site: CurrentSite, agent: str = "") -> Response:
    """Of the agent that ran last, unless another is named."""
    everything = read_memos(site.home)
    if not (agent := agent or next((memo.agent for memo in reversed(everything)), "")):
        return page("history", agent=None)
    memos = memos_of(site, agent)
    points = history(memos[-2 * TREND_RUNS :])[-TREND_RUNS:]
    with site.store() as store:
        last = store.find_run(next((memo for memo in reversed(memos) if not memo.apart), memos[-1]).run)
    gate = last.gate.min_pass_rate if last else None
    return page(
        "history",
        agent=agent,
        agents=sorted({memo.agent for memo in everything}),
        points=points,
        briefs={brief.run: brief for brief in site.briefs() if brief.agent == agent},
        since=since,
        total=len(memos),
        insights=weak_categories(memos),
        is_probed=any(memo.teaches for memo in memos),
        line=gate or PASS_LINE,
        is_gate=bool(gate),
    )


@router.get("/regressions")
def regressions(site: CurrentSite, agent: str = "", retired: bool = False, number: Number = 1) -> Response:
    everything = regression_set(site.home, retired=True)[::-1]
    entries = [each for each in everything if agent in ("", each.agent) and each.retired == retired]
    paged, agents = browsing.Page.within(number, len(entries)), sorted({each.agent for each in everything})
    shown, listed = {"agent": agent, "retired": "yes" if retired else ""}, entries[paged.span]
    with site.store() as store:
        kept = {run for each in listed for run in (each.run, each.replayed_in) if run and store.find_run(run)}
    return page("regressions", entries=listed, kept=kept, paged=paged, agents=agents, shown=shown)


@router.post("/regressions")
def retire_entry(site: CurrentSite, request: Request, posted: Posted) -> Response:
    retire(site.home, [posted.get("case", "")], posted.get("agent"), undo="undo" in posted)
    return redirect(f"/regressions?{request.query_params}")


@router.get("/docs")
def manual(request: Request) -> Response:
    return page("docs", api=request.app.openapi(), base=str(request.base_url).rstrip("/"))
