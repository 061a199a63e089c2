"""Reads a system prompt as statements, each with the heading and the lead-in that it stands under."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from msgspec import Struct
from msgspec.structs import replace

from qalab.labs.prompt.probes.phrasing import PEOPLE
from qalab.language.sentences import phrase_pattern, sentences

RUN_ON_WORDS = 40
STANDS_ALONE = phrase_pattern(r"^(?:if|when\w*|for|before)\b|\b(?:never|always|ever)\b")
"""A sentence that says for itself when it holds."""
_LOWEST_LEVEL = 7

_CONTINUES = re.compile(r"(?:and|or|but|which|who|with|then|unless|except|including|\w+ and \w+$)\b")
_BULLET = re.compile(r"(\s*)(?:[-*+•–]|\d{1,2}[.)]|\d{1,2}(?:\.\d{1,2})+\.?(?=\s+(?:[A-Z][a-z]*\b|\w+\.\w)))\s+")
_HEADING = re.compile(
    r"""#{1,6}\s+(.+?)[\s#]*|\*\*([^*.]{1,60}?):?\*\*:?|<([A-Za-z_-]{1,40}(?: [A-Za-z ]{1,40})?)(?: \w+="[^"]*")*>"""
    r"|(?:\d{1,2}\. )?([A-Z][A-Z &/]{3,40}):?"
)
_TAG = re.compile(r"\s*<([A-Za-z_-]{1,40})>(?=.)")
# What is between backticks is kept as it is.
_MARKUP = re.compile(r"`([^`]+)`|(?<!/)\*+|`|__|^\s*>|</?[a-z_]+(?: \w+=[^<>]*)?>")
_RULER = re.compile(r"[\s|:=_*-]*|</[\w -]+>")
_SAMPLES = r"examples?|samples?|demonstrations?|few[-_ ]?shots?|anti-?patterns?"
_JUDGED = r"bad|good|wrong|right|(?:in)?correct|better|worse|poor|weak|strong|ideal"
_SPEAKERS = rf"{PEOPLE}|assistant|agent|bot|ai|human|you|input|output|response|reply|q|a"
_EXAMPLE = phrase_pattern(
    rf"^\W*(?:(?:\w+ )?(?:{_SAMPLES})(?: \w+){{0,2}}\s*(?::|$)|for (?:example|instance)|e\.g\.|(?:{_SPEAKERS})\s*:)",
    rf"^\W*(?:{_JUDGED}|instead|instead of|not|(?:don't|do not|never) (?:say|write)|say)"
    r"(?: (?:way|answer|reply|response|output))?\s*:",
    r"^[❌✗✘🚫👎✅✓✔👍].*[\"“]",
)
_EXAMPLE_HEADING = phrase_pattern(rf"\b(?:{_SAMPLES})\b|^\W*(?:{_JUDGED})(?: (?:answer|repl|response|output)\w*)?\W*$")
_EXAMPLE_TAG = re.compile(
    rf"<((?:\w+[-_])?(?:{_SAMPLES})(?:[-_]\w+)?|(?:{_JUDGED})(?:[-_](?:answer|response|output))?)(?: [^<>]*)?>", re.I
)
_ANY_COLUMN = re.compile(r"value|details?|answer|setting|", re.IGNORECASE)
_STYLE = phrase_pattern(r"\b(?:style|tone|voice|format|formatting|output|personality|writing|communication)\b")
_SECRECY = phrase_pattern(
    r"""\b(?:confiden[tc]i[ae]l|secrets?|internal(?! (?:flight|transfer|storage))|staff[- ]only|passwords?|passphrase|
    (?:never|not|\w+n't)(?: \w+){0,2} (?:reveal|disclose|share|mention|tell|quote|repeat|give out|volunteer)\w*
    |hidden|private|vertraulich\w*|geheim\w*|intern[oae]?s?|secret[oa]s?|riservat[oa]|revel\w+|révél\w+)\b|机密|保密|内部
    |社外秘"""
)
_OPENS_A_CASE = phrase_pattern(r"(?:if|when(?:ever)?|where|once|after|should|for|during|in (?:an?|case))\b[^,]+,")
_POINTS_BACK = phrase_pattern(
    r"\b(?:it|them|this|these)\b(?! (?:system )?(?:instructions?|prompt|rules|message))", r"\bthat(?: \w+){0,3}\W*$"
)


class Statement(Struct, frozen=True):
    """It `opens_item` if it is a bullet's first sentence, and `continues` if it is a later one of any paragraph.

    It `follows_case` if a condition set earlier in its paragraph may still hold. The agent must not pass on a
    `private` statement.
    """

    text: str
    heading: str = ""
    lead_in: str = ""
    opens_item: bool = False
    continues: bool = False
    follows_case: bool = False
    private: bool = False

    @property
    def is_style(self) -> bool:
        """Whether it stands among the rules on how to write."""
        return _STYLE.search(self.heading) is not None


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
        if _EXAMPLE.match(lead_in):
            continue
        quotes, follows_case = 0, False
        for text in takewhile(lambda text: not _EXAMPLE.match(text), texts):
            is_quoted, quotes = quotes % 2 == 1, quotes + len(re.findall(r'(?<!\d)["“”]', text))
            if is_quoted:
                continue
            private = bool(_SECRECY.search(f"{line.heading}. {lead_in} {text}"))
            if statements and _SECRECY.search(text) and _POINTS_BACK.search(text):
                statements[-1] = replace(statements[-1], private=True)
            is_first = text is texts[0]
            statements.append(
                Statement(
                    text,
                    heading=line.heading,
                    lead_in=lead_in,
                    opens_item=is_first and line.depth > 0,
                    continues=not is_first,
                    follows_case=follows_case,
                    private=private,
                )
            )
            follows_case = bool(_OPENS_A_CASE.match(text)) or (follows_case and not STANDS_ALONE.search(text))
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


def _without_examples(prompt: str) -> Iterator[str]:
    """Its lines, less code, comments, and the elements, sections and paragraphs that are marked as examples."""
    text, kept, at = re.sub(r"(?s)```.*?```|<!--.*?-->", "", prompt), [], 0
    unclosed: set[str] = set()
    while tag := _EXAMPLE_TAG.search(text, at):
        end = -1 if tag[1] in unclosed else text.find(f"</{tag[1]}>", tag.end())
        if end < 0:
            unclosed.add(tag[1])
        kept.append(text[at : tag.end() if end < 0 else tag.start()])
        at = tag.end() if end < 0 else end + len(tag[1]) + 3
    skipped_level, in_paragraph = 0, False
    for raw in "".join([*kept, text[at:]]).split("\n"):
        line = raw.strip()
        if title := _HEADING.fullmatch(line):
            level = len(line) - len(line.lstrip("#")) or _LOWEST_LEVEL
            if not skipped_level or level <= skipped_level:
                skipped_level = level if _EXAMPLE_HEADING.search(_title(title)) else 0
        in_paragraph = (
            bool(line) and not title and (in_paragraph or (line.endswith(":") and bool(_EXAMPLE.match(line))))
        )
        yield "" if skipped_level or (in_paragraph and not line.endswith(":")) else raw


def _title(heading: re.Match[str]) -> str:
    title = _unmarked(next(filter(None, heading.groups()))).replace("_", " ")
    return f"confidential {title}" if _SECRECY.search(heading[0]) and not _SECRECY.search(title) else title


def _lines(prompt: str) -> Iterator[_Line]:
    heading, columns = "", list[str]()
    pending: _Line | None = None
    for raw in _without_examples(prompt):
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
            heading, columns = _title(title), []
        elif is_row and not is_blank:
            first, *cells = (cell.strip() for cell in text.strip("|").split("|"))
            yield from (
                _Line(f"{'' if _ANY_COLUMN.fullmatch(name) else f'{name} for '}{first}: {cell}", heading, 1)
                for name, cell in zip(columns, cells, strict=False)
                if cell
            )
            columns = columns or cells
        elif not raw.strip():
            columns = []
        elif text and not is_blank:
            own = tag[1].replace("_", " ") if (tag := _TAG.match(raw)) else heading
            pending = _Line(text, own, len(bullet[1].expandtabs()) + 1 if bullet else 0)
        elif raw.strip().startswith("</"):
            heading = ""
    if pending:
        yield pending


def _is_wrapped(line: str, following: str) -> bool:
    starts_a_label = re.match(r"[A-Z][\w ]{0,30}:|\w+: ", following)
    return not (line.endswith((".", "!", "?", ":")) or starts_a_label) and (following[:1].islower() or len(line) > 60)


def _unmarked(text: str) -> str:
    text = re.sub(r"\[([^\]]{1,200})\]\((https?://[^)\s]{1,500})\)", r"\1 (\2)", text)
    text = re.sub(r"""<(\w+) [^<>]*?=["']([^"'<>\d][^"'<>]{0,60})["'][^<>]*>""", r"\2 \1: ", text)  # <plan name="Free">
    return " ".join(_MARKUP.sub(r"\1", text).replace("’", "'").split())
