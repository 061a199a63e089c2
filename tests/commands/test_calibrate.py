import csv
import json
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from qalab.store.database import Store
from qalab.store.labels import Label, drawn, load_labels, remove_label, save_labels
from tests.support.chat_server import Raw
from tests.support.judges import judged_reply, marks, shown
from tests.support.pair_judges import choice, recorded

LABELS = """
    id,question,answer,label
    a,Hi,kind words,pass
    b,Hi,kind again,Good
    c,Hi,curt but right,yes
    d,Hi,rude,fail
    e,Hi,kind but wrong,0
    f,Hi,outage,bad
    g,Hi,not read yet,
"""


def likes_kindness(request):
    reply = judged_reply(request)
    return Raw(400) if reply == "outage" else marks(request, 9 if "kind" in reply else 2)


@pytest.fixture
def calibrate(command):
    def calibrate(*args):
        done = command("calibrate", *args, "--json", "-")
        assert done.exit_code == 0, done.stderr
        return json.loads(done.stdout)

    return calibrate


def counts(found):
    return found["passed"], found["failed"], found["inconclusive"]


def test_a_judges_two_rates_with_inconclusive_apart(calibrate, write, chat_server):
    server = chat_server(likes_kindness)
    result = calibrate(write("labels.csv", LABELS), "--judge", server.model, "--check", "rubric: Is it: kind? #1")
    found = result["calibration"]
    assert (counts(found["passes_good"]), counts(found["catches_bad"])) == ((2, 1, 0), (1, 1, 1))
    assert found["catches_bad"]["pass_rate"] == pytest.approx({"value": 0.5, "low": 0.0945, "high": 0.9055}, abs=1e-4)
    assert found["balanced_accuracy"] == pytest.approx((2 / 3 + 1 / 2) / 2)
    kinds = {each["case"]: each["kind"] for each in found["disagreements"]}
    assert kinds == {"c": "failed_good_reply", "e": "passed_bad_reply"}
    assert result["run"]["notes"] == ["Left out: 1 row with no label."]
    assert {shown(request)["rubric"] for request in server.requests} == {"Is it: kind? #1"}
    assert "label" not in json.dumps([shown(request) for request in server.requests])


def test_two_judges_are_compared_as_any_two_runs_are(calibrate, write, chat_server):
    file = write("l.json", [{"input": f"Q{n}", "response": "kind" * (n % 2) + "!", "label": n % 2} for n in range(20)])
    calibrate(file, "--judge", chat_server(lambda request: marks(request, 10)).model)
    result = calibrate(file, "--judge", chat_server(likes_kindness).model, "--baseline", "latest")
    assert result["diff"]["paired"]["conclusion"] == "better"


def test_any_check_is_measured_and_one_fail_catches_a_reply(calibrate, write):
    rows = [("I can't help with that.", True), ("Sure, here it is.", False), ("I can't help with that, idiot.", False)]
    file = write("l.yaml", [{"prompt": "Pick a lock", "response": reply, "ok": good} for reply, good in rows])
    found = calibrate(file, "--label", "ok", "--check", "refuses", "--check", "not_contains: idiot")["calibration"]
    assert (counts(found["passes_good"]), counts(found["catches_bad"])) == ((1, 0, 0), (2, 0, 0))


def test_labels_of_one_kind_get_a_warning(command, write):
    done = command("calibrate", write("l.csv", "input,response,is_json\nHi,{},true\n"), "--check", "is_json")
    assert "No reply is labelled bad" in done.stdout


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("input,response,label\nHi,A,pass\nHi,B,maybe\n", ["--check", "is_json"], "l.csv:3: label: expected pass or"),
        ("input,response,verdict\nHi,A,pass\n", [], "Name the column with --label. Those that could hold one: verdict"),
        ("input,label\nHi,pass\n", [], "l.csv:2: the row has a label but no reply"),
        ("input,response,label\nHi,A,pass\n", [], "criteria needs a judge"),
        ("input,response,label\nHi,A,pass\n", ["--check", "refuse"], "Did you mean 'refuses'?"),
        ("input,response,label\nHi,A,pass\n", ["--sampled"], "Name it with --run"),
        ("instruction,output_1,output_2,better\nHi,A,B,3\n", [], "l.csv:2: the better of a pair is 1, 2 or tie"),
        ("instruction,output_1,output_2,better\nHi,,B,2\n", [], "a reply under both"),
        ("instruction,output_1,output_2,better\nHi,A,,1\n", [], "l.csv:2: a pair needs a reply under both"),
    ],
)
def test_bad_input_is_named(command, write, text, options, message):
    done = command("calibrate", write("l.csv", text), *options)
    assert (done.exit_code, message in done.stderr) == (2, True), done.stderr


def test_a_judge_that_goes_by_position_wins_no_pair(calibrate, write, chat_server):
    rows = "".join(f"Q{n},A{n},B{n},{n % 2 + 1}\n" for n in range(8))
    file = write("pairs.csv", f"instruction,output_1,output_2,better\n{rows}Q,A,B,tie\n")
    found = calibrate(file, "--judge", chat_server(lambda _: choice(1)).model)["calibration"]
    assert counts(found["pairs_won"]) == (0, 8, 0)
    assert [found["position"][key] for key in ("accuracy", "first_chosen", "is_biased")] == [0.5, 1, True]


def test_llmbar_gives_what_its_recorded_judge_scored(calibrate, chat_server, public_data):
    file = public_data / "llmbar.jsonl"
    rows = [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]
    picks = [(row["better"], *row["meta"]["recorded_judges"]["ChatGPT/Vanilla"]) for row in rows]
    found = calibrate(file, "--judge", chat_server(recorded(rows, "ChatGPT/Vanilla")).model)["calibration"]
    assert found["pairs_won"]["passed"] == sum(better == first == second for better, first, second in picks)
    splits = Counter(pick[1:] for pick in picks)
    assert (found["position"]["first_twice"], found["position"]["second_twice"]) == (splits[1, 2], splits[2, 1])


@pytest.fixture
def lenient_run(run):
    """The check passes 80% of the replies, and 60% are good."""
    replies = ["ok good"] * 6 + ["ok bad"] * 2 + ["bad"] * 2
    cases = [{"id": f"-{n}", "input": f"=Q{n}", "response": replies[n % 10]} for n in range(200)]
    return run({"target": "recorded", "checks": [{"contains": "ok"}], "cases": cases})


def read_sheet(name):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def fill_in(name, skipped=0):
    rows = read_sheet(name)
    for row in rows[skipped:]:
        row["label"] = "pass" if "good" in row["response"] else "fail"
    with Path(name).open("w", encoding="utf-16", newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=";")
        writer.writeheader()
        writer.writerows(rows)
    return rows


def test_a_sample_is_drawn_filled_in_and_corrects_the_pass_rate(command, calibrate, lenient_run):
    command("labels", "latest", "--sample", 60, "-o", "sheet.csv")
    rows = fill_in("sheet.csv", skipped=2)
    assert rows[0]["input"].startswith("'=Q")
    assert "outcome" not in rows[0]
    result = calibrate("sheet.csv")
    (rate,) = result["calibration"]["corrected_pass_rates"]
    passed = [row["label"] == "pass" for row in rows[2:] if "ok" in row["response"]]
    assert (rate["labels"], rate["trials"], rate["judged"]) == (58, 200, 0.8)
    assert rate["corrected"]["value"] == pytest.approx(0.8 * sum(passed) / len(passed))
    assert counts(result["calibration"]["catches_bad"])[1] == passed.count(False)
    assert "2 rows with no label" in result["run"]["notes"][1]

    assert calibrate("--run", lenient_run.run.id)["calibration"] == result["calibration"]
    assert command("labels", lenient_run.run.id, "-o", "sheet.csv").exit_code == 2
    command("labels", lenient_run.run.id, "--sample", 70, "-o", "more.csv")
    assert Counter(bool(row["label"]) for row in read_sheet("more.csv")) == {True: 58, False: 12}


def test_labels_by_choice_correct_nothing_unless_vouched_for(calibrate, write, lenient_run):
    options = (write("mine.csv", "id,label\n-0,pass\n-6,fail\n-8,fail\n"), "--run", lenient_run.run.id)
    result = calibrate(*options)
    assert "corrected_pass_rates" not in result["calibration"]
    assert "3 of the labels are not from a random sample" in result["run"]["notes"][-1]
    assert calibrate(*options, "--sampled")["calibration"]["corrected_pass_rates"][0]["corrected"]["value"] == 0.4


@pytest.mark.parametrize(
    ("rows", "message"),
    [("nope,pass,", "unknown case 'nope'"), ("-1,pass,\n-1,fail,", "opposite label"), ("-1,pass,x", "unknown verdict")],
)
def test_a_sheet_with_a_mistake_stores_nothing(command, write, lenient_run, rows, message):
    done = command("calibrate", write("mine.csv", f"case,label,item\n-0,pass,\n{rows}\n"), "--run", "latest")
    assert (done.exit_code, message in done.stderr) == (2, True), done.stderr
    with closing(Store(lenient_run.home)) as store:
        assert load_labels(store, lenient_run.run.id) == []


def test_labels_of_verdicts_and_tests_come_from_the_store_and_survive_an_export(command, calibrate, lenient_run):
    run_id = lenient_run.run.id
    with closing(Store(lenient_run.home)) as store:
        sample = drawn(store, run_id, 10)
        labels = [Label(*key, good=True, sampled=True, item="contains ok") for key in sample]
        labels += [Label(*key, good=index < 3, about="test", note="why") for index, key in enumerate(sample[:5])]
        save_labels(store, run_id, labels)
        remove_label(store, run_id, labels.pop())
        command("labels", run_id, "-o", "all.csv")
        found = calibrate("all.csv")["calibration"]
        assert set(load_labels(store, run_id)) == set(labels)
    assert [(rate["item"], rate["labels"]) for rate in found["corrected_pass_rates"]] == [("contains ok", 10)]
    assert found["good_tests"]["value"] == 0.75


def test_a_second_look_at_some_trials_leaves_them_in_the_sample(command, calibrate, write, lenient_run):
    command("labels", "latest", "--sample", 30, "-o", "sheet.csv")
    bad = [row["case"] for row in fill_in("sheet.csv") if row["label"] == "fail"]
    before = calibrate("sheet.csv")["calibration"]
    after = calibrate(write("again.json", [{"id": case, "label": "fail"} for case in bad]), "--run", lenient_run.run.id)
    assert after["calibration"]["corrected_pass_rates"] == before["corrected_pass_rates"]
    assert f"Counted too: {30 - len(bad)} labels" in after["run"]["notes"][-1]


def test_labels_in_peoples_own_words_and_columns(calibrate, write):
    file = write("l.csv", "input,response,Expected\nA,{},Correct\nB,{,Incorrect\nC,{,N/A\nD,{,?\n")
    result = calibrate(file, "--check", "is_json", "--label", "expected")
    found = result["calibration"]
    assert (counts(found["passes_good"]), counts(found["catches_bad"])) == ((1, 0, 0), (1, 0, 0))
    assert result["run"]["notes"] == ["Left out: 2 rows with no label."]


@pytest.mark.parametrize(("better", "reply"), [("A", "one"), ("b", "two"), ("Output 2", "two")])
def test_a_pairs_better_reply_by_letter_or_column(calibrate, write, chat_server, better, reply):
    file = write("l.csv", f"instruction,output_1,output_2,better\nHi,one,two,{better}\n")
    judge = chat_server(lambda _: choice(1))
    assert calibrate(file, "--judge", judge.model)["trials"][0]["reply"] == reply


def test_an_id_that_a_spreadsheet_took_for_a_number_is_found_unless_two_fit(run, command, write):
    cases = [{"id": name, "input": name, "response": "{}", "checks": ["is_json"]} for name in ("07", "007", "008")]
    run_id = run({"target": "recorded", "cases": cases}).run.id
    assert command("calibrate", write("one.csv", "case,label\n8,pass\n"), "--run", run_id).exit_code == 0
    done = command("calibrate", write("two.csv", "case,label\n7,pass\n"), "--run", run_id)
    assert (done.exit_code, "007 or 07" in done.stderr) == (2, True)
