"""Deletes a run, with all that is kept for it alone."""

from __future__ import annotations

from contextlib import ExitStack, closing
from pathlib import Path

from qalab.core.errors import ConfigError
from qalab.runtime.artifacts import FOLDER
from qalab.runtime.run_log import log_path
from qalab.store import browsing
from qalab.store.database import Store
from qalab.store.locks import playing
from qalab.store.memory import DELETED


def delete_run(home: Path, run_id: str) -> None:
    """Its failures stay in the regression set, and a run that had it as a baseline keeps its comparison.

    Raises ConfigError while it is going on.
    """
    with closing(Store(home)) as store, ExitStack() as held:
        store.write("PRAGMA secure_delete = ON", ())  # Or its texts would stay in the file's free pages.
        held.enter_context(playing(home, run_id))
        if (run := store.find_run(run_id)) and run.part_of:
            raise ConfigError(f"that is a part of the run {run.part_of}, and is deleted only with it")
        ids = [*(part.id for part in browsing.parts_of(store, run_id)), run_id]
        files = {name for each in ids for name in browsing.files_of(store, each)}
        for each in ids:
            store.remove_run(each)
        store.save_state(run_id, DELETED, True)
        # Equal evidence is kept once, for all the runs that met it.
        for name in files - browsing.files_of(store, None) if files else ():
            (home / FOLDER / name).unlink(missing_ok=True)
    for path in (log_path(home, run_id), home / "prompts" / f"{run_id}.md"):
        path.unlink(missing_ok=True)
