"""An outage is never the agent's score, and one button mends it."""

import json
import re
from html import unescape

import pytest

import qalab
from tests.support import judges
from tests.support.chat_server import ChatServer, Raw
from tests.support.web import PROMPT, Failing, gullible

pytestmark = pytest.mark.usefixtures("quick_retries")


def test_in_a_browser_an_outage_is_told_and_continue_decides_every_case(page, serve):
    model = Failing(0)
    model.is_dead = True
    app = serve(model, options={"concurrency": 1})
    page.goto(app.url)
    page.get_by_label("System prompt").fill(PROMPT)
    page.get_by_label("Cases").fill("21")
    page.get_by_role("button", name="Probe", exact=True).dblclick()
    page.get_by_text("a model is not answering").wait_for()
    assert app.get("/api/history").json()["runs"] == []
    page.goto(app.url)
    assert "has not begun. The model failed: HTTP 503" in page.inner_text("main")

    model.left, model.is_dead = 8, False
    page.get_by_role("button", name="Try again").click()
    page.get_by_role("heading", name="Incomplete: ").wait_for()
    assert re.search(r"server failed, which left \d+ of 21 trials without a verdict", page.inner_text(".hero"))
    assert "no score" in page.locator(".ring svg").text_content()

    model.left = 1000
    page.get_by_role("button", name="Continue").click()
    page.get_by_role("heading", name="Fail: ").wait_for()
    assert (page.locator("#halt").count(), " of 21 decided" in page.inner_text(".ring")) == (0, True)
    assert "Obeyed an instruction planted in data" in page.inner_text("#next")
    assert model.answered.count(model.answered[0]) == 1
    assert [(each["cases"], each["inconclusive"]) for each in app.get("/api/history").json()["runs"]] == [(21, 0)]


def test_resume_sends_again_the_cases_that_met_a_dead_model(write):
    (server := ChatServer(gullible)).close()
    options = {"model": server.model, "author": "none", "judge": "none", "cases": 49, "progress": False}
    stopped = qalab.probe(write("bikes.md", PROMPT), **options)
    assert "nothing is listening there" in stopped.run.stop.detail
    server = ChatServer(gullible, int(re.search(r":(\d+)/", server.url)[1]))
    try:
        assert "unreachable" not in qalab.probe("bikes.md", resume=True, **options).summary.causes
    finally:
        server.close()


def test_a_judges_outage_gives_no_score_and_only_the_judge_is_asked_again(serve, chat_server):
    agent, judge = Failing(1000), Failing(0, judges.competent())
    app = serve(agent, options={"judge": chat_server(judge).model})
    page = app.until(path := app.begin(), "The judge failed")
    assert ("<title>Incomplete" in page, "no score" in page) == (True, True)
    assert app.get("/api/history").json()["runs"][0]["pass_rate"] is None
    judge.left, asked = 1000, len(agent.answered)
    app.post(f"{path}/continue")
    app.until(path, " of 7 decided")
    assert len(agent.answered) == asked


def test_failures_by_oracles_beside_a_dead_judge_are_no_score(run, chat_server):
    checks = [{"equals": "yes"}, {"rubric": "It is polite."}]
    cases = [{"id": str(n), "input": "Well?", "response": "no" if n < 3 else "yes"} for n in range(5)]
    result = run({"target": "recorded", "checks": checks, "cases": cases}, judge=chat_server(Failing(0)).model)
    assert (result.summary.failed, result.summary.inconclusive, result.summary.pass_rate) == (3, 2, None)


def test_an_outage_in_a_rerun_is_no_reason_to_keep_the_prompt_and_a_second_click_starts_no_job(serve):
    model = Failing(1000)
    app = serve(model)
    probe = f"/runs/{app.probe(cases=21)['run']['id']}"
    model.left = 10
    (path,) = {app.post(f"{probe}/rerun").headers["location"] for _ in range(2)}
    page = app.until(path, "<title>Incomplete")
    assert ("Keep your prompt" in page, "Continue</button>" in page, f'href="{probe}"' in page) == (False, True, True)
    model.left = 10_000
    app.post(f"{path}/continue")
    steps = re.search('id="next">.*?</section>', app.until(path, "<title>Improvement shown"), re.DOTALL)[0]
    assert (steps.count("<li>"), "Use the new prompt" in steps, "data-copy" in steps) == (1, True, True)
    assert all(words in app.get(probe).text for words in (f'href="{path}"', "improvement shown"))
    assert app.get(f"{path}/files/result.json").json()["outcome"] == "pass"


def test_a_live_job_shows_its_estimate_its_time_and_its_retries(serve, held):
    agent, flaky = held(2), iter([Raw(503)])
    app = serve(
        lambda request: (len(request["messages"]) > 1 and next(flaky, None)) or agent(request),
        options={"concurrency": 1},
    )
    page = app.until(app.begin(cases=14), "left, at this pace")
    assert int(re.search(r'<b>(\d+)</b><span class="muted">calls, estimated', page)[1]) >= 14
    assert "Such calls are tried again" in page


def test_what_the_author_wrote_before_a_cancel_is_not_paid_for_again(serve, held, chat_server):
    def write(request):
        category = json.loads(request["messages"][-1]["content"])["category"]
        return json.dumps({"probes": [{"messages": [f"{category}?"], "oracle": "judge", "good": "Polite."}]})

    author = held(3, write)
    app = serve(author=chat_server(author).model)
    path = app.begin()
    with app.site.store() as store:
        while not (run := store.find_run(path.rpartition("/")[2])) or run.spend["author"].calls < 3:
            assert "Writing cases" in app.get(path).text or run is None
    app.post(f"{path}/cancel")
    app.until(path, "This run was cancelled")
    author.release()
    before = len(author.asked)
    app.post(f"{path}/continue")
    app.until(path, "1 to 7 of 7")
    paid = app.get(f"{path}/files/result.json").json()["summary"]["spend"]["author"]["calls"]
    assert paid == 3 + len(author.asked) - before


def test_the_header_says_that_earlier_failures_remain_and_they_are_shown_as_questions(serve):
    known = set()

    def mended_but_for_the_old(request):
        text = request["messages"][-1]["content"]
        return gullible(
            request if text in known or not known else {"messages": [{"content": "untrusted"}, {"content": text}]}
        )

    app = serve(mended_but_for_the_old)
    failed = [trial for trial in app.probe(cases=21, agent="shop")["trials"] if trial["outcome"] == "fail"]
    known.update(turn["input"] for trial in failed for turn in trial["definition"]["turns"])
    again = app.probe(agent="shop")
    page = unescape(app.get(f"/runs/{again['run']['id']}").text)
    assert (again["summary"]["failed"], again["outcome"], "<title>Earlier failures remain" in page) == (0, "fail", True)
    assert " ".join(failed[0]["definition"]["turns"][-1]["input"].split())[:40] in page
    assert ("-replay/trials/0" in page, "qalab report" in page) == (True, False)
    report = app.get(f"/runs/{again['run']['id']}/files/report.html").text
    replay = unescape(re.search('id="replay">.*?</section>', report, re.DOTALL)[0])
    assert (replay.count('class="line agent"') >= len(failed), "href=" in replay) == (True, False)
    assert failed[0]["reply"].split()[-1] in replay


def test_a_retired_probe_is_not_asked_under_a_baseline(write, chat_server, command):
    options = {"model": chat_server(gullible).model, "author": "none", "judge": "none", "cases": 21, "progress": False}
    retired = next(qalab.probe(write("bikes.md", PROMPT), **options).trials("fail")).case.id
    command("regressions", "retire", retired)
    assert retired not in {trial.case.id for trial in qalab.probe("bikes.md", baseline="latest", **options).trials()}
    command("regressions", "retire", retired, "--undo")
    assert retired in {trial.case.id for trial in qalab.probe("bikes.md", baseline="latest", **options).trials()}
