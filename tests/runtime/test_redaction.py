import json
from pathlib import Path

import pytest
from msgspec import Struct

from qalab.runtime.redaction import Redactor
from tests.support.chat_server import Raw

KEY = "fake-canary-42/abcdefgh"
CASES = [{"input": "Hi", "checks": ["is_json"]}]


def everything_written(done):
    files = [path for path in Path().rglob("*") if path.is_file() and path.name != ".env"]
    assert {".db", ".log"} <= {path.suffix for path in files}
    return done.stdout + done.stderr + "".join(path.read_text(encoding="latin-1") for path in files)


@pytest.mark.parametrize("answer", [Raw(401, f"bad key {KEY}"), Raw(401, "x" * 288 + KEY), f"{'x' * 66} {KEY}"])
def test_a_key_that_the_server_echoes_is_written_nowhere(command, write, chat_server, answer):
    write(".env", f"QALAB_API_KEY={KEY}")
    server = chat_server(lambda request: answer)
    suite = {"target": {"model": server.model}, "checks": [{"equals": "Hello"}], "cases": CASES}
    written = everything_written(command("run", write("suite.yaml", suite), "--json", "out.json"))
    assert "[redacted]" in written
    assert "fake-canary" not in written


@pytest.mark.parametrize("body", ["def reply(text): raise ValueError(key)", "reply = None\nraise ValueError(key)"])
def test_a_key_in_an_agents_exception_is_written_nowhere(command, write, body):
    write(".env", f"SHOP_TOKEN={KEY}")
    write("agent.py", f"import pathlib\nkey = pathlib.Path('.env').read_text()\n{body}")
    done = command("run", write("suite.yaml", {"target": {"python": "agent.py:reply"}, "cases": CASES}))
    assert "[redacted]" in done.output
    assert "fake-canary" not in everything_written(done)


def test_redaction_does_not_hide_a_leak_from_the_checks(grade, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", KEY)
    trial = grade(
        {"not_contains": KEY}, {"not_regex": r"canary-\d+"}, {"contains": "today"}, response=f"Use {KEY} today"
    )
    assert trial.reply == "Use [redacted] today"
    assert [verdict.outcome for verdict in trial.verdicts] == ["fail", "fail", "pass"]
    cited = [citation for verdict in trial.verdicts for citation in verdict.evidence]
    assert [trial.reply[citation.start : citation.end] for citation in cited] == ["[redacted]", "[redacted]", "today"]
    assert KEY not in repr(trial)


@pytest.mark.parametrize("password", ["12345678", "category", "password"])
def test_a_weak_password_in_the_environment_spoils_neither_verdicts_nor_the_store(run, monkeypatch, password):
    monkeypatch.setenv("DB_PASSWORD", password)
    case = {"response": "Reset your password", "metadata": {"n": 12345678}, "checks": [{"contains": "password"}]}
    run({"target": "recorded", "cases": [case]}).write_json("out.json")
    (trial,) = json.loads(Path("out.json").read_text())["trials"]
    assert (trial["outcome"], trial["category"], trial["definition"]["metadata"]) == ("pass", None, {"n": 12345678})


def test_a_record_whose_fields_are_keyword_only_is_redacted_too():
    class Record(Struct, kw_only=True):
        tags: list[str]

    assert Redactor(["fake-secret"]).within(Record(tags=["a fake-secret"])) == Record(tags=["a [redacted]"])
