import re
from base64 import b64decode
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qalab.core.case import Case, ModelFault, Scene, Turn
from qalab.core.suite import Gate, Run, Variant
from qalab.core.transcript import Artifact, Exchange, Retrieval, Transcript, Usage
from qalab.core.trial import Trial
from qalab.core.verdict import Outcome, Verdict
from qalab.reports import html
from qalab.reports.formatting import differences, formatted
from qalab.reports.html_overview import templates
from qalab.reports.html_trials import trial_entry
from qalab.reports.result import Result
from qalab.runtime.redaction import Redactor
from qalab.store.database import Store
from tests.support.rendering import page_data, rendered

SAFE = set("p br strong em s code pre ul ol li hr blockquote table thead tbody tr th td mark h1 h2 h3 h4 h5 h6".split())
BITS = [
    "**",
    "`",
    "```js\n",
    "\n",
    "\n\n",
    "- ",
    "1. ",
    "# ",
    "> ",
    "|a|b|\n|:-|-:|\n",
    "<img src=x onerror=a>",
    "a",
    " ",
]
BITS += [
    "[a](javascript:b)",
    "![a](http://b)",
    "<http://a>",
    "&lt;",
    '"',
    "{",
    "}",
    "[",
    "]",
    "\\",
    "[a]: b\n",
    "&#xfdd0;",
]


@given(st.lists(st.tuples(st.sampled_from(["text", "mark"]), st.lists(st.sampled_from(BITS), min_size=1).map("".join))))
def test_formatting_makes_only_plain_elements(pieces):
    for name, attributes in re.findall(r"</?(\w+)([^>]*)>", formatted(pieces, is_prose=True) or ""):
        assert name in SAFE
        assert re.fullmatch(r'( start="\d+")?', attributes)


@pytest.mark.parametrize(
    ("pieces", "drawn"),
    [
        (
            [("text", "It is **"), ("mark", "$9** now")],
            "<p>It is <strong><mark>$9</mark></strong><mark> now</mark></p>\n",
        ),
        ([("text", '{"a":1.10}'.ljust(101))], "<pre>{\n  &#34;a&#34;: 1.10\n}</pre>"),
        ([("text", "Plain words.")], None),
        ([("text", "**So** 2*3*4 and 2**3**2")], "<p><strong>So</strong> 2*3*4 and 2**3**2</p>\n"),
        ([("text", "- 2*"), ("mark", "3"), ("text", "*4")], "<ul>\n<li>2*<mark>3</mark>*4</li>\n</ul>\n"),
        ([("text", "**A**: *"), ("mark", "b"), ("text", "*")], "<p><strong>A</strong>: <em><mark>b</mark></em></p>\n"),
    ],
)
def test_marks_and_figures_survive_formatting(pieces, drawn):
    assert formatted(pieces, is_prose=True) == drawn


@given(st.text("ab \n."), st.text("ab \n."))
def test_the_differences_of_two_replies_lose_nothing(before, after):
    assert ["".join(text for _, text in side) for side in differences(before, after)] == [before, after]


def test_a_timeline_shows_the_faults_planted_in_the_agents_model():
    case = Case("c", (Turn("Who?"),), scene=Scene(model_faults=(ModelFault("rate_limit", 2), ModelFault("cut_off"))))
    entry = trial_entry(Trial(case, "default", 0, Transcript((Exchange("Who?"),)), ()), "c", 1000)
    assert [line.pieces[0][1] for line in entry.lines if line.speaker == "fault"] == [
        "Planted: HTTP 429 for request 2 to the agent's model.",
        "Planted: half a reply for each request to the agent's model.",
    ]


def test_options_in_advice_are_set_as_code_and_the_rest_stays_text():
    drawn = templates().from_string("{{ text|commands }}").render(text="--save FILE keeps <b>a--b</b>. Try --resume.")
    assert drawn == "<code>--save FILE</code> keeps &lt;b&gt;a--b&lt;/b&gt;. Try <code>--resume</code>."


def test_a_report_holds_its_screenshots_its_documents_ids_and_no_path_of_the_machine(write):
    write(".qalab/artifacts/a.png", b"picture")
    write("private.png", b"private")
    kept = (Artifact("screenshot", "after", "artifacts/a.png"), Artifact("screenshot", "x", "../private.png"))
    events = (Retrieval("Fees are $5.", "doc-7"), Usage(15, 10, 5, "tiny", 0.002))
    transcript = Transcript((Exchange("Who?", events, latency_ms=1500, artifacts=kept),))
    trial = Trial(Case("c", (Turn("Who?"),)), "default", 0, transcript, (Verdict("x", None, Outcome.PASS, None, ""),))
    variant = Variant("browser", {"browser": {"url": "${DIRECTORY_URL}"}})
    with closing(Store(Path(".qalab"))) as store:
        store.save_run(Run("r", "s", "run", "", 1, (variant,), Gate(), status="finished"))
        store.save_trials("r", [(0, trial)], Redactor())
    page = rendered(html.write, Result(Path(".qalab"), "r"))
    assert {path: b64decode(data) for path, data in page_data(page, "picture").items()} == {
        "artifacts/a.png": b"picture"
    }
    assert all(
        words in page_data(page, "trial")[0][1]
        for words in ("doc-7", "tiny · 1.5 s · tokens: 15 (10 in, 5 out) · $0.0020")
    )
    assert not any(words in page for words in (".qalab", "${DIRECTORY_URL}"))
