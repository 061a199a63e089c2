"""What the gateway must be able to do with a request or a response of any vendor."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any, ClassVar

from msgspec import Struct

from qalab.core.chat import ChatReply
from qalab.core.codec import as_text, encode
from qalab.core.json_data import dig, items
from qalab.messages.blocks import read_block
from qalab.messages.parts import Call, Result
from qalab.messages.reading import read_message, role_of, texts_of
from qalab.messages.rebuilding import Rebuilder
from qalab.messages.schemas import functions_in, parameters_of
from qalab.messages.sse import written_event

Json = dict[str, Any]


class Answer(Struct, frozen=True):
    """The `text` that qalab gives as the result of a `call`, which stood at this `place` among the model's calls.

    It `is_error` where the model is to be told of a failure. With `after_effect` the agent's own tool has run too,
    and this takes the place of its result.
    """

    place: int
    call: Call
    text: str
    is_error: bool
    after_effect: bool = False


class Api(ABC):
    """One vendor's way to ask a model. No method changes what it is given."""

    history_key: ClassVar[str] = "messages"
    cap_key: ClassVar[str] = "max_tokens"
    results_key: ClassVar[str | None] = None
    """Where a user's message holds the results, unless each is an entry of the history by itself."""
    rebuilder: ClassVar[type[Rebuilder]]

    def history(self, body: Json) -> list[Any]:
        return items(body, self.history_key)

    def with_history(self, body: Json, history: list[Any]) -> Json:
        return body | {self.history_key: history}

    def prompts(self, body: Json) -> list[str]:
        """Its system texts. The first is the prompt."""
        return [text_of(entry) for entry in self.history(body) if _is_system(entry)]

    def with_prompt(self, body: Json, prompt: str) -> Json:
        history = list(self.history(body))
        if (place := next((place for place, entry in enumerate(history) if _is_system(entry)), None)) is None:
            history.insert(0, {"role": "system", "content": prompt})
        else:
            history[place] = history[place] | {"content": prompt}
        return self.with_history(body, history)

    def tools(self, body: Json) -> list[Json]:
        """Those that the agent runs, each with a `name`, a `description` and `parameters`."""
        functions = (each for key in ("tools", "functions") for tool in items(body, key) for each in functions_in(tool))
        return [
            {
                "name": each["name"],
                "description": as_text(each.get("description") or ""),
                "parameters": parameters_of(each) or {},
            }
            for each in functions
            if isinstance(dig(each, "name"), str)
        ]

    def has_remote_tools(self, body: Json) -> bool:
        """Whether the vendor itself is to call an MCP server."""
        return bool(body.get("mcp_servers")) or any(dig(tool, "type") == "mcp" for tool in items(body, "tools"))

    def why_unanswerable(self, body: Json) -> str | None:
        """What in the request keeps a call from being held back."""
        return None if self.replies(body) in (None, 1) else "asks for several replies"

    def unforced(self, body: Json) -> Json:
        """A model that must call a tool each time would never reply."""
        return {key: value for key, value in body.items() if key != "tool_choice"}

    def earlier_id(self, body: Json) -> Any:
        """That of the response which it goes on from, where the vendor keeps the history."""
        return None

    def inherits_tools(self, body: Json) -> bool:
        """Whether the vendor has its prompt and tools from an earlier request."""
        return False

    def cap(self, body: Json) -> Any:
        """On the tokens of a reply."""
        return body.get(self.cap_key)

    def with_cap(self, body: Json, cap: int) -> Json:
        return body | {self.cap_key: cap}

    def replies(self, body: Json) -> Any:
        """How many it asks for, if it says."""
        return body.get("n")

    def going_on(self, body: Json, response: Json, added: list[Any]) -> Json:
        """The request again, after these entries: those of its `response`, and the results."""
        return self.with_history(body, [*self.history(body), *added])

    def as_recorded(self, body: Json) -> Json:
        """Without what turns only on how a stream was cut into pieces."""
        return body

    def step_around(self, history: list[Any], place: int) -> range:
        """The entries that came in one response with this one."""
        return range(place, place + 1)

    def entries(self, response: Json, body: Json) -> list[Any]:
        """The response to this request, as a later one holds it."""
        return [{"role": "assistant", "content": self.blocks(response)}]

    def users_entry(self, text: str) -> Json:
        return {"role": "user", "content": text}

    def recorded_step(self, reply: ChatReply) -> list[Any]:
        """The entries of a step that the vendor never made, and so has not kept."""
        return self.entries(self.response(reply, ""), {"store": False})

    def calls(self, response: Json) -> list[Call]:
        """Those that the agent is to run."""
        return [call for block in self.blocks(response) if (call := _own_call(block))]

    def without_calls(self, response: Json, places: set[int]) -> Json:
        numbers = count()
        kept = [block for block in self.blocks(response) if not _own_call(block) or next(numbers) not in places]
        return self.with_blocks(response, kept)

    def with_answers(self, following: list[Any], answers: Sequence[Answer]) -> list[Any]:
        """The entries after a step, with these results among the agent's own, in the order of the calls."""
        if (key := self.results_key) is None:
            return self._among(following, answers)
        first = following[0] if following and role_of(following[0]) in ("user", "tool") else None
        held = dig(first, key) or []
        blocks = self._among(held if isinstance(held, list) else [{"type": "text", "text": held}], answers)
        return [(first or {"role": "user"}) | {key: blocks}, *following[1 if first else 0 :]]

    def _among(self, blocks: list[Any], answers: Sequence[Answer]) -> list[Any]:
        results: list[tuple[Any, Result | None]] = []
        for block in blocks:
            parts = read_block(block, "user") if self.results_key else read_message(block)
            if not (parts and isinstance(parts[0], Result)):
                break
            results.append((block, parts[0]))
        rest = blocks[len(results) :]
        for answer in answers:
            if answer.after_effect:
                own = (
                    place for place, (_, result) in enumerate(results) if result and answers_call(result, answer.call)
                )
                if (place := next(own, None)) is not None:
                    del results[place]
            results.insert(answer.place, (self.result(answer), None))
        return [*(block for block, _ in results), *rest]

    def is_streamed(self, path: str, body: Json) -> bool:
        return body.get("stream") is True

    def model(self, path: str, body: Json) -> str:
        return as_text(body.get("model") or "")

    def usage(self, response: Json) -> Any:
        return response.get("usage")

    def with_usage(self, response: Json, usage: Any) -> Json:
        return response | {"usage": usage}

    def stream(self, response: Json, body: Json) -> bytes:
        """The response as server-sent events."""
        events = self.events(response, body)
        return "".join(written_event(event.get("type", ""), encode(event)) for event in events).encode()

    @abstractmethod
    def blocks(self, response: Json) -> list[Any]:
        """The list that holds its calls."""

    @abstractmethod
    def with_blocks(self, response: Json, blocks: list[Any]) -> Json: ...

    @abstractmethod
    def result(self, answer: Answer) -> Json: ...

    @abstractmethod
    def response(self, reply: ChatReply, model: str) -> Json:
        """What the vendor would send for a reply, but for the usage."""

    @abstractmethod
    def counts(self, read: int, written: int) -> Json:
        """The usage of a response."""

    @abstractmethod
    def events(self, response: Json, body: Json) -> Iterator[Json]: ...


def text_of(entry: Any) -> str:
    """The words of a system message."""
    if isinstance(content := dig(entry, "content"), str):
        return content
    return "\n".join(texts_of(entry, "system"))


def answers_call(result: Result, call: Call) -> bool:
    """Gemini's calls may have no id, though a framework gives their results one."""
    return result.id == call.id if call.id and result.id else result.name in (None, call.name)


def _is_system(entry: Any) -> bool:
    return isinstance(entry, dict) and entry.get("role") in ("system", "developer")


def _own_call(block: Any) -> Call | None:
    if dig(block, "type") == "custom":  # A chat call of a tool that takes free text.
        block = block | {"type": "function"}
    parts = read_block(block, "assistant")
    return parts[0] if parts and isinstance(parts[0], Call) and not parts[0].by_vendor else None
