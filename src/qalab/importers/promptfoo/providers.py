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
from qalab.core.json_data import as_json, dig, texts_in
from qalab.importers.promptfoo.config import DOCUMENTS, Config, Unsupported, at
from qalab.importers.promptfoo.target import PLAIN_PATH
from qalab.models.registry import check_model
from qalab.runtime.scripts import FILE, NO_NODE, check_script, find_node, is_python, script_file
from qalab.runtime.templating import has_marks, names_in, render
from qalab.targets.addresses import check_url

_MODEL = re.compile(
    r"(openai|anthropic|google|vertex|groq|ollama|openrouter):(?:(?:chat|messages|responses|completion):)?"
    r"(?!(?:embeddings?|image|assistant|realtime|moderation|agents|live|video|transcription|chatkit)[:-]|codex(?:-sdk|-app-server)?(?::|$))"
    r"(?!claude-(?:agent-sdk|code)$)(.+)"
)
_TOKEN_CAPS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens", "num_predict")
_HARMLESS = re.compile(r"top_?[pk]|seed|\w+_penalty|api_?key\w*|organization|region|projectId|showThinking", re.I)
"""Settings that only shade a model's sampling, or say how to sign in."""
_HTTP_KEYS = {"url", "method", "headers", "body", "queryParams", "transformResponse", "responseParser", "maxRetries"}
_ENV = re.compile(r"\{\{\s*env\.(\w+)\s*\}\}")


class Provider(Struct, frozen=True):
    """`prompts` are the labels of the only prompts that it takes."""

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
        label = str(given.get("label") or re.sub(r"(?<=//)[^/]*@|\?.*", "", name))
        yield Provider(entry, str(name), label, settings, given.get("prompts"), given.get("transform"))


def as_target(provider: Provider, settings: dict[str, Any], config: Config) -> dict[str, Any]:
    """`settings` are the provider's own, with those of one prompt."""
    try:
        if provider.transform:
            raise Unsupported("a transform on the provider. Put it under the tests' 'options'")
        return _own_target(provider, settings, config) or as_model(provider, settings, config)
    except Unsupported as why:
        return {"promptfoo": provider.label, "unsupported": f"provider {provider.label}: {why}"}
    except ConfigError as error:
        raise at(provider.node, error, config) from None


def as_model(provider: Provider, settings: dict[str, Any], config: Config) -> dict[str, Any]:
    needed = config.environment([provider.id, settings.get("apiBaseUrl"), settings.get("apiHost")])
    name, settings = render([provider.id, settings], {"env": config.environment([provider.id, settings])})
    unset = [key for key, value in needed.items() if not value]
    if unset and (name.endswith(":") or "" in (settings.get("apiBaseUrl"), settings.get("apiHost"))):
        raise Unsupported(f"{unset[0]} is not set")  # With no address, the vendor would be called in its place.
    settings |= config.mapping(Node(settings.pop("generationConfig", None), provider.node.file), "generationConfig")
    if not (found := _MODEL.fullmatch(name)):
        raise Unsupported("qalab has no client for it. Give --model")
    vendor, model = found.groups()
    address, host = settings.pop("apiBaseUrl", None), settings.pop("apiHost", None)
    address = address or (host and f"https://{host}/v1") or config.env.get(f"{vendor.upper()}_BASE_URL")
    if vendor == "openrouter":
        address = address or "https://openrouter.ai/api/v1"
    if address and vendor not in ("openai", "openrouter", "groq", "ollama"):
        raise Unsupported(f"an address of its own. Set {vendor.upper()}_BASE_URL in the environment instead")
    if address:
        address = f"{address.rstrip('/').removesuffix('/v1')}/v1" if vendor == "ollama" else address
        config.note(f"The key for {provider.label}, if it needs one, is read from qalab_API_KEY.")
    spec = f"openai-compatible:{model}@{address}" if address else f"{vendor.replace('google', 'gemini')}:{model}"
    check_model(spec)
    caps = [settings.pop(key) for key in _TOKEN_CAPS if key in settings]
    target = {"model": spec, "temperature": settings.pop("temperature", None), "max_tokens": next(iter(caps), None)}
    target["reply_schema"] = _reply_schema(settings, provider, config)
    if others := [key for key in settings if not _HARMLESS.fullmatch(key)]:
        raise Unsupported(f"the settings {', '.join(others)}. Give --model to run without them")
    if settings:
        config.note(f"These settings of {provider.label} are not sent: {', '.join(settings)}.")
    return {key: value for key, value in target.items() if value is not None}


def _reply_schema(settings: dict[str, Any], provider: Provider, config: Config) -> Any:
    """Takes a `response_format` out of the settings if it holds a schema."""

    def loaded(value: Any) -> Any:
        is_named = isinstance(value, str) and value.startswith(FILE) and value.endswith(DOCUMENTS)
        return as_spelled(config.document(config.paths(provider.node, value)[0]).value) if is_named else value

    wanted = loaded(settings.get("response_format"))
    if not isinstance(schema := loaded(dig(wanted, "json_schema", "schema") or dig(wanted, "schema")), dict):
        return None
    del settings["response_format"]
    return schema


def _own_target(provider: Provider, settings: dict[str, Any], config: Config) -> dict[str, Any] | None:
    name = re.sub(r"^python:", FILE, provider.id)
    name = FILE + name if script_file(FILE + name) and not re.match(r"file://|exec:|https?:", name) else name
    if re.match(r"https?(:|$)|\{\{\s*env\.", name) and not _MODEL.match(name):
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
