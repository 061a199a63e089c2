"""Keeps what is sound in a model's draft: the tests that pass, assert something, and are not needless."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterable

from msgspec import Struct

from qalab.labs.testgen.pycode.claims import claims_of_test
from qalab.labs.testgen.pycode.examples import Claim, Suspicion
from qalab.labs.testgen.pycode.measurement import Flaw, Measurement, Mode
from qalab.labs.testgen.pycode.reading import introspection, named_tests, read_tests, redefined
from qalab.labs.testgen.pycode.running import Harness
from qalab.labs.testgen.pycode.source import Source, lines_of, parse
from qalab.labs.testgen.pycode.syntax import salvaged, syntax_flaws
from qalab.runtime.imports import imported, statement

FEWEST_KEPT = 3
_DISAGREEMENTS = ("AssertionError", "Failed")


class Sifted(Struct, frozen=True):
    """`sound` names the tests in `code`, and `claims` holds what each test of the draft says, kept or not."""

    code: str
    flaws: tuple[Flaw, ...]
    sound: tuple[str, ...]
    claims: dict[str, list[Claim]]
    passed: tuple[str, ...] = ()

    def suspicions(self, already: Collection[Suspicion]) -> list[Suspicion]:
        """The failed assertions that no suspicion so far accounts for."""
        calls = {each.call for each in already}
        return [
            Suspicion("model", flaw.where, "this test of its draft to pass", f"it fails: {flaw.detail}")
            for flaw in self.flaws
            if flaw.where and flaw.mode is Mode.FAILING and flaw.detail.startswith(_DISAGREEMENTS)
            if calls.isdisjoint(claim.call for claim in self.claims.get(function_of(flaw.where), ()))
        ]


async def sift(draft: str, source: Source, harness: Harness) -> Sifted:
    flaws, code = syntax_flaws(draft), salvaged(draft)
    if not parse(code).body:
        return Sifted("", tuple(flaws), (), {})
    flaws += read_tests(code, source).flaws
    tree = parse(code)
    claims = {name: claims_of_test(test, source.names) for name, test in named_tests(tree)}
    needless = [node for node in tree.body if redefined(node, tree, source) or _is_future(node)]
    needless += [test for _, test in named_tests(tree) if introspection(test)]
    # A model that forgets an import has still written the tests.
    opening = "\n".join(["import pytest", *source.opening(), ""])
    found = await harness.run(code := opening + _without(code, needless))
    flaws += found.flaws
    if made_up := {flaw.where for flaw in found.flaws if flaw.mode is Mode.HALLUCINATED_IMPORT}:
        wrong = [node for node in ast.walk(parse(code)) if any(statement(*pair) in made_up for pair in imported(node))]
        found = await harness.run(code := _without(code, wrong))
        flaws += found.flaws
    sound = _sound(found)
    passed = tuple(name for name in found.passed if function_of(name) in sound)
    return Sifted(only_tests(code, sound), tuple(dict.fromkeys(flaws)), sound, claims, passed)


async def needed_tests(sifted: Sifted, harness: Harness) -> list[str]:
    """Those that between them kill all the mutants that the lot kills. The harness must last have run this draft."""
    kills: dict[str, set[int]] = {name: set() for name in sifted.sound}
    for number, mutant in enumerate(harness.mutants if sifted.passed else ()):
        for name in await harness.killers(mutant, sifted.passed):
            kills[function_of(name)].add(number)
    for name in sorted(kills, key=lambda each: len(kills[each])):
        if len(kills) > FEWEST_KEPT and kills[name] <= {n for other in kills if other != name for n in kills[other]}:
            del kills[name]
    return list(kills)


def function_of(test: str) -> str:
    """Its name without the case of a parametrised test."""
    return test.partition("[")[0]


def only_tests(code: str, names: Collection[str]) -> str:
    """The file less its other tests. With none left, nothing else of it is needed."""
    tree = parse(code)
    tests = dict(named_tests(tree))
    gone: list[ast.AST] = [test for name, test in tests.items() if name not in names]
    for node in tree.body:
        if isinstance(node, ast.ClassDef) and (own := [test for _, test in named_tests(node)]):
            gone += [node] if all(test in gone for test in own) else []
        if isinstance(node, ast.ClassDef) and any(
            getattr(each, "name", "") in map(ast.unparse, node.bases) for each in gone
        ):
            gone.append(node)
    return _without(code, gone) if names else ""


def _sound(found: Measurement) -> tuple[str, ...]:
    faulty = {function_of(flaw.where) for flaw in found.flaws if flaw.where}
    return tuple(name for name in found.reading.real if name in set(map(function_of, found.passed)) - faulty)


def _is_future(node: ast.AST) -> bool:
    return isinstance(node, ast.ImportFrom) and node.module == "__future__"


def _without(code: str, nodes: Iterable[ast.AST]) -> str:
    gone = {line for node in nodes if isinstance(node, ast.stmt) for line in lines_of(node)}
    return salvaged("\n".join(line for number, line in enumerate(code.split("\n"), 1) if number not in gone))
