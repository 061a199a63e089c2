"""Why a test file is not Python, and what of it can be saved."""

from __future__ import annotations

import re

from qalab.labs.testgen.pycode.measurement import Flaw, Mode
from qalab.labs.testgen.pycode.source import parse

MAX_REPAIRS = 50
_FENCED = re.compile(r"^ *```[\w ]*\n(.*?)(?:^ *```|\Z)", re.MULTILINE | re.DOTALL)
_SENTENCE = re.compile(r"[-*>\d. ]*[^\W\d_][\w'’]*[,!:]?(?: [^\s=]+){2,}|(?:Sure|Certainly|Explanation|Note)\b[^=(]*")
_STATEMENT = re.compile(r"\s|(?:def|async|class|import|from|for|while|if|elif|with|assert|return|raise|except)\b")
_LEFT_OPEN = ("was never closed", "unterminated triple-quoted", "unexpected EOF")


def syntax_flaws(code: str) -> list[Flaw]:
    """None for a file that parses and holds a statement."""
    if not (error := _error(code)):
        return [] if parse(code).body else [Flaw(Mode.EMPTY, "the file holds no code")]
    flaws = []
    if (bare := _without_prose(code)) != code:
        flaws.append(Flaw(Mode.PROSE, "the file holds prose or a Markdown fence"))
    if error := _error(bare):
        where = f"line {error.lineno}: {error.msg}" if error.lineno else error.msg
        is_cut = _stops_short(bare, error)
        flaws.append(Flaw(Mode.TRUNCATED, f"it is cut off ({where})") if is_cut else Flaw(Mode.MALFORMED, where))
    return flaws


def salvaged(code: str) -> str:
    """The file less its prose, and less each top-level statement that does not parse."""
    code = _without_prose(code) if _error(code) else code
    for _ in range(MAX_REPAIRS):
        if not (error := _error(code)):
            return code
        lines = code.split("\n")
        at = min(error.lineno or 1, len(lines)) - 1
        starts = [n for n, line in enumerate(lines) if re.match(r"[\w@]", line) and not (n and lines[n - 1][:1] == "@")]
        start = max((n for n in starts if n <= at), default=0)
        code = "\n".join(lines[:start] + lines[min((n for n in starts if n > at), default=len(lines)) :])
    return ""


def _error(code: str) -> SyntaxError | None:
    try:
        parse(code)
    except SyntaxError as error:
        return error
    return None


def _without_prose(code: str) -> str:
    """Prose becomes blank lines, so that the others keep their numbers."""
    if blocks := list(_FENCED.finditer(code)):
        kept, end = "", 0
        for block in blocks:
            kept, end = kept + "\n" * code.count("\n", end, block.start(1)) + block[1], block.end(1)
        return kept
    lines = code.split("\n")
    for _ in range(MAX_REPAIRS):
        at = (error.lineno or 0) - 1 if (error := _error("\n".join(lines))) else -1
        if not 0 <= at < len(lines) or _STATEMENT.match(text := lines[at].strip()) or not _SENTENCE.fullmatch(text):
            break
        lines[at] = ""
    return "\n".join(lines)


def _stops_short(code: str, error: SyntaxError) -> bool:
    """The fault is in the last statement, and more text could mend it."""
    lines = code.rstrip().split("\n")
    after = lines[error.lineno or 0 :]
    if any(phrase in error.msg for phrase in _LEFT_OPEN):
        return "triple" in error.msg or not any(re.match(r"\s*(?:def|class|assert) ", line) for line in after)
    if "unmatched" in error.msg or "does not match" in error.msg:
        return False
    return not after and ((error.offset or 0) >= len(lines[-1]) or error.msg.startswith(("unterminated", "expected")))
