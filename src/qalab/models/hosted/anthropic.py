"""`anthropic:MODEL`, through the Messages API."""

from __future__ import annotations

from qalab.core.protocols import Model
from qalab.models.hosted.access import importing_for, read_address, require_key, require_name
from qalab.models.hosted.wire import Wire
from qalab.runtime.context import Runtime

DEFAULT_MAX_TOKENS = 16_384
"""The API requires a cap. Left to pydantic-ai it is the most that the model can write, which needs streaming."""


def check_name(name: str) -> None:
    require_name(name, "anthropic:claude-sonnet-5-5")


async def open_model(name: str, runtime: Runtime) -> Model:
    spec = f"anthropic:{name}"
    key = require_key(spec, runtime, "ANTHROPIC_API_KEY")
    address = read_address("ANTHROPIC_BASE_URL", runtime) or "https://api.anthropic.com"
    with importing_for(spec):
        from anthropic import AsyncAnthropic
        from httpx2 import AsyncClient, Limits
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        from qalab.models.hosted.chat import manage

    wire = Wire(address, runtime)
    client = AsyncAnthropic(
        api_key=key,
        base_url=address,
        max_retries=0,
        timeout=None,
        http_client=wire.open(AsyncClient, Limits),
        open_telemetry=False,
    )
    model = AnthropicModel(name, provider=AnthropicProvider(anthropic_client=client))
    return manage(spec, model, wire, runtime, {"max_tokens": DEFAULT_MAX_TOKENS})
