"""The files that a command line names for writing, checked before the command starts."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress
from itertools import combinations
from pathlib import Path
from typing import Any

import click

from qalab.config.overwriting import identity, is_same_file
from qalab.config.settings import Settings
from qalab.core.errors import ConfigError
from qalab.runtime.private import STORE_FOLDERS

_STORE_FILES = ("qalab.db", "qalab.db-wal", "qalab.db-shm")
_CODE = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh")
_INCOMPLETE = {
    "dry_run": "--dry-run",
    "ids": "--id",
    "tags": "--tag",
    "only_failed": "--only-failed",
    "until_decided": "--until-decided",
}


class OutputConflict(click.UsageError):
    """The outputs of these `options` must not be written."""

    def __init__(self, message: str, *options: str) -> None:
        super().__init__(message)
        self.options = options


def check_apart(command: str, outputs: Mapping[str, str], options: Mapping[str, Any]) -> None:
    """`outputs` holds files by their options, and `options` is all that was parsed."""
    for (option, name), (other, second) in combinations(outputs.items(), 2):
        if is_same_file(name, second):
            raise OutputConflict(f"{option} and {other} would both write to {os.path.realpath(name)}", option, other)
    for option, name in kept_from_inputs(command, outputs, options).items():
        # An agent's modules may be loaded late, from a cache, or by another program.
        if identity(name) and os.path.realpath(name).endswith(_CODE):
            raise OutputConflict(f"{option} would replace {name}, which is source code. Name another file", option)
    with suppress(ConfigError):  # The command will say what is wrong with the settings.
        home = Settings.load().home
        for option, name in outputs.items():
            if _is_stored(name, home):
                raise OutputConflict(
                    f"{option} would write to {name}, which is part of the store. Name another file", option
                )
    for output in baselines(outputs, options.get("baseline")):
        for key, option in _INCOMPLETE.items():
            if isinstance(options.get(key), list) or options.get(key) is True:
                raise OutputConflict(
                    f"{output} would replace the baseline, but with {option} the run is incomplete", output
                )


def kept_from_inputs(command: str, outputs: Mapping[str, str], options: Mapping[str, Any]) -> dict[str, str]:
    """The outputs that the command may not read.

    A result may renew its own baseline, and testgen reads its earlier tests to see that it wrote them.
    """
    kept = dict(outputs)
    for option in ("--json", "--save-baseline"):
        if _renews(outputs.get(option), options.get("baseline")):
            del kept[option]
    if command == "testgen generate":
        kept.pop("--output", None)
    return kept


def baselines(outputs: Mapping[str, str], baseline: object) -> list[str]:
    """The options whose file is a baseline, which only a complete run may write."""
    return [
        option
        for option, name in outputs.items()
        if option == "--save-baseline" or (option == "--json" and _renews(name, baseline))
    ]


def _renews(result_file: str | None, baseline: object) -> bool:
    return result_file is not None and isinstance(baseline, str) and is_same_file(result_file, baseline)


def _is_stored(name: str, home: Path) -> bool:
    place = Path(os.path.realpath(name))
    in_folder = any(place.is_relative_to(os.path.realpath(home / folder)) for folder in STORE_FOLDERS)
    return (in_folder and home.resolve() != Path.cwd()) or any(is_same_file(name, home / file) for file in _STORE_FILES)
