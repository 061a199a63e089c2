"""The HTML report in a real browser."""

import json
import os
import re
import shutil
import subprocess
from html import unescape

import pytest

from qalab.core.section import Section, Table
from qalab.reports import html
from tests.support.rendering import rendered, saturated

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update "
    "--disable-sync --allow-file-access-from-files --dump-dom"
)
SECTIONS = "What Gate Against Variants Categories Tags Failure Checks Repeats Flaky Inconclusive Notes Trials"
HOSTILE = "</script><script>document.title='owned'</script><img src=x onerror=alert(1)><!-- 😀"
# The report's policy admits no other script, so a page around it works its controls.
DRIVER = """<meta charset="utf-8"><iframe src="report.html"></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document, all = (selector) => [...page.querySelectorAll(selector)];
  const showing = () => page.getElementById("showing").textContent.split(",")[0];
  const set = (id, value) => {
    page.getElementById(id).value = value;
    for (const name of ["input", "change"]) page.getElementById(id).dispatchEvent(new Event(name));
    return showing();
  };
  const click = (node) => (node.click(), showing());
  const button = (text) => all("button").find((node) => node.textContent === text);
  const link = (end) => all("a[data-filter]").find((node) => node.textContent.endsWith(end));
  document.querySelector("pre").textContent = JSON.stringify({
    title: page.title,
    elements: [all("script").length, all("img").length, all(".trial").length],
    styled: getComputedStyle(page.body).marginTop,
    marked: all("[open] mark").map((node) => node.textContent),
    sections: all("h2").map((node) => node.textContent.split(/[ ,]/)[0]),
    steps: [showing(), click(button("Next")), set("outcome", "pass"), click(link("😀b")),
      click(link("😀a)")), set("search", "😀14 ("), set("search", "absent"), click(page.getElementById("clear"))],
  });
};
</script>"""
PHONE = """<meta charset="utf-8"><iframe src="report.html" width="390"></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document, all = (selector) => [...page.querySelectorAll(selector)];
  document.querySelector("pre").textContent = JSON.stringify({
    lines: all(".rates a").map((node) => node.getClientRects().length),
    too_wide: all("html, .card, .scrolls").filter((node) => node.scrollWidth > node.clientWidth).length,
  });
};
</script>"""

pytestmark = pytest.mark.skipif(not BROWSER, reason="needs Chromium on the PATH")


@pytest.fixture
def drive(write, tmp_path):
    """What a driver finds in a result's report."""

    def drive(result, driver):
        write("report.html", rendered(html.write, result))
        as_root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
        profile, page = f"--user-data-dir={tmp_path / 'profile'}", write("driver.html", driver).as_uri()
        command = [BROWSER, *FLAGS.split(), *as_root, profile, page]
        dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout
        return json.loads(unescape(re.search("<pre>(.*?)</pre>", dom)[1]))

    return drive


def test_on_a_phone_no_name_is_broken_and_no_table_is_wider_than_its_card(drive, run):
    case = {"response": "no", "category": "conflicting_constraints_twice", "checks": [{"equals": "yes"}]}
    result = run({"target": "recorded", "cases": [case]})
    result.sections = [
        Section("wide", "Wide", (Table(("Column",) * 6, (("impossible_request",) * 5 + ("x" * 200,),)),))
    ]
    assert drive(result, PHONE) == {"lines": [1], "too_wide": 0}


def test_the_page_draws_pages_and_filters_and_runs_no_agents_script(drive):
    assert drive(saturated(HOSTILE, cases=15), DRIVER) == {
        "title": f"Fail: {HOSTILE}",
        "elements": [3, 0, 50],
        "styled": "0px",
        "marked": [HOSTILE],
        "sections": SECTIONS.split(),
        "steps": [
            *("1 to 50 of 60", "51 to 60 of 60", "1 to 10 of 10", "1 to 30 of 30"),
            *("1 to 2 of 2", "1 to 4 of 4", "No trial matches.", "1 to 50 of 60"),
        ],
    }
