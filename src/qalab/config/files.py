"""The one place where users' files become text."""

from __future__ import annotations

import json
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader, BytesIO, TextIOWrapper
from pathlib import Path
from zipfile import ZipFile

from qalab.config.overwriting import check_unread
from qalab.core.codec import digest
from qalab.core.errors import ConfigError
from qalab.core.patterns import lazy_pattern

MAX_PACKING = 200
MAX_FILE_BYTES = 1024**3
MAX_STREAMED_LINE = 64 * 1024**2
"""In a file that is too large to be read whole."""
RECORDING_SUFFIX = ".recording.yaml"
_LONGEST_NAME = 48
_RESERVED = lazy_pattern(r"con|prn|aux|nul|com\d|lpt\d")


def read_bytes(path: Path, what: str, max_bytes: int = MAX_FILE_BYTES) -> bytes:
    """A file's content. One over the limit is refused unread."""
    with _opened(path, what) as file:
        status = os.fstat(file.fileno())
        if status.st_size <= max_bytes:
            # A pipe or a device has no size, and may have no end.
            data = file.read() if stat.S_ISREG(status.st_mode) else file.read(max_bytes + 1)
            if len(data) <= max_bytes:
                return data
    raise ConfigError(f"the {what} is larger than the limit of {max_bytes // 1024**2} MB", path)


def read_text(path: Path, what: str, max_bytes: int = MAX_FILE_BYTES) -> str:
    """The text of a file saved as UTF-8, UTF-16 or UTF-32, with plain line ends.

    A file in a code page does not say which, and detectors often guess wrong, so it is refused.
    """
    data = read_bytes(path, what, max_bytes)
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise _not_unicode(path, what, error.object.count(b"\n", 0, error.start) + 1) from None
    if "\0" in text:
        raise ConfigError(f"the {what} is not text. Save it as UTF-8", path)
    return plain_lines(text)


def plain_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_lines(path: Path, what: str) -> Iterator[str]:
    """The lines of a text file of any size, one at a time."""
    with _opened(path, what) as file, TextIOWrapper(file, json.detect_encoding(file.peek(4))) as text:
        longest = MAX_FILE_BYTES if 0 < os.fstat(file.fileno()).st_size <= MAX_FILE_BYTES else MAX_STREAMED_LINE
        try:
            while line := text.readline(longest + 1):
                if len(line) > longest:
                    raise ConfigError(f"a line of the {what} is over the limit of {longest // 1024**2} MB", path)
                yield line
        except UnicodeDecodeError:
            raise _not_unicode(path, what) from None


@contextmanager
def _opened(path: Path, what: str) -> Iterator[BufferedReader]:
    try:
        with path.open("rb") as file:
            check_unread(path)
            yield file
    except FileNotFoundError:
        raise ConfigError(f"no such {what}", path) from None
    except OSError as error:
        raise ConfigError(f"cannot read the {what}: {error.strerror}", path) from None


def _not_unicode(path: Path, what: str, line: int | None = None) -> ConfigError:
    cause = f"the {what} is not text in UTF-8: its encoding may be a code page, such as Windows-1252 or Shift JIS"
    return ConfigError(f'{cause}. Save it as UTF-8, which Excel calls "CSV UTF-8"', path, line)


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


def read_archive(path: Path, what: str) -> BytesIO:
    """A zipped file, such as a workbook, that is within the limits once unpacked."""
    data = read_bytes(path, what)
    with ZipFile(BytesIO(data)) as archive:
        size = sum(part.file_size for part in archive.infolist())
    if size > MAX_FILE_BYTES:
        raise ConfigError(f"the {what} unpacks to more than the limit of {MAX_FILE_BYTES // 1024**2} MB", path)
    if size > MAX_PACKING * len(data):
        raise ConfigError(f"the {what} unpacks to more than the limit of {MAX_PACKING} times its size", path)
    return BytesIO(data)


def file_name(text: str) -> str:
    """A name that is this text's alone, on file systems that ignore case too. It has no dot, and no leading `_`."""
    plain = re.sub(r"[^a-z0-9_]+", "-", text.lower())[:_LONGEST_NAME].strip("-_")
    return plain if plain and plain == text and not _RESERVED.fullmatch(plain) else f"{plain}+{digest(text)[:8]}"
