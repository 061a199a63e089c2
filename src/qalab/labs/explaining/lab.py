"""Asks a model about a run's trials, and adds what stands to the run's reports."""

from __future__ import annotations

import asyncio
import json
from contextlib import closing
from itertools import chain, islice
from typing import Any

from msgspec import Struct

from qalab.core.chat import ChatRequest
from qalab.core.errors import ConfigError, Fault
from qalab.core.plurals import plural
from qalab.core.protocols import Entailer
from qalab.core.section import Block, Paragraph, Section, Table
from qalab.core.suite import Limits
from qalab.core.trial import Trial
from qalab.core.verdict import Outcome
from qalab.labs.bench import Bench
from qalab.labs.explaining.exhibits import Cited, exhibits_of, holds
from qalab.language.model_json import read_answers
from qalab.models.metered import open_metered
from qalab.models.registry import NONE
from qalab.models.structured import Structured
from qalab.reports.finding import find_result
from qalab.reports.result import Result
from qalab.runtime.resources import packaged_yaml
from qalab.store.database import Store

MAX_TRIALS = 12
MAX_TOKENS = 2000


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


async def explain(bench: Bench, reference: str, author: str | None) -> tuple[Result, Section]:
    result = find_result(bench.home, reference)
    author = author or bench.settings.get("QALAB_AUTHOR") or result.run.judge
    if author in (None, NONE):
        raise ConfigError("a model has to write the analysis. Name one with --author, or in QALAB_AUTHOR")
    gravest_first = chain(*map(result.trials, (Outcome.FAIL, Outcome.INCONCLUSIVE, Outcome.PASS)))
    trials = list(islice(gravest_first, MAX_TRIALS))
    async with bench.opened("explain", None, Limits()) as runtime:
        writer = await open_metered(str(author), "report", runtime, essential=False)
        model, entailer = Structured(writer, runtime), await bench.entailer()
        accounts = await asyncio.gather(*(_account(trial, model, entailer) for trial in trials))
        section = runtime.redactor.within(_section(accounts, str(author), result.summary.trials))
    if any(account.claims for account in accounts):  # An outage must not wipe out an earlier analysis.
        with closing(Store(result.home)) as store:
            store.save_section(result.run.id, section)
            result.sections = store.sections(result.run.id)
    return result, section


async def _account(trial: Trial, model: Structured, entailer: Entailer | None) -> Account:
    which = (trial.case.id, trial.variant, trial.repeat, trial.outcome)
    exhibits = dict(enumerate(exhibits_of(trial), 1))
    try:
        claims = await _ask(model, {number: exhibit.text for number, exhibit in exhibits.items()})
    except Fault as fault:
        return Account(*which, fault=fault.detail)
    kept = []
    for claim in claims:
        cited = [Cited(exhibits[each.exhibit], each.quote) for each in claim.citations if each.exhibit in exhibits]
        if len(cited) == len(claim.citations) and await holds(claim.claim, cited, entailer):
            citations = [{"place": each.exhibit.place, "quote": each.quote} for each in cited]
            kept.append({"claim": claim.claim, "citations": citations})
    return Account(*which, kept, len(claims) - len(kept))


async def _ask(model: Structured, exhibits: dict[int, str]) -> list[_Claim]:
    texts = packaged_yaml(__package__, "prompt.yaml")
    messages = [
        {"role": "system", "content": texts["instructions"]},
        {"role": "user", "content": json.dumps({"exhibits": exhibits}, ensure_ascii=False)},
    ]
    reply = await model.complete(ChatRequest(messages, schema=texts["schema"], max_tokens=MAX_TOKENS))
    return read_answers(reply, _Analysis, "claims", strict=False)[0].claims


def _section(accounts: list[Account], author: str, trials: int) -> Section:
    rows = tuple(
        (account.case, account.outcome.value, claim["claim"], " ".join(f"“{c['quote']}”" for c in claim["citations"]))
        for account in accounts
        for claim in account.claims
    )
    dropped = plural(sum(account.dropped for account in accounts), "claim")
    scope = f"Written by {author} on {len(accounts):,} of {plural(trials, 'trial')}, failures first."
    blocks: list[Block] = [Paragraph(f"{scope} Dropped, since the evidence cited does not hold it: {dropped}.")]
    blocks += [Table(("Case", "Outcome", "Claim", "Evidence"), rows)] * bool(rows)
    if faults := [account.fault for account in accounts if account.fault]:
        blocks.append(Paragraph(f"No answer on {plural(len(faults), 'trial')}: {faults[0]}", Outcome.INCONCLUSIVE))
    return Section("analysis", "Analysis", tuple(blocks), {"author": author, "trials": accounts})
