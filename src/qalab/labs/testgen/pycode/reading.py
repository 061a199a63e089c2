"""What a test file's syntax tree shows."""

from __future__ import annotations

import ast
import math
from collections.abc import Iterator

from msgspec.structs import replace

from qalab.labs.testgen.pycode.assertions import Assertions, is_assertion
from qalab.labs.testgen.pycode.measurement import Flaw, Mode, Reading
from qalab.labs.testgen.pycode.source import Function, Source, bare_name, parse
from qalab.labs.testgen.pycode.syntax import syntax_flaws
from qalab.runtime.imports import imported

_INTROSPECTION = {"getsource", "getsourcelines", "getsourcefile", "findsource", "__code__", "get_instructions"}


def read_tests(code: str, source: Source) -> Reading:
    if flaws := syntax_flaws(code):
        return Reading(False, tuple(flaws))
    tree = parse(code)
    tests = {name: test for name, test in named_tests(tree) if not _is_skipped(test)}
    assertions = Assertions(tree, source)
    hollow = tuple(name for name, test in tests.items() if not assertions.can_fail(test))
    real = tuple(name for name, test in tests.items() if assertions.can_fail(test, on_a_value=True))
    shallow = tuple(name for name in tests if name not in real + hollow)
    cases = {name: _cases(test, tree) for name, test in tests.items()}
    if own := [name for node in ast.walk(tree) if (name := redefined(node, tree, source))]:
        flaws.append(Flaw(Mode.REDEFINES, f"the file defines its own {own[0]}, so that is what it tests"))
    if used := introspection(tree):
        flaws.append(Flaw(Mode.READS_SOURCE, f"the tests look at the code itself ({used[0]}), not at what it does"))
    modules = {module for node in ast.walk(tree) for module, _ in imported(node)}
    uses_pytest = "pytest" in modules or any(map(is_assertion, ast.walk(tree)))
    reading = Reading(True, (), sum(cases.values()), real, hollow, uses_pytest, shallow, sum(cases[n] for n in real))
    if not reading.has_assertions:
        detail = f"{len(hollow + shallow)} of {len(tests)} tests check no result" if tests else "there is no test"
        flaws.insert(0, Flaw(Mode.NO_ASSERTIONS, detail))
    return replace(reading, flaws=tuple(flaws))


def named_tests(holder: ast.Module | ast.ClassDef, prefix: str = "") -> Iterator[tuple[str, Function]]:
    """By pytest's names for them, or by the class that they are inherited from."""
    bases = {ast.unparse(base) for node in holder.body if isinstance(node, ast.ClassDef) for base in node.bases}
    for node in holder.body:
        if isinstance(node, Function) and node.name.startswith("test"):
            yield prefix + node.name, node
        elif isinstance(node, ast.ClassDef) and (node.name.startswith("Test") or node.bases or node.name in bases):
            yield from named_tests(node, f"{prefix}{node.name}::")


def introspection(holder: ast.AST) -> list[str]:
    """The names by which it looks at code."""
    return sorted(_INTROSPECTION & {getattr(node, "attr", "") or getattr(node, "id", "") for node in ast.walk(holder)})


def redefined(node: ast.AST, tree: ast.Module, source: Source) -> str | None:
    """The name under test that this statement takes for something of its own. A method or a variable may share it,
    and so may a fixture that hands the real one on.
    """
    match node:
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            is_method = name in source.names and any(
                isinstance(each, ast.ClassDef) and node in each.body for each in ast.walk(tree)
            )
            hands_on = f"{source.module}.{name}" in (
                ast.unparse(n) for n in ast.walk(node) if isinstance(n, ast.Attribute)
            )
            return name if name in source.names and not is_method and not hands_on else None
        case ast.Assign(targets=[ast.Name(id=name) | ast.Attribute(attr=name)], value=ast.Lambda()):
            return name if name in source.names else None
    return None


def needed_imports(tree: ast.Module) -> list[tuple[str, str | None]]:
    """All but those that the file is ready to do without, or makes only on some condition."""
    guards = (node for node in ast.walk(tree) if isinstance(node, ast.Try | ast.If))
    optional = {each for node in guards for each in ast.walk(node)}
    return [pair for node in ast.walk(tree) if node not in optional for pair in imported(node) if pair[0]]


def _is_skipped(test: Function) -> bool:
    return any(bare_name(getattr(mark, "func", mark)) == "skip" for mark in test.decorator_list)


def _cases(test: Function, tree: ast.Module) -> int:
    tables = {ast.unparse(node.targets[0]): node.value for node in tree.body if isinstance(node, ast.Assign)}
    counts = []
    for mark in test.decorator_list:
        if isinstance(mark, ast.Call) and ast.unparse(mark.func).endswith("parametrize") and len(mark.args) > 1:
            rows = tables.get(ast.unparse(mark.args[1]), mark.args[1])
            counts.append(len(rows.elts) if isinstance(rows, ast.List | ast.Tuple) else 1)
    return math.prod(counts)
