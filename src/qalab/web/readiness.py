"""Asks a job's models one short question first, so that nothing is spent on a test that could not be completed."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass

from qalab.core.chat import ChatRequest
from qalab.core.errors import Cause, Fault
from qalab.models.registry import is_embedded, open_model
from qalab.runs.session import Invocation
from qalab.runtime.context import Runtime
from qalab.runtime.redaction import Redactor
from qalab.runtime.run_log import run_log

QUESTION = "Reply with the word OK."
_OF_A_REPLY = {Cause.EMPTY_REPLY, Cause.CUT_OFF, Cause.BLOCKED, Cause.BAD_GENERATION}
"""A model that fails so has still answered."""


@dataclass(eq=False)
class NotReady(Exception):
    """The model in this `role` gave no answer, by this `fault`."""

    role: str
    fault: Fault


async def check_models(invocation: Invocation, models: Mapping[str, str | None], redactor: Redactor) -> None:
    """`models` are by their roles. An embedded one cannot be down, and takes long to load."""
    async with AsyncExitStack() as resources:
        runtime = Runtime(
            settings=invocation.settings,
            progress=invocation.progress,
            log=resources.enter_context(run_log(None, redactor, None)),
            redactor=redactor,
            resources=resources,
            chosen_timeout=invocation.options.timeout,
            retries=1,
        )
        for role, name in models.items():
            if name and name not in runtime.models and not is_embedded(name):
                try:
                    await (await open_model(name, runtime)).complete(
                        ChatRequest([{"role": "user", "content": QUESTION}])
                    )
                except Fault as fault:
                    if fault.cause not in _OF_A_REPLY:
                        raise NotReady(role, fault) from None
