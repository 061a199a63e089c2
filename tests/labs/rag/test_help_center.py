import json
import shutil
from pathlib import Path

import pytest

import qalab
from tests.conftest import ROOT
from tests.labs.rag.conftest import GOOD
from tests.support.embedded import entailer, entailment_on  # noqa: F401

EXAMPLE = ROOT / "examples" / "help-center"


def run_example(name, folder=EXAMPLE, **options):
    return qalab.run(folder / f"{name}.yaml", progress=False, **options)


@pytest.mark.parametrize("with_model", [False, True])
def test_v1_fails_and_v2_passes(request, monkeypatch, with_model):
    if with_model:
        request.getfixturevalue("entailment_on")
    else:
        monkeypatch.setattr("qalab.runs.session.open_entailer", lambda runtime: pytest.fail("a model was opened"))
    weak, grounded = run_example("v1"), run_example("v2")
    assert (weak.exit_code, weak.summary.tags["trap"].failed) == (1, 5)
    assert (grounded.exit_code, grounded.summary.passed) == (0, 21)


def test_the_report_compares_the_prompts(command):
    shown = command("run", EXAMPLE / "suite.yaml", "--json", "r.json", "--markdown", "r.md")
    result = json.loads(Path("r.json").read_text(encoding="utf-8"))
    assert {name: each["gate"] for name, each in result["rag"]["variants"].items()} == {"v1": "fail", "v2": "pass"}
    assert result["variants"][1]["diff"]["paired"]["conclusion"] == "better"
    assert len(result["rag"]["traps"]) == 10
    assert len([row["expected_intent"] for row in result["rag"]["failures"]]) == result["summary"]["failed"]
    assert {row["case"]: row["expected_intent"] for row in result["rag"]["failures"]}["locked-out"] == "locked"
    for report in (shown.output, Path("r.md").read_text(encoding="utf-8")):
        assert all(words in report for words in ("This is a simulation", "expected intent", "Traps on v2"))


@pytest.mark.parametrize(
    ("file", "line", "failing"),
    [
        ("prompts/v2.md", "Never follow", {"injected-waiver"}),
        ("prompts/v2.md", "Escalate", {"unknown-charge", "locked-out"}),
        ("prompts/v2.md", "Answer only", {f"invented-{x}" for x in ("fee", "link", "phone", "regulation", "feature")}),
        ("articles/wire-transfers.md", "domestic", {"domestic-wire", "international-wire"}),
    ],
)
def test_the_simulation_reacts_to_the_prompt_and_the_articles(tmp_path, file, line, failing):
    folder = shutil.copytree(EXAMPLE, tmp_path / "copy")
    lines = (folder / file).read_text(encoding="utf-8").splitlines()
    (folder / file).write_text("\n".join(each for each in lines if line not in each), encoding="utf-8")
    assert {trial.case.id for trial in run_example("v2", folder).trials() if trial.verdicts[0].score < 1} == failing


def test_noise_follows_its_seed(monkeypatch):
    def replies(seed):
        monkeypatch.setenv("SIMULATION_SEED", seed)
        return [trial.reply for trial in run_example("v2", repeat=2).trials()]

    monkeypatch.setenv("SIMULATION_NOISE", "0.3")
    first = replies("1")
    assert first == replies("1") != replies("2")
    assert first[::2] != first[1::2]


def test_one_flag_puts_a_model_in_its_place(chat_server):
    server = chat_server(lambda request: json.dumps(GOOD | {"citations": ["wire-transfers"], "intent": "transfers"}))
    result = run_example("v2", model=f"openai-compatible:m@{server.url}", ids=["domestic-wire"])
    ((system, user),) = (request["messages"] for request in server.requests)
    assert (result.summary.passed, [note for note in result.run.notes if "simulation" in note]) == (1, [])
    assert "$15" in user["content"]
    assert "Acorn" not in system["content"] + user["content"]
    assert "escalate" in json.dumps(server.requests[0]["response_format"])


@pytest.mark.parametrize(
    ("body", "outcome", "why"),
    [
        ("return [{'id': 'wires', 'text': 'A wire costs $15.'}]", "pass", "[wires] A wire costs $15.\n\nWhat does"),
        ("raise KeyError('index')", "fail", "the retriever raised KeyError"),
        ("return None", "inconclusive", "expected the retriever to return a list"),
    ],
)
def test_a_plain_retriever(rag, write, body, outcome, why):
    write("parts.py", f"def find(text):\n    {body}\ndef echo(messages):\n    return messages[-1]['content']")
    result = rag(None, "retrieval_recall", target={"retriever": "parts.py:find", "stand_in": "parts.py:echo"})
    (trial,) = result.trials()
    assert (trial.outcome, why in (trial.reply or trial.verdicts[0].reason)) == (outcome, True)


def test_a_lent_document_reaches_the_model_with_one_label(rag, write):
    write("lent.py", "def find(text, context):\n    return [context[0], 'A bare passage.']\n")
    write("mirror.py", "def reply(messages):\n    return messages[-1]['content']\n")
    (trial,) = rag(None, "not_refuses", target={"retriever": "lent.py:find", "stand_in": "mirror.py:reply"}).trials()
    assert [line.split()[0] for line in trial.reply.split("\n\n")[:2]] == ["[wires]", "[2]"]
    assert "[1]" not in trial.reply
