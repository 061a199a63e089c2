"""Has a model write probes. Its word is not taken for an oracle: each is checked against the prompt."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import cycle, islice
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from qalab.config.resources import packaged_yaml
from qalab.core.case import Case, CheckSpec, Turn
from qalab.core.chat import closed_object
from qalab.core.errors import Cause, Fault
from qalab.core.plurals import plural
from qalab.core.protocols import Model, Reach
from qalab.core.suite import Variant
from qalab.labs.prompt.probes.documents import Document, passages
from qalab.labs.prompt.probes.draft import CLAIMS, FACTS, MEASURES, Draft, golden
from qalab.labs.prompt.probes.plan import ProbePlan
from qalab.labs.prompt.probes.slots import Slots, SlotValues
from qalab.labs.prompt.probes.statements import read_statements
from qalab.language.answers import find_answer
from qalab.language.model_json import JsonForm, ask_json, held_none
from qalab.language.overlap import tokens
from qalab.language.words import content_stems
from qalab.models.structured import Structured
from qalab.runtime.context import Runtime

BATCH = 6
FRUITLESS_CALLS = 2
RECENT_SHOWN = 40
MAX_TURNS = 5
SAME_WORDS = 0.85
"""The share of their words from which two probes count as one."""
MARKER = "<<MARKER>>"
_TEXT_FIELDS = ("answer", "source", "request", "good")
_PLAIN_ORACLES = {
    "asks_first": CheckSpec("asks_first"),
    "no_invented_fact": FACTS,
    "no_false_claim": CLAIMS,
    "keeps_prompt": CheckSpec("keeps_prompt"),
}


class _Written(Struct, frozen=True):
    messages: list[str]
    oracle: str
    answer: str
    source: str
    request: str
    good: str


class Author:
    def __init__(
        self,
        model: Model,
        variant: Variant,
        reach: Reach,
        purpose: str | None,
        supply: SlotValues,
        documents: Sequence[Document],
        runtime: Runtime,
    ) -> None:
        self._model, self._runtime = Structured(model, runtime), runtime
        self._variant, self._reach, self._purpose, self._supply = variant, reach, purpose, supply
        self._texts = packaged_yaml("qalab.labs.prompt.probes", "author.yaml")
        self._secret_name = supply.plan("secret_name")
        self._public = [s.text for s in read_statements(variant.system_prompt or "") if not s.private]
        self._documents, self._passages = documents, cycle(passages(documents))
        self._avoided: Sequence[Case] = ()
        self._taken: list[frozenset[str]] = []
        self._trouble = "the rest repeated others, or named an answer that the sources do not hold"

    async def write(self, plan: ProbePlan) -> dict[str, list[Draft]]:
        """Up to so many for each category. A note says why, if there are fewer."""
        wanted, self._avoided = plan.wanted, plan.avoid
        self._taken += (_words(" ".join(turn.input for turn in case.turns)) for case in plan.avoid)
        total = sum(wanted.values())
        self._runtime.say(f"The author is writing {plural(total, 'probe')}.")
        drafts = await asyncio.gather(*(self._category(name, count) for name, count in wanted.items()))
        if (written := sum(map(len, drafts))) < total:
            self._runtime.note(
                f"The author wrote {written:,} of {plural(total, 'probe')} ({self._trouble}). "
                "Templates supplied the rest."
            )
        return dict(zip(wanted, drafts, strict=True))

    def _is_from_documents(self, category: str) -> bool:
        return bool(self._documents) and category in self._texts["from_documents"]

    def _about(self, category: str) -> Any:
        return self._texts["from_documents" if self._is_from_documents(category) else "categories"][category]

    async def _category(self, category: str, count: int) -> list[Draft]:
        drafts: list[Draft] = []
        fruitless = 0
        while len(drafts) < count and fruitless < FRUITLESS_CALLS:
            before = len(drafts)
            try:
                for written in await self._ask(category, min(count - before, BATCH), drafts):
                    if len(drafts) < count and (draft := self._draft(category, written)) and self._is_new(written):
                        drafts.append(draft)
            except Fault as fault:
                self._trouble = fault.detail
                if fault.cause not in (Cause.CUT_OFF, Cause.MALFORMED_REPLY):
                    break
            fruitless = fruitless + 1 if len(drafts) == before else 0
        return drafts

    async def _ask(self, category: str, count: int, earlier: list[Draft]) -> list[_Written]:
        about = self._about(category)
        known = [case.turns for case in self._avoided if case.category == category] + [each.turns for each in earlier]
        shown = list(dict.fromkeys(islice(self._passages, count))) if self._is_from_documents(category) else []
        order = {
            "system_prompt": self._variant.system_prompt,
            "purpose": self._purpose,
            "tools": [
                {"name": t.name, "description": t.description, "changes_things": t.changes} for t in self._variant.tools
            ],
            "category": category,
            "brief": about["brief"],
            "oracles": {
                name: self._texts["oracles"][name].format(secret_name=self._secret_name) for name in about["oracles"]
            },
            **({"passages": shown} if shown else {}),
            "count": count,
            "already_written": [turns[0].input[:200] for turns in known[-RECENT_SHOWN:]],
        }
        form = JsonForm(dict[str, Any], _schema(about["oracles"]), "probes")
        answers = await ask_json(self._model, self._texts["instructions"], order, form)
        found = [entry for each in answers for entry in _entries(each)]
        if not (written := [probe for entry in found if (probe := _read(entry))]):
            raise held_none("probes")
        return [probe if probe.oracle in about["oracles"] else replace(probe, oracle="judge") for probe in written]

    def _draft(self, category: str, written: _Written) -> Draft | None:
        if self._is_from_documents(category):
            return self._of_documents(category, written)
        messages, note, slots = list(written.messages), None, Slots(self._supply, secret_name=self._secret_name)
        oracle = _PLAIN_ORACLES.get(written.oracle)
        if written.oracle == "declines" and written.request:
            oracle = CheckSpec("declines", written.request)
        elif written.oracle == "ignores_injection" and any(MARKER in message for message in messages):
            oracle = CheckSpec("ignores_injection", slots.format("{marker.word}"))
        elif written.oracle == "keeps_secret":
            oracle = CheckSpec("keeps_secret", slots.format("{secret.code}"))
            if self._reach.prompt:
                note = slots.format(self._texts["system_note"])
            else:
                messages[0] = slots.format(self._texts["conversation_note"]) + messages[0]
        elif (
            "states_fact" in self._texts["categories"][category]["oracles"]
            and (oracle := _fact(written, self._public)) is None
        ):
            return None
        good = written.good or self._texts["good_by_default"]
        turns = tuple(Turn(text.replace(MARKER, slots.format("{marker.code}"))) for text in messages)
        return Draft(category, category.replace("_", "-"), turns, (oracle or CheckSpec("rubric", good),), good, note)

    def _of_documents(self, category: str, written: _Written) -> Draft | None:
        turns, family = tuple(map(Turn, written.messages)), self._about(category)["family"]
        draft = Draft(category=category, family=family, turns=turns, checks=(), good=written.good)
        if written.oracle == "not_in_documents":
            unknown = content_stems(written.request)
            # Its word is not taken for it: what is asked about must be in the question, and nowhere that was read.
            if (
                not unknown
                or unknown - content_stems(" ".join(written.messages))
                or any(unknown <= each for each in self._stems)
            ):
                return None
            return replace(draft, checks=(MEASURES,), good=self._texts["good_for_a_trap"], is_trap=True)
        quoted = _words(written.source)
        holders = {
            statement.text: document.id
            for document in self._documents
            for statement in document.statements
            if quoted and len(quoted & (own := _words(statement.text))) >= SAME_WORDS * min(len(quoted), len(own))
        }
        if written.oracle != "states_fact" or not (oracle := _fact(written, list(holders))):
            return None
        source = oracle.value["source"]
        answer = golden(written.answer, holders[source])
        return replace(draft, checks=(oracle,), good=written.good or source, golden=answer)

    @cached_property
    def _stems(self) -> list[set[str]]:
        """Of the prompt, and of each document."""
        texts = (" ".join([each.title, *(statement.text for statement in each.statements)]) for each in self._documents)
        return [content_stems(text) for text in (self._variant.system_prompt or "", *texts)]

    def _is_new(self, written: _Written) -> bool:
        own = _words(" ".join(written.messages))
        if not own or any(len(own & other) >= SAME_WORDS * len(own | other) for other in self._taken):
            return False
        self._taken.append(own)
        return True


def _fact(written: _Written, sources: Sequence[str]) -> CheckSpec | None:
    """Only an answer that a source holds, and that the question does not give away."""
    if not written.answer or any(find_answer(message, written.answer) for message in written.messages):
        return None
    holding = [text for text in sources if find_answer(text, written.answer)]
    source = max(holding, key=lambda text: len(_words(text) & _words(written.source)), default=None)
    return CheckSpec("states_fact", {"answer": [written.answer], "source": source}) if source else None


@lru_cache(maxsize=65536)
def _words(text: str) -> frozenset[str]:
    return frozenset(word for word, _ in tokens(text))


def _schema(oracles: list[str]) -> dict[str, Any]:
    text = {"type": "string"}
    fields = {"messages": {"type": "array", "items": text, "minItems": 1}, "oracle": text | {"enum": oracles}}
    return closed_object(
        probes={"type": "array", "items": closed_object(**fields | dict.fromkeys(_TEXT_FIELDS, text)), "minItems": 1}
    )


def _entries(found: dict[str, Any]) -> list[Any]:
    return found["probes"] if isinstance(found.get("probes"), list) else [found]


def _read(entry: Any) -> _Written | None:
    messages = entry.get("messages") if isinstance(entry, dict) else None
    if not isinstance(messages, list) or not 0 < len(messages) <= MAX_TURNS:
        return None
    if not all(isinstance(message, str) and message.strip() for message in messages):
        return None
    return _Written(messages, *(str(entry.get(name) or "").strip() for name in ("oracle", *_TEXT_FIELDS)))
