"""What a conversation is made of, whichever format it came in."""

from __future__ import annotations

from typing import Any, Literal

from msgspec import Struct, field

from qalab.core.codec import as_text
from qalab.core.json_data import as_json
from qalab.core.transcript import Ending

Speaker = Literal["system", "user", "assistant"]


class Text(Struct, frozen=True):
    """Words, and the `role` of who said them."""

    role: Speaker
    text: str


class Result(Struct, frozen=True):
    """What a tool gave back, to the call with this `id`, or else this `name`.

    `flags` is the record that held it, with the format's own mark of an error. None as `text` means unseen.
    """

    text: str | None
    id: str | None = None
    name: str | None = None
    flags: dict[str, Any] = field(default_factory=dict)


class Call(Struct, frozen=True, eq=False):
    """A model's call of the tool `name`, with its `arguments` as they were written.

    Some formats keep the `result` in the call. One that is run `by_vendor` never reaches the agent's own code.
    """

    name: str
    arguments: Any = None
    id: str | None = None
    result: Result | None = None
    by_vendor: bool = False


class Unknown(Struct, frozen=True):
    """Something that could not be read, which may have held words or a call. `what` names it."""

    what: str


class Boundary(Struct, frozen=True):
    """The start of a message, or of a step within one. Calls with none between them were made together."""


Part = Text | Call | Result | Unknown | Boundary | Ending
"""An Ending says that the message before it is not whole."""

BOUNDARY = Boundary()


def either(record: dict[str, Any], *keys: str) -> Any:
    """The value under the first of these keys that has one."""
    for key in keys:
        if (value := record.get(key)) is not None:
            return value
    return None


def content_text(content: Any) -> str:
    """The text of a message's `content` in OpenAI chat format, which is null, text or a list of parts."""
    if content is None or isinstance(content, str):
        return content or ""
    texts = (part if isinstance(part, str) else part.get("text", part.get("refusal")) for part in content)
    return "".join(as_text(text) for text in texts if text is not None)


def read_arguments(arguments: Any) -> dict[str, Any] | None:
    """A call's arguments, given as a mapping or as JSON text; None when they are absent or unreadable."""
    if isinstance(arguments, str):
        arguments = as_json(arguments.strip() or "{}")
    return arguments if isinstance(arguments, dict) else None
