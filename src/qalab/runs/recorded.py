"""What `--record` and `--replay` mean for a run: its recordings, and what its reports say of them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from qalab.config.capabilities import capabilities_of, has_gateway
from qalab.core.errors import ConfigError
from qalab.core.plurals import plural
from qalab.core.suite import RunFlags, Suite
from qalab.runtime.context import Runtime
from qalab.runtime.recordings.folder import Recordings

if TYPE_CHECKING:
    from qalab.runs.session import Invocation


@contextmanager
def open_recordings(invocation: Invocation, name: str, runtime: Runtime) -> Iterator[None]:
    options = invocation.options
    record, replay = (None if folder is None else Path(folder) for folder in (options.record, options.replay))
    runtime.recordings = recordings = Recordings(record, replay, name, options.replay_ignore, runtime.redactor)
    recordings.may_stay_unused, is_whole = invocation.is_of_several, False
    try:
        yield
        is_whole = not (runtime.budget.stop or options.continues)
    finally:
        recordings.close(is_whole=is_whole)


def check_reach(suite: Suite, runtime: Runtime) -> None:
    """Once the run's models are open. A live agent's own calls pass the recordings by, unless it has a gateway."""
    unseen = (each for each in suite.variants if capabilities_of(each).is_live and not has_gateway(each))
    if (variant := next(unseen, None)) is None:
        return
    problem = f"{variant.label} has no gateway, so its own model calls are neither recorded nor replayed"
    if not runtime.models and not (runtime.recordings and runtime.recordings.may_stay_unused):
        raise ConfigError(f"the agent {problem}. Give its target 'gateway: true'")
    runtime.say(told := f"The agent {problem}.")
    runtime.note(told)


def account(recordings: Recordings, runtime: Runtime, traits: RunFlags) -> RunFlags:
    """Note what was recorded and replayed so far, in place of any earlier count. Gives the run's flags."""
    runtime.notes[:] = [note for note in runtime.notes if not note.startswith(("Replayed: ", "Recorded: "))]
    replayed, recorded, missed = (recordings.tally[what] for what in ("replayed", "recorded", "missed"))
    if replayed or missed:
        told = f"Replayed: {plural(replayed, 'answer')} from {recordings.replay}"
        told += f". Not recorded: {plural(missed, 'request')}" if missed else ""
        runtime.note(f"{told}. A replay shows nothing new of the models: neither their speed nor their stability.")
    if recordings.record:
        runtime.note(f"Recorded: {plural(recorded, 'new answer')} in {recordings.record}.")
    return traits.as_replay if replayed or missed else traits
