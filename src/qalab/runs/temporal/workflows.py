"""The two workflows of a run: a batch of trials, and the ledger of its budget."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

from qalab.runtime.balance import Balance, Bill, Claim

ACTIVITY = "qalab.play.1"
REFUSED = "qalab.refused"
"""The type of a failure that is the set-up's fault, and that no other try would mend."""
HEARTBEAT_TIMEOUT = timedelta(seconds=15)
LONGEST = timedelta(days=1)
DRAWS_A_HISTORY = 200
"""The ledger then goes on in a new one."""
LEFT_OPEN = timedelta(days=7)
"""Temporal closes the ledger of a run that was killed after so long."""


@workflow.defn(name="qalab.batch.1", sandboxed=False)
class BatchWorkflow:
    """One for each batch, so that no history grows with the size of a run."""

    @workflow.run
    async def run(self, payload: str, attempts: int) -> str:
        result: str = await workflow.execute_activity(
            ACTIVITY,
            payload,
            result_type=str,
            start_to_close_timeout=LONGEST,
            heartbeat_timeout=HEARTBEAT_TIMEOUT,
            retry_policy=RetryPolicy(maximum_attempts=attempts),
        )
        return result


@dataclass
class Ledger:
    """`held_until` says when each call in flight must have ended. After that its worker is taken to be lost."""

    balance: Balance
    held_until: dict[str, float] = field(default_factory=dict)


@dataclass
class Draw:
    """A worker pays its `bills`, and then asks for so many `calls`, or for a `claim` to be held for `seconds`."""

    bills: list[Bill]
    calls: int = 0
    claim: Claim | None = None
    seconds: float = 0.0


@workflow.defn(name="qalab.ledger.2", sandboxed=False)
class LedgerWorkflow:
    """What is left of a run's budget. It grants each call and each dollar to one worker only."""

    @workflow.init
    def __init__(self, ledger: Ledger, most_draws: int) -> None:
        self._ledger, self._draws = ledger, 0

    @workflow.run
    async def run(self, ledger: Ledger, most_draws: int) -> None:
        await workflow.wait_condition(lambda: self._draws >= most_draws)
        workflow.continue_as_new(args=[self._ledger, most_draws])

    @workflow.update
    def draw(self, draw: Draw) -> tuple[bool, Balance]:
        """Grants all that is asked for, or nothing."""
        balance, until, now = self._ledger.balance, self._ledger.held_until, workflow.time()
        self._draws += 1
        for bill in draw.bills:
            balance.pay(bill)
        for name in list(until):
            if (claim := balance.held.get(name)) is None:
                del until[name]
            elif until[name] < now:
                balance.pay(Bill(claim, claim.granted, None))
        if draw.claim:
            until[draw.claim.id] = now + draw.seconds
            is_granted = balance.hold(draw.claim) is not None
        elif (is_granted := balance.calls_left is None or draw.calls <= balance.calls_left) and balance.calls_left:
            balance.calls_left -= draw.calls
        return is_granted, balance
