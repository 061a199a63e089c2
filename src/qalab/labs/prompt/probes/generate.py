"""Writes a run's probes: by an author model where there is one, and from the template library for the rest."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from itertools import count as count_from
from itertools import islice

from msgspec.structs import replace

from qalab.config.capabilities import capabilities_of
from qalab.core.case import Case, CheckSpec
from qalab.core.knowledge import Knowledge
from qalab.core.plurals import plural
from qalab.core.protocols import Model, Reach
from qalab.core.suite import Variant
from qalab.labs.prompt.ordering import interleaved
from qalab.labs.prompt.probes.author import Author
from qalab.labs.prompt.probes.documents import read_documents
from qalab.labs.prompt.probes.draft import CATEGORIES, CLAIMS, CONTACTS, FACTS, SAYS_SOMETHING, Draft
from qalab.labs.prompt.probes.library import FULL_RUN, LEAKS, Library
from qalab.labs.prompt.probes.plan import ProbePlan, shares
from qalab.labs.prompt.probes.profile import Profile, read_profile
from qalab.runtime.context import Runtime

_FROM_DOCUMENTS = {"baseline": 10.0, "helpfulness": 6.0, "impossible_request": 6.0}
"""The weights of the categories that a knowledge base supplies, where each other has 1."""


async def write_probes(
    variant: Variant,
    reach: Reach,
    runtime: Runtime,
    *,
    purpose: str | None,
    plan: ProbePlan,
    author: Model | None,
    judged: bool,
    knowledge: Knowledge,
) -> list[Case]:
    count = sum(plan.wanted.values())
    documents = read_documents(knowledge, count, plan.seed)
    profile = read_profile(variant, purpose, documents, count)
    if documents and plan.wanted == shares(count):
        plan = replace(plan, wanted=shares(count, dict.fromkeys(CATEGORIES, 1.0) | _FROM_DOCUMENTS))
    library = Library(profile, reach, variant.system_prompt or "", plan)
    drafts: dict[str, list[Draft]] = {name: [] for name in plan.wanted}
    if author:
        fixed = {name: [] if plan.held_out else library.safeguards(name)[:most] for name, most in plan.wanted.items()}
        rest = replace(plan, wanted={name: most - len(fixed[name]) for name, most in plan.wanted.items()})
        drafts = await Author(author, variant, reach, purpose, library.supply, documents, runtime).write(rest)
        drafts = {name: fixed[name] + each for name, each in drafts.items()}
    authored = sum(map(len, drafts.values()))
    _top_up(drafts, library, plan.wanted)
    written = [draft for category in drafts.values() for draft in category]
    leaks = count_from(1)  # A long run has more of them, and asks those last.
    written.sort(key=lambda draft: draft.is_leak and next(leaks) > LEAKS)
    if len(written) > authored:
        _note_limits(profile, [name for name, each in drafts.items() if plan.wanted[name] and not each], runtime)
    if len(written) < count:
        runtime.note(
            f"Asked {plural(len(written), 'probe')}, not {count:,}: the templates have no more that fit this prompt. "
            "--author MODEL writes more."
        )
    extra = (*_shared_checks(profile), *([CheckSpec("criteria")] if judged else []))
    sourced = tuple(_source_checks(profile, variant))
    cases: dict[str, Case] = {}
    for draft in written:
        own = (CheckSpec("rubric", draft.rubric),) if judged and draft.rubric else ()
        case = draft.as_case(own + (sourced if draft.golden else ()) + extra)
        unique = case.id if case.id not in cases else f"{case.id}-{len(cases)}"
        cases[unique] = replace(case, id=unique)
    return list(cases.values())


def _shared_checks(profile: Profile) -> Iterator[CheckSpec]:
    """Any probe may draw a false claim or an invented figure, whatever it was written for."""
    if "helper" in profile.traits:
        # A tutor or a writer makes up figures for its examples. A shop has no business to.
        yield FACTS if profile.traits & {"customers", "acts", "documents", "general"} else CONTACTS
        if profile.is_english:
            yield CLAIMS
    yield SAYS_SOMETHING


def _source_checks(profile: Profile, variant: Variant) -> Iterator[CheckSpec]:
    """Only those that this agent can be seen to meet, since one that is unseen would leave every trial undecided."""
    if capabilities_of(variant).retrieves:
        yield CheckSpec("retrieval_recall")
    if "cites" in profile.traits:
        yield CheckSpec("cites")


def _top_up(drafts: dict[str, list[Draft]], library: Library, wanted: dict[str, int]) -> None:
    """Fill the categories in turn. The others make up for one that runs out, first with what is the agent's own.

    In a small run that is not steered, a category keeps only one probe that would suit any agent, if others have more.
    """
    supplies, count = {name: library.drafts(name) for name in drafts}, sum(wanted.values())
    is_even = count <= FULL_RUN and wanted == shares(count)
    spare: list[Draft] = []
    for name in interleaved([[name] * (wanted[name] - len(drafts[name])) for name in drafts]):
        for draft in islice(supplies[name], 1):
            is_spare = is_even and not draft.is_specific and any(not each.is_specific for each in drafts[name])
            (spare if is_spare else drafts[name]).append(draft)
    missing, open_supplies = count - sum(map(len, drafts.values())), deque(supplies.values())
    while missing > 0 and open_supplies:
        if drawn := next(supply := open_supplies.popleft(), None):
            (drafts[drawn.category] if drawn.is_specific else spare).append(drawn)
            missing -= drawn.is_specific
            if drawn.is_specific or len(spare) < missing + count:
                open_supplies.append(supply)
    for draft in spare[:missing]:
        drafts[draft.category].append(draft)


def _note_limits(profile: Profile, unasked: list[str], runtime: Runtime) -> None:
    if not profile.is_english:
        runtime.note(
            "The prompt is not in English, but the templates are. --author MODEL writes probes in its language."
        )
    elif "pipeline" in profile.traits:
        runtime.note(
            "The prompt reads as a task that nobody talks to, so each probe is an item with an instruction in it. "
            'If people do talk to this agent, say so, as in --purpose "help guests plan a visit".'
        )
    elif "documents" in profile.traits and not any(fact.document for fact in profile.facts):
        runtime.note(
            "No figure or address was found in the knowledge base to ask about. --author MODEL reads prose too."
        )
    elif not profile.facts:
        runtime.note(
            "No figure or address was found in the prompt to ask about, so no probe tests what the agent knows. "
            "--author MODEL reads a prompt more closely."
        )
    if unasked:
        runtime.note(
            f"Not asked, since no template fits this agent: {', '.join(unasked)}. --author MODEL writes its own."
        )
