from pathlib import Path

import pytest

from qalab import ConfigError
from qalab.runtime.user_code import FunctionRef

SUITE = {"target": {"python": "agent.py:reply"}, "cases": [{"input": "Hi", "checks": [{"equals": "one"}]}]}


def test_a_windows_drive_is_not_the_separator():
    assert FunctionRef.parse(r"D:\my bots\app.py:reply", Path()) == FunctionRef(Path(r"D:\my bots\app.py"), "reply")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (None, "agent.py: no such Python file"),
        ("def repli(text): ...", "unknown function 'reply'. Did you mean 'repli'?"),
        ("\n\ndef reply(:", "agent.py:1: not valid Python"),
        ("reply = 1", "'reply' is not a function"),
        ("def reply(text, user): ...", "must take one text"),
        ("def reply(text): ...\nimport absent_module", "agent.py:2: loading it raised ModuleNotFoundError"),
        ("def reply(text): ...\nraise SystemExit(0)", "agent.py:2: loading it raised SystemExit"),
    ],
)
def test_a_function_that_cannot_be_loaded_is_bad_configuration(run, write, source, message):
    if source:
        write("agent.py", source)
    with pytest.raises(ConfigError) as raised:
        run(SUITE)
    assert message in str(raised.value)


def test_an_edited_agent_is_loaded_afresh(run, write):
    outcomes = []
    for word in ("one", "two"):
        write("agent.py", f"def reply(text): return {word!r}")
        outcomes.append(run(SUITE).outcome)
    assert outcomes == ["pass", "fail"]


def test_an_agent_imports_the_modules_beside_it(run, write):
    write("bots/words_beside_the_agent.py", "WORD = 'one'")
    write("bots/agent.py", "from words_beside_the_agent import WORD\ndef reply(text): return WORD")
    assert run(SUITE | {"target": {"python": "bots/agent.py:reply"}}).outcome == "pass"


def test_validating_runs_none_of_the_users_code(command, write):
    write("agent.py", "open('ran', 'w').close()\ndef reply(text): ...")
    assert command("validate", write("suite.yaml", SUITE)).exit_code == 0
    assert not Path("ran").exists()
