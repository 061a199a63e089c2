"""What an agent's past runs add up to: its trend, and its failure rate in each category."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from qalab.analysis.intervals import Rate, is_most, pass_rate, wilson
from qalab.config.settings import Settings
from qalab.core.errors import ConfigError, unknown
from qalab.core.protocols import Progress
from qalab.core.suite import NO_LAB
from qalab.history.sync import recall
from qalab.phoenix.place import ENDPOINT
from qalab.store.database import Store
from qalab.store.memory import VARIANTS, Memo, Memory

_COMPARED = {"cases": "cases_hash", "agent": "agent_hash", "judge": "judge"}


class Insight(Struct, frozen=True):
    """`failure_rate` is over the decided trials, and None when there are none."""

    category: str
    passed: int
    failed: int
    inconclusive: int
    failure_rate: Rate | None


class Point(Struct, frozen=True):
    """A run in its agent's history. `changed` names what differs from the last run on the trend, such as its cases.

    `apart` says why it is off the trend itself, if it is.
    """

    run: str
    agent: str
    lab: str
    started_at: str
    status: str
    commit: str | None
    cases: int
    passed: int
    failed: int
    inconclusive: int
    pass_rate: Rate | None
    changed: tuple[str, ...]
    apart: str | None = None


@contextmanager
def remembered(home: Path) -> Iterator[Memory]:
    """Asking makes no store where there is none."""
    with closing(Store(home, create=False)) as store:
        yield Memory(store)


async def recalled_home(settings: Settings, progress: Progress, agent: str | None = None) -> Path:
    """The store's folder, once a store that knows nothing of the agent has asked Phoenix."""
    with closing(Store(settings.home, create=bool(settings.get(ENDPOINT)))) as store:
        await recall(settings, progress, store, agent)
    return settings.home


def read_memos(home: Path, agent: str | None = None) -> list[Memo]:
    """Raises ConfigError for an agent that has no run."""
    with remembered(home) as memory:
        memos = memory.memos()
    check_agent(agent, memos)
    return [memo for memo in memos if agent in (None, memo.agent)]


def check_agent(agent: str | None, memos: Sequence[Memo]) -> None:
    names = {memo.agent for memo in memos}
    if agent is not None and agent not in names:
        raise ConfigError(unknown("agent", agent, names or ["(none has a run yet)"]))


def by_agent(memos: Sequence[Memo]) -> dict[str, list[Memo]]:
    agents: dict[str, list[Memo]] = {}
    for memo in memos:
        agents.setdefault(memo.agent, []).append(memo)
    return agents


def insights(memos: Sequence[Memo], enough: float = float("inf")) -> list[Insight]:
    """The weakest category first. Going back from the newest run, each stops once it has `enough` decided trials."""
    totals: dict[str, tuple[int, int, int]] = {}
    for memo in reversed(memos):
        if not memo.teaches:
            continue
        has_score = _has_score(memo)
        for category, counts in memo.categories.items():
            # What a mostly inconclusive run did decide is no fair sample.
            more = counts if has_score else (0, 0, sum(counts))
            passed, failed, inconclusive = totals.get(category, (0, 0, 0))
            if passed + failed < enough:
                totals[category] = (passed + more[0], failed + more[1], inconclusive + more[2])
    found = [_insight(category, *counts) for category, counts in totals.items()]
    return sorted(found, key=lambda each: -each.failure_rate.value if each.failure_rate else 1)


def _has_score(memo: Memo) -> bool:
    passed, _, inconclusive = memo.counts
    return not is_most(inconclusive, sum(memo.counts)) and memo.unjudged <= passed


def _insight(category: str, passed: int, failed: int, inconclusive: int) -> Insight:
    decided = passed + failed
    rate = wilson(failed / decided, decided) if decided else None
    return Insight(category=category, passed=passed, failed=failed, inconclusive=inconclusive, failure_rate=rate)


def weak_categories(memos: Sequence[Memo]) -> list[Insight]:
    """Over an agent's probes, or else in its suite's last whole run: the same cases again are no further evidence."""
    whole = [replace(memo, teaches=True) for memo in memos if memo.lab == NO_LAB and memo.apart in (None, VARIANTS)]
    return insights(memos) or insights(whole[-1:])


def history(memos: Sequence[Memo]) -> list[Point]:
    """Oldest first."""
    points, last = [], dict[str, Memo]()
    for memo in memos:
        before = last.get(memo.agent, memo)
        if not memo.apart:
            last[memo.agent] = memo
        tallies = [(passes, decided) for passes, decided, cases in memo.tallies for _ in range(cases)]
        passed, failed, inconclusive = memo.counts
        point = Point(
            run=memo.run,
            agent=memo.agent,
            lab=memo.lab,
            started_at=memo.started_at,
            status=memo.status,
            commit=memo.commit,
            cases=len(tallies),
            passed=passed,
            failed=failed,
            inconclusive=inconclusive,
            pass_rate=pass_rate(tallies, inconclusive=inconclusive, unjudged=memo.unjudged),
            changed=_changes(before, memo),
            apart=memo.apart,
        )
        points.append(point)
    return points


def _changes(before: Memo, memo: Memo) -> tuple[str, ...]:
    names = [name for name, part in _COMPARED.items() if getattr(memo, part) != getattr(before, part)]
    names += [name for name, value in memo.code_hashes.items() if before.code_hashes.get(name, value) != value]
    if "cases" in names and "checks" in names:  # Other cases bring other checks.
        names.remove("checks")
    return tuple(dict.fromkeys(names))
