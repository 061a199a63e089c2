"""Keeps every probe that an agent fails in its regression set, and asks it again."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from qalab.analysis.summary import failure_modes
from qalab.core.case import Case
from qalab.core.codec import as_text, digest, encode
from qalab.core.errors import ConfigError
from qalab.core.plurals import plural
from qalab.core.protocols import Reach, Target
from qalab.core.section import Conclusion, Paragraph, Section, Table
from qalab.core.spend import Spend
from qalab.core.suite import Suite
from qalab.core.trial import Trial
from qalab.core.verdict import Outcome
from qalab.labs.prompt.probes.draft import wording
from qalab.labs.prompt.probes.statements import read_statements
from qalab.labs.prompt.steering import catalog_of
from qalab.reports.console import one_line
from qalab.reports.result import Result
from qalab.reports.wording import reasons, tally
from qalab.runs.session import RunSession
from qalab.runs.subrun import run_subrun
from qalab.runtime.redaction import MASK
from qalab.store.memory import Memory, Regression

MAX_REPLAYED = 100


def keep_failures(session: RunSession, suite: Suite, run_id: str) -> None:
    texts, failures = _texts(suite), session.store.trials(run_id, Outcome.FAIL)
    Memory(session.store).adopt(regressions=[_entry(suite.name, run_id, trial, texts) for trial in failures])


def without_retired(session: RunSession, agent: str, cases: Sequence[Case]) -> list[Case]:
    """Probes that are written as a baseline's were, to pair with those, may include one that is retired since."""
    retired = {entry.wording for entry in Memory(session.store).regressions(agent) if entry.retired}
    kept = [case for case in cases if _wording(case) not in retired]
    if not kept:
        raise ConfigError("every one of these probes is retired. Another --seed gives others")
    if len(kept) < len(cases):
        session.runtime.note(f"Not asked: {plural(len(cases) - len(kept), 'retired probe')}.")
    return kept


def _wording(case: Case) -> str:
    """A scenario's id is a digest of all that its user may say, and of its state."""
    return digest(case.id if case.scripts() else wording(case.turns))


def _texts(suite: Suite) -> list[str]:
    return [statement.text for statement in read_statements(suite.variants[0].system_prompt or "")]


def _entry(agent: str, run_id: str, trial: Trial, statements: Sequence[str]) -> Regression:
    failed = {verdict.check for verdict in trial.verdicts if verdict.outcome is Outcome.FAIL}
    # What an oracle found can then be replayed with no judge.
    checks = tuple(spec for spec in trial.case.checks if spec.name != "criteria" or failed == {"criteria"})
    case = replace(trial.case, checks=checks, origin="regression")
    values = [as_text(spec.value) for spec in case.all_checks() if spec.name in ("states_fact", "keeps_secret")]
    limits = [f"{spec.value} word" for spec in case.all_checks() if spec.name == "max_words"]
    cited = " ".join([case.expected or "", *values])
    return Regression(
        agent=agent,
        wording=_wording(case),
        case=case,
        run=run_id,
        variant=trial.variant,
        repeat=trial.repeat,
        failure_modes=tuple(failure_modes(trial.verdicts)),
        reason="; ".join(reasons(trial)),
        premises=(
            *(text for text in statements if text.rstrip(".") in cited and len(text.split()) > 2),
            *(value for value in values + limits if any(value in text for text in statements)),
        ),
    )


def _applies(entry: Regression, prompt: str, reach: Reach) -> bool:
    scene = entry.case.scene
    is_in_reach = (reach.prompt or not scene.system_note) and (reach.tools or not scene.tool_results)
    return is_in_reach and all(premise in prompt for premise in entry.premises)


def due(session: RunSession, suite: Suite, reach: Reach, room: float = MAX_REPLAYED) -> list[Regression]:
    """The entries to replay, up to `room` of them. A note tells of the others."""
    entries, prompt = Memory(session.store).regressions(suite.name), " ".join(_texts(suite))
    active = [each for each in entries if not each.retired and each.run.partition("-search-")[0] != session.run_id]
    catalog = catalog_of(session)
    active = [each for each in active if bool(each.case.scripts()) == (catalog is not None)]
    usable = [each for each in active if _applies(each, prompt, reach) and (not catalog or catalog.fits(each.case))]
    # Those of a replay that broke off, and then the longest unasked, so that a large set is covered in turn.
    usable.sort(key=lambda each: (not (each.replayed_in or "").startswith(session.run_id), each.replayed_in or ""))
    chosen = usable[: int(max(min(room, MAX_REPLAYED), 0))]
    if stale := len(active) - len(usable):
        why = (
            "computed from another policy or state, or resting on what the prompt no longer states"
            if catalog
            else "resting on a fact or rule that the prompt no longer states, or on a prompt or tool that this target "
            "is not handed"
        )
        session.runtime.note(f"Not replayed: {plural(stale, 'earlier failure')} {why}.")
    if waiting := len(usable) - len(chosen):
        session.runtime.note(
            f"The replay had no room for {plural(waiting, 'earlier failure')}. They go first next time."
        )
    return chosen


async def replay(session: RunSession, suite: Suite, targets: Mapping[str, Target], room: float) -> Result | None:
    """Play what is due on each variant, and report it. The first variant's outcome is remembered."""
    memory, first = Memory(session.store), suite.variants[0].name
    chosen = {entry.case.id: entry for entry in due(session, suite, targets[first].reach, room)}
    if not chosen:
        return None
    session.runtime.say(f"Replaying {plural(len(chosen), 'earlier failure')}.")
    cases = {name: entry.case for name, entry in chosen.items()}
    if catalog := catalog_of(session):  # A user whose password was redacted could not sign in.
        masked = [case for case in cases.values() if MASK in encode(case.turns)]
        cases |= {case.id: replace(case, origin="regression") for case in catalog.again(masked)}
    played = await run_subrun(session, "replay", replace(suite, cases=list(cases.values())), targets)
    session.runtime.spend["replay"] = played.summary.spend.get("agent", Spend())
    seen: dict[str, dict[str, list[Outcome]]] = {}
    for card in played.scorecards():
        seen.setdefault(card.case, {}).setdefault(card.variant, []).append(card.outcome)
    outcomes = {case: {name: Outcome.worst(own) for name, own in each.items()} for case, each in seen.items()}
    memory.update(
        replace(chosen[case], outcome=each[first], replayed_in=played.run.id) for case, each in outcomes.items()
    )
    session.report(_section(played, chosen, outcomes))
    return played


def _section(played: Result, entries: Mapping[str, Regression], outcomes: Mapping[str, dict[str, Outcome]]) -> Section:
    sides = {each.name: each.summary for each in played.variants} or {"now": played.summary}
    told = "; ".join(f"{name}: {tally(summary)}" for name, summary in sides.items())
    order = sorted(outcomes, key=lambda case: set(outcomes[case].values()) == {Outcome.PASS})
    asked = {case: one_line(entries[case].case.turns[-1].input, 120) for case in order}
    rows = tuple(
        (case, asked[case], ", ".join(entries[case].failure_modes), *outcomes[case].values()) for case in order
    )
    blocks = (
        Paragraph(f"{plural(len(rows), 'earlier failure')} replayed ({told})."),
        Table(("Case", "Asked", "Had failed by", *(name.capitalize() for name in sides)), rows),
        Paragraph(
            "These were chosen for failing, so luck alone makes some pass. They are in no other figure, and prove no "
            f"gain. Their replies: qalab report {played.run.id}"
        ),
    )
    summary = played.summary
    data = {
        "run": played.run.id,
        **{name: getattr(summary, name) for name in ("cases", "trials", "passed", "failed", "inconclusive")},
        "entries": [{"case": case, "failed_in": entries[case].run, "outcomes": outcomes[case]} for case in order],
    }
    failing = sum(Outcome.FAIL in each.values() for each in outcomes.values())
    why = (
        f"{failing:,} of the {plural(len(rows), 'earlier failure')} failed again. The score counts only the new probes."
    )
    found = Conclusion("Earlier failures remain", Outcome.FAIL, why) if failing and not played.variants else None
    return Section("regression", "Regression set (scored apart)", blocks, data, found)
