"""Settings from the environment, over those in `.env`."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import lru_cache
from io import StringIO
from pathlib import Path
from urllib.parse import unquote

from qalab.config.credentials import is_secret_setting, placed_credentials
from qalab.config.files import read_text
from qalab.core.errors import ConfigError

_SWITCHES = {"1": True, "true": True, "on": True, "yes": True, "0": False, "false": False, "off": False, "no": False}


class Settings:
    """A snapshot: the process's own environment is never changed."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self._values = values

    @classmethod
    def load(cls) -> Settings:
        return cls(read_dotenv(Path(".env")) | {name: value for name, value in os.environ.items() if value})

    def with_values(self, values: Mapping[str, str]) -> Settings:
        return Settings({**self._values, **values})

    def get(self, name: str) -> str | None:
        return self._values.get(name, "").strip() or None

    def switch(self, name: str) -> bool | None:
        value = self.get(name)
        if value is not None and value.lower() not in _SWITCHES:
            raise ConfigError(f"{name} must be on or off, not {value!r}")
        return None if value is None else _SWITCHES[value.lower()]

    @property
    def home(self) -> Path:
        """Where runs are kept."""
        return Path(self.get("QALAB_HOME") or ".qalab").expanduser()

    def secrets(self) -> list[str]:
        """The values of settings that are named as secrets, and the passwords in URLs and connection strings."""
        return [secret for name, value in self._values.items() for secret in _secrets_in(name, value)]


@lru_cache(maxsize=1024)  # Each call of `assert_passes` asks again.
def _secrets_in(name: str, value: str) -> tuple[str, ...]:
    is_path = value.startswith("/") and os.path.exists(value)  # noqa: PTH110
    named = [value.strip()] if is_secret_setting(name) and not is_path else []
    typed = [value[start:end] for start, end in placed_credentials(value)]
    return (*named, *typed, *map(unquote, typed))


def read_dotenv(file: Path) -> dict[str, str]:
    """Empty if there is no such file."""
    if not file.is_file():
        return {}
    from dotenv import dotenv_values

    found = dotenv_values(stream=StringIO(read_text(file, "settings file")))
    return {name: value for name, value in found.items() if value}


def known_secrets() -> list[str]:
    """For redacting an error, which may be about `.env` itself."""
    try:
        return Settings.load().secrets()
    except ConfigError:
        return Settings(os.environ).secrets()
