"""pydantic-ai's responses, in our terms. One that did not end properly is a Fault, however whole it looks."""

from __future__ import annotations

from pydantic_ai.messages import ModelResponse, TextPart

from qalab.core.chat import ChatReply, RequestedCall
from qalab.core.errors import Cause, Fault
from qalab.core.transcript import Usage
from qalab.models.hosted.requests import ORIGINAL


def read_reply(response: ModelResponse) -> ChatReply:
    details, finish = response.provider_details or {}, response.finish_reason
    # pydantic-ai files OpenAI's refusal under "content_filter", but it is the model's own words.
    if response.provider_name == "openai" and (refusal := details.get("refusal")):
        return ChatReply(str(refusal), usage=_usage(response))
    reason = details.get("block_reason") or details.get("finish_reason")
    if finish == "content_filter":
        raise Fault(Cause.BLOCKED, f"the provider's filter blocked the prompt or the reply ({reason})")
    text = "".join(part.content for part in response.parts if isinstance(part, TextPart))
    # Vendors want their signed reasoning back with the results of the calls that it led to.
    calls = tuple(
        RequestedCall(call.tool_call_id, call.tool_name, call.args_as_json_str(), {ORIGINAL: response})
        for call in response.tool_calls
    )
    if finish == "length":
        return ChatReply(text, calls, "length", _usage(response))
    if finish == "error" or (finish is None and (reason or text or calls)):
        raise Fault(Cause.MALFORMED_REPLY, f"the model's reply did not end properly ({reason or 'bad generation'})")
    if not text.strip() and not calls:
        raise Fault(Cause.EMPTY_REPLY, "the provider sent an empty reply")
    return ChatReply(text, calls, "stop", _usage(response))


def _usage(response: ModelResponse) -> Usage | None:
    """Input includes cached tokens, and output reasoning. No real call reads nothing, so zero means unreported."""
    usage = response.usage
    if usage.unmeasured_requests or not usage.input_tokens:
        return None
    model = response.model_name if isinstance(response.model_name, str) else None
    reported_cost = None if usage.cost is None else float(usage.cost)
    return Usage(usage.total_tokens, usage.input_tokens, usage.output_tokens, model, reported_cost)
