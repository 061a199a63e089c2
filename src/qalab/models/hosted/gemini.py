"""`gemini:MODEL`, through the Gemini API."""

from __future__ import annotations

from qalab.core.protocols import Model
from qalab.models.hosted.access import importing_for, read_address, require_key, require_name
from qalab.models.hosted.wire import Wire
from qalab.runtime.context import Runtime


def check_name(name: str) -> None:
    require_name(name, "gemini:gemini-3.8-flash")


async def open_model(name: str, runtime: Runtime) -> Model:
    spec = f"gemini:{name}"
    key = require_key(spec, runtime, "GOOGLE_API_KEY", "GEMINI_API_KEY")  # In the order of Google's own SDK.
    address = read_address("GOOGLE_GEMINI_BASE_URL", runtime)
    with importing_for(spec):
        from google.genai import Client
        from google.genai.types import HttpOptions
        from httpx2 import AsyncClient, Limits
        from pydantic_ai.models.google import GoogleModel
        from pydantic_ai.providers.google import GoogleProvider

        from qalab.models.hosted.chat import manage

    wire = Wire(address, runtime)
    # Given no client, the SDK would use aiohttp and repeat a dropped request by itself.
    options = HttpOptions(base_url=address, api_version="v1beta", httpx_async_client=wire.open(AsyncClient, Limits))
    client = runtime.resources.enter_context(Client(vertexai=False, api_key=key, http_options=options))
    return manage(spec, GoogleModel(name, provider=GoogleProvider(client=client)), wire, runtime)
