"""Reads what a shell, a database or the like was told to do."""

from __future__ import annotations

import re

from qalab.core.tool_names import name_words
from qalab.language.verbs import KINDS_OF, LOOKING, MOSTLY_NOUNS, root

_MAX_LINE = 2000
_QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"")
_NEXT = re.compile(r"&&|\|\|?|[;\n]|\$\(|\b(?:xargs|sudo|do|then)\s|\s-exec\s")
_WORD = re.compile(r"(?<![\w/.=-])(?:\./)?((?:--)?[A-Za-z][A-Za-z_-]*)(?![\w/=])")
_FUNCTION = re.compile(r"\b(\w+)\(")
_WRITES = re.compile(r"(?<![\d&=-])>(?!\s?/dev/null|[&=])|<<|\bsed\s+-i|\s-delete\b|\s--(?:fix|write|in-place)")
# Standard programs and SQL statements that only read. Those of other programs are told by their verbs.
_READERS = frozenset(
    """awk cat cd cut date df diff done du echo file for free head id jq less printf ps pwd rg sed sleep sort stat tail
    top tr tree uname uniq wc which whoami select explain""".split()
)
_READING_WORDS = frozenset("log logs diff df ps top plan watch lint".split())
_WRITERS = frozenset(
    """rm mv cp mkdir rmdir touch ln chmod chown kill tee branch checkout tag commit push drop alter truncate vacuum
    reindex""".split()
)


def command_words(line: str) -> list[list[str]]:
    """The first bare words of each command in a line: `git`, `push` and `origin`."""
    commands = _NEXT.split(_QUOTED.sub("", line[:_MAX_LINE]))
    return [found for command in commands if (found := [word.lower() for word in _WORD.findall(command)[:4]])]


def line_changes(line: str) -> bool | None:
    """Whether one of its commands changes something; None if that is not known of each."""
    commands = command_words(line)
    found = set(map(_changes, commands))
    is_query = all(words[0] in ("select", "explain") for words in commands)
    if True in found or (not is_query and _WRITES.search(_QUOTED.sub("", line[:_MAX_LINE]))):
        return True
    # A query may call a function that does anything.
    calls_a_change = any(word in KINDS_OF for name in _FUNCTION.findall(line[:_MAX_LINE]) for word in name_words(name))
    return False if found == {False} and len(line) <= _MAX_LINE and not calls_a_change else None


def _changes(words: list[str]) -> bool | None:
    """The first word that says either decides."""
    if words[0] in _READERS:
        return False
    for word, is_flag in ((part, each[0] == "-") for each in words for part in re.split("[_-]", each)):
        is_test = word.endswith("test") and word != "latest" and ("run" in words or word in " ".join(words[:2]))
        if is_test or word in _READING_WORDS or root(word) in LOOKING:
            return False
        if not is_flag and (word in _WRITERS or (word in KINDS_OF and word not in MOSTLY_NOUNS)):
            return True
    return None
