"""The assertions and transforms that are the user's own code."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from numbers import Real
from typing import Any

from qalab.checks.custom import is_flag
from qalab.core.codec import parse
from qalab.core.errors import ConfigError
from qalab.core.subject import Subject
from qalab.core.verdict import Finding, Outcome
from qalab.importers.promptfoo.checks.native import Assertion, base_type
from qalab.language.matching import excerpt
from qalab.runtime.scripts import Scripts, script_file

MAX_INLINE_SECONDS = 10
NODE_PROCESSES = 4


async def run_code(code: str, name: str, output: Any, assertion: Assertion, subject: Subject, python: bool) -> Any:
    """`name` is the function of a Python file that names none."""
    resources, case = subject.resources, subject.case
    if Scripts not in resources.memo:
        resources.memo[Scripts] = Scripts(resources.folder, NODE_PROCESSES)
    scripts: Scripts = resources.memo[Scripts]
    context = {
        "prompt": subject.exchanges[-1].input,
        "vars": case.scene.vars,
        "test": {"description": case.id, "vars": case.scene.vars, "metadata": case.metadata},
        "config": assertion.get("config", {}),
        "provider": {"label": subject.variant.name},
        "providerResponse": {"output": output},
    }
    seconds = resources.timeout if script_file(code) else min(resources.timeout, MAX_INLINE_SECONDS)
    try:
        async with scripts.places, asyncio.timeout(seconds):
            return await scripts.run(code, name, {"output": output, "context": context}, python=python)
    except TimeoutError:
        raise ConfigError(f"the code ran past its limit of {seconds:g} s") from None


async def judge_by_code(assertion: Assertion, output: Any, subject: Subject) -> Finding:
    is_python, threshold = base_type(assertion) == "python", assertion.get("threshold")
    result = await run_code(str(assertion["value"]), "get_assert", output, assertion, subject, is_python)
    if is_python and isinstance(result, str):
        with suppress(ValueError):
            result = parse(result if result.startswith("{") else result.lower())
    result = vars(result) if hasattr(result, "pass_") else result
    returned = f"{base_type(assertion)} {excerpt(str(assertion['value']))} returned {result!r:.80}"
    reason, held, score = returned, result, None
    if isinstance(result, Mapping):
        reason = str(result.get("reason") or reason)
        held, score = result.get("pass", result.get("pass_")), result.get("score")
        if is_python and held and isinstance(score, Real) and threshold is not None:
            held = score >= threshold
    elif isinstance(result, Real) and not isinstance(result, bool):
        held, score = float(result) > 0 if threshold is None else result >= threshold, result
    if not is_flag(held):
        raise ConfigError(f"{returned}; expected true, false, a number, or a mapping with 'pass'")
    return Finding(Outcome.of(held), reason, score=float(score) if isinstance(score, Real) else None)
