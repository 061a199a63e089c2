"""Mutants: copies of the code, each with one small fault."""

from __future__ import annotations

import ast
import random
from collections.abc import Iterator

from msgspec import Struct

from qalab.labs.testgen.pycode.operators import further_changes, usual_changes
from qalab.labs.testgen.pycode.source import Function, Source, bare_name

MAX_MUTANTS = 100
_WORDING = {"print", "debug", "info", "warning", "warn", "error", "exception", "critical", "log"}


class Mutant(Struct, frozen=True):
    """`before` starts at the byte `column` of `line`."""

    line: int
    column: int
    before: str
    after: str

    def applied_to(self, text: str) -> str:
        lines = text.encode().split(b"\n")
        start = sum(len(line) + 1 for line in lines[: self.line - 1]) + self.column
        whole = b"\n".join(lines)
        return (whole[:start] + self.after.encode() + whole[start + len(self.before.encode()) :]).decode()

    def __str__(self) -> str:
        after = self.after[1:-1] if self.after.startswith("(") else self.after
        return f"line {self.line}: {' '.join(self.before.split())} -> {after}"


def mutants_of(source: Source) -> list[Mutant]:
    """Those that tests are scored on. Of very many, always the same sample."""
    return _sample(_mutants(source, further=False), MAX_MUTANTS)


def further_mutants(source: Source, most: int) -> list[Mutant]:
    """Subtler ones, of which many change nothing. They guide the search for inputs, and count in no score."""
    return _sample(_mutants(source, further=True), most)


def harmless_rewrite(source: Source) -> str:
    """The same behaviour from other bytecode and constants. Tests that fail on it would "kill" any mutant."""
    tree = ast.parse(source.text)
    for function in [node for node in ast.walk(tree) if isinstance(node, Function)]:
        function.body.insert(ast.get_docstring(function) is not None, ast.parse("[0.577, 'x'].reverse()").body[0])
    return ast.unparse(tree)


def _sample(mutants: list[Mutant], most: int) -> list[Mutant]:
    chosen = random.Random(0).sample(mutants, most) if len(mutants) > most else mutants
    return sorted(chosen, key=lambda mutant: (mutant.line, mutant.column))


def _mutants(source: Source, *, further: bool) -> list[Mutant]:
    lines = source.text.encode().split(b"\n")
    found: dict[Mutant, None] = {}
    for function in source.functions():
        defaults = filter(None, [*function.args.defaults, *function.args.kw_defaults])
        for parent, node in (pair for part in [*defaults, *function.body] for pair in _places(function, part)):
            for change in (further_changes if further else usual_changes)(node, parent, function):
                after = change if isinstance(node, ast.stmt) else f"({change})"
                found[Mutant(node.lineno, node.col_offset, _segment(lines, node), after)] = None
    return list(found)


def _segment(lines: list[bytes], node: ast.stmt | ast.expr) -> str:
    *whole, last = lines[node.lineno - 1 : node.end_lineno]
    return b"\n".join([*whole, last[: node.end_col_offset]])[node.col_offset :].decode()


def _places(parent: ast.AST, node: ast.AST) -> Iterator[tuple[ast.AST, ast.stmt | ast.expr]]:
    """All but wording, which no test should pin, and what is no part of behaviour."""
    if isinstance(node, ast.Expr) and (isinstance(node.value, ast.Constant) or _only_words(node.value)):
        return
    if isinstance(node, ast.stmt | ast.expr):
        yield parent, node
    if isinstance(node, ast.Raise | ast.JoinedStr):
        return
    for name, value in ast.iter_fields(node):
        if name not in ("annotation", "returns", "decorator_list", "msg", "pattern", "type"):
            for child in value if isinstance(value, list) else [value]:
                yield from _places(node, child) if isinstance(child, ast.AST) else ()


def _only_words(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and bare_name(node.func) in _WORDING
