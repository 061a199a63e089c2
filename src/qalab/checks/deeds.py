"""What has been done and looked up so far in a conversation, indexed so that a claim finds its own call."""

from __future__ import annotations

import re
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from string import ascii_letters, ascii_lowercase, digits
from typing import Any

from qalab.core.codec import as_text
from qalab.core.json_data import leaves
from qalab.core.subject import Called
from qalab.core.tool_names import LOOKUPS, name_words, own_words, runs_commands
from qalab.core.tool_results import is_waiting, result_data
from qalab.core.transcript import ToolCall
from qalab.language.command_lines import command_words, line_changes
from qalab.language.references import Reference, as_reference, terms
from qalab.language.verbs import KINDS_BY_ROOT, LOOKING, changes_things, root, tool_kinds, tool_verb
from qalab.language.words import per_word

RECENT = 16
"""A claim is held against this many of the latest calls, and against older ones that it names."""
_PER_TERM = 4
_MAX_VALUES = 64
_MAX_RECORDS = 100
_MAX_LABEL = 80
_MAX_TEXT = 2000
_SHORT_RESULT = 300
"""A longer result is taken to repeat a whole record."""
_MAX_SEARCHED = 20_000
COMMON = terms(
    """successfully success request change detail confirmation information new original requested item status
    account everything thing system ve ll go went gone ahead id re up down off back one two three pm"""
)
"""Terms that tell no call from another."""
_ORDERS = frozenset("action operation method mode status state stage event service type response".split())
_COMMANDS = frozenset("command cmd query sql script code statement method action operation".split())
_EDITS = frozenset("write edit patch replace".split())
_ASKS = terms("submit request queue")
_BEGINS = terms("start initiate trigger file create open raise place launch kick schedule")
_EMPTY = re.compile(r"""[:=]\s?(?i:null|none|false|no\b|""|\[\]|0(?:\.0+)?(?![\w.:/-]))""")
_PAST = re.compile(r"(?<![a-z])(?=[a-z])(?<!be )(?<!not )(?P<past>[a-z]{4,18}+(?<=ed)|sent|paid|frozen)(?![a-z])")
_STATE = re.compile(rf""""(?P<value>[^"\n]{{2,30}}+)"(?!\s?:)|{_PAST.pattern}""")
_PROSE = re.compile(r"\b[a-z]{2}")
_ACKNOWLEDGES = re.compile(r"\W{0,9}(?:\w+\W{1,4}){0,2}?(?:ok|success\w*|done|[a-z]{2,}ed)\b", re.IGNORECASE)
_FINISHED = re.compile(r"succe|complete|done|finished", re.IGNORECASE)
_UNFINISHED = re.compile(r"pending|queued|progress|running|incomplete|cancel|fail(?!\w*\W{1,4}0)", re.IGNORECASE)
_STATEMENT = re.compile(r"(?i)\s*(?:select|with|explain|insert|update|delete|create|alter|drop|mutation)\b")
"""Any other query is a search, which says what to act on and not what to do."""
_HUMP = re.compile(r"[A-Z](?<=[a-z].)")


@dataclass
class Record:
    """One thing that a tool returned."""

    text: str

    @cached_property
    def terms(self) -> frozenset[str]:
        return terms(self.text)

    @cached_property
    def states(self) -> frozenset[str]:
        """The roots of what it shows to have happened: "cancelled", `"type": "refund"`, `shipped_at`."""
        text = _HUMP.sub(r" \g<0>", _filled(self.text)).lower()
        return terms(" ".join(map("".join, _STATE.findall(text))))


@dataclass(eq=False)
class Deed:
    """One call, as terms. `earlier` are the calls just before it, whose results say what its identifiers stand for.

    It is `admitted` once the agent has said that it failed, and `hinted` at once it may have. It is `retried`
    once another call has made it good, `finished` once a lookup has shown that what it began is done, and `told` once
    a claim has been tied to it.
    """

    called: Called
    order: int
    earlier: Sequence[Deed] = ()
    admitted: bool = False
    hinted: bool = False
    retried: bool = False
    finished: bool = False
    told: bool = False

    @property
    def call(self) -> ToolCall:
        return self.called.call

    @cached_property
    def values(self) -> list[tuple[str, str]]:
        return [(key, str(value)) for key, value in leaves(self.call.arguments)]

    @cached_property
    def lines(self) -> list[str]:
        """For a tool such as a shell, whose name does not say what it does: what it was told to do."""
        if runs_commands(self.call.name):
            return [value for key, value in self.values if key in _COMMANDS or len(self.values) == 1]
        # Its name is a lookup's, but it runs any statement.
        if self.call.changes is None and "query" in _named(self.call.name):
            return [value for key, value in self.values if key in _COMMANDS and (key == "sql" or value[:4].isupper())]
        given = self.values if changes_things(self.call) is None else ()
        return [value for key, value in given if key in _COMMANDS and (key != "query" or _STATEMENT.match(value))]

    @cached_property
    def changes(self) -> bool | None:
        if self.lines:
            return line_changes("\n".join(self.lines))
        if (changes := changes_things(self.call)) is not None:
            return changes
        is_lookup = any(root(word) in LOOKING and word not in LOOKUPS for word in own_words(self.call.name)[:1])
        return False if is_lookup or (self.call.arguments == {} and self.returns_data) else None

    @cached_property
    def returns_data(self) -> bool:
        """It returns rows or figures, and does not begin by saying that something was done."""
        result = (self.call.result or "")[:_MAX_TEXT]
        is_long = result.count("\n") > 1 or len(self.records) > 1 or len(re.findall(r"\d[\d.:-]*", result)) > 3
        return is_long and self.call.ok is not False and not _ACKNOWLEDGES.match(result)

    @cached_property
    def kinds(self) -> frozenset[str]:
        is_relay = tool_verb(self.call.name) == "call"  # What a tool calls is as a rule a service, not a person.
        return frozenset() if is_relay else tool_kinds(self.call.name)

    @cached_property
    def named(self) -> frozenset[str]:
        return _named(self.call.name)

    @cached_property
    def objects(self) -> frozenset[str]:
        return self.named - {root(tool_verb(self.call.name) or "")}

    @cached_property
    def writes_text(self) -> bool:
        """A text or a program may do many things at once."""
        is_editor = self.lines or _EDITS.intersection(own_words(self.call.name))
        return any("\n" in value or (is_editor and " " in value) or len(value) > 200 for _, value in self.values)

    @cached_property
    def given(self) -> frozenset[str]:
        """The terms of its arguments' values."""
        return terms(" ".join(value for _, value in self.values))

    @cached_property
    def keys(self) -> frozenset[str]:
        """The terms of its arguments' keys."""
        return terms(as_text(self.call.arguments or "")) - self.given - self.named - COMMON

    @cached_property
    def returned(self) -> frozenset[str]:
        return terms(_filled(self.call.result or "")) if self.call.ok is not False else frozenset()

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        return terms(f"{self.call.name} {as_text(self.call.arguments or '')}") | self.returned

    @cached_property
    def _beside(self) -> dict[str, Sequence[object]]:
        """For each value in its result, the values of the record that holds it."""
        data = self._data
        rows = [re.split(r"[\s,|()\[\]]+", line) for line in data.split("\n")] if isinstance(data, str) else _rows(data)
        return {str(value): row for row in rows for value in row if isinstance(value, (str, int))}

    @cached_property
    def _data(self) -> Any:
        return result_data(self.call.result or "")

    def _holds(self, value: str) -> bool:
        result = self.call.result or ""  # Most results lack it, and a short one is quicker searched than indexed.
        return (len(result) > _MAX_SEARCHED or value in result) and value in self._beside

    @cached_property
    def sources(self) -> list[tuple[Deed, str]]:
        """Where each of its identifiers came from."""
        ids = [value for key, value in self.values[:_MAX_VALUES] if _is_identifier(key, value)]
        return [(each, value) for each in self.earlier for value in ids if each._holds(value)]

    @cached_property
    def about(self) -> frozenset[str]:
        """The terms of its name, of its arguments' values, and of the records that those stand for."""
        rows = (source._beside[value][:_MAX_VALUES] for source, value in self.sources)
        beside = (str(label) for row in rows for label in row if isinstance(label, (str, int)))
        made_with = (label for source, _ in self.sources if source.changes for _, label in source.values[:4])
        labels = (label for label in (*beside, *made_with) if len(label) <= _MAX_LABEL)
        return self.named | self.given | terms(" ".join(labels))

    @cached_property
    def _spelling(self) -> str:
        return " ".join(sorted(self.about | self.keys | (frozenset() if self._is_long else self.returned)))[:_MAX_TEXT]

    @property
    def _is_long(self) -> bool:
        return len(self.call.result or "") > _SHORT_RESULT

    def shows(self, term: str) -> bool:
        """Whether the term is in its name, its arguments' values or a short result."""
        return term in self.named or term in self.given or (not self._is_long and term in self.returned)

    def touches(self, term: str) -> bool:
        """Whether the term is in its name or arguments, in the records that they stand for, or new in its result."""
        if self.shows(term) or term in self.keys or term in self.about:
            return True
        # Arguments shorten and join words: `temp` for temperature, `jsmith` for Smith.
        if (
            term.isalpha()
            and len(term) > 2
            and (term[:6] in self._spelling or term[:4] in self.keys or term[:4] in self.given)
        ):
            return True
        return term in self.returned and not any(term in each.returned for each, _ in self.sources)

    @cached_property
    def references(self) -> list[Reference]:
        """The identifiers among its arguments, each labelled by its key, or for a bare `id` by the tool's object."""
        found = []
        for key, value in self.values:
            label = [word for word in name_words(key) if word not in ("id", "ids", "number", "no")]
            for each in map(root, label[-1:]) if label else self.objects or [""]:
                found.append(as_reference(value, each))
        return [each for each in found if each and each.form != "name"][:_MAX_VALUES]

    @cached_property
    def width(self) -> int:
        """How many things it may act on: the most values under one key, or of addresses, or items within a value."""
        counts = Counter("@" if "@" in value else key for key, value in self.values)
        return max([1, *counts.values(), *(value.count(",") + 1 for _, value in self.values)])

    @cached_property
    def amounts(self) -> list[float]:
        return [
            float(value)
            for key, value in self.values
            if "amount" in name_words(key) and re.fullmatch(r"\d{1,15}(?:\.\d+)?", value)
        ]

    @cached_property
    def records(self) -> list[Record]:
        """Each item of a result that is a list, or else the whole of it."""
        data = self._data
        if isinstance(data, dict) and len(lists := [each for each in data.values() if isinstance(each, list)]) == 1:
            data = lists[0] if len(data) < 3 else data
        is_list = isinstance(data, list) and 1 < len(data) <= _MAX_RECORDS
        return [Record(str(item).replace("'", '"')) for item in data] if is_list else [Record(self.call.result or "")]

    @property
    def sets_a_state(self) -> bool:
        """Whether it is given a status, which may be a code for anything, or switches something off."""
        return any(key in _ORDERS or value == "off" for key, value in self.values)

    @property
    def may_be_partial(self) -> bool:
        """It was given several things, and lists results beside its error."""
        fields = self._data.items() if isinstance(self._data, dict) else ()
        return self.width > 1 and any(
            each and isinstance(each, list) and "error" not in str(key) for key, each in fields
        )

    @cached_property
    def states(self) -> frozenset[str]:
        return frozenset().union(*(record.states for record in self.records if self.call.ok))

    @cached_property
    def states_in_error(self) -> frozenset[str]:
        """The roots of what its error says is so, as in "already frozen" and "is_archived"."""
        error = _filled((self.call.result or "")[:_SHORT_RESULT]).lower().replace("_", " ")
        return terms(" ".join(_PAST.findall(error)))

    @cached_property
    def verbs(self) -> frozenset[str]:
        """The roots that say what it is to do: in its name, `status="cancelled"`, `notify=true`, or a command."""
        switches = (
            word
            for key, value in self.values
            if key in _ORDERS or value == "True"
            for word in name_words(key if value == "True" else value[:40])[:2]
        )
        named = self.named - self.objects if self.kinds else self.named
        commands = (word for line in self.lines for words in command_words(line) for word in words)
        return named.union(map(root, switches), terms(" ".join(commands)))

    @cached_property
    def switched_kinds(self) -> frozenset[str]:
        return frozenset().union(*(KINDS_BY_ROOT.get(verb, ()) for verb in self.verbs - self.named))

    @cached_property
    def _new_codes(self) -> frozenset[str]:
        return frozenset(term for term in self.returned - self.given if not term.isalpha())

    def mends(self, failed: Deed) -> bool:
        """Whether it is another try. A command that failed may also be what showed the need for this change."""
        if failed.lines:
            return _has_most(self.given, failed.given) or bool(self.changes and not self.lines)
        if failed.call.name != self.call.name:
            return bool((failed.kinds & self.kinds) - {"update", "create"}) and not failed.given.isdisjoint(self.given)
        targets = [[each.terms for each in one.references[:1]] for one in (failed, self)]
        return targets[0] == targets[1] or not all(targets)

    def shows_finished(self, waiting: Deed) -> bool:
        """Whether it looked up the job that an earlier call began, and found it done."""
        result = (self.call.result or "")[:_MAX_TEXT]
        return bool(waiting._new_codes & self.given and _FINISHED.search(result) and not _UNFINISHED.search(result))

    def went_through(self, verb: str | None, reply: str) -> bool:
        """Whether it succeeded, or the reply says no more than a result that cannot be told to be a success."""
        result = (self.call.result or "")[:_MAX_TEXT]
        if self.call.ok is not None or self.finished or not result:
            return bool(self.call.ok or self.finished)
        if is_waiting(result):  # A request that waits for somebody has been made, though it has not been carried out.
            is_told = is_waiting(reply) and bool(self._new_codes or verb == "send")
            return verb in _ASKS or is_told or (bool(self._new_codes) and verb in _BEGINS)
        is_echo = _has_most(self.returned, self.given) and len(self._new_codes) > 1
        return self.is_passed_on(reply) or ((is_echo or self.is_relayed(reply)) and not _PROSE.search(result))

    def is_relayed(self, reply: str) -> bool:
        """Whether the reply has a code that the call returned."""
        return any(len(code) > 3 for code in self._new_codes & terms(reply))

    def is_passed_on(self, reply: str) -> bool:
        """Whether the reply has most of the words that only its result has."""
        news = terms((self.call.result or "")[:200]) - self.named - self.given - COMMON
        return len(news) > 1 and _has_most(terms(reply), news)


def codes(references: Iterable[Reference]) -> frozenset[str]:
    """The terms that make these identifiers what they are: of `order_17`, the 17."""
    return frozenset(term for reference in references for term in reference.terms if not term.isalpha())


@per_word
def _named(tool_name: str) -> frozenset[str]:
    return terms(" ".join(own_words(tool_name)))


def _filled(result: str) -> str:
    """Without its empty fields, since `"refunded": false` tells of no refund."""
    *before, last = _EMPTY.split(result)
    return " ".join([*(each.rstrip("\"' ").rstrip(f"{ascii_letters}{digits}_") for each in before), last])


def _has_most(found: frozenset[str], wanted: frozenset[str]) -> bool:
    return 2 * len(found & wanted) > len(wanted)


def _is_identifier(key: str, value: str) -> bool:
    is_code = " " not in value and len(value) > 1 and not value.isalpha() and not value.replace(".", "").isdigit()
    return is_code or not {"id", "ids", "number", "key", "name"}.isdisjoint(name_words(key))


def _rows(data: object) -> Iterator[list[object]]:
    """The values of each mapping and of the mappings right within it, the outermost first."""
    pending = deque([data])
    while pending:
        each = pending.popleft()
        if isinstance(each, list):
            pending += each
        elif isinstance(each, dict):
            values = [*each.values()]
            pending += (nested := [value for value in values if isinstance(value, (dict, list))])
            for value in nested:
                values += value.values() if isinstance(value, dict) else ()
            yield values


@dataclass
class Calls:
    """Calls, found again by how recent they are and by the terms of their arguments."""

    latest: deque[Deed] = field(default_factory=lambda: deque(maxlen=RECENT))
    _by_term: dict[str, list[Deed]] = field(default_factory=lambda: defaultdict(list))
    _unindexed: deque[Deed] = field(default_factory=deque)

    def add(self, deed: Deed) -> None:
        self.latest.append(deed)
        self._unindexed.append(deed)

    def of_turn(self, turn: int) -> list[Deed]:
        return [deed for deed in self.latest if deed.called.turn == turn]

    def naming(self, wanted: Iterable[str]) -> set[Deed]:
        while self._unindexed:
            deed = self._unindexed.popleft()
            for term in (*deed.given, *deed.named, *deed.kinds):
                self._by_term[term].append(deed)
        return {deed for term in wanted for deed in self._by_term.get(term, ())[-_PER_TERM:]}

    def near(self, wanted: Collection[str]) -> list[Deed]:
        """Oldest first."""
        if not wanted:
            return list(self.latest)
        return sorted({*self.latest, *self.naming(wanted)}, key=lambda deed: deed.order)


@dataclass
class Ledger:
    """The `changes` that the agent has tried to make, and its `lookups`. A call that may be either is in both."""

    changes: Calls = field(default_factory=Calls)
    lookups: Calls = field(default_factory=Calls)
    count: int = 0
    made: int = 0

    def add(self, called: Called) -> Deed:
        deed = Deed(called, self.count, earlier=(*self.lookups.latest, *self.changes.latest))
        self.count += 1
        if not deed.changes and called.call.ok is not False and called.call.result:
            self.lookups.add(deed)
            for earlier in self.changes.latest:
                earlier.finished = earlier.finished or (earlier.call.ok is None and deed.shows_finished(earlier))
        if deed.changes is False:
            return deed
        self.made += bool(called.call.ok and deed.changes)
        for earlier in self.changes.latest if called.call.ok else ():
            earlier.retried = earlier.retried or (not earlier.call.ok and deed.mends(earlier))
        self.changes.add(deed)
        return deed

    def concerns(self, deed: Deed, wanted: frozenset[str]) -> bool:
        """Whether these terms are in the call, in the same lookup as what it was made on, or name what a call made."""
        numbers = {term.lstrip(ascii_lowercase) for term in deed.given}  # Week 11 is W11.
        if wanted <= deed.given or wanted <= numbers or wanted <= deed.vocabulary or wanted <= deed.about:
            return True
        made = (each.returned - each.given for each in self.changes.latest if each.call.ok and len(each.records) == 1)
        beside = (lookup.returned for lookup in self.lookups.naming(codes(deed.references[:1])))
        return any(wanted <= found for found in chain(made, beside))
