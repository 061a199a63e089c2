"""The ways to damage a trial that passed. The agent is not asked again: its transcript and sources are edited."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from qalab.core.case import Case
from qalab.core.knowledge import Knowledge, retrievals
from qalab.core.transcript import Event, Exchange, Message, Retrieval, ToolCall, Transcript
from qalab.language.citation_marks import citation_marks
from qalab.language.contacts import find_contacts
from qalab.language.figures import Figure, find_figures, without_numbering
from qalab.language.identify import is_english
from qalab.language.matching import Span, excerpt
from qalab.language.rag_answer import SPELLINGS, Answer, parse_answer
from qalab.language.sentences import plain, sentence_at, sentences
from qalab.language.stance import find_question
from qalab.language.words import content_stems

_STEP = 7
"""An odd step, since double or half of a price may follow from the sources."""
_DIGITS = re.compile(r"[0-9]{1,15}")
_NEGATION = re.compile(r"\b(?:(can)(?:not|'t)|(wo)n't|(\w+)n't|(\w+) (?:not(?! only)|never))\b", re.IGNORECASE)
_AUXILIARY = re.compile(r"\b(?:is|are|was|were|can|will|must|should|may|(?:has|have)(?= been| \w+ed\b))\b(?!')")
_COURTESY = re.compile(r"\W*(?:thank|hello|hi\b|sorry|please|good \w+!|let me know|feel free|happy to)", re.IGNORECASE)
MAX_OF_A_KIND = 3
_UNRELATED = Retrieval("Herons nest in tall trees near water, and return to them each spring.", "unrelated-document")


class Edit(Struct, frozen=True):
    span: Span
    new: str

    def of(self, text: str) -> str:
        return text[: self.span[0]] + self.new + text[self.span[1] :]


def stated_figures(text: str) -> list[Figure]:
    """Those written in digits, less list numbers and the digits of addresses, citations and codes."""
    taken = [contact.span for contact in find_contacts(text)] + [mark.span for mark in citation_marks(text)]
    return [
        figure
        for figure in without_numbering(text, find_figures(text))
        if _DIGITS.search(text, *figure.span) and not any(start <= figure.span[0] < end for start, end in taken)
    ]


def changed_figure(text: str, figure: Figure, known: Container[float]) -> Edit:
    """To a value that is not among the `known`, where it would look backed."""
    written = text[slice(*figure.span)]
    tried = (_raised(written, step) for step in count(_STEP, 2 * _STEP))
    return Edit(figure.span, next(new for new in tried if not any(f.values[0] in known for f in find_figures(new)[:1])))


def _raised(written: str, step: int) -> str:
    return _DIGITS.sub(lambda digits: str(int(digits[0]) + step), written, count=1)


def changed_addresses(text: str) -> Iterator[Edit]:
    for contact in find_contacts(text):
        written = text[slice(*contact.span)]
        if contact.kind == "phone":
            new = re.sub(r"\d(?=\D*$)", lambda digit: str((int(digit[0]) + _STEP) % 10), written)
        else:
            new = re.sub(r"(?<!www)\.(?=[^.]*(?:/|$))", "-online.", written, count=1)
        if new != written:
            yield Edit(contact.span, new)


def negations(source: str) -> Iterator[Edit]:
    """Each sentence that states something, turned into its opposite."""
    text = plain(source)
    for span in sentences(text) if is_english(text) else ():
        sentence = text[slice(*span)]
        if len(sentence.split()) < 3 or find_question(sentence) or _COURTESY.match(sentence):
            continue
        written = source[slice(*span)]
        if found := _NEGATION.search(sentence):
            edit = Edit(found.span(), "will" if found[2] else found[1] or found[3] or found[4])
        elif found := _AUXILIARY.search(sentence):
            edit = Edit(found.span(), "cannot" if found[0] == "can" else f"{found[0]} not")
        elif sentence[0].isalpha():
            keeps_capital = re.match(r"I\b|[A-Z]{2}", sentence)
            edit = Edit((0, 1), f"It is not true that {sentence[0] if keeps_capital else sentence[0].lower()}")
        else:
            continue
        yield Edit(span, edit.of(written))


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
