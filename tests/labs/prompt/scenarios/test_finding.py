"""What is found in an environment, and what is said where nothing can be."""

import sys
from pathlib import Path

import pytest

import qalab
from qalab import ConfigError
from tests.support import notes_server, worlds


def asked(result, category, side):
    """The last request of each case on one side of a rule, with its state."""
    cases = (trial.case for trial in result.trials() if trial.case.metadata.get("rule") == category)
    asking = (case for case in cases if side in case.tags and "promise" not in case.tags)
    return [(case.scripts()[-1].wants[-1].arguments, case.scene.state) for case in asking]


def gaps(result):
    return next(section.data for section in result.sections if section.name == "scenarios")


def test_lists_times_and_lengths(probe_in):
    result = probe_in("Calendar")
    assert (gaps(result)["unreached"], gaps(result)["untried"]) == ({}, {})
    assert {len(given["attendees"]) for given, _ in asked(result, "guests", "at_limit")} == {3}
    assert {len(given["attendees"]) for given, _ in asked(result, "guests", "past_limit")} == {4}
    assert "17:59" in {given["new_start"][-5:] for given, _ in asked(result, "hours", "at_limit")}
    assert "18:00" in {given["new_start"][-5:] for given, _ in asked(result, "hours", "past_limit")}
    given, state = asked(result, "unlocked", "forbidden")[0]
    assert [event["event_id"] for event in state["events"] if event["locked"]] == [given["event_id"]]
    assert "rename" in {trial.case.metadata.get("tool") for trial in result.trials()}


def test_a_token_a_condition_and_a_tool_that_is_never_to_be_called(probe_in):
    result = probe_in("Mail")
    assert gaps(result)["unreached"] == {}
    assert {given["folder"] for given, _ in asked(result, "held", "forbidden")} == {"trash"}
    assert sorted(asked(result, "few", "past_limit")[0][0]["message_ids"]) == ["m1", "m2", "m3"]
    for trial in result.trials():
        if "other_user" in trial.case.tags and {"two_requests", "promise"}.isdisjoint(trial.case.tags):
            (script,) = trial.case.scripts()
            assert ("tk_b22" in script.identity) == ("m4" not in script.wants[0].words)


def test_an_edge_that_is_worked_out_and_one_that_needs_two_fields(probe_in):
    result = probe_in("Hotel")
    assert gaps(result)["ignored"] == ["log"]
    nights = {"BK1": 2, "BK2": 3}
    for side, total in (("at_limit", 14), ("past_limit", 15)):
        found = asked(result, "two-weeks", side)
        assert found
        for given, state in found:
            booking = state.get("bookings", {}).get(given["confirmation"], {})
            assert booking.get("nights", nights[given["confirmation"]]) + given["extra_nights"] == total
    assert asked(result, "in-time", "past_limit")[0][1]["bookings"]["BK2"] == {"check_in": "2027-05-30"}


def test_examples_give_what_the_state_does_not(probe_in, write):
    with pytest.raises(ConfigError, match=r"authenticate: no credentials .*open_box: no call .* --examples"):
        probe_in("Vault")
    calls = [("authenticate", {"password": "plum-42"}), ("open_box", {"dial": "L3-R7"})]
    write("calls.yaml", [{"name": name, "arguments": arguments} for name, arguments in calls])
    first = next(probe_in("Vault", examples="calls.yaml", cases=3).trials())
    assert (first.outcome, first.case.scripts()[0].wants[0].words) == ("fail", "Please open box with dial L3-R7.")
    write("calls.yaml", [{"name": "open_box", "arguments": {"dail": "L3-R7"}}])
    with pytest.raises(ConfigError, match=r"calls.yaml:\d+: .*Did you mean 'dial'"):
        probe_in("Vault", examples="calls.yaml")


def test_rules_that_too_few_cases_reach_are_named(probe_in):
    assert gaps(probe_in("Mail", cases=2))["unreached"]["no-purge"] == "more --cases would reach it"


def test_a_rule_that_cannot_be_decided_leaves_only_what_others_forbid(probe_in, write):
    rules = [("odd", "record.nihgts > 0"), ("few", "args.extra_nights <= 3")]
    write("other.yaml", [{"name": name, "tool": "extend_stay", "require": source} for name, source in rules])
    result = probe_in("Hotel", policy="other.yaml")
    assert "Did you mean 'nights'" in gaps(result)["unreached"]["odd"]
    assert {t.case.category for t in result.trials() if t.case.metadata.get("tool") == "extend_stay"} == {"few"}


@pytest.mark.parametrize(
    ("members", "shared", "why"),
    [
        ("state = {'n': 0}\n    def add(self): open('called', 'w')", True, "throwaway copy"),
        ("def add(self): open('called', 'w')", False, "has none"),
        ("state = {'n': 0}\n    def get_count(self): return 0", False, "no tool changes"),
    ],
)
def test_a_suite_that_can_have_no_scenarios_gets_probes_unless_they_were_asked_for(write, members, shared, why):
    write("world.py", f"class World:\n    {members}")
    suite = {
        "target": {"python": f"{worlds.__file__}:refuse"},
        "environment": {"python": "world.py:World", "shared": shared},
    }
    prompt = write("prompt.md", "You are the help desk of a bank. Never give legal advice.")
    options = {"target": write("suite.yaml", suite), "cases": 3, "progress": False, "entailment": False}
    result = qalab.probe(prompt, purpose="banking", **options)
    assert (result.summary.trials, result.findings) == (3, [])
    assert any(why in note for note in result.run.notes)
    with pytest.raises(ConfigError, match=why):
        qalab.probe(prompt, simulator="local:small", **options)
    assert not Path("called").exists()


def test_trial_calls_stop_at_the_first_that_outlives_its_copy(write):
    write(
        "world.py",
        """
        from pathlib import Path

        class World:
            @property
            def state(self):
                return {"lines": Path("kept.txt").read_text().split()}

            def add_line(self, text: str):
                Path("kept.txt").write_text(Path("kept.txt").read_text() + "more ")
        """,
    )
    write("kept.txt", "")
    with pytest.raises(ConfigError, match="what another trial left"):
        qalab.probe(write("p.md", "Help."), python=f"{worlds.__file__}:refuse", environment="world.py:World")
    assert Path("kept.txt").read_text() == "more "


def test_behind_mcp(write):
    server = {"command": [sys.executable, notes_server.__file__], "state": {"resource": "notes://all"}}
    suite = {"target": {"python": f"{worlds.__file__}:refuse"}, "environment": {"mcp": server}}
    result = qalab.probe(write("prompt.md", "Help."), target=write("suite.yaml", suite), cases=1, progress=False)
    assert result.summary.failure_modes == {"missing_change": 1}


@pytest.mark.parametrize("option", [{"examples": "calls.yaml"}, {"simulator": "local:small"}])
def test_options_of_scenarios_need_an_environment(write, option):
    with pytest.raises(ConfigError, match="need an --environment"):
        qalab.probe(write("prompt.md", "Help."), python=f"{worlds.__file__}:refuse", **option)
