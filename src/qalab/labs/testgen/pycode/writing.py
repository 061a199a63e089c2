"""Puts examples, kept tests and suspected bugs together as one formatted test file."""

from __future__ import annotations

import ast
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Sequence
from importlib import import_module

from qalab.labs.testgen.pycode.examples import Example, Findings, Suspicion, call_text
from qalab.labs.testgen.pycode.source import Source

SIGNATURE = "Written by qalab testgen"
_TITLES = {"docstring": "as_documented", "model": "expected_results", None: "pins_present_behaviour"}
_PINNED = '"""Recorded from the code: a failure shows a change, which need not be a bug."""'
_TAKEN = ("expected", "request", "pytest", "asyncio", "list", "sorted")


def written_tests(source: Source, drafted: str, findings: Findings) -> str:
    """`drafted` is what is kept of a model's file."""
    examples = findings.examples
    groups: dict[tuple[object, ...], list[Example]] = defaultdict(list)
    for each in sorted(examples, key=lambda e: (source.names.index(e.function), e.effect == "raises", not e.stated_by)):
        error = each.expected if each.effect == "raises" else None
        groups[each.function, each.stated_by, error, each.frame, each.changed, *each.arguments].append(each)
    tree = ast.parse(drafted)
    taken = {getattr(node, "name", "") for node in tree.body}
    tests = [_test(group, taken) for group in groups.values()]
    tests += [_suspected(each, taken) for each in findings.suspicions if each.by == "docstring"]
    imports = ["import asyncio", "import pytest", *sorted({line for each in examples for line in each.imports})]
    imports += [line for line in source.opening() if line not in drafted.split("\n")]
    head, rest = _split_imports(drafted, tree)
    return tidy("\n".join([f'"""Tests of {source.module}. {SIGNATURE}."""', *head, *imports, rest, *tests]), source)


def tidy(code: str, source: Source) -> str:
    """Sorted imports, none unused, and ruff's format. ruff only reads the code."""
    ruff = import_module("ruff").find_ruff_bin()
    own = f"lint.isort.known-first-party = {[source.import_name.partition('.')[0]]!r}"
    for step in (["check", "--select=I,F401,F811", "--fix-only", "--config", own], ["format"]):
        command = [ruff, *step, "--isolated", "--no-cache", "--quiet", "--stdin-filename=test.py", "-"]
        done = subprocess.run(command, input=code, capture_output=True, encoding="utf-8", errors="replace", check=False)
        code = done.stdout if done.returncode == 0 and done.stdout else code
    return code


def _split_imports(code: str, tree: ast.Module) -> tuple[list[str], str]:
    lines, imports = code.split("\n"), []
    for node in tree.body:
        if isinstance(node, ast.Import | ast.ImportFrom) or (node is tree.body[0] and ast.get_docstring(tree)):
            imports += [] if isinstance(node, ast.Expr) else [ast.unparse(node)]
            lines[node.lineno - 1 : node.end_lineno] = [""] * ((node.end_lineno or 0) - node.lineno + 1)
    return imports, "\n".join(lines)


def _test(group: Sequence[Example], taken: set[str]) -> str:
    first, is_table = group[0], len(group) > 1
    columns = {key: _variable(key, first.function) for key in first.arguments}
    title = f"raises_{_snake(first.expected)}" if first.effect == "raises" else _TITLES[first.stated_by]
    named = "_and_".join(key[:-1] for key in first.arguments if key.endswith("="))
    name = _unused(f"test_{_snake(first.function)}_{f'with_{named}_' if named else ''}{title}", taken)
    heading = [*columns.values(), *([] if first.effect == "raises" else ["expected"])] if is_table else []
    lines = [*_table(group, heading), f"def {name}({', '.join(heading)}):"]
    body = [] if first.stated_by else [_PINNED]
    if is_table:
        body += _body(group, columns, "expected")
    else:
        moved = {key: columns[key] for key in columns if key.strip("*=") == first.changed}
        body += [f"{variable} = {first.arguments[key]}" for key, variable in moved.items()]
        body += _body(group, first.arguments | moved, first.expected)
        body[-1] += _remark(first)
    return "\n".join([*lines, *(f"    {line}" for line in body)])


def _table(group: Sequence[Example], heading: Sequence[str]) -> Iterator[str]:
    if len(heading) == 1 and not any(each.disputed for each in group):
        cells = [[*each.arguments.values(), each.expected][0] for each in group]
        yield f"@pytest.mark.parametrize({heading[0]!r}, [{', '.join(cells)}])"
    elif heading:
        yield f"@pytest.mark.parametrize({tuple(heading) if heading[1:] else heading[0]!r}, ["
        for each in group:
            cells = [*each.arguments.values(), each.expected][: len(heading)]
            yield f"    ({', '.join(cells)}),{_remark(each)}" if cells[1:] else f"    {cells[0]},{_remark(each)}"
        yield "])"


def _body(group: Sequence[Example], arguments: dict[str, str], expected: str) -> list[str]:
    first = group[0]
    call = first.frame.format(call_text(first.function, arguments))
    if first.effect == "raises":
        return [f"with pytest.raises({first.expected}):", f"    {call}"]
    if first.changed:
        return [call, f"assert {_variable(first.changed, first.function)} == {expected}"]
    is_singleton = all(each.expected in ("True", "False", "None") for each in group)
    return [f"assert {call} {'is' if is_singleton else '=='} {expected}"]


def _suspected(suspicion: Suspicion, taken: set[str]) -> str:
    """It keeps the docstring's word, and starts to fail, as a reminder, once the code agrees."""
    call, expected = suspicion.call, suspicion.expected
    function = call.removeprefix("asyncio.run(").removeprefix("list(").partition("(")[0]
    body = f"with pytest.raises({expected}):\n        {call}" if suspicion.raises else f"assert {call} == {expected}"
    mark = f"@pytest.mark.xfail(strict=True, reason={f'suspected bug: {suspicion.found}'!r})"
    return f"{mark}\ndef {_unused(f'test_{_snake(function)}_contradicts_its_docstring', taken)}():\n    {body}"


def _remark(example: Example) -> str:
    return f"  # The model expected {example.disputed[:40]}." if example.disputed else ""


def _variable(key: str, function: str) -> str:
    name = key.strip("*=")
    return f"{name}_" if name in (*_TAKEN, function) else name


def _snake(name: str) -> str:
    return "".join(
        f"_{c.lower()}" if c.isupper() and name[at - 1].islower() else c.lower() for at, c in enumerate(name)
    ).strip("_")


def _unused(name: str, taken: set[str]) -> str:
    free = next(each for each in (name, *(f"{name}_{n}" for n in range(2, len(taken) + 3))) if each not in taken)
    taken.add(free)
    return free
