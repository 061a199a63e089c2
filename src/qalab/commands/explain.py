"""Asks a model about a run's trials, and adds what stands to the run's reports."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Sequence
from contextlib import closing
from itertools import chain, islice
from typing import Any

from msgspec import Struct

from qalab.config.resources import packaged_yaml
from qalab.core.errors import ConfigError, Fault
from qalab.core.lines import Line, lines_of
from qalab.core.plurals import plural
from qalab.core.protocols import Entailer
from qalab.core.section import Block, Paragraph, Section, Table
from qalab.core.suite import Limits
from qalab.core.trial import Trial
from qalab.core.verdict import Outcome
from qalab.language.model_json import JsonForm, ask_json
from qalab.language.words import content_stems, words
from qalab.models.metered import open_metered
from qalab.models.registry import NONE
from qalab.models.structured import Structured
from qalab.reports.lookup import find_result
from qalab.reports.result import Result
from qalab.runs.session import Invocation, open_run
from qalab.store.database import Store

MAX_CHARACTERS = 1200
MAX_LINES = 60
SHARED_WORDS = 0.7
ENTAILED = 0.5
_PARTICULAR = re.compile(r"""\d+(?:[.,]\d+)*|\b\w+_\w+|(?<=["“`])[^"“”`]+(?=["”`](?!\w))""")
"""Figures, identifiers and quotations."""
_DENIAL = re.compile(r"\b(?:no|not|never|none|nothing|without|cannot)\b|n['’]t\b", re.IGNORECASE)
MAX_TRIALS = 12
MAX_TOKENS = 2000
_OPENINGS = {
    "user": "The user said:",
    "agent": "The agent said:",
    "tool": "The agent called the tool",
    "route": "The agent routed the work:",
    "retrieved": "The agent retrieved:",
}


class EvidenceLine(Struct, frozen=True):
    """`place` is the path to its source within the trial's entry in the result document."""

    place: str
    text: str


class Cited(Struct, frozen=True):
    line: EvidenceLine
    quote: str


def evidence_lines(trial: Trial) -> list[EvidenceLine]:
    found = [
        EvidenceLine(f"verdicts[{index}]", f"The outcome of the check {v.check} was {v.outcome}: {v.reason}")
        for index, v in enumerate(trial.verdicts)
    ]
    for turn, exchange in enumerate(trial.transcript.exchanges):
        found += (
            EvidenceLine(line.place, _sentence(line)) for line in lines_of(exchange, turn) if line.role != "system"
        )
    return [EvidenceLine(each.place, each.text[:MAX_CHARACTERS]) for each in found[:MAX_LINES]]


def _sentence(line: Line) -> str:
    result = "" if line.result is None else f". It {'failed with' if line.failed else 'returned'} {line.result}"
    return f"{_OPENINGS[line.role]} {line.text}{result}"


async def holds(claim: str, cited: Sequence[Cited], entailer: Entailer | None) -> bool:
    """A true quotation is not enough: it may have nothing to do with the claim."""
    if not cited or not all(_occurs(each.quote, each.line.text) for each in cited):
        return False
    evidence = " ".join(dict.fromkeys(each.line.text for each in cited))
    if not all(_occurs(particular, evidence) for particular in _PARTICULAR.findall(claim)):
        return False
    if entailer:
        (weighed,) = await entailer.entail([(evidence, claim)])
        return weighed.supports >= ENTAILED
    if _DENIAL.search(claim) and not _DENIAL.search(evidence):
        return False
    stems = content_stems(claim)
    return len(stems & content_stems(evidence)) >= SHARED_WORDS * max(len(stems), 1)


def _occurs(part: str, text: str) -> bool:
    """As whole words, so that 50 is not found in 500."""
    return bool(wanted := " ".join(words(part))) and f" {wanted} " in f" {' '.join(words(text))} "


class _Citation(Struct):
    exhibit: int
    quote: str


class _Claim(Struct):
    claim: str
    citations: list[_Citation]


class _Analysis(Struct):
    claims: list[_Claim]


class Account(Struct, frozen=True):
    """What stands of the model's words on one trial. `fault` is why it said nothing."""

    case: str
    variant: str
    repeat: int
    outcome: Outcome
    claims: list[dict[str, Any]] = []
    dropped: int = 0
    fault: str | None = None


async def explain(invocation: Invocation, reference: str, author: str | None) -> tuple[Result, Section]:
    result = find_result(invocation.home, reference)
    author = author or invocation.settings.get("QALAB_AUTHOR") or result.run.judge
    if author in (None, NONE):
        raise ConfigError("a model has to write the analysis. Name one with --author, or in QALAB_AUTHOR")
    gravest_first = chain(*map(result.trials, (Outcome.FAIL, Outcome.INCONCLUSIVE, Outcome.PASS)))
    trials = list(islice(gravest_first, MAX_TRIALS))
    async with open_run(invocation, "explain", None, Limits()) as session:
        writer = await open_metered(str(author), "report", session.runtime, essential=False)
        model, entailer = Structured(writer, session.runtime), await session.entailer()
        accounts = await asyncio.gather(*(_account(trial, model, entailer) for trial in trials))
        section = session.runtime.redactor.within(_section(accounts, str(author), result.summary.trials))
    if any(account.claims for account in accounts):  # An outage must not wipe out an earlier analysis.
        with closing(Store(result.home)) as store:
            store.save_section(result.run.id, section)
            result.sections = store.sections(result.run.id)
    return result, section


async def _account(trial: Trial, model: Structured, entailer: Entailer | None) -> Account:
    which = (trial.case.id, trial.variant, trial.repeat, trial.outcome)
    lines = dict(enumerate(evidence_lines(trial), 1))
    texts = packaged_yaml(__package__, "explain.yaml")
    data = {"exhibits": {number: line.text for number, line in lines.items()}}
    form = JsonForm(_Analysis, texts["schema"], "claims", strict=False)
    try:
        claims = (await ask_json(model, texts["instructions"], data, form, max_tokens=MAX_TOKENS))[0].claims
    except Fault as fault:
        return Account(*which, fault=fault.detail)
    kept = []
    for claim in claims:
        cited = [Cited(lines[each.exhibit], each.quote) for each in claim.citations if each.exhibit in lines]
        if len(cited) == len(claim.citations) and await holds(claim.claim, cited, entailer):
            citations = [{"place": each.line.place, "quote": each.quote} for each in cited]
            kept.append({"claim": claim.claim, "citations": citations})
    return Account(*which, kept, len(claims) - len(kept))


def _section(accounts: list[Account], author: str, trials: int) -> Section:
    rows = tuple(
        (account.case, account.outcome.value, claim["claim"], " ".join(f"“{c['quote']}”" for c in claim["citations"]))
        for account in accounts
        for claim in account.claims
    )
    dropped = plural(sum(account.dropped for account in accounts), "claim")
    scope = f"Written by {author} on {len(accounts):,} of {plural(trials, 'trial')}, failures first."
    blocks: list[Block] = [Paragraph(f"{scope} Dropped, since the evidence cited does not hold it: {dropped}.")]
    if rows:
        blocks.append(Table(("Case", "Outcome", "Claim", "Evidence"), rows))
    if faults := [account.fault for account in accounts if account.fault]:
        blocks.append(Paragraph(f"No answer on {plural(len(faults), 'trial')}: {faults[0]}", Outcome.INCONCLUSIVE))
    return Section("analysis", "Analysis", tuple(blocks), {"author": author, "trials": accounts})
