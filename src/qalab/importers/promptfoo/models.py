"""A promptfoo provider that is a model, as a `model` target: its name, its settings, its tools and its reply's form."""

from __future__ import annotations

import re
from typing import Any

from qalab.config import plugins
from qalab.config.documents import Node
from qalab.config.files import read_prompt
from qalab.config.forms import as_spelled
from qalab.core.chat import ANY_OBJECT
from qalab.core.json_data import as_json, dig, items, map_leaves
from qalab.importers.promptfoo.config import DOCUMENTS, Config, Unsupported
from qalab.messages.schemas import functions_in, parameters_of, with_lower_case_types
from qalab.models.registry import check_model
from qalab.models.vendors import VENDORS
from qalab.runtime.scripts import FILE
from qalab.runtime.templating import has_marks, render
from qalab.suites.columns import value_of
from qalab.targets.model_options import ModelOptions

_NAME = re.compile(r"([\w-]+):(?:(chat|messages|responses|completion|converse):)?(.+)")
_NO_CHAT = re.compile(
    r"(?:embeddings?|image|assistant|realtime|moderation|agents?|live|video|transcription|chatkit|tts|speech|voice"
    r"|audio|kb|knowledge-base|foundry-agent|text-classification|token-classification|feature-extraction"
    r"|sentence-similarity|text-generation)[:-]|(?:codex(?:-sdk|-app-server)?|claude-agent-sdk|claude-code)(?::|$)"
)
_VENDORS = {
    "google": "gemini",
    "palm": "gemini",
    "azureopenai": "azure",
    "togetherai": "together",
    "moonshot": "moonshotai",
    "hf": "huggingface",
    "alicloud": "alibaba",
    "aliyun": "alibaba",
    "dashscope": "alibaba",
}
"""Those that have another name here."""
_GATEWAYS = {
    "aimlapi": "https://api.aimlapi.com/v1",
    "cometapi": "https://api.cometapi.com/v1",
    "hyperbolic": "https://api.hyperbolic.xyz/v1",
    "llamaapi": "https://api.llama.com/compat/v1",
    "nscale": "https://inference.api.nscale.com/v1",
    "perplexity": "https://api.perplexity.ai",
}
"""Those that speak chat completions, and have no name here."""
_OWN_API = ("anthropic", "gemini", "vertex", "bedrock", "cohere")
_REASONS = re.compile(r"(?:^|/)(?:ft:)?(?:o[134]|gpt-[5-9]|gpt-daybreak|gpt-rosalind)")
_ONLY_IN_CHAT = {"stop", "presence_penalty", "frequency_penalty"}
_DEFAULT_CAP = 1024
_SYNONYMS = {
    "maxoutputtokens": "max_tokens",
    "maxcompletiontokens": "max_tokens",
    "maxnewtokens": "max_tokens",
    "maxgenlen": "max_tokens",
    "numpredict": "max_tokens",
    "stopsequences": "stop",
    "effort": "reasoning_effort",
    "thinkinglevel": "reasoning_effort",
    "budgettokens": "thinking_tokens",
    "thinkingbudget": "thinking_tokens",
    "systeminstruction": "system_prompt",
    "toolconfig": "tool_config",
    "responseschema": "response_schema",
    "responsejsonschema": "response_schema",
    "responsemimetype": "response_mime_type",
    "outputformat": "response_format",
} | {name.replace("_", ""): name for name in (*ModelOptions.__pydantic_fields__, "max_tokens", "response_format")}
_HOLDERS = (
    "generationConfig",
    "inferenceConfig",
    "interfaceConfig",
    "textGenerationConfig",
    "passthrough",
    "reasoning",
    "thinkingConfig",
)
_HARMLESS = re.compile(
    r"top_?k|\w+_penalty|api_?(?:key|version)\w*|organization|region|projectId|showThinking|stream|store|user|metadata"
    r"|maxRetries|timeout\w*|\w*cost|omitDefaults|service_tier|summary|keep_alive|prompt_cache_\w+"
    r"|cache_control|isReasoningModel|inferenceModelType|includeThoughts|profile",
    re.IGNORECASE,
)
"""Settings that only shade a model's sampling, say how to sign in, or keep accounts."""


def as_model(name: str, label: str, settings: dict[str, Any], node: Node, config: Config) -> dict[str, Any]:
    needed = config.environment([name, settings.get("apiBaseUrl"), settings.get("apiHost")])
    name, settings = map_leaves([name, _flat(settings)], lambda each: _with_env(each, config))
    unset = [key for key, value in needed.items() if not value]
    if unset and (name.endswith(":") or "" in (settings.get("apiBaseUrl"), settings.get("apiHost"))):
        raise Unsupported(f"{unset[0]} is not set")  # With no address, the vendor would be called in its place.
    target = {"model": _spec(name, label, settings, config), **reply_form(name, settings, node, config)}
    chosen = {key: settings.pop(key) for key in ("temperature", "max_tokens") if key in settings}
    has_defaults = not any(map(settings.get, ("omitDefaults", "isReasoningModel", "thinking_tokens")))
    target |= (_defaults(name, config) if has_defaults else {}) | chosen
    if isinstance(instruction := settings.get("system_prompt"), str) and not has_marks(instruction):
        is_named = settings.pop("system_prompt").startswith(FILE)
        target["system_prompt"] = read_prompt(config.paths(node, instruction)[0]) if is_named else instruction
    if isinstance(effort := settings.get("reasoning_effort"), str):
        settings["reasoning_effort"] = effort.lower()
    options = {key: settings.pop(key) for key in ModelOptions.__pydantic_fields__ if key in settings}
    if others := [key for key in settings if not _HARMLESS.fullmatch(key)]:
        raise Unsupported(f"the settings {', '.join(others)}. Give --model to run without them")
    if settings:
        config.note(f"These settings of {label} are not sent: {', '.join(settings)}.")
    target["options"] = options | target.get("options", {}) or None
    return {key: value for key, value in target.items() if value is not None}


def form_kept(name: str, settings: dict[str, Any], node: Node, config: Config) -> dict[str, Any]:
    """What a model in this provider's place must keep, since the assertions read a reply of that form."""
    return reply_form(name, _flat(settings), node, config) if _NAME.fullmatch(name) else {}


def _with_env(value: Any, config: Config) -> Any:
    """Only `env` is known before a case is, so any other template stays."""
    return render(value, {"env": env}) if (env := config.environment(value)) else value


def _flat(settings: dict[str, Any]) -> dict[str, Any]:
    """The vendors' settings in one mapping, under OpenAI's names."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if key == "thinking" and dig(value, "type") in ("enabled", "disabled"):
            flat["thinking_tokens"] = dig(value, "budget_tokens") or 0
        elif key in _HOLDERS and isinstance(value, dict):
            flat |= _flat(value)
        else:
            flat[_SYNONYMS.get(key.replace("_", "").lower(), key)] = value
    return flat


def _spec(name: str, label: str, settings: dict[str, Any], config: Config) -> str:
    """Takes the address out of the settings."""
    found = _NAME.fullmatch(name)
    if not found or _NO_CHAT.match(found[3]):
        raise Unsupported("qalab has no client for it. Give --model")
    vendor, route, model = _VENDORS.get(found[1], found[1]), found[2], found[3]
    if (route == "completion" and vendor in ("openai", "azure")) or (vendor == "vertex" and "gemini" not in model):
        raise Unsupported("qalab has no client for that API. Give --model")
    address, host = settings.pop("apiBaseUrl", None), settings.pop("apiHost", None)
    address = address or (host and f"https://{host.removeprefix('https://').rstrip('/')}/v1")
    address = address or config.env.get(f"{vendor.upper()}_BASE_URL") or _GATEWAYS.get(vendor)
    needs_chat = config.setting("OPENAI_BASE_URL") or settings.keys() & _ONLY_IN_CHAT
    if address and vendor in _OWN_API:
        raise Unsupported(f"an address of its own. Set {vendor.upper()}_BASE_URL in the environment instead")
    if address:
        if path := {"ollama": "/v1", "azure": "/openai/v1"}.get(vendor):
            address = address.rstrip("/").removesuffix("/v1").removesuffix("/openai") + path
        config.note(f"The key for {label}, if it needs one, is read from QALAB_API_KEY.")
        vendor, model = "openai-compatible", f"{model}@{address}"
    elif vendor == "openai" and route != "responses" and (route or needs_chat):
        vendor = "openai-chat"
    if vendor not in (*plugins.names("model"), *VENDORS) or vendor == "local":
        raise Unsupported("qalab has no client for it. Give --model")
    check_model(spec := f"{vendor}:{model}")
    return spec


def _defaults(name: str, config: Config) -> dict[str, Any]:
    """promptfoo sends a temperature of 0 and a cap of its own to these vendors, unless the model reasons."""
    vendor, model = name.partition(":")[0], name.rpartition(":")[2]
    if vendor in ("google", "palm", "vertex", "ollama", "bedrock", "cohere") or _REASONS.search(model):
        return {}
    prefix = "ANTHROPIC" if vendor == "anthropic" else "OPENAI"
    temperature, cap = config.setting(f"{prefix}_TEMPERATURE"), config.setting(f"{prefix}_MAX_TOKENS")
    return {"temperature": temperature or 0, "max_tokens": cap or _DEFAULT_CAP}


def reply_form(name: str, settings: dict[str, Any], node: Node, config: Config) -> dict[str, Any]:
    """Takes the tools and the response format out of the settings."""

    def loaded(value: Any) -> Any:
        if isinstance(value, list):
            return [item for each in map(loaded, value) for item in (each if isinstance(each, list) else [each])]
        if not (isinstance(value, str) and value.startswith(FILE)):
            return value
        if not value.endswith(DOCUMENTS):
            raise Unsupported(f"a setting that {value} works out")
        return as_spelled(config.document(config.paths(node, value)[0]).value)

    form: dict[str, Any] = {}
    wanted, schema = loaded(settings.pop("response_format", None)), loaded(settings.pop("response_schema", None))
    schema = as_json(schema) if isinstance(schema, str) else schema
    schema = schema or loaded(dig(wanted, "json_schema", "schema") or dig(wanted, "schema"))
    wants_json = settings.pop("response_mime_type", None) == "application/json" or dig(wanted, "type") == "json_object"
    if isinstance(schema, dict) or wants_json:
        form["reply_schema"] = with_lower_case_types(schema) if isinstance(schema, dict) else ANY_OBJECT
    elif wanted and dig(wanted, "type") != "text":
        raise Unsupported("this form of response_format")
    is_legacy = "functions" in settings
    if tools := loaded(settings.pop("functions" if is_legacy else "tools", None)):
        form["tools"] = [function for tool in items([tools], 0) or [tools] for function in _functions(tool)]
        form["calls_as_reply"] = "openai_functions" if is_legacy else _calls_format(name)
    choice = settings.pop("function_call" if is_legacy else "tool_choice", None)
    if calling := value_of(settings.pop("tool_config", None), "function_calling_config"):
        if value_of(calling, "allowed_function_names"):
            raise Unsupported("allowed_function_names")
        choice = str(value_of(calling, "mode") or "auto").lower()
    choice = dig(choice, "function", "name") or dig(choice, "name") or dig(choice, "type") or choice
    if tools and choice not in (None, "auto"):
        form["options"] = {"tool_choice": "required" if choice == "any" else choice}
    if has_marks(form):
        raise Unsupported("a variable in its tools or its response format")
    return form


def _calls_format(name: str) -> str:
    vendor = name.partition(":")[0]
    if vendor == "bedrock" or ":responses:" in name:
        raise Unsupported("tools, whose calls promptfoo shows in a form of this API's own")
    return {"anthropic": "anthropic", "google": "gemini", "palm": "gemini", "vertex": "gemini"}.get(vendor, "openai")


def _functions(tool: Any) -> list[dict[str, Any]]:
    """One entry of `tools`, in OpenAI's, Anthropic's or Gemini's form."""
    functions = []
    for each in functions_in(tool):
        if not dig(each, "name") or each.get("type") not in (None, "function", "custom"):
            raise Unsupported("a tool that the vendor runs")
        schema = parameters_of(each) or {"type": "object", "properties": {}}
        described = {"description": each["description"]} if each.get("description") else {}
        functions.append({"name": each["name"], **described, "parameters": with_lower_case_types(schema)})
    return functions
