"""Runs the cases that a user wrote."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from qalab.core.errors import ConfigError
from qalab.core.suite import Suite, Traits
from qalab.labs.bench import Bench
from qalab.labs.execution import execute, rehearse
from qalab.labs.options import Options
from qalab.models.registry import default_model
from qalab.reports.result import Result
from qalab.runtime.settings import Settings
from qalab.suites.loader import load_suite
from qalab.suites.targets import open_targets

if TYPE_CHECKING:
    from qalab.reports.estimate import Estimate

OF_A_SUITE = Traits(blames_agent=True)


def prepare_suite(path: Path, options: Options, settings: Settings) -> Suite:
    """The suite as it would run under these options."""
    suite = load_suite(path, options.model, default_model(settings))
    suite = replace(suite, repeat=options.repeat or suite.repeat)
    if suite.repeat > 1 and suite.variants[0].kind == "recorded":
        raise ConfigError("a recording cannot be repeated. Give its repeats as rows that differ in 'repeat'", path)
    return suite


async def run_suite(bench: Bench, path: Path) -> Result:
    suite = prepare_suite(path, bench.options, bench.settings)
    async with bench.opened("run", path, suite.limits, OF_A_SUITE) as runtime:
        targets = {} if bench.options.temporal else await open_targets(suite, runtime)
        await execute(bench, suite, targets)
    return bench.result()


async def rehearse_suite(bench: Bench, path: Path) -> Estimate:
    suite = prepare_suite(path, bench.options, bench.settings)
    async with bench.opened("run", path, suite.limits):
        return rehearse(bench, suite)
