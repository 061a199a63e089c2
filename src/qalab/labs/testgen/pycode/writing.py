"""Puts examples, kept tests and suspected bugs together as one formatted test file."""

from __future__ import annotations

import ast
import re
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from importlib import import_module

from qalab.labs.testgen.pycode.examples import Example, Findings, Suspicion
from qalab.labs.testgen.pycode.grouping import fixtures_of, grouped
from qalab.labs.testgen.pycode.naming import names_for, snake
from qalab.labs.testgen.pycode.source import Source

SIGNATURE = "Written by qalab testgen"
FEWEST_TESTS, LINE_LENGTH = 6, 100
_INVISIBLE = re.compile(r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]")
"""Characters that `repr` leaves as they are, though no reader could see them."""
_PINNED = "Most expected values were recorded from the code: a failure shows a change,\nwhich need not be a bug."


def written_tests(source: Source, drafted: str, findings: Findings, fewest: int = FEWEST_TESTS) -> str:
    """`drafted` is what is kept of a model's file."""
    taken = {getattr(node, "name", "") for node in ast.parse(drafted).body}
    tests = [findings.fixture] if findings.fixture and findings.examples else []
    for examples, circumstances in grouped(findings.examples, fewest):
        tests.append(function_text(_unused(names_for(examples, circumstances), taken), examples))
    suspected = [_suspected(each, taken) for each in findings.suspicions if each.by == "docstring"]
    definitions = findings.definitions | ({"asyncio": "import asyncio"} if suspected else {})
    return tidy(assembled(source, drafted, [*tests, *suspected], definitions, opens=bool(drafted or suspected)), source)


def assembled(
    source: Source, drafted: str, tests: Sequence[str], definitions: Mapping[str, str], *, opens: bool = False
) -> str:
    """The whole file, not yet formatted. One that `opens` imports all that is under test."""
    body = "\n".join(tests)
    used = _names_in(body)
    helpers = [each for name, each in definitions.items() if name in used and not _is_import(each)]
    used |= _names_in("\n".join(helpers))
    head, rest = _split_imports(drafted)
    head += ["import pytest", *(each for name, each in definitions.items() if name in used and _is_import(each))]
    head += [line for line in source.opening() if opens and line not in drafted.split("\n")]
    title = f'"""{title_of(source)}' + (f'\n\n{_PINNED}\n"""' if tests else '"""')
    return "\n".join([title, *_with_search_path(list(dict.fromkeys(head)), source), rest, *helpers, body])


def title_of(source: Source) -> str:
    return f"Tests of {source.import_name}. {SIGNATURE}."


def function_text(name: str, examples: Sequence[Example]) -> str:
    """Examples that begin alike share that beginning, for as long as nothing has changed it."""
    body = list(dict.fromkeys(line for each in examples for line in each.set_up))
    alone_first = sorted(examples, key=lambda each: len(each.statements) > 1)
    beginnings = list(dict.fromkeys(each.statements[:-1] for each in alone_first))
    ready: tuple[str, ...] = ()
    for at, each in enumerate(sorted(examples, key=lambda e: (beginnings.index(e.statements[:-1]), not e.is_harmless))):
        *beginning, last = each.statements
        if at and "caplog" in fixtures_of([each]):
            beginning.insert(0, "caplog.clear()")
        if beginning and tuple(beginning) != ready:
            body += ["", *beginning] if at else beginning
        body.append(last + (f"  # The model expected {each.disputed[:40]}." if each.disputed else ""))
        ready = tuple(beginning) if each.is_harmless else ()
    decorators = dict.fromkeys(filter(None, (each.decorator for each in examples)))
    lines = [f"    {line}" for line in "\n".join(body).split("\n")]
    text = "\n".join([*decorators, f"def {name}({', '.join(fixtures_of(examples))}):", *lines])
    return _INVISIBLE.sub(lambda found: ascii(found[0])[1:-1], text)


def tidy(code: str, source: Source) -> str:
    """Sorted imports, none unused, and ruff's format. ruff only reads the code."""
    ruff = import_module("ruff").find_ruff_bin()
    own = f"lint.isort.known-first-party = {[source.import_name.partition('.')[0]]!r}"
    for step in (
        ["check", "--select=I,F401,F811", "--fix-only", "--config", own],
        ["format", f"--line-length={LINE_LENGTH}"],
    ):
        command = [ruff, *step, "--isolated", "--no-cache", "--quiet", "--stdin-filename=test.py", "-"]
        done = subprocess.run(command, input=code, capture_output=True, encoding="utf-8", errors="replace", check=False)
        code = done.stdout if done.returncode == 0 and done.stdout else code
    return code


def _with_search_path(head: list[str], source: Source) -> Iterator[str]:
    """Where the user's pytest would not find the module, the file says where it is."""
    if not source.search_path:
        yield from sorted(head, key=lambda line: not _is_import(line))
        return
    folders = {path.partition("/")[0].removesuffix(".py") for path in (source.path, *source.siblings)}
    own = [line for line in head if not _is_import(line) or re.split(r"[ .]", line)[1] in folders]
    yield from (line for line in ["import os", "import sys", *head] if line not in own)
    yield f"sys.path.insert(0, os.path.join(os.path.dirname(__file__), {source.search_path!r}))"
    yield from sorted(own, key=lambda line: not _is_import(line))


def _is_import(statement: str) -> bool:
    return statement.startswith(("import ", "from "))


def _names_in(code: str) -> set[str]:
    return {node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)}


def _split_imports(code: str) -> tuple[list[str], str]:
    lines, imports, tree = code.split("\n"), [], ast.parse(code)
    for node in tree.body:
        if isinstance(node, ast.Import | ast.ImportFrom) or (node is tree.body[0] and ast.get_docstring(tree)):
            imports += [] if isinstance(node, ast.Expr) else [ast.unparse(node)]
            lines[node.lineno - 1 : node.end_lineno] = [""] * ((node.end_lineno or 0) - node.lineno + 1)
    return imports, "\n".join(lines)


def _suspected(suspicion: Suspicion, taken: set[str]) -> str:
    """It keeps the docstring's word, and starts to fail, as a reminder, once the code agrees."""
    call, expected = suspicion.call, suspicion.expected
    function = call.removeprefix("list(").removeprefix("asyncio.run(").partition("(")[0]
    body = f"with pytest.raises({expected}):\n        {call}" if suspicion.raises else f"assert {call} == {expected}"
    mark = f"@pytest.mark.xfail(strict=True, reason={f'suspected bug: {suspicion.found}'!r})"
    return f"{mark}\ndef {_unused([f'test_{snake(function)}_contradicts_its_docstring'], taken)}():\n    {body}"


def _unused(names: Sequence[str], taken: set[str]) -> str:
    free = next(each for each in (*names, *(f"{names[0]}_{n}" for n in range(2, len(taken) + 3))) if each not in taken)
    taken.add(free)
    return free
