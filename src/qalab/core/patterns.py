"""Regular expressions that are compiled when first used. Most runs use few, and compiling all slowed every start."""

from __future__ import annotations

import re
from typing import AnyStr, cast


class _LazyPattern:
    """Stands for the compiled pattern, and keeps each of its attributes that is asked for."""

    __class__ = re.Pattern  # type: ignore[assignment]  # So the functions of `re` take it, and call its methods.

    def __init__(self, source: str | bytes, flags: int) -> None:
        self.pattern, self._flags = source, flags

    def __getattr__(self, name: str) -> object:
        setattr(self, name, found := getattr(re.compile(self.pattern, self._flags), name))
        return found

    def __reduce__(self) -> tuple[object, ...]:
        return re.compile, (self.pattern, self._flags)


def lazy_pattern(source: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    return cast("re.Pattern[AnyStr]", _LazyPattern(source, flags))
