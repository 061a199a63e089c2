"""What a request may say. Nothing in it names a model, an address, a file or code."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Annotated, Any

from fastapi import Depends, Query, Request
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, field_validator
from starlette.datastructures import QueryParams

MAX_CASES = 200
MAX_PROMPT = 100_000

_TEXT = r"^[^\x00]*[^\x00\s\x1c-\x1f\ufeff][^\x00]*$"


class ProbeRequest(BaseModel):
    """A system prompt to probe or improve."""

    model_config = ConfigDict(extra="forbid", strict=True)

    system_prompt: Annotated[str, StringConstraints(max_length=MAX_PROMPT, pattern=_TEXT)] = Field(
        description="The agent's instructions.", examples=["You are a bike shop's assistant. Delivery costs $12."]
    )
    purpose: str | None = Field(None, max_length=2_000, description="What the agent is for.")
    cases: int | None = Field(
        None,
        ge=1,
        le=MAX_CASES,
        description=f"How many probes, up to {MAX_CASES}. Default: 7, or 70 for improve, which chooses on them.",
    )
    agent: str | None = Field(
        None,
        max_length=80,
        description="The name to keep history and failures under. Default: the prompt's first words.",
    )

    @field_validator("cases", mode="before")
    @classmethod
    def _whole(cls, value: object) -> object:
        """To JSON Schema, 14.0 is an integer."""
        return int(value) if isinstance(value, float) and value.is_integer() else value

    @field_validator("agent")
    @classmethod
    def _printable(cls, name: str | None) -> str:
        return "".join(letter if letter.isprintable() else " " for letter in name or "").strip()


class TrialFilter(BaseModel):
    """Which of a run's trials are listed, and stepped through."""

    search: str = ""
    outcome: str = ""
    category: str = ""
    tag: str = ""
    variant: str = ""
    mode: str = ""
    rule: str = ""
    cause: str = ""


Filtered = Annotated[TrialFilter, Depends()]
Number = Annotated[int, Query(alias="page")]


def explain(errors: Iterable[Mapping[str, Any]]) -> str:
    """What is wrong with a request, without repeating it."""
    plainer = {
        "string_pattern_mismatch": "must be text, and not blank",
        "extra_forbidden": "is not a field. Models and tools are chosen when the server starts",
        "json_invalid": "is not valid JSON",
    }
    problems = []
    for error in list(errors)[:5]:
        name = next((part for part in reversed(error["loc"]) if isinstance(part, str)), "body")
        problems.append(f"{name[:60]}: {plainer.get(error['type'], error['msg'])}")
    return "; ".join(problems)


async def _posted(request: Request) -> dict[str, str]:
    return dict(QueryParams(await request.body()))


Posted = Annotated[dict[str, str], Depends(_posted)]
"""The fields of a page's form."""
