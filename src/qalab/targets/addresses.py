"""An agent's URL and headers: checked as typed, and filled from the environment only when the target is opened."""

from __future__ import annotations

import re
from base64 import b64encode
from collections.abc import Mapping
from typing import Annotated
from urllib.parse import quote

from msgspec import Struct
from pydantic import AfterValidator
from yarl import URL

from qalab.config.forms import Filled, Text
from qalab.core.errors import ConfigError
from qalab.runtime.context import Runtime
from qalab.runtime.http import web_url
from qalab.runtime.redaction import Redactor

_VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_CREDENTIAL = re.compile(
    r"auth(?!ors?$)|key(?!word)|token|secret|passw|pwd|cookie|credential|signature|jwt|^sig$|^code$", re.IGNORECASE
)
_USER_INFO = re.compile(r"^[^/]*//([^/?#]*)@")
# Never the URL itself, which may hold a key.
_EXPECTED_URL = "expected a URL that starts with http:// or https://, such as http://127.0.0.1:8000/chat"


def parse_url(text: str) -> URL:
    if (url := web_url(text)) is None or _CONTROL.search(text):
        raise ConfigError(_EXPECTED_URL)
    return url


def check_url(text: str) -> str:
    if not _VARIABLE.match(text):
        parse_url(_VARIABLE.sub("1", text))
    return text


def _check_headers(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name):
            raise ConfigError(f"{name!r} is not a header's name")
        if _CONTROL.search(value):
            raise ConfigError(f"the header {name} holds a line break or another control character")
    return headers


Url = Annotated[Filled, AfterValidator(check_url)]
Headers = Annotated[dict[str, Text], AfterValidator(_check_headers)]


class Address(Struct, frozen=True):
    """`url` holds no user name or password: they have become a header."""

    url: URL
    headers: dict[str, str]


def open_address(url: str, headers: Mapping[str, str], runtime: Runtime) -> Address:
    """Every value from the environment, and every credential typed in place, is redacted from here on."""
    opened = parse_url(_VARIABLE.sub(lambda found: _in_url(found, runtime), url))
    filled = _check_headers({name: expand(value, runtime) for name, value in headers.items()})
    secrets = _url_credentials(url, opened)
    if opened.user or opened.password:
        if any(name.lower() == "authorization" for name in filled):
            raise ConfigError("give a password in the URL or an Authorization header, not both")
        filled["Authorization"] = basic_auth(opened.user or "", opened.password or "")
    for name, value in filled.items():
        if _CREDENTIAL.search(name):
            # An echo may leave out the scheme, or hold one cookie of several.
            secrets += [value, value.rpartition(" ")[2], *re.findall(r"=([^;\s]+)", value)]
    for secret in secrets:
        runtime.redactor.add(secret)
    return Address(opened.with_user(None), filled)


def basic_auth(user: str, password: str) -> str:
    return "Basic " + b64encode(f"{user}:{password}".encode()).decode()


def variables_in(text: str) -> list[str]:
    return _VARIABLE.findall(text)


def expand(text: str, runtime: Runtime) -> str:
    return _VARIABLE.sub(lambda found: secret_setting(found[1], runtime), text)


def secret_setting(name: str, runtime: Runtime) -> str:
    value = runtime.settings.get(name)
    if value is None:
        raise ConfigError(f"the target needs ${{{name}}}, which is not set. Set it in the environment or in .env")
    runtime.redactor.add(value)
    return value


def _in_url(found: re.Match[str], runtime: Runtime) -> str:
    """A variable may stand for a host or a base URL; in the query or the password it is only ever text."""
    value, user_info = secret_setting(found[1], runtime), _USER_INFO.match(found.string)
    is_text = "?" in found.string[: found.start()] or (user_info and found.start() < user_info.end())
    return quote(value, safe="") if is_text else value


def _url_credentials(typed: str, url: URL) -> list[str]:
    """As typed, which is how a run stores them, and as sent. With its name, a short one is long enough to redact."""
    found = [url.password or url.user or "", *(value for name, value in url.query.items() if _CREDENTIAL.search(name))]
    return found + _typed_in_url(typed) + _typed_in_url(f"?{url.raw_query_string}")


def _typed_in_url(typed: str) -> list[str]:
    literal = [f"//{user_info}@" for user_info in _USER_INFO.findall(typed)]
    literal += [pair for pair in typed.partition("?")[2].split("&") if _CREDENTIAL.search(pair.partition("=")[0])]
    return [text for text in literal if not _VARIABLE.search(text)]


def path_segment(text: str) -> str:
    """Text from elsewhere as one part of a URL. Dots are escaped too, or `..` would lead out of the path."""
    return quote(text, safe="", errors="replace").replace(".", "%2E")


def has_typed_credential(config: object) -> bool:
    """Whether a target's configuration holds a credential, and not the name of a variable that has it."""
    return _in_an_address(config) or Redactor().within(config) is not config


def _in_an_address(config: object, key: str = "") -> bool:
    """In a URL or a header, a name is enough to tell."""
    if isinstance(config, list):
        return any(_in_an_address(item, key) for item in config)
    if not isinstance(config, dict):
        return key == "url" and bool(_typed_in_url(str(config)))
    if key == "headers":
        return any(
            _CREDENTIAL.search(name) and not re.search(r"\$\{|\{\{", str(value)) for name, value in config.items()
        )
    return any(_in_an_address(value, name) for name, value in config.items())
