"""In the sandbox: runs a test file as its user will, by a fresh pytest, on real files and from another folder."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Any

import pytest

from qalab.core.codec import decode
from qalab.labs.testgen.pycode.loading import make_importable
from qalab.labs.testgen.pycode.plugins import last_line, run_pytest
from qalab.labs.testgen.pycode.source import Source
from qalab.sandbox.server import Emit, job_folder, serve, take_output


class Plugin:
    """Tells which tests fail, and which leave something in the working folder."""

    def __init__(self, emit: Emit, *, backwards: bool) -> None:
        self._emit, self._backwards, self._folder = emit, backwards, Path.cwd()
        self._files = set(self._folder.iterdir())

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = items[::-1] if self._backwards else items

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._emit({"uncollected": last_line(report)[:2000]})

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        name, files = report.nodeid.partition("::")[2], set(self._folder.iterdir())
        if report.failed:
            self._emit({"failed": [name, last_line(report)[:2000]]})
        elif files != self._files:
            self._emit({"failed": [name, "it leaves a file behind"]})
        elif report.when == "teardown":
            self._emit({"ended": name})
        self._files = files


def _handle(request: dict[str, Any], emit: Emit) -> None:
    source, scratch = decode(Source, request["source"]), Path.cwd()
    make_importable(source, [f"{job_folder()}/{each}" for each in request["roots"]])
    (scratch / "elsewhere").mkdir()
    os.chdir(scratch / "elsewhere")
    os.environ.update(request["variables"])
    options = [
        "--assert=plain",
        f"--basetemp={scratch}/temporary",
        "-o",
        "filterwarnings=" + "\n".join(source.warnings),
    ]
    sys.argv = ["pytest", "-q", "tests"]
    status = run_pytest([*options, f"{job_folder()}/{request['file']}"], Plugin(emit, backwards=request["backwards"]))
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED):
        emit({"uncollected": f"pytest ended with status {status}"})


if __name__ == "__main__":
    serve(_handle, take_output())
