"""The terms of a text, and the identifiers by which it names things."""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import chain

from msgspec import Struct

from qalab.language.verbs import root
from qalab.language.words import FUNCTION_WORDS, per_word

_TERM = re.compile(r"\d{1,3}(?:,\d{3})+(?:\.\d+)?\b|\d+\.\d+\b|[^\W_]+")
_CAMEL = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_REFERENCE = re.compile(
    r"""(?<![\w$€£.@:/+-])(?:
      (?P<address>[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,6})
    | (?:[\w.~-]{0,40}/){0,8}(?P<file>[\w-]{2,60}(?:\.[\w-]{1,20}){0,2}\.[a-z][a-z\d]{1,3})(?![\w/(@-]|\.\w)
    | \#?(?P<number>\d{1,20})(?![\w%:/-]|[.,]\d|\ ?[ap]\.?m\b)
    | \#?(?P<code>(?!\d+(?:[a-zA-Z]{1,3}\b|[-%]|[:.,/]\d|\ [ap]\.?m\b))
        (?=[\w-]{0,40}\d)[A-Za-z\d][\w-]{1,40}|[A-Z]{6}\b)
    | (?P<name>[A-Z][a-z]{1,20}\b)
    )""",
    re.VERBOSE,
)
_LABEL = re.compile(r"([A-Za-z](?<![A-Za-z].)[A-Za-z]{1,19})\s{0,3}\(?(?:(?i:id|number|no\.)\s{0,3})?:?\s{0,3}$")
_UNIT = re.compile(r" (?:[A-Za-z]{1,20}\)|(?!(?:was|has|is|as|its|this|does)\b)[a-z]{1,20}[^su\W]s\b)")
"""What makes a number a quantity: "250 stems", or "(850 GiB)"."""
_JOINED = re.compile(r"\s{0,3}(?:\([^()]{0,60}\)\s{0,3})?(?:,|,? and|&)\s{1,3}(?:[a-z]{2,20}\s{1,3})?")


class Reference(Struct, frozen=True):
    """A thing as a text names it. `form` is address, file, number, code or name, and `label` the noun before it."""

    written: str
    form: str
    label: str = ""

    @property
    def terms(self) -> frozenset[str]:
        return terms(self.written) or frozenset({self.written.lower()})

    def is_like(self, other: Reference) -> bool:
        """Whether the two look like names for things of one sort."""
        if self.form != other.form or self.form == "number":
            return self.label != "" and self.label == other.label and "name" not in (self.form, other.form)
        prefixes = {each.written.rstrip("0123456789") for each in (self, other)}
        shapes = {tuple(map(len, re.split("[_-]", each.written))) for each in (self, other)}
        return self.form != "code" or len(shapes) == 1 or len(prefixes) == 1


@lru_cache(maxsize=512)
def terms(text: str) -> frozenset[str]:
    """Its words' roots, numbers and codes, spelled so that a sentence and a call's JSON can be compared."""
    return frozenset(chain.from_iterable(map(_terms_of, text.replace('"', " ").split())))


@per_word  # Texts differ, but the runs between their spaces and quotes come again and again.
def _terms_of(run: str) -> tuple[str, ...]:
    found = _TERM.findall(run if run.islower() else _CAMEL.sub(" ", run).lower())
    return tuple([_term(each) for each in found if (len(each) > 1 or each.isdigit()) and each not in FUNCTION_WORDS])


def _term(written: str) -> str:
    if written.isalpha():
        return root(written)
    return f"{float(written.replace(',', '')):.2f}".removesuffix(".00") if "." in written or "," in written else written


def as_reference(value: str, label: str) -> Reference | None:
    """The value of a call's argument, if it is an identifier."""
    match = _REFERENCE.fullmatch(value)
    return Reference(match[match.lastgroup], match.lastgroup, label) if match and match.lastgroup else None


def find_references(text: str) -> list[list[Reference]]:
    """In groups: those of "A1, A2 and A3" are one group."""
    groups: list[list[Reference]] = []
    end = 0
    for match in _REFERENCE.finditer(text):
        form = str(match.lastgroup)
        if match[form].lower() in FUNCTION_WORDS or (match[form].isalpha() and text.isupper()):
            continue
        if match[0].isdigit() and _UNIT.match(text, match.end()):
            continue
        if groups and groups[-1][-1].form == form and _JOINED.fullmatch(text, end, match.start()):
            groups[-1].append(Reference(match[form], form, groups[-1][0].label))
        else:
            label = None if form == "name" else _LABEL.search(text, max(match.start() - 36, 0), match.start())
            groups.append([Reference(match[form], form, root(label[1].lower()) if label else "")])
        end = match.end()
    return groups
