"""Collects suite files as pytest tests. Every pytest start loads this, so the rest of qalab waits for a suite."""

from __future__ import annotations

import re
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from fnmatch import fnmatch
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

import pytest

_SUITE_NAMES = ["qalab_*.yaml", "qalab_*.yml", "*.qalab.yaml", "*.qalab.yml"]
_SUITE_KEYS = "target|cases|checks|gate|judge"
_MOST_READ = 64 * 1024**2
_TO_THE_END = pytest.StashKey[ExitStack]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("qalab_files", "patterns of qalab suite files, besides the usual names", type="args", default=[])
    add = parser.getgroup("qalab").addoption
    add("--qalab-baseline", metavar="RUN", help="the baseline for qalab's gates: a run's id, latest, or a result file")
    add("--qalab-record", metavar="FOLDER", help="keep the models' answers in this folder")
    add("--qalab-replay", metavar="FOLDER", help="use the answers kept in this folder, and call no model")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "qalab: a case of a qalab suite")
    sys.meta_path.insert(0, finder := _Unrewritten())
    config.stash[_TO_THE_END] = to_the_end = ExitStack()
    to_the_end.callback(sys.meta_path.remove, finder)
    config.add_cleanup(to_the_end.close)  # Those of pytest's own parts are added later, and so run earlier.


class _Unrewritten(MetaPathFinder):
    """pytest compiles a plug-in's whole package anew for its asserts, which takes longer than a small suite's run."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, path, target) if name.startswith("qalab.") else None


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.suffix not in (".yaml", ".yml", ".json"):
        return None
    patterns = [*_SUITE_NAMES, *parent.config.getini("qalab_files")]
    has_suite_name = any(fnmatch(file_path.as_posix(), f"*/{p}") if "/" in p else file_path.match(p) for p in patterns)
    if not has_suite_name and not (parent.session.isinitpath(file_path) and _reads_like_a_suite(file_path)):
        return None
    from qalab.pytest_plugin.nodes import SuiteFile

    return SuiteFile.from_parent(parent, path=file_path)


def _reads_like_a_suite(path: Path) -> bool:
    """Other plug-ins collect YAML too. Two keys are enough, so that a misspelt one still gets its error."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(_MOST_READ)
    start = r"[{,]\s*" if text.lstrip().startswith("{") else "^"
    keys = set(re.findall(rf"""{start}["']?({_SUITE_KEYS})["']?\s*:""", text, re.MULTILINE))
    return len(keys) > 1 and not keys.isdisjoint({"target", "cases"})


def pytest_runtestloop(session: pytest.Session) -> bool | None:
    if "qalab.pytest_plugin.nodes" not in sys.modules:  # No suite was collected.
        return None
    from qalab.pytest_plugin.loop import run_tests

    return run_tests(session)


def pytest_sessionfinish(session: pytest.Session) -> None:
    if (nodes := sys.modules.get("qalab.pytest_plugin.nodes")) and set(map(type, session.items)) == {nodes.CaseTest}:
        from qalab.config.shortcuts import sparing_what_exists

        session.config.stash[_TO_THE_END].enter_context(sparing_what_exists())


@pytest.hookimpl(tryfirst=True)
def pytest_report_teststatus(report: pytest.TestReport) -> tuple[str, str, str] | None:
    """An inconclusive assertion is an error. The message is all that reaches here from a pytest-xdist worker."""
    crash = getattr(report.longrepr, "reprcrash", None)
    if report.failed and crash and crash.message.startswith("qalab.Inconclusive"):
        return "error", "E", "ERROR"
    return None
