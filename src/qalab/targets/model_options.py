"""A model target's further settings, and its tool calls as the text of a reply."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from qalab.config.forms import ONE_OR_MORE, Filled, Form
from qalab.core.chat import ChatReply
from qalab.core.codec import encode
from qalab.core.json_data import as_json
from qalab.messages.writing import chat_call
from qalab.models.registry import check_model

CallsFormat = Literal["openai", "openai_functions", "anthropic", "gemini"]


def _known_model(spec: str) -> str:
    check_model(spec)
    return spec


ModelName = Annotated[str, AfterValidator(_known_model)]


class ModelOptions(Form):
    """Sampling options, by OpenAI's names. They are translated for other vendors."""

    top_p: float | None = Field(None, ge=0, le=1)
    seed: int | None = None
    stop: Annotated[list[Filled], ONE_OR_MORE] | None = None
    presence_penalty: float | None = None
    frequency_penalty: float | None = None
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = None
    thinking_tokens: int | None = Field(None, ge=0, description="A budget for Claude's or Gemini's thinking.")
    tool_choice: Filled | None = Field(None, description="auto, none, required, or the name of a tool.")
    parallel_tool_calls: bool | None = None


def calls_as_text(reply: ChatReply, form: CallsFormat) -> str:
    """A reply with calls, in the JSON of a vendor's API."""
    said = [reply.text] if reply.text else []
    if form == "anthropic":
        uses = ({"type": "tool_use", "id": c.id, "name": c.name, "input": as_json(c.arguments)} for c in reply.calls)
        return "\n\n".join([*said, *map(encode, uses)])
    if form == "gemini":
        parts = [{"functionCall": {"name": call.name, "args": as_json(call.arguments)}} for call in reply.calls]
        return encode([*({"text": text} for text in said), *parts])
    calls = [chat_call(call.id, call.name, call.arguments) for call in reply.calls]
    key, made = ("tool_calls", calls) if form == "openai" else ("function_call", calls[0]["function"])
    return encode({"role": "assistant", "content": reply.text, key: made} if said else made)
