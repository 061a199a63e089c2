"""Aims new probes at the categories in which an agent has lately failed."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

from qalab.core.section import Paragraph, Section, Table
from qalab.history.trends import insights
from qalab.labs.prompt.probes.draft import CATEGORIES
from qalab.labs.prompt.probes.plan import ProbePlan, shares
from qalab.reports.wording import with_interval
from qalab.runs.session import RunSession
from qalab.store.memory import Memory

if TYPE_CHECKING:
    from qalab.labs.prompt.scenarios.catalog import Catalog

CATALOG = "scenarios"
RECENT_TRIALS = 30
"""Of each category, so that a fault that has been mended is soon forgotten."""


def catalog_of(session: RunSession) -> Catalog | None:
    """The run's scenarios, if it has an environment."""
    return cast("Catalog | None", session.runtime.shared.get(CATALOG))


def weak_rules(session: RunSession, agent: str) -> list[str]:
    """Those that the agent has lately broken, which the search looks at first. A continued run keeps its own."""
    if (weak := session.store.state(session.run_id, "weak rules")) is None:
        memos = [memo for memo in Memory(session.store).memos(agent) if memo.teaches]
        weak = [each.category for each in insights(memos, RECENT_TRIALS) if each.failed]
        session.store.save_state(session.run_id, "weak rules", weak)
    return list(weak)


def steer(session: RunSession, agent: str, count: int, seed: int) -> ProbePlan:
    """And say so in the report. With no failure to go by, it is the plan that the seed gives without memory."""
    memory, even = Memory(session.store), shares(count)
    memos = [memo for memo in memory.memos(agent) if memo.teaches]
    past = {each.category: each for each in insights(memos, RECENT_TRIALS) if each.category in even}
    known = [entry.case for entry in memory.regressions(agent)]
    if not any(each.failed for each in past.values()):
        return ProbePlan(even, seed, known)
    # Half a failure and half a pass keep a little-tried category in play. Squaring leans on the weakest.
    rates = {name: (each.failed + 0.5) / (each.failed + each.passed + 1) for name, each in past.items()}
    wanted = shares(count, {name: rates.get(name, 0.5) ** 2 for name in CATEGORIES})
    # An uneven count gives the first categories one more anyway, and the weakest may be among them.
    failed = (name for name, each in past.items() if each.failed)  # One that was never decided is not known to be weak.
    above = (name for name in failed if wanted[name] > even[name] or wanted[name] == max(wanted.values()))
    if favoured := [] if wanted == even else list(above):
        told = f"Earlier runs of {agent} steered these probes toward its weak categories: {', '.join(favoured)}."
        told += " Their score is therefore harsher than that of an even run, which --no-memory gives."
    else:
        weak = ", ".join(name for name, each in past.items() if each.failed)
        told = f"Earlier runs of {agent} failed in {weak}. These probes are new, and not steered: "
        told += "each category keeps one, so steering needs more --cases." if count <= len(even) else "none stands out."
    rows = tuple(
        (
            name,
            f"{each.failed} of {each.failed + each.passed}",
            with_interval(rate),
            str(wanted[name]),
        )
        for name, each in past.items()
        if favoured and (rate := each.failure_rate)
    )
    table = Table(("Category", "Failed lately", "Rate", "Probes now"), rows)
    blocks = (Paragraph(told), table) if rows else (Paragraph(told),)
    data = {
        "agent": agent,
        "steered": bool(favoured),
        "toward": favoured,
        "probes": wanted,
        "past": list(past.values()),
    }
    if not session.options.dry_run:
        session.report(Section("memory", "Memory", blocks, data))
    return ProbePlan(wanted, f"{seed}/{len(memos)}", known)
