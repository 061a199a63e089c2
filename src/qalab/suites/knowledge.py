"""Reads a suite's knowledge base: a folder or a file of documents with ids."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from qalab.config.documents import Node, read_document, read_json_lines
from qalab.config.files import read_text
from qalab.config.parsing import parse_yaml
from qalab.core.codec import as_text
from qalab.core.errors import ConfigError
from qalab.core.knowledge import DOCUMENT_SUFFIXES, TEXT_SUFFIXES, Knowledge
from qalab.core.patterns import lazy_pattern
from qalab.core.suite import Variant
from qalab.suites import pages
from qalab.suites.tables import SUFFIXES, NoHeader, read_table

MAX_CHARACTERS = 100_000_000
MAX_IN_A_PROMPT = 400_000
_HIDDEN = (".", "~$", "__pycache__", "__macosx", "thumbs.db", "desktop.ini")
_ASSETS = (
    ".png .jpg .jpeg .gif .svg .webp .avif .bmp .ico .mp3 .mp4 .mov .wav .webm .css .js .map .py .woff .woff2 .ttf .eot"
).split()
_ID_KEYS = ("id", "doc_id", "docid", "document_id", "slug")
_TEXT_KEYS = ("text", "content", "body", "page_content")
_LIST_KEYS = ("documents", "articles", "docs")
_FRONT_MATTER = lazy_pattern(r"\s*---[ \t]*\n(\w+:.*?\n)---[ \t]*\n", re.DOTALL)


def read_knowledge(node: Node, variant: Variant, notes: list[str]) -> Knowledge:
    """`node` holds the path, if the suite gives one. `notes` gains what was not read."""
    if node.value is None:
        return Knowledge()
    place = node.file.parent / str(node.value)
    if not os.path.exists(place):  # noqa: PTH110 - Path.exists raises on a name that is too long.
        raise node.error(f"knowledge_base: no such file or folder: {node.value}")
    # A bare model has no retriever, so it is given every document.
    limit, texts, size = MAX_IN_A_PROMPT if variant.kind == "model" else MAX_CHARACTERS, dict[str, str](), 0
    for entry in _entries(place, notes):
        name, text = _document(entry)
        if name in texts:
            raise entry.error(f"two documents have the id {name!r}")
        texts[name], size = text, size + len(text)
        if size > limit:
            hint = " for a model target, which is given all of it. Retrieve in a python target"
            problem = f"knowledge_base: over the limit of {limit:,} characters"
            raise node.error(problem + hint if limit < MAX_CHARACTERS else problem)
    if not texts:
        raise node.error(f"knowledge_base: {node.value} holds no documents. They are read from {_formats()} files")
    return Knowledge(texts, place)


def _formats() -> str:
    return ", ".join([*DOCUMENT_SUFFIXES, *_READERS])


def _entries(place: Path, notes: list[str]) -> Iterator[Node]:
    folder, files = (place, _files_in(place)) if place.is_dir() else (place.parent, iter([place]))
    assets = []
    for file in files:
        name, suffix = file.relative_to(folder), file.suffix.lower()
        if suffix in TEXT_SUFFIXES:
            yield _page(file, name.with_suffix("").as_posix())
        elif suffix in pages.READERS:
            yield Node({"id": name.with_suffix("").as_posix(), "text": pages.read_page(file, notes)}, file)
        elif suffix in _READERS:
            if not (entries := list(_READERS[suffix](file))):
                notes.append(f"The knowledge base's {name.as_posix()} holds no documents.")
            yield from entries
        elif suffix in _ASSETS and file != place:
            assets.append(name.as_posix())
        else:
            remedy = f"Save it as one of {_formats()}, or take it out of the knowledge base"
            raise ConfigError(f"cannot read documents from a {suffix or file.name!r} file. {remedy}", file)
    if assets:
        named = ", ".join(assets[:5]) + (f" and {len(assets) - 5:,} more" if len(assets) > 5 else "")
        notes.append(f"The knowledge base's pictures, media and code are not read: {named}.")


def _files_in(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """In depth and through links, less hidden files and those that Office and Windows leave behind."""
    if (real := folder.resolve()) in above:
        return
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        raise ConfigError(f"cannot read the knowledge base's folder: {error.strerror}", folder) from None
    for entry in entries:
        if not entry.name.lower().startswith(_HIDDEN):
            yield from _files_in(entry, (*above, real)) if entry.is_dir() else [entry]


def _page(file: Path, name: str) -> Node:
    text, fields = read_text(file, pages.WHAT), {}
    if front := _FRONT_MATTER.match(text):
        text, fields = text[front.end() :], parse_yaml(f"\n{front[1]}", file)
    return Node({"id": name, **(fields if isinstance(fields, dict) else {}), "text": text}, file)


def _listed(file: Path) -> Iterator[Node]:
    root = read_document(file, pages.WHAT)
    if not isinstance(root.value, dict) or any(key in root.value for key in _TEXT_KEYS):
        yield from root.items()
    elif holder := next((key for key in _LIST_KEYS if isinstance(root.value.get(key), list)), None):
        yield from root.child(holder).items()
    else:
        for name, held in root.value.items():
            yield Node(
                {"id": name, **(held if isinstance(held, dict) else {"text": held})}, file, root.child(name).line
            )


def _table(file: Path) -> Iterator[Node]:
    try:
        yield from read_table(file, lambda column: column.lower() in _TEXT_KEYS, every_sheet=True)
    except NoHeader:
        raise ConfigError(
            "no column is named 'text'. Each sheet of documents has the columns id and text", file
        ) from None


_READERS: dict[str, Callable[[Path], Iterator[Node]]] = {".jsonl": partial(read_json_lines, what=pages.WHAT)}
_READERS |= dict.fromkeys((".json", ".yaml", ".yml"), _listed)
_READERS |= dict.fromkeys(SUFFIXES, _table)


def _document(entry: Node) -> tuple[str, str]:
    if not isinstance(entry.value, dict):
        raise entry.error("expected a document: a mapping with 'id' and 'text'")
    fields = {key.strip().lower(): as_text(value).strip() for key, value in entry.value.items() if value is not None}
    name, text = (next(filter(None, map(fields.get, keys)), None) for keys in (_ID_KEYS, _TEXT_KEYS))
    if name is None:
        raise entry.error(f"the document has no 'id'. Its fields are: {', '.join(fields)}")
    if text is None:
        raise entry.error(f"the document {name!r} has no text. Its fields are: {', '.join(fields)}")
    title = fields.get("title", "")
    return str(name), str(text) if title in text else f"{title}\n{text}"
