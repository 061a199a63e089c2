"""Finds the events that two accounts of a turn have in common."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

from qalab.core.codec import encode
from qalab.core.transcript import Event, ToolCall

E = TypeVar("E", bound=Event)


def pair_events(
    ours: Sequence[E],
    theirs: Sequence[E],
    pairs: dict[int, int],
    key: Callable[[E], Hashable],
    agree: Callable[[E, E], bool] = lambda one, other: True,
) -> dict[int, int]:
    """Add to `pairs`, which map places in `ours` to places in `theirs`, events with one key that `agree`, in order."""
    taken, queues = set(pairs.values()), defaultdict[Hashable, deque[int]](deque)
    for place, event in enumerate(theirs):
        if place not in taken:
            queues[key(event)].append(place)
    for place, event in enumerate(ours):
        if place not in pairs and (queue := queues[key(event)]) and agree(event, theirs[queue[0]]):
            pairs[place] = queue.popleft()
    return pairs


def name_and_arguments(call: ToolCall) -> Hashable:
    return call.name, encode(call.arguments, canonical=True)
