"""Reads stored runs and sections. Early ones of format 1 lack what their labs now say, and get it here."""

from __future__ import annotations

import json
from typing import Any

from msgspec.structs import replace

from qalab.core.codec import decode
from qalab.core.section import Conclusion, Section
from qalab.core.suite import Run, RunFlags
from qalab.core.verdict import Outcome

# Like a migration, this describes what was once written: a new lab is never added to it.
_EARLY_TRAITS = {
    "run": RunFlags(blames_agent=True),
    "probe": RunFlags(blames_agent=True, tags_repeat_categories=True, samples_probes=True),
    "improve": RunFlags(blames_agent=True, tags_repeat_categories=True),
    **dict.fromkeys(("calibrate", "mutate", "shrink"), RunFlags(has_trend=False)),
}


def early_traits(lab: str) -> RunFlags:
    return _EARLY_TRAITS.get(lab, RunFlags())


def as_run(fields: Any) -> Run:
    run = decode(Run, fields)
    return run if "traits" in fields else replace(run, traits=early_traits(run.lab))


def read_run(body: str) -> Run:
    return as_run(json.loads(body))


def as_section(fields: Any) -> Section:
    section = decode(Section, fields)
    if "conclusion" in fields or section.name != "improvement":
        return section
    shown, reason = section.data["shown"], section.data["reason"]
    words, outcome = ("Improvement shown", Outcome.PASS) if shown else ("No improvement shown", Outcome.INCONCLUSIVE)
    return replace(section, conclusion=Conclusion(words, outcome, reason))
