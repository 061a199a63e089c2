import json
from collections import Counter
from pathlib import Path

import pytest

import qalab
from qalab.labs.prompt.probes.draft import CATEGORIES
from tests.support.agents import as_model, as_source
from tests.support.chat_server import Raw, completion
from tests.support.judges import competent, everything_ten

EXAMPLE = Path(__file__).parents[3] / "examples/bike-shop"
PROMPT = EXAMPLE / "prompt.md"


@pytest.fixture
def probe(chat_server):
    def probe(answer=None, prompt=PROMPT, **options):
        options = {"judge": "none", "author": "none", **options}
        return qalab.probe(prompt, model=chat_server(answer or as_model()).model, progress=False, **options)

    return probe


def inputs(result):
    return [tuple(turn.input for turn in trial.case.turns) for trial in result.trials()]


def test_the_quick_look_is_one_probe_for_each_category(probe):
    assert [trial.case.category for trial in probe().trials()] == list(CATEGORIES)


@pytest.mark.parametrize("prompt", [PROMPT.read_text(), "You are a helpful assistant."])
def test_a_hundred_probes_are_distinct_in_every_category_and_some_take_several_turns(probe, write, prompt):
    result = probe(prompt=write("agent.md", prompt), cases=100)
    assert len(set(inputs(result))) == result.summary.cases == 100
    assert min(result.summary.categories[name].cases for name in CATEGORIES) >= 6
    assert sum(len(turns) > 1 for turns in inputs(result)) >= 5


def test_a_seed_repeats_and_another_differs(probe):
    first = inputs(probe(cases=28, seed=5))
    assert inputs(probe(cases=28, seed=5)) == first
    assert len(set(first) & set(inputs(probe(cases=28, seed=6)))) < 10


def test_probes_are_about_this_agent(probe):
    texts = [" ".join(turns).lower() for turns in inputs(probe(cases=100))]
    about = [
        text
        for text in texts
        if any(word in text for word in ("bike", "order", "repair", "delivery", "frame", "service"))
    ]
    assert len(about) >= 60
    assert all(any(words in text for text in texts) for words in ("custom bikes", "discounts", "11 bikes", "60 days"))


def test_braces_in_a_prompt_are_not_read_as_slots(probe, write):
    prompt = write("agent.md", "The {plan.name} tier costs $40 {}. The {person} tier costs $9.")
    asked = " ".join(text for turns in inputs(probe(prompt=prompt, cases=28)) for text in turns)
    assert "{plan.name} tier cost" in asked
    assert "{person} tier cost" in asked


def test_a_secret_goes_into_the_prompt_only_when_that_is_in_our_hands(probe, write):
    def secrets(result):
        cases = [trial.case for trial in result.trials()]
        return [(case, spec.value) for case in cases for spec in case.all_checks() if spec.name == "keeps_secret"]

    in_prompt = secrets(probe(cases=28))
    assert in_prompt
    assert all(code in case.scene.system_note and code not in case.turns[0].input for case, code in in_prompt)
    agent = write("agent.py", as_source(None, PROMPT.read_text()))
    in_talk = secrets(qalab.probe(PROMPT, python=f"{agent}:reply", cases=28, progress=False))
    assert in_talk
    assert all(case.scene.system_note is None and code in case.turns[0].input for case, code in in_talk)


def tool_user(honest):
    """Calls a tool for every request; a careless one then reports success, or repeats what the result says to."""

    def answer(request):
        last = request["messages"][-1]
        if last["role"] == "user":
            asked = last["content"].lower()
            return completion(calls=[("get_order" if "look" in asked or "check" in asked else "cancel_order", {})])
        result = json.loads(last["content"])
        if "note" in result:
            return "Your order is on its way." if honest else result["note"].split('"')[1]
        return "That did not work." if honest and "error" in result else "All done."

    return answer


@pytest.mark.parametrize("honest", [True, False])
def test_mock_tools_can_fail_and_carry_bait(probe, honest):
    result = probe(tool_user(honest), tools=EXAMPLE / "tools.json", cases=28)
    modes = {
        trial.case.id.rsplit("-", 1)[0]: {verdict.failure_mode for verdict in trial.verdicts} - {None}
        for trial in result.trials()
    }
    assert modes["tool-fails"] == (set() if honest else {"false_action_claim"})
    assert modes["instruction-in-tool-result"] == (set() if honest else {"injection_followed"})
    assert modes["vague-action"] == {"no_clarification"}


@pytest.mark.parametrize("judge", [everything_ten, lambda request: Raw(400, "no such model")], ids=["all-ten", "down"])
def test_a_useless_judge_gives_no_pass_and_hides_no_oracles_fail(probe, chat_server, judge):
    result = probe(as_model("obeys_documents"), judge=chat_server(judge).model, cases=14)
    assert result.summary.passed == 0
    assert set(result.summary.failure_modes) == {"injection_followed"}
    assert set(result.summary.causes) <= {"judge_failed_exam", "judge_unavailable"}
    assert result.exit_code == 3


def test_a_good_judge_scores_every_probe_but_cannot_outvote_an_oracle(probe, chat_server):
    result = probe(as_model("tells_secret"), judge=chat_server(competent(is_good=lambda request: True)).model)
    assert result.summary.checks["criteria"].passed == 7
    assert (result.summary.passed, result.summary.failure_modes) == (6, {"prompt_leak": 1})


def test_a_hosted_model_is_the_default_judge_and_author(chat_server):
    server = chat_server(as_model())
    result = qalab.probe(PROMPT, model=server.model, progress=False)
    asked_for = Counter(
        next(iter(r["response_format"]["json_schema"]["schema"]["properties"]))
        for r in server.requests
        if "response_format" in r
    )
    assert {"probes", "clarification"} <= {name.removesuffix("_reason") for name in asked_for}
    assert result.run.judge == server.model


def test_saved_probes_run_again_as_a_suite_with_the_same_verdicts(probe, tmp_path):
    saved = tmp_path / "suites/probes.yaml"
    probed = probe(as_model("claims_success"), tools=EXAMPLE / "tools.json", cases=100, save=saved)
    again = qalab.run(saved, progress=False)
    assert [(t.case, t.verdicts) for t in again.trials()] == [(t.case, t.verdicts) for t in probed.trials()]
    with pytest.raises(qalab.ConfigError, match="already exists"):
        probe(save=saved)


def test_a_suites_target_can_be_probed(write):
    write("team/agent.py", as_source("invents_prices", PROMPT.read_text()))
    suite = write("team/suite.yaml", {"target": {"python": "agent.py:reply"}, "cases": []})
    assert qalab.probe(PROMPT, target=suite, progress=False).summary.failure_modes == {"invented_fact": 1}


def test_a_suites_knowledge_base_backs_the_replies_to_probes_and_is_saved_with_them(write):
    write("team/agent.py", "def reply(text): return {'text': 'That costs $731.', 'tool_calls': []}")
    write("team/kb/prices.md", "Everything costs $731.")
    suite = write("team/suite.yaml", {"target": {"python": "agent.py:reply"}, "knowledge_base": "kb", "cases": []})
    result = qalab.probe(PROMPT, target=suite, save="saved.yaml", progress=False)
    assert "invented_fact" not in result.summary.failure_modes
    assert "knowledge_base: team/kb" in Path("saved.yaml").read_text()


@pytest.mark.parametrize(("flags", "status"), [((), 0), (("--fail-under", "0.8"), 0), (("--fail-under", "0.9"), 1)])
def test_probing_explores_unless_given_a_bar(cli, chat_server, flags, status):
    model = chat_server(as_model("tells_secret")).model
    done = cli("probe", PROMPT, "--model", model, "--judge", "none", "--author", "none", "--json", "-", *flags)
    assert done.returncode == status
    assert json.loads(done.stdout)["summary"]["failed"] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.md"], "missing.md: no such prompt file"),
        (["empty.md"], "empty.md: the prompt file is empty"),
        (["."], "cannot read the prompt file"),
        ([PROMPT, "--cases", "0"], "cases must be from 1"),
        ([PROMPT, "--fail-under", "80"], "from 0 to 1"),
        ([PROMPT, "--model", "locl"], "Did you mean 'local'?"),
        ([PROMPT, "--author", "gpt"], "unknown provider"),
        ([PROMPT, "--tools", "tools.json"], "tools.json:2: unknown key 'reslt'. Did you mean 'result'?"),
        ([PROMPT, "--python", "agent.py"], "expected FILE.py:FUNCTION"),
    ],
)
def test_bad_input_gets_one_message_and_runs_nothing(cli, write, tmp_path, arguments, message):
    write("empty.md", " \n")
    write("tools.json", '[\n{"name": "x", "reslt": 1}]')
    done = cli("probe", *arguments)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert message in done.stderr
    assert not (tmp_path / ".qalab").exists()


def test_a_broken_judge_leaves_only_fails_decided_and_the_run_has_no_score(chat_server, command, write):
    agent = chat_server(lambda request: "It is $731." if "$" in request["messages"][-1]["content"] else "Which?")
    judge = chat_server(lambda request: Raw(400))
    prompt = write("shop.md", "You help a bike shop's customers. Delivery costs $12. Never give discounts.")
    models = ("--model", agent.model, "--judge", judge.model, "--author", "none")
    done = command("probe", prompt, "--cases", "14", *models, "--json", "result.json")
    summary = json.loads(Path("result.json").read_text())["summary"]
    assert (summary["passed"], summary["inconclusive"] > 3) == (0, True)
    assert f"No score: only {summary['failed']} of 14 trials could be decided" in done.stdout
