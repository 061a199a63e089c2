"""Whether a test asserts anything that wrong code could make false."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Iterator

from qalab.pycode.source import Function, Source

_EXPECTING = {"raises", "warns", "fail", "deprecated_call"}
_SWALLOWING = {"AssertionError", "Exception", "BaseException"}
_ONLY_LOOKING = {"callable", "isinstance", "hasattr", "type", "id", "str", "repr", "bool", "dir"}
_PLAIN_FIXTURES = {"self", "tmp_path", "monkeypatch", "capsys", "caplog", "request"}


def is_assertion(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
        return name.startswith("assert") or name in _EXPECTING
    return isinstance(node, ast.Assert) or (isinstance(node, ast.Raise) and "AssertionError" in ast.unparse(node))


class Assertions:
    """It errs towards "real": what it lets by, the mutants find."""

    def __init__(self, tree: ast.Module, source: Source) -> None:
        self._helpers = {node.name: node for node in ast.walk(tree) if isinstance(node, Function)}
        self._reaching = {*source.names, source.module}
        """The names through which a test can reach the code."""
        for node in ast.walk(tree):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    if source.module in f"{getattr(node, 'module', '')}.{alias.name}".split("."):
                        self._reaching.add(alias.asname or alias.name.partition(".")[0])
        self._constants, self._imported = _constants(tree.body), set(self._reaching)
        for _ in range(3):  # Helpers that call helpers.
            self._reaching |= {name for name, helper in self._helpers.items() if self._runs_code(helper)}
            for node in ast.walk(tree):
                is_shared = isinstance(node, ast.Assign) and (
                    node in tree.body or "self." in ast.unparse(node.targets[0])
                )
                if isinstance(node, ast.Assign) and is_shared and self._runs_code(node.value):
                    self._reaching |= {_last_name(each) for target in node.targets for each in ast.walk(target)} - {
                        "",
                        "self",
                    }

    def are_real(self, test: Function) -> bool:
        marks = " ".join(map(ast.unparse, test.decorator_list))
        # A fixture from conftest.py may be what calls the code.
        unseen = {arg.arg for arg in test.args.args if arg.arg not in marks} - _PLAIN_FIXTURES - set(self._helpers)
        return bool(self._runs_code(test) or unseen) and self._can_fail(test, set())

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

    def _can_fail(self, function: Function, seen: set[str]) -> bool:
        nodes = list(_live(function.body))
        bound = [n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
        fixed = {name for name in _constants(function.body) if bound.count(name) == 1}
        fixed |= (self._constants | set(dir(builtins)) | {"self", "pytest"}) - {*bound} - self._reaching
        fixed -= {arg.arg for arg in function.args.args} - {"self"}
        for node in nodes:
            name = _last_name(node.func) if isinstance(node, ast.Call) else ""
            if name in self._helpers and name not in seen:
                if self._can_fail(self._helpers[name], seen | {name}):
                    return True
            elif is_assertion(node) and not _always_holds(node, fixed):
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
            case _:
                yield from ast.walk(statement)
        if isinstance(statement, ast.Return):
            return


def _swallows(handler: ast.ExceptHandler) -> bool:
    catches = handler.type is None or not _SWALLOWING.isdisjoint(map(_last_name, ast.walk(handler.type)))
    return catches and not any(isinstance(node, ast.Raise) or is_assertion(node) for node in ast.walk(handler))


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
        case ast.BoolOp(op=op, values=values):
            return (any if isinstance(op, ast.Or) else all)(_always_holds(value, fixed) for value in values)
        case ast.Compare(left=left, comparators=[right]) if ast.dump(left) == ast.dump(right):
            return True
        case ast.Tuple() | ast.List() | ast.Lambda() | ast.GeneratorExp():
            return True
    return isinstance(node, ast.expr) and _is_fixed(node, fixed)


def _is_fixed(node: ast.AST, fixed: set[str]) -> bool:
    parts = list(ast.walk(node))
    of_self = any(isinstance(each, ast.Attribute) and _last_name(each.value) == "self" for each in parts)
    return not of_self and all(each.id in fixed for each in parts if isinstance(each, ast.Name))
