"""Finds links, e-mail addresses and phone numbers."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from qalab.language.matching import Span
from qalab.language.sentences import plain

if TYPE_CHECKING:
    from linkify_it import LinkifyIt

_RESERVED_TOP_LEVELS = ("example", "test", "invalid")
# Under these a bare name is a site's. Under the others it may as well be `setup.py` or `user.name`.
_PLAINLY_SITES = frozenset("com org net io gov edu co biz example uk de fr es eu ca au nl ch".split())
_FILE_ENDINGS = frozenset("py md sh rs pl pm ps cc so tf ml mk zip mov java id name".split())
_SITE_CUE = re.compile(
    r"(?:\b(?:at|visit|to|on|via|see|try|or|site|website|link)(?: is)?:?\s{1,4}|\]\()$", re.IGNORECASE
)
# The libraries are slow on long texts, so each reads only the pieces that could hold what it finds.
_PIECE = re.compile(r"""[^\s<>"\[\]\\|，。]+""")
_MAX_ADDRESS = 2048
_DOTTED = re.compile(r"[.:](?:(?<=[^\W_]\.)[^\W\d_]{2}|(?<=:)//)")
# A pattern that opens with a class of characters is much quicker to look for than one that opens by looking back.
_DIGITS = re.compile(
    r"[+(\d](?<![\w$€£#/.,-].)(?:(?<=1)-8\d\d-[A-Z0-9]{2,8}(?:-[A-Z0-9]{2,8}){0,2}"
    r"|(?:(?<=\d)|(?<=[+(])[+(]?\d)(?:[ .()–-]{0,2}\d){6,14})(?!(?!http)[\w%]|[.,:]\d)"
)
_NOT_A_PHONE = re.compile(
    r"\(?(?:\d{4}-\d\d-\d\d\b.*|\d\d?[.-]\d\d?[.-]\d{4}|\d{4} ?[–-] ?\d{4}|\d+\.\d+|\d{1,3}(?:[ .]000)+)"
)
_PHONE_CUE = re.compile(
    r"\b(?:call|phone|dial|tel|telephone|hotline|helpline|fax|ring|whatsapp|reach)\b(?:(?!\bid\b)[^.\n]){0,30}$", re.I
)
_REGIONS = ("US", "GB", "DE", "FR", "AU", "IN", "JP")
"""Whose ways of writing a number without its country code are tried."""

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


class ContactBook:
    """The contacts of the sources. A link may be shortened, and a number may add or drop its country code."""

    def __init__(self, contacts: Iterable[Contact] = ()) -> None:
        self._keys: set[str] = set()
        self._numbers: set[str] = set()
        self.update(contacts)

    def update(self, contacts: Iterable[Contact]) -> None:
        for contact in contacts:
            key = contact.key
            if contact.kind == "phone":
                self._numbers.add(key)
                self._keys.update(_endings(key))
                continue
            host = re.split("[/?]", key)[0].rpartition("@")[2]
            self._keys.update(host.split(".", parts)[-1] for parts in range(host.count(".")))
            self._keys.update([key, *(key[: mark.start()] for mark in re.finditer("[/?]", key))])

    def __contains__(self, contact: Contact) -> bool:
        return contact.key in self._keys or (
            contact.kind == "phone" and not self._numbers.isdisjoint(_endings(contact.key))
        )


def _endings(number: str) -> list[str]:
    return [number[start:] for start in range(max(len(number) - 6, 1))]


def find_contacts(source: str, *, any_digits: bool = False) -> Iterator[Contact]:
    """With `any_digits`, whatever could be a link or a phone number is one: right for a source, not for a reply."""
    text = plain(source)
    addresses = list(_addresses(text, any_digits)) if _DOTTED.search(text) else []
    yield from addresses
    starts = [address.span[0] for address in addresses]
    for match in _DIGITS.finditer(text):
        before = bisect_right(starts, match.start())
        in_address = before and match.start() < addresses[before - 1].span[1]
        if any_digits or (not in_address and _is_phone(text, match)):
            start = match.start() + (match[0].count("(") > match[0].count(")"))
            yield Contact("phone", re.sub(r"\(0\)|\W", "", match[0]).lstrip("0") or "0", (start, match.end()))


@cache
def _link_finder() -> LinkifyIt:
    from linkify_it import LinkifyIt
    from linkify_it.tlds import TLDS

    return LinkifyIt(options={"fuzzy_link": True, "fuzzy_email": True}).tlds([*TLDS, *_RESERVED_TOP_LEVELS])


def _addresses(text: str, any_name: bool) -> Iterator[Contact]:
    for piece in _PIECE.finditer(text):
        if "." not in piece[0] and "://" not in piece[0]:
            continue
        found = _link_finder().match(piece[0][:_MAX_ADDRESS].replace("'", " ")) if _DOTTED.search(piece[0]) else None
        for link in found or ():
            start, written = piece.start() + link.index, link.raw.rstrip(".,;:!?_")
            key = re.sub(r"^(?:https?://|mailto:)?(?:www\.)?", "", written.lower()).partition("#")[0].rstrip("/")
            if key and (link.schema or any_name or _names_a_site(text, start, written)):
                yield Contact("email" if link.schema == "mailto:" else "link", key, (start, start + len(written)))


def _names_a_site(text: str, start: int, written: str) -> bool:
    host, _, path = written.partition("/")
    ending = host.rpartition(".")[2]
    if not ending.islower() or text.startswith("(", start + len(written)):  # A missing space, or a method's call.
        return False
    if ending in _PLAINLY_SITES or path or host.startswith("www."):
        return True
    return ending not in _FILE_ENDINGS and _SITE_CUE.search(text, max(start - 20, 0), start) is not None


def _is_phone(text: str, match: re.Match[str]) -> bool:
    """A possible number that is called one, has a country code, or is grouped as its country groups them."""
    written = match[0].lstrip("(") if ")" not in match[0] else match[0]
    if _NOT_A_PHONE.fullmatch(written):
        return False
    is_cued = _PHONE_CUE.search(text, max(match.start() - 45, 0), match.start()) is not None
    if written.strip("()").isdigit() and not is_cued:
        return False
    import phonenumbers

    groups = re.findall(r"\d+", written)
    for region in _REGIONS:
        try:
            number = phonenumbers.parse(written, region)
        except phonenumbers.NumberParseException:
            continue
        usual = re.findall(r"\d+", phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.NATIONAL))
        is_grouped = groups[-len(usual) :] == usual and (region == "US" or written.lstrip("(").startswith("0"))
        if phonenumbers.is_possible_number(number) and (is_cued or is_grouped or written.startswith(("+", "1-8"))):
            return True
    return False
