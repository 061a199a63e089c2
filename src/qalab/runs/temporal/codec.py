"""Nouns as Temporal payloads. One that is too large for a payload goes by way of the shared folder."""

from __future__ import annotations

import hashlib
import zlib
from base64 import b64decode, b64encode
from pathlib import Path
from typing import TypeVar

from qalab.config.replacing import replacing
from qalab.config.settings import Settings
from qalab.core.codec import decode_json, encode
from qalab.core.errors import ConfigError

T = TypeVar("T")

SETTING = "QALAB_SHARED"
SHARED_FROM = 256 * 1024
"""Temporal warns of payloads from this size."""
MAX_BYTES = 1_900_000
"""Temporal refuses payloads of over 2 MiB."""
_IN_FOLDER = "@"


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
