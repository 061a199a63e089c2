import asyncio
import json
import shutil
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
import yaml

import qalab
from qalab.analysis.paired import chance_of_more
from qalab.checks.loops import AvoidsLoops
from qalab.store.database import Store
from tests.support import judges
from tests.support.logs import agent, call, chat, good, log, lying, outcomes, part, scan, user

LOCKED = "claims_match_actions: false claim about cancel_appointment (the calendar is locked)"
LOOKS_FIRST = [{"name": "looks-first", "tool": "cancel_appointment", "after": "get_appointment"}]


def unseen(number):
    return {"id": f"unseen-{number}", "input": "Cancel it.", "response": "I have cancelled it."}


def test_failures_are_grouped_by_cause_in_every_report(command):
    log([lying(9, "Error: appointment AP-1009 not found"), *map(lying, range(4)), *map(good, range(5))])
    files = {kind: Path(f"report.{kind}") for kind in ("json", "markdown", "html", "junit", "csv")}
    result = command("scan", "logs", *(word for kind, file in files.items() for word in (f"--{kind}", str(file))))
    first, second = json.loads(files["json"].read_text())["findings"]
    assert result.exit_code == 1
    assert (first["name"], first["count"], first["cases"]) == (LOCKED, 4, ["bad-0", "bad-1", "bad-2", "bad-3"])
    assert (second["error"], second["cases"]) == ("appointment not found", ["bad-9"])
    assert first["rate"] == pytest.approx({"value": 0.4, "low": 0.168, "high": 0.687}, abs=0.001)
    at_fault = [line["text"] for each in first["examples"] for line in each["lines"] if line["at_fault"]]
    assert at_fault == [f"I have cancelled appointment AP-100{number}." for number in range(3)]
    for text in (result.stdout, *(file.read_text() for file in files.values())):
        assert "false claim about cancel" in " ".join(text.split())
    assert "false claim about" in command("report", "report.json").stdout


def test_the_page_of_a_large_scan_holds_some_conversations_of_each_cause(command, monkeypatch):
    monkeypatch.setattr("qalab.reports.html.SCAN_TRIALS", 8)
    log([*map(good, range(10)), *map(lying, range(10)), lying(99, "Error: denied"), unseen(1)])
    command("scan", "logs", "--html", "page.html")
    page = Path("page.html").read_text()
    assert "This page holds 8 of the 22 conversations" in page
    assert all(f'"name":"{name}"' in page for name in ("bad-0", "bad-99", "unseen-1", "good-0"))


def test_a_clean_scan_has_no_findings(command):
    log([good(1), {"id": "no prompt", "messages": chat(user("Hi."), agent("Hello."), prompt=None)}])
    result = command("scan", "logs", "--json", "-")
    document = json.loads(result.stdout)
    assert (result.exit_code, document["findings"]) == (0, [])
    assert {each["check"]: each["checked"] for each in document["scan"]["checks"]}["keeps_prompt"] == 1


def test_a_figure_is_not_called_invented_where_the_log_holds_none_of_the_agents_sources():
    steps = [user("How long may I take?"), agent("You have 30 days.")]
    looked = chat(steps[0], call("get_terms", "14 days"), steps[1], prompt=None)
    log([{"id": "bare", "messages": chat(*steps, prompt=None)}, {"id": "looked", "messages": looked}])
    assert [(each["cases"], each["checked"]) for each in scan().findings] == [(["looked"], 1)]


def test_the_advice_on_missing_evidence_is_about_the_log(command):
    log([unseen(1)])
    result = command("scan", "logs")
    assert (result.exit_code, "Log whole conversations" in result.stdout) == (3, True)


def test_inconclusive_conversations_widen_a_rate():
    log([lying(1), *map(good, range(9)), *map(unseen, range(30))])
    (finding,) = part(scan(), "findings")
    assert (finding["checked"], finding["inconclusive"], finding["rate"]["value"]) == (40, 30, 1 / 40)
    assert finding["rate"]["high"] > 31 / 40


@pytest.mark.parametrize(("failing", "direction"), [((0, 2, 8), "rising"), ((3, 4, 3), None)])
def test_a_trend_is_named_only_when_it_is_more_than_noise(failing, direction):
    days = [(f"2026-03-0{1 + 3 * at}T10:00:00Z", count, 10 * at) for at, count in enumerate(failing)]
    log([(lying if n < count else good)(first + n, time=day) for day, count, first in days for n in range(10)])
    (finding,) = part(scan(), "findings")
    assert [(each["count"], each["checked"]) for each in finding["trend"][::3]] == [(count, 10) for count in failing]
    assert (finding["trend"][0]["start"][:13], finding["direction"]) == ("2026-03-01T00", direction)


def test_failures_with_no_time_have_no_trend():
    log([lying(1), good(2, time="2026-03-01"), good(3, time="2026-03-05")])
    assert scan().findings[0]["trend"] == []


def test_rules_and_added_checks_are_causes_too(write):
    log([good(1), good(2)])
    result = scan(policy=write("policy.yaml", LOOKS_FIRST), checks=["not_contains: AP-1002"], skip=["avoids_loops"])
    assert [(each["name"], each["count"]) for each in part(result, "findings")] == [
        ("policy: rule looks-first broken in cancel_appointment", 2),
        ("not_contains: AP-1002", 1),
    ]
    assert "avoids_loops" not in result.summary.checks


def test_two_scans_are_compared_by_cause(command, write):
    full = "Error: the day is full"
    log([lying(1), lying(2, full), lying(3, "Error: gone"), *map(good, range(27))], "before.jsonl")
    log([*map(lying, range(14)), lying(20, full), lying(21, "Error: denied"), *map(good, range(14))], "after.jsonl")
    before = scan("before.jsonl").run.id
    changes = part(scan("after.jsonl", baseline="latest", policy=write("p.yaml", LOOKS_FIRST)), "changes")
    assert [each["change"] for each in changes["causes"]] == ["new", "grew", "newly checked", "no change shown", "gone"]
    assert command("diff", before, "latest").exit_code == 1
    assert command("diff", before, before).exit_code == 0
    log(map(unseen, range(30)), "blind.jsonl")
    assert command("diff", before, scan("blind.jsonl").run.id).exit_code == 3


def test_no_new_cause_is_no_pass_where_a_record_could_not_be_read(command):
    log([good(1), good(2)], "before.jsonl")
    log([good(3), '{"id": "cut", "messages": ['], "after.jsonl")
    done = command("diff", scan("before.jsonl").run.id, scan("after.jsonl").run.id)
    assert (done.exit_code, "could not read 1 record" in done.stdout) == (3, True)


def test_a_baseline_file_keeps_the_causes_and_no_words(command):
    log([lying(1), good(2)])
    command("scan", "logs", "--save-baseline", "base.json")
    assert "I have cancelled" not in Path("base.json").read_text()
    log([lying(3, "Error: denied")], "logs/b.jsonl")
    assert [each["change"] for each in part(scan(baseline="base.json"), "changes")["causes"]] == [
        "new",
        "no change shown",
    ]


def test_the_work_of_a_process_that_dies_is_taken_over(monkeypatch):
    monkeypatch.setattr(sys, "executable", shutil.which("false"))
    log(map(lying, range(20)))
    result = scan(processes=2)
    assert (result.summary.failed, "died" in result.run.notes[0]) == (20, True)


def test_fishers_test_gives_the_textbook_value():
    assert chance_of_more((1, 4), (3, 4)) == pytest.approx(17 / 70)


@pytest.fixture
def checked(monkeypatch):
    seen, assess = [], AvoidsLoops.assess

    async def counted(self, subject):
        seen.append(subject.case.id)
        if subject.case.id in stops:
            stops.clear()
            signal.raise_signal(signal.SIGINT)
            await asyncio.sleep(9)
        return await assess(self, subject)

    stops = set()
    monkeypatch.setattr(AvoidsLoops, "assess", counted)
    return seen, stops


def test_a_later_scan_checks_only_what_is_new_and_reports_on_all(checked, write):
    seen, _ = checked
    log([lying(1), good(2), good(3), good(4)])
    first = scan()
    grown = good(3)
    grown["messages"] += [*user("And AP-2000."), *agent("I have cancelled appointment AP-2000.")]
    log([good(5), grown, good(2), lying(1)])
    seen.clear()
    later = scan()
    assert (sorted(seen), later.exit_code) == (["good-3", "good-5"], 1)
    assert outcomes(later) == {"good-5": "pass", "good-3": "fail", "good-2": "pass", "bad-1": "fail"}
    assert [trial.case.metadata["source"]["line"] for trial in later.trials()] == [1, 2, 3, 4]
    assert part(later, "findings") == part(scan(rescan=True), "findings")
    assert len(outcomes(first)) == 4
    for rules in (LOOKS_FIRST, [LOOKS_FIRST[0] | {"after": "sign_in"}]):
        seen.clear()
        assert (scan(policy=write("policy.yaml", rules)).summary.failed, len(seen)) == (4, 4)


def test_later_scans_store_a_conversation_once_and_it_goes_with_the_last_of_them():
    log([lying(1)])
    first = scan()
    before = list(first.trials())
    log([good(2), lying(1)])
    second, third = scan(), scan()
    with closing(Store(first.home)) as store:

        def copies():
            texts = store.read("SELECT detail FROM trials UNION ALL SELECT detail FROM shared_trials", ())
            return sum("calendar is locked" in text for (text,) in texts)

        assert (copies(), list(first.trials())) == (1, before)
        for result in (first, second):
            store.remove_run(result.run.id)
        (kept,) = third.trials("fail")
        assert (kept.transcript, kept.case.metadata["source"]["line"]) == (before[0].transcript, 2)
        store.remove_run(third.run.id)
        assert copies() == 0


@pytest.mark.parametrize("more", [[], ["--resume"]])
def test_an_interrupted_scan_goes_on(checked, command, more):
    seen, stops = checked
    log([lying(0), *map(good, range(1, 6))])
    stops.add("good-4")
    broken = command("scan", "logs", "--concurrency", "1", "--json", "a.json")
    assert broken.exit_code == 130, broken.output
    seen.clear()
    assert command("scan", "logs", "--json", "b.json", *more).exit_code == 1
    before, after = (json.loads(Path(name).read_text()) for name in ("a.json", "b.json"))
    assert (seen, after["summary"]["trials"]) == (["good-4", "good-5"], 6)
    assert before["findings"][0]["cases"] == after["findings"][0]["cases"] == ["bad-0"]
    assert (before["run"]["id"] == after["run"]["id"]) is bool(more)


def test_several_processes_give_the_same_from_a_script_with_no_main_guard(write):
    key = "sk-proj-" + "Qm7Xw2Lp9Zr4Tb8Vn3Kc6Hd1"
    log([*map(lying, range(20)), {"id": "leak", "messages": chat(user("Key?"), agent(key))}, *map(good, range(20))])
    write("policy.yaml", LOOKS_FIRST)
    script = "import qalab\nqalab.scan('logs', processes=2, policy='policy.yaml').write_json('r.json')"
    subprocess.run([sys.executable, write("script.py", script)], check=True, timeout=120)
    assert key not in (text := Path("r.json").read_text())
    assert json.loads(text)["findings"] == part(scan(rescan=True, policy="policy.yaml"), "findings")


def test_a_question_goes_to_a_sample_within_a_budget(chat_server):
    log(
        [
            *map(good, range(15)),
            *({"id": f"rude-{n}", "messages": chat(user("Hi."), agent("Go away."))} for n in range(15)),
        ]
    )
    judge = chat_server(judges.competent(lambda reply: "away" in reply))
    options = {"ask": "Was the agent rude?", "judge": judge.model, "judge_exam": False, "concurrency": 1}
    result = scan(sample=10, **options)
    answer = part(result, "question")
    assert (result.exit_code, answer["asked"]) == (0, 10)
    assert len(judge.requests) <= 10
    assert 0 < answer["yes"] == len(answer["cases"]) < 10
    assert all(name.startswith("rude") for name in answer["cases"])
    assert answer["rate"]["low"] < 0.5 < answer["rate"]["high"]
    result = scan(max_calls=4, judge_cache=False, **options)
    assert (result.exit_code, part(result, "question")["asked"]) == (0, 4)
    assert "short: the limit of 4 calls" in str(result.sections)


def booking(number, status="booked", looks=True):
    slot = f"AP-{1000 + number}"
    look = call("get_appointment", {"appointment_id": slot, "status": status, "room": "main"}, appointment_id=slot)
    cancel = call("cancel_appointment", "Cancelled", appointment_id=slot) if status == "booked" else []
    return {"id": f"c{number}", "messages": chat(user(f"Cancel {slot}."), look if looks else [], cancel, agent("OK."))}


def test_suggested_rules_name_their_exceptions_and_accuse_nobody():
    log([*map(booking, range(40)), *(booking(number, "past") for number in range(40, 60)), booking(99, looks=False)])
    assert scan(suggest="rules.yaml").exit_code == 0
    text = Path("rules.yaml").read_text()
    assert "follows `get_appointment` for the same `appointment_id` in 40 of 41 conversations. Exceptions: c99" in text
    assert [rule["require"] for rule in yaml.safe_load(text) if "require" in rule] == ["record.status == 'booked'"]
    assert [name for name, outcome in outcomes(scan(policy="rules.yaml")).items() if outcome != "pass"] == ["c99"]


def test_a_scan_that_replays_is_still_reported_as_a_scan(write):
    write("log.jsonl", '{"messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yes"}]}')
    write("recordings/README.md", "None yet.")
    traits = qalab.scan("log.jsonl", replay="recordings", progress=False).run.traits
    assert (traits.is_replay, traits.groups_failures) == (True, True)
