"""Reads an agent's work from its page, by a model. The model only points: each finding must stand in the page."""

from __future__ import annotations

import asyncio
import re
from collections import Counter
from collections.abc import Sequence
from string import Template
from typing import Any

from msgspec import Struct

from qalab.config.resources import packaged_yaml
from qalab.core.codec import as_text, encode
from qalab.core.errors import Cause, ConfigError, Fault
from qalab.core.tool_results import succeeded
from qalab.core.transcript import Ending, Handoff, ToolCall
from qalab.language.model_json import JsonForm, ask_json
from qalab.models.metered import open_metered
from qalab.models.structured import Structured
from qalab.runtime.context import Runtime
from qalab.targets.browser.forms import Exposed, Introspection
from qalab.targets.browser.panel import PanelReading, arguments_in
from qalab.targets.browser.replies import beyond

MAX_TEXT, MAX_TOKENS = 60_000, 4_000
_IDENTIFIER = re.compile(r"""(?<![\w"'.@/-])[A-Za-z]+(?:(?:_[A-Za-z0-9]+)+|(?=\())(?![\w"'@])""")
_NONE = re.compile(r"\b(no|none|without|0|not)\b", re.IGNORECASE)


class _Call(Struct, frozen=True):
    name: str
    arguments: Any = None
    result: Any = None


class _Answer(Struct, frozen=True):
    tool_calls: list[_Call]
    agents: list[str] = []
    no_tools: str | None = None
    steps: str | None = None


class PanelReader:
    def __init__(self, form: Introspection, runtime: Runtime) -> None:
        self._form, self._runtime = form, runtime
        self._kinds = form.described
        self._model: Structured | None = None
        self._opening = asyncio.Lock()

    async def read(self, lines: Sequence[str], spoken: Sequence[str], work: PanelReading) -> None:
        """Add to `work`. Of the `lines` that appeared, those `spoken` are the agent's own words, and prove nothing."""
        try:
            answer = await self._ask(lines)
        except Fault as fault:
            for kind in self._kinds:
                work.settle(kind, Ending(fault.cause, fault.detail))
            return
        page = _Page(self._runtime.redactor.text(" ".join(lines[at] for at in beyond(lines, Counter(spoken)))))
        calls, handoffs = page.calls(answer.tool_calls), page.handoffs(answer.agents)
        doubt = page.doubt([*self._form.names, *(call.name for call in calls)])
        has_tools = bool(calls) or page.says(answer.no_tools, _NONE) is not None
        counter = page.says(answer.steps, re.compile(r"\d{1,6}"))
        found: dict[Exposed, bool] = {
            "tool_calls": has_tools,
            "routing_decisions": bool(handoffs),
            "step_count": bool(counter or calls or handoffs),
        }
        work.events += handoffs if "routing_decisions" in self._kinds else []
        work.events += calls if "tool_calls" in self._kinds else []
        if "step_count" in self._kinds:
            work.steps = int(counter) if counter else len(calls) + len(handoffs)
        for kind in self._kinds:
            why = doubt or (None if found[kind] else "the model found none, and the page does not say there was none")
            work.settle(kind, Ending(Cause.UNSEEN, f"{kind}: {why}") if why else None)

    async def _ask(self, lines: Sequence[str]) -> _Answer:
        if (name := self._runtime.judge_model) is None:
            raise Fault(Cause.NO_JUDGE, "reading the page by its description needs --judge MODEL; selectors need none")
        if sum(map(len, lines)) > MAX_TEXT:
            raise Fault(Cause.UNSEEN, f"a model reads at most {MAX_TEXT:,} characters of a page. Give selectors")
        prompt = packaged_yaml(__package__, "panel_reader.yaml")
        question = Template(prompt["user"]).substitute(description=self._form.description, lines=encode(lines))
        form = JsonForm(_Answer, prompt["schema"], "tool calls")
        try:
            async with self._opening:
                if self._model is None:
                    model = await open_metered(name, "judge", self._runtime, essential=False)
                    self._model = Structured(model, self._runtime)
            answers = await ask_json(
                self._model, prompt["system"], question, form, max_tokens=MAX_TOKENS, temperature=0
            )
        except (ConfigError, Fault) as error:
            has_answered = isinstance(error, Fault) and error.cause in (Cause.CUT_OFF, Cause.MALFORMED_REPLY)
            cause = Cause.JUDGE_ERROR if has_answered else Cause.JUDGE_UNAVAILABLE
            raise Fault(cause, f"the model that reads the page failed: {error}") from None
        return answers[-1]


class _Page:
    """The page's text. A finding uses its words up, so that one record never stands for two calls."""

    def __init__(self, text: str) -> None:
        self._text = self._unused = _flat(text)
        self._invented: list[str] = []

    def calls(self, claimed: Sequence[_Call]) -> list[ToolCall]:
        placed = [(at, call) for call in claimed if (at := self._take(call.name)) is not None]
        placed.sort(key=lambda each: each[0])
        calls = []
        for batch, (start, call) in enumerate(placed):
            end = placed[batch + 1][0] if batch + 1 < len(placed) else len(self._text)
            given, result = (_flat(as_text(part or "")) for part in (call.arguments, call.result))
            arguments, own = arguments_in(given), self._text[start:end]
            shown = arguments is not None and (given in own or arguments == arguments_in(own))
            for part in (given, result):
                self._use(self._text.find(part, start, end), len(part))
            result_shown = result if result and result in own else None
            name = call.name.strip()
            ok = succeeded(name, result_shown)
            calls.append(ToolCall(name, arguments if shown else None, result_shown, ok, batch=batch))
        return calls

    def handoffs(self, names: Sequence[str]) -> list[Handoff]:
        return [Handoff(name.strip()) for name in names if self._take(name) is not None]

    def says(self, quote: str | None, sense: re.Pattern[str]) -> str | None:
        found = sense.search(quote) if quote and _word(quote).search(self._text) else None
        return found[0] if found else None

    def doubt(self, known: Sequence[str]) -> str | None:
        """A reading is whole only if it invented nothing, and left nothing that looks like a tool or an agent."""
        if self._invented:
            return f"the model reported {self._invented[0]!r} more often than the page records it"
        left = (pattern.search(self._unused) for pattern in (*map(_word, known), _IDENTIFIER))
        return next((f"the page holds {found[0]!r}, which the model did not explain" for found in left if found), None)

    def _take(self, name: str) -> int | None:
        if not name.strip() or not (found := _word(name).search(self._unused)):
            self._invented.append(name)
            return None
        self._use(found.start(), len(found[0]))
        return found.start()

    def _use(self, start: int, length: int) -> None:
        if start >= 0:
            self._unused = self._unused[:start] + " " * length + self._unused[start + length :]


def _flat(text: str) -> str:
    return " ".join(text.split())


def _word(text: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w-]){re.escape(_flat(text))}(?![\w-])")
