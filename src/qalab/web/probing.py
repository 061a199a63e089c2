"""The pages and buttons that start, cancel and continue jobs."""

from __future__ import annotations

from concurrent.futures import wait
from typing import Literal

from fastapi import APIRouter, HTTPException, Response
from pydantic import ValidationError

from qalab.core.errors import ConfigError
from qalab.store import browsing
from qalab.store.locks import is_locked
from qalab.web.api import spec_of
from qalab.web.forms import MAX_CASES, Posted, ProbeRequest, explain
from qalab.web.jobs import SAMPLE_AGENT, Busy, JobSpec
from qalab.web.site import CurrentSite, Site, page, redirect, run_url

RECENT = 5
WAITING_SHOWN = 3
SECONDS_FOR_THE_SAMPLE = 5

router = APIRouter()


def _form(site: Site, typed: dict[str, str], status: int = 200, problem: str = "") -> Response:
    return page(
        "home",
        status,
        site=site,
        typed=typed,
        problem=problem,
        model_problem=site.jobs.model_problem(),
        rows=site.briefs(RECENT),
        going=list(site.jobs.running.values()),
        waiting=site.jobs.waiting(WAITING_SHOWN),
        most=MAX_CASES,
    )


@router.get("/")
def home(site: CurrentSite, like: str = "") -> Response:
    """With `like`, the form starts from that job's prompt, or from the better one that it showed."""
    if not (spec := site.jobs.spec(like)):
        return _form(site, {})
    with site.store() as store:
        found = store.section_data(like, "improvement")
    typed = {"system_prompt": found["prompt"] if found else spec.prompt, "purpose": spec.purpose or ""}
    return _form(site, typed | {"agent": spec.agent, "cases": str(spec.cases or "")})


@router.post("/runs")
def start(site: CurrentSite, typed: Posted) -> Response:
    """A refusal gives the form back as it was typed."""
    if site.jobs.model_problem():
        return _form(site, typed, 422)
    try:
        filled = {name: value for name, value in typed.items() if value and name != "lab"}
        asked = ProbeRequest.model_validate(filled, strict=False)
        job = site.jobs.start_once(spec_of(site, asked, "improve" if typed.get("lab") == "improve" else "probe"))
    except ValidationError as error:
        return _form(site, typed, 422, explain(error.errors()))
    except (ConfigError, Busy) as error:
        return _form(site, typed, 429 if isinstance(error, Busy) else 422, str(error))
    return redirect(run_url(job.id))


@router.post("/sample/{version}")
def sample(site: CurrentSite, version: Literal["faulty", "mended"], against: str = "") -> Response:
    """It takes a moment, so the answer waits for it."""
    job = site.jobs.start_once(JobSpec(lab="sample", agent=SAMPLE_AGENT, prompt=version))
    wait([job.ended], timeout=SECONDS_FOR_THE_SAMPLE)
    return redirect(run_url(job.id, against=against))


@router.post("/runs/{run_id}/rerun")
def rerun(site: CurrentSite, run_id: str) -> Response:
    """A suggestion is tested once. Asking again leads to that test."""
    run, spec = site.viewed(run_id).run, site.jobs.spec(run_id)
    if spec is None or spec.lab != "probe" or spec.state != "done":
        raise HTTPException(409, "only a finished probe that this app started can be rerun. Use `qalab improve`")
    test = JobSpec(
        lab="improve",
        agent=run.suite,
        prompt=spec.prompt,
        purpose=spec.purpose,
        cases=spec.cases,
        suggested_in=run_id,
    )
    return redirect(run_url(site.jobs.start_rerun(test, run_id)))


@router.post("/runs/{run_id}/cancel")
def cancel(site: CurrentSite, run_id: str) -> Response:
    if job := site.jobs.running.get(run_id):
        site.jobs.cancel(run_id)
        wait([job.ended], timeout=2)
    return redirect(run_url(run_id))


@router.post("/runs/{run_id}/continue")
def go_on(site: CurrentSite, run_id: str) -> Response:
    """After an outage, or once it has ended, whatever was inconclusive is sent or graded again."""
    if run_id not in site.jobs.running and is_locked(site.home, run_id):
        raise HTTPException(409, "that run is still going on, in another process")
    if (spec := site.jobs.spec(run_id)) is None:
        viewed = site.viewed(run_id)
        if run_id not in site.jobs.running and not ((offer := site.offer_for(viewed)) and offer.button):
            raise HTTPException(409, "this app cannot go on with that run. The run's page says why")
        return redirect(run_url(site.jobs.start(JobSpec(lab="retry", agent=viewed.run.suite, prompt=""), run_id).id))
    with site.store() as store:
        run = store.find_run(run_id)
        runs = [*browsing.parts_of(store, run_id), *([run] if run else [])]
    again = bool(run and run.status == "finished") or any(site.viewed(each.id).outage for each in runs)
    return redirect(run_url(site.jobs.start(spec, continuing=run_id, again=again).id))
