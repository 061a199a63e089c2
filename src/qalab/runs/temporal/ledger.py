"""What is left of a run's budget, kept in a workflow, which grants each call to one worker only."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import timedelta

from temporalio import workflow

DRAWS_A_HISTORY = 200
"""The ledger then goes on in a new one."""
LEFT_OPEN = timedelta(days=7)
"""Temporal closes the ledger of a run that was killed after so long."""


@dataclass
class Balance:
    """`dearest` is the cost of the dearest call so far."""

    calls_left: int | None
    cost: float = 0.0
    dearest: float | None = None


@workflow.defn(name="qalab.ledger.1", sandboxed=False)
class LedgerWorkflow:
    @workflow.init
    def __init__(self, balance: Balance, most_draws: int) -> None:
        self._balance, self._draws = balance, 0

    @workflow.run
    async def run(self, balance: Balance, most_draws: int) -> None:
        await workflow.wait_condition(lambda: self._draws >= most_draws)
        workflow.continue_as_new(args=[self._balance, most_draws])

    @workflow.update
    def draw(self, calls: int, spent: float, dearest: float | None) -> tuple[bool, Balance]:
        """Grants all those calls, or none. `spent` is what the worker has spent since it last drew."""
        before = self._balance
        is_granted = before.calls_left is None or calls <= before.calls_left
        self._draws += 1
        self._balance = Balance(
            before.calls_left and before.calls_left - calls * is_granted,
            before.cost + spent,
            max((cost for cost in (before.dearest, dearest) if cost is not None), default=None),
        )
        return is_granted, self._balance
