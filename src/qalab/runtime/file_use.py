"""Notes in a journal each file that this process uses, for `--watch`.

Python tells an audit hook of every file that is opened, so the agent's own modules and data are noted too.
"""

from __future__ import annotations

import json
import os
import stat
import sys
import tempfile
from contextlib import suppress
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

JOURNAL = "QALAB_WATCH_JOURNAL"
"""The variable by which `--watch` names the journal to a run, and to the processes of its Python agent."""
READ, WRITTEN, LISTED, STARTED_IN = "read", "written", "listed", "started_in"
State = list[int] | list[str] | None
"""What tells that a file has changed, or the names in a folder. None if there is neither."""
_INSTALLED = (f"{os.sep}site-packages{os.sep}", f"{os.sep}dist-packages{os.sep}", f"{os.sep}.git{os.sep}")


def state_of(path: str | Path) -> State:
    try:
        status = os.stat(path)  # noqa: PTH116
    except (OSError, ValueError):
        return None
    return [status.st_mtime_ns, status.st_size, status.st_ino] if stat.S_ISREG(status.st_mode) else None


def note_use(journal: str) -> None:
    descriptor, seen = os.open(journal, os.O_WRONLY | os.O_APPEND), set[tuple[str, str]]()
    own = (Path(os.__file__).parent, Path(__file__).parents[1], Path("/proc"), Path("/sys"), Path("/dev"))
    of_the_machine = tuple(f"{folder}{os.sep}" for folder in own)
    scratch = tempfile.gettempdir()

    def note(kind: str, file: Any) -> None:
        if not isinstance(file, str | bytes | os.PathLike):
            return
        name = os.path.abspath(os.fsdecode(file))  # noqa: PTH100
        if name.endswith(".pyc"):
            name = source_from_cache(name)
            kind = READ
        inside = name + os.sep
        is_users = not inside.startswith(of_the_machine) and not any(part in inside for part in _INSTALLED)
        if is_users and (kind, name) not in seen and (name != scratch or kind == READ):
            seen.add((kind, name))
            if kind != READ or not os.path.isdir(name):  # noqa: PTH112
                os.write(descriptor, f"{json.dumps([kind, name, state_of(name)])}\n".encode())

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("open", "os.rename", "os.scandir", "subprocess.Popen"):
            with suppress(OSError, ValueError):  # The call that it hears of must not fail for it.
                if event == "open":
                    note(WRITTEN if arguments[2] & (os.O_WRONLY | os.O_RDWR) else READ, arguments[0])
                elif event == "os.rename":
                    note(WRITTEN, arguments[1])
                elif event == "os.scandir":
                    note(LISTED, arguments[0])
                elif Path(os.fsdecode(arguments[0])).stem != "git":
                    note(STARTED_IN, arguments[2])

    sys.addaudithook(hook)
