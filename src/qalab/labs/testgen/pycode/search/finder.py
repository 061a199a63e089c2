"""Runs the search in the sandbox, and keeps those of its examples that pass in any process."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from logging import Logger

from msgspec.structs import replace

from qalab.core.codec import decode
from qalab.labs.testgen.pycode.examples import Example, Findings, Order
from qalab.labs.testgen.pycode.plain_run import PlainRun, run_plainly
from qalab.labs.testgen.pycode.private import quotes_secret, with_other_secrets
from qalab.labs.testgen.pycode.source import Source
from qalab.labs.testgen.pycode.writing import assembled, function_text
from qalab.sandbox.session import Sandbox

MOST_RESTARTS, FEWEST_SECONDS = 5, 0.5
HASH_SEEDS, MOST_HASH_SEEDS = 4, 10
"""The most are tried once a result has been seen to vary."""
_QUOTES = "it would quote a secret."
_MAY_USE_SETS = re.compile(rb"[sS]et\b|hash\(|keys\(\) *[-&|^]|= \{[^:{}]+\}|\{[^{}]*\bfor\b")
_MAY_HAVE_EFFECT = re.compile(r"\.\w+\(|^(?!list|str|repr|dict)\w+\(")
_SERVER = "qalab.labs.testgen.pycode.search.server"
_COMPARING = """
def _compare(wrong, at, found, expected):
    if not found == expected:
        try:
            wrong.append(f"{at}:{'unordered' if sorted(found) == sorted(expected) else 'wrong'}")
        except TypeError:
            wrong.append(f"{at}:wrong")
"""

_Faults = dict[int, dict[int | None, str]]
"""By example and statement: "unordered" or "wrong". The statement is None where the whole example failed."""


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
    found = _without_secrets(found, source)
    if found.examples and source.secrets:
        found = await _for_any_secret(sandbox, source, found)
    return await _in_any_process(sandbox, source, found) if found.examples else found


def _without_secrets(found: Findings, source: Source) -> Findings:
    def is_safe(*texts: object) -> bool:
        return not quotes_secret(source, *texts)

    kept = tuple(each for each in found.examples if is_safe(*each.statements, each.decorator))
    notes = [
        each if is_safe(each) else f"{each.partition(':')[0].partition('(')[0]}: {_QUOTES}" for each in found.notes
    ]
    lines = list(filter(is_safe, (found.fixture or "").split("\n")))
    fixture = "\n".join(lines) if "setattr" in "".join(lines) else None
    found = replace(found, suspicions=tuple(filter(is_safe, found.suspicions)), notes=tuple(notes), fixture=fixture)
    return _keeping(found, kept, _QUOTES)


async def _for_any_secret(sandbox: Sandbox, source: Source, found: Findings) -> Findings:
    """No test may pin a value that is computed from a secret, such as a signature."""
    run = await run_plainly(sandbox, with_other_secrets(source), _checking_file(source, found), 1)
    faults: _Faults = {
        at: {None: "wrong"} for at in range(len(found.examples)) if f"test_{at}" not in run.ended | run.failed.keys()
    }
    _note_faults(run, faults)
    names = {found.examples[at].subject for at in faults}
    suspicions = (
        replace(each, found="it gives another result") if names.intersection(re.findall(r"\w+", each.call)) else each
        for each in found.suspicions
    )
    found = replace(found, suspicions=tuple(suspicions))
    return _without_faults(found, faults, "its result may be computed from a secret.")


async def _in_any_process(sandbox: Sandbox, source: Source, found: Findings) -> Findings:
    """The order of a set of texts differs from one Python process to the next, and no test may rest on it."""
    file, codes = _checking_file(source, found), (source.text.encode(), *source.siblings.values())
    uses_sets = bool(source.installed_in) or any(map(_MAY_USE_SETS.search, codes))
    faults: _Faults = {}
    for number in range(1, MOST_HASH_SEEDS + 1):
        if number > (HASH_SEEDS if uses_sets else 1) and not any(None not in each for each in faults.values()):
            break
        _note_faults(await run_plainly(sandbox, source, file, number), faults)
    return _without_faults(found, faults, "it gives other results in another process.")


def _checking_file(source: Source, found: Findings) -> str:
    """A test for each example, whose message lists every comparison of it that fails."""
    tests = [
        function_text(f"test_{at}", [replace(each, statements=(*_soft(each),))])
        for at, each in enumerate(found.examples)
    ]
    return assembled(source, "", [_COMPARING, found.fixture or "", *tests], found.definitions)


def _note_faults(run: PlainRun, faults: _Faults) -> None:
    for name, message in run.failed.items():
        own = faults.setdefault(int(name.removeprefix("test_")), {})
        for at, fault in re.findall(r"'(\d+):(unordered|wrong)'", message) or [(None, "wrong")]:
            key = None if at is None else int(at)
            own[key] = "wrong" if own.get(key) == "wrong" else fault


def _without_faults(found: Findings, faults: _Faults, why: str) -> Findings:
    examples = found.examples
    unordered = {examples[at].subject for at, own in faults.items() if "unordered" in own.values()}
    kept = (_mended(each, faults.get(at, {}), each.subject in unordered) for at, each in enumerate(examples))
    return _keeping(found, tuple(filter(None, kept)), why)


def _keeping(found: Findings, examples: tuple[Example, ...], why: str) -> Findings:
    """With a note for each subject that is left with no example."""
    lost = sorted({each.subject for each in found.examples} - {each.subject for each in examples})
    return replace(found, examples=examples, notes=(*found.notes, *(f"{name} has no test: {why}" for name in lost)))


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
            if _MAY_HAVE_EFFECT.search(sides[0]):  # Later statements may rest on it.
                statements.append(sides[0])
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
