"""A count with its noun, for reasons and reports."""

_SINGULAR = {"are": "is", "pass": "passes", "reach": "reaches", "miss": "misses", "check": "checks"}


def plural(count: int, noun: str, verb: str = "") -> str:
    """`verb` is given as it follows a plural: `plural(1, "trial", "are")` is "1 trial is"."""
    words = (noun, verb and _SINGULAR[verb]) if count == 1 else (f"{noun}s", verb)
    return f"{count:,} {' '.join(words)}".rstrip()
