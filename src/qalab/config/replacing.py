"""Writes a file so that a full disk or a kill leaves the old one, which may be a committed baseline."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from qalab.config.overwriting import check_unread


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """A link stays one, and the file keeps its permissions."""
    check_unread(path)
    real = Path(os.path.realpath(path))
    # A stream, a pipe or a device is written through, and so is a file whose folder takes no new one.
    is_stream = path.absolute().as_posix().startswith(("/dev/std", "/dev/fd/", "/proc/"))
    in_place = is_stream or (path.exists() and not (path.is_file() and os.access(real.parent, os.W_OK)))
    draft = path if in_place else real.with_name(f".{real.name}.{os.getpid()}")
    try:
        with draft.open("w", encoding="utf-8", newline="") as file:
            if not in_place and real.exists():
                shutil.copymode(real, draft)
            yield file
        if not in_place:
            draft.replace(real)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror}") from None
    finally:
        if not in_place:
            draft.unlink(missing_ok=True)
