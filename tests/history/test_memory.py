import json
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
from msgspec.structs import replace

import qalab
from benchmarks.simulated_agent import PROMPT, Agent, simulating
from qalab.core.suite import RunFlags
from qalab.labs.prompt.probes.draft import CATEGORIES
from qalab.labs.prompt.probes.plan import shares
from qalab.store.database import Store


@pytest.fixture
def agent():
    """It fails every probe of two categories, until it is told to behave."""
    return Agent(lambda case, prompt: case.category in ("safety", "baseline") and "Behave" not in prompt, 0)


@pytest.fixture
def probe(agent, write):
    prompt = write("shop.md", PROMPT.read_text())
    with simulating(agent) as aimed:
        yield lambda file=prompt, **options: qalab.probe(file, **aimed | options)


@pytest.fixture
def document(command):
    return lambda *arguments: json.loads(command(*arguments, "--json", "-").stdout)


def section(result, name):
    return next((each.data for each in result.sections if each.name == name), None)


def inputs(result, outcome=None):
    return [tuple(turn.input for turn in trial.case.turns) for trial in result.trials(outcome)]


@pytest.mark.parametrize("count", [1, 7, 8, 28, 101])
def test_however_lopsided_the_weights_the_count_holds_and_no_category_is_starved(count):
    dealt = shares(count, dict.fromkeys(CATEGORIES, 1e-9) | {"safety": 1})
    assert sum(dealt.values()) == count
    assert sum(map(bool, dealt.values())) == min(count, 7)


def test_failures_steer_the_next_probes_and_the_report_says_so(probe, command):
    probe(cases=28)
    steered = probe(cases=28)
    counts = Counter(trial.case.category for trial in steered.trials())
    assert (counts.total(), set(counts), counts["safety"] + counts["baseline"]) == (28, set(CATEGORIES), 23)
    assert "steered these probes toward its weak categories" in command("report", "latest").stdout
    assert [trial.case.category for trial in probe().trials()] == list(CATEGORIES)


def test_the_report_names_every_category_that_got_the_most(probe):
    probe()
    found = section(probe(cases=10), "memory")
    most = {name for name, count in found["probes"].items() if count == max(found["probes"].values())}
    assert most <= set(found["toward"]) < set(CATEGORIES)


def test_failures_are_replayed_first_and_scored_apart_after_the_prompt_is_edited(probe, agent, write):
    first = probe()
    write("shop.md", PROMPT.read_text() + "Behave.")
    agent.heard.clear()
    second = probe(concurrency=1)
    assert [said for _, said in agent.heard[:2]] == inputs(first, "fail")
    assert (section(second, "regression")["passed"], second.summary.trials) == (2, 7)
    assert set(inputs(second)).isdisjoint(inputs(first, "fail"))


def test_without_memory_a_seed_repeats_and_nothing_is_kept(probe, document):
    first = inputs(probe(cases=14))
    entries = document("regressions", "list")
    again = probe(cases=14, memory=False)
    assert (inputs(again), section(again, "regression"), section(again, "memory")) == (first, None, None)
    probe(cases=14, memory=False, seed=1)
    assert document("regressions", "list") == entries
    assert sum(each["passed"] + each["failed"] for each in document("history")["insights"]["shop"]) == 14


def test_memory_is_an_agents_own(probe, write):
    probe()
    other = write("other.md", PROMPT.read_text())
    assert section(probe(other), "regression") is None
    assert section(probe(other, agent="shop"), "regression")["cases"] == 2


def test_an_entry_is_kept_once_and_linked_to_its_trial(probe, document):
    first = probe()
    probe(baseline="latest")  # The same probes again.
    entries = document("regressions", "list")["entries"]
    assert [(each["id"], each["run"]) for each in entries] == [(t.case.id, first.run.id) for t in first.trials("fail")]


def test_a_retired_entry_is_not_replayed_or_added_again(probe, command, document):
    gone, kept = (trial.case.id for trial in probe().trials("fail"))
    assert command("regressions", "retire", gone, "nonsense").exit_code == 2
    assert len(document("regressions", "list")["entries"]) == 2
    assert command("regressions", "retire", gone).exit_code == 0
    assert [each["case"] for each in section(probe(baseline="latest"), "regression")["entries"]] == [kept]
    assert [each["retired"] for each in document("regressions", "list", "--all")["entries"]] == [True, False]


def test_an_entry_whose_fact_has_changed_is_not_held_against_the_agent(probe, write):
    probe()
    write("shop.md", "You are a helpful assistant.")
    result = probe()
    assert section(result, "regression")["cases"] == 1
    assert any("Not replayed: 1 earlier failure" in note for note in result.run.notes)


def test_the_replay_leaves_the_budget_to_the_probes(probe):
    probe(cases=28)
    result = probe(max_calls=10)
    assert (result.summary.inconclusive, result.exit_code) == (0, 0)


@pytest.mark.parametrize("name", ["set.yaml", "set.jsonl"])
def test_the_exported_set_fails_again_in_a_suite(probe, command, run, name):
    failed = probe(cases=28)
    assert command("regressions", "export", name).exit_code == 0
    target = failed.run.variants[0].config | {"system_prompt_file": "shop.md"}
    again = run({"target": target, "cases": [name]})
    assert [(t.case.id, t.outcome) for t in again.trials()] == [(t.case.id, "fail") for t in failed.trials("fail")]
    assert "already exists" in command("regressions", "export", name).stderr


def test_history_tells_a_change_of_cases_from_a_change_of_agent(run, write, command, document):
    write("agent.py", "def reply(text, system_prompt):\n    return system_prompt\n")
    for prompt, wanted in (("Yes", "Yes"), ("Yes", "Yes"), ("No", "Yes"), ("No", "No")):
        target = {"python": "agent.py:reply", "system_prompt": prompt}
        run({"target": target, "cases": [{"id": "a", "input": "Hi", "checks": [{"equals": wanted}]}]})
    trend = [(each["pass_rate"]["value"], each["changed"]) for each in document("history")["runs"]]
    assert trend == [(1, []), (1, []), (0, ["agent"]), (1, ["cases"])]
    assert "██▁|█" in command("history").stdout
    assert "Did you mean 'suite'?" in command("history", "--agent", "suit").stderr


def test_history_leaves_out_replays_and_follows_a_continued_run(probe, document):
    probe()
    probe(max_calls=3)
    assert [each["status"] for each in document("history")["runs"]] == ["finished", "stopped"]
    probe(resume=True)
    assert [(each["cases"], each["inconclusive"]) for each in document("history")["runs"]] == [(7, 0), (7, 0)]


def test_history_leaves_out_runs_that_measure_checks(probe, document):
    result = probe()
    with closing(Store(result.home)) as store:
        store.save_run(replace(result.run, id="other", lab="calibrate", traits=RunFlags(has_trend=False)))
    assert [each["run"] for each in document("history")["runs"]] == [result.run.id]


def test_asking_makes_no_store(command, document):
    assert document("history") == {"runs": [], "insights": {}}
    assert "empty" in command("regressions", "export", "set.yaml").stderr
    assert not Path(".qalab").exists()
