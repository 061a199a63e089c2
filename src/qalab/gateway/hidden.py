"""Keeps what the model and qalab said to each other unseen by the agent, and puts it back into later requests."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

from msgspec import Struct

from qalab.core.json_data import dig
from qalab.gateway.apis.base import Answer, Api, Json
from qalab.messages.parts import Call, Text
from qalab.messages.reading import read_message


class _Delivered(Struct, frozen=True):
    """A response that the agent got, which a later request shows by one of its `marks`.

    The entries `before` it were hidden. Where qalab gave `answers` to some of its calls, `entries` are all of it.
    """

    api: Api
    id: Any
    marks: frozenset[Hashable]
    before: list[Any]
    entries: list[Any]
    answers: Sequence[Answer]


class HiddenHistory:
    """What the model and qalab said to each other in one conversation, unseen by the agent."""

    def __init__(self) -> None:
        self._delivered: list[_Delivered] = []

    def keep(self, api: Api, body: Json, whole: Json, seen: Json, before: list[Any], answers: Sequence[Answer]) -> None:
        """The agent gets `seen` of a `whole` response. Those that hide nothing are kept too: words may come twice."""
        if not (before or answers or self._delivered):
            return
        marks = _marks_of(api.entries(seen, {}) if api.blocks(seen) else [seen], as_sent=False)
        entries = api.entries(whole, body) if answers else []
        self._delivered.append(_Delivered(api, whole.get("id"), frozenset(marks), before, entries, answers))

    def restored(self, api: Api, body: Json) -> Json:
        if not (waiting := [each for each in self._delivered if each.api is api]):
            return body
        history = original = api.history(body)
        place, last, is_found = len(history) - 1, waiting[-1], False
        while place >= 0 and waiting:  # From the end, since an agent may have dropped the start.
            marks = _marks_of([history[place]], as_sent=True)
            found = next((n for n in reversed(range(len(waiting))) if not waiting[n].marks.isdisjoint(marks)), None)
            if found is not None:
                delivered, step, is_found = waiting[found], api.step_around(history, place), True
                del waiting[found:]
                if delivered.answers:
                    following = api.with_answers(history[step.stop :], delivered.answers)
                    history = [*history[: step.start], *delivered.before, *delivered.entries, *following]
                elif delivered.before:
                    history = [*history[: step.start], *delivered.before, *history[step.start :]]
                place = step.start
            place -= 1
        # The vendor keeps this history, and lacks only the results.
        if earlier := api.earlier_id(body) or (body.get("conversation") and not is_found and last.id):
            answers = next((each.answers for each in reversed(waiting) if each.id == earlier), ())
            history = api.with_answers(history, answers) if answers else history
        return body if history is original else api.with_history(body, history)


def _marks_of(entries: list[Any], *, as_sent: bool) -> set[Hashable]:
    """A step with calls is known by those, since frameworks may drop its words. Some give a call an id of their own."""
    parts = [part for entry in entries for part in read_message(entry)]
    calls = [part for part in parts if isinstance(part, Call) and not part.by_vendor]
    marks: set[Hashable] = {(call.id, call.name) for call in calls}
    if as_sent:
        marks.update((None, call.name) for call in calls)
    if not calls and (said := "".join(p.text for p in parts if isinstance(p, Text) and p.role == "assistant").strip()):
        marks.add(said)
    kind = "item_reference" if as_sent else None
    return marks | {
        ("item", own) for e in entries if isinstance(own := dig(e, "id"), str) and kind in (None, e.get("type"))
    }
