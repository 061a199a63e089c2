"""What one record of a log holds: a conversation, a part of one, or spans."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from qalab.config.documents import Node
from qalab.core.codec import as_text, encode
from qalab.core.errors import ConfigError
from qalab.core.json_data import as_json, dig, items, without_surrogates
from qalab.core.transcript import Exchange, Transcript
from qalab.labs.scan.records import Record
from qalab.labs.scan.times import moment
from qalab.messages.logs import with_messages
from qalab.messages.reading import is_conversation, role_of
from qalab.messages.turns import from_messages, from_response
from qalab.suites.case_files import read_entry
from qalab.suites.columns import Columns, plain, value_of

SESSION_KEYS = ("sessionid", "conversationid", "threadid", "chatid")
_ID_KEYS = ("id", "evalid", "caseid", "uuid")
_TIME_KEYS = tuple("timestamp createdat startedat starttime time created date datetime ts @timestamp".split())
_NOBODYS = frozenset({"", "default", "none", "null", "unknown", "anonymous"})
_SPAN_KEYS = frozenset(
    "resourceSpans resource_spans batches observations run_type operationName span_id spanId context.span_id".split()
)
_DESCRIBING = ("metadata", "meta")
_MOST_METADATA, _FIRST_FEW = 2000, 10


class Conversation(Struct, frozen=True):
    """A recorded conversation, or some turns of one: its `transcript`, and what its log says of it.

    `tools` are the definitions that the model was shown, and `context` the passages that it was given.
    """

    transcript: Transcript
    metadata: dict[str, Any] = field(default_factory=dict)
    tools: list[Any] = field(default_factory=list)
    context: tuple[str, ...] = ()


class Labels(Struct, frozen=True):
    """A record's own `id`, its `session`'s, and its `time`."""

    id: str | None
    session: str | None
    time: float | None


def holds_spans(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    if not _SPAN_KEYS.isdisjoint(value):  # A conversation's log may name the span that it belongs to.
        return "run_type" in value or not is_conversation(value.get("messages"))
    is_observation = value.keys() >= {"startTime", "type", "id"}
    trace = value.get("trace")
    is_wrapped = (isinstance(trace, dict) and holds_spans(trace)) or holds_spans(dig(value, "spans", 0))
    return is_observation or bool(dig(value, "context", "span_id")) or (is_wrapped and "messages" not in value)


def is_message(value: Any) -> bool:
    """Some logs have a record for each message."""
    return (
        isinstance(value, dict) and bool(role_of(value)) and with_messages(value) is value and "messages" not in value
    )


def inner_records(value: Any) -> Iterator[Any]:
    """Those of a list, or of a mapping that holds lists of them, or has one under each id."""
    if isinstance(value, list):
        yield from value
    elif isinstance(value, dict):
        for key, each in value.items():
            if is_conversation(each):
                yield {"id": key, "messages": each}
            elif isinstance(each, dict) and is_conversation(each.get("messages")):
                yield {"id": key} | each
            elif isinstance(each, list) and any(map(_may_be_a_record, each[:_FIRST_FEW])):
                yield from each


def _only_wraps_records(row: dict[str, Any]) -> bool:
    return any(map(_is_list_of_records, row.values())) and not any(map(is_conversation, row.values()))


def _is_list_of_records(value: Any) -> bool:
    """Of whole conversations. The rows of a question and its answer could as well be one's turns."""
    rows = value[:_FIRST_FEW] if isinstance(value, list) else ()
    return any(is_conversation(each) or (isinstance(each, dict) and "messages" in with_messages(each)) for each in rows)


def _may_be_a_record(value: Any) -> bool:
    if not isinstance(value, dict):
        return is_conversation(value)
    return (
        holds_spans(value)
        or "messages" in with_messages(value)
        or any(map(Columns().is_input, value))
        or any(map(is_conversation, value.values()))
    )


def labels_of(row: Any) -> Labels:
    holders = [row, *(dig(row, key) for key in _DESCRIBING), dig(row, "extra", "metadata"), dig(row, "messages", 0)]
    fields = [{plain(str(key)): value for key, value in each.items()} for each in holders if isinstance(each, dict)]
    if isinstance(row, dict) and "run_type" in row:  # LangSmith's own `session_id` is the project's.
        fields[0].pop("sessionid", None)
    sessions = (_name(each.get(key)) for each in fields for key in SESSION_KEYS)
    times = (moment(each[key]) for each in fields for key in _TIME_KEYS if key in each)
    return Labels(
        next(filter(None, (_name(each.get(key)) for each in fields[:1] for key in _ID_KEYS)), None),
        next(filter(is_a_session, sessions), None),
        next(filter(None, times), None),
    )


def is_a_session(name: str | None) -> bool:
    return name is not None and name.lower() not in _NOBODYS


def _name(value: Any) -> str | None:
    return without_surrogates(str(value).strip()) if isinstance(value, str | int | float) else None


def read_conversation(record: Record, columns: Columns) -> Conversation | None:
    """None where the record is none. Raises ConfigError for one that cannot be read."""
    row = {"messages": record.value} if is_conversation(record.value) else record.value
    if not isinstance(row, dict):
        return None
    tools = items(row, "tools") or items(row, "request", "tools") or items(row, "body", "tools")
    row = with_messages(row)
    if "messages" not in row and _only_wraps_records(row):
        return None
    if isinstance(row.get("messages"), list):
        return Conversation(from_messages(row["messages"]), _metadata(row), tools)
    is_a_case = any(columns.is_input(key) and value is not None for key, value in row.items())
    if is_a_case and (found := _as_a_case(row, record, columns)):
        return found
    holders = [row, *(each for each in row.values() if isinstance(each, dict))]
    values = (as_json(each) if record.is_table else each for holder in holders for each in holder.values())
    chats = [each for each in values if is_conversation(each)]
    return Conversation(from_messages(chats[0]), _metadata(row), tools) if len(chats) == 1 else None


def _as_a_case(row: dict[str, Any], record: Record, columns: Columns) -> Conversation | None:
    """As the row of a case file is read, in which a question and its answer are columns."""
    if isinstance(value_of(row, "output"), str) and value_of(row, "response") is None:
        row = {"response" if plain(key) == "output" else key: value for key, value in row.items()}
    fields = read_entry(Node(row, Path(record.file), record.line), columns, record.is_table, Counter()).value
    given = fields.get("context") or ()
    context = (given,) if isinstance(given, str) else tuple(map(as_text, given))
    if isinstance(fields.get("messages"), list):
        return Conversation(from_messages(fields["messages"]), _metadata(fields.get("metadata")), context=context)
    if fields.get("response") is None:
        if any(map(is_conversation, row.values())) or "messages" not in fields:
            return None
        raise ConfigError("its 'messages' are not a list")
    transcript = from_response(as_text(fields.get("input", "")), as_text(fields["response"]))
    return Conversation(transcript, _metadata(fields.get("metadata")), context=context)


def _metadata(row: Any) -> dict[str, Any]:
    """Its other fields, where they are short."""
    if not isinstance(row, dict):
        return {}
    others = (pair for pair in row.items() if pair[0] not in ("id", "messages", "tools"))
    return {key: value for key, value in others if not is_conversation(value) and len(encode(value)) <= _MOST_METADATA}


def prompt_of(exchanges: Sequence[Exchange]) -> str:
    return "\n\n".join(message.text for message in exchanges[0].preamble)
