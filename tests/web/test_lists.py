"""The run list, names, deleting, and history."""

import json
import re
from pathlib import Path

from msgspec.structs import replace

from qalab.core.case import Case, Turn
from qalab.core.suite import Gate, Run, Variant
from qalab.core.transcript import Artifact, Exchange, Transcript
from qalab.core.trial import Trial
from qalab.history.trends import read_memos
from qalab.runtime.redaction import Redactor
from qalab.store.memory import Memory
from tests.support.rendering import recorded

AGENT = "def reply(text, system_prompt=''):\n    return {'text': system_prompt or text, 'tool_calls': []}"


def listed(app, query=""):
    return re.findall(r'href="/runs/(.*?)"', app.get(f"/runs?{query}").text)


def test_the_list_shows_gates_and_is_sorted_and_filtered_by_them_and_by_local_days(app, run):
    good = run(recorded({"a": "p", "b": "f"}, gate={"min_pass_rate": 0.5})).run
    bad = run(recorded({"a": "p", "b": "p", "c": "f"})).run.id
    with app.site.store() as store:
        store.save_run(replace(good, started_at="2025-03-01T23:30:00.000+00:00"))
    assert re.findall(">(gate \\w+)<", app.get("/runs").text) == ["gate failed", "gate passed"]
    for query, found in [
        ("gate=fail", [bad]),
        ("outcome=fail&since=&until=", [bad, good.id]),
        ("sort=rate", [good.id, bad]),
        ("sort=-outcome", [good.id, bad]),
        ("until=2025-03-01&zone=UTC", [good.id]),
        ("until=2025-03-01&zone=Asia/Tokyo", []),
        ("since=2025-03-04&zone=../x", [bad]),
    ]:
        assert listed(app, query) == found, query
    assert {app.get(f"/runs?{query}").status_code for query in ("sort=x", "since=x")} == {422}


def test_a_failure_in_a_second_variant_or_in_a_killed_run_is_listed(app, run, write):
    write("agent.py", AGENT)
    variants = {"prompts": [write(f"{text}.md", text).name for text in ("yes", "no")]}
    cases = [{"input": "Well?", "checks": [{"equals": "yes"}]}]
    both = run({"target": {"python": "agent.py:reply"}, "variants": variants, "cases": cases}).run.id
    killed = run(recorded({"a": "f"})).run
    with app.site.store() as store:
        store.save_run(replace(killed, status="running", ended_at=None, planned=2))
    assert listed(app, "outcome=fail") == listed(app, "gate=fail") == [killed.id, both]
    assert re.findall(r"<b>(\d+)%", app.get("/runs").text) == ["0", "100", "0"]
    assert re.findall("<summary>(yes|no)", app.get(f"/runs/{both}").text) == ["yes", "no"]


def test_a_run_is_named_and_found_by_its_name(app, run):
    path = f"/runs/{(run_id := run(recorded({'a': 'p'})).run.id)}"
    app.post(f"{path}/name", data={"name": " Before the\nÜpgrade "})
    assert ("<title>Pass: Before the Üpgrade" in app.get(path).text, listed(app, "search=üpgr")) == (True, [run_id])
    app.post(f"{path}/name")
    assert "<title>Pass: shop" in app.get(path).text


def test_deleting_leaves_the_regression_set_and_other_runs_whole(app, run):
    first, second = (app.probe(cases=21, agent="shop")["run"]["id"] for _ in range(2))
    entries, memos = app.get("/regressions").text.count("Retire<"), read_memos(app.site.home)
    assert app.post(f"/runs/{second}-replay/delete").status_code == 422
    assert "regression set</a> keeps" in app.get(f"/runs/{first}/delete").text
    app.post(f"/runs/{second}/delete")
    assert [app.get(f"/runs/{each}").status_code for each in (first, second, f"{second}-replay")] == [200, 404, 404]
    assert [path for path in Path(".qalab").rglob(f"{second}*") if path.suffix != ".lock"] == []
    page = app.get("/regressions").text
    assert (page.count("Retire<"), second in page) == (entries, False)
    with app.site.store() as store:
        Memory(store).adopt(memos)  # As a sync with Phoenix would.
    assert [each["run"] for each in app.get("/api/history").json()["runs"]] == [first]

    baseline = run(recorded({"a": "p"})).run.id
    later = run(recorded({"a": "f"}), baseline="latest").run.id
    app.post(f"/runs/{baseline}/delete")
    assert f"Against {baseline}" in app.get(f"/runs/{later}").text


def test_a_file_of_evidence_goes_with_the_last_run_that_points_to_it(app, write):
    picture, kept = write(".qalab/artifacts/a.png", ""), (Artifact("screenshot", "after", "artifacts/a.png"),)
    trial = Trial(Case("c", (Turn("Hi"),)), "default", 0, Transcript((Exchange("Hi", artifacts=kept),)), ())
    with app.site.store() as store:
        for name in "ab":
            store.save_run(Run(name, "s", "run", "", 1, (Variant("browser", {}),), Gate(), status="finished"))
            store.save_trials(name, [(0, trial)], Redactor())
    for name, is_kept in (("a", True), ("b", False)):
        app.post(f"/runs/{name}/delete")
        assert picture.exists() == is_kept


def test_a_run_that_is_going_on_is_not_deleted(serve, held):
    app = serve(held())
    assert app.post(f"{app.begin()}/delete").status_code == 409


def test_side_runs_are_off_the_trend_and_a_suite_has_weak_categories(app, run, write, command):
    write("agent.py", AGENT)
    cases = [{"id": text, "input": text, "tags": [text], "checks": [{"equals": "yes"}]} for text in ("yes", "no")]
    suite = {"target": {"python": "agent.py:reply"}, "cases": cases}
    run(suite)
    run(suite, only_failed=True)
    command("regrade", "latest")
    run(suite)
    found = json.loads(command("history", "--json", "-").stdout)
    assert [(each["apart"], each["changed"]) for each in found["runs"][::3]] == [(None, [])] * 2
    assert [each["apart"] for each in found["runs"][1:3]] == ["chosen cases", "a regrade"]
    assert [(each["category"], each["failed"]) for each in found["insights"]["suite"]] == [("no", 1), ("yes", 0)]
    rate, cost, latency = re.findall("<h2>(?:Pass|Cost|Median).*?</section>", app.get("/history").text, re.DOTALL)
    assert (rate.count('class="step'), rate.count('class="cross"'), latency.count("<circle")) == (1, 2, 2)
    assert "No run has a known cost" in cost


def test_two_checks_of_one_name_are_labelled_apart_and_a_finished_sample_grows(app, run, command):
    cases = [
        {"id": str(n), "input": "Hi", "response": "a", "checks": [{"contains": "a"}, {"contains": "b"}]}
        for n in range(2)
    ]
    path = f"/runs/{(run_id := run({'target': 'recorded', 'cases': cases}).run.id)}"
    page = app.post(f"{path}/trials/0?question=1", data={"answer": "good"}, follow_redirects=True).text
    assert page.count('aria-pressed="true"') == 1
    assert json.loads(command("calibrate", "--run", run_id, "--json", "-").stdout)["summary"]["passed"] == 1
    first = app.get(f"{path}/sample?sample=1").headers["location"]
    app.post(first, data={"answer": "bad"})
    assert re.fullmatch(rf"{path}/trials/\d\?sample=2", app.get(f"{path}/sample?sample=1").headers["location"])


def test_the_first_page_reads_only_the_runs_that_it_lists_and_a_regrade_is_marked(app, run, command):
    ids = [run(recorded({"a": "p"})).run.id for _ in range(5)]
    command("regrade", ids[-1])
    assert app.get("/").text.count(">regraded<") == 1
    with app.site.store() as store:
        assert [bool(store.state(each, "brief")) for each in ids] == [False, True, True, True, True]
        app.site.read_ahead()
        assert store.state(ids[0], "brief")
