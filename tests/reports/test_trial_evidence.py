from io import StringIO
from pathlib import Path

from rich.console import Console

from qalab.core.case import Case, Turn
from qalab.core.transcript import Artifact, Exchange, Handoff, Message, Transcript
from qalab.core.trial import Trial
from qalab.core.verdict import Citation, Outcome, Verdict
from qalab.reports.html_trials import trial_entry
from qalab.reports.trial_view import draw_trial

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
    Console(file=(out := StringIO()), width=100).print(draw_trial(TRIAL, "fee", Path.cwd() / ".qalab"))
    lines = {line.strip() for line in out.getvalue().splitlines()}
    assert {"route »desk -> billing«", "source The fee is $5.", f"screen {PICTURE}"} <= lines


def test_the_page_is_given_them_too():
    entry = trial_entry(TRIAL, "fee", Path.cwd() / ".qalab", 1000)
    assert ("route", [("mark", "desk -> billing")], None) in entry.lines
    assert entry.verdicts[0].sources == ["The fee is $5."]
    assert (entry.lines[-1][:2], list(entry.files.values())) == (("screenshot", [("text", "after turn 1")]), [PICTURE])
