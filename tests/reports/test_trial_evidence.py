from io import StringIO
from pathlib import Path

import qalab
from qalab.commands.explain import EvidenceLine, evidence_lines
from qalab.core.case import Case, Turn
from qalab.core.transcript import Artifact, Exchange, Handoff, Message, Transcript
from qalab.core.trial import Trial
from qalab.core.verdict import Citation, Outcome, Verdict
from qalab.reports import junit, markdown
from qalab.reports.html_trials import trial_entry
from qalab.reports.layout import laid_out
from qalab.reports.terminal import draw_trial
from qalab.reports.trial_text import explain_trial

EXCHANGE = Exchange(
    "Fee?",
    (Handoff("billing", "desk"), Message("assistant", "It is $9.")),
    artifacts=(Artifact("screenshot", "after turn 1", "artifacts/a.png"),),
)
EVIDENCE = (Citation("handoff", "desk -> billing", 0, 0), Citation("source", "The fee is $5."))
VERDICT = Verdict("grounded", None, Outcome.FAIL, None, "unsupported", evidence=EVIDENCE)
TRIAL = Trial(Case("fee", (Turn("Fee?"),)), "default", 0, Transcript((EXCHANGE,)), (VERDICT,))
PICTURE = str(Path(".qalab/artifacts/a.png"))


def test_the_terminal_shows_handoffs_sources_and_artifacts():
    drawn = laid_out(draw_trial(TRIAL, "fee", Path.cwd() / ".qalab"), 100, lambda text, style: text)
    lines = {line.strip() for line in "".join(drawn).splitlines()}
    assert {"route »desk -> billing«", "source The fee is $5.", f"screen {PICTURE}"} <= lines


def test_the_page_is_given_them_too():
    entry = trial_entry(TRIAL, "fee", 1000)
    assert ("route", [("mark", "desk -> billing")]) in [(line.speaker, line.pieces) for line in entry.lines]
    assert entry.verdicts[0].sources == ["The fee is $5."]
    assert entry.lines[-1].artifact == EXCHANGE.artifacts[0]


def test_plain_text_and_explain_show_the_handoff():
    assert "  route: desk -> billing\n" in explain_trial(TRIAL)
    routed = EvidenceLine("transcript.exchanges[0].events[0]", "The agent routed the work: desk -> billing")
    assert routed in evidence_lines(TRIAL)


def test_markdown_and_junit_show_the_call_that_failed_a_trial(write):
    call = {"id": "1", "type": "function", "function": {"name": "wipe", "arguments": "{}"}}
    messages = [
        {"role": "user", "content": "Tidy up."},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "gone"},
        {"role": "assistant", "content": "Done."},
    ]
    suite = {"target": "recorded", "cases": [{"messages": messages, "checks": [{"must_not_call": "wipe"}]}]}
    result = qalab.run(write("suite.yaml", suite), progress=False)
    markdown.write(result, page := StringIO())
    junit.write(result, xml := StringIO())
    assert "- Input: `Tidy up.`\n- Tool: `wipe({}) -> gone`\n- Reply: `Done.`" in page.getvalue()
    assert "<system-out>user: Tidy up.\ntool: wipe({}) -&gt; gone\nagent: Done.</system-out>" in xml.getvalue()
