"""Variants, and stopping once the answer is known, on an agent whose prompt is its pass rate."""

import json
from pathlib import Path

import pytest

import qalab
from qalab.analysis.sequential import draw_order
from tests.support.recordings import recorded, ruling

AGENT = """
import random

async def reply(text, system_prompt):
    with open("calls.txt", "a") as calls:
        print(text, file=calls)
    if text == "unreachable":
        raise ConnectionError
    luck = {"easy": 0, "hard": 0.99}.get(text, random.Random(text).random())
    return "yes" if luck < float(system_prompt) else "no"
"""
SIGNIFICANT = {"regressions": "significant"}


@pytest.fixture
def suite(write):
    write("agent.py", AGENT)

    def suite(*rates, count=300, first=(), **gate):
        prompts = [write(f"{name}.md", str(rate)).name for name, rate in zip("abc", rates, strict=False)]
        return {
            "target": {"python": "agent.py:reply"},
            "variants": {"prompts": prompts},
            "checks": [{"equals": "yes"}],
            "cases": [*first, *({"id": str(number), "input": str(number)} for number in range(count))],
            "gate": gate,
        }

    return suite


def calls():
    """Since it was last asked."""
    file = Path("calls.txt")
    file.touch()
    made = file.read_text().split()
    file.unlink()
    return made


def outcomes(result, rule):
    return {each.variant: each.outcome for each in result.gate if each.rule == rule}


def test_each_variant_is_tested_against_the_first(run, suite):
    result = run(suite(1, 0, 1, count=7, **SIGNIFICANT), repeat=2)
    first, worse, same = result.variants
    assert [each.summary.pass_rate.value for each in result.variants] == [1, 0, 1]
    assert (first.diff, worse.diff.paired.conclusion, same.diff.paired.delta) == (None, "worse", 0)
    assert outcomes(result, "regressions") == {"b": "fail", "c": "pass"}
    assert (result.summary.pass_k, result.summary.repeats.flaky) == (pytest.approx({"1": 2 / 3, "2": 2 / 3}), ())


def test_variants_share_the_chance_of_a_false_alarm(run, suite):
    assert run(suite(1, 0, count=6, **SIGNIFICANT)).exit_code == 1
    assert run(suite(1, 0, 1, count=6, **SIGNIFICANT)).exit_code == 3


def test_one_variants_gain_on_the_baseline_does_not_hide_anothers_fall(run, suite):
    run(suite(0, 1, count=8)).write_json("baseline.json")
    result = run(suite(1, 0, 1, count=8, **SIGNIFICANT), baseline="baseline.json")
    assert result.diff.paired.delta == 0
    assert outcomes(result, "regressions") == {"a": "pass", "b": "fail", "c": "inconclusive"}


def test_a_baseline_whose_variants_do_not_pair_is_refused(run, suite):
    run(suite(1, 0, count=2))
    calls()
    with pytest.raises(qalab.ConfigError, match="other variants"):
        run(suite(1, count=2), baseline="latest")
    assert calls() == []


def test_every_prompt_is_tried_on_every_model(run, suite, chat_server):
    servers = [chat_server(lambda request: "yes") for _ in range(2)]
    both = suite(1, 0, count=1) | {"target": {"model": servers[0].model}}
    both["variants"]["models"] = [server.model for server in servers]
    names = [variant.name for variant in run(both).variants]
    assert names == [f"{prompt} on {server.model}" for prompt in "ab" for server in servers]
    assert [sorted(each["messages"][0]["content"] for each in server.requests) for server in servers] == [
        ["0", "1"]
    ] * 2


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"variants": {}}, "give 'prompts', 'models' or both"),
        ({"variants": {"prompts": ["a.md", "a.md"]}}, "listed twice"),
        ({"variants": {"prompts": ["gone.md"]}}, "gone.md"),
        ({"variants": {"models": ["local"]}}, "no model to vary"),
        ({"target": "recorded"}, "no prompt to vary"),
        ({"gate": {"weights": {"equal": 2}}}, "unknown check"),
        ({"gate": {"weights": {"equals": 0}}}, "every check weighs 0"),
    ],
)
def test_unsound_variants_and_weights_are_refused(load, suite, keys, words):
    with pytest.raises(qalab.ConfigError, match=words):
        load(suite(1, count=1) | keys)


def test_variants_are_regraded_each_on_its_own_replies(run, write, command, suite):
    run(suite(1, 0, count=3), repeat=2)
    calls()
    write("suite.yaml", suite(1, 0, count=3) | {"checks": [{"equals": "no"}]})
    variants = json.loads(command("regrade", "latest", "--json", "-").stdout)["variants"]
    assert ([each["summary"]["passed"] for each in variants], calls()) == ([0, 6], [])


@pytest.mark.parametrize(("rate", "status"), [(0.95, 0), (0.4, 1)])
def test_a_gate_stops_once_known_and_says_what_that_saved(write, command, suite, rate, status):
    done = command("run", write("suite.yaml", suite(rate, min_pass_rate=0.7)), "--until-decided", "--json", "-")
    made, document = len(calls()), json.loads(done.stdout)
    assert (done.exit_code, document["run"]["status"], document["summary"]["trials"]) == (status, "decided", made)
    assert made < 100
    assert f"after {made} of 300 trials. That saved {300 - made}" in done.stderr


@pytest.mark.parametrize(("rates", "conclusion", "status"), [((0.9, 0.5), "worse", 1), ((0.5, 0.9), "better", 0)])
def test_a_comparison_of_variants_stops_between_cases(run, suite, rates, conclusion, status):
    result = run(suite(*rates, **SIGNIFICANT), until_decided=True, repeat=2)
    assert (result.variants[1].diff.paired.conclusion, result.exit_code) == (conclusion, status)
    assert len(calls()) == result.summary.cases * 4 < 300


def test_a_comparison_with_a_baseline_goes_on_after_the_gate_has_failed(run, suite):
    run(suite(0.9))
    result = run(suite(0.7), until_decided=True, baseline="latest", concurrency=1)
    assert (result.diff.paired.conclusion, result.diff.counts["removed"], result.exit_code) == ("worse", 0, 1)
    assert result.summary.trials < 150


def test_with_no_change_every_case_runs(run, suite):
    result = run(suite(0.7, 0.7, count=40, **SIGNIFICANT), until_decided=True)
    assert (result.run.status, len(calls()), result.exit_code) == ("finished", 80, 0)
    assert "nothing was saved" in result.run.notes[-1]


LAST = max((f"key{number}" for number in range(200)), key=draw_order)


@pytest.mark.parametrize("own_rule", [{"tags": ["key"]}, {"min_score": 1}])
@pytest.mark.parametrize(("text", "status"), [("easy", 0), ("hard", 1), ("unreachable", 3)])
def test_no_sample_vouches_for_a_case_with_a_rule_of_its_own(run, suite, own_rule, text, status):
    first = [{"id": LAST, "input": text, **own_rule}]
    gate = {"min_pass_rate": 0.3, "max_inconclusive": 0.5, "critical_tags": own_rule.get("tags", [])}
    result = run(suite(0.9, count=60, first=first, **gate), until_decided=True, retries=0, concurrency=2)
    assert (result.exit_code, calls()[0]) == (status, text)
    assert (result.run.status == "decided") == (status != 3)


def test_inconclusive_critical_cases_do_not_fail_a_sampled_pass_rate(run, suite):
    first = [{"input": "unreachable", "tags": ["key"]}] * 40
    result = run(
        suite(0.9, count=80, first=first, min_pass_rate=0.8, critical_tags="key"), until_decided=True, retries=0
    )
    assert result.exit_code == 3


def test_critical_cases_do_not_speak_for_the_rest(run, suite):
    """They come first and all gain, but the other cases show nothing."""
    first = [{"input": "hard", "tags": ["key"]}] * 15
    others = suite(0.5, 1, count=0, first=first, critical_tags="key")
    others["cases"] += [{"id": str(number), "input": "easy"} for number in range(100)]
    result = run(others, until_decided=True, concurrency=1)
    assert result.variants[1].diff.paired.conclusion == "better"
    assert result.summary.cases > 50


@pytest.mark.parametrize("gate", [{"min_case_score": 0.5}, {"min_check_scores": {"equals": 0.5}}, {"min_pass_rate": 1}])
def test_a_rule_that_later_cases_could_break_is_not_passed_early(run, suite, gate):
    assert run(suite(1, count=60, **gate), until_decided=True, concurrency=1).summary.trials == 60


def test_a_stopped_run_resumes_in_the_same_order_and_stops_once_known(run, suite):
    whole = run(suite(0.9, min_pass_rate=0.7), until_decided=True, concurrency=1)
    needed = calls()
    assert run(suite(0.9, min_pass_rate=0.7), until_decided=True, concurrency=1, max_calls=5).exit_code == 3
    resumed = run(suite(0.9, min_pass_rate=0.7), resume=True, concurrency=1)
    assert (resumed.exit_code, resumed.run.status, resumed.summary.trials) == (0, "decided", whole.summary.trials)
    assert calls() == needed
    assert (run(suite(0.9, min_pass_rate=0.7), resume=True).exit_code, calls()) == (0, [])


@pytest.mark.parametrize(("minimum", "word", "status"), [(0.7, "yes", 0), (0.7, "no", 1), (0.88, "yes", 3)])
def test_a_run_that_stopped_early_is_regraded_as_a_sample(run, write, command, suite, minimum, word, status):
    first = run(suite(0.9, min_pass_rate=0.7), until_decided=True)
    write("suite.yaml", suite(0.9, min_pass_rate=minimum) | {"checks": [{"equals": word}]})
    done = command("regrade", "latest", "--json", "-")
    summary = json.loads(done.stdout)["summary"]
    assert (done.exit_code, summary["trials"], summary["inconclusive"]) == (status, first.summary.trials, 0)


def test_a_run_that_stopped_early_is_not_pooled(run, command, suite):
    ids = [run(suite(0.9, min_pass_rate=0.5), until_decided=True).run.id for _ in range(2)]
    done = command("report", *ids)
    assert (done.exit_code, "no fair repeat" in done.stderr) == (2, True)


def test_recorded_repeats_are_sampled_as_whole_cases(run):
    result = run(recorded("pppf " * 100, gate={"min_pass_rate": 0.4}), until_decided=True)
    assert (ruling(result, "min_pass_rate").outcome, result.summary.pass_rate.value) == ("pass", 0.75)
    assert result.summary.trials == result.summary.cases * 4 < 400


def test_a_diff_fails_when_one_variant_fell_and_the_mean_did_not(run, command, suite):
    done = command("diff", run(suite(1, 0, count=10)).run.id, run(suite(0, 1, count=10)).run.id, "--markdown", "-")
    assert (done.exit_code, "Worse in 1 variant" in done.stdout.splitlines()[0]) == (1, True)
