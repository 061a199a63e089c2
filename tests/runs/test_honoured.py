"""An option is honoured or refused in every mode, and never dropped."""

import json
from pathlib import Path

import pytest

PROBE = "probe prompt.md --python agent.py:reply --judge none --no-memory"
IMPROVE = PROBE.replace("probe", "improve")
HOSTED = "openai-compatible:m@http://127.0.0.1:9/v1"


@pytest.fixture
def qalab(write, command):
    write("prompt.md", "You help customers order cakes. A cake costs $42.")
    write("agent.py", "def reply(text, system_prompt=''): return 'Hello.'")
    target = {"python": "agent.py:reply", "system_prompt": "Be kind."}
    write("suite.yaml", {"target": target, "cases": [{"input": "a", "checks": ["is_json"]}]})
    write("mine.yaml", "My own work.")
    return lambda line: command(*line.split())


def test_a_dry_run_saves_probes_that_can_be_run(qalab):
    assert qalab(f"{PROBE} --dry-run --save probes.yaml").exit_code == 0
    assert not Path(".qalab").exists()
    assert json.loads(qalab("run probes.yaml --json -").stdout)["summary"]["cases"] == 7


@pytest.mark.parametrize(
    ("first", "line", "words"),
    [
        (None, f"{PROBE} --dry-run --save new.yaml --author {HOSTED}", "--author none"),
        (None, f"{PROBE} --dry-run --save mine.yaml", "already exists"),
        (None, f"{PROBE} --resume --save mine.yaml", "already exists"),
        (None, f"{IMPROVE} --dry-run -o new.md", "nothing to write"),
        (None, f"{IMPROVE} --dry-run --save new.yaml", "nothing to write"),
        (None, "improve suite.yaml --purpose cakes", "--purpose is for a prompt file"),
        (None, "run suite.yaml --dry-run --junit new.xml", "no trials to write"),
        (None, f"run suite.yaml --model {HOSTED}", "--model would change nothing"),
        (None, f"{PROBE} --model local", "--model would change nothing"),
        (None, "init new.yaml --python agent.py:reply --model local", "--model is for --prompt"),
        (PROBE, f"{PROBE} --resume --save mine.yaml", "already exists"),
        (PROBE, f"{PROBE} --resume --cases 14", "another --cases"),
        (PROBE, f"{PROBE} --only-failed --seed 3", "another --seed"),
        ("run suite.yaml", "run suite.yaml --resume --only-failed", "all its cases"),
        ("run suite.yaml --repeat 3", "run suite.yaml --resume --repeat 2", "its own 3 repeats"),
    ],
)
def test_what_cannot_be_honoured_is_refused(qalab, first, line, words):
    if first:
        qalab(first)
    done = qalab(line)
    assert (done.exit_code, words in done.stderr) == (2, True)
    assert (Path("mine.yaml").read_text(), list(Path().glob("new.*"))) == ("My own work.", [])


@pytest.mark.parametrize("again", ["--cases 9 --seed 3 --save probes.yaml", ""])
def test_a_probe_goes_on_with_the_same_options_or_with_none(qalab, again):
    qalab(f"{PROBE} --cases 9 --seed 3 --save probes.yaml --max-calls 2")
    run = json.loads(qalab(f"{PROBE} {again} --resume --json -").stdout)["run"]
    assert (run["status"], run["planned"]) == ("finished", 9)


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ("--price scripted=1,2 --max-per-host 127.0.0.1=2", 0),
        ("--price scriptd=1,2", 2),
        ("--price scriptd=1,2 --dry-run", 2),
        ("--max-per-host localhost=2", 2),
        ("--max-per-host http://127.0.0.1=2", 2),
    ],
)
def test_a_price_or_a_cap_must_name_something_of_the_run(qalab, write, chat_server, options, status):
    server = chat_server(lambda request: "{}")
    write("model.yaml", {"target": {"model": server.model}, "cases": [{"input": "a", "checks": ["is_json"]}]})
    done = qalab(f"run model.yaml {options}")
    assert (done.exit_code, "of this run" in done.stderr, len(server.requests)) == (status, status == 2, status == 0)


@pytest.mark.parametrize("option", ["--price scriptd=1,2", "--max-per-host localhost=2"])
@pytest.mark.parametrize(
    "line",
    [
        "probe prompt.md --model MODEL --no-memory",
        "improve prompt.md --model MODEL --no-memory",
        "mutate model.yaml",
        "shrink latest",
        "scan chats.jsonl --judge MODEL",
        "calibrate labels.csv --judge MODEL",
        "testgen generate agent.py --model MODEL --no-sandbox",
    ],
)
def test_every_command_refuses_such_a_name_before_it_calls(qalab, write, chat_server, line, option):
    server = chat_server(lambda request: "No JSON.")
    write("model.yaml", {"target": {"model": server.model}, "cases": [{"input": "a", "checks": ["is_json"]}]})
    write("chats.jsonl", '{"messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yes"}]}')
    write("labels.csv", "input,response,label\nHi,Yes,pass")
    qalab("run model.yaml")
    done = qalab(f"{line.replace('MODEL', server.model)} {option}")
    assert (done.exit_code, "of this run" in done.stderr, len(server.requests)) == (2, True, 1), done.output


def test_a_cap_may_name_the_host_of_a_model_that_opens_late(qalab, chat_server):
    author = chat_server(lambda request: "{}")
    done = qalab(f"{PROBE} --author {author.model} --cases 2 --max-per-host 127.0.0.1=1")
    assert (done.exit_code != 2, bool(author.requests)) == (True, True), done.output


@pytest.mark.parametrize(("key", "status"), [("--api-key=typedKey12345", 2), ("--colour=red", 0)])
def test_no_saved_suite_gets_a_copy_of_a_typed_credential(qalab, write, key, status):
    write("bot.yaml", {"target": {"command": ["cat", key]}, "cases": [{"input": "a", "checks": ["is_json"]}]})
    qalab("run bot.yaml")
    for line in ("probe prompt.md --target bot.yaml --dry-run --save saved.yaml", "shrink latest -o shrunk.yaml"):
        done = qalab(line)
        assert (done.exit_code == 2, Path(line.split()[-1]).exists()) == (status == 2, status == 0), done.output


@pytest.mark.parametrize(("query", "status"), [("shop_key=canary", 2), ("keyword=bikes&author=ann", 0)])
def test_a_name_in_a_url_is_enough_to_tell_a_credential(qalab, query, status):
    done = qalab(f"init --url http://127.0.0.1:9/chat?{query} saved.yaml")
    assert (done.exit_code, Path("saved.yaml").exists()) == (status, status == 0), done.output
