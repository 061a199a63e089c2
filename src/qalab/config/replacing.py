"""Writes a file so that a full disk or a kill leaves the old one, which may be a committed baseline."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    # A link, a pipe or a device is written through, and so is a file whose folder takes no new one.
    in_place = path.is_symlink() or (path.exists() and not (path.is_file() and os.access(path.parent, os.W_OK)))
    draft = path if in_place else path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("w", encoding="utf-8", newline="") as file:
            yield file
        if not in_place:
            draft.replace(path)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror}") from None
    finally:
        if not in_place:
            draft.unlink(missing_ok=True)
