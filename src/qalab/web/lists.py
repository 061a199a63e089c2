"""The pages that span runs: their list, each agent's history, the regression set, and the API's manual."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response

from qalab.history.regressions import regression_set, retire
from qalab.history.trends import history, insights, read_memos
from qalab.store import browsing
from qalab.web.api import memos_of
from qalab.web.forms import Posted
from qalab.web.site import Here, Site, page, run_url, see

TREND_RUNS = 40
PASS_LINE = 0.7
"""For an agent whose last run had no gate on its pass rate."""

Number = Annotated[int, Query(alias="page")]

router = APIRouter()


def listed_runs(site: Site, number: int = 1, **filters: str) -> tuple[list[dict[str, Any]], browsing.Page]:
    memos, rows = {memo.run: memo for memo in read_memos(site.home)}, []
    with site.store() as store:
        runs, paged = browsing.find_runs(store, number, **filters)
        for run in runs:
            point = history([memos[run.id]])[0] if run.id in memos else None
            found = store.section_data(run.id, "improvement")
            rows.append({"run": run, "status": site.status(run), "point": point, "improvement": found})
    return rows, paged


@router.get("/runs")
def runs(
    site: Here,
    search: str = "",
    agent: str = "",
    lab: str = "",
    outcome: Literal["", "pass", "fail", "inconclusive"] = "",
    number: Number = 1,
) -> Response:
    shown = {"search": search.strip(), "agent": agent, "lab": lab, "outcome": outcome}
    rows, paged = listed_runs(site, number, **shown)
    with site.store() as store:
        return page("runs", rows=rows, paged=paged, shown=shown, headings=browsing.run_headings(store))


@router.get("/compare")
def compare(site: Here, before: str = "", after: str = "") -> Response:
    if before and after:
        return see(run_url(after, against=before))
    with site.store() as store:
        headings = browsing.run_headings(store)
    later = next((each for each in headings if after in ("", each[0])), None)
    earlier = [each[0] for each in headings[headings.index(later) + 1 :] if each[1] == later[1]] if later else []
    return page("compare", headings=headings, before=earlier[:1], after=later[:1] if later else [])


@router.get("/history")
def trend(site: Here, agent: str = "") -> Response:
    """Of the agent that ran last, unless another is named."""
    everything = read_memos(site.home)
    if not (agent := agent or next((memo.agent for memo in reversed(everything)), "")):
        return page("history", agent=None)
    memos = memos_of(site, agent)
    points = history(memos[-TREND_RUNS - 1 :])[-TREND_RUNS:]
    with site.store() as store:
        last = store.find_run(memos[-1].run)
        improvements = {
            each.run: store.section_data(each.run, "improvement") for each in points if each.lab == "improve"
        }
    gate = last.gate.min_pass_rate if last else None
    return page(
        "history",
        agent=agent,
        agents=sorted({memo.agent for memo in everything}),
        points=points,
        improvements=improvements,
        total=len(memos),
        insights=insights(memos),
        line=gate or PASS_LINE,
        is_gate=bool(gate),
    )


@router.get("/regressions")
def regressions(site: Here, agent: str = "", retired: bool = False, number: Number = 1) -> Response:
    everything = regression_set(site.home, retired=True)[::-1]
    entries = [each for each in everything if agent in ("", each.agent) and each.retired == retired]
    paged, agents = browsing.Page.within(number, len(entries)), sorted({each.agent for each in everything})
    shown = {"agent": agent, "retired": "yes" if retired else ""}
    return page("regressions", entries=entries[paged.span], paged=paged, agents=agents, shown=shown)


@router.post("/regressions")
def retire_entry(site: Here, request: Request, posted: Posted) -> Response:
    retire(site.home, [posted.get("case", "")], posted.get("agent"))
    return see(f"/regressions?{request.query_params}")


@router.get("/docs")
def manual(request: Request) -> Response:
    return page("docs", api=request.app.openapi(), base=str(request.base_url).rstrip("/"))
