"""Names the agent of a pasted prompt, so that an edited prompt keeps its history."""

from __future__ import annotations

import re
from collections.abc import Mapping
from itertools import count, pairwise

SAME_AGENT = 0.5

_YOU_ARE = re.compile(r"^\W*(?:you(?: are|['’]re)\s+(?:(?:an?|the)\s+)?)?", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.!?](?:\s|$)|[\n。]")


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", re.sub("['’]", "", text.lower()))


def _parts(prompt: str) -> tuple[list[str], list[str]]:
    """The words of its opening, and the rest."""
    text = _YOU_ARE.sub("", prompt)
    first = _words(_SENTENCE_END.split(text, maxsplit=1)[0])[:6]
    return first, _words(text)[len(first) :]


def opening(prompt: str) -> str:
    return "-".join(_parts(prompt)[0])[:60] or "agent"


def _likeness(one: str, other: str) -> float:
    """The share of the shorter's pairs of words that the longer has too, since an edit mostly adds."""
    fewer, more = sorted((set(pairwise(_parts(each)[1])) for each in (one, other)), key=len)
    return len(fewer & more) / len(fewer) if fewer else 1


def agent_of(prompt: str, known: Mapping[str, str]) -> str:
    """`known` has agents' latest prompts. Many prompts open alike, so a stranger's name gets a number."""
    name = opening(prompt)
    namesakes = [agent for agent in known if re.fullmatch(rf"{name}(-\d+)?", agent) and opening(known[agent]) == name]
    likeness = {agent: _likeness(prompt, known[agent]) for agent in namesakes}
    closest = max(namesakes, key=likeness.__getitem__, default=None)
    if closest is not None and likeness[closest] >= SAME_AGENT:
        return closest
    numbered = (f"{name}-{number}" for number in count(2))
    return next(each for each in numbered if each not in known) if name in known else name
