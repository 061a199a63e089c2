"""What models, targets and judges share during one run."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from qalab.config.settings import Settings
from qalab.core.chat import ChatReply, ChatRequest
from qalab.core.protocols import Model, Progress
from qalab.core.spend import Spend
from qalab.core.suite import Price
from qalab.runtime.budget import Budget
from qalab.runtime.host_limiter import HostLimiter
from qalab.runtime.redaction import Redactor

if TYPE_CHECKING:
    from qalab.runtime.recordings.folder import Recordings

DEFAULT_TIMEOUT = 120.0
DEFAULT_RETRIES = 3
ANY_HOST = "*"
TOKENS_ARE_CHECKED = "tokens are checked"
"""It is among a run's `shared` when some check reads the agent's tokens or cost."""
PARTY: ContextVar[str] = ContextVar("party", default="agent")
"""Whose call is under way."""


@dataclass(eq=False, repr=False)
class Runtime:
    """Whatever is opened for the run registers its closing on `resources`.

    `chosen_timeout` is None when the user gave none, which leaves a slow embedded model free to take longer.
    `shared_slots` is a worker's share of the caps on hosts, and takes their place.
    `shared` holds what is opened once for all of a run's variants, such as a browser.
    `recordings` is None unless the run records or replays.
    """

    settings: Settings
    progress: Progress
    log: logging.Logger
    redactor: Redactor
    resources: AsyncExitStack
    chosen_timeout: float | None = None
    retries: int = DEFAULT_RETRIES
    budget: Budget = field(default_factory=Budget)
    host_caps: dict[str, int] = field(default_factory=dict)
    prices: dict[str, Price] = field(default_factory=dict)
    limiters: dict[str, HostLimiter] = field(default_factory=dict)
    dry_run: bool = False
    shared_slots: asyncio.Semaphore | None = None
    spend: dict[str, Spend] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    models: dict[str, Model] = field(default_factory=dict)
    trace_call: Callable[[str, ChatRequest, Awaitable[ChatReply]], Awaitable[ChatReply]] | None = None
    judge_model: str | None = None
    shared: dict[str, object] = field(default_factory=dict)
    recordings: Recordings | None = None

    @property
    def timeout(self) -> float:
        return self.chosen_timeout or DEFAULT_TIMEOUT

    @property
    def cost_is_asked(self) -> bool:
        return self.dry_run or self.budget.max_cost is not None

    def limiter(self, host: str) -> HostLimiter:
        """`host` is HOST:PORT. A cap on a bare host name holds across its ports."""
        key = next((name for name in (host, host.rpartition(":")[0]) if name in self.host_caps), host)
        if key not in self.limiters:
            self.limiters[key] = HostLimiter(self.host_caps.get(key, self.host_caps.get(ANY_HOST)))
            if self.shared_slots and self.limiters[key].slots:
                self.limiters[key].slots = self.shared_slots
        return self.limiters[key]

    def charge(self, party: str, spend: Spend) -> None:
        self.spend[party] = self.spend.get(party, Spend()) + spend

    def say(self, text: str) -> None:
        """Tell the user now."""
        self.log.info(text)
        self.progress.note(self.redactor.text(text))

    def note(self, text: str) -> None:
        """Tell whoever reads the report."""
        if (text := self.redactor.text(text)) not in self.notes:
            self.log.warning(text)
            self.notes.append(text)
