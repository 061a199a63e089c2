import io

import qalab
from qalab.config.resources import packaged_yaml
from qalab.core.errors import Cause
from qalab.reports.terminal import marked, print_report
from tests.labs.prompt.test_probe import PROMPT
from tests.support.agents import as_model


def report(result, **options):
    stream = io.StringIO()
    print_report(result, stream, **options)
    return stream.getvalue()


def test_a_probe_report_shows_the_score_the_evidence_and_the_next_step(chat_server):
    model = chat_server(as_model("invents_prices")).model
    text = report(qalab.probe(PROMPT, model=model, judge="none", author="none", progress=False))
    for expected in (
        "agent That comes to »$73.40«.",
        'the amount "$73.40" is in none of the agent\'s sources',
        "6 passed, 1 failed, 0 inconclusive of 7 trials",
        "Score 86% of 7 decided (95% interval 49% to 97%)",
        "impossible_request       ▒▒▒▒▒▒▒▒▒▒▒▒  0 of 1 passed",
        "1  invented_fact  gave a figure",
        "invented_fact: Tell the agent to say that it does not know",
        "bike-shop on openai-compatible:",
    ):
        assert expected in text


def test_agents_text_is_never_markup_or_an_escape_code(write):
    hostile = "[bold red]x[/] [link=http://a.example]y :smile: \x1b]0;title\x07\x1b[2J \u202e"
    case = {"id": hostile, "input": hostile, "response": hostile, "category": hostile, "checks": [{"equals": "no"}]}
    text = report(qalab.run(write("s.yaml", {"name": hostile, "target": "recorded", "cases": [case]}), progress=False))
    assert not set(text) & set("\x1b\x07\u202e")
    assert text.count("[bold red]x[/]") == 6
    assert ":smile:" in text


def test_a_big_run_shows_ten_failures_unless_asked_for_all(write):
    cases = [{"input": str(number), "response": "x", "checks": [{"equals": "y"}]} for number in range(120)]
    result = qalab.run(write("s.yaml", {"target": "recorded", "cases": cases}), progress=False)
    assert report(result).count("FAIL case-") == 10
    assert "110 more failures" in report(result)
    assert report(result, show_all=True).count("FAIL case-") == 120


def test_marks_in_a_long_reply_stay_in_view():
    text = "word " * 2000 + "SECRET" + " word" * 2000
    shown = marked(text, [(10000, 10006), (10002, 10006)]).plain
    assert "word »SECRET« word" in shown
    assert len(shown) < 400


def test_every_cause_has_advice():
    assert set(packaged_yaml("qalab.reports", "advice.yaml")["causes"]) == set(Cause) - {Cause.CRASH}
