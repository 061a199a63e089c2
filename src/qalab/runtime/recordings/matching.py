"""Says when two requests are the same, and how they differ when they are not."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from os.path import commonprefix
from typing import Any

from msgspec import Struct

from qalab.core.codec import digest, encode
from qalab.runtime.recordings.texts import with_texts

_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?"
    r"|Nov(?:ember)?|Dec(?:ember)?)"
)
_WEEKDAY = r"(?:(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?)"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_NUMERIC_DATE = r"(?<!\d)(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})(?!\d)"
_WORDED_DATE = rf"\b(?:{_MONTH}\.? {{1,2}}{_DAY}|{_DAY} {_MONTH}\.?),? \d{{4}}\b"
_HEX = "[0-9a-fA-F]"
KINDS = {
    "dates": (
        _NUMERIC_DATE,
        _WORDED_DATE,
        rf"\b{_WEEKDAY}(?=,? (?:{_NUMERIC_DATE}|{_WORDED_DATE}))|(?:(?<=\d{{4}} \()|(?<=\d\d \()){_WEEKDAY}(?=\))",
        r"(?<![\d:])\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm]\b)?(?!\d)",
    ),
    "ids": (
        rf"(?<![^\W_]){_HEX}{{8}}(?:-{_HEX}{{4}}){{3}}-{_HEX}{{12}}(?![^\W_])",
        rf"(?<![^\W_]){_HEX}{{16,}}(?![^\W_])",
        r"(?<![^\W_])(?=[A-Za-z]*\d)[A-Za-z0-9]{20,}(?![^\W_])",
    ),
}
_SET_ASIDE = "<set aside>"
_LABELS = frozenset({"user", "metadata", "prompt_cache_key", "safety_identifier"})
"""Fields of a request that label it for the vendor. No model reads them."""
_HISTORIES = frozenset({"messages", "input", "contents"})
_CALL_IDS = frozenset({"tool_call_id", "tool_use_id", "call_id"})
_BESIDE_AN_ITEM_ID = frozenset({"name", "function", "content", "summary"})
_DATA = frozenset({"args", "parameters", "parametersJsonSchema", "input_schema", "schema"})
_NEW_EACH_TIME = _CALL_IDS | frozenset(
    "id item_id previous_response_id previous_message_id responseId signature thoughtSignature thought_signature "
    "encrypted_content cost_usd cost".split()
)
_NO_PART_OF_AN_ANSWER = frozenset(
    "created created_at completed_at createTime system_fingerprint obfuscation sequence_number timings carried "
    "cache_read cache_write cache_creation cache_read_input_tokens cache_creation_input_tokens prompt_tokens_details "
    "input_tokens_details cachedContentTokenCount cacheTokensDetails".split()
)
_SHOWN = 60


class Matched(Struct, frozen=True):
    """A request as it is compared: its `value` without what may differ, and the texts that were `set_aside`."""

    value: Any
    set_aside: list[str]


class Matcher:
    """The rule by which two requests are the same. Each of `ignored` is `dates`, `ids`, or a regular expression."""

    def __init__(self, ignored: Iterable[str] = ()) -> None:
        self.ignored = tuple(dict.fromkeys(ignored))
        self._patterns = [re.compile(pattern) for each in self.ignored for pattern in KINDS.get(each, (each,))]

    def matched(self, request: dict[str, Any]) -> Matched:
        numbers: dict[str, str] = {}
        value = {
            key: _numbered(item, numbers) if key in _HISTORIES else item
            for key, item in request.items()
            if key not in _LABELS
        }
        set_aside: list[str] = []
        return Matched(self._without_ignored(value, set_aside), set_aside)

    def gist(self, request: dict[str, Any], answer: Any) -> str:
        """The same for two calls that differ only in what a vendor makes anew each time, such as ids."""
        return digest([_lasting(self.matched(request).value), self._without_ignored(_lasting(answer), [])])

    def _without_ignored(self, value: Any, found: list[str]) -> Any:
        if not self._patterns:
            return value
        # In the order of the keys' names, so that two requests that are the same list theirs alike.
        return with_texts(_sorted(value), lambda text: self._in_text(text, found))

    def _in_text(self, text: str, found: list[str]) -> str:
        spans = (each.span(each.lastindex or 0) for pattern in self._patterns for each in pattern.finditer(text))
        parts, reached = [], 0
        for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
            if reached <= start < end:
                parts += [text[reached:start], _SET_ASIDE]
                found.append(text[start:end])
                reached = end
        return "".join(parts) + text[reached:]


def _sorted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _sorted(value[key]) for key in sorted(value)}
    return [*map(_sorted, value)] if isinstance(value, list) else value


def _is_data(holder: dict[str, Any], key: str) -> bool:
    """A tool's arguments, result or schema, where `id` is the user's own word."""
    return key in _DATA or (key in ("input", "response") and "name" in holder)


def _within(holder: dict[str, Any], key: str, change: Callable[[Any], Any]) -> Any:
    return holder[key] if _is_data(holder, key) else change(holder[key])


def _numbered(value: Any, numbers: dict[str, str]) -> Any:
    """With the ids of tool calls counted from 1. Some clients make these up, and they only tie a result to its call."""
    if isinstance(value, list):
        return [_numbered(item, numbers) for item in value]
    if not isinstance(value, dict):
        return value
    changed = {}
    for key, item in value.items():
        if not isinstance(item, str):
            changed[key] = _within(value, key, lambda inner: _numbered(inner, numbers))
        elif key in _CALL_IDS or (key == "id" and not _BESIDE_AN_ITEM_ID.isdisjoint(value)):
            changed[key] = numbers.setdefault(item, f"<id {len(numbers) + 1}>")
        else:
            changed[key] = item
    return changed


def _lasting(value: Any) -> Any:
    if not isinstance(value, dict):
        return [*map(_lasting, value)] if isinstance(value, list) else value
    return {
        key: item is None if key in _NEW_EACH_TIME else _within(value, key, _lasting)
        for key, item in value.items()
        if key not in _NO_PART_OF_AN_ANSWER and key not in _LABELS
    }


def difference(asked: Any, recorded: Sequence[Any]) -> tuple[int, str]:
    """Which of the recorded values is nearest to the one asked, and in words how it differs."""
    found = [list(_differences(each, asked, "")) for each in recorded]
    nearest = min(range(len(found)), key=lambda index: sum(weight for weight, _ in found[index]))
    first, *others = (words for _, words in found[nearest] or [(0, "its values' types differ")])
    more = f" (and {len(others)} more {'difference' if len(others) == 1 else 'differences'})" if others else ""
    return nearest, first + more


def _differences(then: Any, now: Any, place: str) -> Iterator[tuple[int, str]]:
    """Each with its size in characters."""
    if then == now:
        return
    if isinstance(then, list) and isinstance(now, list):
        then, now = ({f"[{index}]": item for index, item in enumerate(each)} for each in (then, now))
    if isinstance(then, dict) and isinstance(now, dict):
        for key in then | now:
            inner = f"{place}{key}" if key.startswith("[") or not place else f"{place}.{key}"
            if key in then and key in now:
                yield from _differences(then[key], now[key], inner)
            else:
                text = encode(now.get(key, then.get(key)))
                yield len(text), f"{inner} is {'new' if key in now else 'gone'}: {_excerpt(text, 0)}"
        return
    old, new = encode(then), encode(now)
    start = len(commonprefix([old, new]))  # noqa: RUF071 - of texts, not paths.
    end = len(commonprefix([old[start:][::-1], new[start:][::-1]]))  # noqa: RUF071
    size = len(old) + len(new) - 2 * (start + end)
    yield size, f"{place} was {_excerpt(old, start)} and is now {_excerpt(new, start)}"


def _excerpt(text: str, place: int) -> str:
    start = 0 if place < _SHOWN // 2 else place - _SHOWN // 3
    return ("…" if start else "") + text[start : start + _SHOWN] + ("…" if len(text) > start + _SHOWN else "")
