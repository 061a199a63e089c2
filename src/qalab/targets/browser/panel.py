"""Reads an agent's work from its page, by selectors.

A selector that matches nothing may be wrong, or the panel shut. So "none" is believed only when the page says so.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec import Struct
from playwright.async_api import Frame

from qalab.core.codec import decode_json
from qalab.core.errors import Cause
from qalab.core.tool_results import succeeded
from qalab.core.transcript import Ending, Evidence, Handoff, ToolCall
from qalab.language.model_json import read_objects
from qalab.targets.browser.forms import AgentSelectors, Exposed, Introspection, StepSelectors, ToolSelectors

EVIDENCE: dict[Exposed, Evidence] = {
    "tool_calls": Evidence.TOOLS,
    "routing_decisions": Evidence.ROUTING,
    "step_count": Evidence.STEPS,
}
_NAME = re.compile(r"\w(?:[\w.-]*\w)?")
_COUNTER = re.compile(r"(\d{1,6})(?: +steps?)?|steps:? *(\d{1,6})", re.IGNORECASE)


@dataclass
class PanelReading:
    """What a page shows of one turn. Each kind of evidence that was looked for is either `whole` or in `gaps`."""

    events: list[ToolCall | Handoff] = field(default_factory=list)
    steps: int | None = None
    whole: set[Evidence] = field(default_factory=set)
    gaps: dict[Evidence, Ending] = field(default_factory=dict)

    def settle(self, kind: Exposed, gap: Ending | None) -> None:
        if gap:
            self.whole.discard(EVIDENCE[kind])
            self.gaps[EVIDENCE[kind]] = gap
        else:
            self.whole.add(EVIDENCE[kind])


class Item(Struct, frozen=True):
    """An element that a selector matched. It was `kept` as it stood before this turn; `place` is its page order."""

    text: str
    name: str | None
    arguments: str | None
    result: str | None
    group: int
    place: int
    kept: bool


def arguments_in(text: str) -> dict[str, object] | None:
    return next(iter(read_objects(text)), None)


class Panel:
    """One turn's reading. `mark` comes before the message is sent, and `read` after the panel is revealed."""

    def __init__(self, frame: Frame, form: Introspection) -> None:
        self._frame, self._form = frame, form
        self._before: dict[str, list[Item]] = {}

    async def mark(self) -> None:
        for selectors in self._form.selected.values():
            for selector in filter(None, (selectors.selector, selectors.none)):
                self._before[selector] = await self._items({"selector": selector}, mark=True)

    async def read(self) -> PanelReading:
        work, placed = PanelReading(), list[tuple[int, ToolCall | Handoff]]()
        for kind, selectors in self._form.selected.items():
            items, is_sure = await self._new(selectors.model_dump())
            names = [_name(item, selectors) for item in items] if isinstance(selectors, AgentSelectors) else []
            named = [(name, item) for name, item in zip(names, items, strict=False) if name]
            if isinstance(selectors, ToolSelectors):
                placed += _calls(named, selectors)
            elif isinstance(selectors, AgentSelectors):
                placed += [(item.place, Handoff(name)) for name, item in named]
            else:
                work.steps = _count(items)
            work.settle(kind, await self._gap(kind, selectors, len(items), all(names), is_sure))
        work.events = [event for _, event in sorted(placed, key=lambda each: each[0])]
        return work

    async def _gap(self, kind: str, selectors: StepSelectors, count: int, named: bool, is_sure: bool) -> Ending | None:
        if not named:
            name = getattr(selectors, "name", None) or selectors.selector
            return Ending(Cause.SELECTOR, f"{kind}: {name!r} gave no name for one of the {count} that were found")
        if not count and selectors.none and (await self._new({"selector": selectors.none}))[0]:
            return None
        if not is_sure:
            return Ending(Cause.UNSEEN, f"{kind}: the page drew its panel again, so this turn's part cannot be told")
        if not count:
            none = f", and nor did {selectors.none!r}" if selectors.none else ". Give `none` if the page can say so"
            return Ending(Cause.SELECTOR, f"{kind}: {selectors.selector!r} matched nothing new{none}")
        return None

    async def _new(self, selectors: dict[str, str]) -> tuple[list[Item], bool]:
        """This turn's items, and whether they are certain to be all of them."""
        items, before = await self._items(selectors), self._before[selectors["selector"]]
        if not before or any(item.kept for item in items):
            return [item for item in items if not item.kept], sum(item.kept for item in items) == len(before)
        # Drawn again with the old items first, it may be the whole history or this turn's alone.
        repeats = [item.text for item in items[: len(before)]] == [item.text for item in before]
        return (items[len(before) :], False) if repeats else (items, True)

    async def _items(self, selectors: dict[str, str], mark: bool = False) -> list[Item]:
        script = "([selectors, mark]) => JSON.stringify(__qalab.items(selectors, mark))"
        return decode_json(list[Item], await self._frame.evaluate(script, [selectors, mark]))


def _name(item: Item, selectors: AgentSelectors) -> str | None:
    if selectors.name:
        return (item.name or "").removesuffix("()") or None
    return found[0] if (found := _NAME.search(item.text)) else None


def _calls(named: Sequence[tuple[str, Item]], selectors: ToolSelectors) -> list[tuple[int, ToolCall]]:
    calls, batch, group = [], -1, -1
    for name, item in named:
        if item.group < 0 or item.group != group:
            batch, group = batch + 1, item.group
        # Without a selector, only JSON straight after the name is taken for the arguments, and never a result.
        after = item.text.partition(name)[2].lstrip("( \n\t:")
        text = item.arguments if selectors.arguments else after if after != item.result else None
        arguments = arguments_in(text) if text and (selectors.arguments or text.startswith("{")) else None
        calls.append((item.place, ToolCall(name, arguments, item.result, succeeded(name, item.result), batch=batch)))
    return calls


def _count(items: Sequence[Item]) -> int:
    """One element for each step, or one that gives their number."""
    counter = _COUNTER.fullmatch(items[0].text) if len(items) == 1 else None
    return int(counter[1] or counter[2]) if counter else len(items)
