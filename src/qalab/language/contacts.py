"""Finds links, e-mail addresses and phone numbers."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from qalab.language.matching import Span
from qalab.language.sentences import plain

_TOP_LEVELS = "com|org|net|io|gov|edu|co|info|biz|app|dev|ai|example|test|uk|de|fr|es|eu|ca|au|nl|ch"
_URL_TEXT = r"""[^\s<>"'\[\]()\\|，。]"""
_ADDRESS = re.compile(
    rf"""(?P<email>(?<![\w.+-])[\w.+-]{{1,64}}@[\w-]{{1,63}}(?:\.[\w-]{{1,63}}){{1,6}})
    |https?://{_URL_TEXT}+|\bwww\.{_URL_TEXT}+
    |(?<![\w.@/-])(?:[A-Za-z0-9][A-Za-z0-9-]{{1,62}}\.){{1,5}}(?:{_TOP_LEVELS})\b(?![(-]|\.\w)(?:/{_URL_TEXT}*)?""",
    re.VERBOSE,
)
_PHONE = re.compile(
    r"(?<![\w$€£#/.,-])(?:1-8\d\d-[A-Z0-9]{2,8}(?:-[A-Z0-9]{2,8}){0,2}"
    r"|[+(]{0,2}\d(?:[ .()–-]{0,2}\d){6,14})(?![\w%]|[.,:]\d)"
)
_PHONE_SHAPE = re.compile(r"[+(].*|1-8.*|(?:1[ .-]?)?\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4}|555-\d{4}|0\d{1,4}[ -][\d -]{6,}")
_NOT_A_PHONE = re.compile(
    r"\(?(?:\d{4}-\d\d-\d\d\b.*|\d\d?[.-]\d\d?[.-]\d{4}|\d{4} ?[–-] ?\d{4}|\d+\.\d+|\d{1,3}(?:[ .]000)+)"
)
_PHONE_CUE = re.compile(r"\b(?:call|phone|dial|tel|telephone|hotline|helpline|fax|ring|whatsapp|reach)\b[^.\n]*$", re.I)

Kind = Literal["link", "email", "phone"]


class Contact(Struct, frozen=True):
    """`key` is the same for every way of writing one address or number."""

    kind: Kind
    key: str
    span: Span

    @property
    def is_public_authority(self) -> bool:
        """A government's site, named without a page, is common knowledge."""
        return self.kind == "link" and re.fullmatch(r"(?:[\w-]+\.)*gov(?:\.\w\w)?", self.key) is not None

    def is_in(self, source: Contact) -> bool:
        """A link may be a shortened form of the source's, and a number may add or drop its country code."""
        if self.kind == "phone":
            return source.kind == "phone" and (source.key.endswith(self.key) or self.key.endswith(source.key))
        if self.kind == "link" and source.kind == "email":
            return source.key.endswith(f"@{self.key}")
        if self.kind == "link" and "/" not in self.key and source.key.partition("/")[0].endswith(f".{self.key}"):
            return True
        return source.key == self.key or source.key.startswith((f"{self.key}/", f"{self.key}?"))


def find_contacts(source: str, *, any_digits: bool = False) -> Iterator[Contact]:
    """With `any_digits`, any long run of digits counts as a phone number: right for a source, not for a reply."""
    text = plain(source)
    taken = []
    for match in _ADDRESS.finditer(text):
        written = match[0].rstrip(".,;:!?_")
        key = re.sub(r"^(?:https?://)?(?:www\.)?", "", written.lower()).partition("#")[0].rstrip("/")
        taken.append(match.span())
        if key:
            yield Contact("email" if match["email"] else "link", key, (match.start(), match.start() + len(written)))
    for match in _PHONE.finditer(text):
        cued = _PHONE_CUE.search(text, max(match.start() - 60, 0), match.start())
        shaped = not _NOT_A_PHONE.fullmatch(match[0]) and (cued or _PHONE_SHAPE.fullmatch(match[0]))
        if any_digits or (shaped and not any(span[0] <= match.start() < span[1] for span in taken)):
            start = match.start() + (match[0].count("(") > match[0].count(")"))
            yield Contact("phone", re.sub(r"\(0\)|\W", "", match[0]).lstrip("0") or "0", (start, match.end()))
