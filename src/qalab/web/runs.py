"""A run's page, while it goes on and once it has ended, and the files that go with it."""

from __future__ import annotations

import re
from copy import copy
from functools import lru_cache, partial
from typing import Annotated, Any, Literal
from urllib.parse import quote, urlencode

from fastapi import APIRouter, HTTPException, Query, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel

from qalab.analysis.summary import summarise
from qalab.commands.calibrate.sheet import write_sheet
from qalab.config.settings import Settings
from qalab.core.errors import ConfigError, Fault
from qalab.core.section import Section
from qalab.labs.prompt.improve.repairs import prompt_diff
from qalab.phoenix.client import connect
from qalab.reports import html, spreadsheet
from qalab.reports.advice import next_steps
from qalab.reports.html_overview import overview
from qalab.reports.progress import LiveProgress
from qalab.reports.result import Result
from qalab.reports.sections import bullets
from qalab.runs.baseline import as_baseline
from qalab.runtime.artifacts import FOLDER
from qalab.store import browsing
from qalab.web.jobs import JobSpec
from qalab.web.site import Here, RunView, Site, page, see, written

router = APIRouter()

_NOT_YET = "Phoenix has no such thing yet. Only failures make one, and `qalab sync` waits until they are sent"


class TrialFilter(BaseModel):
    """Which trials a run's page lists, and the run that it is set `against`."""

    search: str = ""
    outcome: str = ""
    category: str = ""
    tag: str = ""
    variant: str = ""
    mode: str = ""
    against: str = ""
    page: int = 1


@router.get("/runs/{run_id}")
def run_page(site: Here, run_id: str, shown: Annotated[TrialFilter, Query()]) -> Response:
    # In this order, a job that ends meanwhile is not taken for one that broke off.
    is_ours, order = run_id in site.jobs.running, site.jobs.order(run_id)
    with site.store() as store:
        run = store.find_run(run_id)
        if is_ours or (run and site.status(run) == "running"):
            return _live(site, run_id, order)
        parts = browsing.parts_of(store, run_id)
        if order and (run is None or (order.state != "done" and not browsing.count_trials(store, run_id))):
            return page("unstarted", run_id=run_id, order=order, parts=parts)
        viewed = site.viewed(run_id)
        found = browsing.find_trials(store, run_id, **shown.model_dump(exclude={"against", "page"}))
        paged = browsing.Page.within(shown.page, len(found))
        trials = viewed.cards(store, found[paged.span])
    result, before = viewed.result, viewed.run.variants[0].system_prompt or ""
    sections = {section.name: section for section in result.sections}
    suggested = sections["suggestion"].data["prompt"] if "suggestion" in sections else before
    return page(
        "run",
        **{"head": viewed.head, "against": None}
        | (_against(site.viewed(shown.against), viewed) if shown.against else {}),
        run=viewed.run,
        result=result,
        order=order,
        is_unfinished=viewed.run.status not in ("finished", "decided") or bool(order and order.state != "done"),
        sections=sections,
        suggested=prompt_diff(before, suggested),
        parts=parts,
        advice=_without_options(result) if order else {},
        trials=trials,
        paged=paged,
        shown=shown.model_dump(exclude={"page"}),
    )


def _without_options(result: Result) -> dict[str, Section]:
    """Advice on the command line's options is of no use for a run that was started here."""
    return {
        "notes": bullets("Notes", (note for note in result.run.notes if not note.startswith("-"))),
        "steps": bullets("What to do next", (step for step in next_steps(result) if " --" not in step)),
    }


@lru_cache(4)
def _against(earlier: RunView, later: RunView) -> dict[str, Any]:
    """Any two runs stand side by side. Their cases are paired where they can be."""
    result, problem = copy(later.result), ""
    try:
        baseline = as_baseline(earlier.result, later.run.suite, later.run.variants)
        result.diff = baseline.compared_with(later.run, result.scorecards)
    except ConfigError as error:
        result.diff, problem = None, error.problem
    head = overview(result, only_comparison=bool(result.diff))
    prompts = (each.run.variants[0].system_prompt or "" for each in (earlier, later))
    against = {"run": earlier.run, "head": earlier.head, "problem": problem, "prompt": prompt_diff(*prompts)}
    return {"head": head, "against": against}


def _live(site: Site, run_id: str, order: JobSpec | None) -> Response:
    """A run may have parts, such as a replay, that go before its own trials."""
    job = site.jobs.running.get(run_id)
    with site.store() as store:
        run, parts = store.find_run(run_id), browsing.parts_of(store, run_id)
        stages = [(each, browsing.count_trials(store, each.id)) for each in (*parts, run) if each]
        latest = next((site.viewed(each.id) for each, done in reversed(stages) if done), None)
        return page(
            "live",
            run_id=run_id,
            name=order.agent if order else store.load_run(run_id).suite,
            job=job,
            notes=site.redactor.within(list(job.notes)) if job else [],
            stages=[(each, done) for each, done in stages if done or each.part_of or not parts],
            sections={section.name: section for section in store.sections(run_id)},
            summary=latest.result.summary if latest else summarise(()),
            variants=[(each.name, each.summary) for each in latest.result.variants] if latest else [],
            trials=latest.cards(store, browsing.latest_trials(store, latest.run.id)) if latest else [],
        )


@router.get("/runs/{run_id}/files/{name}")
def download(site: Here, run_id: str, name: str) -> Response:
    result = site.viewed(run_id).result
    files: dict[str, tuple[Any, str]] = {
        "result.json": (result.write_json, "application/json"),
        "report.html": (partial(html.write, result), "application/octet-stream"),
        "trials.csv": (partial(spreadsheet.write, result), "text/csv"),
        "labels.csv": (partial(write_sheet, result, site.home), "text/csv"),
    }
    if name not in files:
        raise HTTPException(404, f"a run's files are {', '.join(files)}")
    return written(*files[name], name=f"{run_id}-{name}")


@router.get(f"/{FOLDER}/{{name}}")
def artifact(site: Here, name: str) -> Response:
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
                return see(f"{url}/examples")
            experiments = await client.get(f"{dataset}/experiments") or []
    except Fault as fault:
        raise HTTPException(424, f"Phoenix did not answer: {fault.detail}") from None
    # By name, so that the original prompt's comes first, which Phoenix takes as the baseline.
    own = sorted((each["name"], each["id"]) for each in experiments if each["metadata"].get("run") == run_id)
    if not own:
        raise HTTPException(404, _NOT_YET)
    return see(f"{url}/compare?{urlencode([('experimentId', found) for _, found in own])}")
