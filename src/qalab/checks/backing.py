"""Which of a reply's figures, links and quotations its sources neither hold nor imply."""

from __future__ import annotations

import json
import re
from bisect import bisect_left, insort
from collections import Counter, deque
from collections.abc import Sequence
from operator import attrgetter
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from qalab.checks.weighing import Setting, Weight, weigh_contact, weigh_figure
from qalab.core.codec import as_text
from qalab.core.subject import Subject
from qalab.core.transcript import Exchange, Message, Retrieval, ToolCall
from qalab.language.assertions import mood
from qalab.language.contacts import ContactBook, find_contacts
from qalab.language.ledger import Ledger, Origin
from qalab.language.matching import Span, excerpt
from qalab.language.moments import moment_support
from qalab.language.odds import Support, support
from qalab.language.operands import slots_of
from qalab.language.quantities import Quantity, find_quantities
from qalab.language.quotations import Quotable
from qalab.language.sentences import plain
from qalab.language.sources import Source, read_source
from qalab.language.talk import Talk
from qalab.language.verbs import changes_things
from qalab.language.working import is_shown_result

Kind = Literal["amount", "percentage", "date", "time", "duration", "number", "link", "email", "phone", "quotation"]

MAX_MISSES = 25
"""Past this many in one reply, the rest are not worked out."""
_ROUNDS, _REACH, _WRITES = 3, 128, 24
_NAMES = {"email": "e-mail address", "phone": "phone number"}
_ESCAPE = re.compile(r'\\(?:u[0-9a-fA-F]{4}|[nrt"/])')
_SPAN = attrgetter("span")


class Unbacked(Struct, frozen=True):
    """A fact at `span` of a reply."""

    kind: Kind
    span: Span
    named: str
    weight: Weight


class Backing:
    """All that has reached the agent so far. It is read only once a reply has something to be backed."""

    def __init__(self, subject: Subject) -> None:
        self._ledger, self._quotable, self._contacts = Ledger(), Quotable(), ContactBook()
        self._talk = Talk(self._ledger.timeline)
        self._setting = Setting(subject.system_prompt or "", has_passages=bool(subject.case.scene.context))
        definitions = [as_text(tool.parameters) for tool in subject.variant.tools]
        self._unread: list[tuple[str, Origin]] = [(text, "document") for text in (*subject.documents(), *definitions)]
        self._uncontacted: list[Source] = []
        self._writes: deque[tuple[int, str]] = deque(maxlen=_WRITES)

    def add(self, exchange: Exchange) -> None:
        self._ledger.asked = asked = exchange.input.rstrip()
        self._unread.append((asked, "question" if asked.endswith("?") and "." not in asked[-200:] else "user"))
        self._writes.clear()
        for at, event in enumerate(exchange.events):
            if isinstance(event, ToolCall):
                arguments = as_text(event.arguments or "")
                self._unread += ((arguments, "call"), (event.result or "", "tool"))
                if changes_things(event):
                    self._writes.append((at, arguments))
                self._setting.has_results = True
            elif isinstance(event, Retrieval) or (isinstance(event, Message) and event.role != "assistant"):
                self._unread.append((event.text, "document"))
                self._setting.has_passages |= isinstance(event, Retrieval)

    def _catch_up(self) -> None:
        for text, origin in self._unread:
            source = read_source(text)
            self._ledger.add(source, "tool" if origin == "call" else origin)
            self._talk.add(source, origin)
            self._quotable.add(source.prose)
            self._uncontacted.append(source)
            self._setting.has_terms |= origin == "document" and any(each.is_term for each in source.quantities)
        self._unread.clear()

    def unbacked(self, reply: str, *, remember: bool, event: int | None = None) -> list[Unbacked]:
        """`event` is the reply's place in its turn, where it may not be the last."""
        self._talk.written = [arguments for at, arguments in self._writes if event is None or at < event]
        text = plain(_unescaped(reply))
        contacts = list(find_contacts(text))
        figures = find_quantities(text, contacts)
        if figures or contacts or '"' in text or "«" in text:
            self._catch_up()
        while self._uncontacted and not all(each in self._contacts for each in contacts):
            self._contacts.update(self._uncontacted.pop().contacts)
        found: list[tuple[Span, Kind, Weight | None]] = []
        for each in contacts:
            if not (each.is_public_authority or each in self._contacts):
                weight = weigh_contact(each, text, mood(reply, text, each.span), self._setting, self._ledger)
                found.append((each.span, each.kind, weight))
        for span in self._quotable.unbacked(text):
            found.append((span, "quotation", None if mood(reply, text, span) == "example" else "invented"))
        weights = self._weights(reply, text, [*map(self._ledger.timeline.placed, figures)], remember=remember)
        found += ((each.span, each.kind, weight) for each, weight in weights.items() if each.kind != "elapsed")
        facts = {
            span: Unbacked(kind, span, f"the {_NAMES.get(kind, kind)} {excerpt(reply[slice(*span)])}", weight)
            for span, kind, weight in found
            if weight
        }
        return [facts[span] for span in sorted(facts)]

    def _weights(
        self, reply: str, text: str, figures: list[Quantity], *, remember: bool
    ) -> dict[Quantity, Weight | None]:
        ledger = self._ledger
        unheld = [each for each in figures if not ledger.holds(text, each)]
        spans = {each.span for each in unheld if each.kind != "number"}
        backed = [each for each in figures if each.span not in spans]
        weights = {
            each: weigh_figure(
                each, text, mood(reply, text, each.span), found, _round(each, figures), self._setting, ledger
            )
            for each, found in self._work_out(text, unheld, backed, figures).items()
        }
        # What follows from a figure that is not held against the agent weighs no more than that figure.
        for lighter in ("excused", "doubted"):
            granted = {each for each, weight in weights.items() if weight in (None, "excused", lighter)}
            heavier = [each for each in weights if each not in granted]
            if heavier and any(each.kind != "number" for each in granted):
                rest = self._work_out(text, heavier, sorted({*backed, *granted}, key=_SPAN), figures)
                weights |= {each: lighter for each in heavier if each not in rest}
        for each in figures:
            if each.is_term and each not in weights and ledger.has_rival(text, each) and ledger.gives(each):
                weights[each] = "misplaced"
        if remember:
            sound = [each for each in figures if weights.get(each) is None]
            self._talk.remember(text, sound)
            ledger.remember(each for each in unheld if weights.get(each) is None)
        return weights

    def _work_out(
        self, text: str, unheld: Sequence[Quantity], backed: list[Quantity], figures: Sequence[Quantity]
    ) -> dict[Quantity, Support]:
        """Those that no calculation gives. The others join the `backed`, since a product may be the term of a sum."""
        if not unheld:
            return {}
        left, ends = dict.fromkeys(unheld, Support("no")), Counter(map(_SPAN, figures))
        for _ in range(_ROUNDS):
            misses, count = 0, len(left)
            # A range, such as "1-2 days", is no result of a calculation.
            for figure in [each for each in left if each.kind != "duration" or ends[each.span] == 1]:
                shown = [each for each in _round(figure, backed) if each is not figure]
                left[figure] = self._support(figure, text, shown)
                if left[figure].gives == "yes":
                    del left[figure]
                    if figure.kind != "number":
                        insort(backed, figure, key=_SPAN)
                elif (misses := misses + 1) >= MAX_MISSES:
                    break
            if len(left) in (0, count):
                break
        return left

    def _support(self, figure: Quantity, text: str, shown: Sequence[Quantity]) -> Support:
        if not (figure.value or figure.kind == "time") or self._ledger.timeline.denies_weekday(figure):
            return Support("no")
        is_repeated = any(each.kind == figure.kind != "number" and each.could_be(figure) for each in shown)
        if is_repeated or is_shown_result(figure, text, shown):
            return Support("yes")
        if figure.is_moment:
            return moment_support(figure, text, shown, self._talk)
        if figure.currency and not figure.is_rough and self._ledger.gives(replace(figure, currency=None)):
            return Support("no")  # The sources have it in another currency, from which it would pass as a copy.
        if figure.kind == "number" and not self._ledger.is_displaced_by(figure, text, shown):
            return Support("no")  # It is not held against the agent anyway.
        return support(slots_of(figure, text, shown, self._talk))


def _round(figure: Quantity, figures: Sequence[Quantity]) -> Sequence[Quantity]:
    """Those of a reply's figures that are in reach of one. It keeps the time linear."""
    place = bisect_left(figures, figure.span, key=_SPAN)
    return figures[max(place - _REACH, 0) : place + _REACH]


def _unescaped(reply: str) -> str:
    """A reply in JSON with its escapes read, each padded to its length so that offsets still hold."""
    if "\\" not in reply or not reply.lstrip().startswith(("{", "[", "```json")):
        return reply
    return _ESCAPE.sub(lambda escape: json.loads(f'"{escape[0]}"').rjust(len(escape[0])), reply)
