"""What every vendor needs before its first call: a model's name, a key and an address."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from yarl import URL

from qalab.config.plugins import missing_extra
from qalab.core.errors import ConfigError
from qalab.models.keys import find_key
from qalab.runtime.context import Runtime
from qalab.runtime.http import web_url


def require_name(name: str, example: str) -> None:
    """There is no default model: vendors retire them, and some then answer with another."""
    provider = example.partition(":")[0]
    if not name or any(map(str.isspace, name)):
        raise ConfigError(f"expected {provider}:MODEL, as in {example}")
    if "://" in name:
        raise ConfigError(f"{provider}:MODEL takes no address. For one, use openai-compatible:NAME@BASE_URL")


def require_key(spec: str, runtime: Runtime, *variables: str) -> str:
    if key := find_key(runtime.settings, *variables):
        return key
    raise ConfigError(f"{spec} needs a key. Set {' or '.join(variables)} in the environment or in .env")


def read_address(variable: str, runtime: Runtime) -> str | None:
    if address := runtime.settings.get(variable):
        checked_url(address, variable)
    return address


def checked_url(address: str, variable: str) -> URL:
    """No message repeats the address, which may hold a password."""
    if (url := web_url(address)) and not (url.user or url.password):
        return url
    raise ConfigError(f"{variable} must be an http:// or https:// address, without a user name or password")


@contextmanager
def importing_for(spec: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise missing_extra("providers", spec) from error
