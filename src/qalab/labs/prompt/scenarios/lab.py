"""The part of a `probe` run that follows its scored scenarios: the search, and the report of what was found."""

from __future__ import annotations

from collections.abc import Mapping

from msgspec.structs import replace

from qalab.core.case import Case
from qalab.core.plurals import plural
from qalab.core.protocols import Target
from qalab.core.spend import Spend
from qalab.core.suite import Suite
from qalab.labs.prompt.scenarios.catalog import Catalog
from qalab.labs.prompt.scenarios.findings import Played, findings_of
from qalab.labs.prompt.scenarios.report import findings_section, scenarios_section
from qalab.labs.prompt.scenarios.search import Search
from qalab.runs.session import RunSession
from qalab.runs.subrun import run_subrun

ROUNDS = 4
LEAST_ROUND = 2


def scored_count(catalog: Catalog, cases: int) -> int:
    """A quarter is kept for the search, unless the rules need more to be reached."""
    return min(cases, max(cases - cases // 4, catalog.least))


async def search_and_report(
    session: RunSession, suite: Suite, targets: Mapping[str, Target], catalog: Catalog, *, room: int, weak: list[str]
) -> tuple[list[str], list[Case]]:
    """Play up to `room` more scenarios. Returns the ids of their runs, and each finding's shortest case."""
    runtime, search, runs = session.runtime, Search(catalog.scenarios, weak), list[str]()
    for trial in session.store.trials(session.run_id):
        if trial.case.id in catalog.by_id:
            search.observe(Played(catalog.by_id[trial.case.id], trial, session.run_id))
    runtime.spend.pop("search", None)
    size = max(LEAST_ROUND, -(-room // ROUNDS))
    while room > 0 and not runtime.budget.stop and _is_affordable(session, min(size, room), search):
        if not (batch := {catalog.case(each).id: each for each in search.next_batch(min(size, room))}):
            break
        runtime.say(f"Searching with {plural(len(batch), 'more scenario')}.")
        further = replace(suite, cases=[catalog.case(each) for each in batch.values()], repeat=1)
        played = await run_subrun(session.with_options(repeat=None), f"search-{len(runs) + 1}", further, targets)
        runtime.charge("search", played.summary.spend.get("agent", Spend()))
        for trial in played.trials():
            search.observe(Played(batch[trial.case.id], trial, played.run.id))
        runs.append(played.run.id)
        room -= len(batch)
    found = findings_of(search.history)
    session.report(findings_section(found, session.run_id))
    session.report(scenarios_section(catalog.survey, search.history, session.run_id))
    session.save_totals()
    return runs, [catalog.case(each.shortest[0].scenario) for each in found]


def _is_affordable(session: RunSession, count: int, search: Search) -> bool:
    """At the calls that a scenario has taken so far, with half as many again to spare."""
    budget = session.runtime.budget
    return bool(search.history) and 1.5 * count * budget.calls / len(search.history) <= budget.calls_left
