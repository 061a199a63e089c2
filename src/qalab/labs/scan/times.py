"""When a conversation took place, and the window of time that a user asks for."""

from __future__ import annotations

import re
import time
from datetime import UTC, datetime
from typing import Any

from msgspec import Struct

from qalab.core.errors import ConfigError

_AGO = re.compile(r"(\d{1,6}(?:\.\d+)?) ?(m|min|h|d|w)")
_SECONDS = {"m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}
_EARLIEST, _LATEST = 1e9, 4e9


class Window(Struct, frozen=True):
    """A span of time, from `start` to just before `end`, in seconds since 1970. None is open."""

    start: float | None = None
    end: float | None = None

    def meets(self, first: float, last: float) -> bool:
        return (self.start is None or last >= self.start) and (self.end is None or first < self.end)


def window_of(since: str | None, until: str | None, *, is_bounded: bool) -> Window:
    """One that `is_bounded` is by default a day long."""
    window = Window(_chosen("--since", since), _chosen("--until", until))
    if is_bounded and window.start is None:
        window = Window((window.end or time.time()) - _SECONDS["d"], window.end)
    if window.start is not None and window.start >= (time.time() if window.end is None else window.end):
        raise ConfigError(f"--since must be before {'--until' if until else 'now'}")
    return window


def _chosen(flag: str, text: str | None) -> float | None:
    if text is None:
        return None
    if ago := _AGO.fullmatch(str(text).strip().lower()):
        return max(time.time() - float(ago[1]) * _SECONDS[ago[2]], _EARLIEST)
    if (found := moment(str(text))) is None:
        raise ConfigError(f"{flag} must be a time such as 2026-03-01, 2026-03-01T09:00Z, 6h or 7d, not {text!r}")
    return found


def moment(value: Any) -> float | None:
    """Of an ISO time, in UTC unless it says otherwise, or of a count since 1970 in any usual unit."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        try:
            parsed = datetime.fromisoformat(value.strip().removesuffix(" UTC"))
            number = parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()
        except (AttributeError, ValueError):
            return None
    return next((number / unit for unit in (1, 1e3, 1e6, 1e9) if _EARLIEST <= number / unit < _LATEST), None)
