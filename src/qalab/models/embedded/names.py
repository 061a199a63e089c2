"""What the name after `local:` stands for."""

from __future__ import annotations

import re
from difflib import get_close_matches
from pathlib import Path

from msgspec import Struct

from qalab.core.errors import ConfigError
from qalab.models.embedded.catalogue import CHAT_MODELS, Release

_HUB_FILE = re.compile(r"(\w[\w.-]*/\w[\w.-]*)/((?:\w[\w.+-]*/)*\w[\w.+-]*)", re.ASCII)
_CHOICES = "local, local:small, local:tiny, local:PATH.gguf or local:OWNER/REPOSITORY/FILE.gguf"


class HubName(Struct, frozen=True):
    repository: str
    path: str

    @property
    def title(self) -> str:
        return Path(self.path).stem


def resolve(name: str) -> Release | HubName | Path:
    if name in CHAT_MODELS:
        return CHAT_MODELS[name]
    if not name.lower().endswith(".gguf"):
        nearest = get_close_matches(name.lower(), filter(None, CHAT_MODELS), n=1)
        advice = f"Did you mean 'local:{nearest[0]}'?" if nearest else f"Choose from: {_CHOICES}"
        raise ConfigError(f"unknown embedded model {'local:' + name!r}. {advice}")
    try:
        path = Path(name).expanduser()
        # A misspelt file in a folder that exists is a mistake to report, not a name to send to the hub.
        if (on_hub := _HUB_FILE.fullmatch(name)) and not path.parent.is_dir():
            return HubName(on_hub[1], on_hub[2])
        if not path.is_file():
            raise ConfigError("no such model file. A file on Hugging Face is named OWNER/REPOSITORY/FILE.gguf", path)
        if not is_gguf(path):
            raise ConfigError("is not a GGUF file", path)
    except (OSError, RuntimeError) as error:
        raise ConfigError(f"cannot read the model file: {getattr(error, 'strerror', error)}", name) from None
    return path


def is_gguf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"GGUF"
