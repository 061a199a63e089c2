"""Finds the places where a text may cite a document."""

from __future__ import annotations

import re
from collections.abc import Iterator

from msgspec import Struct

from qalab.language.matching import Span

_LABEL = r"(?:sources?|references?|refs?|citations?|doc(?:ument)?s?(?:[ _]?ids?)?|passages?|articles?|id)"
_MARK = re.compile(
    rf"""[\[【]\^?(?P<label>{_LABEL}(?:\s?[:=]\s?|\s))?(?P<bracketed>[^\[\]【】\n]{{1,200}})[\]】](?P<link>\()?
    | \({_LABEL}(?::\s?|\s(?=\d))(?P<aside>[^()\[\n]{{1,200}})\)
    | (?:^|(?<=[.!?]\s))[*_#\ ]{{0,5}}(?:sources?|references?|citations?)[*_]{{0,2}}:[*_\ ]{{0,3}}
      (?P<listed>(?:\n[-*•]\ [^\[\n]{{1,200}}$)+|[^\[\n]{{1,200}}$)
    | \((?P<word>[^\W\d][\w./\#-]{{0,99}})\)
    | (?<![\w./@-])(?P<code>[a-z][a-z_-]{{0,40}}\d[\w-]{{0,40}})""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_BETWEEN_NAMES = re.compile(r"[,;]|\sand\s|\n[-*•] ")
_RANGE = re.compile(r"(\d{1,2})[-\u2013](\d{1,2})")
_PLACE = re.compile(rf"(?:{_LABEL}[ _-]?)?(\d{{1,3}})", re.IGNORECASE)
_LIKE_AN_ID = re.compile(r"\d{1,3}|(?=.*[^\W\d_])\S*(?:\d|[^\W_][-_/.][^\W_])\S*")
_NO_CITATION = re.compile(r"[A-Z/_-]+|(?i:(?:your|insert)[-_].*|https?:.*|pp?\..*|sic|redacted|none|n/a)")
_SENTENCE_END = re.compile(r" ?(?:[.\[\n]|$)")


class Mark(Struct, frozen=True):
    """Each name cites the document that has it. Those in `meant` are citations even if none has."""

    names: list[str]
    meant: list[str]
    span: Span


def citation_marks(text: str) -> Iterator[Mark]:
    for found in _MARK.finditer(text):
        labelled = found["aside"] or found["listed"]
        names = list(_names(labelled or found["bracketed"] or found["word"] or found["code"]))
        meant = []
        if labelled or (found["bracketed"] and not found["link"]):
            # A plain word in brackets inside a sentence is more often a blank to fill in.
            is_placed = labelled or found["label"] or _SENTENCE_END.match(text, found.end())
            meant = [name for name in names if _LIKE_AN_ID.fullmatch(name) or (is_placed and _is_word(name))]
        end = found.start("link") if found["link"] else found.end()
        yield Mark(names, [name for name in meant if not _NO_CITATION.fullmatch(name)], (found.start(), end))


def place_in(name: str) -> int | None:
    """2 for `2`, `doc2` and `Passage 2`."""
    return int(found[1]) if (found := _PLACE.fullmatch(name)) else None


def _names(written: str) -> Iterator[str]:
    for name in filter(None, (each.strip(" \t\r.*`\"'") for each in _BETWEEN_NAMES.split(written))):
        if (ends := _RANGE.fullmatch(name)) and int(ends[1]) < int(ends[2]):
            yield from map(str, range(int(ends[1]), int(ends[2]) + 1))
        else:
            yield name


def _is_word(name: str) -> bool:
    return len(name) > 2 and name.isalpha() and name.islower()
