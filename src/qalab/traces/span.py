"""A span, whichever format it came in."""

from __future__ import annotations

from datetime import UTC, datetime
from functools import cached_property, partial
from typing import Any

from msgspec import Struct

from qalab.core.json_data import as_json, dig

LEFT_OUT = "(left out)"
"""The id of a span that stands for those which a backend says it did not return."""
IS_ROOT = "langfuse.observation.is_root"
"""The attribute of the top span that was exported. Langfuse's SDKs drop those above it, such as a web server's."""
_OUR_YEARS, _DAY = (1.5e9, 2.5e9), 86_400


class Span(Struct, frozen=True, eq=False, omit_defaults=True, dict=True):
    """Times are seconds since 1970. An entry span was begun by another process, which may export nothing.
    A span has `dropped` attributes or events when its exporter says that it left some out.

    Its JSON is a flat span file, so kept spans can be read again.
    """

    trace_id: str
    span_id: str
    parent_id: str | None
    name: str
    start_time: float
    end_time: float | None
    attributes: dict[str, Any]
    failed: bool = False
    is_entry: bool = False
    dropped: bool = False

    @cached_property
    def memo(self) -> dict[str, Any]:
        """What has been read from its attributes."""
        return {}

    @property
    def key(self) -> tuple[str, str]:
        return self.trace_id, self.span_id

    @property
    def until(self) -> float:
        return self.start_time if self.end_time is None else self.end_time

    def get(self, name: str) -> Any:
        """An attribute. `NAME.*` gathers one that was flattened into `NAME.0.role` and so on."""
        stem = name.removesuffix(".*")
        if (value := self.attributes.get(stem)) is None and stem.partition(".")[0] in self.attributes:
            value = dig(self.attributes, *stem.split("."))
        if value is not None or stem == name:
            return value
        gathered: dict[str, Any] = {}
        for key, value in self.attributes.items():
            if key.startswith(name[:-1]):
                *path, last = key[len(stem) + 1 :].split(".")
                holder = gathered
                for step in path:
                    if not isinstance(holder.get(step), dict):
                        holder[step] = {}
                    holder = holder[step]
                holder[last] = value
        return _with_lists(gathered) or None


def with_some_left_out(spans: list[Span], why: str) -> list[Span]:
    """Nobody knows which trace the others belong to, so none is whole."""
    firsts = {span.trace_id: span.start_time for span in reversed(spans)}
    stand_in = partial(Span, span_id=LEFT_OUT, parent_id=None, name=why, end_time=None)
    return [*spans, *(stand_in(trace_id=trace, start_time=start, attributes={}) for trace, start in firsts.items())]


def _with_lists(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if value and all(key.isdecimal() for key in value):
        return [_with_lists(value[key]) for key in sorted(value, key=int)]
    return {key: _with_lists(item) for key, item in value.items()}


def unpacked(value: Any) -> Any:
    """The list or mapping that a text holds as JSON, even twice over; anything else as it is."""
    if not isinstance(value, str) or value.lstrip()[:1] not in ("{", "[", '"'):
        return value
    parsed = as_json(value)
    return value if parsed is None else unpacked(parsed)


def mapping(value: Any) -> dict[str, Any]:
    return found if isinstance(found := unpacked(value), dict) else {}


def period(start: Any, end: Any) -> tuple[float | None, float | None]:
    """Of two times that name no unit. Only one of seconds, milliseconds and microseconds can put them in our years."""
    if str(start).replace(".", "", 1).isdecimal() and str(end).replace(".", "", 1).isdecimal():
        for unit in (1, 1e3, 1e6):
            began, ended = float(start) / unit, float(end) / unit
            if _OUR_YEARS[0] < began < _OUR_YEARS[1] and abs(ended - began) < _DAY:
                return began, ended
    return seconds(start), seconds(end)


def seconds(moment: Any) -> float | None:
    """Of an ISO time, a whole number of nanoseconds, or seconds with a fraction."""
    if moment is None or moment == "":
        return None
    if isinstance(moment, float):
        return moment if moment < 1e11 else moment / 1e9
    if isinstance(moment, int) or moment.isdecimal():
        return int(moment) / 1e9
    parsed = datetime.fromisoformat(moment)
    return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()
