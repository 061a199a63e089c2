"""A newcomer meets the core's classes and the public names first, so each says what it is."""

import ast
import inspect
from importlib import import_module
from pkgutil import iter_modules

import qalab
from qalab import core, extend


def core_classes():
    for found in iter_modules(core.__path__):
        module = import_module(f"qalab.core.{found.name}")
        yield from (node for node in ast.parse(inspect.getsource(module)).body if isinstance(node, ast.ClassDef))


def says_what_it_is(docstring):
    """One that opens with a field's name in backticks has skipped that."""
    return bool(docstring) and docstring[0].isupper()


def test_every_class_of_the_core_says_what_it_is():
    classes = list(core_classes())
    assert len(classes) > 40
    assert [node.name for node in classes if not says_what_it_is(ast.get_docstring(node))] == []


def test_every_public_class_and_function_says_what_it_is():
    named = {name: getattr(module, name) for module in (qalab, extend) for name in module.__all__}
    assert [name for name, value in named.items() if callable(value) and not says_what_it_is(value.__doc__)] == []
