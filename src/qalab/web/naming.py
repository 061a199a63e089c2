"""Tells whose prompt was pasted without a name, so that its edits share a history and other agents' prompts do not."""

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
    namesakes = (agent for agent in known if re.fullmatch(rf"{name}(-\d+)?", agent) and opening(known[agent]) == name)
    alike = {agent: _likeness(prompt, known[agent]) for agent in namesakes}
    if alike and alike[closest := max(alike, key=alike.__getitem__)] >= SAME_AGENT:
        return closest
    return next(each for number in count(1) if (each := f"{name}-{number}" if number > 1 else name) not in known)
