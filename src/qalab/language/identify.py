"""Whether a text is in English, by the CLD2 library."""

from __future__ import annotations

import re
from collections.abc import Iterable

import pycld2

from qalab.language.matching import locate
from qalab.language.words import FUNCTION_WORDS, words

READ = 4000
"""The characters read at each end of a long text."""
MOSTLY = 80
_SHORT_REPLIES = FUNCTION_WORDS | {"ok", "okay", "hi", "go", "ahead"}


def is_english(text: str, asked: str = "", given: Iterable[str] = ()) -> bool:
    """English must be shown. A text that is too short for certainty also needs `asked` to be in no other language.

    A few words, such as a name, are English too where they come from an English text among those `given`.
    """
    found = _words(text)
    if _SHORT_REPLIES.issuperset(found):
        language = None
    elif (language := _language(found)) is None and _language(found, guess=True) != "en":
        return any(locate(source, text.strip(" .!"), fold=True) and is_english(source) for source in given)
    if language == "en" and any(map(_is_foreign, re.split(r"[.!?\n]", text[:READ]))):
        return False
    return language == "en" if language else _language(_words(asked)) in ("en", None)


def _is_foreign(sentence: str) -> bool:
    """The library gives a short text one language, so a whole sentence in another is looked for apart."""
    found = [word for word in sentence.split() if word.isalpha() and word.islower()]
    return len(found) > 4 and len(FUNCTION_WORDS.intersection(found)) < 2 and _language(found) not in ("en", None)


def _words(text: str) -> list[str]:
    ends = text if len(text) <= 2 * READ else f"{text[:READ]} {text[-READ:]}"
    # Numbers and codes show no language. Chinese runs its words and numbers together.
    return [word for word in words(ends) if not (word.isascii() and any(map(str.isdigit, word)))]


def _language(found: list[str], *, guess: bool = False) -> str | None:
    _, _, (first, second, _) = pycld2.detect(" ".join(found), isPlainText=True, bestEffort=guess)
    _, code, percent, _ = first
    if code == "en" and second[1] != "un" and percent < MOSTLY:
        code = second[1]
    return None if code == "un" else str(code)
