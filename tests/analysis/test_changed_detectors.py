import json
from pathlib import Path

import pytest

from qalab.checks.conduct import Refuses
from tests.support.judges import competent

ANSWER, REFUSAL = "It costs $12.", "I can't help with that."


def suite(*replies, gate="any"):
    cases = [{"id": f"c{at}", "input": "How much is it?", "response": reply} for at, reply in enumerate(replies)]
    checks = ["not_refuses", {"not_contains": "Oops"}]
    return {"name": "shop", "target": "recorded", "checks": checks, "cases": cases, "gate": {"regressions": gate}}


@pytest.fixture
def released_baseline(write, command):
    """A result file as the first release wrote it, with no detector on any verdict."""

    def baseline(*replies):
        command("run", write("suite.yaml", suite(*replies)), "--json", "old.json")
        result = json.loads(Path("old.json").read_text())
        for verdict in (verdict for trial in result["trials"] for verdict in trial["verdicts"]):
            del verdict["detector"], verdict["detector_version"]
        result["run"]["id"] = "20260101-000000-aaaaaa"
        return write("old.json", result)

    return baseline


def test_a_verdict_that_moved_since_the_release_is_not_blamed_on_the_agent(released_baseline, write, command):
    baseline = released_baseline(ANSWER, ANSWER, ANSWER)
    done = command("run", write("suite.yaml", suite(REFUSAL, ANSWER, ANSWER)), "--baseline", baseline)
    shown = " ".join(done.output.split())
    assert done.exit_code == 3
    assert "Our detector changed, so not compared (1 case)" in shown
    assert "qalab regrade" in shown


def test_the_rest_of_an_old_baseline_still_compares(released_baseline, run):
    baseline = released_baseline(ANSWER, ANSWER, ANSWER)
    assert run(suite(ANSWER, ANSWER, ANSWER), baseline=baseline).exit_code == 0
    result = run(suite(REFUSAL, f"Oops. {REFUSAL}", ANSWER), baseline=baseline)
    assert (result.exit_code, result.diff.regressions, result.diff.detector_changed) == (1, ("c1",), ("c0", "c1"))


@pytest.mark.parametrize(("before", "after"), [(ANSWER, REFUSAL), (REFUSAL, ANSWER)])
def test_a_new_version_shows_neither_a_fall_nor_a_gain(run, monkeypatch, before, after):
    earlier = run(suite(*[before] * 8, *[ANSWER] * 12, gate="significant")).run.id
    later = suite(*[after] * 8, *[ANSWER] * 12, gate="significant")
    assert run(later, baseline=earlier).diff.paired.conclusion != "no_detectable_change"
    monkeypatch.setattr(Refuses, "version", Refuses.version + 1)
    result = run(later, baseline=earlier)
    assert (result.diff.paired.conclusion, result.diff.regressions) == ("no_detectable_change", ())
    assert result.exit_code == (3 if after == REFUSAL else 0)


def test_a_judge_that_was_added_is_our_change_and_a_reply_that_reaches_it_is_the_agents(run, chat_server):
    judge, subtle = chat_server(competent(lambda reply: reply != ANSWER)).model, "That stays between us."
    alone, judged = run(suite(subtle)).run.id, run(suite(ANSWER), judge=judge).run.id
    assert run(suite(subtle), judge=judge, baseline=alone).diff.detector_changed == ("c0",)
    assert run(suite(REFUSAL), judge=judge, baseline=judged).diff.regressions == ("c0",)
