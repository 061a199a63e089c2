import json
import re
from contextlib import closing
from html import unescape
from pathlib import Path

from qalab.core.case import Case, Turn
from qalab.core.section import Link, Section
from qalab.core.suite import Gate, Run, Variant
from qalab.core.transcript import Artifact, Exchange, Handoff, ToolCall, Transcript
from qalab.core.trial import Trial
from qalab.core.verdict import Outcome, Verdict
from qalab.reports.html_overview import templates
from qalab.runtime.redaction import Redactor
from qalab.store.database import Store
from qalab.store.labels import drawn, load_labels
from tests.support.rendering import csv_rows, recorded, saturated
from tests.support.sandboxed import FEE, GOOD, needs_sandbox

LISTS = ("/", "/runs", "/compare", "/history", "/regressions", "/docs")


def names(answer):
    return [unescape(name) for name in re.findall(r"</span><span>(.*?)</span><span class=\"muted\">", answer.text)]


def test_empty_and_missing_pages_say_so(app):
    assert {app.get(path).status_code for path in LISTS} == {200}
    for path in ("/absent", "/runs/absent", "/runs/absent/trials/0", "/runs/latest/review", "/history?agent=x"):
        assert (app.get(path).status_code, "Nothing is here" in app.get(path).text) == (404, True)
    assert {app.get(path).status_code for path in ("/runs?page=x", f"/runs/x/trials/{2**70}")} == {422}
    assert {app.post(f"/runs/absent/{verb}").status_code for verb in ("rerun", "continue")} == {404}


def test_head_answers_as_get_does_without_the_body(app, run):
    page = f"/runs/{run(recorded({'a': 'f'})).run.id}"
    for path in (*LISTS, page, f"{page}/files/result.json", "/api/health", "/static/app.css", "/absent", "/api/qa/run"):
        head, got = app.head(path), app.get(path)
        assert (head.status_code, head.content) == (got.status_code, b""), path
        assert dict(head.headers, date="") == dict(got.headers, date=""), path
    assert app.head("/", headers={"Host": "other.example"}).status_code == 400


def test_trials_are_filtered_searched_and_paged(app, run):
    suite = recorded({f"n{number}": "p" for number in range(60)} | {"bad": "f", "unseen": "?"})
    suite["cases"] += [{"id": "odd", "input": 'Is 5% of "x_y" Ok?', "response": "yes", "tags": ["rare"]}]
    path = f"/runs/{run(suite).run.id}"
    assert names(app.get(path))[:3] == ["bad", "unseen", "n0"]
    assert names(app.get(path, params={"page": 99}))[::12] == ["n48", "odd"]
    for query, found in [
        ({"outcome": "fail"}, ["bad"]),
        ({"mode": "equals"}, ["bad"]),
        ({"mode": "evidence_unseen"}, ["unseen"]),
        ({"tag": "rare"}, ["odd"]),
        ({"search": '% of "X_Y'}, ["odd"]),
        ({"search": "%"}, ["odd"]),
        ({"search": "case:n1"}, ["n1"]),
        ({"search": "transcript"}, []),
        ({"search": "' OR 1=1 --"}, []),
        ({"tag": "rare", "outcome": "fail"}, []),
    ]:
        assert names(app.get(path, params=query)) == found, query
    assert len(csv_rows(app.get(f"{path}/files/trials.csv").text)) == 63
    assert app.get(f"{path}/files/report.html").headers["content-disposition"].startswith("attachment")


def test_runs_are_filtered_and_any_two_are_compared(app, run):
    good, bad = (run(recorded({str(n): mark for n in range(8)}, gate={"min_pass_rate": 0.9})).run.id for mark in "pf")
    other = run(recorded({"a": "p"}, name="other")).run.id
    for query, found in [("", [other, bad, good]), ("agent=shop", [bad, good]), ("outcome=fail", [bad])]:
        assert re.findall(r'href="/runs/(.*?)"', app.get(f"/runs?{query}").text) == found
    assert re.findall(r'href="/runs/(.*?)"', app.get(f"/runs?search={good[-6:]}&lab=run").text) == [good]
    compared = app.get(f"/compare?before={good}&after={bad}", follow_redirects=True).text
    assert all(words in compared for words in (">Worse<", "fell 100 points", "Regressions (8 cases)"))
    assert ">Worse<" not in app.get(f"/runs/{bad}").text
    assert "the difference is not tested" in app.get(f"/runs/{other}?against={good}").text
    assert app.get(f"/runs/{other}?against=suite.yaml").status_code == 404
    trend = app.get("/history?agent=shop").text
    assert (trend.count('class="whisker"'), "pass line: 90%" in trend) == (2, True)


def test_a_gate_that_asks_for_no_pass_rate_draws_no_pass_line_at_zero(app, run):
    run(recorded({"a": "f"}, gate={"min_pass_rate": 0}))
    assert "pass line: 70% (a guide" in app.get("/history").text


def test_text_in_any_field_stays_text_on_every_page(serve, monkeypatch):
    result = saturated("<xss a='\"&amp;> \ud83d")
    monkeypatch.setenv("QALAB_HOME", str(result.home))
    app = serve()
    app.post("/runs/run-1/trials/0", data={"question": 1, "answer": "good", "note": "<xss>"})
    app.post("/runs/run-1/name", data={"name": "<xss>"})
    case = next(result.trials()).case.id.replace("\ud83d", "")
    below = ("", "?against=run-1", "/trials/0?sample=20", "/review", "/delete")
    assert "<xss" not in app.get("/case", params={"run": "run-1", "id": case}).text
    for path in (*LISTS, "/grid?run=run-1", *(f"/runs/run-1{rest}" for rest in below)):
        answer = app.get(path, params={"search": '"><xss>', "agent": "<xss>"} if path == "/runs" else None)
        assert (answer.status_code, "<xss" in answer.text) == (200, False), path


def test_a_timeline_has_its_calls_handoffs_and_screenshots_and_a_captured_page_is_text(app, write):
    write(".qalab/artifacts/a.html.txt", "<script>alert(1)</script>")
    write(".qalab/artifacts/a.png", "")
    kept = (Artifact("screenshot", "after", "artifacts/a.png"), Artifact("dom", "after", "artifacts/a.html.txt"))
    exchange = Exchange("Who?", (Handoff("people", "router"), ToolCall("find", {}, "Ada")), artifacts=kept)
    verdict = Verdict("contains", None, Outcome.PASS, None, "")
    with app.site.store() as store:
        store.save_run(Run("r", "s", "run", "", 1, (Variant("browser", {}),), Gate(), status="finished"))
        trial = Trial(Case("c", (Turn("Who?"),)), "default", 0, Transcript((exchange,)), (verdict,))
        store.save_trials("r", [(0, trial)], Redactor())
        store.save_section("r", Section("phoenix", "Phoenix", (Link("Trace", "http://127.0.0.1/trace"),)))
    page = app.get("/runs/r/trials/0").text
    assert re.findall('<li class="line (.*?)"', page) == ["user", "route", "tool", "result", "screenshot", "dom"]
    assert app.get(re.search('<img src="(/art.*?)"', page)[1]).headers["content-type"] == "image/png"
    captured = app.get("/artifacts/a.html.txt").headers
    assert (captured["content-type"], captured["x-content-type-options"]) == ("text/plain; charset=utf-8", "nosniff")
    assert app.get("/artifacts/..%2Fqalab.db").status_code == 404
    assert 'href="http://127.0.0.1/trace"' in app.get("/runs/r").text


def test_only_the_drawn_count_as_a_sample_and_labels_feed_calibrate(app, run, command):
    run_id = run(recorded({str(number): "pf"[number % 2] for number in range(10)})).run.id
    with closing(Store(Path(".qalab"))) as store:
        sample = [case for case, _, _ in drawn(store, run_id, 3)]
        path = app.get(f"/runs/{run_id}/sample?sample=3").headers["location"]
        for _ in sample:
            path = app.post(path, data={"question": 0, "answer": "good", "note": "=1+1"}).headers["location"]
        assert path.startswith(f"/runs/{run_id}/review")
        picked = next(number for number in range(10) if str(number) not in sample)
        app.post(f"/runs/{run_id}/trials/{picked}?sample=3", data={"question": 0, "answer": "bad"})
        app.post(f"/runs/{run_id}/trials/{sample[0]}?sample=3", data={"question": 1, "answer": "bad"})
        labels = load_labels(store, run_id)
    assert (len(labels), sorted(label.case for label in labels if label.sampled)) == (5, sorted(sample))
    rows = csv_rows(app.get(f"/runs/{run_id}/files/labels.csv").text)
    assert sorted(row["note"] for row in rows) == ["", *["'=1+1"] * 4]
    assert json.loads(command("calibrate", "--run", run_id, "--json", "-").stdout)["summary"]["trials"] == 5


def test_generated_tests_show_what_they_miss_and_are_marked_good_or_bad(app, write, command):
    needs_sandbox()
    loose = GOOD.replace("fee(1)", "fee(50)")
    done = command("testgen", "score", write("solution.py", FEE), write("t.py", loose), "--json", "-")
    document = json.loads(done.stdout)
    path = f"/runs/{document['run']['id']}"
    page = app.post(f"{path}/trials/0", data={"question": 0, "answer": "bad"}, follow_redirects=True).text
    survivor = document["testgen"]["results"][0]["surviving_mutants"][0]
    assert all(words in unescape(page) for words in ("100%</b> coverage", survivor, "bad tests"))
    assert [(row["about"], row["label"]) for row in csv_rows(app.get(f"{path}/files/labels.csv").text)] == [
        ("test", "fail")
    ]
    assert all(words in page for words in ('data-save="test_', 'class="python"'))
    calibrated = json.loads(command("calibrate", "--run", document["run"]["id"], "--json", "-").stdout)
    assert calibrated["summary"]["trials"] == 1
    assert "History</a>\n<details" not in app.get(f"/runs/{calibrated['run']['id']}").text


def test_a_failure_joins_the_regression_set_until_it_is_retired(app):
    failed = [trial["case"] for trial in app.probe(cases=21, agent="shop")["trials"] if trial["outcome"] == "fail"]
    assert sorted(names(app.get("/regressions"))) == sorted(failed) != []
    left = app.post("/regressions", data={"agent": "shop", "case": failed[0]}, follow_redirects=True)
    assert (sorted(names(left)), names(app.get("/regressions?retired=yes"))) == (sorted(failed[1:]), failed[:1])
    back = app.post("/regressions", data={"agent": "shop", "case": failed[0], "undo": "yes"}, follow_redirects=True)
    assert sorted(names(back)) == sorted(failed)


def test_a_large_run_that_is_going_on_is_summed_up_again_only_once_it_has_grown(app, run):
    case = {"response": "yes", "checks": [{"equals": "yes"}]}
    run_id = run({"target": "recorded", "cases": [case]}).run.id
    views = {app.site.viewed_lately(run_id, done) for done in range(5_000, 10_000, 10)}
    assert 2 < len(views) < 6


def test_a_name_that_opens_a_sentence_keeps_its_case():
    sentence = templates().filters["sentence"]
    texts = ["openai:gpt-5 needs a key", "logs/a.jsonl is new", "qalab broke", "it's down?", "no key."]
    assert list(map(sentence, texts)) == [*(f"{text}." for text in texts[:3]), "It's down?", "No key."]


def test_a_verdicts_label_follows_its_trials_note(app, run):
    case = {"response": "yes", "checks": [{"equals": "yes"}]}
    path = f"/runs/{run({'target': 'recorded', 'cases': [case]}).run.id}"
    app.post(f"{path}/trials/0?question=1", data={"answer": "good", "note": "First thought"})
    app.post(f"{path}/trials/0", data={"note": "Second thought"})
    page = app.get(f"{path}/review").text
    assert ("Second thought" in page, "First thought" in page) == (True, False)
