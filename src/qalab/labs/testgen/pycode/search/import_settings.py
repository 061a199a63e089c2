"""Finds the settings that an import takes from the environment, and writes the fixture which holds them still."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from contextlib import suppress
from types import ModuleType

from qalab.labs.testgen.pycode.search.hints import CodeReader, is_a
from qalab.labs.testgen.pycode.search.spelling import Speller, Unspellable
from qalab.labs.testgen.pycode.source import Function
from qalab.sandbox.server import job_folder

_READERS = ("environ", "environb", "getenv", "dotenv_values")
_PLAIN = (type(None), bool, int, float, str, bytes, list, tuple, dict, set, frozenset)
_HEAD = '''\
@pytest.fixture(autouse=True)
def default_settings(monkeypatch):
    """They are read from the environment at import, which is before any test can clear it."""'''


def settings_fixture(reader: CodeReader, near: Sequence[ModuleType], speller: Speller, home: str) -> str | None:
    """For those that a function of the `near` modules uses. `home` is the home folder that the import saw."""
    trees = {each: reader.tree(str(vars(each).get("__file__"))) for each in reader.own_modules()}
    trees[reader.module] = ast.parse(reader.text)
    varying = _varying_names(list(trees.values()))
    functions = (node for each in near for node in ast.walk(trees[each]) if isinstance(node, Function))
    used = {name for function in functions for statement in function.body for name in _names(statement)}
    lines = []
    for module in near:
        own = [each for each in vars(module).values() if is_a(each, type) and reader.is_own(each)]
        for owner in (module, *own):
            for name in sorted(varying & used & vars(owner).keys()):
                value = vars(owner)[name]
                if type(value) in _PLAIN and home not in repr(value) and job_folder() not in repr(value):
                    with suppress(Unspellable):
                        text, names = speller.text(value), speller.names
                        holder = names.module(module.__name__) if owner is module else names.of(owner)
                        lines.append(f"monkeypatch.setattr({holder}, {name!r}, {text})")
    return "\n    ".join([_HEAD, *dict.fromkeys(lines)]) if lines else None


def _varying_names(trees: Sequence[ast.Module]) -> set[str]:
    """Those assigned from the environment, from one another or from a function that reads it."""
    sources = [pair for tree in trees for pair in _bindings(tree, set())]
    varying = set(_READERS)
    while more := {name for name, used in sources if name not in varying and used & varying}:
        varying |= more
    return varying - set(_READERS)


def _bindings(node: ast.AST, deciding: set[str]) -> Iterator[tuple[str, set[str]]]:
    """Each name that an import binds, with those that its value rests on. `deciding` are in the conditions around."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Assign | ast.AnnAssign) and child.value:
            stored = (e.id for e in ast.walk(child) if isinstance(e, ast.Name) and isinstance(e.ctx, ast.Store))
            yield from ((name, _names(child.value) | deciding) for name in stored)
        elif isinstance(child, ast.alias) and child.asname:
            yield child.asname, {child.name}
        elif isinstance(child, Function):
            if isinstance(node, ast.Module):
                yield child.name, _names(child).intersection(_READERS)
        elif not isinstance(child, ast.expr):
            yield from _bindings(child, deciding | (_names(child.test) if isinstance(child, ast.If) else set()))


def _names(node: ast.AST) -> set[str]:
    return {
        e.id if isinstance(e, ast.Name) else e.attr for e in ast.walk(node) if isinstance(e, ast.Name | ast.Attribute)
    }
