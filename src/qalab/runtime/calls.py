"""The one layer through which every call goes: the budget, the host's pace, a deadline, and retries."""

from __future__ import annotations

import asyncio
import random
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from time import monotonic
from typing import TypeVar

from qalab.core.errors import Cause, Fault
from qalab.core.plurals import plural
from qalab.runtime.balance import Claim
from qalab.runtime.context import Runtime
from qalab.runtime.deadlines import Deadlines
from qalab.runtime.host_limiter import LONGEST_WAIT, HostLimiter

T = TypeVar("T")

FIRST_PAUSE = 0.25
OVERLOADED_PAUSE, LOADING_PAUSE = 8, 8
"""In first pauses. A call keeps its place while it waits, so the whole run slows."""
LONGEST_LOAD = 600.0
TRANSIENT = {
    Cause.UNREACHABLE,
    Cause.TIMEOUT,
    Cause.RATE_LIMITED,
    Cause.PROVIDER_ERROR,
    Cause.MALFORMED_REPLY,
    Cause.EMPTY_REPLY,
}
FAULTS_ARE_PLANTED = ContextVar("faults_are_planted", default=False)
"""Set round a turn whose model is made to fail. A 429 that the agent passes on is then no reason to wait or retry."""


class Caller:
    """Calls one model or agent. `host` is HOST:PORT, or None for one in this process or on this machine.

    Without `resend`, a call is tried again only when it is certain that it was never sent: an agent may have acted.
    Without `deadline`, the callee keeps its own time.
    """

    def __init__(self, runtime: Runtime, name: str, host: str | None, *, resend: bool, deadline: bool = True) -> None:
        self.runtime, self.name, self._resend = runtime, name, resend
        self._limiter = runtime.limiter(host) if host else HostLimiter()
        self._timeout = runtime.timeout if deadline else None
        self._deadlines = Deadlines(self._timeout)
        self._loading_since: float | None = None
        self._has_told_of_retries = False

    async def call(
        self, attempt: Callable[[], Awaitable[T]], cost: Callable[[T], float | None], claim: Claim | None = None
    ) -> tuple[T, float]:
        """The result of the attempt that worked, and the seconds that it alone took. An attempt fails by Fault.

        `claim` says what an attempt can cost, where that is known.
        """
        runtime, failures = self.runtime, 0
        while True:
            try:
                if self._limiter.slots is None:
                    return await self._once(attempt, cost, claim)
                async with self._limiter.slots:
                    return await self._once(attempt, cost, claim)
            except Fault as fault:
                may_resend = self._resend and not FAULTS_ARE_PLANTED.get()
                may_repeat = fault.cause in TRANSIENT and (may_resend or not fault.sent)
                if not may_repeat or failures == runtime.retries or (fault.retry_after or 0) > LONGEST_WAIT:
                    raise
                # For a 429 the limiter does the waiting, and knows when to give up. A stopped run refuses the next try.
                if fault.cause is Cause.RATE_LIMITED or runtime.budget.stop:
                    continue
                if fault.busy == "loading" and self._may_still_load():
                    pause = fault.retry_after or FIRST_PAUSE * LOADING_PAUSE
                else:
                    first = FIRST_PAUSE * OVERLOADED_PAUSE if fault.busy == "overloaded" else FIRST_PAUSE
                    pause = fault.retry_after or first * 2 ** min(failures, 7) * random.uniform(0.5, 1)
                    failures += 1
                    self._tell_of_retries(fault)
                runtime.log.info("%s: %s; trying again in %.1f s", self.name, fault, pause)
            await asyncio.sleep(min(pause, LONGEST_WAIT))

    def _tell_of_retries(self, fault: Fault) -> None:
        if not self._has_told_of_retries:
            self._has_told_of_retries, most = True, plural(self.runtime.retries, "time")
            self.runtime.say(f"A call to {self.name} failed ({fault}). Such calls are tried again, up to {most}.")

    def _may_still_load(self) -> bool:
        if self._loading_since is None:
            self._loading_since = monotonic()
            self.runtime.say(f"{self.name} is still loading: waiting for up to {LONGEST_LOAD:g} s.")
        return monotonic() - self._loading_since < LONGEST_LOAD

    async def _once(
        self, attempt: Callable[[], Awaitable[T]], cost: Callable[[T], float | None], claim: Claim | None = None
    ) -> tuple[T, float]:
        limiter, budget = self._limiter, self.runtime.budget
        if limiter.is_slowed and not budget.stop:
            await limiter.take_turn()
            if limiter.is_hopeless:
                raise Fault(Cause.QUOTA_SPENT, f"{self.name} still refuses every call with 429, after several waits")
        claim = await budget.admit(claim)
        sent_at, spent = monotonic(), None
        cause: Cause | None = Cause.TIMEOUT  # Or cancelled, which comes to the same.
        deadline = asyncio.timeout(None)
        try:
            async with deadline:
                self._deadlines.start(deadline)
                result = await attempt()
            spent, cause = cost(result), None
        except TimeoutError:
            if not deadline.expired():
                raise
            raise Fault(Cause.TIMEOUT, f"no reply within {self._timeout:g} s") from None
        except Fault as fault:
            if (cause := fault.cause) is Cause.RATE_LIMITED and not FAULTS_ARE_PLANTED.get():
                self._slow_down(fault, sent_at)
            raise
        finally:
            self._deadlines.end(deadline)
            budget.settle(claim, spent, cause)
        limiter.answered()
        self._loading_since = None
        return result, monotonic() - sent_at

    def _slow_down(self, fault: Fault, sent_at: float) -> None:
        if (fault.retry_after or 0) > LONGEST_WAIT:
            raise Fault(Cause.QUOTA_SPENT, f"{fault.detail} (it asks for a wait of {fault.retry_after:,.0f} s)")
        first = not self._limiter.is_slowed
        if wait := self._limiter.refused(sent_at, fault.retry_after):
            message = f"{self.name} is rate limited: waiting {wait:.3g} s, and slowing down."
            (self.runtime.say if first or wait > 3 else self.runtime.log.info)(message)
