"""Tells tests that are wrong from tests that only lack a file which the sandbox keeps from them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from qalab.config.files import is_file
from qalab.labs.testgen.pycode.measurement import Flaw

_NOT_FOUND = re.compile(r"FileNotFoundError: \[Errno 2\] [^:]*: '(.+)'$")


def withheld_file(flaws: Sequence[Flaw], folders: Sequence[Path]) -> Path | None:
    """The user's file that the tests failed for want of, if they failed for nothing else."""
    files = [_wanted(flaw, folders) for flaw in flaws]
    return files[0] if files and all(files) else None


def _wanted(flaw: Flaw, folders: Sequence[Path]) -> Path | None:
    if not (missing := _NOT_FOUND.search(flaw.detail)):
        return None
    # A path made from __file__ starts with the sandbox's own folders.
    steps = PurePosixPath(missing[1]).parts
    places = (folder.joinpath(*steps[first:]) for first in range(len(steps)) for folder in folders)
    return next(filter(is_file, places), None)
