"""Takes secrets out of a call. Those that the request holds are numbered, so that a replay can put them back."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from qalab.runtime.redaction import MASK, Redactor


class Masks:
    """The secrets of one request. `request` is it without them."""

    def __init__(self, request: Any, redactor: Redactor) -> None:
        self._as_sent, self._redactor = request, redactor
        self._marks: dict[str, str] = {}
        self.request = _marked(request, redactor.within(request), self._new_mark)

    @property
    def secrets(self) -> dict[str, str]:
        """By their marks."""
        return {mark: secret for secret, mark in self._marks.items()}

    def answer(self, answer: Any) -> Any:
        """It is redacted beside the request, since it may repeat a secret without the name that shows it to be one."""
        redacted = self._redactor.within([self._as_sent, answer] if self._marks else [answer])[-1]
        return _marked(answer, redacted, lambda secret: self._marks.get(secret, MASK))

    def _new_mark(self, secret: str) -> str:
        if secret == MASK or not secret:  # It was redacted before it came here.
            return MASK
        return self._marks.setdefault(secret, f"{MASK[:-1]} {len(self._marks) + 1}]")


def _marked(plain: Any, redacted: Any, mark: Callable[[str], str]) -> Any:
    if plain == redacted:
        return plain
    if isinstance(plain, str):
        return _marked_text(plain, redacted, mark)
    if len(plain) != len(redacted):  # Two keys were secrets.
        return redacted
    if isinstance(plain, dict):
        pairs = zip(plain.items(), redacted.items(), strict=True)
        return {_marked(key, masked, mark): _marked(item, rest, mark) for (key, item), (masked, rest) in pairs}
    return [_marked(*pair, mark) for pair in zip(plain, redacted, strict=True)]


def _marked_text(plain: str, redacted: str, mark: Callable[[str], str]) -> str:
    first, *rest = redacted.split(MASK)
    parts, start = [first], len(first)
    for number, kept in enumerate(rest, 1):
        end = len(plain) - len(kept) if number == len(rest) else plain.find(kept, start + 1)
        if end <= start:
            return redacted
        parts += [mark(plain[start:end]), kept]
        start = end + len(kept)
    return "".join(parts)
