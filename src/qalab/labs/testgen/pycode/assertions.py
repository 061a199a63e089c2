"""Whether a test asserts anything that wrong code could make false."""

from __future__ import annotations

import ast
import builtins
import re
from collections.abc import Iterator
from itertools import permutations

from qalab.labs.testgen.pycode.source import Function, Source

_EXPECTING = {"raises", "warns", "fail", "deprecated_call"}
_SWALLOWING = {"AssertionError", "Exception", "BaseException"}
_ONLY_LOOKING = {"callable", "isinstance", "hasattr", "type", "id", "str", "repr", "bool", "dir"}
_CHECKING = re.compile(r"_?(?:check|verify|expect|ensure)")
_OPPOSITES = ((" == ", " != "), (" is ", " is not "), (" in ", " not in "), (" < ", " >= "), (" > ", " <= "))
_PLAIN_FIXTURES = {"self", "tmp_path", "monkeypatch", "capsys", "caplog", "request"}


def is_assertion(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        name = _last_name(node.func)
        return name.startswith("assert") or name in _EXPECTING
    return isinstance(node, ast.Assert) or (isinstance(node, ast.Raise) and "AssertionError" in ast.unparse(node))


class Assertions:
    """It errs towards "real": what it lets by, the mutants find."""

    def __init__(self, tree: ast.Module, source: Source) -> None:
        self._helpers = {node.name: node for node in ast.walk(tree) if isinstance(node, Function)}
        self._reaching = {*source.names, source.module}
        """The names through which a test can reach the code."""
        self._borrowed: set[str] = set()
        for node in ast.walk(tree):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    self._borrowed.add(alias.asname or alias.name)
                    if source.module in f"{getattr(node, 'module', '')}.{alias.name}".split("."):
                        self._reaching.add(alias.asname or alias.name.partition(".")[0])
        self._borrowed -= self._reaching
        """Imported from elsewhere, so that what they assert is not seen."""
        self._constants, self._imported = _constants(tree.body), set(self._reaching)
        shared = {each for node in ast.walk(tree) if isinstance(node, ast.Module | ast.ClassDef) for each in node.body}
        for _ in range(3):  # Helpers that call helpers.
            self._reaching |= {name for name, helper in self._helpers.items() if self._runs_code(helper)}
            for node in ast.walk(tree):
                if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
                    target = node.targets[0] if isinstance(node, ast.Assign) else node.target
                    if node in shared or isinstance(target, ast.Attribute):
                        names = set(map(_last_name, ast.walk(target))) - {"", "self", "cls"}
                        self._reaching |= names if self._runs_code(ast.Expr(node.value)) else set()

    def can_fail(self, test: Function, *, on_a_value: bool = False) -> bool:
        """With `on_a_value`, for more than a result's type."""
        marks = " ".join(map(ast.unparse, test.decorator_list))
        # A fixture from conftest.py may be what calls the code.
        unseen = {arg.arg for arg in test.args.args if arg.arg not in marks} - _PLAIN_FIXTURES - set(self._helpers)
        return bool(self._runs_code(test) or unseen) and self._can_fail(test, set(), on_a_value)

    def _runs_code(self, holder: ast.AST) -> bool:
        """Uses the code, as against only looking at it, as in `callable(f)` or `f is not None`."""
        for parent in ast.walk(holder):
            only_looks = (
                isinstance(parent, ast.Compare | ast.Assert)
                or (isinstance(parent, ast.Attribute) and parent.attr.startswith("__"))
                or (isinstance(parent, ast.Call) and _last_name(parent.func) in _ONLY_LOOKING)
            )
            for node in ast.iter_child_nodes(parent):
                if _last_name(node) in self._reaching and not (only_looks and _last_name(node) in self._imported):
                    return True
        return False

    def _can_fail(self, function: Function, seen: set[str], on_a_value: bool) -> bool:
        nodes = list(_live(function.body))
        bound = [n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
        fixed = {name for name in _constants(function.body) if bound.count(name) == 1}
        fixed |= (self._constants | set(dir(builtins)) | {"self", "pytest"}) - {*bound} - self._reaching
        fixed -= {arg.arg for arg in function.args.args} - {"self"}
        for node in nodes:
            name = _last_name(node.func) if isinstance(node, ast.Call) else ""
            if name in self._helpers and name not in seen:
                if self._can_fail(self._helpers[name], seen | {name}, on_a_value):
                    return True
            elif is_assertion(node):
                if not _always_holds(node, fixed) and not (on_a_value and _is_shallow(node)):
                    return True
            elif name in self._borrowed and _CHECKING.match(name):
                return True
        return False


def _last_name(node: ast.AST) -> str:
    return getattr(node, "id", None) or getattr(node, "attr", None) or getattr(node, "arg", None) or ""


def _constants(body: list[ast.stmt]) -> set[str]:
    """Names given a number or a text. A list could be changed by the code."""
    assigned = [node for node in body if isinstance(node, ast.Assign)]
    plain = (ast.Constant, ast.BinOp, ast.UnaryOp, ast.operator, ast.unaryop)
    return {_last_name(node.targets[0]) for node in assigned if all(isinstance(n, plain) for n in ast.walk(node.value))}


def _live(body: list[ast.stmt]) -> Iterator[ast.AST]:
    """The nodes that can run, and whose failure would get out."""
    for statement in body:
        match statement:
            case ast.If(test=ast.Constant(value=value)):
                yield from _live(statement.body if value else statement.orelse)
            case ast.Try(handlers=handlers) if any(map(_swallows, handlers)):
                yield from _live(
                    [*(s for each in handlers for s in each.body), *statement.orelse, *statement.finalbody]
                )
            case ast.With(items=items) if any(_suppresses(item.context_expr) for item in items):
                pass
            case ast.For(iter=ast.List(elts=[]) | ast.Tuple(elts=[])):
                pass
            case ast.For() | ast.While() | ast.If() | ast.With():
                for part in ast.iter_child_nodes(statement):
                    yield from () if isinstance(part, ast.stmt) else ast.walk(part)
                yield from (*_live(statement.body), *_live(getattr(statement, "orelse", [])))
            case _:
                yield from ast.walk(statement)
        if isinstance(statement, ast.Return):
            return


def _swallows(handler: ast.ExceptHandler) -> bool:
    catches = handler.type is None or not _SWALLOWING.isdisjoint(map(_last_name, ast.walk(handler.type)))
    return catches and not any(isinstance(node, ast.Raise) or is_assertion(node) for node in ast.walk(handler))


def _suppresses(opener: ast.expr) -> bool:
    names = set(map(_last_name, ast.walk(opener)))
    return "suppress" in names and not _SWALLOWING.isdisjoint(names)


def _is_shallow(node: ast.AST) -> bool:
    """Which of the user's own classes a result has can be its whole point, so only built-in types count."""
    match node:
        case ast.Assert(test=test):
            return _is_shallow(test)
        case ast.BoolOp(op=op, values=values):
            return (any if isinstance(op, ast.Or) else all)(map(_is_shallow, values))
        case ast.Compare(ops=[ast.IsNot() | ast.NotEq()], comparators=[ast.Constant(value=None)]):
            return True
        case ast.Compare(left=ast.Call(func=ast.Name(id="type")), comparators=[kind]):
            return _is_fixed(kind, set(dir(builtins)))
        case ast.Call(func=called, args=[_, kind, *_]) if _last_name(called) in ("isinstance", "assertIsInstance"):
            return _is_fixed(kind, set(dir(builtins)))
    return isinstance(node, ast.Call) and _last_name(node.func) == "assertIsNotNone"


def _opposed(first: ast.expr, second: ast.expr) -> bool:
    """As `x` and `not x`, or `x == 1` and `x != 1`."""
    one, other = ast.unparse(first), ast.unparse(second)
    return other == f"not {one}" or any(other == one.replace(*pair, 1) != one for pair in _OPPOSITES)


def _always_holds(node: ast.AST, fixed: set[str]) -> bool:
    match node:
        case ast.Assert(test=ast.Constant(value=value)):
            return bool(value)  # `assert False` marks a line that must not be reached.
        case ast.Assert(test=test):
            return _always_holds(test, fixed) if not isinstance(test, ast.Call) else _is_fixed(test, fixed)
        case ast.Call(args=arguments) if is_assertion(node):
            is_same = len(arguments) == 2 and ast.dump(arguments[0]) == ast.dump(arguments[1])
            compares = _last_name(node.func).startswith("assert") and not _last_name(node.func).startswith("assert_")
            is_plain = compares and "Raises" not in _last_name(node.func) and "Warns" not in _last_name(node.func)
            return is_same or (is_plain and all(_is_fixed(each, fixed) for each in arguments))
        case ast.BoolOp(op=ast.Or(), values=values) if any(_opposed(*pair) for pair in permutations(values, 2)):
            return True
        case ast.BoolOp(op=op, values=values):
            return (any if isinstance(op, ast.Or) else all)(_always_holds(value, fixed) for value in values)
        case ast.Compare(left=left, ops=[op], comparators=[right]) if ast.dump(left) == ast.dump(right):
            return not isinstance(op, ast.NotEq | ast.IsNot)  # Two calls can be meant to differ.
        case ast.Compare(left=ast.Call(func=ast.Name("len")), ops=[ast.GtE()], comparators=[ast.Constant(value=0)]):
            return True
        case ast.Tuple() | ast.List() | ast.Lambda() | ast.GeneratorExp():
            return True
    return isinstance(node, ast.expr) and _is_fixed(node, fixed)


def _is_fixed(node: ast.AST, fixed: set[str]) -> bool:
    parts = list(ast.walk(node))
    of_self = any(isinstance(each, ast.Attribute) and _last_name(each.value) == "self" for each in parts)
    return not of_self and all(each.id in fixed for each in parts if isinstance(each, ast.Name))
