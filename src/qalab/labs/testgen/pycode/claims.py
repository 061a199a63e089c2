"""Reads what docstrings and drafted tests expect of a function."""

from __future__ import annotations

import ast
import doctest
import re
from collections.abc import Collection, Iterator
from contextlib import suppress

from msgspec.structs import replace

from qalab.labs.testgen.pycode.examples import Claim, Voice
from qalab.labs.testgen.pycode.source import Function, Source, bare_name

_ARROW = re.compile(r"(?P<call>\w+\(.*\))\s*#?\s*(?:==?>?|-->?|->|➞|→|(?:should )?returns?)\s*(?P<result>.+?)[.,;]?$")


def docstring_claims(source: Source) -> list[Claim]:
    """From doctests, and from lines such as `f(2) == 4` and `f(2) -> 4`."""
    claims: list[Claim] = []
    for node in source.definitions():
        text = ast.get_docstring(node) or ""
        lines = [f"assert {m['call']} == ({m['result']})" for m in map(_ARROW.search, text.splitlines()) if m]
        with suppress(ValueError):  # Its indentation is not doctest's.
            for example in doctest.DocTestParser().get_examples(text):
                if example.exc_msg:
                    lines.append(f"with raises({example.exc_msg.partition(':')[0]}): {example.source}")
                elif example.want:
                    lines.append(f"assert ({example.source}) == ({example.want})")
        for line in lines:
            with suppress(SyntaxError, ValueError):
                claims += (claim for claim in claims_in(ast.parse(line), source.names, "docstring") if claim.expected)
    return list(dict.fromkeys(claims))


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
        if isinstance(node, ast.Call) and (name := bare_name(node.func)) in names:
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
