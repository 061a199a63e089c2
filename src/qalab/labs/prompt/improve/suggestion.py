"""The prompt that a probe's report suggests."""

from __future__ import annotations

from difflib import unified_diff
from itertools import islice

from msgspec.structs import replace

from qalab.core.errors import Fault
from qalab.core.section import Block, Listing, Paragraph, Section
from qalab.core.suite import Suite
from qalab.core.verdict import Outcome
from qalab.labs.prompt.improve.feedback import feedback
from qalab.labs.prompt.improve.repairs import repaired, repairs_for
from qalab.labs.prompt.improve.rewriter import Rewriter
from qalab.runs.session import RunSession

FAILURES_READ = 200
WHOLE_UP_TO = 60
"""Of a prompt with more lines, only the changes are shown."""


def prompt_diff(before: str, after: str) -> str:
    return "\n".join(unified_diff(before.splitlines(), after.splitlines(), "original", "rewrite", n=2, lineterm=""))


async def suggest(session: RunSession, suite: Suite, author: str | None, replay: str | None) -> None:
    """From the failures of the run, and of its `replay` of earlier ones."""
    runtime, original = session.runtime, suite.variants[0].system_prompt or ""
    if not runtime.budget.calls and session.store.section_data(session.run_id, "suggestion"):
        return  # A continued run that had nothing left to do.
    runs = filter(None, (session.run_id, replay))
    failures = [trial for run in runs for trial in islice(session.store.trials(run, Outcome.FAIL), FAILURES_READ)]
    prompt, source = repaired(original, repairs_for(failures, widely=False)), "the library of repairs"
    if failures and author and runtime.budget.calls_left >= 1:
        rewriter = Rewriter(author, "report", runtime, original, [trial.case for trial in failures])
        try:
            prompt, source = await rewriter.rewrite(original, feedback(failures), rewriter.approaches[0]), "the author"
        except Fault as fault:
            source += f" (the author's rewrite was of no use: {fault.detail})"
        session.store.save_run(replace(session.store.load_run(session.run_id), spend=runtime.spend))
    blocks: tuple[Block, ...]
    if prompt == original:
        why = "The library of repairs has no new rule for these failures" if failures else "No failure was seen"
        blocks = (Paragraph(f"{why}, so the suggestion is your prompt as it stands."),)
    else:
        is_short = prompt.count("\n") < WHOLE_UP_TO
        advice = (
            f"It is from {source}, and nothing shows that it is better. `qalab improve` searches for one and tests it."
        )
        blocks = (Paragraph(advice), Listing(prompt) if is_short else Listing(prompt_diff(original, prompt), "diff"))
    data = {"prompt": prompt, "changed": prompt != original, "tested": False}
    session.report(Section("suggestion", "Suggested prompt (untested)", blocks, data))
