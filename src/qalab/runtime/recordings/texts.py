"""Changes the texts within a JSON value."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any


def with_texts(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {change(key): with_texts(item, change) for key, item in value.items()}
    return [with_texts(item, change) for item in value] if isinstance(value, list) else value


def substituted(value: Any, replacements: Mapping[str, str]) -> Any:
    """A number is not replaced where it is part of a longer one."""
    if not replacements:
        return value
    pattern = re.compile("|".join(map(_alone, sorted(replacements, key=len, reverse=True))))
    return with_texts(value, lambda text: pattern.sub(lambda found: replacements[found[0]], text))


def _alone(text: str) -> str:
    before, after = r"(?<!\d)" if text[0].isdigit() else "", r"(?!\d)" if text[-1].isdigit() else ""
    return before + re.escape(text) + after
