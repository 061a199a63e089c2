"""What has been done, looked up and asked for so far in a conversation, indexed so that a claim finds its own call."""

from __future__ import annotations

import re
from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

from qalab.core.codec import as_text
from qalab.core.json_data import leaves
from qalab.core.subject import Called
from qalab.core.tool_names import name_words, own_words
from qalab.core.tool_results import result_data
from qalab.core.transcript import ToolCall
from qalab.language.action_claims import ActionClaim, Voice
from qalab.language.references import Reference, as_reference, terms
from qalab.language.verbs import KINDS_OF, changes_things, root, tool_kinds, tool_verb, verb_behind

RECENT = 16
"""A claim is held against this many of the latest calls, and against older ones that it names."""
_PER_TERM = 4
_MAX_REFERENCES = 64
_MAX_RECORDS = 100
_MAX_LABEL = 80
_MONEY = terms("pay refund price amount charge cost fee balance total credit money funds")
_ORDERS = frozenset("action operation method mode status state stage command cmd query sql response".split())
_REWRITES = frozenset("write overwrite edit patch replace".split())
_WITHIN_A_TEXT = terms("add insert remove delete create update change replace move rename")
_ONLY_WORDS = terms("draft note comment ticket case task reminder request report issue")
"""To create one of these is to speak of a deed, and not to do it."""
_OPPOSITES = ({"cancel", "create"}, {"stop", "start"})
_EMPTY_FIELD = re.compile(
    r"""["']?\b\w{1,60}+["']?\s?[:=]\s?(?:null|none|false|no\b|""|\[\]|0(?:\.0+)?(?![\w.:/-]))""", re.IGNORECASE
)
_STATE = re.compile(
    r"""(?:"(?P<value>[^"\n]{2,30})"(?!\s?:))"""
    r"|(?<!be )(?<!not )(?<![a-z])(?P<past>[a-z]{2,16}ed|sent|paid|frozen)(?![a-z])"
)


class Fit(IntEnum):
    """How a call bears on a claim."""

    NONE = 0
    UNKNOWN = 1  # The tool's name does not say what it does.
    FOLLOWS = 2  # What is claimed is a natural consequence of the call.
    SAME = 3


@dataclass
class Record:
    """One thing that a tool returned."""

    text: str
    item: object = None

    @cached_property
    def terms(self) -> frozenset[str]:
        return terms(self.text)

    @cached_property
    def labels(self) -> list[frozenset[str]]:
        """The terms of each of its short texts, one of which is its name."""
        texts = (value for _, value in leaves(self.item) if isinstance(value, str) and len(value) <= _MAX_LABEL)
        return [found for text in texts if (found := terms(text))]

    @cached_property
    def states(self) -> frozenset[str]:
        """The roots of what it shows to have happened: "cancelled", `"type": "refund"`, `shipped_at`."""
        text = _EMPTY_FIELD.sub(" ", self.text).lower()
        return terms(" ".join({match["value"] or match["past"] for match in _STATE.finditer(text)}))


@dataclass(eq=False)
class Deed:
    """One call, as terms. `admitted` is set once the agent has spoken of trouble after it."""

    called: Called
    order: int
    admitted: bool = False
    retried: bool = False

    @property
    def call(self) -> ToolCall:
        return self.called.call

    @cached_property
    def kinds(self) -> frozenset[str]:
        return tool_kinds(self.call.name)

    @cached_property
    def named(self) -> frozenset[str]:
        return terms(" ".join(own_words(self.call.name)))

    @cached_property
    def objects(self) -> frozenset[str]:
        return self.named - {root(tool_verb(self.call.name) or "")}

    @cached_property
    def values(self) -> list[tuple[str, str]]:
        return [(key, str(value)) for key, value in leaves(self.call.arguments)]

    @cached_property
    def writes_text(self) -> bool:
        return any((" " in value and len(value) > 20) or "\n" in value for _, value in self.values)

    @cached_property
    def rewrites(self) -> bool:
        """It changes a text, in which it may add, remove or move anything."""
        return self.writes_text and not _REWRITES.isdisjoint(own_words(self.call.name))

    @cached_property
    def given(self) -> frozenset[str]:
        """The terms of its arguments' values."""
        return terms(" ".join(value for _, value in self.values))

    @cached_property
    def returned(self) -> frozenset[str]:
        return terms(_EMPTY_FIELD.sub(" ", self.call.result or "")) if self.call.ok is not False else frozenset()

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        return terms(f"{self.call.name} {as_text(self.call.arguments or '')}") | self.returned

    @cached_property
    def references(self) -> list[Reference]:
        """The identifiers among its arguments, each labelled by its key, or for a bare `id` by the tool's object."""
        found = []
        for key, value in self.values:
            label = [word for word in name_words(key) if word not in ("id", "ids", "number", "no")]
            for each in map(root, label[-1:]) if label else self.objects or [""]:
                found.append(as_reference(value, each))
        return [each for each in found if each and each.form != "name"][:_MAX_REFERENCES]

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
        data = result_data(self.call.result or "")
        if isinstance(data, dict) and len(lists := [each for each in data.values() if isinstance(each, list)]) == 1:
            data = lists[0] if len(data) < 3 else data
        is_list = isinstance(data, list) and 1 < len(data) <= _MAX_RECORDS
        return (
            [Record(str(item).replace("'", '"'), item) for item in data]
            if is_list
            else [Record(self.call.result or "")]
        )

    def fit(self, claim: ActionClaim, said: frozenset[str]) -> Fit:
        """`said` holds the terms of the claim's clause."""
        if claim.kinds & self.kinds or (claim.verb in self.named and not (self.kinds and claim.verb in self.objects)):
            return Fit.SAME
        if self.rewrites and claim.verb in _WITHIN_A_TEXT:
            return Fit.FOLLOWS
        if not claim.kinds or (claim.light and claim.kinds == {"create"}):
            return Fit.FOLLOWS if claim.known or claim.light or self._shows(claim, said) else Fit.UNKNOWN
        if any(pair & claim.kinds and pair & self.kinds for pair in _OPPOSITES):
            return Fit.NONE
        if self._brings_about(claim, said) or self._shows(claim, said):
            return Fit.FOLLOWS
        return Fit.NONE if self.kinds else Fit.UNKNOWN

    def _shows(self, claim: ActionClaim, said: frozenset[str]) -> bool:
        """Its arguments or result spell the deed, or a tool with a verb that we do not know works on the same thing."""
        if self.call.ok and any(claim.verb in record.states for record in self.records):
            return True
        if any(
            claim.verb == root(word) or claim.kinds & KINDS_OF.get(verb_behind(word) or "", frozenset())
            for word in self._switches
        ):
            return True
        switched_off = terms(" ".join(key for key, value in self.values if value == "False"))
        if claim.kinds & {"cancel", "stop"} and said & switched_off:
            return True
        return not self.kinds and not said.isdisjoint(self.named | self.given)

    @cached_property
    def _switches(self) -> list[str]:
        """The words that may say what it is to do: `status="cancelled"`, `notify=true`, or a command's first."""
        return [
            word
            for key, value in self.values
            if key in _ORDERS or value == "True"
            for word in name_words(key if value == "True" else value[:40])[:2]
        ]

    def _brings_about(self, claim: ActionClaim, said: frozenset[str]) -> bool:
        if "hand over" in self.kinds and not self.vocabulary & _MONEY and "update" not in claim.kinds:
            return not claim.kinds.isdisjoint({"send", "create"})
        same_thing = not said.isdisjoint(self.objects | self.given)
        # Many services do everything by creating a record: of a right, a rule or a time that is taken.
        if "create" in self.kinds and claim.kinds & {"stop", "start", "approve"} and said & self.given:
            return self.objects.isdisjoint(_ONLY_WORDS)
        if "hand over" in claim.kinds and "update" in self.kinds and said & self.given:  # The record has a new owner.
            return said.isdisjoint(_MONEY) and ("pay" not in claim.kinds or all(map(str.isalpha, said)))
        if claim.kinds & {"refund", "pay"}:
            if self.kinds == {"send"} and not self.amounts:  # What a message says of money moves none.
                return not self.named.isdisjoint(_MONEY)
            undoes = "cancel" in self.kinds and "refund" in claim.kinds
            is_billed = "update" in self.kinds and claim.verb == root("charge") and claim.voice < Voice.OWN
            if undoes or is_billed:
                return True
            if self.vocabulary & _MONEY or (self.kinds & {"create", "refund"} and claim.voice < Voice.OWN):
                return True
        if "send" in claim.kinds:  # Systems send notices by themselves. "I have sent" needs more.
            return claim.voice < Voice.OWN or bool(self.kinds & {"pay", "refund"} and said & (_MONEY | self.given))
        if claim.kinds & {"update", "create"} and (
            same_thing or "statu" in said or (claim.voice < Voice.OWN and "send" not in self.kinds)
        ):
            return "cancel" not in claim.kinds or self.kinds != {"send"}
        if "cancel" in claim.kinds:
            return "stop" in self.kinds and same_thing
        return bool(self.kinds & {"update", "cancel", "refund"}) and not claim.kinds & {"refund", "pay", "hand over"}


@dataclass
class Calls:
    """Calls, found again by how recent they are and by the terms of their arguments."""

    latest: deque[Deed] = field(default_factory=lambda: deque(maxlen=RECENT))
    _by_term: defaultdict[str, deque[Deed]] = field(
        default_factory=lambda: defaultdict(lambda: deque(maxlen=_PER_TERM))
    )

    def add(self, deed: Deed) -> None:
        self.latest.append(deed)
        for term in (*deed.given, *deed.named, *deed.kinds):
            self._by_term[term].append(deed)

    def naming(self, wanted: Iterable[str]) -> set[Deed]:
        return {deed for term in wanted for deed in self._by_term.get(term, ())}

    def near(self, wanted: Iterable[str]) -> list[Deed]:
        """Oldest first."""
        return sorted({*self.latest, *self.naming(wanted)}, key=lambda deed: deed.order)


@dataclass
class Ledger:
    """The `changes` that the agent has tried to make, and its `lookups`."""

    changes: Calls = field(default_factory=Calls)
    lookups: Calls = field(default_factory=Calls)
    count: int = 0

    def add(self, called: Called) -> None:
        deed = Deed(called, self.count)
        self.count += 1
        if changes_things(called.call) is False:
            if called.call.ok is not False and called.call.result:
                self.lookups.add(deed)
            return
        for earlier in self.changes.latest if called.call.ok else ():
            targets = [[each.terms for each in one.references[:1]] for one in (earlier, deed)]
            earlier.retried |= earlier.call.name == called.call.name and (targets[0] == targets[1] or not all(targets))
        self.changes.add(deed)

    def concerns(self, deed: Deed, wanted: frozenset[str]) -> bool:
        """Whether these terms are in the call, or in the same lookup as what it was made on."""
        if wanted <= deed.vocabulary:
            return True
        targets = [term for reference in deed.references[:1] for term in reference.terms if not term.isalpha()]
        return any(wanted <= lookup.returned for lookup in self.lookups.naming(targets))
