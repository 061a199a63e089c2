"""What a source of traces registers, and what a suite says under `traces`."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Collection
from typing import ClassVar, Protocol, Self, runtime_checkable

from pydantic import Field, model_validator

from qalab.config.forms import Filled, Form
from qalab.core.errors import ConfigError
from qalab.runtime.context import Runtime
from qalab.targets.templates import placeholders
from qalab.traces.span import Span

LONGEST_WAIT = 1200
"""Langfuse can show spans 15 minutes late."""
DEFAULT_QUIET = 6.0
"""OpenTelemetry's SDKs send a batch every 5 s."""


class Observer(Protocol):
    """Both answer at once with what has arrived so far, or raise Fault."""

    async def trace(self, trace_id: str) -> list[Span]: ...

    async def search(self, session_id: str, since: float) -> Collection[str]:
        """The ids of a session's traces from `since`, in seconds since 1970. Some too many do no harm."""


@runtime_checkable
class Advising(Protocol):
    def why_none(self) -> str | None:
        """A reason of its own for which a trial's spans may be missing, as a sentence."""


@runtime_checkable
class RateLimited(Protocol):
    def seconds_refused(self) -> float:
        """For how long in all its server has refused calls with 429."""


class ObserverConfig(Form):
    """Its fields are the keys under its name. `usual_wait` is in seconds, and `first_pause` is between looks."""

    usual_wait: ClassVar[float] = 30
    first_pause: ClassVar[float] = 0.25

    @abstractmethod
    async def open(self, runtime: Runtime) -> Observer:
        """Get ready to look, or raise ConfigError."""


class Matching(Form):
    """The keys that every source takes."""

    session_id: Filled | None = Field(
        None, description="The agent's own session id, if it cannot take qalab's. {{case}} is the case's id."
    )
    wait: float | None = Field(
        None, gt=0, le=LONGEST_WAIT, description="How long to wait for a turn's trace, in seconds."
    )
    quiet: float | None = Field(None, ge=0, description="Seconds without a new span, after which a trace is complete.")

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if name := min(placeholders(self.session_id) - {"case"}, default=None):
            raise ConfigError(f"{{{{{name}}}}} cannot stand in session_id; only {{{{case}}}} can")
        if self.quiet is not None and self.quiet >= (self.wait or LONGEST_WAIT):
            raise ConfigError("quiet must be shorter than wait, or no trace could ever be whole")
        return self
