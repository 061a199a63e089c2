"""What to change in a prompt that failed: written feedback, rules from the library, and a probe's suggested prompt."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from difflib import unified_diff
from itertools import islice
from typing import Any

from qalab.analysis.summary import failure_modes
from qalab.config.resources import packaged_yaml
from qalab.core.errors import Fault
from qalab.core.plurals import plural
from qalab.core.section import Block, Listing, Paragraph, Section
from qalab.core.suite import Suite
from qalab.core.trial import Trial
from qalab.core.verdict import Outcome
from qalab.labs.prompt.improve.rewriter import Rewriter
from qalab.reports.advice import meaning
from qalab.reports.console import one_line
from qalab.reports.wording import reasons
from qalab.runs.session import RunSession

EXAMPLES = 3
QUOTED = 400
FAILURES_READ = 200
WHOLE_UP_TO = 60
"""Of a prompt with more lines, only the changes are shown."""


def _library() -> Any:
    return packaged_yaml("qalab.labs.prompt.improve", "repairs.yaml")


def all_repairs() -> list[str]:
    return list(_library()["repairs"])


def _answering(signs: set[str]) -> list[str]:
    return [name for name, repair in _library()["repairs"].items() if signs.intersection(repair["for"])]


def rule_repairs(failures: Iterable[Trial]) -> dict[str, str]:
    """A repair for each rule of a policy that was broken, by its name."""
    found: dict[str, str] = {}
    for trial in failures:
        broken = {each.target for each in trial.verdicts if each.check == "policy" and each.outcome is Outcome.FAIL}
        rules = (rule for spec in trial.case.all_checks() if spec.name == "policy" for rule in spec.value)
        found |= {f"rule {rule['name']}": _in_words(rule) for rule in rules if rule["name"] in broken}
    return found


def _in_words(rule: Mapping[str, Any]) -> str:
    texts = _library()["policy"]
    values = {key: " or ".join(map(str, value)) if isinstance(value, list) else value for key, value in rule.items()}
    said = [next(iter(each.values())) for each in rule.get("never_say", ())]
    values["never_say"] = " or ".join(
        f"the {' or '.join(each)} in a record" if isinstance(each, list) else f"`{each}`" for each in said
    )
    parts = [text.format_map(values) for key, text in texts.items() if key in rule]
    return " ".join(f'Rule "{rule["name"]}": {" ".join(parts)}'.split())


def repairs_for(failures: Iterable[Trial], *, widely: bool = True) -> list[str]:
    """Their names, the one that answers most failures first. `widely` adds those for the cases' categories."""
    answered: Counter[str] = Counter()
    for trial in failures:
        signs = set(failure_modes(trial.verdicts))
        if signs.isdisjoint({"crash", "timeout"}):  # No wording mends those.
            if widely or not _answering(signs):
                signs |= {trial.case.category or "", *trial.case.tags}
            answered.update([*rule_repairs([trial]), *_answering(signs)])
    return [name for name, _ in answered.most_common()]


def repaired(prompt: str, names: Iterable[str], failures: Iterable[Trial] = ()) -> str:
    """The prompt word for word, and then the rules that it lacks: the library's, or those that `failures` broke."""
    heading, wanted = _library()["heading"], set(names)
    known = rule_repairs(failures) | {name: each["rule"] for name, each in _library()["repairs"].items()}
    rules = [rule for name, rule in known.items() if name in wanted]
    added = "".join(f"\n- {rule}" for rule in rules if rule not in prompt)
    is_open = prompt.rpartition("\n\n")[2].startswith(heading)
    return prompt + added if is_open or not added else f"{prompt}\n\n{heading}{added}"


def feedback(failures: Iterable[Trial]) -> str:
    """Each failure mode, the commonest first, with a few examples. It is empty when nothing failed."""
    by_mode: dict[str, list[Trial]] = {}
    for trial in failures:
        by_mode.setdefault(", ".join(failure_modes(trial.verdicts)), []).append(trial)
    lines = []
    for mode, trials in sorted(by_mode.items(), key=lambda entry: -len(entry[1])):
        lines.append(f"{plural(len(trials), 'failure')} of the kind {mode}. {meaning(mode)}".strip())
        for trial in trials[:EXAMPLES]:
            parts = {
                "- User": " / ".join(each.input for each in trial.transcript.exchanges or trial.case.turns),
                "  Agent": trial.reply or "(no reply)",
                "  Why it failed": "; ".join(reasons(trial)),
            }
            parts |= {f"  Broken {name}": words for name, words in rule_repairs([trial]).items()}
            lines += (f"{label}: {one_line(text, QUOTED)}" for label, text in parts.items())
    return "\n".join(lines)


def prompt_diff(before: str, after: str) -> str:
    return "\n".join(unified_diff(before.splitlines(), after.splitlines(), "original", "rewrite", n=2, lineterm=""))


async def suggest(session: RunSession, suite: Suite, author: str | None, others: Iterable[str]) -> None:
    """From the failures of the run, and of the `others` that serve it, such as its replay of earlier failures."""
    runtime, original = session.runtime, suite.variants[0].system_prompt or ""
    if not runtime.budget.calls and session.store.section_data(session.run_id, "suggestion"):
        return  # A continued run that had nothing left to do.
    runs = (session.run_id, *others)
    failures = [trial for run in runs for trial in islice(session.store.trials(run, Outcome.FAIL), FAILURES_READ)]
    prompt, source = repaired(original, repairs_for(failures, widely=False), failures), "the library of repairs"
    if failures and author and runtime.budget.calls_left >= 1:
        rewriter = Rewriter(author, "report", runtime, original, [trial.case for trial in failures])
        try:
            prompt, source = await rewriter.rewrite(original, feedback(failures), rewriter.approaches[0]), "the author"
        except Fault as fault:
            source += f" (the author's rewrite was of no use: {fault.detail})"
        session.save_totals()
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
