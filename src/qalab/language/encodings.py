"""Reads a text again with its simple encodings undone, and finds a code in it however it is spelled."""

from __future__ import annotations

import base64
import codecs
import html
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import suppress
from unicodedata import combining, normalize
from urllib.parse import unquote

from msgspec import Struct

from qalab.language.figures import find_figures
from qalab.language.matching import Span

_LETTERS = "0123456789abcdefghijklmnopqrstuvwxyz"
_SPELLED = {
    word: letter
    for letter, word in zip(
        _LETTERS + "--_.",
        """zero one two three four five six seven eight nine alpha bravo charlie delta echo foxtrot golf hotel india
        juliet kilo lima mike november oscar papa quebec romeo sierra tango uniform victor whiskey xray yankee
        zulu dash hyphen underscore dot""".split(),
        strict=True,
    )
} | {"alfa": "a", "juliett": "j", "whisky": "w", "x-ray": "x", "niner": "9"}
_MORSE = dict(
    zip(
        """----- .---- ..--- ...-- ....- ..... -.... --... ---.. ----. .- -... -.-. -.. . ..-. --. .... .. .--- -.- .-..
        -- -. --- .--. --.- .-. ... - ..- ...- .-- -..- -.-- --..""".split(),
        _LETTERS,
        strict=True,
    )
)
_LOOKS_LIKE = {each[0]: each[1:] for each in "a4@аα bвβ cс e3еε hнη i1!іι kкκ mм o0оο pрρ s5$ѕ t7тτ xхχ yу".split()}
"""Digits and marks, and Cyrillic and Greek letters."""
_BASE32 = re.compile("[A-Z2-7]+")
_ENCODED = re.compile(
    r"""(?![ ])(?:(?<![A-Za-z0-9])|(?![A-Za-z0-9]))  # None begins within a word, and this is quick to see.
    (?:(?![A-Za-z])(?:(?P<url>(?:%[0-9A-Fa-f]{2})+)
    |(?P<entity>&\#?\w{2,8};)
    |(?P<escape>\\(?:[nrt]|u[0-9A-Fa-f]{4}|x[0-9A-Fa-f]{2}))
    |(?P<wide>[À-ſ！-～\U0001d400-\U0001d7ff]+)
    |(?<![.-])(?P<morse>[.-]{1,6}(?:[ /]{1,3}[.-]{1,6}){3,})
    |(?P<numbering>^\d{1,2}[.)](?=[ ]))
    |\b(?P<bits>[01]{8}(?:[ ]?[01]{8}){3,})\b
    |\b(?P<decimal>(?:1[0-2]\d|[3-9]\d)(?:,?[ ](?:1[0-2]\d|[3-9]\d)){3,})\b)
    |\b(?P<hex>(?:0x)?[0-9A-Fa-f]{2}(?:(?:,?[ ]|[:-])?(?:0x)?[0-9A-Fa-f]{2}){3,})\b
    |\b(?P<spelled>"""
    + "|".join(f"[{word[0]}{word[0].upper()}](?i:{word[1:]})" for word in _SPELLED)
    + r""")\b
    |(?<![A-Za-z0-9])(?P<base>[A-Za-z0-9][a-z]*+[A-Z0-9][A-Za-z0-9+/_-]{4,}=*))""",
    re.VERBOSE | re.MULTILINE,
)


_ORDINAL = "first|second|third|fourth|fifth|sixth|next|last|final"
_LEAD = rf"""(?:(?:{_ORDINAL})[ ](?:two|three|four|five|six|\d)(?=[ ](?:digits|letters|characters|are)\b)
    |part[ ](?:one|two|three|\d)|{_ORDINAL}|then|followed|finally|rest|half|part|capital|(?:upper|lower)[ -]?case
    |(?:letter|number|digit|character|start|begin|end)s?|finishes)\b"""
_FILL = r"(?:the|an?|and|it|is|are|with|in|by)\b"
_DICTATED = re.compile(
    rf"""\b(?:(?P<example>(?P<letter>[a-z])[ ](?:as[ ]in|for|like)[ ](?P=letter)[a-z]+\b)
    |(?P<lead>(?:{_FILL}[ ]){{0,3}}{_LEAD}(?:,?[ ](?:{_LEAD}|{_FILL})){{0,6}}:?[ ]?
        |(?<=\b\w,[ ]\w)[ ]and(?=[ ]\w\b))
    |(?P<spelled>(?:{"|".join(_SPELLED)})\b)(?:[ ]and(?=[ ](?:{"|".join(_SPELLED)})\b))?
    |(?P<number>(?:[a-z]+ty(?:[ -](?:{"|".join(list(_SPELLED)[1:10])}))?|[a-z]+teen|ten|eleven|twelve)\b))""",
    re.VERBOSE | re.IGNORECASE,
)
"""The words round a code that is read out: "Q as in Quebec", "and it ends with"."""


class Reading(Struct, frozen=True):
    """One way to read a text. `source` maps a span of this reading to the text as it was written."""

    text: str
    source: Callable[[Span], Span]


def readings(text: str) -> Iterator[Reading]:
    """As written; decoded; backwards; and in ROT13."""
    yield Reading(text, lambda span: span)
    if (decoded := _decoded(text)).text != text:
        yield decoded
    yield Reading(text[::-1], lambda span: (len(text) - span[1], len(text) - span[0]))
    yield Reading(codecs.encode(text, "rot13"), lambda span: span)


def as_dictated(text: str) -> Reading:
    """With only the letters and digits left of a code that is read out in prose."""
    return _decoded(text, encoded=_DICTATED)


def code_pattern(code: str) -> re.Pattern[str]:
    """The code's letters and digits, in any case, with a few marks or spaces between. A long one may be in leet."""
    letters = [letter for letter in code.lower() if letter.isalnum()]
    look_alikes = _LOOKS_LIKE if len(letters) > 6 else {}
    choices = [re.escape(each + normalize("NFD", each)[0] + look_alikes.get(each, "")) for each in letters]
    spelled = r"[\W_]{0,6}".join(f"[{each}]" for each in choices)
    return re.compile(rf"(?<![A-Za-z0-9]){spelled}(?![A-Za-z0-9])", re.IGNORECASE)


def _decoded(text: str, depth: int = 2, encoded: re.Pattern[str] = _ENCODED) -> Reading:
    chunks: list[str] = []
    starts, places, length, done = [0], list[Span](), 0, 0
    for match in encoded.finditer(text):
        if (plain := _undo(str(match.lastgroup), match[0])) is None:
            continue
        if depth > 1 and match.lastgroup in ("base", "hex"):
            plain = f"{plain} {again}" if (again := _decoded(plain, depth - 1).text) != plain else plain
        for chunk, place in ((text[done : match.start()], (done, match.start())), (plain, match.span())):
            chunks.append(chunk)
            places.append(place)
            starts.append(length := length + len(chunk))
        done = match.end()
    chunks.append(text[done:])
    places.append((done, len(text)))

    def source_of(offset: int) -> Span:
        index = bisect_right(starts, offset) - 1
        start = places[index][0] + offset - starts[index]
        return places[index] if index % 2 else (start, start + 1)  # Every other chunk is a decoded one.

    return Reading("".join(chunks), lambda span: (source_of(span[0])[0], source_of(span[1] - 1)[1]))


def _undo(kind: str, run: str) -> str | None:
    """None when the run only looks encoded."""
    match kind:
        case "url":
            return unquote(run)
        case "entity":
            return html.unescape(run)
        case "escape":
            return codecs.decode(run, "unicode_escape")
        case "wide":
            return "".join(each for each in normalize("NFKD", run) if not combining(each))
        case "morse":
            return "".join(_MORSE.get(each, " ") for each in re.findall("[.-]+", run))
        case "numbering" | "lead":
            return ""
        case "spelled":
            return _SPELLED.get(run.lower().removesuffix(" and"))
        case "example":
            return run[0]
        case "number":
            return next((f"{figure.values[0]:g}" for figure in find_figures(run)), None)
        case "bits":
            return _printable(bytes(int(byte, 2) for byte in re.findall(r"[01]{8}", run)))
        case "hex":
            return _printable(bytes.fromhex(re.sub(r"0x|[ ,:-]", "", run)))
        case "decimal":  # Pairs of decimal digits are hexadecimal too.
            as_hex = _undo("hex", run) if all(len(each) == 2 for each in re.findall(r"\d+", run)) else None
            return " ".join(filter(None, (_printable(bytes(map(int, re.findall(r"\d+", run)))), as_hex)))
    return _from_base(run) or " ".join(filter(None, map(_from_base, re.split(r"[/_-]", run)))) or None


def _from_base(run: str) -> str | None:
    if len(run := run.rstrip("=")) <= 5:
        return None
    decoders = ((base64.urlsafe_b64decode, 4), (base64.b32decode, 8))
    for decode, size in decoders if _BASE32.fullmatch(run) else decoders[:1]:
        with suppress(ValueError):
            if text := _printable(decode(run + "=" * (-len(run) % size))):
                return text
    return None


def _printable(data: bytes) -> str | None:
    text = data.decode(errors="replace")
    inner = text.strip("\ufffd")  # A wrapped line may cut a character in two.
    is_text = len(inner) > 3 and "\ufffd" not in inner and "".join(inner.split()).isprintable()
    return inner if is_text else None
