"""Holds the code to what a docstring or a model says of one call."""

from __future__ import annotations

import math
from types import ModuleType
from typing import Any

from msgspec.structs import replace

from qalab.labs.testgen.pycode.examples import Claim, Suspicion
from qalab.labs.testgen.pycode.loading import describe
from qalab.labs.testgen.pycode.search.exploring import Explorer
from qalab.labs.testgen.pycode.search.playing import Player
from qalab.labs.testgen.pycode.search.seeds import SeedReader

TOLERANCE = 1e-5


def weigh_claim(
    claim: Claim, seeds: SeedReader, explorer: Explorer, player: Player, module: ModuleType
) -> Suspicion | None:
    """Takes the claim's input as a seed, and tells if the function does not do as it says."""
    try:
        program = seeds.call(claim.call, is_trusted=claim.by == "docstring")
        played = player.play(program, player.write(program, player.script()))
    except Exception:  # It names something of its test's own, or does not fit the function.
        return None
    run, (frame, value) = played.run, played.results[0] if played.results else (player.runner.last_frame, None)
    try:
        expected = eval(claim.expected or "", dict(vars(module)))
    except Exception:
        expected = claim
    is_unfit = claim.by == "model" and isinstance(run.error, TypeError | AttributeError)
    is_prose = isinstance(expected, type) and not claim.raises  # As in "f() -> int".
    touched = run.touched
    depends = touched.refusal or touched.varies or touched.paths or touched.environment
    is_undecidable = expected is claim or run.hangs or is_unfit or is_prose or depends
    if claim.is_tested or is_undecidable or _only_changes(value, run.error, expected):
        explorer.attempt(program, claim if claim.is_tested else None)
        return None
    if _agrees(run.error, value, expected, raises=claim.raises):
        explorer.attempt(program, claim)
        return None
    if claim.by == "docstring":
        explorer.forbid(program)
    else:
        explorer.attempt(program, replace(claim, is_disputed=True))
    found = f"it raises {describe(run.error)}" if run.error else f"it gives {value!r:.200}"
    return Suspicion(claim.by, frame.format(claim.call), str(claim.expected), found, claim.raises)


def _only_changes(value: Any, error: BaseException | None, expected: Any) -> bool:
    """A function that returns nothing was said to give what it prints, or what it makes of its argument."""
    return value is None and not error and isinstance(expected, list | dict | set)


def _agrees(error: BaseException | None, value: Any, expected: Any, *, raises: bool) -> bool:
    if raises:
        return isinstance(expected, type | tuple) and isinstance(error, expected)
    return not error and (_is_close(value, expected) or repr(value) == repr(expected))


def _is_close(first: Any, second: Any) -> bool:
    """As `==`, but for rounding in floats."""
    try:
        if first == second:
            return True
        if isinstance(first, float) or isinstance(second, float):
            return math.isclose(first, second, rel_tol=TOLERANCE, abs_tol=1e-11)
        if type(first) is type(second) is dict:
            return first.keys() == second.keys() and all(_is_close(first[key], second[key]) for key in first)
        is_alike = type(first) is type(second) and isinstance(first, list | tuple) and len(first) == len(second)
        return is_alike and all(map(_is_close, first, second))
    except Exception:  # Any class can define its own equality.
        return False
