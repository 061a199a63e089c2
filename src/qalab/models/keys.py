"""Keys and tokens from the settings, and which of them may go to an address."""

from __future__ import annotations

import re

from yarl import URL

from qalab.config.settings import Settings
from qalab.core.errors import ConfigError
from qalab.runtime.context import Runtime
from qalab.runtime.http import listed_headers

ANY_HOSTS_KEY = "QALAB_API_KEY"


def find_key(settings: Settings, *variables: str) -> str | None:
    """The first of these that is set."""
    for variable in variables:
        if key := settings.get(variable):
            if not (key.isascii() and key.isprintable()):
                raise ConfigError(f"{variable} holds a character that cannot be sent in a header")
            return key
    return None


def bearer(key: str | None) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"} if key else {}


def variable_for(prefix: str, url: URL) -> str:
    """The setting for one address. A hyphen differs from a dot, so that no lookalike host gets another's key."""
    host = re.sub(r"[.:]", "_", (url.raw_host or "").replace("_", "___").replace("-", "__")).upper()
    return f"{prefix}_{host}" if url.is_default_port() else f"{prefix}_{host}_{url.port}"


def key_of_host(url: URL, runtime: Runtime) -> str | None:
    if key := find_key(runtime.settings, variable_for(ANY_HOSTS_KEY, url)):
        runtime.redactor.add(key)
    return key


def key_of_compatible_host(url: URL, runtime: Runtime) -> str | None:
    """The address's own key. The key that names no host serves one address a run, since it may be either's."""
    if (key := key_of_host(url, runtime)) or not (key := find_key(runtime.settings, ANY_HOSTS_KEY)):
        return key
    own = variable_for(ANY_HOSTS_KEY, url)
    if (first := runtime.shared.setdefault(ANY_HOSTS_KEY, own)) != own:
        raise ConfigError(
            f"this run calls two compatible servers, and {ANY_HOSTS_KEY} does not say whose key it is. "
            f"Rename it to {first} or {own}, and set the other if that server needs a key too"
        )
    return key


def headers_of_host(url: URL, runtime: Runtime) -> dict[str, str]:
    variable = variable_for("QALAB_HEADERS", url)
    headers = listed_headers(runtime.settings.get(variable) or "", variable)
    for value in headers.values():
        runtime.redactor.add(value)
    return {name.title(): value for name, value in headers.items()}
