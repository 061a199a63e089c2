"""Reads calls that somebody wrote, in docstrings, in the package and in tests, as programs and as example values."""

from __future__ import annotations

import ast
import builtins
import doctest
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from types import ModuleType
from typing import Any

from qalab.labs.testgen.pycode.search.operations import Catalog
from qalab.labs.testgen.pycode.search.programs import Argument, Call, Code, Operation, Parameter, Program
from qalab.labs.testgen.pycode.search.spelling import Unspellable
from qalab.labs.testgen.pycode.search.values import kind_of
from qalab.labs.testgen.pycode.source import Function, bare_name

MOST_EXAMPLES, LONGEST_EXAMPLE, MOST_TESTS = 30, 120, 200


class SeedReader:
    """It matches a call to an operation by its name."""

    def __init__(self, catalog: Catalog, operations: Iterable[Operation]) -> None:
        self._catalog = catalog
        self._operations = {each.name: each for each in operations}
        self._is_trusted = True
        self._globals: dict[str, Any] = {}
        self._variables: dict[str, Any] = {}
        self._histories: dict[str, tuple[Call, ...]] = {}

    def call(self, text: str, *, is_trusted: bool) -> Program:
        """Raises Unspellable if it is not a call of an operation with arguments that stand alone.

        The types of one that `is_trusted` count as those of the parameters.
        """
        self._reset()
        self._is_trusted = is_trusted
        value = self._value(ast.parse(text, mode="eval").body)
        if not isinstance(value, Call):
            raise Unspellable
        return Program(None, (value,))

    def in_docstrings(self, tree: ast.Module) -> Iterator[Program]:
        for node in ast.walk(tree):
            text = ast.get_docstring(node) if isinstance(node, Function | ast.ClassDef | ast.Module) else None
            if text and ">>>" in text:
                statements: list[ast.stmt] = []
                with suppress(ValueError):  # Its indentation is not doctest's.
                    for example in doctest.DocTestParser().get_examples(text):
                        with suppress(SyntaxError):
                            statements += ast.parse(example.source).body
                yield from self.in_statements(statements)

    def in_tests(self, text: str) -> Iterator[Program]:
        with suppress(SyntaxError):
            self.take_examples(tree := ast.parse(text))
            imports = [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
            for test in [node for node in ast.walk(tree) if isinstance(node, Function)][:MOST_TESTS]:
                yield from self.in_statements([*imports, *test.body])

    def in_statements(self, statements: Iterable[ast.stmt]) -> Iterator[Program]:
        self._reset()
        for statement in statements:
            with suppress(Exception):  # It is anyone's code, and what cannot be read is passed over.
                for node in ast.walk(statement) if not isinstance(statement, Function) else ():
                    yield from self._programs(node) if isinstance(node, ast.Call) else ()
                self._remember(statement)

    def take_examples(self, tree: ast.AST) -> None:
        """The constants that this code passes to the operations."""
        for node in ast.walk(tree):
            if isinstance(node, ast.Call) and (operation := self._named(node.func)):
                for parameter, given in _bound(node, operation):
                    with suppress(ValueError, TypeError):
                        _note(parameter, ast.literal_eval(given))

    def _reset(self) -> None:
        self._globals, self._variables, self._histories = dict(vars(self._catalog.reader.module)), {}, {}
        self._is_trusted = True

    def _named(self, called: ast.expr) -> Operation | None:
        dotted = ".".join(ast.unparse(called).split(".")[-2:])
        is_method = isinstance(called, ast.Attribute) and any(hasattr(kind, called.attr) for kind in (str, dict, list))
        return self._operations.get(dotted) or (None if is_method else self._operations.get(bare_name(called)))

    def _programs(self, node: ast.Call) -> Iterator[Program]:
        with suppress(Unspellable):
            if isinstance(call := self._value(node), Call):
                name = ast.unparse(getattr(node.func, "value", node.func))
                steps = (*self._histories.get(name, ()), replace(call, owner=None))
                self._histories |= {name: steps[-3:]} if call.owner and name in self._variables else {}
                for each in call.arguments:
                    _note(each.parameter, each.value)
                yield Program(call.owner, steps if call.owner else steps[-1:])

    def _remember(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Import() | ast.ImportFrom():
                exec(ast.unparse(statement), self._globals)
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                self._histories.pop(name, None)
                self._variables[name] = self._value(value)
            case ast.FunctionDef(name=name, args=arguments, body=[ast.Return(value=ast.expr() as value)]):
                self._variables[name] = self._value(ast.Lambda(arguments, value))

    def _value(self, node: ast.expr) -> Any:
        with suppress(ValueError, TypeError):
            return ast.literal_eval(node)
        match node:
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return (list if isinstance(node, ast.List) else tuple)(map(self._value, items))
            case ast.Name(id=name) if name in self._variables:
                return self._variables[name]
            case ast.Call(func=called) if found := self._called(called):
                operation, owner = found
                bound = list(_bound(node, operation))
                if len(bound) < len(node.args) + len(node.keywords):
                    raise Unspellable
                return Call(operation, tuple(self._arguments(operation, bound)), owner)
        return self._code(node)

    def _called(self, called: ast.expr) -> tuple[Operation, Call | None] | None:
        holder = getattr(called, "value", None)
        if isinstance(holder, ast.Call) or getattr(holder, "id", None) in self._variables:
            owner = self._value(holder)  # type: ignore[arg-type]
            if not isinstance(owner, Call):
                return None
            kind = owner.operation.builds or self._globals.get(owner.operation.name.partition(".")[0])
            methods = self._catalog.methods(kind) if isinstance(kind, type) else []
            return next(
                ((e, owner) for e in methods if e.template == f"{{self}}.{bare_name(called)}({{arguments}})"), None
            )
        return (operation, None) if (operation := self._named(called)) else None

    def _arguments(self, operation: Operation, bound: list[tuple[Parameter, ast.expr]]) -> Iterator[Argument]:
        for parameter in operation.parameters:
            if values := [self._value(node) for each, node in bound if each is parameter]:
                kind = kind_of(values[0])
                parameter.evident |= {kind} if self._is_trusted else set()
                if kind is not Code and values[0] is not None:
                    parameter.kinds[kind] = 1
                yield Argument(parameter, kind, values if parameter.is_starred else values[0])

    def _code(self, node: ast.expr) -> Code:
        """With each of its names imported."""
        node, names = ast.parse(ast.unparse(node), mode="eval").body, self._catalog.names
        own = {each.arg for each in ast.walk(node) if isinstance(each, ast.arg)}
        own |= {each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}
        for each in ast.walk(node):
            if not isinstance(each, ast.Name) or each.id in own:
                continue
            is_known = each.id in self._globals or hasattr(builtins, each.id)
            if each.id in self._variables or each.id.startswith("__") or not is_known:
                raise Unspellable
            if isinstance(value := self._globals.get(each.id), ModuleType):
                each.id = names.module(value.__name__)
            elif each.id in self._globals:
                is_here = vars(self._catalog.reader.module).get(each.id) is value and not callable(value)
                each.id = names.member(self._catalog.reader.module.__name__, each.id) if is_here else names.of(value)
        return Code(ast.unparse(node))


def _bound(node: ast.Call, operation: Operation) -> Iterator[tuple[Parameter, ast.expr]]:
    placed = [each for each in operation.parameters if each.passing is not each.passing.KEYWORD_ONLY]
    for at, given in enumerate(node.args):
        if isinstance(given, ast.Starred) or not placed or (at >= len(placed) and not placed[-1].is_starred):
            break
        yield placed[min(at, len(placed) - 1)], given
    by_name = {each.name: each for each in operation.parameters}
    yield from ((by_name[each.arg], each.value) for each in node.keywords if each.arg in by_name)


def _note(parameter: Parameter, value: Any) -> None:
    is_new = value is not None and value not in parameter.examples and len(parameter.examples) < MOST_EXAMPLES
    if is_new and not parameter.is_starred and not isinstance(value, Call) and len(repr(value)) <= LONGEST_EXAMPLE:
        parameter.examples.append(value)
