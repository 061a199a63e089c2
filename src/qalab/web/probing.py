"""The pages and buttons that start, cancel and continue jobs."""

from __future__ import annotations

from concurrent.futures import wait

from fastapi import APIRouter, HTTPException, Response
from pydantic import ValidationError

from qalab.core.errors import ConfigError
from qalab.store.locks import is_locked
from qalab.web.api import order_of
from qalab.web.forms import MAX_CASES, Posted, ProbeRequest, explain
from qalab.web.jobs import Busy, JobSpec
from qalab.web.lists import listed_runs
from qalab.web.site import Here, Site, page, run_url, see

RECENT = 5

router = APIRouter()


def _form(site: Site, typed: dict[str, str], status: int = 200, problem: str = "") -> Response:
    recent, going = listed_runs(site)[0][:RECENT], list(site.jobs.running.values())
    return page("home", status, site=site, typed=typed, problem=problem, rows=recent, going=going, most=MAX_CASES)


@router.get("/")
def home(site: Here, like: str = "") -> Response:
    """With `like`, the form starts from that job's prompt, or from the better one that it showed."""
    if not (order := site.jobs.order(like)):
        return _form(site, {})
    found = site.viewed(like).result.improvement if order.state == "done" else None
    prompt = found["prompt"] if found else order.prompt
    return _form(site, {"system_prompt": prompt, "purpose": order.purpose or "", "agent": order.agent})


@router.post("/runs")
def start(site: Here, typed: Posted) -> Response:
    """A refusal gives the form back as it was typed."""
    try:
        asked = ProbeRequest.model_validate({name: typed[name] for name in typed.keys() - {"lab"}}, strict=False)
        job = site.jobs.start(order_of(site, asked, "improve" if typed.get("lab") == "improve" else "probe"))
    except ValidationError as error:
        return _form(site, typed, 422, explain(error.errors()))
    except (ConfigError, Busy) as error:
        return _form(site, typed, 429 if isinstance(error, Busy) else 422, str(error))
    return see(run_url(job.id))


@router.post("/runs/{run_id}/rerun")
def rerun(site: Here, run_id: str) -> Response:
    run, order = site.viewed(run_id).run, site.jobs.order(run_id)
    if order is None or order.lab != "probe" or order.state != "done":
        raise HTTPException(409, "only a finished probe that this app started can be rerun. Use `qalab improve`")
    test = JobSpec(lab="improve", agent=run.suite, prompt=order.prompt, purpose=order.purpose, suggested_in=run_id)
    return see(run_url(site.jobs.start(test).id))


@router.post("/runs/{run_id}/cancel")
def cancel(site: Here, run_id: str) -> Response:
    if job := site.jobs.running.get(run_id):
        site.jobs.cancel(run_id)
        wait([job.ended], timeout=2)
    return see(run_url(run_id))


@router.post("/runs/{run_id}/continue")
def go_on(site: Here, run_id: str) -> Response:
    if (order := site.jobs.order(run_id)) is None:
        raise HTTPException(409, "this app did not start that run. Repeat its command with --resume")
    if run_id not in site.jobs.running and is_locked(site.home, run_id):
        raise HTTPException(409, "that run is still going on, in another process")
    return see(run_url(site.jobs.start(order, continuing=run_id).id))
