"""Rewrites the code so that it tells which way it goes, and how near each comparison came to turning."""

from __future__ import annotations

import ast
import builtins
import operator
from collections.abc import Callable
from itertools import islice
from typing import Any, Literal, NamedTuple

from qalab.labs.testgen.pycode.source import Function

_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
    "Eq": operator.eq,
    "NotEq": operator.ne,
    "In": lambda a, b: a in b,
    "NotIn": lambda a, b: a not in b,
}
_HIT, _TEST, _COMPARE = "_qalab_hit", "_qalab_test", "_qalab_compare"
_NUMBERS, _COLLECTIONS = (int, float), (list, tuple, set, frozenset, dict)


class Point(NamedTuple):
    """A place in the code, within the `function` that starts at that line.

    A `branch` is one that coverage counts, in the statement `holder`, and a `condition` any other. Both come in pairs,
    false and then true. A `side` is one of three: a number was under, at or over another.
    """

    kind: Literal["statement", "branch", "condition", "side"]
    node: Any
    function: int
    outcome: bool = False
    holder: Any = None


class Probes(ast.NodeTransformer):
    """`hits` gathers the numbers of the `points` as they are passed, and `near` the operands of each comparison."""

    def __init__(self) -> None:
        self.points: list[Point] = []
        self.hits: list[int] = []
        self.near: dict[int, tuple[Any, Any]] = {}
        self._function = 0
        self._plain: dict[ast.AST, ast.AST] = {}
        vars(builtins).update({_HIT: self.hits.append, _TEST: self._test, _COMPARE: self._compare})

    def watched(self, text: str) -> ast.Module:
        # The points keep nodes of a tree of their own, which is not rewritten.
        tree = ast.parse(text)
        self._plain = dict(zip(ast.walk(tree), ast.walk(ast.parse(text)), strict=True))
        self.visit(tree)
        return ast.fix_missing_locations(tree)

    def visit(self, node: ast.AST) -> Any:
        outer = self._function
        if isinstance(node, Function) and not outer:
            self._function = node.lineno
        if not self._function and not isinstance(node, ast.Module | ast.stmt | ast.ExceptHandler):
            return node
        self.generic_visit(node)
        changed = self._rewritten(node) if self._function else node
        self._function = outer
        return changed

    def _rewritten(self, node: Any) -> ast.AST:
        for name in ("body", "orelse", "finalbody"):
            if isinstance(block := getattr(node, name, None), list):
                block[:] = [each for statement in block for each in self._marked(statement)]
        match node:
            case ast.If() | ast.While() | ast.IfExp() if not isinstance(node.test, ast.Constant):
                kind: Any = "condition" if isinstance(node, ast.IfExp) else "branch"
                node.test = self._tested(node.test, kind, node)
            case ast.comprehension():
                node.ifs = [self._tested(each, "condition") for each in node.ifs]
            case ast.BoolOp():
                node.values[:-1] = [self._tested(each, "condition") for each in node.values[:-1]]
            case ast.For() | ast.AsyncFor():
                self._add("branch", node, (False, True), node)
                for block, number in ((node.orelse, len(self.points) - 2), (node.body, len(self.points) - 1)):
                    block.insert(0, ast.copy_location(ast.Expr(_call(_HIT, number)), node))
            case ast.Compare(ops=[op]) if type(op).__name__ in _COMPARISONS:
                first = self._add("side", node, (False, False, False))
                return self._as(node, _call(_COMPARE, first, type(op).__name__, node.left, *node.comparators))
        return node  # type: ignore[no-any-return]

    def _marked(self, statement: ast.stmt) -> list[ast.stmt]:
        if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant):
            return [statement]
        return [ast.copy_location(ast.Expr(_call(_HIT, self._add("statement", statement))), statement), statement]

    def _tested(self, test: ast.expr, kind: Any, holder: ast.AST | None = None) -> ast.expr:
        if isinstance(test, ast.BoolOp):  # Elsewhere nothing asks whether its last operand is true.
            test.values[-1] = self._tested(test.values[-1], "condition")
        return self._as(test, _call(_TEST, self._add(kind, test, (False, True), holder), test))

    def _as(self, old: ast.expr, new: ast.expr) -> ast.expr:
        self._plain[new] = self._plain[old]
        return ast.copy_location(new, old)

    def _add(self, kind: Any, node: ast.AST, outcomes: tuple[bool, ...] = (False,), holder: Any = None) -> int:
        self.points += [
            Point(kind, self._plain[node], self._function, outcome, self._plain.get(holder)) for outcome in outcomes
        ]
        return len(self.points) - len(outcomes)

    def _test(self, number: int, value: Any) -> Any:
        self.hits.append(number + 1 if value else number)
        return value

    def _compare(self, number: int, name: str, left: Any, right: Any) -> Any:
        if type(left) in _NUMBERS and type(right) in _NUMBERS:
            self.hits.append(number if left < right else number + 1 if left == right else number + 2)
            self.near[number] = left, right
        elif type(right) in _COLLECTIONS:
            self.near[number] = left, list(islice(right, 24))
        else:
            self.near[number] = left, right
        return _COMPARISONS[name](left, right)


def _call(name: str, *arguments: Any) -> ast.Call:
    given = [each if isinstance(each, ast.expr) else ast.Constant(each) for each in arguments]
    return ast.Call(ast.Name(name, ast.Load()), given, [])
