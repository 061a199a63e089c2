"""From paths to records: walks folders, unpacks archives, and goes on past whatever cannot be read."""

from __future__ import annotations

import bz2
import gzip
import json
import lzma
import os
import tarfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from io import BufferedReader, TextIOWrapper
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

from qalab.config.documents import read_document
from qalab.config.files import MAX_FILE_BYTES
from qalab.config.overwriting import check_unread, first_bytes
from qalab.core.errors import ConfigError
from qalab.labs.scan.records import Record, Unread, read_json
from qalab.suites import tables
from qalab.suites.columns import Columns, plain

_JSON = (".json", ".jsonl", ".ndjson", ".log")
_YAML = (".yaml", ".yml")
_PACKED = (".gz", ".bz2", ".xz", ".zst", ".zip", ".tar", ".tgz", ".eval")
_MOST_NESTING = 3
_OUR_OUTPUTS = (b'{"format":', '\ufeff"case","variant"'.encode(), b'{\n "command":')
_CONVERSATION_COLUMNS = frozenset("content history chathistory transcript request".split())
_DAMAGE = (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError, BadZipFile, tarfile.TarError, RuntimeError)


def find_files(paths: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """The files to read, each once, and those in the folders that are no logs. A file that is named is always read."""
    chosen, passed_over = dict[Path, Path](), list[Path]()
    for path in paths:
        if not path.exists():
            raise ConfigError("no such file or folder", path)
        for file in _walk(path) if path.is_dir() else [path]:
            if file is path or _is_a_log(file):
                chosen.setdefault(file.resolve(), file)
            else:
                passed_over.append(file)
    return list(chosen.values()), passed_over


def _walk(folder: Path) -> Iterator[Path]:
    seen = set[Path]()
    # A folder that cannot be listed is yielded, so that it is named among what could not be read.
    closed = list[OSError]()
    for place, folders, names in os.walk(folder, onerror=closed.append, followlinks=True):
        seen.add(Path(place).resolve())
        folders[:] = sorted(name for name in folders if name[0] != "." and Path(place, name).resolve() not in seen)
        yield from (Path(place, name) for name in sorted(names) if name[0] != ".")
    yield from (Path(error.filename) for error in closed)


def _is_a_log(file: Path) -> bool:
    if file.exists() and not file.is_file():
        return file.is_dir()
    head = first_bytes(file, 32)
    return not head.startswith(_OUR_OUTPUTS) and _may_be_a_log(file.name, head)


def _may_be_a_log(name: str, head: bytes) -> bool:
    """By its name, as `a.jsonl.1` and `a.json.gz` are, or by how it begins."""
    suffixes = {suffix.lower() for suffix in PurePosixPath(name).suffixes}
    return head.lstrip().startswith((b'{"', b"[{")) or not suffixes.isdisjoint((*_JSON, *tables.SUFFIXES, *_PACKED))


def read_file(path: Path) -> Iterator[Record | Unread]:
    try:
        with path.open("rb") as file:
            check_unread(path)
            yield from _read(file, str(path), 0)
    except OSError as error:
        yield Unread(str(path), None, f"cannot read the file: {error.strerror}")


def _read(file: IO[bytes], name: str, depth: int) -> Iterator[Record | Unread]:
    """`name` is the file's in messages. That of an archive's member follows the archive's."""
    try:
        # A second buffer would lose the last whole records of a packed file that is cut off.
        buffered: Any = file if hasattr(file, "peek") else BufferedReader(file)
        yield from _unpacked(buffered, name, depth)
    except ConfigError as error:
        yield Unread(name, error.line, error.problem)
    except _DAMAGE as error:
        yield Unread(name, None, f"the rest of the file cannot be read: {error}")


def _unpacked(file: BufferedReader[Any], name: str, depth: int) -> Iterator[Record | Unread]:
    head, suffixes = file.peek(512), [suffix.lower() for suffix in PurePosixPath(name).suffixes]
    kind = next((suffix for suffix in reversed(suffixes) if suffix not in _PACKED), "")
    if depth > _MOST_NESTING:
        raise ConfigError(f"it is packed more than {_MOST_NESTING} times over")
    if opener := _decompressor(head):
        with opener(file) as inner:
            yield from _read(inner, name, depth + 1)
    elif kind in (*tables.SUFFIXES, *_YAML) and not head.startswith(b"PK\3\4" if kind != ".xlsx" else b"\0"):
        yield from _from_disk(file, name, kind, is_packed=depth > 0)
    elif head.startswith(b"PK\3\4") or head[257:262] == b"ustar":
        for member, content in _zipped(file) if head.startswith(b"PK") else _tarred(file):
            is_hidden = any(part[0] == "." and part != ".." for part in PurePosixPath(member).parts)
            if not is_hidden and _may_be_a_log(member, content.peek(32)) and _is_a_sample(member, suffixes):
                yield from _read(content, f"{name}/{member}", depth + 1)
    else:
        text = TextIOWrapper(file, encoding := json.detect_encoding(head[:4]), _errors(encoding))
        yield from read_json(text, name, has_lines=kind in _JSON[1:])
        text.detach()


def _is_a_sample(member: str, suffixes: list[str]) -> bool:
    """Inspect's archives also hold headers and summaries."""
    return ".eval" not in suffixes or member.startswith("samples/")


def _errors(encoding: str) -> str:
    """So that a bad byte spoils only its own record."""
    return "surrogateescape" if encoding.startswith("utf-8") else "strict"


def _decompressor(head: bytes) -> Callable[[Any], Any] | None:
    if head.startswith(b"\x28\xb5\x2f\xfd"):
        return _zstandard
    openers: dict[bytes, Callable[[Any], Any]] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
    return next((opener for mark, opener in openers.items() if head.startswith(mark)), None)


def _zstandard(file: IO[bytes]) -> Any:
    try:
        return import_module("zstandard").ZstdDecompressor().stream_reader(file, read_across_frames=True)
    except ImportError:
        raise ConfigError("reading Zstandard needs another package: pip install zstandard") from None


def _zipped(file: IO[bytes]) -> Iterator[tuple[str, Any]]:
    with ZipFile(file) as archive:
        for member in archive.infolist():
            if not member.is_dir():
                with archive.open(member) as content:
                    yield member.filename, content


def _tarred(file: IO[bytes]) -> Iterator[tuple[str, Any]]:
    with tarfile.open(fileobj=file, mode="r:" if file.seekable() else "r|") as archive:
        for member in archive:
            if member.isfile() and (content := archive.extractfile(member)):
                yield member.name, content


def _from_disk(file: IO[bytes], name: str, kind: str, *, is_packed: bool) -> Iterator[Record]:
    """The readers of tables and of YAML take a path."""
    with TemporaryDirectory(prefix="qalab-") as folder:
        path = Path(folder, f"unpacked{kind}") if is_packed else Path(name)
        if is_packed:
            with path.open("wb") as copy:
                while (chunk := file.read(1024**2)) and copy.tell() <= MAX_FILE_BYTES:
                    copy.write(chunk)
        if kind in _YAML:
            root = read_document(path, "file")
            yield Record(root.value, name, root.line)
            return
        columns = Columns()
        for row in tables.read_table(path, lambda each: columns.is_input(each) or plain(each) in _CONVERSATION_COLUMNS):
            yield Record(row.value, name, row.line, is_table=True)
