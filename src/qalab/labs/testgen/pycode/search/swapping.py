"""Puts a mutant into the loaded module by swapping one function's code, which is far quicker than loading it again."""

from __future__ import annotations
import __future__

import ast
import gc
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType, FunctionType, ModuleType
from typing import Any

from qalab.labs.testgen.pycode.mutants import Mutant
from qalab.labs.testgen.pycode.source import Function, Source, lines_of

Swap = list[tuple[FunctionType, str, Any]]
"""Functions, each with an attribute and its other value."""


class Swapper:
    """It knows every function object that loading the module made, whichever decorator now holds it."""

    def __init__(self, module: ModuleType, source: Source) -> None:
        self._module, self._lines = module, source.text.split("\n")
        self._flags = __future__.annotations.compiler_flag if "annotations" in vars(module) else 0
        self._functions: dict[tuple[str, int], list[FunctionType]] = defaultdict(list)
        for each in gc.get_objects():
            if type(each) is FunctionType and each.__code__.co_filename == module.__file__:
                self._functions[each.__code__.co_name, each.__code__.co_firstlineno].append(each)
        self._nodes = source.functions()
        classes = (node for node in ast.walk(source.tree) if isinstance(node, ast.ClassDef))
        self._classes = {member: node.name for node in classes for member in ast.walk(node)}

    def swap_for(self, mutant: Mutant) -> Swap | None:
        """None if it cannot be put in."""
        try:
            node = next(each for each in self._nodes if mutant.line in lines_of(each))
            span = lines_of(node)
            # A method needs its class, for `super()` and private names.
            head = f"class {self._classes[node]}:" if node in self._classes else "if True:" if node.col_offset else ""
            above = "\n" * (span.start - 2) + f"{head}\n" if span.start > 1 else ""
            text = above + "\n".join(self._lines[span.start - 1 : span.stop - 1])
            changed = ast.parse(mutant.applied_to(text))
            if mutant.line < node.body[0].lineno and mutant.line <= _last_default_line(node):
                return self._with_defaults(next(e for e in ast.walk(changed) if isinstance(e, Function)), span.start)
            return self._with_code(ast.parse(text), changed)
        except Exception:
            return None

    def _with_code(self, plain: ast.Module, changed: ast.Module) -> Swap | None:
        before, after = (
            list(_codes(compile(t, str(self._module.__file__), "exec", self._flags, True))) for t in (plain, changed)
        )
        swap: Swap = []
        for old in before:
            new = next((each for each in after if each.co_qualname == old.co_qualname), old)
            after = [each for each in after if each is not new]
            for function in self._functions.get((old.co_name, old.co_firstlineno), ()):
                if function.__code__.co_freevars != new.co_freevars:
                    return None
                swap.append((function, "__code__", new))
        return swap or None

    def _with_defaults(self, node: Function, line: int) -> Swap:
        arguments, scope = node.args, vars(self._module)
        placed = tuple(eval(ast.unparse(each), scope) for each in arguments.defaults)
        pairs = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
        named = {name.arg: eval(ast.unparse(value), scope) for name, value in pairs if value}
        changes = (("__defaults__", placed), ("__kwdefaults__", named))
        return [(each, name, value) for each in self._functions[node.name, line] for name, value in changes]


@contextmanager
def swapped(swap: Swap) -> Iterator[None]:
    kept = [(function, name, getattr(function, name)) for function, name, _ in swap]
    try:
        for function, name, value in swap:
            setattr(function, name, value)
        yield
    finally:
        for function, name, value in kept:
            setattr(function, name, value)


def _last_default_line(node: Function) -> int:
    return max((each.end_lineno or 0 for each in (*node.args.defaults, *node.args.kw_defaults) if each), default=0)


def _codes(code: CodeType) -> Iterator[CodeType]:
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield each
            yield from _codes(each)
