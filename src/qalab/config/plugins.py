"""Models, targets and checks by name. Built-ins are entry points, as a third party's are."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from typing import Any, Literal

from qalab.config import shortcuts
from qalab.core.errors import ConfigError, unknown

Group = Literal["model", "target", "observer", "check", "detector", "importer"]


@cache
def _installed() -> Any:
    """Read once: every look-up by group would go through all installed packages again."""
    return entry_points()


@cache
def _entries(group: Group) -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in _installed().select(group=f"qalab.{group}s")}


def names(group: Group) -> list[str]:
    return list(_entries(group))


@cache
def load(group: Group, name: str) -> Any:
    """Import one plug-in, and no other."""
    entry = _entries(group).get(name)
    if entry is None:
        raise ConfigError(unknown(group, name, names(group)))
    if not entry.module.startswith("qalab."):
        shortcuts.give_up()
    return entry.load()


def missing_extra(extra: str, needed_for: str) -> ConfigError:
    return ConfigError(f'{needed_for} needs the "{extra}" extra. In qalab\'s checkout, run: pip install ".[{extra}]"')


def require_extra(extra: str, modules: str | Sequence[str], needed_for: str) -> None:
    if not all(map(find_spec, [modules] if isinstance(modules, str) else modules)):
        raise missing_extra(extra, needed_for)
