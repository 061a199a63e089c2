"""Asks a job's models one short question first, so that nothing is spent on a test that could not be completed."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from qalab.config.plugins import require_extra
from qalab.core.chat import ChatRequest
from qalab.core.errors import Cause, ConfigError, Fault
from qalab.models.embedded.provider import MODULES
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
    async with _runtime(invocation, redactor) as runtime:
        for role, name in models.items():
            if not name or name in runtime.models or is_embedded(name):
                continue
            try:
                model = await open_model(name, runtime)
                await model.complete(ChatRequest([{"role": "user", "content": QUESTION}]))
            except Fault as fault:
                if fault.cause not in _OF_A_REPLY:
                    raise NotReady(role, fault) from None


async def why_not_openable(invocation: Invocation, names: Iterable[str], redactor: Redactor) -> str:
    """What one of these models lacks, such as its key or its extra, or else nothing. No model is called or loaded."""
    try:
        async with _runtime(invocation, redactor) as runtime:
            for name in names:
                if is_embedded(name):
                    require_extra("local", MODULES, f"the model {name}")
                else:
                    await open_model(name, runtime)
    except ConfigError as error:
        return redactor.text(error.problem)
    return ""


@asynccontextmanager
async def _runtime(invocation: Invocation, redactor: Redactor) -> AsyncIterator[Runtime]:
    async with AsyncExitStack() as resources:
        yield Runtime(
            settings=invocation.settings,
            progress=invocation.progress,
            log=resources.enter_context(run_log(None, redactor, None)),
            redactor=redactor,
            resources=resources,
            chosen_timeout=invocation.options.timeout,
            retries=1,
        )
