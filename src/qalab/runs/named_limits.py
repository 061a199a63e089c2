"""Refuses a price or a cap that names no model or host of the run, and so would be dropped."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

from qalab.config.capabilities import capabilities_of, has_gateway
from qalab.core.chat import without_address
from qalab.core.errors import ConfigError
from qalab.core.suite import Suite, Variant
from qalab.models.registry import is_embedded, open_unrecorded
from qalab.runs.session import RunSession
from qalab.runtime.context import ANY_HOST


async def check_named_limits(session: RunSession, suite: Suite | None = None, author: str | None = None) -> None:
    """A lab calls this once its targets are open, and before it pays for a call. One with no agent gives no `suite`.

    The judge counts though no chosen case needs it, so that one command line serves with any filter.
    """
    variants = suite.variants if suite else ()
    helpers = [author, session.judge_model(suite.judge if suite else None, None)]
    helpers += [session.simulator_of(suite)] if suite else []
    _check_prices(session, variants, [*session.runtime.models, *helpers])
    await _check_hosts(session, variants, [model for model in helpers if model and not is_embedded(model)])


def _check_prices(session: RunSession, variants: Sequence[Variant], others: Iterable[str | None]) -> None:
    if any(each.is_live or each.is_recorded for each in map(capabilities_of, variants)):
        return  # Such an agent names its models only as it answers.
    specs = {spec for spec in (*(each.config.get("model") for each in variants), *others) if spec}
    names = {without_address(spec.partition(":")[2]) for spec in specs} - {""}
    unmatched = session.limits.prices.keys() - specs - names
    _refuse(session, "--price", "model", unmatched, given=session.options.prices, used=names)


async def _check_hosts(session: RunSession, variants: Sequence[Variant], hosted: Iterable[str]) -> None:
    """Whatever is opened gives its host a limiter, under the name of its cap."""
    options, capped = session.options, session.limits.max_per_host.keys() - {ANY_HOST}
    opens_nothing = options.dry_run or options.temporal or options.replay is not None
    # A gateway learns where an agent's calls go only as they are made.
    if not capped or opens_nothing or any(map(has_gateway, variants)):
        return
    hosts = session.runtime.limiters.keys()

    def unmatched() -> set[str]:
        return capped - hosts - {host.rpartition(":")[0] for host in hosts}  # A cap on a port takes over its host's.

    for model in hosted:
        if unmatched():
            with suppress(ConfigError):  # It is refused later, if the run needs it.
                await open_unrecorded(model, session.runtime)
    _refuse(session, "--max-per-host", "host", unmatched(), given=options.limits.max_per_host, used=hosts)


def _refuse(
    session: RunSession, option: str, what: str, unmatched: set[str], *, given: Collection[str], used: Collection[str]
) -> None:
    """A suite's own names may be for a model that an option has replaced."""
    if not unmatched:
        return
    known = f"It calls {', '.join(sorted(used)) or 'none'}"
    if refused := unmatched.intersection(given):
        raise ConfigError(f"{option} names {min(refused)!r}, which is no {what} of this run. {known}")
    session.runtime.note(
        f"The suite's limits name the {what} {min(unmatched)!r}, which this run does not call. {known}."
    )
