"""The whole flow in real Chromium."""

import re

from tests.support.rendering import csv_rows
from tests.support.web import PROMPT, gullible

HOSTILE = "</div></details><script>window.owned=1</script><img src=/owned onerror='window.owned=1'><b>&amp;"


def test_from_a_pasted_prompt_to_a_shown_gain_and_a_signed_off_review(page, serve, held):
    def marked_up(request):
        reply = gullible(request)
        return f"{reply} {HOSTILE}" if reply.startswith("Certainly") else reply

    agent, requested, errors = held(0, marked_up), [], []
    app = serve(agent, options={"concurrency": 2})
    page.on("request", lambda request: requested.append(request.url))
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", errors.append)

    page.goto(app.url)
    page.get_by_label("System prompt").fill(PROMPT)
    page.get_by_label("Purpose").fill("Helps a bike shop's customers")
    page.get_by_label("Cases").fill("21")
    page.keyboard.press("Enter")
    page.get_by_text("0 of 21").wait_for()
    agent.release(4)
    first = page.locator("#arrived .trial").first
    first.locator("summary").press("Enter")
    agent.release(6)
    page.locator("#arrived .trial").nth(5).wait_for()
    assert first.get_attribute("open") is not None
    page.reload()
    assert page.locator("#arrived .trial").count() > 5
    agent.release()

    page.get_by_role("heading", name="Fail: ").wait_for()
    probed = page.url
    assert re.match(
        r"Pass rate: \d+% of 21 decided \(95% interval", page.locator(".ring svg").get_attribute("aria-label")
    )
    assert page.locator(".rates tr").count() == 1 + 7
    card = page.locator(".trial[open]")
    assert card.locator(".agent .said").last.inner_text().endswith(HOSTILE)
    assert card.locator("mark").first.inner_text() in card.locator(".verdicts").inner_text()
    suggested = page.locator("#suggestion details pre").text_content()
    assert "untrusted" in "".join(page.locator("#suggestion ins").all_inner_texts())
    page.keyboard.press("/")
    page.keyboard.type("window.owned\n")
    page.wait_for_url(re.compile("search=window"))
    assert 0 < page.locator(".trial").count() == page.locator(".trial.fail").count()
    assert page.evaluate("window.owned") is None

    page.get_by_role("button", name="Rerun with improved prompt").click()
    page.get_by_role("heading", name="Improvement shown").wait_for()
    assert re.search(r"the pass rate rose \d+ points \(95% interval", page.locator(".hero").inner_text())
    assert page.locator(".ring > b").all_inner_texts() == ["Before", "After"]
    before, after = (app.get(f"{url}/files/result.json").json() for url in (probed, page.url))
    assert after["improvement"]["prompt"] == after["run"]["variants"][1]["system_prompt"] == suggested
    asked = [{str(trial["definition"]["turns"]) for trial in each["trials"]} for each in (before, after)]
    assert asked[0].isdisjoint(asked[1])

    page.goto(f"{probed}/review")
    page.get_by_label("Trials").fill("2")
    page.keyboard.press("Enter")
    for place, key in enumerate("wr", 1):
        page.get_by_text(f"{place} of 2 in a random sample").wait_for()
        page.keyboard.press(key)
    with page.expect_download() as saved:
        page.get_by_role("link", name="Export as CSV").click()
    outcomes = {trial["case"]: trial["outcome"] for trial in before["trials"]}
    rows = csv_rows(saved.value.path().read_text(encoding="utf-8"))
    assert sorted((row["label"] == outcomes[row["case"]], row["sampled"]) for row in rows) == [
        (False, "yes"),
        (True, "yes"),
    ]

    page.get_by_role("button", name="Light or dark").click()
    page.set_viewport_size({"width": 360, "height": 700})
    for url in (probed, *(f"{app.url}/{name}" for name in ("runs", "history", "regressions", "docs"))):
        page.goto(url)
        assert page.evaluate("[document.documentElement.scrollWidth, document.documentElement.style.colorScheme]") == [
            360,
            "dark",
        ]
    assert (errors, [url for url in requested if not url.startswith(app.url) or url.endswith("/owned")]) == ([], [])
