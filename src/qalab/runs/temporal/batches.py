"""What travels between a run and its workers. What is too large for a payload goes by way of the shared folder."""

from __future__ import annotations

import hashlib
import zlib
from base64 import b64decode, b64encode
from pathlib import Path
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from qalab.config.replacing import replacing
from qalab.config.settings import Settings
from qalab.core.case import Case
from qalab.core.codec import decode_json, encode
from qalab.core.errors import Cause, ConfigError
from qalab.core.spend import Spend
from qalab.core.transcript import Ending, Transcript
from qalab.core.verdict import Verdict

T = TypeVar("T")

SETTING = "QALAB_SHARED"
SHARED_FROM = 256 * 1024
"""Temporal warns of payloads from this size."""
MAX_BYTES = 1_900_000
"""Temporal refuses payloads of over 2 MiB."""
_IN_FOLDER = "@"


class Allowance(Struct, frozen=True):
    """A run's budget. `ledger` names the workflow that holds what is left of it."""

    ledger: str
    max_calls: int | None
    max_cost: float | None


class BatchItem(Struct, frozen=True):
    """A trial to play. `key` is made from its content, so that its result is known again whenever it arrives."""

    key: str
    case: Case
    variant: str
    repeat: int
    stored_transcript: Transcript | None


class Batch(Struct, frozen=True):
    """`spec` is a payload of all that the run's trials share. A worker plays the items one after another."""

    spec: str
    items: tuple[BatchItem, ...]


class Played(Struct, frozen=True):
    key: str
    transcript: Transcript
    verdicts: tuple[Verdict, ...]

    @property
    def files(self) -> set[str]:
        return files_of(self.transcript)

    def moved(self, old_home: Path, new_home: Path) -> Played:
        """A reason may say where a screenshot lies."""
        if not self.files or old_home == new_home:
            return self
        text = encode(self)
        for path in self.files:
            old, new = (encode(f" {home / path}")[1:-1] for home in (old_home, new_home))
            text = text.replace(old, new)
        return decode_json(Played, text)


class BatchResult(Struct, frozen=True):
    """A batch's results: fewer than its items when they grew large, or took long.

    `artifacts` holds files by their paths in the worker's `home`. `calls`, `spend` and `notes` are the worker's since
    its last result. `undelivered` is the key of a trial that was played, but whose result cannot travel.
    """

    played: tuple[Played, ...]
    seconds: float
    artifacts: dict[str, bytes]
    calls: int
    spend: dict[str, Spend]
    notes: tuple[str, ...]
    stop: Ending | None
    home: str = ""
    undelivered: str | None = None

    def without_last(self, why: str) -> BatchResult:
        """Only the last result can be very large, since a large one ends its batch. It stops the run."""
        *kept, last = self.played
        artifacts = {path: data for path, data in self.artifacts.items() if any(path in each.files for each in kept)}
        stop = Ending(Cause.NOT_RUN, why)
        return replace(self, played=tuple(kept), artifacts=artifacts, stop=stop, undelivered=last.key)


def files_of(transcript: Transcript) -> set[str]:
    files = {artifact.path for exchange in transcript.exchanges for artifact in exchange.artifacts}
    return files | {transcript.state.base_file} if transcript.state and transcript.state.base_file else files


class PayloadCodec:
    def __init__(self, settings: Settings) -> None:
        folder = settings.get(SETTING)
        self._folder = Path(folder).expanduser() if folder else None
        if self._folder and not self._folder.is_dir():
            raise ConfigError(f"{SETTING} names no folder", self._folder)

    def pack(self, noun: object) -> str:
        packed = b64encode(zlib.compress(encode(noun, canonical=True).encode())).decode()
        if self._folder and len(packed) > SHARED_FROM:
            name = hashlib.sha256(packed.encode()).hexdigest()
            with replacing(self._folder / f"{name}.payload") as file:
                file.write(packed)
            return _IN_FOLDER + name
        if len(packed) > MAX_BYTES:
            raise ConfigError(
                f"{len(packed):,} bytes of cases or results are too many for Temporal. "
                f"Set {SETTING}, for the run and for each worker, to a folder that they share"
            )
        return packed

    def open(self, noun: type[T], payload: str) -> T:
        if payload.startswith(_IN_FOLDER):
            name = f"{payload.removeprefix(_IN_FOLDER)}.payload"
            if not (self._folder and (path := self._folder / Path(name).name).is_file()):
                raise ConfigError(f"{SETTING} must name one shared folder, for the run and for each worker")
            payload = path.read_text(encoding="ascii")
        return decode_json(noun, zlib.decompress(b64decode(payload)).decode())
