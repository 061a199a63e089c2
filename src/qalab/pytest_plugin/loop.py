"""Runs a session's tests. Setting up, capturing and tearing down cost pytest as much as a case costs to play, and a
case that has passed needs none of them.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal

import pluggy
import pytest

from qalab.pytest_plugin.nodes import CaseTest, SuiteFile

_READ_ONLY_CALLS = {f"_pytest.{name}" for name in ("main", "terminal", "logging", "cacheprovider", "stepwise")}
"""The parts of pytest that do nothing with the report of a set-up or a teardown that passed. Unless each test has
a line of its own, they do nothing with its start or its end either.
"""


def run_tests(session: pytest.Session) -> bool | None:
    """As pytest does. None leaves it to pytest, or to another plug-in that has a loop of its own."""
    config = session.config
    loops = (each for each in config.hook.pytest_runtestloop.get_hookimpls() if not (each.wrapper or each.hookwrapper))
    if session.testsfailed or config.option.collectonly or _modules(loops) != {"_pytest.main", __package__}:
        return None
    firsts = {test.suite: test for test in reversed(session.items) if isinstance(test, CaseTest)}
    shortcuts = {suite: _Shortcut(suite, test) for suite, test in firsts.items() if _is_run_plainly(suite)}
    if not shortcuts:
        return None
    for index, item in enumerate(session.items):
        following = session.items[index + 1] if index + 1 < len(session.items) else None
        # The first of a file's tests takes the usual way to show the file's name, and the last to tear it down.
        is_inner = index and following and session.items[index - 1].parent is item.parent is following.parent
        if not (is_inner and isinstance(item, CaseTest) and item.suite in shortcuts and shortcuts[item.suite](item)):
            config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        if session.shouldfail:
            raise session.Failed(session.shouldfail)
        if session.shouldstop:
            raise session.Interrupted(session.shouldstop)
    return True


def _modules(hooks: Iterable[pluggy.HookImpl]) -> set[str]:
    return {each.function.__module__ for each in hooks}


def _is_run_plainly(suite: SuiteFile) -> bool:
    """Not where another plug-in, a conftest or an option takes part in running a test."""
    callers = [suite.config.hook.pytest_runtest_protocol]
    callers += (getattr(suite.ihook, f"pytest_runtest_{name}") for name in ("setup", "call", "teardown", "makereport"))
    hooks = (each for caller in callers for each in caller.get_hookimpls())
    return all(name.startswith("_pytest.") for name in _modules(hooks)) and not suite.config.getoption(
        "setupshow", False
    )


class _Shortcut:
    def __init__(self, suite: SuiteFile, first: CaseTest) -> None:
        self._suite, self._hook, self._file = suite, suite.ihook, first.location[0]
        callers = (getattr(self._hook, f"pytest_runtest_log{name}") for name in ("start", "report", "finish"))
        readers = _modules(each for caller in callers for each in caller.get_hookimpls())
        is_read_whole = not readers <= _READ_ONLY_CALLS or suite.config.getini("console_output_style") == "times"
        terminal = suite.config.pluginmanager.get_plugin("terminalreporter")
        counts_ends = hasattr(terminal, "pytest_runtest_logfinish")  # As pytest 7's does, for its progress.
        self._is_announced = is_read_whole or counts_ends or bool(terminal and terminal.showlongtestinfo)
        self._phases: tuple[Literal["setup", "call", "teardown"], ...]
        self._phases = ("setup", "call", "teardown") if is_read_whole else ("call",)

    def __call__(self, test: CaseTest) -> bool:
        """Report that the case has passed, if it has and nothing could make pytest say otherwise."""
        keywords: dict[str, Literal[1]] = dict.fromkeys(test.keywords, 1)
        if not self._suite.has_passed(test.name) or not keywords.keys().isdisjoint(("skip", "skipif", "xfail")):
            return False
        node, place = test.nodeid, (self._file, *test.reportinfo()[1:])
        if self._is_announced:
            self._hook.pytest_runtest_logstart(nodeid=node, location=place)
        for phase in self._phases:
            report = pytest.TestReport(
                node, place, keywords, "passed", None, phase, user_properties=test.user_properties
            )
            self._hook.pytest_runtest_logreport(report=report)
        if self._is_announced:
            self._hook.pytest_runtest_logfinish(nodeid=node, location=place)
        return True
