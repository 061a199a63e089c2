"""Options as the fields of a dataclass. Each is declared once, and its flag, keyword and validation come from that.

`qalab --help` imports this, so it imports nothing slow.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import field, fields
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from qalab.core.errors import ConfigError

T = TypeVar("T")

if TYPE_CHECKING:
    File = str | PathLike[str]
else:
    File = str  # As it travels in JSON.

Rule = Callable[[Any], str | None]
"""Given a value that is not None, it says what the value must be, or returns None if the value will do."""


class Declaration(NamedTuple):
    """`groups` say which commands take the option. `flag` is its name there, if that is not the field's.

    With `parse` the flag may be repeated, and `parse` makes the value from its texts, or raises ValueError.
    """

    help: str
    metavar: str | None = None
    groups: Sequence[str] = ()
    flag: str | None = None
    parse: Callable[[tuple[str, ...]], object] | None = None
    rule: Rule | None = None


def option(default: T, help: str, metavar: str | None = None, *groups: str, **more: Any) -> T:
    """A field that is an option. Its annotation gives the flag's type; `more` are the rest of its `Declaration`."""
    return field(default_factory=lambda: default, metadata={"option": Declaration(help, metavar, groups, **more)})


def declarations(kind: Any, *groups: str) -> dict[str, Declaration]:
    """The options of a dataclass by name: those in any of these groups, or else all."""
    found = {each.name: each.metadata["option"] for each in fields(kind) if each.metadata}
    return {name: each for name, each in found.items() if not groups or set(groups) & set(each.groups)}


def validate(options: object, kind: type) -> None:
    for name, declared in declarations(kind).items():
        value = getattr(options, name)
        if declared.rule and value is not None and (wanted := declared.rule(value)):
            shown = repr(value) if isinstance(value, str) else value
            raise ConfigError(f"{name.replace('_', '-')} must be {wanted}, not {shown}")


def at_least(least: int) -> Rule:
    return lambda count: None if count >= least else f"{least} or more"


def between(least: int, most: int) -> Rule:
    return lambda number: None if least <= number <= most else f"from {least} to {most:,}"


def amount_of(unit: str) -> Rule:
    return lambda amount: None if 0 < amount < float("inf") else f"a number of {unit} above 0"
