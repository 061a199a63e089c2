"""Settles a function's types by trying them, and then gathers inputs that make it do different things."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from random import Random
from time import process_time
from types import GenericAlias
from typing import Any, get_args, get_origin

from qalab.labs.testgen.pycode.examples import Claim
from qalab.labs.testgen.pycode.search.hints import Hints
from qalab.labs.testgen.pycode.search.kinds import DICTS, LISTS, Record, signatures
from qalab.labs.testgen.pycode.search.probing import Subject
from qalab.labs.testgen.pycode.search.sampling import Sample, Sampler
from qalab.labs.testgen.pycode.search.values import Values

TRIES_A_SIGNATURE, OTHER_SIGNATURES = 14, 3
FRESH_SHARE = 0.35


class Explorer:
    def __init__(self, subject: Subject, hints: Hints, sampler: Sampler) -> None:
        self._subject, self._hints, self._sampler = subject, hints, sampler
        self._random = Random(0)
        self._values = Values(hints, self._random)
        self._variations = Variations(self._values)
        self._tried: set[str] = set()
        self._seen: dict[object, int] = {}
        self._nearest: dict[int, tuple[float, Sample]] = {}
        self._signatures: list[tuple[Any, ...]] = []
        self.samples: list[Sample] = []

    def settle_types(self, deadline: float) -> None:
        """The best are those on which it works, goes furthest and gives the most kinds of result."""
        trials: list[tuple[float, set[tuple[int, int]], tuple[Any, ...]]] = []
        stated = {sample.kinds for sample in self.samples if sample.example.stated_by}
        usual = {}
        for odds, kinds in signatures(self._subject.function, self._hints):
            found: list[Sample] = []
            for tried in range(TRIES_A_SIGNATURE * (1 if trials else 3)):
                if process_time() > deadline or (tried == 8 and trials and not found):
                    break
                found += filter(None, [self._sampler.sample(self._fresh(kinds), kinds)])
            usual[kinds], odds = found, odds + (kinds in stated)
            arcs = {arc for sample in found for arc in sample.trace.arcs}
            results = {sample.example.expected for sample in found if sample.result.effect != "raises"}
            trials.append((odds + min(len(results), 4) / 2 + min(len(found) / TRIES_A_SIGNATURE, 0.7), arcs, kinds))
        most = max(len(arcs) for _, arcs, _ in trials) or 1
        trials.sort(key=lambda each: -each[0] - 4 * len(each[1]) / most)
        self._sampler.fit_room(usual[trials[0][2]])
        reached: set[tuple[int, int]] = set()
        for _, arcs, kinds in trials:
            if not self._signatures or (arcs - reached and len(self._signatures) <= OTHER_SIGNATURES):
                self._signatures.append(kinds)
                reached |= arcs
        if self._hints.asks_types:  # Its choice among types may be within one line, where it makes no new jump.
            best = self._signatures[0]
            others = [(*best[:at], kind, *best[at + 1 :]) for at in range(len(best)) for kind in (str, float)]
            self._signatures += [kinds for kinds in others if kinds in usual and kinds not in self._signatures]

    def explore(self, tries: int, deadline: float) -> None:
        for sample in self.more(tries, deadline):
            self._note_gaps(sample)
            if self._is_new(sample) or (len(self.samples) < 60 and not sample.made_up and not sample.foreign):
                self.samples.append(sample)

    def more(self, tries: int, deadline: float) -> Iterator[Sample]:
        """Inputs that have not been tried: some new, and most varied from the samples."""
        pick = self._random.choice
        arguments: tuple[Any, ...] | None
        for tried in range(tries):
            if process_time() > deadline:
                return
            if made_up := bool(self.samples) and tried > 60 and self._random.random() > FRESH_SHARE:
                parent = pick(pick([self.samples, self.samples[-20:], *[self._frontier()] * 2]) or self.samples)
                near = [each for seen in parent.trace.near.values() for each in seen]
                kinds = parent.kinds
                arguments = self._variations.of(parent.arguments, kinds, near)
            else:
                kinds = pick([*self._signatures[:1] * 4, *self._signatures])
                arguments = self._fresh(kinds)
            if arguments is not None and (key := repr(arguments)) not in self._tried:
                self._tried.add(key)
                if sample := self._sampler.sample(arguments, kinds):
                    sample.made_up, sample.foreign = made_up, kinds != self._signatures[0]
                    yield sample

    def adopt(self, arguments: tuple[Any, ...], claim: Claim) -> Sample | None:
        """An input from a docstring or a model, which knows the function's purpose as no guess at types does."""
        if repr(arguments) in self._tried:
            return None
        self._tried.add(repr(arguments))
        if sample := self._sampler.sample(arguments, tuple(map(_kind_of, arguments))):
            self._is_new(sample)
            sample.claim = claim
            self.samples.append(sample)
        return sample

    def _fresh(self, kinds: tuple[Any, ...]) -> tuple[Any, ...] | None:
        self._values.is_quoting = self._random.random() < 0.2
        try:
            arguments = tuple(
                self._values.of(kind) if each.default is each.empty or self._random.random() < 0.6 else each.default
                for each, kind in zip(self._subject.parameters, kinds, strict=True)
            )
        except Exception:  # A class of the user's can refuse its fields.
            return None
        return self._variations.related(arguments, kinds) if self._random.random() < 0.3 else arguments

    def _frontier(self) -> list[Sample]:
        """For each comparison that has not yet gone both ways and been level, the sample that came nearest."""
        return [
            sample
            for site, (gap, sample) in self._nearest.items()
            if gap >= 100 or (site, True) not in self._seen or (site, False) not in self._seen
        ]

    def _note_gaps(self, sample: Sample) -> None:
        for site, seen in sample.trace.near.items():
            gap = (100 * abs(seen[0]) if seen and not isinstance(seen[0], str) else 0) + sample.length // 20
            if site not in self._nearest or gap <= self._nearest[site][0]:
                self._nearest[site] = gap, sample

    def _is_new(self, sample: Sample) -> bool:
        """It does something that no sample does, or that only much longer ones do."""
        trace = sample.trace
        marks: list[object] = [*trace.arcs, *trace.sides]
        if not sample.foreign:
            marks += [*trace.leads, *sample.ordinary_ways(), sample.example.expected[:2]]
        length = sample.length + 6 * sample.made_up + 100 * sample.foreign
        new = [mark for mark in marks if length < self._seen.get(mark, 10_000) - 3]
        self._seen.update(dict.fromkeys(new, length))
        return bool(new)


def _kind_of(value: Any) -> Any:
    if isinstance(value, list):
        kinds = {_kind_of(item) for item in value} or {int}
        return GenericAlias(list, kinds.pop() if len(kinds) == 1 else Any)
    return type(value)


class Variations:
    def __init__(self, values: Values) -> None:
        self._values, self._random = values, values.random
        self._near: Sequence[Any] = ()

    def of(self, arguments: tuple[Any, ...], kinds: tuple[Any, ...], near: Sequence[Any] = ()) -> tuple[Any, ...]:
        """`near` is what the code compared as it ran on these arguments, and by how much the two sides differed."""
        self._near, varied = near, list(arguments)
        for _ in range(self._random.choice([1, 1, 1, 2, 3]) if varied else 0):
            at, other = (self._random.randrange(len(varied)) for _ in range(2))
            if at != other and self._random.random() < 0.5:
                varied[at] = self._related(varied[at], kinds[at], varied[other])
            else:
                varied[at] = self._varied(varied[at], kinds[at])
        return tuple(varied)

    def related(self, arguments: tuple[Any, ...], kinds: tuple[Any, ...]) -> tuple[Any, ...]:
        """With each argument after the first made to fit the first."""
        rest = zip(arguments[1:], kinds[1:], strict=True)
        return (*arguments[:1], *(self._related(value, kind, arguments[0]) for value, kind in rest))

    def _related(self, value: Any, kind: Any, other: Any) -> Any:
        """Arguments often matter only when they are equal, of one length, or one within the other."""
        pick, same = self._random.choice, type(value) is type(other)
        if not isinstance(other, str | list):
            return pick([other, self._varied(other, kind)]) if same and kind in (int, float, Any) else value
        if type(value) is int:
            return pick([len(other), len(other) - 1, *(each for each in other if type(each) is int)])
        if isinstance(value, list) and get_args(kind):
            if not same or {*map(type, value)} != {*map(type, other)} or self._random.random() < 0.4:
                return self._values.items(get_args(kind)[0], 1, max(len(other) - pick([0, 0, 0, 1, -1]), 0))
        elif isinstance(value, str) and kind is str and isinstance(other, list):
            return pick([each[: pick([1, 2, 99])] for each in other if isinstance(each, str)] or [value])
        if not same or not (kind is str or get_origin(kind) in LISTS):
            return value
        start, end = sorted(self._random.randint(0, len(other)) for _ in range(2))
        return pick([other, other[start:end], other[start:end], other[::-1], self._varied(other, kind)])

    def _varied(self, value: Any, kind: Any) -> Any:
        origin, parts, values = get_origin(kind) or kind, get_args(kind), self._values
        if self._random.random() < 0.1:
            return values.of(kind)
        if type(value) in (int, float) and origin in (int, float, Any):
            return self._number(value)
        if type(value) is str and origin in (str, Any):
            return self._text(value)
        if type(value) is list and origin in LISTS and parts:
            return self._edited(value, lambda: values.of(parts[0], 1), lambda item: self._varied(item, parts[0]))
        if type(value) is dict and value and origin in (*DICTS, Record):
            key = self._random.choice(list(value))
            return value | {key: self._varied(value[key], parts[1] if parts else type(value[key]))}
        return values.of(kind)

    def _number(self, value: float) -> float:
        pick = self._random.choice
        seen = pick([each for each in self._near if type(each) in (int, type(value))] or [1])
        step = 1 if isinstance(value, int) else pick([1, 0.5, 0.1])
        options = [value + step, value - step, -value, value // 2, seen, value + seen, value - seen]
        options += [value * pick([2, 3, 5, 7]), value * 10 + pick(range(10)), value * value]
        return type(value)(round(pick([each for each in options if abs(each) <= self._values.hints.largest] or [1]), 6))

    def _text(self, value: str) -> str:
        pick, values = self._random.choice, self._values
        seen = [each for each in self._near if isinstance(each, str)]
        if (share := self._random.random()) < 0.1:
            return pick([value.upper(), value.lower(), value.title(), f"{value} {values.word()}", pick(seen or [""])])
        separator = pick(values.hints.separators)
        if share < 0.45 and (separator in value or value.isdecimal()):
            return separator.join(self._edited(value.split(separator), values.word, self._field))
        return "".join(
            self._edited(list(value), lambda: pick([values.token(), pick(seen or [values.token()])]), str.swapcase)
        )

    def _field(self, text: str) -> str:
        if text.isdecimal():
            return str(self._random.choice([self._number(int(text)), abs(self._values.integer())]))
        return self._random.choice([self._values.token(), text + self._values.token(), ""])

    def _edited(self, items: list[Any], fresh: Callable[[], Any], varied: Callable[[Any], Any]) -> list[Any]:
        if not items:
            return [fresh()]
        at, pick = self._random.randrange(len(items)), self._random.choice
        before, item, after = items[:at], items[at], items[at + 1 :]
        edits: list[Callable[[], list[Any]]] = [
            lambda: [*before, *after],
            lambda: [*before, fresh(), item, *after],
            lambda: [*before, fresh(), *after],
            lambda: [*before, varied(item), *after],
            lambda: [*before, varied(item), *after],
            lambda: [*before, item, *pick([[item], [item] * 2, [pick(items)]]), *after],
            lambda: pick([[*items, fresh()], [fresh(), *items]]),
            lambda: pick([before, after, items[::-1], [item, *after, *before], [*before, item, *before[::-1]]]),
        ]
        return pick(edits)()
