"""The routes for programs."""

from __future__ import annotations

import asyncio
from importlib.metadata import version
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from msgspec import Struct
from msgspec.json import schema_components

from qalab.analysis.summary import Summary
from qalab.core.codec import encode
from qalab.core.errors import ConfigError
from qalab.core.suite import Run
from qalab.core.trial import Scorecard
from qalab.core.verdict import Outcome
from qalab.history.trends import Insight, Point, by_agent, history, read_memos, weak_categories
from qalab.store import browsing
from qalab.store.memory import Memo
from qalab.web.forms import ProbeRequest
from qalab.web.jobs import JobSpec, Lab
from qalab.web.naming import agent_of, opening
from qalab.web.site import CurrentSite, Site, run_url, streamed

JSON = "application/json"
_REFERENCE = "#/components/schemas/{name}"
_STATUSES = {"cancelled": 409, "running": 409, "refused": 422, "broke": 500}


class ResultDocument(Struct):
    """As `--json` writes it. A trial has its `reply` and `transcript` too, and each lab adds its own keys."""

    format: int
    run: Run
    outcome: Outcome
    summary: Summary
    trials: list[Scorecard]


class Insights(Struct):
    insights: dict[str, list[Insight]]


class History(Struct):
    runs: list[Point]


class Health(Struct):
    status: str
    version: str
    model: str | None
    judge: str | None
    author: str | None
    phoenix: bool
    jobs: int
    max_jobs: int


class Problem(Struct):
    detail: str


_, SCHEMAS = schema_components([ResultDocument, Insights, History, Health, Problem], ref_template=_REFERENCE)


def _answers(kind: type, meaning: str, problems: dict[int, str]) -> dict[int | str, dict[str, Any]]:
    def answer(name: str, text: str) -> dict[str, Any]:
        return {"description": text, "content": {JSON: {"schema": {"$ref": _REFERENCE.format(name=name)}}}}

    guarded = {
        400: "The Host header does not name loopback, or the body cannot be read.",
        401: "The server has a token, and the request lacks it.",
        403: "The Origin header names another site.",
    }
    refusals = ((status, answer("Problem", text)) for status, text in sorted((guarded | problems).items()))
    return dict([(200, answer(kind.__name__, meaning)), *refusals])


_OF_A_JOB = _answers(
    ResultDocument,
    "The result document, whatever its outcome. The Location header has the run's page.",
    {
        409: "The run was cancelled, or the server stopped. Its page can continue it.",
        413: "The body is larger than 1 MB.",
        415: "The body is not sent as application/json.",
        422: "A field is wrong, or the server's model cannot be opened.",
        429: "The server is running as many jobs as it may.",
    },
)
_OF_AN_AGENT = {404: "That agent has no run.", 422: "The query is wrong."}
Agent = Annotated[str, Query(description="Only this agent or suite. Default: all.")]

router = APIRouter(prefix="/api")


def _sent_as_json(request: Request) -> None:
    if not request.headers.get("content-type", "").lower().startswith(JSON):
        raise HTTPException(415, f"send a JSON object, with the header `Content-Type: {JSON}`")


def spec_of(site: Site, asked: ProbeRequest, lab: Lab) -> JobSpec:
    # A name is made of the prompt's words, in which a key could no longer be recognised.
    prompt = site.redactor.text(asked.system_prompt)
    agent = asked.agent or _unnamed(site, prompt)
    return JobSpec(lab=lab, agent=agent, prompt=prompt, purpose=asked.purpose, cases=asked.cases)


def _unnamed(site: Site, prompt: str) -> str:
    running = {job.spec.agent: job.spec.prompt for job in list(site.jobs.running.values())}
    with site.store() as store:
        return agent_of(prompt, browsing.latest_prompts(store, opening(prompt)) | running)


async def _result(site: Site, asked: ProbeRequest, lab: Lab) -> Response:
    """The job outlives a caller that hangs up."""
    job = await run_in_threadpool(lambda: site.jobs.start(spec_of(site, asked, lab), watched=False))
    ended, place = await asyncio.shield(asyncio.wrap_future(job.ended)), {"Location": run_url(job.id)}
    if ended.state in _STATUSES:
        raise HTTPException(_STATUSES[ended.state], ended.problem or f"the run {job.id} was stopped", place)
    response = await run_in_threadpool(lambda: streamed(site.viewed(job.id).result.write_json, JSON))
    response.headers.update(place)
    return response


@router.post("/qa/run", summary="Probe a prompt", responses=_OF_A_JOB, dependencies=[Depends(_sent_as_json)])
async def probe(asked: ProbeRequest, site: CurrentSite) -> Response:
    """Writes adversarial cases for the prompt, runs them on the server's model, and answers when the run ends."""
    return await _result(site, asked, "probe")


@router.post("/qa/improve", summary="Improve a prompt", responses=_OF_A_JOB, dependencies=[Depends(_sent_as_json)])
async def improve(asked: ProbeRequest, site: CurrentSite) -> Response:
    """Searches for a better prompt, and tests it on cases that played no part. The answer is under "improvement"."""
    return await _result(site, asked, "improve")


def memos_of(site: Site, agent: str) -> list[Memo]:
    try:
        return read_memos(site.home, agent or None)
    except ConfigError as error:
        raise HTTPException(404, error.problem[:300]) from None


@router.get(
    "/insights",
    summary="Weak categories",
    name="weak_categories",
    responses=_answers(Insights, "By agent.", _OF_AN_AGENT),
)
def weaknesses(site: CurrentSite, agent: Agent = "") -> Response:
    """Each agent's failure rate in each category, weakest first, with its 95% interval."""
    found = {name: weak_categories(own) for name, own in sorted(by_agent(memos_of(site, agent)).items())}
    return Response(encode(Insights(found)), media_type=JSON)


@router.get("/history", summary="Past runs", responses=_answers(History, "Oldest first.", _OF_AN_AGENT))
def past_runs(site: CurrentSite, agent: Agent = "") -> Response:
    """Each run's pass rate with its 95% interval, and what changed since its agent's run before."""
    return Response(encode(History(history(memos_of(site, agent)))), media_type=JSON)


@router.get("/health", summary="The server", responses=_answers(Health, "It is up.", {}))
async def health(site: CurrentSite) -> Response:
    """The server's version, models and jobs. No model is called."""
    model, judge, author = site.models.values()
    found = Health(
        status="ok",
        version=version("qalab"),
        model=model,
        judge=judge,
        author=author,
        phoenix=site.has_phoenix,
        jobs=len(site.jobs.running),
        max_jobs=site.jobs.setup.jobs,
    )
    return Response(encode(found), media_type=JSON)
