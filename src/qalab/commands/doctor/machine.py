"""What this machine has: the store, the extras, the browser and the sandbox."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from contextlib import closing
from importlib.metadata import distributions, requires

from qalab.commands.doctor.notes import Notes
from qalab.config.capabilities import capabilities_of
from qalab.config.plugins import missing_extra
from qalab.config.settings import Settings
from qalab.core.errors import ConfigError
from qalab.core.suite import Suite
from qalab.sandbox.session import sandbox_problem
from qalab.store.database import Store

_OF_AN_EXTRA = re.compile(r"""([\w.-]+).*\bextra == ["'](?!all\b|dev\b)(\w+)""")


async def examine_machine(settings: Settings, notes: Notes, suite: Suite | None) -> None:
    with notes.trying("store", str(settings.home)), closing(Store(settings.home, create=False)):
        nearest = next(path for path in (settings.home.absolute(), *settings.home.absolute().parents) if path.exists())
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            raise ConfigError("runs cannot be stored here. Set QALAB_HOME to another folder", nearest)
    lacking = extras_lacking()
    for extra, packages in lacking.items():
        with notes.trying(f"extra {extra}", "installed", needed=False):
            if packages:
                raise missing_extra(extra, "this part of qalab")
    if not lacking.get("browser"):
        from qalab.targets.browser.chromium import find_chromium

        with notes.trying(
            "browser", "found", needed=bool(suite and any(capabilities_of(v).uses_browser for v in suite.variants))
        ):
            find_chromium(settings)
    with notes.trying("sandbox", "bubblewrap works", needed=False):
        if problem := await sandbox_problem():
            raise ConfigError(f"testgen has no sandbox: {problem}")


def extras_lacking() -> dict[str, list[str]]:
    """For each extra, those of its packages that are not installed."""
    lacking: dict[str, list[str]] = defaultdict(list)
    for match in filter(None, map(_OF_AN_EXTRA.match, requires("qalab") or ())):
        package, extra = match.groups()
        lacking[extra] += [] if any(True for _ in distributions(name=package)) else [package]
    return lacking
