"""What a function's text says about the inputs that matter to it."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from qalab.config.resources import packaged_yaml
from qalab.labs.testgen.pycode.source import Source, bare_name

LONGEST_TEXT = 30


def vocabulary() -> Any:
    return packaged_yaml(__package__, "words.yaml")


@dataclass
class Hints:
    """`texts` and `numbers` are its constants, `keys` what it looks up, and `called` the names that it calls.

    `matched` are the variables that it tests for being equal to something, or within something.
    """

    numbers: list[float]
    texts: list[str]
    keys: list[str]
    called: set[str]
    matched: set[str]

    @property
    def asks_types(self) -> bool:
        return not self.called.isdisjoint({"isinstance", "type"})

    @property
    def largest(self) -> float:
        """No number past this is worth reading."""
        return 10 * max([1000, *self.numbers])

    @property
    def separators(self) -> list[str]:
        return [text for text in self.texts if len(text) <= 2 and not text.isalnum()] or [" "]


def read_hints(source: Source) -> Hints:
    """From the function, its helpers, and the module's constants that they name."""
    nodes = [node for definition in source.definitions() for node in _inputs_meet(definition)]
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    for statement in ast.parse(source.text).body:
        if isinstance(statement, ast.Assign | ast.AnnAssign):
            parts = list(ast.walk(statement))
            nodes += parts if any(isinstance(node, ast.Name) and node.id in used for node in parts) else []
    values: list[Any] = [node.value for node in nodes if isinstance(node, ast.Constant)]
    texts = [value for value in values if isinstance(value, str) and value]
    pieces = [piece for text in texts if len(text) > 2 for piece in re.findall(r"[^\W_]{2,}|[^\w\\]", text)]
    named = {word for node in nodes if isinstance(node, ast.arg) for word in node.arg.lower().split("_")}
    pieces += [text for names, own in vocabulary()["texts"].items() if named & {*names.split()} for text in own]
    keys = [_key(node) for node in nodes]
    return Hints(
        list(dict.fromkeys(value for value in values if type(value) in (int, float) and abs(value) < 1e12)),
        list(dict.fromkeys(text for text in texts + pieces if len(text) <= LONGEST_TEXT)),
        list(dict.fromkeys(filter(None, keys))),
        {bare_name(node.func) for node in nodes if isinstance(node, ast.Call)},
        set(filter(None, map(_matched, nodes))),
    )


def _inputs_meet(node: ast.AST) -> Iterator[ast.AST]:
    """Not docstrings, messages or constant results, which no input is compared with."""
    is_said = isinstance(node, ast.Expr | ast.Return) and isinstance(node.value, ast.Constant)
    if not is_said and not isinstance(node, ast.Raise):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from _inputs_meet(child)


def _key(node: ast.AST) -> str | None:
    match node:
        case ast.Subscript(slice=ast.Constant(value=str(key)), ctx=ast.Load()):
            return key
        case ast.Call(func=ast.Attribute(attr="get"), args=[ast.Constant(value=str(key)), *_]):
            return key
    return None


def _matched(node: ast.AST) -> str | None:
    match node:
        case ast.Compare(left=ast.Name(id=name), ops=[ast.In() | ast.NotIn()]) | ast.Match(subject=ast.Name(id=name)):
            return name
        case ast.Compare(left=ast.Name(id=name), comparators=[ast.Constant(value=str())]):
            return name
    return None
