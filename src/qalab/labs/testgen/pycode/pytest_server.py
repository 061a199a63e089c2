"""In the sandbox: a pytest that is set up once, and forks to collect and run a file against one version of the code."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Generator
from importlib import import_module
from importlib.util import find_spec
from time import process_time
from typing import Any, NoReturn

import coverage
import pytest

from qalab.core.codec import decode
from qalab.labs.testgen.pycode.loading import Preloader, describe, file_name, load
from qalab.labs.testgen.pycode.plugins import last_line, run_pytest
from qalab.labs.testgen.pycode.source import Source
from qalab.runtime.imports import statement
from qalab.sandbox.server import Emit, job_folder, serve, take_output

EXTENSIONS, LEAST_WORK, MOST_WORK = 2, 0.05, 0.8
"""A test's time starts again so many times, while its processor time is between these shares of it."""


class OutOfTime(BaseException):
    """Not an Exception, so that the code under test does not catch it."""


class Plugin:
    emit: Emit

    def __init__(self, answers: int) -> None:
        self._answers, self._problem = answers, ("passed", "")
        self._preloader = Preloader()

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> NoReturn:
        def prepare(request: dict[str, Any]) -> None:
            self._preloader.preload(**request["preload"])

        serve(lambda request, emit: self._run(session, request, emit), self._answers, prepare)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.emit({"uncollected": last_line(report)[:300]})

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        error = call.excinfo.value if call.excinfo else None
        if self._problem[0] == "passed" and not report.passed:
            outcome = "timeout" if isinstance(error, OutOfTime) else report.outcome
            self._problem = outcome, describe(error) if error else report.longreprtext[:300]
        return report

    def _run(self, session: pytest.Session, request: dict[str, Any], emit: Emit) -> None:
        source = decode(Source, request["source"])
        self.emit, path = emit, file_name(source)
        tracer = coverage.Coverage(data_file=None, branch=True, config_file=False, include=[path])
        if request["traced"]:
            tracer.set_option("run:core", "ctrace")  # The others read the source file.
            tracer.start()
        try:
            loaded = load(source)
        except BaseException as error:
            return emit({"unloaded": describe(error)})
        emit({"loaded": True})
        if request["by_stem"] and source.module not in sys.modules and not find_spec(source.module):
            sys.modules[source.module] = loaded
        if not request["traced"]:  # Rewriting the assertions is most of the cost of a run.
            sys.meta_path[:] = [each for each in sys.meta_path if type(each).__name__ != "AssertionRewritingHook"]
        for module, name in request["imports"]:
            if problem := _unresolved(module, name):
                emit({"unresolved": [problem, statement(module, name)]})
        try:
            items = session.perform_collect([f"{job_folder()}/{name}" for name in request["files"]])
        except BaseException as error:
            return emit({"uncollected": describe(error)})
        self._play([item for item in items if request["only"] is None or _name(item) in request["only"]], request)
        if request["traced"]:
            tracer.stop()
            emit({"arcs": tracer.get_data().arcs(path) or []})
            emit({"preload": self._preloader.loaded()})
        return None

    def _play(self, items: list[pytest.Item], request: dict[str, Any]) -> None:
        for item, following in zip(items, [*items[1:], None], strict=False):
            self.emit({"started": _name(item)})
            self._problem = ("passed", "")
            _start_clock(request["test_seconds"])
            item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
            signal.setitimer(signal.ITIMER_REAL, 0)
            self.emit({"ended": [_name(item), *self._problem]})
            if request["until_failure"] and self._problem[0] in ("failed", "timeout"):
                return


def _name(item: pytest.Item) -> str:
    return item.nodeid.partition("::")[2]


def _start_clock(seconds: float) -> None:
    """A test that works, but got too little of a busy machine, has more time. One that only waits has none."""
    began, extensions = process_time(), iter(range(EXTENSIONS))

    def ring(*_: object) -> None:
        used = process_time() - began
        if not seconds * LEAST_WORK < used < seconds * MOST_WORK or next(extensions, None) is None:
            raise OutOfTime
        signal.setitimer(signal.ITIMER_REAL, seconds)

    signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, seconds)


def _unresolved(module: str, name: str | None) -> str | None:
    try:
        if name and not hasattr(import_module(module), name):
            import_module(f"{module}.{name}")
        import_module(module)
    except ModuleNotFoundError as error:
        return f"{module} has no {name}" if error.name == f"{module}.{name}" else f"there is no module {error.name}"
    except BaseException:  # It is there, and collecting will tell how it breaks.
        return None
    return None


if __name__ == "__main__":
    unwanted = [f"-pno:{name}" for name in ("unraisableexception", "threadexception", "junitxml", "doctest")]
    # It starts on an empty folder, or it would remember that the job's has no conftest.py.
    sys.exit(run_pytest([*unwanted, "--capture=no", os.curdir], Plugin(take_output())))
