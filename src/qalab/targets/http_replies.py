"""Reads an HTTP agent's reply that came in one piece: by the suite's paths, or else by the usual shapes."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from itertools import pairwise
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from qalab.core.codec import as_text
from qalab.core.errors import Cause, Fault
from qalab.core.json_data import as_json, dig
from qalab.core.tool_results import tells_of_failure
from qalab.core.transcript import Ending, Event, Evidence, Exchange, Message, ToolCall
from qalab.messages.endings import UNFINISHED
from qalab.messages.parts import Text
from qalab.messages.reading import ending_of, plain_text, read_reply, role_of
from qalab.messages.turns import Turn
from qalab.messages.usage import read_usage
from qalab.targets.answers import DECLARED, is_answer, read_answer
from qalab.targets.json_paths import JsonPath

REPLY_KEYS = ("text", "reply", "response", "answer", "output", "message", "content", "result", "completion")
_PLAIN_KEYS = ("text", "reply", "response", "answer", "completion")
_TELLING_KEY = re.compile(
    r"error|exception|succe|^ok$|stat(?:us|e)|outcome|^type$|code|reason|truncated|tool|handoffs|retrieved|role|from|"
    + "|".join(DECLARED),
    re.IGNORECASE,
)
_ERROR_KEYS = ("error", "errors", "is_error", "iserror", "error_message", "errormessage", "exception", "success", "ok")
_MAY_HIDE_CALLS = Ending(
    Cause.UNSEEN, "the agent's tool calls could not be seen. If its replies show them all, set 'shows_all_calls: true'"
)
_PAGE = re.compile(r"<(?:!doctype|html|head|body|title|meta)\b", re.IGNORECASE)
_PASSWORD_BOX = re.compile(r"<input\b[^<>]*\btype=.?password", re.IGNORECASE)


class Paths(Struct, frozen=True):
    """Where a suite says that the parts of a reply are."""

    reply: JsonPath | None
    tool_calls: JsonPath | None
    retrieved: JsonPath | None
    usage: JsonPath | None
    session_id: JsonPath | None
    shows_all_calls: bool = False

    @property
    def chooses(self) -> bool:
        """Whether the suite says anything of how a reply is to be read."""
        return bool(self.reply or self.tool_calls or self.retrieved or self.usage or self.shows_all_calls)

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
    if body.lstrip("\ufeff \t\r\n").startswith("<") and _is_page(body, content_type):
        raise Fault(Cause.MALFORMED_REPLY, "the reply is a web page. Give the URL that the page sends messages to")
    if content_type == "text/plain":
        return value if value is not None and (paths.reply or is_answer(value)) else body
    return value if isinstance(value, dict) else body


def _is_page(body: str, content_type: str) -> bool:
    """Flask sends any text as HTML, and an agent may write a page as plain text. One that asks to log in is none."""
    return bool(_PASSWORD_BOX.search(body) or (content_type != "text/plain" and _PAGE.search(body, 0, 2000)))


def exchange_of(text: str, document: Any, paths: Paths) -> Exchange:
    if not paths.chooses and (plain := _plain_answer(document)) is not None:
        return read_answer(text, plain)
    work = paths.work(lambda path: path.find(document), lambda key: [_usual(document, key)], streamed=False)
    parts = None if is_answer(document) and "role" not in document else read_reply(document)
    turn = Turn(text, parts or ())
    ending = _error_in(document, paths) or _marked_ending(document) or turn.ending
    if paths.reply:
        reply = "\n".join(map(as_text, found)) if (found := paths.reply.find(document)) else None
    elif not turn.events:
        reply = None if tells_of_failure(document) else obvious_text(document, REPLY_KEYS)
    else:  # The messages beside a reply may be only the history.
        reply = None if role_of(document) else obvious_text(document, _PLAIN_KEYS, depth=1)
    if is_answer(document) and not paths.reply:
        work = {**document, **work}
    elif isinstance(document, dict):
        work |= {key: document[key] for key in DECLARED if key in document}
    if reply is None and (paths.reply or not turn.events) and not ending:
        if paths.reply or turn.unread or not any(isinstance(part, Text) for part in parts or ()):
            ending = next(iter(turn.unread.values()), None) or unreadable(document, paths)
        else:
            reply = ""
    return assemble(text, reply, turn if turn.events or turn.unread else None, work, ending, paths)


def _plain_answer(document: Any) -> Any:
    """The commonest replies as our mapping, read without a search for all that they do not hold. Else None."""
    if not isinstance(document, dict):
        return document if isinstance(document, str) else None
    if (key := _only_key(tuple(document))) is None:
        return None
    said = document[key]
    if key == "choices":
        choice = dig(said, 0)
        said = plain_text(choice.get("message")) if dig(choice, "finish_reason") == "stop" else None
    if not isinstance(said, str) or any(
        isinstance(document[name], dict | list) for name in document.keys() - {key, "usage"}
    ):
        return None
    return {"text": said, "usage": document.get("usage")}


@lru_cache(maxsize=64)
def _only_key(keys: tuple[str, ...]) -> str | None:
    """The one that holds the reply, if no other could tell of calls, or of how it ended."""
    holders = [key for key in keys if key in (*REPLY_KEYS, "choices")]
    return holders[0] if len(holders) == 1 and not any(map(_TELLING_KEY.search, keys)) else None


def assemble(
    text: str, reply: str | None, turn: Turn | None, work: dict[str, Any], ending: Ending | None, paths: Paths
) -> Exchange:
    """`turn` is what the reply's messages show, where it has some. A `reply` stands for their words.

    Their calls are seen, but are whole only where the agent is known to show them: it may have made others itself.
    """
    listed = work.get("tool_calls")
    shown = sum(isinstance(event, ToolCall) for event in turn.events) if turn else 0
    has_calls = not isinstance(listed, list) or len(listed) < shown
    answer = read_answer(text, {**work, "text": reply or ""} | ({"tool_calls": None} if turn and has_calls else {}))
    if turn is None and ending is None:
        return answer
    events: list[Event] = [event for event in answer.events if not isinstance(event, Message)]
    whole, gaps, ending = set(answer.whole), {}, ending or answer.ending
    if turn:
        has_words = reply is None and not paths.reply
        events += (event for event in turn.events if (has_words if isinstance(event, Message) else has_calls))
        kinds = [*([Evidence.REPLY] if has_words else []), *([Evidence.TOOLS] if has_calls else [])]
        gaps = {kind: turn.unread[kind] for kind in kinds if kind in turn.unread}
        whole |= {Evidence.TOOLS} if turn.shows_own_calls or paths.shows_all_calls else set()
        whole -= gaps.keys()
        if Evidence.TOOLS not in whole:
            gaps.setdefault(Evidence.TOOLS, _MAY_HIDE_CALLS)
    if answer.reply or (reply is not None and not ending):
        events.append(Message("assistant", answer.reply or ""))
    if ending:
        whole &= {Evidence.USAGE} if any(isinstance(event, Message) for event in events) else set()
    return replace(answer, events=tuple(events), whole=frozenset(whole), ending=ending, gaps=gaps)


def _usual(document: Any, key: str) -> Any:
    found = dig(document, key)
    return dig(document, "usageMetadata") if found is None and key == "usage" else found


def _error_in(document: Any, paths: Paths) -> Ending | None:
    """A status such as "rejected" may be the answer itself, and so may all of it where the suite asks for that."""
    if not isinstance(document, dict) or (paths.reply and paths.reply.text == "$"):
        return None
    marks = {key: value for key, value in document.items() if key.lower() in _ERROR_KEYS}
    if not tells_of_failure(marks) and str(document.get("status")).lower() not in ("error", "failed"):
        return None
    detail = as_text(document.get("error") or document)
    return Ending(Cause.MALFORMED_REPLY, f"the agent answered with an error under HTTP 200: {detail}")


def _marked_ending(document: Any) -> Ending | None:
    """An agent may pass on its model's reason for stopping, beside the text or one level below."""
    if not isinstance(document, dict):
        return None
    if document.get("truncated") is True:
        return ending_of(document) or UNFINISHED
    holders = (document, *(value for value in document.values() if isinstance(value, dict)))
    return next(filter(None, map(ending_of, holders)), None)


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


def unreadable(document: Any, paths: Paths) -> Ending:
    found = f"the keys {', '.join(list(document)[:20]) or '(none)'}" if isinstance(document, dict) else "no keys"
    if paths.reply:
        return Ending(Cause.MALFORMED_REPLY, f"nothing is at {paths.reply.text}; the reply has {found}")
    if tells_of_failure(document):
        return Ending(Cause.MALFORMED_REPLY, f"the agent answered with an error under HTTP 200: {as_text(document)}")
    advice = "Give its JSONPath as 'reply' in a suite's http target"
    return Ending(Cause.MALFORMED_REPLY, f"cannot tell where the reply's text is; it has {found}. {advice}")
