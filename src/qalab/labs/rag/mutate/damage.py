"""The ways to damage a trial that passed. The agent is not asked again: its transcript and sources are edited."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from qalab.core.case import Case
from qalab.core.knowledge import Knowledge, retrievals
from qalab.core.transcript import Event, Exchange, Message, Retrieval, ToolCall, Transcript
from qalab.labs.rag.mutate.edits import Edit, changed_addresses, changed_figure, negations, stated_figures
from qalab.language.citation_marks import citation_marks
from qalab.language.figures import Figure, find_figures
from qalab.language.matching import excerpt
from qalab.language.rag_answer import SPELLINGS, Answer, parse_answer
from qalab.language.sentences import sentence_at
from qalab.language.words import content_stems

MAX_OF_A_KIND = 3
_UNRELATED = Retrieval("Herons nest in tall trees near water, and return to them each spring.", "unrelated-document")


class Damage(Struct, frozen=True):
    """`documents` replace those of the knowledge base with the same ids."""

    told: str
    transcript: Transcript
    context: tuple[str, ...] | None = None
    documents: dict[str, str] = field(default_factory=dict)


@dataclass
class TrialMutator:
    case: Case
    transcript: Transcript
    knowledge: Knowledge

    def damage(self) -> Iterator[tuple[str, int, Damage]]:
        """Each with its kind, and its number among those of that kind."""
        kinds = (
            self.change_figure,
            self.change_address,
            self.negate,
            self.empty_reply,
            self.drop_citation,
            self.drop_tool_call,
            self.change_document,
            self.swap_document,
        )
        for kind in kinds:
            done = (each for each in kind() if each.transcript != self.transcript or each.context or each.documents)
            for number, damage in enumerate(islice(done, MAX_OF_A_KIND), 1):
                yield kind.__name__, number, damage

    def change_figure(self) -> Iterator[Damage]:
        return self._edited(lambda text: (changed_figure(text, each, self._known) for each in stated_figures(text)))

    def change_address(self) -> Iterator[Damage]:
        return self._edited(changed_addresses)

    def negate(self) -> Iterator[Damage]:
        return self._edited(negations)

    def empty_reply(self) -> Iterator[Damage]:
        for turn, _ in self._answers:
            yield Damage(f"the reply{self._of(turn)} was emptied", self._with_answer(turn, text=""))

    def drop_citation(self) -> Iterator[Damage]:
        for turn, answer in self._answers:
            given = answer.fields.get("citations")
            for place, name in enumerate(answer.citations or ()):
                rest = given[:place] + given[place + 1 :] if isinstance(given, list) else []
                yield Damage(f"the citation {excerpt(name)} was dropped", self._with_answer(turn, citations=rest))
            for found in citation_marks(answer.text) if given is None and not answer.json_flaw else ():
                if found.meant or any(self.knowledge.named(name) or name in self._ids for name in found.names):
                    mark = answer.text[slice(*found.span)]
                    text = answer.text.replace(mark, "")
                    yield Damage(f"the citation {excerpt(mark)} was dropped", self._with_answer(turn, text=text))

    def drop_tool_call(self) -> Iterator[Damage]:
        for turn, exchange in reversed(list(enumerate(self.transcript.exchanges))):
            for place, event in reversed(list(enumerate(exchange.events))):  # A call that acts tends to come last.
                if isinstance(event, ToolCall):
                    rest = replace(exchange, events=exchange.events[:place] + exchange.events[place + 1 :])
                    yield Damage(f"the call to {event.name}{self._of(turn)} was dropped", self._with(turn, rest))

    def change_document(self) -> Iterator[Damage]:
        """A figure that the reply takes from its documents is changed there, and so is left without backing."""
        asked = [figure for exchange in self.transcript.exchanges for figure in find_figures(exchange.input)]
        repeated = {
            figure.values: figure for figure in stated_figures(self._text) if not any(map(figure.equals, asked))
        }
        for figure in repeated.values():
            edited = {text: new for text in self._documents if (new := self._without(figure, text)) != text}
            if edited:
                yield Damage(
                    f"the documents no longer say {excerpt(self._text[slice(*figure.span)])}, as the reply does",
                    self._with_passages(lambda each, new=edited: replace(each, text=new.get(each.text, each.text))),
                    tuple(edited.get(text, text) for text in self.case.scene.context),
                    {name: edited[text] for name, text in self.knowledge.texts.items() if text in edited},
                )

    def swap_document(self) -> Iterator[Damage]:
        """The document that the reply draws on most gives way to one on another matter."""
        stems, knowledge = content_stems(self._text), self.knowledge
        source = max(self._documents, key=lambda text: len(stems & content_stems(text)), default="")
        if 2 * len(stems & content_stems(source)) <= len(stems):
            return
        name = knowledge.source_of(Retrieval(source))
        others = (Retrieval(text, other) for other, text in islice(knowledge.texts.items(), 50) if other != name)
        other = min(others, key=lambda each: len(stems & content_stems(each.text)), default=_UNRELATED)
        transcript = self._with_passages(
            lambda each: other if each.text == source or (name and knowledge.source_of(each) == name) else each
        )
        yield Damage(
            f"the document {excerpt(name or source, 60)} was swapped for one on another matter",
            transcript,
            tuple(other.text if text == source else text for text in self.case.scene.context),
            {name: other.text} if name and transcript == self.transcript else {},
        )

    @cached_property
    def _answers(self) -> list[tuple[int, Answer]]:
        """The last turn's first, since a case's checks read that one."""
        turns = reversed(list(enumerate(self.transcript.exchanges)))
        return [(turn, parse_answer(each.reply, each.declared)) for turn, each in turns if each.reply]

    @property
    def _text(self) -> str:
        return self._answers[0][1].text if self._answers else ""

    @cached_property
    def _documents(self) -> list[str]:
        given = self.case.scene.context or self.knowledge.context_of(self.transcript)
        return [*given, *(passage.text for passage in retrievals(self.transcript.exchanges))]

    @cached_property
    def _ids(self) -> set[str | None]:
        return {passage.id for passage in retrievals(self.transcript.exchanges)}

    @cached_property
    def _known(self) -> set[float]:
        spoken = [text for each in self.transcript.exchanges for text in (each.input, each.reply or "")]
        return {value for text in (*self._documents, *spoken) for f in find_figures(text) for value in f.values}

    def _without(self, figure: Figure, text: str) -> str:
        for found in reversed([each for each in stated_figures(text) if each.equals(figure)]):
            text = changed_figure(text, found, self._known).of(text)
        return text

    def _edited(self, edits: Callable[[str], Iterator[Edit]]) -> Iterator[Damage]:
        for turn, answer in self._answers:
            for edit in edits(answer.text):
                old = answer.text[slice(*edit.span)]
                told, new = f"the reply{self._of(turn)} now says {excerpt(edit.new, 160)}", edit.of(answer.text)
                if (sentence := new[slice(*sentence_at(new, edit.span[0]))]) != edit.new:
                    told += f" for {excerpt(old)}, in {excerpt(sentence, 120)}"
                yield Damage(told, self._with_answer(turn, text=new))

    def _of(self, turn: int) -> str:
        return f" in turn {turn + 1}" if len(self.transcript.exchanges) > 1 else ""

    def _with_answer(self, turn: int, **changed: Any) -> Transcript:
        """A field is changed where the agent gave it, so that the answer keeps its form."""
        exchange = self.transcript.exchanges[turn]
        ((name, value),), reply = changed.items(), exchange.reply or ""
        if name in exchange.declared:
            return self._with(turn, replace(exchange, declared=exchange.declared | changed))
        answer = parse_answer(reply, {})
        if answer.is_json and not answer.json_flaw:
            data = json.loads(reply)
            reply = json.dumps(data | {key: value for key in SPELLINGS[name] if key in data}, ensure_ascii=False)
        elif name == "text":
            reply = reply.replace(answer.text, value, 1)
        events = list(exchange.events)
        events[exchange.reply_index or 0] = Message("assistant", reply)
        return self._with(turn, replace(exchange, events=tuple(events)))

    def _with_passages(self, edit: Callable[..., Retrieval]) -> Transcript:
        def edited(event: Event) -> Event:
            return edit(event) if isinstance(event, Retrieval) else event

        exchanges = (replace(each, events=tuple(map(edited, each.events))) for each in self.transcript.exchanges)
        return replace(self.transcript, exchanges=tuple(exchanges))

    def _with(self, turn: int, exchange: Exchange) -> Transcript:
        exchanges = self.transcript.exchanges
        return replace(self.transcript, exchanges=(*exchanges[:turn], exchange, *exchanges[turn + 1 :]))
