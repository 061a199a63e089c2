"""A run's page, while it goes on and once it has ended, and the files that go with it."""

from __future__ import annotations

import re
from copy import copy
from functools import partial
from typing import Any, Literal
from urllib.parse import quote, urlencode

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import FileResponse
from msgspec import Struct

from qalab.analysis.summary import summarise
from qalab.commands.calibrate.sheet import write_sheet
from qalab.config.settings import Settings
from qalab.core.errors import Cause, Fault
from qalab.core.section import Conclusion
from qalab.core.suite import Run
from qalab.history.deleting import delete_run
from qalab.labs.prompt.improve.repairs import prompt_diff
from qalab.phoenix.client import connect
from qalab.reports import html, spreadsheet
from qalab.reports.advice import RESUME, remedy
from qalab.reports.console import one_line
from qalab.reports.outage import headline
from qalab.reports.progress import LiveProgress
from qalab.runtime.artifacts import FOLDER
from qalab.store import browsing
from qalab.store.database import Store
from qalab.store.labels import load_labels
from qalab.store.memory import Memory
from qalab.web.comparing import case_url, compare, comparison
from qalab.web.forms import Filtered, Number, Posted
from qalab.web.jobs import JobSpec
from qalab.web.site import ALWAYS_CURRENT, ROOM_IN_A_LIST, CurrentSite, RunView, Site, page, redirect, run_url, streamed

MAX_NAME = 80
REPLAYS_SHOWN = 10
CARDS_OF_A_LARGE_RUN = 10

router = APIRouter()

_ENDINGS = {
    "cancelled": "This run was cancelled",
    "refused": "This run could not go on",
    "unanswered": "Nothing was sent, since a model is not answering",
    "broke": "This run broke",
    "running": "This run broke off when the server stopped",
}
_NOT_YET = "Phoenix has no such thing yet. Only failures make one, and `qalab sync` waits until they are sent"


class Halt(Struct, frozen=True, kw_only=True):
    """Why a run is not whole. One that `can_go_on` is the app's own, and has a Continue button."""

    title: str
    problem: str
    advice: str = ""
    can_go_on: bool


@router.get("/runs/{run_id}")
def run_page(site: CurrentSite, run_id: str, shown: Filtered, against: str = "", page_number: Number = 1) -> Response:
    # In this order, a job that ends meanwhile is not taken for one that broke off.
    is_ours, spec = run_id in site.jobs.running, site.jobs.spec(run_id)
    with site.store() as store:
        run = store.find_run(run_id)
        if is_ours or (run and site.status(run) == "running"):
            return _live(site, run_id, spec)
        parts = browsing.parts_of(store, run_id)
        if spec and (run is None or (spec.state != "done" and not browsing.count_trials(store, run_id))):
            return page("unstarted", run_id=run_id, spec=spec, parts=parts, halt=_halt(site, run_id, spec, parts))
        viewed = site.viewed(run_id)
        if against:
            return comparison(site, site.viewed(against), viewed)
        found = viewed.find(store, shown)
        paged, result = browsing.Page.within(page_number, len(found)), viewed.result
        sections = {section.name: section for section in result.sections}
        baseline = result.diff.before if result.diff and store.find_run(result.diff.before) else None
        halt, last_try = _halt(site, run_id, spec, [*parts, viewed.run]), site.jobs.retries.get(run_id)
        return page(
            "run",
            head=_head(viewed, spec, halt),
            run=viewed.run,
            name=site.name_of(run_id),
            result=result,
            spec=spec,
            halt=halt,
            offer=site.offer_for(viewed) if not spec and (halt or result.summary.inconclusive) else None,
            tried=last_try.problem if last_try else "",
            sections=sections,
            suggested=_suggested(viewed),
            rerun=site.jobs.rerun_of(run_id),
            tested=_tested(site, store, run_id),
            probe=spec.suggested_in if spec and spec.suggested_in and store.find_run(spec.suggested_in) else None,
            replay=html.replay_of(store, result, REPLAYS_SHOWN, ROOM_IN_A_LIST),
            baseline=baseline,
            baseline_url=baseline and case_url(baseline, run_id),
            variants_url=case_url(run_id),
            parts=parts,
            trials=viewed.cards(store, found[paged.span]),
            paged=paged,
            shown=shown.model_dump(),
        )


def _head(viewed: RunView, spec: JobSpec | None, halt: Halt | None) -> dict[str, Any]:
    """The run's overview, less the steps that the banner of its halt covers."""
    head = viewed.head(spec is not None)
    if halt is None:
        return head
    steps = [each for each in head["steps"] if each.about != Cause.NOT_RUN and each.text not in (halt.advice, RESUME)]
    return head | {"steps": steps}


def _halt(site: Site, run_id: str, spec: JobSpec | None, runs: list[Run]) -> Halt | None:
    """`runs` are its parts, and then itself."""
    outage = next((found for run in reversed(runs) if (found := site.viewed(run.id).outage)), None)
    can_go_on = spec is not None and run_id not in site.jobs.refused
    if spec and spec.state != "done":
        advice = remedy(spec.cause, in_app=True) if spec.cause else ""
        return Halt(title=_ENDINGS[spec.state], problem=spec.problem, advice=advice, can_go_on=can_go_on)
    if outage:
        is_judge = outage.cause == Cause.JUDGE_UNAVAILABLE
        title = "The judge failed" if is_judge else f"The {outage.party} could not answer"
        advice = remedy(outage.cause, in_app=spec is not None)
        return Halt(title=title, problem=outage.example, advice=advice, can_go_on=can_go_on)
    if runs and (run := site.viewed(runs[-1].id).run).status not in ("finished", "decided"):
        return Halt(title="This run stopped early", problem=run.stop.detail if run.stop else "", can_go_on=can_go_on)
    return None


def _suggested(viewed: RunView) -> str:
    """How the prompt that it suggests differs from its own."""
    suggestion = viewed.result.data_of("suggestion")
    return prompt_diff(viewed.run.variants[0].system_prompt or "", suggestion["prompt"]) if suggestion else ""


def _tested(site: Site, store: Store, probe: str) -> Conclusion | None:
    """What the test of its suggestion has found, once that has ended."""
    rerun = site.jobs.rerun_of(probe)
    has_ended = rerun and rerun not in site.jobs.running and store.find_run(rerun)
    return headline(site.viewed(rerun).result) if rerun and has_ended else None


def _live(site: Site, run_id: str, spec: JobSpec | None) -> Response:
    """A run may have parts, such as a replay, that go before its own trials."""
    job = site.jobs.running.get(run_id)
    shown = job.begun[-1].part_of or job.begun[-1].id if job and job.begun else run_id  # A command may make a new run.
    with site.store() as store:
        run, parts = store.find_run(shown), browsing.parts_of(store, shown)
        stages = [(each, browsing.count_trials(store, each.id)) for each in (*parts, run) if each]
        latest, arrived = None, []
        if begun := [(each.id, done) for each, done in stages if done]:
            stage_id, done = begun[-1]
            latest = site.viewed_lately(stage_id, done)
            most = browsing.PAGE_SIZE if done <= ALWAYS_CURRENT else CARDS_OF_A_LARGE_RUN
            arrived = latest.cards(store, browsing.latest_trials(store, stage_id, most))
        return page(
            "live",
            run_id=run_id,
            name=spec.agent if spec else store.load_run(run_id).suite,
            job=job,
            notes=site.redactor.within(list(job.notes)) if job else [],
            # A run with no code is only the outline of one, whose cases are still being written.
            stages=[(each, done) for each, done in stages if done or each.code],
            sections={section.name: section for section in store.sections(run_id)},
            latest=latest,
            summary=latest.result.summary if latest else summarise(()),
            variants=[(each.name, each.summary) for each in latest.result.variants] if latest else [],
            trials=arrived,
        )


@router.post("/runs/{run_id}/name")
def rename(site: CurrentSite, run_id: str, posted: Posted) -> Response:
    """With no name, it goes by its agent's again."""
    run = site.viewed(run_id).run
    with site.store() as store:
        store.save_state(run.id, "name", one_line(site.redactor.text(posted.get("name", "")), MAX_NAME))
    return redirect(run_url(run_id))


@router.get("/runs/{run_id}/delete")
def before_deleting(site: CurrentSite, run_id: str) -> Response:
    """Says what would go, and what would stay."""
    with site.store() as store:
        run, spec = store.find_run(run_id), site.jobs.spec(run_id)
        if run is None and spec is None:
            raise HTTPException(404, "there is no such run")
        latest = run and store.latest_run_of(run.lab, run.source)
        return page(
            "delete",
            run_id=run_id,
            name=site.name_of(run_id) or (run.suite if run else spec and spec.agent),
            trials=browsing.count_trials(store, run_id),
            labels=len(load_labels(store, run_id)),
            entries=sum(each.run.startswith(run_id) for each in Memory(store).regressions()),
            is_baseline=bool(latest and latest.id == run_id and not spec),
        )


@router.post("/runs/{run_id}/delete")
def delete(site: CurrentSite, run_id: str) -> Response:
    with site.store() as store:
        is_known = store.find_run(run_id) or site.jobs.spec(run_id)
    if run_id in site.jobs.running or run_id in (job.spec.suggested_in for job in list(site.jobs.running.values())):
        raise HTTPException(409, "that run, or the test of its suggestion, is going on. Cancel it first")
    if is_known:
        delete_run(site.home, run_id)
    return redirect("/runs")


@router.get("/runs/{run_id}/files/{name}")
def download(site: CurrentSite, run_id: str, name: str, against: str = "") -> Response:
    """`against` another run, a file holds that comparison."""
    viewed = site.viewed(run_id)
    result = copy(viewed.result)
    if against:
        found = compare(site.viewed(against), viewed)
        if found.problem:
            raise HTTPException(422, found.problem)
        result.compare(found.diff)
        if found.changes:
            result.sections = [found.changes, *(each for each in result.sections if each.name != found.changes.name)]
    report = html.write_comparison if against and result.diff else html.write
    files: dict[str, tuple[Any, str]] = {
        "result.json": (result.write_json, "application/json"),
        "report.html": (partial(report, result), "application/octet-stream"),
        "trials.csv": (partial(spreadsheet.write, result), "text/csv"),
        "labels.csv": (partial(write_sheet, result, site.home), "text/csv"),
    }
    if name not in files:
        raise HTTPException(404, f"a run's files are {', '.join(files)}")
    return streamed(*files[name], name="-".join(filter(None, [run_id, against and f"against-{against}", name])))


@router.get(f"/{FOLDER}/{{name}}")
def artifact(site: CurrentSite, name: str) -> Response:
    """All but a screenshot is plain text, so that a captured page never runs."""
    if not re.fullmatch(r"\w[\w.]{0,99}", name, re.ASCII) or not (path := site.home / FOLDER / name).is_file():
        raise HTTPException(404, "this store holds no such file")
    return FileResponse(path, media_type="image/png" if path.suffix == ".png" else "text/plain")


@router.get("/runs/{run_id}/phoenix/{what}")
async def in_phoenix(run_id: str, what: Literal["dataset", "experiments"]) -> Response:
    """Leads to a run's dataset or experiments in Phoenix, which names them only once a sync has sent them."""
    try:
        async with connect(Settings.load(), LiveProgress(None)) as client:
            if not (named := await client.get("datasets", {"name": client.place.dataset})):
                raise HTTPException(404, _NOT_YET)
            dataset = f"datasets/{named[0]['id']}"
            url = f"{client.place.url}/{quote(dataset)}"
            if what == "dataset":
                return redirect(f"{url}/examples")
            experiments = await client.get(f"{dataset}/experiments") or []
    except Fault as fault:
        raise HTTPException(424, f"Phoenix did not answer: {fault.detail}") from None
    # By name, so that the original prompt's comes first, which Phoenix takes as the baseline.
    own = sorted((each["name"], each["id"]) for each in experiments if each["metadata"].get("run") == run_id)
    if not own:
        raise HTTPException(404, _NOT_YET)
    return redirect(f"{url}/compare?{urlencode([('experimentId', found) for _, found in own])}")
