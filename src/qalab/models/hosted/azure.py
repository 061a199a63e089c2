"""`azure:DEPLOYMENT`, through Azure OpenAI's chat completions. It needs no extra."""

from __future__ import annotations

from urllib.parse import quote

from yarl import URL

from qalab.config.settings import Settings
from qalab.core.errors import ConfigError
from qalab.core.protocols import Model
from qalab.models.hosted.access import checked_url, require_key, require_name
from qalab.models.keys import bearer, find_key
from qalab.models.openai_compatible import ChatCompletions, completions_url
from qalab.models.prices import Meter
from qalab.models.server import Server
from qalab.runtime.context import Runtime

ENDPOINT, KEY, TOKEN = "AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"


def check_name(name: str) -> None:
    require_name(name, "azure:my-deployment")


async def open_model(name: str, runtime: Runtime) -> Model:
    spec = f"azure:{name}"
    secret = require_key(spec, runtime, TOKEN, KEY)  # In the order of OpenAI's own SDK.
    headers = bearer(secret) if find_key(runtime.settings, TOKEN) else {"Api-Key": secret}
    server = Server(name, chat_url(name, runtime.settings), headers, Meter(spec, runtime), runtime)
    return server.managed(ChatCompletions(server))


def chat_url(deployment: str, settings: Settings) -> URL:
    """The v1 API, unless a dated version is asked for. The portal shows endpoints with and without a path."""
    if not (address := settings.get(ENDPOINT)):
        raise ConfigError(f"azure:{deployment} needs an address. Set {ENDPOINT} in the environment or in .env")
    url = checked_url(address, ENDPOINT)
    if url.path.rstrip("/").removesuffix("/chat/completions").endswith("/v1"):
        return completions_url(url)
    root = f"{url.raw_path.rstrip('/')}/".partition("/openai/")[0].rstrip("/")
    if version := settings.get("OPENAI_API_VERSION") or url.query.get("api-version"):
        path = f"{root}/openai/deployments/{quote(deployment, safe='')}/chat/completions"
        return url.with_path(path, encoded=True).with_query({"api-version": version})
    return url.with_path(f"{root}/openai/v1/chat/completions", encoded=True)
