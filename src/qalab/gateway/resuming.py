"""Puts a recorded conversation into a live agent's requests, so that its model goes on from there."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from qalab.core.case import Scene
from qalab.core.chat import ChatMessage, ChatReply, RequestedCall
from qalab.gateway.apis.base import Answer, Api, Json
from qalab.messages.parts import Call
from qalab.messages.reading import role_of, texts_of
from qalab.messages.writing import agents_messages, as_messages


class Resumption:
    """The recorded history that one trial goes on from.

    It `is_due` until a request has held the user's message, round which the history goes.
    """

    def __init__(self, scene: Scene) -> None:
        self._scene, self.is_due = scene, bool(scene.history)
        self._place: int | None = None

    def restored(self, api: Api, body: Json) -> Json:
        if not self._scene.history:
            return body
        earlier, begun, history = self._scene.restored, self._scene.history[-1], api.history(body)
        places = [
            at for at, entry in enumerate(history) if (said := _words(entry, "user")) and begun.input.strip() in said
        ]
        if not places:
            return body
        self._place = place = self._place if self._place in places else places[-1]
        self.is_due = False
        # An agent that is handed the history sends its words, without the calls.
        handed = {text.strip() for turn in earlier for text in (turn.input, turn.reply or "")}
        own = [each for each in history[:place] if _words(each, "user", "assistant") not in handed]
        before, after = as_messages(earlier), list(agents_messages(begun.events, len(earlier)))
        return api.with_history(
            body, [*own, *_entries(api, before), history[place], *_entries(api, after), *history[place + 1 :]]
        )


def _words(entry: Any, *roles: str) -> str | None:
    """None for an entry of another role."""
    role = role_of(entry)
    return "\n".join(texts_of(entry, role)).strip() if role and role in roles else None


def _entries(api: Api, messages: Sequence[ChatMessage]) -> list[Any]:
    entries: list[Any] = []
    results = {each["tool_call_id"]: each["content"] for each in messages if each["role"] == "tool"}
    for message in messages:
        if message["role"] == "user":
            entries.append(api.users_entry(message["content"]))
        elif message["role"] == "assistant":
            made = [RequestedCall(each["id"], **each["function"]) for each in message.get("tool_calls", ())]
            entries += api.recorded_step(ChatReply(message["content"] or "", tuple(made)))
            calls = (Call(each.name, each.arguments, id=each.id) for each in made)
            answers = [Answer(place, call, results[call.id], False) for place, call in enumerate(calls)]
            entries += api.with_answers([], answers) if answers else []
    return entries
