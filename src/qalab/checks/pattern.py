"""The regular-expression check."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated

import regex
from pydantic import AfterValidator

from qalab.checks.base import BaseCheck
from qalab.config.forms import Filled
from qalab.core.errors import Cause
from qalab.core.subject import Subject
from qalab.core.verdict import PRESENT, Finding, Outcome
from qalab.language.matching import excerpt, normal, original_span

MAX_SECONDS = 1
_END_MARKS = ("$", r"\b", r"\B", r"\Z", r"\z")
MAX_REPEATS = 100_000
_TOKEN = re.compile(r"\\[pPN]\{[^}]*\}|\\.|\[\^?\]?(?:\\.|[^]])*\]|\{(?=[\d,])(\d*),?\d*\}|.", re.DOTALL)


def _check_repeats(pattern: str) -> None:
    """The library writes a counted repeat out in full as it compiles, where no time limit applies."""
    groups, last = [0], 1
    for token in _TOKEN.finditer(pattern):
        if token[0] == "(":
            groups.append(0)
            continue
        if token[1]:
            last *= max(int(token[1]), 1)
        else:
            last = groups.pop() if token[0] == ")" and len(groups) > 1 else 1
        groups[-1] += last
        if token[1] and groups[-1] > MAX_REPEATS:
            raise regex.error(f"its counted repeats come to more than the limit of {MAX_REPEATS:,}")


@lru_cache(maxsize=1024)
def compiled(pattern: str) -> regex.Pattern[str]:
    _check_repeats(pattern)
    # A brace that counts nothing is text, as in Python. The library would read `{e}` or `{s}` as leave to mismatch.
    return regex.compile(_TOKEN.sub(lambda token: r"\{" if token[0] == "{" else token[0], normal(pattern)))


def _compiles(value: str) -> str:
    try:
        compiled(value)
    except (regex.error, RecursionError) as error:
        raise ValueError(f"not a valid pattern: {error}") from None
    return value


Pattern = Annotated[Filled, AfterValidator(_compiles)]


class Regex(BaseCheck):
    """The pattern, in Python's syntax, matches somewhere in the reply."""

    value: Pattern

    def targets(self) -> Sequence[str | None]:
        return (self.value,)

    async def assess(self, subject: Subject) -> Finding:
        reply = subject.reply
        try:
            match = compiled(self.value).search(normal(reply.text), timeout=MAX_SECONDS)
        except TimeoutError:
            return Finding.inconclusive(Cause.CHECK_ERROR, f"the pattern ran past its limit of {MAX_SECONDS} s")
        if match is None:
            return Finding(Outcome.FAIL, f"the reply does not match {excerpt(self.value)}")
        # `$` and `\b` match at the end of a cut-off reply, and a negative lookahead sees only what arrived.
        depends_on_the_rest = "(?!" in self.value or (
            match.end() >= len(match.string.rstrip()) and any(mark in self.value for mark in _END_MARKS)
        )
        evidence = (reply.cite(*original_span(reply.text, match.span())),)
        reason = f"the reply matches {excerpt(self.value)}"
        return Finding(Outcome.PASS, reason, evidence, assumes=None if depends_on_the_rest else PRESENT)
