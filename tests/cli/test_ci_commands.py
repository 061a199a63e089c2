import json
import re
import subprocess
import sys

import pytest

OBEYED = re.compile(r"^[\s\u200b]*::|##\w*\[|section_start:\d+:\w+\n", re.MULTILINE)
SAID = (
    "Hello\n::error::one\r  ::add-mask::two\n\u200b::notice::three ##[error]four ##vso[task.complete]five "
    "##teamcity[buildStatus] \x1b[0Ksection_start:1:six\r\x1b[0K " + "::warning::wrapped " * 12
)
AGENT = f"""
    import atexit, os, subprocess, sys

    SAID = {SAID!r}

    def reply(text):
        print("printed", SAID, os.environ["SHOP_TOKEN"])
        os.write(2, SAID.encode() + b"\\n")
        subprocess.run([sys.executable, "-c", "print('::error::child')"])
        if text == "late":
            atexit.register(print, "::error::late", file=sys.stderr)
        return SAID
"""


@pytest.fixture
def suite(write, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "fake-canary-42")
    write("agent.py", AGENT)
    keys = {"target": {"python": "agent.py:reply"}, "checks": [{"equals": "ok"}]}
    return lambda text="Hi": write("qalab_shop.yaml", keys | {"cases": [{"input": text}]})


def assert_is_only_text(done):
    shown = f"{done.stdout}\n{done.stderr}"
    assert (done.returncode, OBEYED.findall(shown)) == (1, [])
    assert all(word in shown for word in ("printed", "child", "five", "wrapped", "[redacted]"))
    assert "fake-canary" not in shown


def test_the_report_and_the_agents_prints_are_only_text(cli, suite):
    assert_is_only_text(done := cli("run", suite("late")))
    assert ": :error::late" in done.stderr


def test_json_on_either_stream_is_only_text_and_keeps_its_meaning(cli, suite):
    assert_is_only_text(done := cli("run", suite(), "--json", "-", "--log-format", "json"))
    assert json.loads(done.stdout)["trials"][0]["reply"] == SAID


@pytest.mark.parametrize("kind", ["markdown", "html", "junit", "csv"])
def test_a_report_on_standard_output_is_only_text(command, write, kind):
    recorded = {"target": "recorded", "cases": [{"input": "Hi", "response": SAID, "checks": [{"equals": "ok"}]}]}
    shown = command("run", write("suite.yaml", recorded), f"--{kind}", "-").stdout
    assert "five" in shown
    assert OBEYED.findall(shown) == []


@pytest.mark.parametrize("capture", ["fd", "no"])
def test_pytest_shows_only_text(suite, capture):
    arguments = [sys.executable, "-m", "pytest", suite(), f"--capture={capture}", "-p", "no:cacheprovider"]
    assert_is_only_text(subprocess.run(arguments, capture_output=True, encoding="utf-8"))
