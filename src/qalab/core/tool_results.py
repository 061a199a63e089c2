"""Tells a tool's error from its success."""

from __future__ import annotations

import re

from qalab.core.json_data import as_json

_ERROR_TEXT = re.compile(r"\W*(?:\w*(?:error|exception)\b|fail(?:ed|ure)\b|traceback\b)", re.IGNORECASE)
_BAD_STATUS = {"error", "failed", "failure", "denied", "rejected", "declined", "timeout"}


def succeeded(result: str) -> bool:
    if (value := as_json(result)) is None:
        value = result
    return not (tells_of_failure(value) or (isinstance(value, str) and _ERROR_TEXT.match(value)))


def tells_of_failure(value: object) -> bool:
    """Whether it is a mapping with an error, or a status that says so."""
    if not isinstance(value, dict):
        return False
    flagged = any(value.get(key) for key in ("error", "errors", "is_error", "isError"))
    denied = value.get("ok") is False or value.get("success") is False
    return flagged or denied or str(value.get("status")).lower() in _BAD_STATUS
