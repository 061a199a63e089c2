"""`run --watch`: runs the command in a new process each time that a file which it read has changed.

A new process imports the agent afresh, and its crash ends no loop. The files are few and known, so they are polled:
that sees a save by rename, and works on the shared folders of containers, which send no events.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from importlib.util import cache_from_source
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NoReturn

from qalab.cli.invocation import is_monitored, typed_arguments
from qalab.cli.report_files import BASELINE
from qalab.commands.discover import files_under
from qalab.config.settings import Settings
from qalab.core.errors import ConfigError
from qalab.core.plurals import plural
from qalab.reports.console import safe_to_show
from qalab.runs.options import Options
from qalab.runtime.file_use import JOURNAL, LISTED, READ, STARTED_IN, WRITTEN, State, state_of

SECONDS_BETWEEN_LOOKS = 0.1
SECONDS_TO_END = 2
_BAD_CONFIGURATION = 2
_SOURCES = frozenset(".py .js .mjs .cjs .jsx .ts .mts .tsx .sh .rb .go .rs .java .md .txt .prompt .j2 .jinja".split())
_TEMPORARY = ("~", "#", ".tmp", ".swp", ".log", "__pycache__", "4913")
"""How the names end that editors and programs make on the side."""


def run_at_each_change(options: Options, files: Mapping[str, str]) -> NoReturn:
    """Only Ctrl-C ends it."""
    refused = {
        "--resume or --retry-inconclusive": options.continues,
        "--save-baseline": BASELINE in files,
        "--metrics or --log-format json": is_monitored(),
    }
    for names, is_given in refused.items():
        if is_given:
            raise ConfigError(f"--watch starts a new run at each edit, so it cannot go with {names}")
    arguments = [each for each in typed_arguments() if each != "--watch"]
    while True:
        with TemporaryDirectory(prefix="qalab-") as scratch:
            status = _run(arguments, journal := Path(scratch, "journal"))
            states = _to_watch(journal, is_broken=status == _BAD_CONFIGURATION)
        count = plural(sum(not path.is_dir() and state is not None for path, state in states.items()), "file")
        print(f"\nWatching {count}. Ctrl-C stops.", file=sys.stderr, flush=True)
        changed = _next_change(states)
        for path in changed:
            if path.suffix == ".py":  # Python trusts this copy after an edit of the same size within the same second.
                with suppress(OSError):
                    Path(cache_from_source(path)).unlink()
        names = ", ".join(os.path.relpath(path) for path in changed[:3]) + (" and more" if changed[3:] else "")
        print(safe_to_show(f"Changed: {names}. Running again.\n"), file=sys.stderr, flush=True)


def _run(arguments: Sequence[str], journal: Path) -> int:
    journal.touch()
    command = [sys.executable, "-P", "-m", "qalab", *arguments]
    with subprocess.Popen(command, env=os.environ | {JOURNAL: str(journal)}) as process:
        try:
            return process.wait()
        except KeyboardInterrupt:
            with suppress(subprocess.TimeoutExpired):  # A terminal has told it too, and twice would cost its report.
                process.wait(SECONDS_TO_END)
            process.terminate()
            process.wait()
            raise


def _to_watch(journal: Path, *, is_broken: bool) -> dict[Path, State]:
    """A file's state is that which the run saw, so that an edit during the run counts. A folder's is that of now."""
    noted: dict[str, dict[Path, State]] = {kind: {} for kind in (READ, WRITTEN, LISTED, STARTED_IN)}
    for kind, name, state in map(json.loads, journal.read_text(encoding="utf-8").splitlines()):
        noted[kind].setdefault(Path(name), state)
    home = Path(".qalab").absolute()
    with suppress(ConfigError):
        home = Settings.load().home.absolute()
    read = {path: state for path, state in noted[READ].items() if path not in noted[WRITTEN]}
    # What another program reads cannot be seen, and a file that is missing may be about to be made.
    others = [Path(".env").absolute(), *_sources(noted[STARTED_IN]), *noted[LISTED]]
    others += [path.parent for path in read] if is_broken else []
    states = {path: _state(path) for path in others if path not in noted[WRITTEN]} | read
    return {path: state for path, state in states.items() if home == Path.cwd() or not path.is_relative_to(home)}


def _sources(folders: dict[Path, State]) -> Iterator[Path]:
    return (path for folder in folders for path in files_under(folder) if path.suffix in _SOURCES)


def _state(path: Path) -> State:
    try:
        return sorted(name for name in os.listdir(path) if not (name.startswith(".") or name.endswith(_TEMPORARY)))  # noqa: PTH208
    except OSError:
        return state_of(path)


def _next_change(states: dict[Path, State]) -> list[Path]:
    """It waits until two looks agree, since a save may take several steps."""
    before = states
    while True:
        began = time.monotonic()
        now = {path: _state(path) for path in states}
        if now != states and now == before:
            changed = [path for path in states if now[path] != states[path]]
            return [path for path in changed if not path.is_dir()] or changed
        before = now
        time.sleep(max(SECONDS_BETWEEN_LOOKS, 10 * (time.monotonic() - began)))
