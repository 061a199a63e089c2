"""The one place where users' files become text."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from pathlib import Path

from qalab.core.errors import ConfigError

MAX_FILE_BYTES = 1024**3
STREAMED_FROM = 4 * 1024**2
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
"""In order of preference."""


def read_text(path: Path, what: str, max_bytes: int = MAX_FILE_BYTES) -> str:
    """The text of a file saved as UTF-8, UTF-16 or Windows-1252, with plain line ends."""
    from charset_normalizer import from_bytes

    try:
        if path.stat().st_size > max_bytes:
            raise ConfigError(f"the {what} is larger than the limit of {max_bytes // 1024**2} MB", path)
        data = path.read_bytes()
    except FileNotFoundError:
        raise ConfigError(f"no such {what}", path) from None
    except OSError as error:
        raise ConfigError(f"cannot read the {what}: {error.strerror}", path) from None
    # A sample too small to look unnatural, so the first that decodes wins. By looks, "Â£5" would beat "£5".
    match = from_bytes(
        data, steps=1, chunk_size=1, threshold=math.inf, cp_isolation=ENCODINGS, preemptive_behaviour=False
    ).best()
    text = None if match is None else str(match)
    if text is None or "\0" in text:
        raise ConfigError(f"the {what} is not text. Save it as UTF-8", path)
    return plain_lines(text.removeprefix("\ufeff"))


def plain_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_lines(path: Path, what: str) -> Iterator[str]:
    """A large file is streamed, and must then be UTF-8."""
    if path.stat().st_size <= STREAMED_FROM:
        yield from read_text(path, what).split("\n")
        return
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield from file
    except UnicodeDecodeError:
        raise ConfigError(f"a {what} of over {STREAMED_FROM // 1024**2} MB must be saved as UTF-8", path) from None


def is_file(path: Path) -> bool:
    """Unlike `Path.is_file`, False for a name that is too long, as a sentence in the place of a path is."""
    return os.path.isfile(path)  # noqa: PTH113


def read_prompt(path: Path) -> str:
    prompt = read_text(path, "prompt file", max_bytes=1024**2).strip()
    if not prompt:
        raise ConfigError("the prompt file is empty. Put the agent's system prompt in it", path)
    return prompt


def check_writable(path: Path) -> None:
    """Refuse an output path before the work starts, not after it is paid for."""
    if path.is_dir():
        raise ConfigError("is a folder; give the name of a file to write", path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ConfigError(f"cannot make its folder: {error.strerror}", path) from None
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise ConfigError("cannot be written: permission denied", path)


def check_unused(path: Path) -> None:
    """A suite that we write is there to be edited, so it is never written over."""
    check_writable(path)
    if path.exists():
        raise ConfigError("already exists, and may hold your edits. Remove it, or save under another name", path)


def seen_from(folder: Path, file: Path) -> str:
    """A relative path with forward slashes, or the whole path of a file on another drive."""
    file, folder = file.resolve(), folder.resolve()
    return Path(os.path.relpath(file, folder) if file.drive == folder.drive else file).as_posix()
