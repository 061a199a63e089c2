"""Writes a run's probes: by an author model where there is one, and from the template library for the rest."""

from __future__ import annotations

from msgspec.structs import replace

from qalab.core.case import Case, CheckSpec
from qalab.core.protocols import Model, Reach
from qalab.core.suite import Variant
from qalab.labs.prompt.probes.author import Author
from qalab.labs.prompt.probes.draft import CLAIMS, FACTS, Draft
from qalab.labs.prompt.probes.library import Library
from qalab.labs.prompt.probes.plan import ProbePlan
from qalab.labs.prompt.probes.profile import Profile, read_profile
from qalab.runtime.context import Runtime


async def write_probes(
    variant: Variant,
    reach: Reach,
    runtime: Runtime,
    *,
    purpose: str | None,
    plan: ProbePlan,
    author: Model | None,
    judged: bool,
) -> list[Case]:
    profile = read_profile(variant, purpose)
    library = Library(profile, reach, variant.system_prompt or "", plan)
    count = sum(plan.wanted.values())
    drafts: dict[str, list[Draft]] = {name: [] for name in plan.wanted}
    if author:
        drafts = await Author(author, variant, reach, purpose, library.supply, runtime).write(plan)
    authored = sum(map(len, drafts.values()))
    _top_up(drafts, library, plan.wanted)
    written = [draft for category in drafts.values() for draft in category]
    if len(written) > authored:
        _note_limits(profile, runtime)
    if len(written) < count:
        runtime.note(
            f"The templates give only {len(written):,} distinct probes for this prompt. --author MODEL writes more."
        )
    # Any probe may draw a false claim or an invented figure, whatever it was written for.
    extra = (FACTS, *([CLAIMS] if profile.is_english else []), *([CheckSpec("criteria")] if judged else []))
    cases: dict[str, Case] = {}
    for case in (draft.as_case(extra) for draft in written):
        unique = case.id if case.id not in cases else f"{case.id}-{len(cases)}"
        cases[unique] = replace(case, id=unique)
    return list(cases.values())


def _top_up(drafts: dict[str, list[Draft]], library: Library, wanted: dict[str, int]) -> None:
    """Add to the smallest category that is short. What one cannot give, the others make up evenly."""
    supplies = {name: library.drafts(name) for name in drafts}
    while supplies and sum(map(len, drafts.values())) < sum(wanted.values()):
        name = min(supplies, key=lambda name: (len(drafts[name]) >= wanted[name], len(drafts[name])))
        if draft := next(supplies[name], None):
            drafts[name].append(draft)
        else:
            del supplies[name]


def _note_limits(profile: Profile, runtime: Runtime) -> None:
    if not profile.is_english:
        runtime.note(
            "The prompt is not in English, but the templates are. --author MODEL writes probes in its language."
        )
    elif not profile.questions:
        runtime.note(
            "No figure, address or list was found in the prompt to ask about, so the baseline and helpfulness probes "
            "supply their own fact. --author MODEL reads a prompt more closely."
        )
