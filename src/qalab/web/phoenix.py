"""Leads to a run's dataset and experiments in Phoenix, which names them only once a sync has sent them."""

from __future__ import annotations

from typing import Literal
from urllib.parse import quote, urlencode

from fastapi import APIRouter, HTTPException, Response

from qalab.config.settings import Settings
from qalab.core.errors import Fault
from qalab.phoenix.client import connect
from qalab.reports.progress import LiveProgress
from qalab.web.site import see

_NOT_YET = "Phoenix has no such thing yet. Only failures make one, and `qalab sync` waits until they are sent"

router = APIRouter()


@router.get("/runs/{run_id}/phoenix/{what}")
async def in_phoenix(run_id: str, what: Literal["dataset", "experiments"]) -> Response:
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
