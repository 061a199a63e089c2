"""Picks some of a suite's cases: by id, by tag, or those that failed last time."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase

from msgspec.structs import replace

from qalab.core.errors import ConfigError, unknown
from qalab.core.suite import Run, Suite
from qalab.core.verdict import Outcome
from qalab.runs.options import Options
from qalab.store.database import Store
from qalab.suites.spool import Spool

_NONE_CHOSEN = "no case meets all of the filters, so nothing would be checked"


def chosen_ids(suite: Suite, options: Options, store: Store, last: Run | None) -> set[str] | None:
    """None for all. A run that is continued keeps its own choice."""
    if last and options.continues:
        kept = recall_choice(store, last)
        # Narrowing a run would take its failures out of its result.
        if (options.ids or options.tags) and not (kept and kept <= _by_name(suite, options)):
            raise ConfigError(f"the run {last.id} goes on with its own cases, which these filters do not all choose")
        if options.only_failed and kept is None:
            raise ConfigError(f"the run {last.id} goes on with all its cases. --only-failed starts a run of its own")
        return kept
    chosen = _by_name(suite, options) if options.ids or options.tags else None
    if options.only_failed:
        failed = _failed(suite, store, last)
        chosen = failed if chosen is None else chosen & failed
    if chosen is not None and not chosen:
        raise ConfigError(_NONE_CHOSEN)
    return chosen


def own_filters(suites: Sequence[Suite], options: Options) -> list[tuple[list[str], list[str]] | None]:
    """Each suite's share of the ids and tags, or None if they choose none of its cases. Each must match somewhere."""
    tagged = [{case.id: case.tags for case in suite.cases} for suite in suites]
    everywhere: dict[str, tuple[str, ...]] = {}
    for tags_of in tagged:
        everywhere |= {name: (*everywhere.get(name, ()), *tags) for name, tags in tags_of.items()}
    _matching(everywhere, options.ids, options.tags)

    def own(tags_of: Mapping[str, tuple[str, ...]]) -> tuple[list[str], list[str]] | None:
        ids = [pattern for pattern in options.ids if _named(tags_of, pattern)]
        tags = [tag for tag in options.tags if any(tag in each for each in tags_of.values())]
        is_met = bool(ids) == bool(options.ids) and bool(tags) == bool(options.tags)
        return (ids, tags) if is_met and _matching(tags_of, ids, tags) else None

    if not any(shares := list(map(own, tagged))):
        raise ConfigError(_NONE_CHOSEN)
    return shares


def _by_name(suite: Suite, options: Options) -> set[str]:
    return _matching({case.id: case.tags for case in suite.cases}, options.ids, options.tags)


def _named(names: Collection[str], pattern: str) -> list[str]:
    return [pattern] if pattern in names else [name for name in names if fnmatchcase(name, pattern)]


def _matching(tags_of: Mapping[str, tuple[str, ...]], ids: Sequence[str], wanted: Sequence[str]) -> set[str]:
    matched: set[str] = set() if ids else set(tags_of)
    for pattern in ids:
        if not (found := _named(tags_of, pattern)):
            raise ConfigError(unknown("case id", pattern, list(tags_of)[:1000])[:300])
        matched.update(found)
    known = {tag for tags in tags_of.values() for tag in tags}
    for tag in wanted:
        if tag not in known:
            raise ConfigError(unknown("tag", tag, known or ["(no case has a tag)"]))
    return {name for name in matched if not wanted or not set(wanted).isdisjoint(tags_of[name])}


def _failed(suite: Suite, store: Store, last: Run | None) -> set[str]:
    if last is None:
        raise ConfigError("this suite has no earlier run to take the failed cases from")
    cards = [(card.case, card.case_hash) for card in store.scorecards(last.id) if card.outcome is Outcome.FAIL]
    if not cards:
        raise ConfigError(f"no case failed in the last run ({last.id}), so there is nothing to run")
    # By content first, so that renumbering the cases picks no wrong one; by id for those that were edited since.
    hashes = {case.id: case.content_hash for case in suite.cases}
    present, failed = set(hashes.values()), {content for _, content in cards}
    same = {name for name, content in cards if hashes.get(name) == content}
    moved = failed - {hashes[name] for name in same}
    edited = {name for name, content in cards if content not in present and name in hashes}
    return same | edited | {name for name, content in hashes.items() if content in moved}


def narrowed(suite: Suite, ids: Collection[str]) -> Suite:
    """A critical tag that none of these cases has is no rule for them."""
    cases = Spool(case for case in suite.cases if case.id in ids)
    if not len(cases):
        raise ConfigError("none of the cases of that run is in the suite any more")
    tags = {tag for case in cases for tag in case.tags}
    critical = tuple(tag for tag in suite.gate.critical_tags if tag in tags)
    return replace(suite, cases=cases, gate=replace(suite.gate, critical_tags=critical))


def remember_choice(store: Store, run_id: str, ids: set[str] | None) -> None:
    store.save_state(run_id, "choice", sorted(ids or ()))


def recall_choice(store: Store, run: Run) -> set[str] | None:
    return set(store.state(run.id, "choice") or ()) or None
