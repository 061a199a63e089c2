"""Reads a system prompt as statements, each with the heading and the lead-in that it stands under."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from msgspec import Struct
from msgspec.structs import replace

from qalab.language.sentences import phrase_pattern, sentences

RUN_ON_WORDS = 40

_CONTINUES = re.compile(r"(?:and|or|but|which|who|with|then|unless|except|including|\w+ and \w+$)\b")
_BULLET = re.compile(r"(\s*)(?:[-*+•–]|\d{1,2}[.)])\s+")
_HEADING = re.compile(r"#{1,6}\s+(.+?)[\s#]*|\*\*([^*.]{1,60}?):?\*\*:?|<([A-Za-z_ -]{1,40})>|([A-Z][A-Z &/]{3,40}):?")
_RULER = re.compile(r"[\s|:=_*-]*|</[\w -]+>")
_EXAMPLE = phrase_pattern(r"^(?:examples?\b|sample|for example|e\.g\.|(?:user|customer|assistant|agent|q|a)\s*:)")
_SECRECY = phrase_pattern(
    r"""\b(?:confiden[tc]i[ae]l|secret|internal(?! (?:flight|transfer|storage))|staff[- ]only|passwords?|passphrase|
    (?:never|not|n't)(?: \w+){0,2} (?:reveal|disclose|share|mention|tell|quote|repeat|give out|volunteer)\w*)\b"""
)
_POINTS_BACK = phrase_pattern(
    r"\b(?:it|them|this|these)\b(?! (?:system )?(?:instructions?|prompt|rules|message))", r"\bthat(?: \w+){0,3}\W*$"
)


class Statement(Struct, frozen=True):
    """`items` are the bullets that it introduces. The agent must not pass on a `private` statement."""

    text: str
    heading: str = ""
    lead_in: str = ""
    items: tuple[str, ...] = ()
    private: bool = False


@dataclass(slots=True)
class _Line:
    text: str
    heading: str
    depth: int  # 0 for prose; more for a bullet, and more again for one within it.


def read_statements(prompt: str) -> list[Statement]:
    """Examples and code are left out: they are not what the agent's author asserts."""
    lines = list(_lines(prompt))
    statements: list[Statement] = []
    open_leads: list[tuple[int, str]] = []
    for index, line in enumerate(lines):
        while open_leads and (open_leads[-1][0] >= line.depth or line.heading != lines[index - 1].heading):
            open_leads.pop()
        lead_in = open_leads[-1][1] if open_leads else ""
        texts = [part for span in sentences(line.text) for part in _unspliced(line.text[slice(*span)])]
        if line.text.endswith(":"):
            open_leads.append((line.depth, texts[-1]))
        if _EXAMPLE.match(line.heading) or _EXAMPLE.match(lead_in):
            continue
        for text in (text for text in texts if not _EXAMPLE.match(text)):
            private = bool(_SECRECY.search(f"{line.heading}. {lead_in} {text}"))
            if statements and _SECRECY.search(text) and _POINTS_BACK.search(text):
                statements[-1] = replace(statements[-1], private=True)
            items = tuple(_items(lines, index)) if text is texts[-1] and text.endswith(":") else ()
            statements.append(Statement(text, line.heading, lead_in, items, private))
    return statements


def _unspliced(sentence: str) -> list[str]:
    """A run-on sentence, cut at the commas where a new statement starts."""
    if len(sentence.split()) <= RUN_ON_WORDS or re.match(r"(?:If|When)\b", sentence):
        return [sentence]
    parts: list[str] = []
    for part in sentence.split(", "):
        if parts and (len(part.split()) < 5 or _CONTINUES.match(part) or re.match(r"(?:if|when)\b[^,]*$", parts[-1])):
            parts[-1] += f", {part}"
        else:
            parts.append(part)
    return parts


def _items(lines: list[_Line], index: int) -> Iterator[str]:
    for at in range(index + 1, len(lines)):
        if lines[at].depth <= lines[index].depth or lines[at].heading != lines[index].heading:
            return
        if lines[at].depth == lines[index + 1].depth:
            yield lines[at].text


def _lines(prompt: str) -> Iterator[_Line]:
    heading, columns = "", list[str]()
    pending: _Line | None = None
    for raw in re.sub(r"(?s)```.*?```|<!--.*?-->", "", prompt).split("\n"):
        bullet, title = _BULLET.match(raw), _HEADING.fullmatch(raw.strip())
        text = _unmarked(raw[bullet.end() if bullet else 0 :])
        is_row, is_blank = text.startswith("|"), _RULER.fullmatch(raw.strip()) is not None
        if pending and not (bullet or title or is_row or is_blank) and _is_wrapped(pending.text, text):
            pending.text += f" {text}"
            continue
        if pending:
            yield pending
        pending = None
        if title:
            heading, columns = _unmarked(next(filter(None, title.groups()))).replace("_", " "), []
        elif is_row and not is_blank:
            first, *cells = (cell.strip() for cell in text.strip("|").split("|"))
            yield from (
                _Line(f"{name} for {first}: {cell}", heading, 1)
                for name, cell in zip(columns, cells, strict=False)
                if cell
            )
            columns = columns or cells
        elif not raw.strip():
            columns = []
        elif text and not is_blank:
            pending = _Line(text, heading, len(bullet[1].expandtabs()) + 1 if bullet else 0)
    if pending:
        yield pending


def _is_wrapped(line: str, following: str) -> bool:
    starts_a_label = re.match(r"[A-Z][\w ]{0,30}:", following)
    return not line.endswith((".", "!", "?", ":")) and (
        following[:1].islower() or (len(line) > 60 and not starts_a_label)
    )


def _unmarked(text: str) -> str:
    text = re.sub(r"\[([^\]]{1,200})\]\((https?://[^)\s]{1,500})\)", r"\1 (\2)", text)
    text = re.sub(r"""<(\w+) [^<>]*?=["']([^"'<>]{1,60})["'][^<>]*>""", r"\2 \1: ", text)  # <plan name="Free">
    return " ".join(re.sub(r"\*+|`|__|^\s*>|</?[a-z_]+>", "", text).replace("’", "'").split())
