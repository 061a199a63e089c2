"""Keeps a command from writing over a file that it reads.

Python tells an audit hook of every file that is opened, so this holds for an agent's own data too.
"""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from qalab.config.options import File
from qalab.core.errors import ConfigError

Identity = tuple[int, int]


@dataclass
class _Output:
    option: str
    name: str
    was_read: bool = False


_outputs: dict[Identity, _Output] = {}
"""The running command's outputs that exist already. It is the process's, as the hook is."""


def identity(file: File) -> Identity | None:
    """The same for every link to a file and every spelling of its path. None for what is no regular file."""
    try:
        status = os.stat(file)  # noqa: PTH116
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def is_same_file(one: File, other: File) -> bool:
    """Also for a file that is not there yet."""
    if found := identity(one):
        return found == identity(other)
    return os.path.normcase(os.path.realpath(one)) == os.path.normcase(os.path.realpath(other))


@contextmanager
def watching(outputs: Mapping[str, str]) -> Iterator[None]:
    """Note which of these files, given by their options, are read."""
    _outputs.update({found: _Output(option, name) for option, name in outputs.items() if (found := identity(name))})
    if _outputs:
        _add_hook()
    try:
        yield
    finally:
        _outputs.clear()


@contextmanager
def unwatched() -> Iterator[None]:
    """A file that is opened only to see what kind it is, is no input for that."""
    held = dict(_outputs)
    _outputs.clear()
    try:
        yield
    finally:
        _outputs.update(held)


def note_read(file: File) -> None:
    """For a file that another program reads."""
    if _outputs and (found := identity(file)) in _outputs:
        _outputs[found].was_read = True


def first_bytes(file: Path, count: int) -> bytes:
    """A look that does not count as reading, for telling a command's earlier output from its input."""
    try:
        with unwatched(), file.open("rb") as opened:
            return opened.read(count)
    except OSError:
        return b""


def check_unread(file: Path | None = None) -> None:
    """Refuse to go on if this file, or without one any file, is both an output and an input."""
    for found, output in _outputs.items():
        if output.was_read and (file is None or identity(file) == found):
            raise ConfigError(
                f"{output.option} would replace {output.name}, which the command reads. Name another file"
            )


@cache
def _add_hook() -> None:
    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and _outputs and not isinstance(arguments[0], int) and not arguments[2] & os.O_WRONLY:
            note_read(os.fsdecode(arguments[0]))

    sys.addaudithook(hook)
