import io

import pytest

from qalab.core.verdict import Outcome
from qalab.reports.console import duration, printable
from qalab.reports.progress import LiveProgress


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture(autouse=True)
def _plain_terminal(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE"):
        monkeypatch.delenv(name, raising=False)


def test_a_log_gets_plain_lines(monkeypatch):
    monkeypatch.setattr("qalab.reports.progress.SECONDS_BETWEEN_LINES", -1)
    progress = LiveProgress(stream := io.StringIO())
    with progress.trials(1) as advance:
        advance(Outcome.FAIL)
    with progress.download("[model]", 2_000_000) as advance:
        advance(2_000_000)
    assert stream.getvalue() == "Trials 1 of 1: 0 passed, 1 failed, 0 inconclusive\n[model] 2 of 2 MB\n"


def test_a_terminal_gets_a_bar_and_its_cursor_back():
    with LiveProgress(stream := Terminal()).trials(2) as advance:
        advance(Outcome.PASS)
    assert "1 of 2: 1 passed" in stream.getvalue()
    assert "\x1b[?25h" in stream.getvalue()


def test_control_characters_are_replaced_one_for_one():
    assert printable("a\x1b[2J\r\n\u202e\ud83d退") == "a\ufffd[2J \n\ufffd\ufffd退"


def test_durations():
    assert [duration(seconds) for seconds in (0.1, 89, 150.1, 9000)] == ["1 s", "89 s", "3 min", "2.5 h"]
