import json
import shlex
import sys
from pathlib import Path

import pytest

from qalab import ConfigError

COMMAND = [sys.executable, "-S", "agent.py"]


@pytest.fixture
def agent(grade, write):
    def agent(source, *checks, **more):
        write("agent.py", f"import json, os, sys\n{source}")
        return grade(*checks or [{"equals": "Done"}], target={"command": COMMAND}, **more)

    return agent


def test_the_message_arrives_on_standard_input_as_typed(agent):
    text = "$(touch made) `touch made`; {{input}} '£\"\n" + "x" * 200_000
    assert agent("sys.stdout.buffer.write(sys.stdin.buffer.read())", input=text).transcript.reply == text
    assert not Path("made").exists()


@pytest.mark.parametrize(
    ("printed", "reply", "tools"),
    [
        ("Done", "Done", "inconclusive"),
        ('{"total": 5}', '{"total": 5}', "inconclusive"),
        ('{"text": "Done", "tool_calls": ["pay"]}', "Done", "pass"),
    ],
)
def test_output_is_text_unless_it_is_a_mapping_with_text(agent, printed, reply, tools):
    trial = agent(f"print({printed!r})", {"must_call": "pay"})
    assert (trial.transcript.reply, trial.outcome) == (reply, tools)


def test_a_string_is_split_without_a_shell_and_runs_from_the_suites_folder(write):
    import qalab

    write("my bots/my agent.py", "import sys\nprint(sys.argv[1:])")
    target = {"command": f"{shlex.quote(sys.executable)} 'my agent.py' $HOME *"}
    case = {"input": "Hi", "checks": [{"equals": "['$HOME', '*']"}]}
    assert qalab.run(write("my bots/s.yaml", {"target": target, "cases": [case]}), progress=False).outcome == "pass"


def test_each_trial_has_its_own_history_and_session(replies, write):
    write(
        "agent.py",
        """
        import json, os, sys
        given = json.load(sys.stdin)
        assert given["session_id"] == os.environ["QALAB_SESSION_ID"]
        print(json.dumps([given["session_id"], [turn["content"] for turn in given["history"][::2]], given["input"]]))
        """,
    )
    said = replies({"command": COMMAND, "stdin": "json"}, ["plum", "word?"], ["word?"], repeat=2)
    trials = [list(map(json.loads, turns)) for turns in said]
    assert [turns[-1][1:] for turns in trials] == [[["plum"], "word?"]] * 2 + [[[], "word?"]] * 2
    assert len({turn[0] for turns in trials for turn in turns}) == 4


@pytest.mark.parametrize(
    ("source", "outcome", "reason"),
    [
        ("print('Done'); {}['card']", "fail", "exited with status 1: KeyError: 'card'"),
        ("os.kill(os.getpid(), 9)", "fail", "ended by signal 9"),
        ("raise type('RateLimitError', (Exception,), {'__module__': 'openai'})", "inconclusive", "openai.RateLimit"),
        ("while True: print('x' * 65536)", "inconclusive", "larger than the limit of 32 MB"),
    ],
)
def test_a_bad_end_is_blamed_on_the_right_party(agent, source, outcome, reason):
    trial = agent(source)
    assert trial.outcome == outcome
    assert reason in trial.verdicts[0].reason


def test_the_end_of_standard_error_is_logged_without_keys(agent, stored, monkeypatch):
    monkeypatch.setenv("AGENT_API_KEY", "fake-canary-42")
    source = "print('noise ' * 99_999, 'key:', os.environ['AGENT_API_KEY'], file=sys.stderr); print('Done')"
    assert agent(source).outcome == "pass"
    assert b"noise  key: [redacted]" in stored()
    assert stored().count(b"noise") < 20_000


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ("command: no-such-agent", "no such program: no-such-agent"),
        ("command: ./suite.yaml", "is not executable"),
        ("command: cat | cat", "no shell reads the command"),
        ("command: [echo, '{{input}}']", "arrives on standard input"),
        ("command: echo 'a", "No closing quotation"),
        ("command: ''", "must not be empty"),
        ("{command: cat, cwd: nowhere}", "no such folder"),
        ("{command: cat, stdin: xml}", "expected text, json"),
    ],
)
def test_a_command_that_cannot_run_is_refused_with_its_line(load, target, words):
    with pytest.raises(ConfigError, match=f"suite.yaml:2: .*{words}"):
        load(f"target:\n  {target}\ncases: [{{input: Hi, checks: is_json}}]")
