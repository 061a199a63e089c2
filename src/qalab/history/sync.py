"""Sends Phoenix what waits in the store, and learns from it what other machines have found."""

from __future__ import annotations

import asyncio
from contextlib import closing
from typing import TYPE_CHECKING

from qalab.config.settings import Settings
from qalab.core.errors import Cause, ConfigError, Fault
from qalab.core.protocols import Progress
from qalab.phoenix.place import ENDPOINT, place_of
from qalab.runs.requirements import loads_code
from qalab.store.database import Store
from qalab.store.memory import Memory, Regression

if TYPE_CHECKING:
    from qalab.phoenix.client import Client
    from qalab.phoenix.sending import Sent

SECONDS_TO_RECALL = 3


async def sync(settings: Settings, progress: Progress) -> Sent:
    """Raises Fault, which the next run's report repeats, when something is left unsent."""
    from qalab.phoenix.background import PROBLEM, turn_to_send
    from qalab.phoenix.client import connect
    from qalab.phoenix.sending import send_outbox

    place_of(settings)
    with closing(Store(settings.home)) as store, turn_to_send(settings.home):
        try:
            async with connect(settings, progress) as client:
                sent = await send_outbox(client, store)
                await _adopt(client, store, None)
            if sent.refused:
                raise Fault(Cause.BAD_REQUEST, f"Phoenix refused {sent.refused:,} of the entries: {sent.problem}")
        except Fault as fault:
            if fault.cause is Cause.BAD_KEY:
                fault.detail += ". Check PHOENIX_API_KEY"
            store.remember(PROBLEM, fault.detail)
            raise
        store.remember(PROBLEM, None)
    return sent


async def recall(settings: Settings, progress: Progress, store: Store, agent: str | None) -> None:
    """Before memory is read. Only a store that knows nothing of the agent asks; for others the last sync has asked."""
    if not settings.get(ENDPOINT) or Memory(store).memos(agent):
        return
    from qalab.phoenix.client import connect

    try:
        async with connect(settings, progress) as client, asyncio.timeout(SECONDS_TO_RECALL):
            await _adopt(client, store, agent)
    except (Fault, TimeoutError) as error:
        why = str(error) or f"no answer within {SECONDS_TO_RECALL} s"
        progress.note(f"Going on without the history in Phoenix: {why}.")


async def _adopt(client: Client, store: Store, agent: str | None) -> None:
    from qalab.phoenix.regressions import fetch_regressions
    from qalab.phoenix.sending import fetch_memos

    Memory(store).adopt(memos=await fetch_memos(client, agent))
    Memory(store).adopt(regressions=filter(_is_safe, await fetch_regressions(client, agent)))


def _is_safe(entry: Regression) -> bool:
    """Whoever can write to the dataset must not choose code to run here."""
    try:
        return not any(map(loads_code, entry.case.all_checks()))
    except ConfigError:  # A check that this machine lacks.
        return False
