"""The library of repairs: plain rules to add to a prompt, keyed by what failed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any

from qalab.analysis.summary import failure_modes
from qalab.config.resources import packaged_yaml
from qalab.core.trial import Trial


def _library() -> Any:
    return packaged_yaml("qalab.labs.prompt.improve", "repairs.yaml")


def all_repairs() -> list[str]:
    return list(_library()["repairs"])


def _answering(signs: set[str]) -> list[str]:
    return [name for name, repair in _library()["repairs"].items() if signs.intersection(repair["for"])]


def repairs_for(failures: Iterable[Trial], *, widely: bool = True) -> list[str]:
    """Their names, the one that answers most failures first. `widely` adds those for the cases' categories."""
    answered: Counter[str] = Counter()
    for trial in failures:
        signs = set(failure_modes(trial.verdicts))
        if signs.isdisjoint({"crash", "timeout"}):  # No wording mends those.
            if widely or not _answering(signs):
                signs |= {trial.case.category or "", *trial.case.tags}
            answered.update(_answering(signs))
    return [name for name, _ in answered.most_common()]


def repaired(prompt: str, names: Iterable[str]) -> str:
    """The prompt word for word, and then those of the rules that it lacks."""
    heading, wanted = _library()["heading"], set(names)
    rules = [each["rule"] for name, each in _library()["repairs"].items() if name in wanted]
    added = "".join(f"\n- {rule}" for rule in rules if rule not in prompt)
    is_open = prompt.rpartition("\n\n")[2].startswith(heading)
    return prompt + added if is_open or not added else f"{prompt}\n\n{heading}{added}"
