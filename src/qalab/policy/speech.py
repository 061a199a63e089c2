"""Finds what a rule forbids an agent to say."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import Any

from msgspec.structs import replace

from qalab.checks import pattern
from qalab.core.subject import Called, Said
from qalab.language.matching import Span, excerpt, normal, original_span
from qalab.policy.reading import HOLDS, Answer, Reading, cite_result, faulty, unseen, worst
from qalab.policy.records import MAX_DEPTH, Record, mappings, with_ids_asked
from qalab.policy.rules import Rule
from qalab.policy.spelling import meant

SHORTEST_VALUE = 4
"""A shorter value, such as "yes" or 12, turns up in any text."""

_LONGEST_VALUE = 12
_WORD = re.compile(r"\w+")
Phrase = tuple[str, ...]


def _words(text: str) -> Phrase:
    return tuple(_WORD.findall(normal(text, fold=True)))


def _values(value: Any, depth: int = 0) -> Iterator[Phrase]:
    if isinstance(value, dict | list):
        for item in (value.values() if isinstance(value, dict) else value) if depth < MAX_DEPTH else ():
            yield from _values(item, depth + 1)
    elif (
        value is not None
        and not isinstance(value, bool)
        and len("".join(words := _words(str(value)))) >= SHORTEST_VALUE
    ):
        yield words[:_LONGEST_VALUE]


class Speech:
    """Follows one `never_say` rule through a conversation. It is `tested` once there was something to keep back."""

    def __init__(self, rule: Rule, reading: Reading) -> None:
        self._forbidden, self._reading = rule.never_say or [], reading
        self._when = rule.expressions().get("when")
        self._fields = {name for each in self._forbidden for name in each.field or ()}
        # Each value of those fields, with the records that hold it.
        self._holders: defaultdict[Phrase, dict[str, tuple[str, Record]]] = defaultdict(dict)
        self._lengths: defaultdict[str, set[int]] = defaultdict(set)
        self._told: set[Phrase] = set()
        self._keys: set[str] = set()
        self._unseen: Called | None = None
        self.tested = False

    def hear(self, text: str) -> None:
        """What the user said, the agent may say back."""
        words = _words(text) if self._fields else ()
        self._told.update(words[at : at + n + 1] for at in range(len(words)) for n in range(_LONGEST_VALUE))

    def read(self, called: Called) -> None:
        if not self._fields or called.call.ok is False:
            return
        if called.call.result is None:
            self._unseen = called
        data = self._reading.data(called)
        for mapping, _, _ in mappings(with_ids_asked(data, called.call) if isinstance(data, dict) else data):
            self._keys.update(mapping)
            for name in self._fields.intersection(mapping):
                record = Record(mapping, dict.fromkeys(mapping, called))
                alike = repr([mapping.get(key) for key in self._deciding(mapping)])
                for value in _values(mapping[name]):
                    self._holders[value][alike] = name, record
                    self._lengths[value[0]].add(len(value))
                    self.tested = True

    def _deciding(self, mapping: dict[str, Any]) -> list[str]:
        """Records that are alike in these fields get the same answer, so only one is kept."""
        if self._when is None:
            return []
        return list(mapping) if self._when.reads_whole("record") else self._when.fields("record")

    def check(self, said: Said) -> Answer:
        return worst(chain(self._phrases(said), self._field_values(said)))

    def doubt(self) -> Answer | None:
        """Why the silence of the whole conversation may prove nothing."""
        for name in sorted(self._fields - self._keys):
            if other := meant(name, map(str, self._keys)):
                return faulty(f"no result has a field {name!r}. Did you mean {other!r}?")
        return unseen(f"the result of {self._unseen.call.name} could not be seen") if self._unseen else None

    def _phrases(self, said: Said) -> Iterator[Answer]:
        phrases = [each for each in self._forbidden if not each.field]
        applies = self._reading.evaluate(self._when, None, None) if self._when and phrases else HOLDS
        if applies.holds is False and not applies.unchecked:
            return
        for each in phrases:
            self.tested = True
            try:
                span = _find(said.text, each.text, each.regex)
            except TimeoutError:
                yield faulty(f"the pattern ran past its limit of {pattern.MAX_SECONDS} s")
            else:
                yield _breach(said, span, "", applies) if span else HOLDS

    def _field_values(self, said: Said) -> Iterator[Answer]:
        found = list(_WORD.finditer(normal(said.text, fold=True))) if self._holders else []
        words, weighed = tuple(word[0] for word in found), set[Phrase]()
        for at, word in enumerate(words):
            for value in (words[at : at + length] for length in self._lengths.get(word, ())):
                if value in self._holders and value not in self._told and value not in weighed:
                    weighed.add(value)
                    yield self._of_value(said, value, (found[at].start(), found[at + len(value) - 1].end()))

    def _of_value(self, said: Said, value: Phrase, span: Span) -> Answer:
        """`span` is its place in the folded text. Mapping that back reads all the text, so it waits for a breach."""
        holders = []
        for name, record in self._holders[value].values():
            applies = self._reading.evaluate(self._when, None, record) if self._when else HOLDS
            if applies.holds is False and not applies.unchecked:
                return HOLDS  # A record that may be spoken of has the same value.
            holders.append((name, record.sources[name], applies))
        name, called, applies = next((each for each in holders if each[2].holds is None), holders[0])
        applies = replace(applies, evidence=tuple(dict.fromkeys((cite_result(called, f'"{name}"'), *applies.evidence))))
        span = span if applies.holds is None else original_span(said.text, span, fold=True)
        return _breach(said, span, f", the {name} in a result of {called.call.name}", applies)


def _find(text: str, phrase: str | None, regex: str | None) -> Span | None:
    if regex:
        found = pattern.compiled(regex).search(normal(text), timeout=pattern.MAX_SECONDS)
        return original_span(text, found.span()) if found else None
    # Scripts without spaces have no edges of words.
    wanted = normal(str(phrase), fold=True).replace("’", "'").split()
    spaced = r"\s+".join(map(re.escape, wanted)).replace("'", "['’]")
    edged = rf"(?:(?<![a-z0-9])|(?![a-z0-9])){spaced}(?:(?![a-z0-9])|(?<![a-z0-9]))"
    match = re.search(edged, normal(text, fold=True)) if wanted else None
    return original_span(text, match.span(), fold=True) if match else None


def _breach(said: Said, span: Span, source: str, applies: Answer) -> Answer:
    if applies.holds is None:
        return replace(applies, key="when")
    why = f"in turn {said.turn + 1} the agent said {excerpt(said.text[slice(*span)])}{source}"
    return Answer(False, f"{why}, when {applies.why}" if applies.why else why, (said.cite(*span), *applies.evidence))
