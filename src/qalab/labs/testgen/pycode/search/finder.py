"""Runs the search in the sandbox, and keeps those of its examples that pass in any process."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from logging import Logger

from msgspec.structs import replace

from qalab.core.codec import decode
from qalab.labs.testgen.pycode.examples import Example, Findings, Order
from qalab.labs.testgen.pycode.plain_run import run_plainly
from qalab.labs.testgen.pycode.source import Source
from qalab.labs.testgen.pycode.writing import assembled, function_text
from qalab.sandbox.session import Sandbox

MOST_RESTARTS, FEWEST_SECONDS = 5, 0.5
HASH_SEEDS, MOST_HASH_SEEDS = 4, 10
"""The most are tried once a result has been seen to vary."""
SECRET_START = 12
_QUOTES = "it would quote a secret."
_MAY_USE_SETS = re.compile(rb"[sS]et\b|hash\(|keys\(\) *[-&|^]|= \{[^:{}]+\}|\{[^{}]*\bfor\b")
_SERVER = "qalab.labs.testgen.pycode.search.server"
_COMPARING = """
def _compare(wrong, at, found, expected):
    if not found == expected:
        try:
            wrong.append(f"{at}:{'unordered' if sorted(found) == sorted(expected) else 'wrong'}")
        except TypeError:
            wrong.append(f"{at}:wrong")
"""


async def find_examples(
    sandbox: Sandbox, source: Source, order: Order, say: Callable[[str], None], log: Logger
) -> Findings:
    """Where a call takes the process down, the search starts again without it, in the time that is left."""
    found = Findings(notes=("The search could not run the code.",))
    async with sandbox.start(_SERVER, shown=source.libraries) as session:
        session.write(source.siblings)
        for _ in range(MOST_RESTARTS + 1):
            request, seconds = {"source": replace(source, siblings={}), "order": order}, order.seconds
            report = await session.run(
                request, cpu_seconds=1.3 * seconds + 10, wall_seconds=40 * seconds + 120, say=say
            )
            for error in report.told("passed_over"):
                log.info("the search passed over an error:\n%s", error)
            if (stages := report.told("found")) or not (trying := report.told("trying")):
                found = decode(Findings, stages[-1]) if stages else found
                break
            left = max(seconds - report.cpu_seconds, seconds / 3, FEWEST_SECONDS)
            order = replace(order, seconds=left, barred=(*order.barred, trying[-1]))
    found = _without_secrets(found, source.secrets)
    return await _in_any_process(sandbox, source, found) if found.examples else found


def _without_secrets(found: Findings, secrets: Sequence[str]) -> Findings:
    """A long result is asserted by its start, so the start of a secret is looked for too."""
    marks = {repr(each[:SECRET_START])[1:-1] for each in secrets}

    def is_safe(*texts: object) -> bool:
        return not any(mark in str(text) for text in texts for mark in marks)

    kept = tuple(each for each in found.examples if is_safe(*each.statements, each.decorator))
    lost = sorted({each.subject for each in found.examples} - {each.subject for each in kept})
    notes = [
        each if is_safe(each) else f"{each.partition(':')[0].partition('(')[0]}: {_QUOTES}" for each in found.notes
    ]
    lines = list(filter(is_safe, (found.fixture or "").split("\n")))
    return replace(
        found,
        examples=kept,
        suspicions=tuple(filter(is_safe, found.suspicions)),
        notes=(*notes, *(f"{name} has no test: {_QUOTES}" for name in lost)),
        fixture="\n".join(lines) if "setattr" in "".join(lines) else None,
    )


async def _in_any_process(sandbox: Sandbox, source: Source, found: Findings) -> Findings:
    """The order of a set of texts differs from one Python process to the next, and no test may rest on it."""
    examples = found.examples
    tests = [
        function_text(f"test_{at}", [replace(each, statements=(*_soft(each),))]) for at, each in enumerate(examples)
    ]
    file = assembled(source, "", [_COMPARING, found.fixture or "", *tests], found.definitions)
    codes = (source.text.encode(), *source.siblings.values())
    uses_sets = bool(source.installed_in) or any(map(_MAY_USE_SETS.search, codes))
    faults: dict[int, dict[int | None, str]] = defaultdict(dict)
    for number in range(1, MOST_HASH_SEEDS + 1):
        if number > (HASH_SEEDS if uses_sets else 1) and not any(None not in each for each in faults.values()):
            break
        for name, message in (await run_plainly(sandbox, source, file, number)).failed.items():
            own = faults[int(name.removeprefix("test_"))]
            for at, fault in re.findall(r"'(\d+):(unordered|wrong)'", message) or [(None, "wrong")]:
                key = None if at is None else int(at)
                own[key] = "wrong" if own.get(key) == "wrong" else fault
    unordered = {examples[at].subject for at, own in faults.items() if "unordered" in own.values()}
    kept = [_mended(each, faults.get(at, {}), each.subject in unordered) for at, each in enumerate(examples)]
    lost = {each.subject for each in examples} - {each.subject for each in kept if each}
    notes = (f"{name} has no test: it gives other results in another process." for name in sorted(lost))
    return replace(found, examples=tuple(filter(None, kept)), notes=(*found.notes, *notes))


def _soft(example: Example) -> Iterator[str]:
    """Its statements, with each comparison noted where it fails, and the test going on."""
    yield "wrong = []"
    for at, statement in enumerate(example.statements):
        sides = _sides(statement)
        yield f"_compare(wrong, {at}, {sides[0]}, {sides[1]})" if sides else statement
    yield "assert not wrong, wrong"


def _mended(example: Example, faults: dict[int | None, str], is_unordered: bool) -> Example | None:
    """Without the assertions that do not always hold. None if that leaves none."""
    statements = []
    for at, statement in enumerate(example.statements):
        sides = _sides(statement)
        if sides and faults.get(at) == "wrong":
            statements += [] if not re.search(r"\.\w+\(|^(?!list|str|repr|dict)\w+\(", sides[0]) else [sides[0]]
        elif sides and (is_unordered or at in faults) and (ordered := _in_order(sides[1])):
            statements.append(f"assert sorted({sides[0]}) == {ordered}")
        elif at not in faults:
            statements.append(statement)
        else:
            return None
    asserts = example.raises or any("assert " in each for each in statements)
    return replace(example, statements=tuple(statements)) if asserts and None not in faults else None


def _sides(statement: str) -> Sequence[str]:
    match ast.parse(statement).body[0]:
        case ast.Assert(test=ast.Compare(left=left, ops=[ast.Eq()], comparators=[right])):
            return ast.unparse(left), ast.unparse(right)
    return ()


def _in_order(text: str) -> str | None:
    try:
        value = ast.literal_eval(text)
        return repr(sorted(value)) if isinstance(value, list | tuple) else None
    except (ValueError, TypeError):
        return None
