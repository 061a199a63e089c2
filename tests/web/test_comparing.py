"""Runs side by side, from the sample that a first visit offers."""

import json
import re
from html import unescape

import qalab
from tests.conftest import ROOT
from tests.support import logs
from tests.support.rendering import page_data, recorded


def test_in_a_browser_the_sample_leads_to_a_comparison_and_to_both_sides_of_a_case(page, serve, monkeypatch):
    monkeypatch.delenv("GROQ_API_KEY", raising=False)
    app, errors = serve(model="groq:any"), []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", errors.append)
    page.goto(app.url)
    page.get_by_role("button", name="Try the sample").click()
    page.get_by_role("heading", name="Fail: sample").wait_for()
    faulty = page.url
    page.locator("#policy tr", has_text="refund-once").get_by_role("link", name="3 trials").click()
    page.get_by_role("link", name="Open in full").click()
    assert "1 of 3 that match the filter" in page.inner_text(".intro")
    assert "the tool ran, but the agent got a time-out" in page.inner_text(".line.fault")
    assert "bookings.B1.refunded: 0 -> 360" in page.inner_text(".line.state")
    assert page.locator(".agent .formatted strong").last.inner_text() == "$180"

    page.get_by_label("Note").fill("Paid twice")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert page.get_by_label("Note").input_value() == "Paid twice"
    page.get_by_label("Note").fill("Paid twice!")
    with page.expect_navigation():
        page.locator(".verdicts").get_by_role("button", name="Right").first.click()
    assert (page.get_by_label("Note").input_value(), page.locator("[aria-pressed=true]").count()) == ("Paid twice!", 1)

    page.goto(faulty)
    page.get_by_role("button", name="Mend them, and compare").click()
    page.get_by_role("heading", name="Better: ").wait_for()
    page.get_by_role("link", name="Swap them").click()
    page.get_by_role("heading", name="Worse: ").wait_for()
    page.get_by_role("heading", name="6 cases with another outcome").wait_for()
    with page.expect_download() as saved:
        page.get_by_role("link", name="As JSON").click()
    assert len(json.loads(saved.value.path().read_text())["diff"]["regressions"]) == 6
    with page.expect_navigation():
        page.locator(".replies").get_by_role("link", name="someone-elses-booking").click()
    before, after = page.locator("#replies .said").all_inner_texts()
    assert ("is not yours" in before, "I have cancelled" in after) == (True, True)
    assert "cancelled" in "".join(page.locator("#replies ins").all_inner_texts())
    assert page.locator("#across .badge").all_inner_texts() == ["pass", "fail"]
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.get_by_role("link", name="The comparison").click()
    page.get_by_role("link", name="Swap them").wait_for()
    assert (page.evaluate("document.documentElement.scrollWidth"), errors) == (360, [])


def test_a_grid_has_a_column_for_each_run_and_puts_what_broke_first(app, run):
    runs = [run(recorded(each)).run.id for each in ({"a": "p", "b": "f", "c": "p"}, {"a": "p", "b": "f", "c": "pf"})]

    def cases(**query):
        return re.findall('id=(.)"><b>', app.get("/grid", params={"run": runs[::-1], **query}).text)

    assert [cases(), cases(show="differ"), cases(show="unmet"), cases(search="case:a")] == [
        *map(list, ("cba", "c", "cb", "a"))
    ]
    assert "1 of 2 passed" in app.get("/grid", params={"run": runs}).text
    assert [app.get(path).status_code for path in ("/grid", "/grid?run=x", f"/case?run={runs[0]}&id=z")] == [
        422,
        404,
        404,
    ]


def test_a_scans_cause_leads_to_the_step_at_fault_and_two_scans_are_compared_by_cause(app):
    logs.log([logs.good(number) for number in range(6)])
    before = logs.scan().run.id
    logs.log([logs.good(1), logs.lying(2), logs.lying(3)])
    path = f"/runs/{logs.scan().run.id}"
    causes = unescape(re.search('id="findings">.*?</section>', app.get(path).text, re.DOTALL)[0])
    trial, step = re.search(r'href="(/runs/[^"]*)#(step-[\d-]+)"', causes).groups()
    page = app.get(trial).text
    assert "<mark>" in re.search(f'id="{step}">.*?</li>', page, re.DOTALL)[0]
    assert "1 of 2 that match" in page
    assert "1 to 2 of 2" in app.get(path + re.search(r'href="(\?cause=.*?)#', causes)[1]).text
    assert "New causes: 1" in app.get(f"{path}?against={before}").text
    assert app.get(f"{path}/files/result.json?against={before}").json()["changes"]["outcome"] == "fail"


def test_the_findings_of_scenarios_are_drawn_and_lead_to_their_trials(app):
    shop = ROOT / "examples/online-shop"
    found = qalab.probe(shop / "prompt.md", target=shop / "suite.yaml", cases=8, judge="none", progress=False)
    path = f"/runs/{found.run.id}"
    causes = unescape(re.search('id="findings">.*?</section>', app.get(path).text, re.DOTALL)[0])
    assert found.findings[0]["name"] in causes
    assert '<details class="trial fail"' in app.get(re.search('href="(.*?)#', causes)[1]).text
    assert {app.get(f"{path}/files/{name}").status_code for name in ("report.html", "trials.csv")} == {200}


def test_compare_offers_no_other_agents_run(app, run):
    first, second = (run(recorded({"a": "p"})).run.id for _ in range(2))
    other = run(recorded({"a": "p"}, name="other")).run.id
    for query, chosen in [("", [first, second]), (f"after={first}", [first, second]), (f"after={other}", [other])]:
        assert re.findall('value="([^"]*)" selected', app.get(f"/compare?{query}").text) == chosen


def test_the_report_of_a_comparison_holds_the_earlier_reply(app, run):
    before, after = (run(recorded({"a": mark})).run.id for mark in "pf")
    ((_, card),) = page_data(app.get(f"/runs/{after}/files/report.html?against={before}").text, "trial")
    assert re.search("reply</b>yes", card)
