"""What a run was asked to do. It is stored with the run, so that the web app can go on with it."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from qalab.config.files import seen_from
from qalab.config.settings import Settings
from qalab.core.codec import decode
from qalab.core.errors import ConfigError
from qalab.runs.options import Options
from qalab.runtime.redaction import Redactor
from qalab.store.database import Store

_SETTINGS = ("QALAB_MODEL", "QALAB_JUDGE", "QALAB_AUTHOR", "QALAB_JUDGE_EXAM", "QALAB_ENTAILMENT")
_CONTINUING = {"retry_inconclusive": "--retry-inconclusive", "resume": "--resume"}
_STATE = "command"


class Command(Struct, frozen=True, kw_only=True):
    """A command line, or a call of the Python API, that was given at `time` in a `folder`.

    The folder is seen from the one that holds the store. `arguments` are as typed after `qalab`, and empty for a call.
    `flag` is the option by which that command goes on with its last run, if it has one. `values` has the options by
    their fields' names, with its lab's own. `settings` chose its models and its grading.
    One that `is_redacted` held a secret, so it cannot be repeated as it is stored.
    """

    time: float
    folder: str
    arguments: tuple[str, ...]
    flag: str | None
    values: dict[str, Any]
    settings: dict[str, str]
    is_redacted: bool = False

    def folder_from(self, home: Path) -> Path:
        return (home.resolve().parent / self.folder).resolve()

    @property
    def environment(self) -> dict[str, str]:
        """Its settings, to lay over others. One that it lacked is empty, which counts as not set."""
        return {name: self.settings.get(name, "") for name in _SETTINGS}


def command_of(
    arguments: Sequence[str], parsed: Mapping[str, object], options: Options, settings: Settings, home: Path
) -> Command:
    """As it is given here and now."""
    values = vars(options) | {name: value for name, value in parsed.items() if value is not None}
    return Command(
        time=time.time(),
        folder=seen_from(home.resolve().parent, Path()),
        arguments=tuple(arguments),
        flag=next((flag for name, flag in _CONTINUING.items() if name in parsed), None),
        values=to_builtins(values, enc_hook=str),
        settings={name: value for name in _SETTINGS if (value := settings.get(name))},
    )


@contextmanager
def saving_command(store: Store, run_id: str, command: Command, settings: Settings) -> Iterator[None]:
    """A command that is refused leaves the run the one that it had.

    It has a redactor of its own, since that of a run on source code knows only the settings' secrets.
    """
    earlier, redacted = load_command(store, run_id), Redactor(settings.secrets()).within(command)
    save_command(store, run_id, replace(redacted, is_redacted=redacted is not command))
    try:
        yield
    except ConfigError:
        if earlier:
            save_command(store, run_id, earlier)
        raise


def save_command(store: Store, run_id: str, redacted: Command) -> None:
    store.save_state(run_id, _STATE, redacted)


def load_command(store: Store, run_id: str) -> Command | None:
    """None for a run that an earlier release stored."""
    kept = store.state(run_id, _STATE)
    return decode(Command, kept) if kept else None
