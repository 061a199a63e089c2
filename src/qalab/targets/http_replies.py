"""Reads an HTTP agent's reply that came in one piece: by the suite's paths, or else by the usual shapes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from qalab.core.codec import as_text
from qalab.core.errors import Cause, Fault
from qalab.core.json_data import as_json, dig, items
from qalab.core.tool_results import tells_of_failure
from qalab.core.transcript import Ending, Evidence, Exchange, Message
from qalab.messages.endings import early_ending
from qalab.messages.usage import read_usage
from qalab.targets.answers import DECLARED, is_answer, read_answer, read_work
from qalab.targets.json_paths import JsonPath

REPLY_KEYS = ("text", "reply", "response", "answer", "output", "message", "content", "result", "completion")


class Paths(Struct, frozen=True):
    reply: JsonPath | None
    tool_calls: JsonPath | None
    retrieved: JsonPath | None
    usage: JsonPath | None
    session_id: JsonPath | None

    def work(
        self, find: Callable[[JsonPath], list[Any]], usual: Callable[[str], list[Any]], *, streamed: bool
    ) -> dict[str, Any]:
        """Our mapping, less its text. A suite that says where the reply is says where all else is, too."""
        work: dict[str, Any] = {}
        for key, path in (("tool_calls", self.tool_calls), ("retrieved", self.retrieved), ("usage", self.usage)):
            if path:
                found = find(path)
            else:
                shape = dict if key == "usage" else list
                found = [] if self.reply else [value for value in usual(key) if isinstance(value, shape)]
            if found and key == "usage":
                work[key] = _total_usage(found, streamed)
            elif found:
                work[key] = [item for value in found for item in (value if isinstance(value, list) else [value])]
        return work


def _total_usage(found: list[Any], streamed: bool) -> Any:
    """Several counts may be of several calls, or overlap, so only a stream's running count of one call is a total."""
    counts = [{"total_tokens": value} if isinstance(value, int) else value for value in found]
    usages = list(filter(None, map(read_usage, counts)))
    is_running = streamed and all(
        before.input_tokens == after.input_tokens and before.total_tokens <= after.total_tokens
        for before, after in pairwise(usages)
    )
    return counts[-1] if len(counts) == 1 or is_running else None


def document_of(body: str, content_type: str, paths: Paths) -> Any:
    """The body as JSON, or as text where that is what it is."""
    if not body.strip():
        raise Fault(Cause.EMPTY_REPLY, "the agent answered with an empty body")
    value = as_json(body)
    if "json" in content_type:
        if value is None:
            raise Fault(Cause.MALFORMED_REPLY, f"the reply is sent as {content_type}, but holds no JSON value")
        return value
    if content_type == "text/plain":
        return value if value is not None and (paths.reply or is_answer(value)) else body
    if isinstance(value, dict):
        return value
    if content_type == "text/html" and body.lstrip().lower().startswith(("<!doctype", "<html")):
        raise Fault(Cause.MALFORMED_REPLY, "the reply is a web page. Give the URL that the page sends messages to")
    return body


def exchange_of(text: str, document: Any, paths: Paths) -> Exchange:
    work = paths.work(lambda path: path.find(document), lambda key: [dig(document, key)], streamed=False)
    choice = dig(document, "choices", 0)
    asked: list[Any] = []
    if paths.reply:
        reply = "\n".join(map(as_text, found)) if (found := paths.reply.find(document)) else None
    elif isinstance(dig(choice, "message"), dict):
        reply, asked = _chat_text(choice["message"]), items(choice, "message", "tool_calls")
    else:
        reply = None if tells_of_failure(document) else obvious_text(document, REPLY_KEYS)
    if reply is not None and is_answer(document) and not paths.reply:
        work = {**document, **work}
    elif isinstance(document, dict):
        work |= {key: document[key] for key in DECLARED if key in document}
    ending = stopped(choice) or (None if reply is not None else unreadable(document, paths))
    return assemble(text, reply, work, asked, ending)


def assemble(text: str, reply: str | None, work: dict[str, Any], asked: list[Any], ending: Ending | None) -> Exchange:
    """Calls that a chat completion `asked` for are seen, but not whole: the agent may have made others itself."""
    if ending is None and not asked:
        return read_answer(text, {**work, "text": reply})
    events, whole = read_work({"tool_calls": asked, **work} if asked else work)
    said = (Message("assistant", reply),) if reply else ()
    if ending:
        return Exchange(text, events + said, whole & {Evidence.USAGE} if reply else frozenset(), ending)
    exchange = Exchange(text, events + said, whole | {Evidence.REPLY})
    return exchange if "tool_calls" in work else replace(exchange, whole=exchange.whole - {Evidence.TOOLS})


def obvious_text(value: Any, keys: tuple[str, ...], depth: int = 2) -> str | None:
    """Text itself, or that under the only one of `keys` that holds any, as in `{"message": {"content": "Hi"}}`."""
    if isinstance(value, str):
        return value
    if not isinstance(value, Mapping) or not depth:
        return None
    if is_answer(value):
        return str(value["text"])
    texts = {obvious_text(value[key], keys, depth - 1) for key in keys if key in value} - {None}
    return texts.pop() if len(texts) == 1 else None


def stopped(choice: Any) -> Ending | None:
    return early_ending(dig(choice, "finish_reason"))


def unreadable(document: Any, paths: Paths) -> Ending:
    found = f"the keys {', '.join(list(document)[:20]) or '(none)'}" if isinstance(document, dict) else "no keys"
    if error := dig(document, "error"):
        return Ending(Cause.MALFORMED_REPLY, f"the agent answered with an error under HTTP 200: {as_text(error)}")
    if paths.reply:
        return Ending(Cause.MALFORMED_REPLY, f"nothing is at {paths.reply.text}; the reply has {found}")
    if tells_of_failure(document):
        return Ending(Cause.MALFORMED_REPLY, f"the agent answered with an error under HTTP 200: {as_text(document)}")
    advice = "Give its JSONPath as 'reply' in a suite's http target"
    return Ending(Cause.MALFORMED_REPLY, f"cannot tell where the reply's text is; it has {found}. {advice}")


def _chat_text(message: dict[str, Any]) -> str | None:
    content = message.get("content")
    if isinstance(content, list):
        return "".join(part for item in content if isinstance(part := dig(item, "text"), str))
    found = next((value for value in (content, message.get("refusal")) if isinstance(value, str)), None)
    return "" if found is None and items(message, "tool_calls") else found
