"""One workflow for each batch, so that no history grows with the size of a run."""

from __future__ import annotations

from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

ACTIVITY = "qalab.play.1"
REFUSED = "qalab.refused"
"""The type of a failure that is the set-up's fault, and that no other try would mend."""
HEARTBEAT_TIMEOUT = timedelta(seconds=15)
LONGEST = timedelta(days=1)


@workflow.defn(name="qalab.batch.1", sandboxed=False)
class BatchWorkflow:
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
