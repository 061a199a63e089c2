"""A run's recordings: a folder for each suite, and in it a file for each trial."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple

from qalab.config.files import RECORDING_SUFFIX, file_name
from qalab.core.chat import without_address
from qalab.core.errors import ConfigError
from qalab.runtime.recordings.matching import Matcher
from qalab.runtime.recordings.recording import Recording
from qalab.runtime.redaction import Redactor


class _Suite(NamedTuple):
    folder: Path
    matcher: Matcher
    variants: dict[str, str]


_SUITE: ContextVar[_Suite] = ContextVar("recorded_suite")
_CURRENT: ContextVar[Recording | None] = ContextVar("recording", default=None)


class Recordings:
    """The folders to `record` to and to `replay` from. `name` is the run's, for calls that belong to no trial.

    `ignored` is what is set aside in matching, besides what a suite names. They `may_stay_unused` where the options
    are for other suites too.
    """

    def __init__(
        self, record: Path | None, replay: Path | None, name: str, ignored: Sequence[str], redactor: Redactor
    ) -> None:
        self.record, self.replay, self._ignored, self._redactor = record, replay, ignored, redactor
        if record:
            _check_writable(record)
            if replay and os.path.realpath(record) == os.path.realpath(replay):
                self.record = replay
        if replay and self.record != replay and not replay.is_dir():
            raise ConfigError(f"no such folder of recordings. Make them with --record {replay}", replay)
        self.may_stay_unused = False
        self.tally: Counter[str] = Counter()
        self._name, self._outside_trials = name, dict[str, Recording]()

    def current(self, party: str = "agent") -> Recording:
        """The recording of the trial that this task plays. Outside trials, each party has one for the run."""
        if recording := _CURRENT.get():
            return recording
        if party not in self._outside_trials:
            place = Path(file_name(self._name), f"_{party}")
            self._outside_trials[party] = self._open(place, {"run": self._name}, Matcher(self._ignored))
        return self._outside_trials[party]

    @contextmanager
    def suite(self, names: Sequence[str], variants: Sequence[str], ignored: Sequence[str]) -> Iterator[None]:
        """For the trials that are played within. `names` are the suite's, and that of the part of the run, if any."""
        short = {name: without_address(name) for name in variants}
        if len(set(short.values())) < len(short):  # One model on two servers.
            short = {}
        earlier = _SUITE.set(_Suite(Path(*map(file_name, names)), Matcher([*self._ignored, *ignored]), short))
        try:
            yield
        finally:
            _SUITE.reset(earlier)

    @contextmanager
    def trial(self, case: str, variant: str, repeat: int) -> Iterator[Recording]:
        suite = _SUITE.get()
        variant = suite.variants.get(variant, variant)
        of = {"case": case, "variant": variant, "repeat": repeat}
        parts = [file_name(case), *([file_name(variant)] if variant != "default" else []), str(repeat)]
        with self._using(self._open(suite.folder / ".".join(parts), of, suite.matcher)) as recording:
            yield recording

    @contextmanager
    def exam(self, judge: str, form: str) -> Iterator[Recording]:
        """It is no trial's, since any may be the first to need it."""
        judge = without_address(judge)
        place = Path("_exams", f"{file_name(judge)}.{form}")
        with self._using(self._open(place, {"judge": judge, "exam": form}, Matcher())) as recording:
            yield recording

    def close(self, *, is_whole: bool) -> None:
        for recording in self._outside_trials.values():
            recording.is_whole = is_whole
            recording.close()

    @contextmanager
    def _using(self, recording: Recording) -> Iterator[Recording]:
        earlier = _CURRENT.set(recording)
        try:
            yield recording
        finally:  # After Ctrl-C too, so that what was paid for is kept.
            _CURRENT.reset(earlier)
            recording.close()

    def _open(self, place: Path, of: dict[str, Any], matcher: Matcher) -> Recording:
        source, destination = (
            folder and folder / f"{place}{RECORDING_SUFFIX}" for folder in (self.replay, self.record)
        )
        return Recording(source, destination, self._redactor.within(of), matcher, self._redactor, self.tally)


def _check_writable(folder: Path) -> None:
    """It is made only when there is something to keep."""
    nearest = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    if not nearest.is_dir():
        raise ConfigError("is a file. --record takes a folder", nearest)
    if not os.access(nearest, os.W_OK):
        raise ConfigError("cannot be written: permission denied", nearest)
