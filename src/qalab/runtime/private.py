"""Keeps what is in the store's folder, such as transcripts and logs, from other users of the machine."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

STORE_FOLDERS = ("logs", "artifacts", "prompts")


def make_private_folder(path: Path) -> None:
    """One that is there already is its owner's choice, and stays as it is."""
    path.mkdir(0o700, parents=True, exist_ok=True)


def make_private_file(path: Path) -> Path:
    """Empty, unless it is there already."""
    make_private_folder(path.parent)
    path.touch(0o600)
    return path


def make_store_private(home: Path) -> None:
    """SQLite gives each later write-ahead log the database's own mode."""
    modes = dict.fromkeys(home.glob("qalab.db*"), 0o600) | {home / name: 0o700 for name in STORE_FOLDERS}
    for path, mode in modes.items():
        with suppress(OSError):  # It is not there, or is another user's.
            path.chmod(mode)
