"""Lists, retires and exports the entries of the regression set."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from qalab.config.files import check_unused
from qalab.core.case import Case
from qalab.core.errors import ConfigError, unknown
from qalab.history.trends import check_agent, remembered
from qalab.store.memory import Regression
from qalab.suites.writer import save_cases


def regression_set(home: Path, agent: str | None = None, *, retired: bool = False) -> list[Regression]:
    """Oldest first; with `retired`, those too."""
    with remembered(home) as memory:
        entries = memory.regressions(agent)
        if agent is not None and not entries:
            check_agent(agent, memory.memos())
    return [entry for entry in entries if retired or not entry.retired]


def retire(home: Path, ids: Iterable[str], agent: str | None = None, *, undo: bool = False) -> list[Regression]:
    """All of them or none. A retired entry is not asked, exported or added again."""
    entries, chosen = regression_set(home, agent, retired=True), list[Regression]()
    for name in dict.fromkeys(ids):
        if not (found := [entry for entry in entries if entry.case.id == name]):
            raise ConfigError(
                unknown("entry", name, [each.case.id for each in entries] or ["(the set is empty)"])[:300]
            )
        chosen += _of_one_agent(found)
    with remembered(home) as memory:
        memory.update(replace(entry, retired=not undo) for entry in chosen)
    return chosen


def export(home: Path, path: Path, agent: str | None = None) -> list[Case]:
    """Write one agent's set as a case file."""
    if not (entries := _of_one_agent(regression_set(home, agent))):
        raise ConfigError("the regression set is empty, so there is nothing to export")
    check_unused(path)
    cases = [replace(entry.case, metadata={"failed_in": entry.run}) for entry in entries]
    save_cases(cases, path)
    return cases


def _of_one_agent(entries: list[Regression]) -> list[Regression]:
    if len(agents := sorted({entry.agent for entry in entries})) > 1:
        raise ConfigError(f"that covers several agents ({', '.join(agents)}). Choose one with --agent NAME")
    return entries
