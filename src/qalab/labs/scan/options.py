"""The options of `qalab scan`. `qalab --help` imports this, so it imports nothing slow."""

# ruff: noqa: RUF009 - `option` makes a field.

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from qalab.config.options import File, at_least, between, option, validate

SHARED = ("resume", "temporal")
"""The options of `run` that a scan takes, besides those of every command that grades."""
BACKENDS = ("phoenix", "langfuse", "tempo")


def _list_rule(entries: object) -> str | None:
    return "a list" if isinstance(entries, str | Mapping) else None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ScanOptions:
    """What a user asks of a scan, besides its files."""

    policy: File | None = option(None, "Also check each conversation against this policy.", "FILE")
    checks: Sequence[str | Mapping[str, Any]] = option(
        (), "Add a check, written as in a suite.", "CHECK", flag="check", parse=tuple, rule=_list_rule
    )
    skip: Sequence[str] = option((), "Turn off one of the default checks.", "NAME", parse=tuple, rule=_list_rule)
    ask: str | None = option(None, "Put this yes-or-no question to the judge, on a random sample.", "QUESTION")
    sample: int | None = option(None, "The size of that sample. Default: 100.", "N", rule=at_least(1))
    suggest: File | None = option(None, "Draft a policy from the agent's habits, for review.", "FILE")
    save: File | None = option(None, "Write a suite with a few cases for each cause.", "FILE")
    keep_personal: bool = option(False, "Leave personal details in the saved suite as they are.")
    phoenix: str | None = option(None, "Read traces from this Phoenix server.", "URL")
    project: str | None = option(None, "Phoenix's project. Default: default.", "NAME")
    langfuse: str | None = option(None, "Read traces from this Langfuse server.", "URL")
    tempo: str | None = option(None, "Read traces from this Tempo server.", "URL")
    since: str | None = option(
        None, "Only from this date or time, or this long ago, as in 6h or 7d. Default for a server: 24h.", "TIME"
    )
    until: str | None = option(None, "Only before this time.", "TIME")
    rescan: bool = option(False, "Check again the conversations that an earlier scan has checked.")
    processes: int | None = option(
        None, "Processes that apply the checks. Default: 2, or 1 on one core.", "N", rule=between(1, 256)
    )

    def __post_init__(self) -> None:
        validate(self, ScanOptions)

    @property
    def servers(self) -> list[str]:
        return [name for name in BACKENDS if getattr(self, name)]
