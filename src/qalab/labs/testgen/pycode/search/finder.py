"""Runs the search in the sandbox, for each function of a source."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import groupby

from msgspec.structs import replace

from qalab.core.codec import decode
from qalab.labs.testgen.pycode.examples import Claim, Example, Findings
from qalab.labs.testgen.pycode.source import Source
from qalab.sandbox.session import Sandbox

SECONDS_A_FUNCTION, SECONDS_IN_ALL, FEWEST_SECONDS = 6.0, 40.0, 1.5
"""Of processor time. Most searches run out of things to try long before."""
HASH_SEEDS, MOST_HASH_SEEDS = 4, 14
"""The most are tried once a result has been seen to vary."""
_MAY_USE_SETS = re.compile(r"set\b|hash\(|keys\(\)|\{[^:{}]+\}|\{[^{}]*\bfor\b")
_SERVER = "qalab.labs.testgen.pycode.search.server"


async def find_examples(sandbox: Sandbox, source: Source, claims: Sequence[Claim]) -> Findings:
    """Only for plain functions: what a method needs of its object is for a model to say."""
    names = source.plain_functions()
    seconds = max(min(SECONDS_A_FUNCTION, SECONDS_IN_ALL / max(len(names), 1)), FEWEST_SECONDS)
    classes = [name for name in source.names if name not in names]
    found = Findings(notes=tuple(f"{name} is a class, which only a model writes tests for." for name in classes))
    async with sandbox.start(_SERVER) as session:
        session.write(source.siblings)
        for name in names:
            own = [claim for claim in claims if claim.function == name]
            request = {"source": _only(source, name), "claims": own, "seconds": seconds}
            report = await session.run(request, cpu_seconds=2 * seconds + 5, wall_seconds=20 * seconds + 30)
            stages = report.told("found") or [{"notes": [f"The search could not run {name}."]}]
            found += decode(Findings, stages[-1])
    if found.examples and any(map(_MAY_USE_SETS.search, (source.text, *source.siblings.values()))):
        return replace(found, examples=await _in_any_order(sandbox, source, found.examples))
    return found


def _only(source: Source, name: str) -> Source:
    return replace(source, names=(name,), siblings={})


async def _in_any_order(sandbox: Sandbox, source: Source, examples: Sequence[Example]) -> tuple[Example, ...]:
    """The order of a set of texts differs from one Python process to the next, and no test may rest on it."""
    groups = {name: [*group] for name, group in groupby(examples, lambda each: each.function)}
    seen: dict[str, set[tuple[str, str]]] = {each.call: set() for each in examples}
    for seed in range(MOST_HASH_SEEDS):
        if seed == HASH_SEEDS and all(len(results) == 1 for results in seen.values()):
            break
        async with sandbox.start(_SERVER, seed) as session:
            session.write(source.siblings)
            for name, group in groups.items():
                request = {"source": _only(source, name), "calls": [(each.call, each.imports) for each in group]}
                report = await session.run(request, cpu_seconds=10, wall_seconds=60)
                for call, shown, ordered in report.told("replayed"):
                    seen[call].add((shown, ordered))
    kept: list[Example] = []
    for group in groups.values():
        is_unordered = any(len(seen[each.call]) > 1 for each in group)
        for each in group:
            ordered = {text for _, text in seen[each.call]}
            if is_unordered and len(ordered) == 1 and each.effect == "returns" and each.expected.startswith("["):
                kept.append(replace(each, frame=f"sorted({each.frame})", expected=ordered.pop()))
            elif len(seen[each.call]) == 1:
                kept.append(each)
    return tuple(kept)
