"""Keys and tokens from the settings."""

from __future__ import annotations

from qalab.config.settings import Settings
from qalab.core.errors import ConfigError


def find_key(settings: Settings, *variables: str) -> str | None:
    """The first of these that is set."""
    for variable in variables:
        if key := settings.get(variable):
            if not (key.isascii() and key.isprintable()):
                raise ConfigError(f"{variable} holds a character that cannot be sent in a header")
            return key
    return None
