from io import StringIO

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from qalab.core.section import Paragraph, Section
from qalab.core.verdict import Outcome
from qalab.reports.layout import Column, Grid, Indented, Text, laid_out
from qalab.reports.terminal import print_sections


def drawn(part, width):
    return "".join(laid_out([part], width, lambda text, style: f"<{style}>{text}</>")).splitlines()


def test_a_style_follows_its_words_over_a_line_break():
    text = Text.assemble("It is ", ("very late", "red"), ".\nNext")
    assert drawn(text, 10) == ["It is <red>very</>", "<red>late</>.", "Next"]


def test_the_last_column_wraps_and_the_kept_ones_stay_whole():
    grid = Grid([Column(is_right=True, is_kept=True), Column(is_kept=True), Column()])
    grid.add_row("7", "a long name of a check", "one two three")
    grid.add_row("12", "退款", "x")
    assert drawn(Indented(grid), 39) == [
        "   7  a long name of a check  one two",
        "                              three",
        "  12  退款                    x",
    ]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*"ab 退\n\t\u0301\u3000", "❤️", "🇩🇪"]), max_size=120).map("".join), st.integers(8, 60))
def test_wrapping_keeps_every_character_within_the_width(text, width):
    grid = Grid([Column(is_kept=True), Column()])
    grid.add_row("-" * 30, text)
    lines = drawn(grid, width)
    assert max(map(cell_len, lines)) <= width
    assert "".join("".join(lines).replace("-", "").split()) == "".join(text.split())


def test_a_wide_space_fills_two_cells():
    assert drawn("退款\u3000退款", 9) == ["退款", "退款"]


def test_control_characters_reach_no_terminal():
    assert drawn(Text("a\x1b[2J\rb").append("\x07\u202e"), 20) == ["a\ufffd[2J b\ufffd\ufffd"]


@pytest.mark.parametrize(
    ("environment", "shown"),
    [
        ({}, "held"),
        ({"FORCE_COLOR": "1"}, "\x1b[1;32mheld\x1b[0m"),
        ({"FORCE_COLOR": "1", "NO_COLOR": "1"}, "\x1b[1mheld\x1b[0m"),
    ],
)
def test_a_pipe_gets_colours_only_when_they_are_asked_for(monkeypatch, environment, shown):
    for name in ("FORCE_COLOR", "NO_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)
    for name, value in (environment | {"TERM": "xterm"}).items():
        monkeypatch.setenv(name, value)
    print_sections([Section("rule", "Rule", (Paragraph("held", Outcome.PASS),))], out := StringIO())
    assert out.getvalue().endswith(f"\n  {shown}\n")
