"""The variables by which vendors' libraries find their servers, and where each pointed before the gateway."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path

from yarl import URL

from qalab.core.errors import ConfigError
from qalab.targets.addresses import parse_url
from qalab.targets.gateway_form import Vendor

VARIABLES: dict[str, Vendor] = {
    "OPENAI_BASE_URL": "openai",
    "OPENAI_API_BASE": "openai",  # LangChain and LlamaIndex read this one first.
    "ANTHROPIC_BASE_URL": "anthropic",
    "ANTHROPIC_API_URL": "anthropic",  # LangChain
    "ANTHROPIC_API_BASE": "anthropic",  # LiteLLM
    "GOOGLE_GEMINI_BASE_URL": "gemini",
}
VENDORS: dict[Vendor, str] = {
    "openai": "https://api.openai.com/v1",
    "anthropic": "https://api.anthropic.com",
    "gemini": "https://generativelanguage.googleapis.com",
}
KEYS = (("OPENAI_API_KEY",), ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"), ("GEMINI_API_KEY", "GOOGLE_API_KEY"))
_NO_PROXY = ("NO_PROXY", "no_proxy")

Lookup = Callable[[str], str | None]


def upstreams(chosen: Mapping[Vendor, str], setting: Lookup) -> dict[str, URL]:
    """By variable: the suite's choice, else its own value, else that of another for its vendor, else the vendor's."""
    found = {}
    for variable, vendor in VARIABLES.items():
        named = (name for name in (variable, *VARIABLES) if VARIABLES[name] == vendor and setting(name))
        source = "upstream" if vendor in chosen else next(named, "")
        try:
            found[variable] = parse_url(chosen.get(vendor) or setting(source) or VENDORS[vendor])
        except ConfigError as error:
            raise ConfigError(f"{source}: {error.problem}") from None
    return found


def nearest_dotenv(folder: Path) -> Path | None:
    """The file that an agent in this folder would load. As in python-dotenv, the search goes up."""
    for each in (folder := folder.resolve(), *folder.parents):
        if (each / ".env").is_file():
            return each / ".env"
        if each == Path.cwd() or (each / ".git").exists():
            break
    return None


def variables_for(base: str, setting: Lookup, *, is_keyless: bool) -> dict[str, str]:
    """What points an agent at the gateway. Where no vendor will be called, a library still wants some key."""
    variables = {name: f"{base}/{name.lower()}" for name in VARIABLES}
    unproxied = ",".join(filter(None, [next(filter(None, map(setting, _NO_PROXY)), None), "127.0.0.1"]))
    variables |= dict.fromkeys(_NO_PROXY, "*" if unproxied.startswith("*,") else unproxied)
    return variables | {names[0]: "no-key" for names in KEYS if is_keyless and not any(map(setting, names))}


def route(path: str, headers: Mapping[str, str]) -> tuple[str, str]:
    """The variable that a request came by, and its path below that address. `~1` marks an agent's own address."""
    first, _, rest = path[1:].partition("/")
    if first.upper().partition("~")[0] in VARIABLES:
        # Vercel's AI SDK takes Anthropic's address to end in /v1.
        return first.upper(), "/v1/messages" if rest == "messages" else f"/{rest}"
    if "anthropic-version" in headers or path.startswith("/v1/messages"):
        return "ANTHROPIC_BASE_URL", path
    if "x-goog-api-key" in headers or first in ("v1beta", "v1alpha", "upload") or path.endswith("enerateContent"):
        return "GOOGLE_GEMINI_BASE_URL", path
    return "OPENAI_BASE_URL", f"/{rest}" if first == "v1" else path
