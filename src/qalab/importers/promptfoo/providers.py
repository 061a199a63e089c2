"""A promptfoo config's providers, as targets."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from qalab.config.documents import Node
from qalab.config.forms import as_spelled
from qalab.core.codec import as_text
from qalab.core.errors import ConfigError
from qalab.core.json_data import as_json, texts_in
from qalab.importers.promptfoo.config import Config, Unsupported, at
from qalab.importers.promptfoo.models import as_model, form_kept
from qalab.importers.promptfoo.target import PLAIN_PATH
from qalab.runtime.scripts import FILE, NO_NODE, check_script, find_node, is_python, script_file
from qalab.runtime.templating import has_marks, names_in
from qalab.targets.addresses import check_url

_KEYS = ("id", "label", "config", "prompts", "transform")
_TRANSFORM = "a transform on the provider. Put it under the tests' 'options'"
_HTTP_KEYS = {"url", "method", "headers", "body", "queryParams", "transformResponse", "responseParser", "maxRetries"}
_ENV = re.compile(r"\{\{\s*env\.(\w+)\s*\}\}")


class Provider(Struct, frozen=True):
    """`prompts` name the only prompts that it takes."""

    node: Node
    id: str
    label: str
    settings: dict[str, Any] = {}
    prompts: list[str] | None = None
    transform: str | None = None


def read_providers(node: Node, config: Config) -> Iterator[Provider]:
    for entry in config.entries(node):
        given: Any = {"id": entry.value} if isinstance(entry.value, str) else entry.value
        if "id" not in given and len(given) == 1 and isinstance(inner := next(iter(given.values())), dict):
            given = inner | {"id": next(iter(given)), "label": inner.get("label") or inner.get("id")}
        if not isinstance(name := given.get("id"), str):
            raise entry.error("expected a provider: its id, or a mapping with 'id'")
        settings = as_spelled(config.mapping(Node(given.get("config"), entry.file, entry.line), "config"))
        for key in given.keys() - _KEYS:
            config.note(f"The key {key!r} of a provider is not read.")
        label = str(given.get("label") or re.sub(r"(?<=//)[^/]*@|\?.*", "", name))
        yield Provider(entry, str(name), label, settings, given.get("prompts"), given.get("transform"))


def as_target(provider: Provider, settings: dict[str, Any], config: Config) -> dict[str, Any]:
    """`settings` are the provider's own, with those of one prompt."""
    try:
        if provider.transform:
            raise Unsupported(_TRANSFORM)
        own = _own_target(provider, settings, config)
        return own or as_model(provider.id, provider.label, settings, provider.node, config)
    except Unsupported as why:
        return _refused(provider, why)
    except ConfigError as error:
        raise at(provider.node, error, config) from None


def in_place_of(provider: Provider, settings: dict[str, Any], config: Config) -> dict[str, Any]:
    """The target of another model in the provider's place."""
    try:
        is_model = not re.match(r"(?:file|https?|exec|python):", provider.id)
        if is_model and provider.transform:
            raise Unsupported(_TRANSFORM)
        return form_kept(provider.id, settings, provider.node, config) if is_model else {}
    except Unsupported as why:
        return _refused(provider, why)


def _refused(provider: Provider, why: Unsupported) -> dict[str, Any]:
    return {"promptfoo": provider.label, "unsupported": f"provider {provider.label}: {why}"}


def _own_target(provider: Provider, settings: dict[str, Any], config: Config) -> dict[str, Any] | None:
    name = re.sub(r"^python:", FILE, provider.id)
    name = FILE + name if script_file(FILE + name) and not re.match(r"file://|exec:|https?:", name) else name
    if re.match(r"https?(:|$)|\{\{\s*env\.", name):
        return {"promptfoo": "http", "config": _http({"url": name} | settings, config)}
    if script_file(name):
        check_script(name, config.folder, "call_api")
        if not is_python(name) and not find_node():
            raise Unsupported(NO_NODE)
    elif name != "echo" and not name.startswith("exec:"):
        return None
    return {"promptfoo": name} | ({"config": settings} if settings else {})


def _http(settings: dict[str, Any], config: Config) -> dict[str, Any]:
    if others := sorted(settings.keys() - _HTTP_KEYS):
        raise Unsupported(f"the settings {', '.join(others)}")
    if not all(isinstance(settings.get(key) or {}, dict) for key in ("headers", "queryParams")):
        raise ConfigError("headers and queryParams are mappings of names to values")
    body, method = settings.get("body"), str(settings.get("method", "GET")).upper()
    body = as_json(body) or body if isinstance(body, str) else body
    is_text = isinstance(body, str) and not (has_marks(body) and re.match(r'\s*(\[|\{\s*")', body))
    if is_text or method != ("GET" if body is None else "POST"):
        raise Unsupported("a request that is neither a POST of JSON nor a GET with no body")

    def with_env(text: Any) -> str:  # The environment is read when the run starts, so that no key is written down.
        return _ENV.sub(lambda found: config.env.get(found[1], f"${{{found[1]}}}"), as_text(text))

    url, _, query = with_env(settings["url"]).partition("?")
    pairs = [pair for pair in query.split("&") if pair]
    filled = {pair.partition("=")[0]: pair.partition("=")[2] for pair in pairs if "{{" in pair}
    url = "?".join(filter(None, [url, "&".join(pair for pair in pairs if "{{" not in pair)]))
    headers = {name: with_env(value) for name, value in (settings.get("headers") or {}).items()}
    if any("{{" in text for text in (url, *headers.values())):
        raise Unsupported("a variable in the URL's path or in a header")
    transform = str(settings.get("transformResponse") or settings.get("responseParser") or "").strip()
    check_script(transform, config.folder, "transform_response")
    if transform not in ("", "text") and not PLAIN_PATH.fullmatch(transform) and not find_node():
        raise Unsupported(NO_NODE)
    request = {"url": check_url(url), "headers": headers, "body": body, "transformResponse": transform}
    request["queryParams"] = filled | (settings.get("queryParams") or {})
    try:
        for text in texts_in([body, request["queryParams"]]):
            names_in(text)
    except ConfigError as error:
        raise Unsupported(error.problem) from None
    return {key: value for key, value in request.items() if value}
