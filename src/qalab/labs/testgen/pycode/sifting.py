"""Keeps what is sound in a model's draft: the tests that pass, assert something, and are not needless."""

from __future__ import annotations

import ast
import doctest
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from qalab.labs.testgen.pycode.examples import Claim, Suspicion, Voice
from qalab.labs.testgen.pycode.measurement import Flaw, Measurement, Mode
from qalab.labs.testgen.pycode.reading import introspection, named_tests, read_tests, redefined, salvaged, syntax_flaws
from qalab.labs.testgen.pycode.running import Harness
from qalab.labs.testgen.pycode.source import Function, Source, bare_name, lines_of, parse
from qalab.runtime.imports import imported, statement

FEWEST_KEPT = 3
_DISAGREEMENTS = ("AssertionError", "Failed")
_SETTING_NOTHING = re.compile(r"(?:import|from|def) |\w+ = |#")
_ARROW = re.compile(r"(?P<call>\w+\(.*\))\s*#?\s*(?:==?>?|-->?|->|➞|→|(?:should )?returns?)\s*(?P<result>.+?)[.,;]?$")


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
        if isinstance(node, ast.ClassDef):
            own, bases = [test for _, test in named_tests(node)], set(map(ast.unparse, node.bases))
            if (own and all(test in gone for test in own)) or any(getattr(each, "name", "") in bases for each in gone):
                gone.append(node)
    return _without(code, gone) if names else ""


def _sound(found: Measurement) -> tuple[str, ...]:
    sound = set(map(function_of, found.passed)) - {function_of(flaw.where) for flaw in found.flaws if flaw.where}
    return tuple(name for name in found.reading.real if name in sound)


def _is_future(node: ast.AST) -> bool:
    return isinstance(node, ast.ImportFrom) and node.module == "__future__"


def _without(code: str, nodes: Iterable[ast.AST]) -> str:
    gone = {line for node in nodes if isinstance(node, ast.stmt) for line in lines_of(node)}
    return salvaged("\n".join(line for number, line in enumerate(code.split("\n"), 1) if number not in gone))


def docstring_claims(source: Source) -> list[Claim]:
    """From doctests, and from lines such as `f(2) == 4` and `f(2) -> 4`."""
    claims, names = list[Claim](), source.plain_functions()
    for node in source.definitions():
        for line in _as_assertions(ast.get_docstring(node) or "") if isinstance(node, Function) else ():
            with suppress(SyntaxError, ValueError):
                claims += claims_in(ast.parse(line), names, "docstring")
    return list(dict.fromkeys(claim for claim in claims if claim.expected))


def _as_assertions(docstring: str) -> Iterator[str]:
    yield from (f"assert {m['call']} == ({m['result']})" for m in map(_ARROW.search, docstring.splitlines()) if m)
    examples = []
    with suppress(ValueError):  # Its indentation is not doctest's.
        examples = doctest.DocTestParser().get_examples(docstring)
    for example in examples:
        if not example.want and not _SETTING_NOTHING.match(example.source):
            return  # What follows may rest on what this did.
        if example.options.get(doctest.SKIP) or "..." in example.want.partition("\n")[0]:
            continue
        if example.exc_msg:
            yield f"with raises({example.exc_msg.partition(':')[0]}): {example.source}"
        elif example.want:
            yield f"assert ({example.source}) == ({example.want})"


def claims_of_test(test: Function, names: Collection[str]) -> list[Claim]:
    """With each row of its table, and each value that it names, put in place."""
    assigned = [(ast.unparse(node.targets[0]), node.value) for node in test.body if isinstance(node, ast.Assign)]
    named = {name: value for name, value in assigned if sum(name == other for other, _ in assigned) == 1}
    claims: list[Claim] = []
    for row in _rows(test):
        filled = ast.parse(ast.unparse(ast.Module(test.body, [])))
        for _ in range(2):  # A result may be named, and its arguments too.
            filled = ast.parse(ast.unparse(_Filler(named | row).visit(filled)))
        claims += claims_in(filled, names, "model")
    return list(dict.fromkeys(claims))


def claims_in(tree: ast.AST, names: Collection[str], by: Voice) -> Iterator[Claim]:
    expected = {call: rest for node in ast.walk(tree) for call, *rest in _expectations(node)}
    for node in ast.walk(tree):
        is_named = isinstance(node, ast.Call) and all(map(str.isidentifier, ast.unparse(node.func).split(".")))
        if isinstance(node, ast.Call) and is_named and (name := bare_name(node.func)) in names:
            claim = Claim(name, ast.unparse(ast.Call(ast.Name(name), node.args, node.keywords)), by)
            value, raises = expected.get(node, (None, False))
            yield replace(claim, expected=ast.unparse(value), raises=raises) if isinstance(value, ast.AST) else claim


def _expectations(node: ast.AST) -> Iterator[tuple[ast.expr, ast.expr, bool]]:
    match node:
        case ast.Assert(test=ast.Compare(left=call, ops=[ast.Eq() | ast.Is()], comparators=[value])):
            is_approximate = isinstance(value, ast.Call) and ast.unparse(value.func).endswith("approx")
            if not is_approximate:  # Its tolerance is the test's own affair.
                yield call, value, False
        case ast.With(items=[ast.withitem(ast.Call(func=opener, args=[error]))], body=[ast.Expr(value=call)]):
            if ast.unparse(opener).endswith("raises"):
                yield call, error, True


def _rows(test: Function) -> list[dict[str, ast.expr]]:
    for mark in test.decorator_list:
        match mark:
            case ast.Call(func=ast.Attribute(attr="parametrize"), args=[heading, ast.List(elts=rows)]):
                columns = re.findall(r"\w+", ast.unparse(heading))
                cells = (
                    getattr(row, "elts", None) or getattr(row, "args", []) if columns[1:] else [row] for row in rows
                )
                return [dict(zip(columns, each, strict=False)) for each in cells]
    return [{}]


class _Filler(ast.NodeTransformer):
    def __init__(self, values: dict[str, ast.expr]) -> None:
        self._values = values

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self._values.get(node.id, node) if isinstance(node.ctx, ast.Load) else node
