"""Refuses a price or a cap that names no model or host of the run, and so would be dropped."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable

from qalab.config.capabilities import capabilities_of
from qalab.core.errors import ConfigError
from qalab.core.suite import Suite
from qalab.runs.session import RunSession
from qalab.runtime.context import ANY_HOST


def check_prices(session: RunSession, suite: Suite, others: Iterable[str | None]) -> None:
    """`others` are the models beside the agent's. A live or recorded agent names its own only as it answers."""
    if any(each.is_live or each.is_recorded for each in map(capabilities_of, suite.variants)):
        return
    specs = {*filter(None, (*(each.config.get("model") for each in suite.variants), *others))}
    names = {re.split(r"@(?=https?://)", spec.partition(":")[2])[0] for spec in specs} - {""}
    _check(session, "--price", "model", session.limits.prices.keys() - specs - names, session.options.prices, names)


def check_hosts(session: RunSession) -> None:
    """Once the targets and the judge are open, each host has a limiter under the name of its cap."""
    if session.options.replay is not None:  # Its models are opened only when they are needed.
        return
    hosts = session.runtime.limiters.keys()
    unmatched = session.limits.max_per_host.keys() - hosts - {ANY_HOST}
    unmatched -= {host.rpartition(":")[0] for host in hosts}  # A cap on one of its ports has taken over.
    _check(session, "--max-per-host", "host", unmatched, session.options.limits.max_per_host, hosts)


def _check(
    session: RunSession, option: str, what: str, unmatched: set[str], given: Collection[str], used: Collection[str]
) -> None:
    """A suite's own names may be for a model that an option has replaced, and a run after another may need fewer."""
    if not session.opens_models_first or session.last or not unmatched:
        return
    known = f"It calls {', '.join(sorted(used)) or 'none'}"
    if refused := sorted(unmatched.intersection(given)):
        raise ConfigError(f"{option} names {refused[0]!r}, which is no {what} of this run. {known}")
    session.runtime.note(
        f"The suite's limits name the {what} {min(unmatched)!r}, which this run does not call. {known}."
    )
