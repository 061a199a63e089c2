"""What an HTTP error status means."""

from __future__ import annotations

import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

from qalab.core.errors import Cause, Fault
from qalab.core.json_data import as_json, dig
from qalab.core.patterns import lazy_pattern

MAX_DETAIL = 300
_SPENT = lazy_pattern(r"insufficient_quota|per[ _-]?day|daily|credit balance", re.IGNORECASE)


def status_fault(status: int, body: str, headers: Mapping[str, str]) -> Fault:
    """`body` must be redacted already: shortening it could otherwise leave half a key."""
    if status in (401, 403):
        cause = Cause.BAD_KEY
    elif status == 402 or (status == 429 and _SPENT.search(body)):
        cause = Cause.QUOTA_SPENT
    elif status == 429:
        cause = Cause.RATE_LIMITED
    elif status >= 500 or status in (408, 409):
        cause = Cause.PROVIDER_ERROR
    else:
        cause = Cause.BAD_REQUEST
    detail = f"HTTP {status}: {' '.join(_in_words(body).split())[:MAX_DETAIL]}".removesuffix(": ")
    return Fault(cause, detail, _retry_after(headers.get("Retry-After", "")))


def _in_words(body: str) -> str:
    """The sentence in a JSON error, with its code and the parameter at fault. Any other body stays as it is."""
    document = as_json(body)
    document = dig(document, 0) or document  # Gemini's streams wrap it in a list.
    error = dig(document, "error") or document
    places = (dig(error, "message"), dig(document, "message"), dig(document, "error_description"), error)
    sentence = next((each for each in (*places, dig(document, "detail")) if isinstance(each, str) and each), None)
    if sentence is None:
        return body
    if isinstance(relayed := dig(error, "metadata", "raw"), str):  # OpenRouter's upstream provider.
        return f"{sentence}: {_in_words(relayed)}"
    labels = (dig(error, "code") or dig(error, "type"), dig(error, "param"), error)
    added = ", ".join(each for each in labels if isinstance(each, str) and each not in sentence)
    return f"{sentence.removesuffix('.')} ({added})" if added else sentence


def _retry_after(value: str) -> float | None:
    """The header holds seconds or an HTTP date."""
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    try:
        return max(parsedate_to_datetime(value).timestamp() - time.time(), 0)
    except ValueError:
        return None
