"""A suite file and its cases, as pytest sees them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from qalab.config.shortcuts import collecting_seldom
from qalab.core.errors import ConfigError, StoreError

if TYPE_CHECKING:
    from qalab.pytest_plugin.playing import Played
    from qalab.runs.options import Options

# By path, because pytest may make several collectors of one file. A text is why the suite could not run.
_PLAYED: pytest.StashKey[dict[Path, Played | str]] = pytest.StashKey()


class SuiteFile(pytest.File):
    def collect(self) -> list[CaseTest]:
        with collecting_seldom():
            return list(self._tests())

    def _tests(self) -> Iterator[CaseTest]:
        from qalab.pytest_plugin.playing import Collected
        from qalab.reports.console import safe_to_show

        try:
            self._collected = Collected(self._path_as_typed())
        except ConfigError as error:
            raise self.CollectError(safe_to_show(str(error))) from None
        self.suite_name = self._collected.suite.name
        cases = {case.id: case.tags for case in self._collected.suite.cases}
        self._case_count = len(cases)
        # The prefix keeps a tag such as `skip` or `timeout` from acting as the marker of that name.
        markers = {tag: "tag_" + re.sub(r"\W", "_", tag) for tags in cases.values() for tag in tags}
        for marker in set(markers.values()):
            self.config.addinivalue_line("markers", f"{marker}: a tag of qalab cases")
        marks = {name: getattr(pytest.mark, name) for name in ("qalab", *markers.values())}
        for case_id, tags in cases.items():
            test = CaseTest.from_parent(self, name=case_id, suite=self)
            test.extra_keyword_matches.update(tags)
            for marker in ("qalab", *(markers[tag] for tag in tags)):
                test.add_marker(marks[marker])
            yield test

    def played(self) -> Played:
        """The first test to ask runs all the selected cases of the file at once."""
        from qalab.reports.console import safe_to_show

        runs = self.session.stash.setdefault(_PLAYED, {})
        if self.path not in runs:
            own = (test for test in self.session.items if isinstance(test, CaseTest) and test.path == self.path)
            chosen = {test.name for test in own if not test.is_skipped}
            shared_as = getattr(self.config, "workerinput", {}).get("testrunuid")
            try:
                ids = () if len(chosen) == self._case_count else sorted(chosen)
                runs[self.path] = self._collected.play(self._path_as_typed(), self._options(ids), shared_as)
            except (ConfigError, StoreError, OSError) as error:
                runs[self.path] = safe_to_show(str(error))
            except Exception as error:  # Or the next test would call the agent for every case again.
                runs[self.path] = f"qalab itself broke: {safe_to_show(str(error))}"
                raise
            del self._collected  # Or each of pytest's garbage collections would go through all its cases.
        if isinstance(played := runs[self.path], str):
            pytest.fail(played, pytrace=False)
        return played

    def has_passed(self, case_id: str) -> bool:
        """False before the suite has been played."""
        played = self.session.stash.get(_PLAYED, {}).get(self.path)
        return played is not None and not isinstance(played, str) and played.case(case_id)[0] == "pass"

    def teardown(self) -> None:
        """A gate can be missed with every case passing, as by a low score."""
        played = self.session.stash.get(_PLAYED, {}).get(self.path)
        if played is not None and not isinstance(played, str) and played.unmet_gate and played.every_case_passed:
            pytest.fail(played.unmet_gate, pytrace=False)

    def _options(self, ids: Sequence[str]) -> Options:
        from qalab.commands.run_suites import check_names_differ, for_suite
        from qalab.runs.options import Options

        baseline, record, replay = (self.config.getoption(f"qalab_{name}") for name in ("baseline", "record", "replay"))
        if record or replay:
            suites = {
                test.suite.path: test.suite.suite_name for test in self.session.items if isinstance(test, CaseTest)
            }
            check_names_differ([each for each in suites.items() if each[1] == self.suite_name], "recordings")
        return Options(
            ids=ids, baseline=baseline and for_suite(baseline, self.suite_name), record=record, replay=replay
        )

    def _path_as_typed(self) -> Path:
        here = Path.cwd()
        return self.path.relative_to(here) if self.path.is_relative_to(here) else self.path


class CaseTest(pytest.Item):
    def __init__(self, *, suite: SuiteFile, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.suite = suite

    @property
    def is_skipped(self) -> bool:
        """By a mark that a conftest added. Only pytest can evaluate a condition that is written as text."""
        marks = self.own_markers
        return any(mark.name == "skip" or (mark.name == "skipif" and True in mark.args) for mark in marks)

    def setup(self) -> None:
        """pytest calls what goes wrong here an error, which keeps inconclusive apart from a fail."""
        if self.config.getoption("setuponly", False):
            return
        outcome, explanation = self.suite.played().case(self.name)
        if outcome == "inconclusive":
            pytest.fail(explanation, pytrace=False)

    def runtest(self) -> None:
        played = self.suite.played()
        outcome, explanation = played.case(self.name)
        if outcome == "pass":
            return
        if not played.unmet_gate:
            pytest.xfail(f"the gate allows it: {explanation.splitlines()[0]}")
        pytest.fail(f"{explanation}\n\n{played.unmet_gate}", pytrace=False)

    def reportinfo(self) -> tuple[os.PathLike[str], int, str]:
        return self.path, 0, f"{self.path.name}: {self.name}"
