"""Puts examples together as tests: few, and each about one behaviour."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from qalab.labs.testgen.pycode.examples import FIXTURES, Example
from qalab.labs.testgen.pycode.naming import TOPICS, circumstances_of

FEW_TESTS, MOST_EXAMPLES, MOST_LINES = 12, 10, 24
"""Past the first number of tests, related functions share one. The others bound one test."""


class Group(NamedTuple):
    """The examples of one test, and the circumstances that set them apart from the others of their subject."""

    examples: list[Example]
    circumstances: tuple[str, ...] = ()


def fixtures_of(examples: Iterable[Example]) -> list[str]:
    text = "\n".join(line for each in examples for line in (*each.set_up, *each.statements))
    return [name for name in FIXTURES if re.search(rf"\b{name}\b", text)]


def grouped(examples: Sequence[Example], fewest: int) -> list[Group]:
    """At least `fewest` tests, if there are so many examples."""
    groups = _by(examples, lambda each: (each.subject, _error(each), each.stated_by))
    shared = Counter(map(_refusal, {(each.subject, each.raises): each for each in examples}.values()))

    def together(topic: Callable[[Example], object]) -> list[Group]:
        return _by(examples, lambda e: _refusal(e) if e.raises and shared[_refusal(e)] > 1 else (topic(e), _error(e)))

    groups = together(lambda each: each.family) if len(groups) > FEW_TESTS else groups
    groups = together(_topic) if len(groups) > 2 * FEW_TESTS else groups
    groups = [part for group in groups for part in _fitted(group)]
    while 0 < len(groups) < fewest and len((largest := max(groups, key=lambda each: len(each.examples))).examples) > 1:
        at = groups.index(largest)
        groups[at : at + 1] = _split(largest)
    return groups


def _topic(example: Example) -> tuple[str, str]:
    owner, _, family = example.family.rpartition(".")
    return owner, TOPICS.get(family, family)


def _refusal(example: Example) -> tuple[str, str | None]:
    """Methods of a class that refuse in the same words do so for the same reason."""
    owner = example.subject.rpartition(".")[0]
    return owner if owner and "match=" in (example.raises or "") else example.subject, example.raises


def _error(example: Example) -> str:
    return (example.raises or "").partition(",")[0]


def _by(examples: Sequence[Example], key: Callable[[Example], object]) -> list[Group]:
    found: dict[object, list[Example]] = defaultdict(list)
    for each in examples:
        found[key(each)].append(each)
    return [Group(each) for each in found.values()]


def _fitted(group: Group) -> list[Group]:
    examples = group.examples
    is_long = len(examples) > MOST_EXAMPLES or len({line for each in examples for line in each.statements}) > MOST_LINES
    if examples[1:] and (is_long or not _can_share(examples)):
        return [fitted for part in _split(group) for fitted in _fitted(part)]
    return [group]


def _can_share(examples: Sequence[Example]) -> bool:
    """Not if one could find what another left: in a file, a variable, a global or the output."""
    files = [name for each in examples for name in each.files]
    is_apart = len(files) == len({*files}) and len({"capsys" in fixtures_of([each]) for each in examples}) == 1
    changes_variables = any(".environ[" in line for each in examples for line in each.statements)
    set_up = {line for each in examples for line in each.set_up if "'tempdir'" not in line and "'time'" not in line}
    decorators = {each.decorator for each in examples} - {None}
    is_one_environment = not decorators or (not changes_variables and all(", {" not in str(e) for e in decorators))
    return is_apart and is_one_environment and not set_up


def _split(group: Group) -> list[Group]:
    """By family or subject if they differ, or else in two, by the circumstance that divides them most evenly."""
    examples = group.examples
    families = _by(examples, lambda each: each.family)
    if len(parts := families if families[1:] else _by(examples, lambda each: each.subject)) > 1:
        half = len(parts) // 2
        halves = (parts[:half], parts[half:])
        return [Group([each for part in some for each in part.examples], group.circumstances) for some in halves]
    for deeply in (False, True):
        own = [circumstances_of(each, deeply=deeply) for each in examples]
        counts = Counter(each for some in own for each in some)
        if dividing := [each for each, count in counts.items() if count < len(examples)]:
            break
    if not dividing:
        ordered = sorted(examples, key=lambda each: each.gives or "")
        cuts = [at for at in range(1, len(ordered)) if ordered[at].gives != ordered[at - 1].gives]
        cut = min(cuts, key=lambda at: abs(2 * at - len(ordered)), default=len(ordered) // 2)
        return [Group(ordered[:cut], group.circumstances), Group(ordered[cut:], group.circumstances)]
    chosen = min(dividing, key=lambda each: abs(2 * counts[each] - len(examples)) + 2 * each.count(" not "))
    having = [each for each, some in zip(examples, own, strict=True) if chosen in some]
    rest = [(each, some) for each, some in zip(examples, own, strict=True) if chosen not in some]
    common = [each for each in dividing if all(each in some for _, some in rest)]
    return [
        Group([each for each, _ in rest], (*group.circumstances, *common[:1])),
        Group(having, (*group.circumstances, chosen)),
    ]
