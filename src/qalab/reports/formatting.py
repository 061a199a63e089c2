"""An agent's Markdown and JSON as a page shows them, and the words in which two replies differ."""

from __future__ import annotations

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import cache
from typing import TYPE_CHECKING

import msgspec
from markupsafe import Markup

from qalab.reports.excerpts import Piece

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

MAX_FORMATTED = 30_000
ON_ONE_LINE = 100
"""Characters of JSON that read best as they are."""
MAX_COMPARED = 3_000
"""Words and spaces of a reply. Longer ones are compared by lines, since the time grows with the square."""
# Noncharacters, which carry the marks and literal stars through the parser.
_OPEN, _CLOSE, _STAR = "\ufdd0", "\ufdd1", "\ufdd2"
_WITHIN_A_WORD = f"(?<=[0-9A-Za-z){_CLOSE}])\\*+(?={_OPEN}?[0-9A-Za-z($])"
"""Such stars are no emphasis, which would show 2*3*4 as 234."""


@cache
def markdown_reader() -> MarkdownIt:
    """No HTML, and no link or image: those would hide an address that the agent chose, or fetch it."""
    from markdown_it import MarkdownIt

    hidden = ["link", "image", "autolink", "reference", "entity"]
    return MarkdownIt("js-default", {"breaks": True}).disable(hidden)


def formatted(pieces: Sequence[Piece], *, is_prose: bool) -> Markup | None:
    """None where it would look the same, or where it is cut."""
    text = "".join(part for _, part in pieces)
    if len(text) > MAX_FORMATTED or re.search(f"[{_OPEN}-{_STAR}]", text) or any(kind == "gap" for kind, _ in pieces):
        return None
    marked = "".join(f"{_OPEN}{part}{_CLOSE}" if kind == "mark" else part for kind, part in pieces)
    if text.lstrip().startswith(("{", "[")) and _indented(text):
        # A mark outside a string is no JSON, and the mark matters more than the layout.
        indented = _indented(marked) if len(text) > ON_ONE_LINE else None
        return _with_marks(Markup("<pre>{}</pre>").format(indented)) if indented else None
    if not is_prose:
        return None
    with_literal_stars = re.sub(_WITHIN_A_WORD, lambda found: _STAR * len(found[0]), marked)
    drawn = markdown_reader().render(with_literal_stars).replace(_STAR, "*")
    # The page's policy admits no inline style, which is how a table's columns are aligned.
    drawn = re.sub(r'(<t[hd]) style="[^"]*"', r"\1", drawn)
    # A code block's language is an attribute, where a mark would be lost.
    drawn = re.sub(r'<code class="[^"]*"', "<code", drawn)
    is_plain = set(re.findall(r"<(\w+)", drawn)) <= {"p", "br"}
    has_all_marks = all(drawn.count(sign) == marked.count(sign) for sign in (_OPEN, _CLOSE))
    return _with_marks(drawn) if has_all_marks and not is_plain else None


def _indented(text: str) -> str | None:
    try:
        return msgspec.json.format(text, indent=2)
    except (msgspec.DecodeError, RecursionError):
        return None


def _with_marks(markup: str) -> Markup:
    """A mark may run across elements, so each stretch of text within it is marked by itself."""

    def mark(found: re.Match[str]) -> str:
        parts = re.split(r"(<[^>]*>)", found[1])
        return "".join(part if part.startswith("<") or not part.strip() else f"<mark>{part}</mark>" for part in parts)

    return Markup(re.sub(f"{_OPEN}(.*?){_CLOSE}", mark, markup, flags=re.DOTALL))


def differences(before: str, after: str) -> tuple[list[tuple[bool, str]], list[tuple[bool, str]]]:
    """Each text in stretches, and whether the other lacks the stretch."""
    old, new = (re.findall(r"\w+\s*|\W\s*", text) for text in (before, after))
    if max(len(old), len(new)) > MAX_COMPARED:
        old, new = (text.splitlines(keepends=True) for text in (before, after))
    changes = SequenceMatcher(None, [each.strip() for each in old], [each.strip() for each in new]).get_opcodes()
    return (
        [(tag != "equal", "".join(old[start:stop])) for tag, start, stop, _, _ in changes if stop > start],
        [(tag != "equal", "".join(new[start:stop])) for tag, _, _, start, stop in changes if stop > start],
    )
