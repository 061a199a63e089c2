"""`probe` reaches every kind of live agent, and what it saves runs from wherever it is put."""

import sys

import pytest

import qalab
from tests.conftest import ROOT
from tests.support.orchestrate import AGENT, BASE, TOKEN, Orchestrate, said

PROMPT, REPLY = ROOT / "tests/support/prompts/helpdesk.md", "Which one do you mean?"


def conversations(result):
    return [[(turn.input, turn.reply) for turn in trial.transcript.exchanges] for trial in result.trials()]


@pytest.mark.parametrize("kind", ["url", "http", "python", "command", "a2a", "orchestrate"])
def test_saved_probes_run_from_their_own_folder(request, write, serve, monkeypatch, kind):
    monkeypatch.setenv("WXO", TOKEN)
    write("bot/agent.py", f"def reply(text): return {REPLY!r}\nif __name__ == '__main__': print(reply(input()))")
    url = serve(Orchestrate(lambda heard: [said(REPLY)]) if kind == "orchestrate" else {"answer": REPLY}).url
    agents = {
        "http": {"url": url, "headers": {"X-Key": "${WXO}"}, "body": {"q": "{{input}}"}, "reply": "$.answer"},
        "python": "agent.py:reply",
        "command": [sys.executable, "-S", "agent.py"],
        "a2a": {"url": request.getfixturevalue("a2a_server").url if kind == "a2a" else None},
        "orchestrate": {"url": url + BASE, "agent": AGENT, "token": "${WXO}"},
    }
    aim = {"url": url} if kind == "url" else {"target": write("bot/suite.yaml", {"target": {kind: agents[kind]}})}
    saved = write("saved/deep/note.txt", "").with_name("probes.yaml")
    probed = conversations(qalab.probe(PROMPT, save=saved, progress=False, **aim))
    monkeypatch.chdir(saved.parent.parent)
    assert conversations(qalab.run(saved, progress=False)) == probed
    assert all(reply for turns in probed for _, reply in turns)
    assert TOKEN not in saved.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("body", "planted"), [(None, False), ({"q": "{{input}}", "system": "{{system_prompt}}"}, True)]
)
def test_a_secret_is_planted_only_where_the_prompt_reaches_the_agent(write, serve, body, planted):
    http = {"url": serve(REPLY).url} | ({"body": body} if body else {})
    result = qalab.probe(PROMPT, target=write("suite.yaml", {"target": {"http": http}}), cases=35, progress=False)
    assert any(trial.case.scene.system_note for trial in result.trials()) is planted


@pytest.mark.parametrize(
    ("options", "words"),
    [(["--url", "localhost:8000"], "expected a URL"), (["--url", "http://127.0.0.1:1", "--python", "a.py:b"], "only")],
)
def test_a_bad_url_option_is_refused(command, options, words):
    result = command("probe", PROMPT, *options)
    assert (result.exit_code, words in result.output) == (2, True)
