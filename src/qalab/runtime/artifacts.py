"""Files kept as evidence, under the store's folder."""

from __future__ import annotations

import hashlib
import uuid
from collections.abc import Iterable
from pathlib import Path, PurePath

from qalab.core.errors import StoreError
from qalab.core.transcript import Artifact, ArtifactKind
from qalab.runtime.context import Runtime
from qalab.runtime.private import make_private_file

FOLDER = "artifacts"
# A page's own scripts must not run when its evidence is opened, so the DOM is kept as text.
_SUFFIXES = {"screenshot": ".png", "dom": ".html.txt", "trace": ".json", "state": ".json.gz"}


def keep(runtime: Runtime, kind: ArtifactKind, label: str, content: str | bytes) -> Artifact:
    """Text is redacted. A file is named by its content, so equal evidence is kept once and none is ever replaced."""
    data = runtime.redactor.text(content).encode(errors="replace") if isinstance(content, str) else content
    artifact = Artifact(kind, label, _name_of(kind, data))
    place(runtime, artifact.path, data)
    return artifact


def _name_of(kind: ArtifactKind, data: bytes) -> str:
    return f"{FOLDER}/{hashlib.sha256(data).hexdigest()[:20]}{_SUFFIXES[kind]}"


def keep_states(home: Path, states: Iterable[bytes]) -> None:
    """Take in environments' states from another store, or from a result file."""
    for data in states:
        _write(home, _name_of("state", data), data)


def place(runtime: Runtime, name: str, data: bytes) -> None:
    _write(runtime.settings.home, name, data)


def _write(home: Path, name: str, data: bytes) -> None:
    """Only the last part of the name is taken, since it may come from another machine."""
    path = home / FOLDER / PurePath(name).name
    try:
        if not path.exists():
            unfinished = make_private_file(path.with_name(f".{uuid.uuid4().hex}"))
            unfinished.write_bytes(data)
            unfinished.replace(path)
    except OSError as error:
        raise StoreError(f"cannot keep evidence in {path.parent}: {error.strerror}") from None
