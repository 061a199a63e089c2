"""Runs several suites as one command: one after another, under one budget."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from qalab.commands.discover import suite_files
from qalab.config.files import file_name, is_file, seen_from
from qalab.core.errors import Cause, ConfigError
from qalab.core.suite import NO_LAB, Run, Suite
from qalab.core.verdict import Outcome
from qalab.reports.lookup import LATEST, find_result
from qalab.reports.result import Result
from qalab.runs.baseline import as_baseline
from qalab.runs.execute import check_model_is_used, prepare_suite, run_loaded
from qalab.runs.selection import own_filters
from qalab.runs.session import Invocation, new_run_id
from qalab.runtime.budget import Budget
from qalab.store.database import Store

EACH_SUITE = "{suite}"
"""In the name of a file, it stands for each suite's name."""


class Planned(Struct, frozen=True):
    """A `suite` that is loaded from `path`, and the `invocation` with its own share of the options."""

    path: Path
    suite: Suite
    invocation: Invocation

    def filled(self, name: str) -> str:
        return for_suite(name, self.suite.name)


def for_suite(name: str, suite: str) -> str:
    return name.replace(EACH_SUITE, file_name(suite))


def plan_suites(invocation: Invocation, paths: Sequence[Path]) -> list[Planned]:
    """Load them all, so that a fault in the last is found before the first is paid for."""
    invocation = dataclasses.replace(invocation, is_of_several=True)
    options, files = invocation.options, {os.path.realpath(file): file for file in _files(paths)}
    planned = [Planned(file, prepare_suite(file, options, invocation.settings), invocation) for file in files.values()]
    if options.uses_recordings:
        check_names_differ([(each.path, each.suite.name) for each in planned], "recordings")
    _check_model(planned)
    if options.ids or options.tags:
        planned = _filtered(planned)
    if options.only_failed or options.continues:
        planned = _after_earlier_runs(planned)
    if options.baseline is not None and (baseline := os.fspath(options.baseline)) != LATEST:
        planned = _with_baselines(planned, baseline)
    return list(map(_as_one_of_several, planned)) if len(planned) > 1 else planned


async def run_planned(planned: Sequence[Planned], ended: Callable[[Planned, Result | ConfigError], None]) -> None:
    """One suite's fault of configuration, or its dead server, does not stop the others."""
    options = planned[0].invocation.options
    budget = Budget(options.max_calls, options.max_cost)
    for each in planned:
        if not (budget.stop and budget.stop.cause is Cause.BUDGET_SPENT):
            budget.go_on()
        try:
            invocation = dataclasses.replace(each.invocation, run_id=new_run_id())
            result = await run_loaded(invocation, each.path, each.suite, budget)
        except ConfigError as error:
            ended(each, error)
        else:
            ended(each, result)


def check_names_differ(suites: Sequence[tuple[Path, str]], what: str) -> None:
    seen: dict[str, Path] = {}
    for path, name in suites:
        if (other := seen.setdefault(name, path)) != path:
            raise ConfigError(
                f"{other} and {path} are both named {name!r}, so they would share their {what}. Give one a 'name'"
            )


def _files(paths: Sequence[Path]) -> Iterator[Path]:
    if not paths:
        raise ConfigError("no suite was named, so nothing would be checked")
    for path in paths:
        if not (found := list(suite_files(path)) if path.is_dir() else [path]):
            raise ConfigError("this folder holds no suite, so nothing would be checked", path)
        yield from found


def _with_options(planned: Planned, **changes: object) -> Planned:
    return replace(planned, invocation=planned.invocation.with_options(**changes))


def _check_model(planned: Sequence[Planned]) -> None:
    """It is enough that one suite takes it."""
    for each in planned:
        try:
            return check_model_is_used(each.invocation, each.suite)
        except ConfigError:
            if each is planned[-1]:
                raise
    return None


def _filtered(planned: Sequence[Planned]) -> list[Planned]:
    filters = own_filters([each.suite for each in planned], planned[0].invocation.options)
    pairs = zip(planned, filters, strict=True)
    return [_with_options(each, ids=own[0], tags=own[1]) for each, own in pairs if own]


def _after_earlier_runs(planned: Sequence[Planned]) -> list[Planned]:
    invocation, kept, begun_at = planned[0].invocation, list[Planned](), ""
    with closing(Store(invocation.home, create=False)) as store:
        for each in planned:
            last = store.latest_run_of(NO_LAB, seen_from(invocation.home.resolve().parent, each.path))
            if invocation.options.only_failed and not (last and _is_due(store, last, invocation)):
                continue
            if last and last.started_at < begun_at:
                # The command broke off before this suite, whose last run is of an earlier one, and says nothing now.
                kept.append(_with_options(each, resume=False, retry_inconclusive=False))
            else:
                kept.append(each)
                begun_at = last.started_at if last else begun_at
    if not kept:
        raise ConfigError("no case failed in these suites' last runs, so there is nothing to run")
    return kept


def _is_due(store: Store, last: Run, invocation: Invocation) -> bool:
    is_unfinished = invocation.options.continues and last.is_partial
    return is_unfinished or any(card.outcome is Outcome.FAIL for card in store.scorecards(last.id))


def _with_baselines(planned: Sequence[Planned], baseline: str) -> list[Planned]:
    if len(planned) > 1 and EACH_SUITE not in baseline:
        raise ConfigError(
            f"each suite needs its own baseline. Give latest, or a name such as baselines/{EACH_SUITE}.json"
        )
    check_names_differ([(each.path, each.suite.name) for each in planned], "baseline")
    for each in planned:
        if EACH_SUITE in baseline and "," not in baseline and not is_file(Path(each.filled(baseline))):
            raise ConfigError(
                f"its baseline, {each.filled(baseline)}, is missing. --save-baseline writes it", each.path
            )
        as_baseline(find_result(each.invocation.home, each.filled(baseline)), each.suite.name, each.suite.variants)
    return [_with_options(each, baseline=each.filled(baseline)) for each in planned]


def _as_one_of_several(planned: Planned) -> Planned:
    """A price or a cap may be for another suite's model. As the suite's own, one that it does not use is only noted."""
    suite = replace(planned.suite, limits=planned.invocation.options.limits.over(planned.suite.limits))
    return _with_options(replace(planned, suite=suite), prices={}, max_per_host={})
