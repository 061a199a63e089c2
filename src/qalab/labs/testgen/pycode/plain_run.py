"""Runs a test file as its user will, before it is delivered."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from qalab.labs.testgen.pycode.running import FILE_TESTS, TEST_SECONDS, WALL_FACTOR
from qalab.labs.testgen.pycode.source import Source
from qalab.sandbox.session import Sandbox

_SERVER = "qalab.labs.testgen.pycode.plain_server"
_VARIABLES = ({"TZ": "AAA-11", "LANG": "C.UTF-8", "USER": "ann"}, {"TZ": "BBB+7", "LC_ALL": "C", "COLUMNS": "40"})


class PlainRun(Struct, frozen=True):
    """`failed` has a message for each test that failed, and `problem` is why the file as a whole could not run."""

    ended: set[str]
    failed: dict[str, str]
    problem: str | None


async def run_plainly(
    sandbox: Sandbox, source: Source, tests: str, number: int, helpers: Mapping[str, bytes] | None = None
) -> PlainRun:
    """Each `number` has its own hash seed, and they take turns in environment and in the order of the tests.

    `helpers` are the conftest.py beside the tests, and its modules.
    """
    steps = source.search_path.split("/") if source.search_path else ["code"]
    folder = "/".join(["tests"] * (steps.count("..") + 1))
    root = posixpath.normpath(posixpath.join(folder, *steps))
    files: dict[str, str | bytes] = {f"{folder}/test_delivered.py": tests}
    for name, content in {**(helpers or {}), **source.siblings}.items():
        files[f"{folder if name == 'conftest.py' else root}/{name}"] = content
    files |= {} if source.installed_in else {f"{root}/{source.path}": source.text}
    request = {
        "source": replace(source, siblings={}, text=""),
        "roots": [] if source.search_path else [root],
        "file": f"{folder}/test_delivered.py",
        "variables": _VARIABLES[number % 2],
        "backwards": number % 2 == 1,
    }
    async with sandbox.start(_SERVER, number, source.libraries) as session:
        session.write(files)
        seconds = TEST_SECONDS * FILE_TESTS
        report = await session.run(request, cpu_seconds=seconds, wall_seconds=WALL_FACTOR * seconds)
    unended = None if report.stop == "finished" else "pytest was stopped before it had finished"
    return PlainRun(
        set(report.told("ended")), dict(report.told("failed")), next(iter(report.told("uncollected")), unended)
    )
