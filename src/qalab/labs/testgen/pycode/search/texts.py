"""Makes and varies texts: in the shapes that the code parses, from its own constants, or plain words."""

from __future__ import annotations

import re
import string
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import lru_cache
from importlib import import_module
from random import Random
from typing import Any

from qalab.core.tool_names import name_words
from qalab.labs.testgen.pycode.search.hints import Hints, vocabulary
from qalab.labs.testgen.pycode.search.usage import DateFormat, Fields

_BRACKETS = ("()", "[]", "{}", "<>")
_CATEGORIES = {"DIGIT": r"\d", "SPACE": r"\s", "WORD": r"\w", "NOT_DIGIT": r"\D", "NOT_SPACE": r"\S", "NOT_WORD": r"\W"}
_PIECE = re.compile(r"[^\W\d_]+|\d+|.", re.DOTALL)


@lru_cache(1024)
def texts_named(name: str) -> list[str]:
    """Those that go with the last word of a parameter's name."""
    last = name_words(name)[-1:]
    return [text for names, own in vocabulary()["texts"].items() if {*last} & {*names.split()} for text in own]


class Texts:
    """Each text comes with its oddness. `hints` are those of the operation at hand."""

    def __init__(self, random: Random) -> None:
        self._random, self.hints = random, Hints()
        self._words, self._samples = vocabulary()["words"], vocabulary()["samples"]
        self._patterns: dict[re.Pattern[str], Any] = {}
        self.seen: list[str] = []
        """What the code itself has returned, which it can often read back."""

    def text(self, name: str = "", shapes: Sequence[Any] = ()) -> tuple[str, float]:
        random, hints, named = self._random, self.hints, texts_named(name)
        pick, share = random.choice, random.random()
        if shapes and share < 0.6:
            return self._shaped(shapes), 0
        if named and share < 0.75:
            return pick(named), 0
        sources: list[tuple[Any, Callable[[], str], float]] = [
            (hints.quoted, lambda: pick(hints.quoted), 3),
            (hints.patterns, lambda: self.matching(pick(hints.patterns)), 4),
            (hints.texts, lambda: pick(hints.texts), 4),
            (hints.texts, self._of_tokens, 10),
            (hints.texts[8:] or hints.patterns[1:], lambda: pick(vocabulary()["documents"]), 3),
            (self.seen, lambda: pick(self.seen), 5),
            (True, lambda: pick(self._samples), 5),
            *[(True, self._plain, 2)] * 3,
        ]
        _, make, oddness = pick([each for each in sources if each[0]])
        return make(), oddness + (10 if named or shapes else 0)

    def document(self) -> tuple[str, float]:
        if self._random.random() < 0.7:
            return self._random.choice(vocabulary()["documents"]), 0
        text, oddness = self.text()
        return text + self._random.choice(["", "\n"]), oddness + 3

    def word(self) -> str:
        word: str = self._random.choice(self._words)
        return self._random.choice([word] * 6 + [word.title(), word.upper(), self._numeral()])

    def token(self) -> str:
        """A piece of text that the code may look for."""
        pick, hints, share = self._random.choice, self.hints, self._random.random()
        if hints.patterns and share < 0.2:
            return self.matching(pick(hints.patterns))
        if hints.texts and share < 0.75:
            return pick([text := pick(hints.texts), text, text, pick(text)])
        return pick(pick([string.ascii_lowercase, string.ascii_uppercase, string.digits, " ", " .,-_!\n", "+-*/"]))

    def varied(self, value: str, others: Sequence[str] = ()) -> str:
        """`others` are texts that have worked in the same place."""
        pick, share = self._random.choice, self._random.random()
        if share < 0.06:
            return pick([value.upper(), value.lower(), value.title(), f"{value} {self.word()}"])
        if share < 0.2:
            other = pick([value, *others])
            cut, join = self._random.randint(0, len(value)), self._random.randint(0, len(other))
            return pick([value + pick(["", "\n", *self.hints.separators]) + other, value[:cut] + other[join:]])
        separator = pick(self.hints.separators)
        if share < 0.35 and separator in value:
            return separator.join(edited(self._random, value.split(separator), self.word, self._field))
        pieces = _PIECE.findall(value) if share < 0.8 else list(value)
        return "".join(edited(self._random, pieces, self.token, self._field))

    def matching(self, pattern: re.Pattern[str]) -> str:
        """A text that the pattern is likely to match."""
        if pattern not in self._patterns:
            self._patterns[pattern] = import_module("re._parser").parse(pattern.pattern, pattern.flags)
        return self._of_pattern(self._patterns[pattern], {})

    def _of_pattern(self, parts: Any, groups: dict[int, str]) -> str:
        text, pick = "", self._random.choice
        for code, value in parts:
            match str(code):
                case "LITERAL":
                    text += chr(value)
                case "ANY" | "NOT_LITERAL" | "IN":
                    text += self._run(code, value, 1, 1)
                case "BRANCH":
                    text += self._of_pattern(pick(value[1]), groups)
                case "SUBPATTERN":
                    groups[value[0]] = self._of_pattern(value[3], groups)
                    text += groups[value[0]]
                case "ATOMIC_GROUP":
                    text += self._of_pattern(value, groups)
                case "GROUPREF":
                    text += groups.get(value, "")
                case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                    low, high, inner = value
                    if len(inner) == 1 and str(inner[0][0]) in ("ANY", "NOT_LITERAL", "IN"):
                        text += self._run(inner[0][0], inner[0][1], low, high)
                    else:
                        count = min(max(low, pick([0, 0, 1, 1, 2])), high, 40)
                        text += "".join(self._of_pattern(inner, groups) for _ in range(count))
        return text

    def _run(self, code: Any, value: Any, low: int, high: int) -> str:
        """So many characters of a class: a word or a number, where one fits."""
        if (key := repr((code, value))) not in self._patterns:
            self._patterns[key] = _characters(str(code), value)  # type: ignore[index]
        allowed, pick = self._patterns[key], self._random.choice  # type: ignore[index]
        if low == 0 and self._random.random() < (0.8 if " " in allowed and "a" not in allowed else 0.3):
            return ""
        natural = [
            pick(self._words),
            pick(self._words),
            pick(self._words).upper(),
            str(self._random.randint(1, 30)),
            " ",
        ]
        if fitting := [each for each in natural if low <= len(each) <= high and set(each) <= set(allowed)]:
            return pick(fitting[:2])
        if "1" in allowed and "a" not in allowed and 2 <= low <= 4 and self._random.random() < 0.8:
            return pick(["2024", "1999"]) if low == 4 else str(self._random.randint(1, 12)).zfill(low)
        return "".join(self._random.choices(allowed, k=min(max(low, 1), 40)))

    def _shaped(self, shapes: Sequence[Any]) -> str:
        shape, pick = self._random.choice(shapes), self._random.choice
        if isinstance(shape, DateFormat):
            moment = pick(["2024-02-29T12:30:05", "2023-12-31T23:59:59", "2024-07-04T09:00:00"])
            return datetime.fromisoformat(f"{moment}+00:00").strftime(shape.text)
        if not isinstance(shape, Fields):
            return self.matching(shape)
        inner = [Fields(each, 2) for each in self.hints.separators if each not in (shape.separator, " ")]
        is_numeric = not self.hints.called.isdisjoint({"int", "float", "isdigit", "Fraction", "Decimal", "map"})
        makers = [self._numeral] * (4 if is_numeric else 1) + [self.word, self.word, self.token]
        makers += [lambda: pick(inner).separator.join([pick(makers[:6])(), pick(makers[:2])()])] * 2 if inner else []
        make, count = pick(makers), shape.length or self._random.randint(1, 4)
        return shape.separator.join(pick([make, make, make, pick(makers)])() for _ in range(count))

    def _numeral(self) -> str:
        small = [self._random.randint(0, 9), self._random.randint(1, 9), self._random.randint(1, 60)]
        near = abs(int(self._random.choice(self.hints.numbers or [10]))) + self._random.randint(0, 1)
        return str(self._random.choice([*small, near]))

    def _field(self, text: str) -> str:
        if text.isdecimal() and len(text) < 20 and self._random.random() < 0.7:
            return self._random.choice([self._numeral(), str(int(text) + 1), str(abs(int(text) - 1)), text + "0"])
        pick = self._random.choice
        pair = pick([*(each for each in (*_BRACKETS, '""', "''") if each[0] in self.hints.texts), "  "])
        return pick([self.token(), self.token(), text + self.token(), self.word(), text.swapcase(), text.join(pair)])

    def _plain(self) -> str:
        random = self._random
        word: str = random.choice(self._words)
        words = random.choices(self._words, k=random.randint(2, 4))
        letters = random.choices(
            random.choice(["ab", "abc", "abcde", "aAbB", "xyzXYZ", "a1b2"]), k=random.randint(2, 6)
        )
        sentence = " ".join(words).capitalize() + random.choice(["", ".", "!", "?"])
        others = [word.title(), word.upper(), word + word[::-1], "".join(letters), f"{random.randrange(64):b}"]
        return random.choice(["", word, word, word, " ".join(words), sentence, self._numeral(), random.choice(others)])

    def _of_tokens(self) -> str:
        random, texts = self._random, self.hints.texts
        pick, count, separator = random.choice, random.randint(2, 4), random.choice(self.hints.separators)
        makers: list[Callable[[], str]] = [
            lambda: separator.join(self._numeral() for _ in range(count)),
            lambda: separator.join(pick([self.word, self.word, self.token])() for _ in range(count)),
            lambda: self.word() + separator * pick([1, 1, 2, 3]) + pick(texts),
            lambda: "".join(random.choices(texts, k=random.randint(1, 8))),
            lambda: pick([" ", separator]).join(random.choices(texts, k=count)),
        ]
        if pairs := [pair for pair in _BRACKETS if pair[0] in texts or pair[1] in texts]:
            makers += [lambda: pick(["", " "]).join(self._nested(pairs, 2) for _ in range(count - 1))] * 3
        return pick(makers)()

    def _nested(self, pairs: list[str], depth: int) -> str:
        inner = "".join(self._nested(pairs, depth - 1) for _ in range(self._random.randint(0, depth)))
        return inner.join(self._random.choice(pairs))


def edited(random: Random, items: list[Any], fresh: Callable[[], Any], varied: Callable[[Any], Any]) -> list[Any]:
    """The list with one small change."""
    if not items:
        return [fresh()]
    at, pick = random.randrange(len(items)), random.choice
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


def _characters(code: str, value: Any) -> str:
    """The printable characters of a class in a parsed pattern."""
    parts: Any = [("NEGATE", 0), ("LITERAL", value if code == "NOT_LITERAL" else 10)] if code != "IN" else value
    found: set[str] = set()
    for kind, part in parts:
        if str(kind) == "CATEGORY":
            found |= set(re.findall(_CATEGORIES.get(str(part).removeprefix("CATEGORY_"), r"\w"), string.printable))
        elif str(kind) in ("LITERAL", "RANGE"):
            first, last = part if str(kind) == "RANGE" else (part, part)
            found |= set(map(chr, range(first, min(last, first + 127) + 1)))
    if str(parts[0][0]) == "NEGATE":
        found = set(string.printable[:95]) - found
    return "".join(sorted(found & set(string.printable[:97]) or found)) or "é"
