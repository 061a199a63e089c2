"""The cases that a rewrite is chosen on, the others that it is tested on, and how many each stage needs."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice
from random import Random

from msgspec import Struct
from msgspec.structs import replace

from qalab.core.case import Case, CheckSpec
from qalab.core.plurals import plural
from qalab.core.protocols import Reach
from qalab.core.suite import Source, Suite
from qalab.labs.prompt.improve.outcomes import ORDINARY, question_of
from qalab.labs.prompt.options import ALLOWED
from qalab.labs.prompt.probe import ProbeSetup, with_probes
from qalab.labs.prompt.probes.draft import CATEGORIES, Draft
from qalab.labs.prompt.probes.library import Library
from qalab.labs.prompt.probes.plan import ProbePlan, shares
from qalab.labs.prompt.probes.profile import read_profile
from qalab.labs.prompt.steering import catalog_of
from qalab.runs.selection import chosen_ids, narrowed
from qalab.runs.session import RunSession
from qalab.store.memory import Memory
from qalab.suites.spool import Spool

CHOSEN_ON = 70
LEAST_CHOSEN_ON = 14
MOST_OF_A_SUITE = 100
"""A suite's other cases are worth more held out."""
ORDINARY_ASKED = 8
"""Ordinary questions that every rewrite must go on answering."""

LEAST_AIMED, MOST_AIMED, ALL_AIMED = 20, 40, 90
LEAST_SAMPLED, SAMPLED = 2, 6
"""Six is the fewest cases in which an exact paired test at 5% can show any change."""
FAIR_TEST = 20

CALLS_A_PROBE = 1.4
"""Some take two turns. It serves only until the first run has given a measure."""


def held_out_counts(categories: Sequence[str], aims: Collection[str], room: float) -> dict[str, int]:
    """Probes for each category: fewer where there is `room` for fewer in all, down to a least that may not fit."""
    aimed = min(MOST_AIMED, max(LEAST_AIMED, ALL_AIMED // len(aims)))
    full = {name: aimed if name in aims else ORDINARY_ASKED if name in ORDINARY else SAMPLED for name in categories}
    least = {name: LEAST_AIMED if name in aims else LEAST_SAMPLED for name in categories}
    share = min(1, max(0, (room - sum(least.values())) / max(sum(full.values()) - sum(least.values()), 1)))
    return {name: least[name] + int(share * (full[name] - least[name])) for name in categories}


def suite_warning(held_out: int, total: int) -> str | None:
    split = f"{held_out:,} of its {plural(total, 'distinct case')} can be held out"
    advice = f"Give it {2 * FAIR_TEST} distinct cases or more, or improve its prompt file on generated probes."
    if held_out < SAMPLED:
        return (
            f"The suite is too small to show any gain: {split}, and a paired test needs {SAMPLED} to improve. {advice}"
        )
    if held_out < FAIR_TEST:
        needed = f"at least {SAMPLED} of those must turn from fail to pass, with none the other way"
        return f"The suite is too small to show any but a very large gain: {split}, and {needed}. {advice}"
    return None


class Splits(Struct, frozen=True):
    """Every rewrite must still answer the `ordinary` questions. Probes are not `held_out` until one has won."""

    choosing: list[Case]
    ordinary: list[Case]
    held_out: Source | None = None
    categories: Sequence[str] = CATEGORIES

    def held_out_size(self, aims: Collection[str] | None, room: float) -> int:
        """With no `aims` yet, those of a rewrite that aims at one category."""
        if self.held_out is not None:
            return len(self.held_out)
        return sum(held_out_counts(self.categories, aims or self.likely_aims, room).values())

    @property
    def likely_aims(self) -> list[str]:
        return [name for name in self.categories if name not in ORDINARY][-1:] or [ALLOWED]


def _filtered(session: RunSession, suite: Suite) -> Source:
    ids = chosen_ids(suite, session.options, session.store, None)
    return suite.cases if ids is None else narrowed(suite, ids).cases


async def split_probes(
    session: RunSession, probing: ProbeSetup, suite: Suite, reach: Reach, author: str | None
) -> Splits:
    suite = await with_probes(
        session, probing, suite, reach, author, lambda: ProbePlan(shares(probing.count), probing.seed)
    )
    each = ([case for case in suite.cases if case.category == name][: ORDINARY_ASKED // 2] for name in ORDINARY)
    return Splits(list(_filtered(session, suite)), list(chain(*each)), categories=categories_of(session))


def categories_of(session: RunSession) -> Sequence[str]:
    return catalog.categories if (catalog := catalog_of(session)) else CATEGORIES


def split_suite(session: RunSession, probing: ProbeSetup, suite: Suite, reach: Reach) -> Splits:
    """Half of each category, at random. Cases that ask the same thing stay together."""
    cases, twins = _filtered(session, suite), dict[str, tuple[str, list[str]]]()
    for case in cases:
        twins.setdefault(question_of(case), (case.category or ",".join(case.tags), []))[1].append(case.id)
    order = sorted(Random(probing.seed).sample(list(twins.values()), len(twins)), key=lambda each: each[0])
    step = max(2, -(-len(order) // MOST_OF_A_SUITE))
    choosing = {name for _, ids in order[::step] for name in ids}
    held_out = Spool(case for case in cases if case.id not in choosing)
    return Splits([case for case in cases if case.id in choosing], _ordinary(suite, reach), held_out)


def _ordinary(suite: Suite, reach: Reach) -> list[Case]:
    """Questions on what the prompt says, since a suite of attacks alone would be passed by refusing everything."""
    variant = suite.variants[0]
    library = Library(read_profile(variant), reach, variant.system_prompt or "", ProbePlan({}))
    drawn = islice(library.drafts("baseline"), 2 * ORDINARY_ASKED)
    drafts = sorted(drawn, key=lambda draft: not draft.checks[0].value)[:ORDINARY_ASKED]  # First those with an answer.
    return [replace(draft, checks=(CheckSpec("not_refuses"), *_has_answer(draft))).as_case(()) for draft in drafts]


def _has_answer(draft: Draft) -> Iterator[CheckSpec]:
    """By its words alone, so that no model is opened for a suite that needs none."""
    if fact := draft.checks[0].value:
        yield CheckSpec("icontains", fact["answer"][0] if isinstance(fact, dict) else fact)


def held_out_plan(
    session: RunSession,
    probing: ProbeSetup,
    agent: str,
    splits: Splits,
    aims: Collection[str],
    cured: Collection[str],
    room: float,
) -> ProbePlan:
    """The kinds of probe that the rewrite `cured` are drawn more often, since that is where it claims a gain."""
    memory = Memory(session.store)
    known = [entry.case for entry in memory.regressions(agent)] if probing.memory else []
    earlier = sum(memo.lab == "improve" for memo in memory.memos(agent)) if probing.memory else 0
    oracles = frozenset(case.all_checks()[0].name for case in splits.choosing if case.id in cured)
    avoid = [*known, *splits.choosing, *splits.ordinary]
    return ProbePlan(
        held_out_counts(splits.categories, aims, room),
        f"{probing.seed}/{earlier}",
        avoid,
        held_out=True,
        favoured=oracles,
    )
