"""Gathers records into conversations, on disk: the traces and rows of a session as one, and a duplicate once."""

from __future__ import annotations

import hashlib
import pickle
import re
import sqlite3
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from qalab.core.codec import digest, encode
from qalab.core.errors import Cause, ConfigError
from qalab.core.transcript import Ending, Evidence, Exchange, Message, ToolCall, Transcript
from qalab.labs.scan import rows
from qalab.labs.scan.records import Record, Unread
from qalab.labs.scan.rows import Conversation
from qalab.labs.scan.times import Window
from qalab.messages.parts import Call, Text
from qalab.messages.turns import from_messages
from qalab.suites.columns import Columns
from qalab.traces.conventions import Role, word
from qalab.traces.formats import read_spans
from qalab.traces.messages import parts_in
from qalab.traces.reading import read_transcript
from qalab.traces.span import Span
from qalab.traces.tree import Tree

_MOST_DEPTH = 4
_SHAPE_ERRORS = (ValueError, TypeError, LookupError, AttributeError, RecursionError)
"""What reading a record raises when it has a shape that no reader foresaw."""
_OWNER = re.compile(r'"(?:trace|session|conversation|thread|chat)[_.]?id"\s*:\s*"?([\w.:@=+/-]{1,200})', re.IGNORECASE)
_LOST_RECORD = Ending(Cause.PARTIAL_TRACE, "a record of this conversation could not be read")
_BEGAN_EARLIER = Ending(Cause.PARTIAL_TRACE, "the model was shown earlier turns, whose traces are not here")


class Entry(Struct, frozen=True):
    """A conversation, or a piece of one, without its content, which is at `row` of the collection.

    It took place at `time`, and stands at `line` of `file`. Its `digest` changes with anything that the checks read.
    """

    id: str
    row: int
    file: str
    line: int | None
    time: float | None
    digest: str = ""


class Collection:
    """The conversations of a scan. `add` takes the records, and `finish` then lists the `entries`.

    The database has no name and only this object writes it, so what is unpickled is what was pickled here.
    """

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.unread: list[Unread] = []
        self.duplicates = self.outside = self.agentless = 0
        self._database = sqlite3.connect("")
        self._database.execute("CREATE TABLE pieces (content BLOB)")
        self._groups: defaultdict[tuple[str, str], list[Entry]] = defaultdict(list)
        self._traces: defaultdict[str, list[Entry]] = defaultdict(list)
        self._sessions: dict[str, str] = {}
        self._damaged: set[str] = set()
        self._twins: Counter[tuple[str, str]] = Counter()
        self._columns = Columns()

    def close(self) -> None:
        self._database.close()

    def content(self, entry: Entry) -> Any:
        (packed,) = self._database.execute("SELECT content FROM pieces WHERE rowid = ?", (entry.row,)).fetchone()
        return pickle.loads(zlib.decompress(packed))

    def _kept(self, content: object) -> int:
        packed = zlib.compress(pickle.dumps(content, pickle.HIGHEST_PROTOCOL), 1)
        return self._database.execute("INSERT INTO pieces VALUES (?)", (packed,)).lastrowid or 0

    def add(self, record: Record | Unread, depth: int = 0) -> None:
        if isinstance(record, Unread):
            self._damaged.update(_OWNER.findall(record.text))
            self.unread.append(replace(record, text=""))
            return
        try:
            self._add(record, depth)
        except _SHAPE_ERRORS as error:
            problem = error.problem if isinstance(error, ConfigError) else f"it cannot be read: {error}"
            self.unread.append(Unread(record.file, record.line, problem[:300]))
            self._damaged.update(filter(None, [rows.labels_of(record.value).session]))

    def _add(self, record: Record, depth: int) -> None:
        value = record.value
        labels = rows.labels_of(value)
        entry = Entry(labels.id or "", 0, record.file, record.line, labels.time)
        is_log_of_messages = isinstance(value, list) and rows.is_message(next(iter(value), None))
        if isinstance(value, dict) and "run_type" in value:  # Only all the runs of a trace show whether one is lost.
            self._add_trace(str(value.get("trace_id") or value["id"]), [value], labels.session, entry)
        elif rows.holds_spans(value):
            self.add_spans(read_spans(value), record.file, record.line)
        elif rows.is_message(value):
            identity = digest(value) if labels.id or labels.time else ""  # Two messages may well say the same.
            piece = replace(entry, row=self._kept(value), digest=identity)
            self._groups["messages", labels.session or record.file].append(piece)
        elif not (is_log_of_messages and rows.labels_of(value[0]).session) and (
            found := rows.read_conversation(record, self._columns)
        ):
            self._add_conversation(found, labels.session, entry)
        elif depth < _MOST_DEPTH and (inner := list(rows.inner_records(value))):
            for each in inner:
                self.add(replace(record, value=each), depth + 1)
        elif not (isinstance(value, dict) and [] in value.values()) and value != []:
            keys = f". Its keys are: {', '.join(map(str, value))}" if isinstance(value, dict) and value else ""
            raise ConfigError(f"it holds no conversation and no trace{keys}")

    def _add_conversation(self, conversation: Conversation, session: str | None, entry: Entry) -> None:
        entry = self._stored(conversation, entry)
        if not (session or entry.id):
            # Two users may well say the same, so only a time, or another file with the same, shows a duplicate.
            name = f"conversation-{digest([entry.digest, entry.time])[:10]}"
            self._twins[name, entry.file] += 1
            twin = 1 if entry.time else self._twins[name, entry.file]
            entry = replace(entry, id=name if twin == 1 else f"{name}-{twin}")
        self._groups[("session", session) if session else ("id", entry.id)].append(entry)

    def _stored(self, conversation: Conversation, entry: Entry) -> Entry:
        checked = digest([conversation.transcript, conversation.tools, conversation.context])
        return replace(entry, row=self._kept(conversation), digest=checked)

    def add_spans(self, spans: Iterable[Span], file: str, line: int | None = None) -> None:
        by_trace: defaultdict[str, list[Span]] = defaultdict(list)
        for span in spans:
            by_trace[span.trace_id or file].append(span)
        for trace, own in by_trace.items():
            session = next(filter(rows.is_a_session, (word(span, "session") for span in own)), None)
            self._add_trace(trace, own, session, Entry(trace, 0, file, line, None))

    def _add_trace(self, trace: str, spans: list[Any], session: str | None, entry: Entry) -> None:
        self._traces[trace].append(replace(entry, id=trace, row=self._kept(spans)))
        if session:
            self._sessions.setdefault(trace, session)

    def distrust(self, traces: Iterable[str]) -> None:
        """Their conversations may lack spans."""
        self._damaged.update(traces)

    def finish(self, window: Window) -> None:
        """A conversation that reaches into the window is kept whole."""
        for trace, pieces in self._traces.items():
            session = self._sessions.get(trace)
            self._groups["traces", session or trace].extend(pieces)
        taken = Counter[str]()
        for (kind, name), pieces in self._groups.items():
            try:
                found = list(self._joined(kind, name, pieces))
            except _SHAPE_ERRORS as error:
                self.unread.append(Unread(pieces[0].file, pieces[0].line, f"{name} cannot be read: {error}"[:300]))
                continue
            for entry, last in found:
                if entry.time and not window.meets(entry.time, last or entry.time):
                    self.outside += 1
                    continue
                own = entry.id
                while taken[own] or (own != entry.id and ("id", own) in self._groups):
                    taken[entry.id] += 1
                    own = f"{entry.id}-{taken[entry.id]}"
                taken[own] += 1
                self.entries.append(replace(entry, id=own))
        self._groups.clear()
        self._traces.clear()

    def _joined(self, kind: str, name: str, pieces: list[Entry]) -> Iterator[tuple[Entry, float | None]]:
        """The conversations that these pieces make, each with the time of its last piece."""
        if kind == "traces":
            yield from self._of_traces(name, pieces)
            return
        earliest = {piece.digest or piece.row: piece for piece in reversed(pieces)}
        distinct = sorted(earliest.values(), key=lambda piece: piece.row)
        if all(piece.time for piece in distinct):
            distinct.sort(key=lambda piece: piece.time or 0)
        if kind != "messages":
            distinct = self._longest(distinct)
        self.duplicates += len(pieces) - len(distinct)
        first, last = distinct[0], distinct[-1].time
        if kind == "id":
            yield from ((piece, piece.time) for piece in distinct)
        elif kind == "session" and len(pieces) == 1 and name not in self._damaged:
            yield replace(first, id=first.id or name), last
        else:
            contents = list(map(self.content, distinct))
            whole = Conversation(from_messages(contents)) if kind == "messages" else _in_a_row(contents)
            is_own = kind == "session" and all(piece.id == first.id for piece in pieces)
            yield self._whole(whole, replace(first, id=(is_own and first.id) or name), [name]), last

    def _whole(self, conversation: Conversation, entry: Entry, owners: Iterable[str]) -> Entry:
        if not self._damaged.isdisjoint(owners):
            exchanges = tuple(_with_gap(each, _LOST_RECORD) for each in conversation.transcript.exchanges)
            conversation = replace(conversation, transcript=Transcript(exchanges))
        return self._stored(conversation, entry)

    def _longest(self, pieces: list[Entry]) -> list[Entry]:
        """Without those that another goes on from, as when a log has the whole history with each request."""
        if len(pieces) == 1:
            return pieces
        ends = [[*_beginnings(self.content(piece).transcript)][-1] for piece in pieces]
        wanted, continued = set(ends), set[bytes]()
        for piece in pieces:
            continued |= wanted.intersection([*_beginnings(self.content(piece).transcript)][:-1])
        return [piece for piece, end in zip(pieces, ends, strict=True) if end not in continued]

    def _of_traces(self, name: str, pieces: list[Entry]) -> Iterator[tuple[Entry, float | None]]:
        parts = [part for piece in pieces for part in self.content(piece)]
        runs = [part for part in parts if isinstance(part, dict)]
        found = [*(part for part in parts if isinstance(part, Span)), *read_spans(runs)]
        spans = list({span.key: span for span in (*found, *(s for s in found if s.end_time is not None))}.values())
        trees = Tree(spans)
        if not trees.shows_an_agent:
            self.agentless += len({piece.id for piece in pieces})
            return
        # A LangSmith run without those below it may still hold the whole conversation.
        logged = rows.read_conversation(Record(runs[0], ""), self._columns) if len(spans) == len(runs) == 1 else None
        conversation = logged or Conversation(_transcript_of(spans, trees))
        times = [span.start_time for span in spans if span.start_time] or [0]
        entry = replace(pieces[0], id=name, time=min(times) or None)
        yield self._whole(conversation, entry, [name, *(piece.id for piece in pieces)]), max(times) or None


def _transcript_of(spans: list[Span], tree: Tree) -> Transcript:
    first, *rest = read_transcript(spans).exchanges
    opening = min(tree.of(Role.MODEL), key=lambda span: span.start_time, default=None)
    told = parts_in(opening, "input") if opening else []
    began_earlier = any(
        isinstance(each, Call) or (isinstance(each, Text) and each.role == "assistant") for each in told
    )
    return Transcript((_with_gap(first, _BEGAN_EARLIER) if began_earlier else first, *rest))


def _with_gap(exchange: Exchange, why: Ending) -> Exchange:
    return replace(exchange, whole=exchange.whole - {Evidence.TOOLS}, gaps={Evidence.TOOLS: why} | exchange.gaps)


def _in_a_row(pieces: Sequence[Conversation]) -> Conversation:
    """All that any piece was told stands before the first turn."""
    first, *rest = (exchange for piece in pieces for exchange in piece.transcript.exchanges)
    told = tuple(dict.fromkeys(message for each in (first, *rest) for message in each.preamble))
    exchanges = (replace(first, preamble=told), *(replace(each, preamble=()) for each in rest))
    context = tuple(dict.fromkeys(text for piece in pieces for text in piece.context))
    return Conversation(Transcript(exchanges), pieces[0].metadata, pieces[-1].tools, context)


def _beginnings(transcript: Transcript) -> Iterator[bytes]:
    """A hash of the conversation up to each of its steps. A call's result may come only in a later record."""
    running = hashlib.md5(usedforsecurity=False)
    for exchange in transcript.exchanges:
        steps = (each for each in exchange.events if isinstance(each, Message | ToolCall))
        for step in (exchange.input, *(each.written if isinstance(each, ToolCall) else each for each in steps)):
            running.update(encode(step).encode())
            yield running.digest()
