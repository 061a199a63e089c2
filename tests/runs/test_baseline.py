import json
import shutil
from pathlib import Path

import pytest

import qalab
from tests.support.recordings import recorded

TRANSITIONS = ["newly_failing", "newly_inconclusive", "newly_passing", "unchanged", "introduced", "removed"]


@pytest.fixture
def diff(run):
    def diff(before, after, **options):
        run(recorded(before) if isinstance(before, str) else before)
        return run(recorded(after) if isinstance(after, str) else after, baseline="latest", **options).diff

    return diff


def called(card, said="Freeze it."):
    call = {"id": "1", "type": "function", "function": {"name": "freeze", "arguments": json.dumps(card)}}
    return [
        {"role": "user", "content": said},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "ok"},
        {"role": "assistant", "content": "Done."},
    ]


def test_the_six_transitions_in_the_result_document(run, write, command):
    run(recorded("p p f p p"))
    later = recorded("f i p p p")
    later["cases"][-1]["id"] = "new"
    done = command("run", write("suite.yaml", later), "--baseline", "latest", "--json", "-")
    found = json.loads(done.stdout)["diff"]
    assert found["counts"] == dict.fromkeys(TRANSITIONS, 1)
    assert {change["case"]: change["transition"] for change in found["changes"]} == {
        "c0": "newly_failing",
        "c1": "newly_inconclusive",
        "c2": "newly_passing",
        "new": "introduced",
        "c4": "removed",
    }
    paired = found["paired"]
    assert (paired["delta"], paired["p_value"], paired["conclusion"]) == (0, 1, "no_detectable_change")
    assert (paired["cases"], found["undecided"]) == (3, ["c1"])
    assert paired["low"] < 0 < paired["high"]


@pytest.mark.parametrize(
    ("before", "after", "conclusion", "p_value", "status"),
    [
        ("p " * 6, "f " * 6, "worse", 1 / 32, 1),
        ("f " * 6, "p " * 6, "better", 1 / 32, 0),
        ("p " * 5, "f " * 5, "no_detectable_change", 1 / 16, 3),
        ("p p p", "p i i", "no_detectable_change", 1, 3),
        ("p" * 20, "f" * 20, "no_detectable_change", 1, 3),
        ("ppppf " * 8, "ppppp " * 8, "better", 1 / 128, 0),
        ("ppppf " * 8, "p " * 8, "no_detectable_change", 2 * (5 / 6) ** 8, 0),
    ],
)
def test_the_diff_command(run, command, before, after, conclusion, p_value, status):
    done = command("diff", run(recorded(before)).run.id, run(recorded(after)).run.id, "--json", "-")
    paired = json.loads(done.stdout)["diff"]["paired"]
    assert (paired["conclusion"], paired["p_value"], done.exit_code) == (conclusion, pytest.approx(p_value), status)
    is_open = conclusion == "no_detectable_change"
    assert bool(paired["more_cases"]) == is_open
    assert paired["low"] <= paired["delta"] <= paired["high"]
    assert paired["low"] <= 0 <= paired["high"] if is_open else paired["low"] * paired["high"] >= 0


def test_two_checks_of_one_kind_on_one_tool_stay_distinct(diff):
    checks = [{"must_call_with_args": [{"tool_name": "freeze", "args": {key: "1"}}]} for key in ("card", "pin")]
    before, after = (
        {"target": "recorded", "cases": [{"id": "a", "checks": checks, "messages": called({key: "1"})}]}
        for key in ("card", "pin")
    )
    changes = [(change.target, change.transition) for change in diff(before, after).changes]
    assert changes == [("freeze", "newly_failing"), ("freeze", "newly_passing")]


@pytest.mark.parametrize(
    ("change", "is_edit"),
    [
        ({"input": "Other"}, True),
        ({"context": ["A fact."]}, True),
        ({"checks": [{"contains": "y"}]}, True),
        ({"response": "yes!"}, False),
        ({"tags": ["new"], "metadata": {"owner": "Sam"}}, False),
    ],
)
@pytest.mark.parametrize("row", [0, 1])
def test_an_edited_case_is_flagged_and_not_paired(diff, change, is_edit, row):
    later = recorded("pp p")
    later["cases"][row] |= change
    found = diff("pp p", later)
    assert (found.edited, found.paired.cases) == ((("c0",), 1) if is_edit else ((), 2))
    assert bool(found.counts["removed"]) == is_edit


def test_the_users_words_in_a_recording_are_evidence_and_no_edit(diff):
    before, after = (
        {"target": "recorded", "cases": [{"id": "a", "checks": [{"must_call": ["freeze"]}], "messages": messages}]}
        for messages in (called({}), called({}, "Hello.") + called({}, "Again."))
    )
    found = diff(before, after)
    assert (found.edited, found.counts["unchanged"]) == ((), 1)


def test_a_crash_is_a_newly_failing_verdict(run, write):
    suite = {"target": {"python": "agent.py:reply"}, "cases": [{"input": "Hi", "checks": [{"equals": "Hi"}]}]}
    write("agent.py", "def reply(text): return text")
    run(suite)
    write("agent.py", "def reply(text): raise ValueError")
    first = run(suite, baseline="latest").diff.changes[0]
    assert (first.check, first.transition, first.regression) == ("responds", "newly_failing", True)


def test_a_baseline_of_another_suite_is_refused_before_any_call(run, write, command, chat_server):
    other, agent = run(recorded("p", name="other")), chat_server(lambda request: "yes")
    suite = {"target": {"model": agent.model}, "cases": [{"input": "Hi", "checks": [{"equals": "yes"}]}]}
    done = command("run", write("suite.yaml", suite), "--baseline", other.run.id)
    assert (done.exit_code, len(agent.requests)) == (2, 0)
    assert "of the suite 'other'" in done.stderr
    assert command("diff", other.run.id, run(suite).run.id).exit_code == 2


def reformatted(text):
    """As JavaScript's formatters do it: 1.0 becomes 1."""
    document = json.loads(text, parse_float=lambda each: int(float(each)) if float(each) % 1 == 0 else float(each))
    return json.dumps(document, indent=2, sort_keys=True)


@pytest.mark.parametrize(
    "saved", [str, reformatted, lambda text: "\ufeff" + text, lambda text: text.replace("\n", "\r\n")]
)
def test_a_result_file_is_a_baseline_without_its_store(run, monkeypatch, saved):
    monkeypatch.setenv("SHOP_API_KEY", "not-a-real-key")
    checks = [{"equals": "yes"}, {"not_contains": "not-a-real-key"}, {"json_schema": {"minimum": 1.0}}]
    run(recorded("p f", checks=checks)).write_json(file := Path("baseline.json"))
    file.write_bytes(saved(file.read_text(encoding="utf-8")).encode())
    shutil.rmtree(".qalab")
    found = run(recorded("f f", checks=checks), baseline=file).diff
    assert (found.edited, found.regressions) == ((), ("c0",))


def test_a_stored_run_keeps_its_diff_when_the_baseline_is_gone(run, command):
    run(recorded("p")).write_json("baseline.json")
    run(recorded("f"), baseline="baseline.json").write_json("later.json")
    Path("baseline.json").unlink()
    for reference in ("latest", "later.json"):
        assert json.loads(command("report", reference, "--json", "-").stdout)["diff"]["regressions"] == ["c0"]


def test_cases_that_a_filter_left_out_were_not_removed(diff):
    assert diff("p p", "f p", ids=["c0"]).counts["removed"] == 0


def test_cases_chosen_for_failing_come_with_a_warning(run):
    run(recorded("f p"))
    assert "chosen for failing" in " ".join(run(recorded("p p"), baseline="latest", only_failed=True).run.notes)


def test_a_continued_run_is_not_its_own_baseline(run):
    run(recorded("p"))
    with pytest.raises(qalab.ConfigError, match="being continued"):
        run(recorded("p"), baseline="latest", resume=True)


def test_flaky_cases_are_named_apart_from_regressions(diff):
    found = diff(f"ppp ppp pfp {'p' * 10}", f"fff pfp fff {'f' * 9}p")
    assert (found.regressions, found.flaky) == (("c0", "c3"), ("c1", "c2"))


def test_each_cases_and_checks_pass_share(run):
    suite = recorded("pppf ppff ffi", checks=[{"equals": "yes"}, {"regex": "."}], gate={"min_stability": 0.75})
    repeats = run(suite).summary.repeats
    assert [[check.pass_share for check in case.checks] for case in repeats.cases] == [[0.75, 1], [0.5, 1], [0, 1]]
    assert ([case.pass_share for case in repeats.cases], repeats.flaky) == ([0.75, 0.5, 0], ("c1",))


def test_a_plain_run_is_summed_up_in_one_pass(run, monkeypatch):
    from qalab.store.database import Store

    passes, scorecards = [], Store.scorecards
    monkeypatch.setattr(Store, "scorecards", lambda *args: passes.append(args) or scorecards(*args))
    assert run(recorded("p f p")).summary.repeats is None
    assert len(passes) == 1


def pool(command, *results):
    return json.loads(command("report", *(result.run.id for result in results), "--json", "-").stdout)


def test_pooled_runs_are_repeats(run, command):
    pooled = pool(command, run(recorded("p p")), run(recorded("f p")), run(recorded("p p")))["summary"]
    together = run(recorded("pfp ppp")).summary
    assert (pooled["pass_k"], pooled["pass_rate"]["low"]) == (together.pass_k, together.pass_rate.low)
    assert pooled["repeats"]["flaky"] == ["c0"]


def test_a_pooled_baseline_tells_a_flake_from_a_regression(run):
    run(recorded("p p")).write_json("first.json")
    found = run(recorded("f f"), baseline=f"first.json,{run(recorded('f p')).run.id}").diff
    assert (found.flaky, found.regressions) == (("c0",), ("c1",))


def test_pooling_leaves_out_earlier_trials_of_an_edited_case(run, command):
    later = recorded("pp p")
    later["cases"][0]["input"] = later["cases"][1]["input"] = "Other"
    later["cases"][1]["context"] = ["Only this row has one."]
    pooled = pool(command, run(recorded("f p")), run(later))
    assert (pooled["outcome"], pooled["summary"]["trials"]) == ("pass", 4)


def test_pooling_with_a_filtered_run_keeps_the_whole_gate(run, command):
    suite = recorded("f p", gate={"critical_tags": ["key"], "min_pass_rate": 0.5})
    suite["cases"][0]["tags"] = ["key"]
    assert pool(command, run(suite), run(suite, ids=["c1"]))["outcome"] == "fail"


def test_what_is_no_repeat_cannot_be_pooled(run, write, command):
    write("agent.py", "def reply(text): return text")
    first = run(recorded("p")).run.id
    live = {"target": {"python": "agent.py:reply"}, "cases": [{"input": "Hi", "checks": [{"equals": "Hi"}]}]}
    others = {"twice": first, "suites": run(recorded("p", name="x")).run.id, "different agents": run(live).run.id}
    for words, other in others.items():
        done = command("report", first, other)
        assert (done.exit_code, words in done.stderr) == (2, True)


def broken_off(result, trials):
    result.write_json(file := Path("broken.json"))
    document = json.loads(file.read_text(encoding="utf-8"))
    document["run"]["status"], document["trials"] = "interrupted", document["trials"][:trials]
    file.write_text(json.dumps(document), encoding="utf-8")
    return file


def test_cases_that_an_interrupted_run_never_reached_are_undecided(run, command):
    done = command("diff", run(recorded("p p p")).run.id, broken_off(run(recorded("p p p")), 1), "--json", "-")
    found = json.loads(done.stdout)["diff"]
    assert (done.exit_code, found["undecided"], found["counts"]["removed"]) == (3, ["c1", "c2"], 0)


def test_a_case_whose_repeats_were_cut_short_has_not_missed_its_minimum(run, command):
    file = broken_off(run(recorded("fppp", gate={"min_case_score": 0.7})), 1)
    assert json.loads(command("report", file, "--json", "-").stdout)["outcome"] == "inconclusive"


def test_a_case_whose_repeats_fail_by_different_checks_has_regressed(run):
    def suite(*responses):
        rows = [{"id": "a", "input": "Hi", "repeat": n, "response": text} for n, text in enumerate(responses)]
        checks = [{"contains": letter} for letter in "xyz"]
        return {"target": "recorded", "checks": checks, "cases": rows, "gate": {"regressions": "any"}}

    first = run(suite("xyz", "xyz", "xyz")).run.id
    result = run(suite("xz", "yz", "xz"), baseline=first)
    assert (result.exit_code, result.diff.regressions) == (1, ("a",))
    assert [change.regression for change in result.diff.changes] == [True, True]
    assert run(suite("xz", "yz", "xyz"), baseline=first).exit_code == 0


@pytest.mark.parametrize(
    ("kind", "later", "status"),
    [
        ("any", "p " * 15 + "f", 3),
        ("any", "p " * 16, 0),
        ("significant", "p " * 10 + "f " * 6, 3),
        ("significant", "p " * 15 + "f", 0),
    ],
)
@pytest.mark.parametrize("gap", ["filtered", "interrupted"])
def test_a_baseline_does_not_vouch_for_cases_that_it_never_ran(run, gap, kind, later, status):
    suite = recorded("p " * 16)
    baseline = run(suite, ids=["c?"]).run.id if gap == "filtered" else broken_off(run(suite), 10)
    result = run(recorded(later, gate={"regressions": kind}), baseline=baseline)
    assert (result.exit_code, len(result.diff.undecided), result.diff.counts["introduced"]) == (status, 6, 6)


def test_a_case_that_a_whole_baseline_lacks_is_new(run):
    run(recorded("p"))
    assert run(recorded("p f", gate={"regressions": "any"}), baseline="latest").exit_code == 0


@pytest.mark.parametrize(
    ("unknown", "allowed", "word", "status"),
    [(6, 0, "Inconclusive", 3), (6, 0.5, "No detectable change", 0), (5, 0, "No detectable change", 0)],
)
def test_a_diff_in_which_missing_evidence_could_hide_a_fall(run, command, unknown, allowed, word, status):
    first = run(recorded("p " * 16)).run.id
    run(recorded("i " * unknown + "p " * (16 - unknown), gate={"max_inconclusive": allowed}))
    done = command("diff", first, "latest")
    assert (done.exit_code, f"\n{word}: " in done.stdout) == (status, True)


def test_cases_that_an_interrupted_run_never_reached_could_hide_a_fall(run, command):
    suite = recorded("p " * 16)
    assert command("diff", run(suite).run.id, broken_off(run(suite), 10)).exit_code == 3


def test_a_regrade_is_no_repeat_of_its_run(run, command):
    first, second = (run(recorded("p f")).run.id for _ in range(2))
    command("regrade", first, "--json", "again.json")
    assert [command("report", other, "again.json").exit_code for other in (first, second)] == [2, 0]


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda lines: lines * 2, "after its end"),
        (lambda lines: lines[:2] + lines[1:], "more trials"),
        (lambda lines: [*lines[:2], "<<<<<<< HEAD", *lines[2:]], "file.json:3"),
        (lambda lines: [lines[0].replace('"variants":[', '"variants":[],"was":['), *lines[1:]], "no agent"),
        (lambda lines: [lines[0].replace("{", '{"diff":{"a":1},', 1), *lines[1:]], "damaged"),
    ],
)
def test_a_damaged_result_file_is_refused(run, command, damage, words):
    run(recorded("p f")).write_json(file := Path("file.json"))
    file.write_text("\n".join(damage(file.read_text(encoding="utf-8").splitlines())), encoding="utf-8")
    done = command("diff", file, "latest")
    assert (done.exit_code, words in done.stderr, done.stderr.count("file.json")) == (2, True, 1)
