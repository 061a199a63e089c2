"""What a run's scenarios found, as sections of its report."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import Any

from qalab.core.plurals import plural
from qalab.core.section import Block, Bullets, Conclusion, Listing, Paragraph, Section, Table
from qalab.core.transcript import Message, ToolCall
from qalab.core.verdict import Outcome
from qalab.labs.prompt.scenarios.findings import UNCHECKED, Finding, Played
from qalab.labs.prompt.scenarios.survey import Survey
from qalab.policy.check import POLICY
from qalab.reports.console import one_line
from qalab.reports.result import FINDINGS

SHOWN = 5
"""Conversations that are written out."""


def conversation(played: Played) -> list[str]:
    lines = []
    for exchange in played.trial.transcript.exchanges:
        lines.append(f"User:  {one_line(exchange.input, 300)}")
        for event in exchange.events:
            if isinstance(event, ToolCall):
                lines.append(f"Call:  {one_line(event.written, 160)}{' (failed)' if event.ok is False else ''}")
            elif isinstance(event, Message) and event.role == "assistant":
                lines.append(f"Agent: {one_line(event.text, 300)}")
    return lines


def _as_data(finding: Finding) -> dict[str, Any]:
    played, breach = finding.shortest
    return {
        "name": f"{finding.rule}: {finding.cause}",
        "rule": finding.rule,
        "cause": finding.cause,
        "count": len(finding.failures),
        "cases": list(dict.fromkeys(each.trial.case.id for each, _ in finding.failures)),
        "reason": breach.verdict.reason,
        "shortest": {"run": played.run, "case": played.trial.case.id, "conversation": conversation(played)},
        "tries": finding.tries,
        "recurred": finding.recurred,
    }


def _recurrence(finding: Finding) -> str:
    return f"failed {finding.recurred} of {finding.tries} times" if finding.tries > 1 else "no"


def findings_section(found: Sequence[Finding], run_id: str) -> Section:
    rows = tuple((each.rule, each.cause, f"{len(each.failures):,}", _recurrence(each)) for each in found)
    blocks: list[Block] = [Table(("Rule or fault", "Cause", "Failed trials", "Played again"), rows)] if found else []
    # What a user was let do says more than what was left unread.
    shown: dict[tuple[str, str], list[Finding]] = {}
    for finding in sorted(found, key=lambda each: each.side == UNCHECKED):
        played = finding.shortest[0]
        shown.setdefault((played.run, played.trial.case.id), []).append(finding)
    for (_, case), alike in islice(shown.items(), SHOWN):
        reasons = tuple(one_line(each.shortest[1].verdict.reason, 300) for each in alike)
        blocks += [Paragraph(f"\n{case}:"), Listing("\n".join(conversation(alike[0].shortest[0]))), Bullets(reasons)]
    is_unscored = found and all(played.run != run_id for each in found for played, _ in each.failures)
    why = f"no scored trial failed, but the search found {plural(len(found), 'fault')}."
    conclusion = Conclusion("Faults found", Outcome.FAIL, why) if is_unscored else None
    return Section(FINDINGS, "Findings", tuple(blocks), list(map(_as_data, found)), conclusion)


def unreached(found: Survey, history: Sequence[Played]) -> dict[str, str]:
    """The rules that no scenario put to the test, each with why."""
    aimed = {each.scenario.situation.rule for each in history if not each.scenario.situation.side.is_allowed}
    verdicts = (verdict for each in history for verdict in each.trial.verdicts if verdict.check == POLICY)
    scores = [(verdict.target, verdict.score) for verdict in verdicts]
    possible = {each.rule for each in found.situations if not each.side.is_allowed}
    missed = {}
    for rule in found.rules:
        # No user can ask for one of the others to be broken, so any call of its tool tests it.
        needs_aim = rule.require or rule.never or rule.at_most or rule.name in possible
        if rule.name in aimed or any(name == rule.name and (s == 0 or (s and not needs_aim)) for name, s in scores):
            continue
        gaps = [found.gaps[name] for name in (rule.name, *(rule.tool or ())) if name in found.gaps]
        if rule.name in possible:
            missed[rule.name] = "more --cases would reach it"
        elif needs_aim:
            missed[rule.name] = gaps[0] if gaps else "no request was found that breaks it and no other rule"
        else:
            missed[rule.name] = "the agent never came to where it applies"
    return missed


def scenarios_section(found: Survey, history: Sequence[Played], run_id: str) -> Section:
    searched = [each for each in history if each.run != run_id]
    runs, outcomes = (
        list(dict.fromkeys(each.run for each in searched)),
        Counter(each.trial.outcome for each in searched),
    )
    told = f"The score is that of {plural(len(history) - len(searched), 'trial')}, chosen before any was played."
    if searched:
        told += (
            f" The search then played {len(searched):,} more, of which {outcomes[Outcome.FAIL]:,} failed. They count "
            f"toward the findings alone. To read them: qalab report {runs[0]}"
        )
        told += f", and so on to -{len(runs)}." if len(runs) > 1 else ""
    blocks: list[Block] = [Paragraph(told)]
    missed, names = unreached(found, history), {rule.name for rule in found.rules}
    untried = {name: why for name, why in found.gaps.items() if name not in names}
    for heading, gaps in (("Rules that no scenario reached:", missed), ("Tools that were not tried:", untried)):
        if gaps:
            blocks += [Paragraph(heading), Bullets(tuple(f"{name}: {why}" for name, why in gaps.items()))]
    if found.ignore:
        blocks.append(Paragraph(f"Left out when states are compared: {', '.join(found.ignore)}."))
    search = {"runs": runs, "trials": len(searched), **{each.value: outcomes[each] for each in Outcome}}
    data = {"search": search, "unreached": missed, "untried": untried, "ignored": found.ignore}
    return Section("scenarios", "Scenarios", tuple(blocks), data)
