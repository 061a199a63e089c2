"""`openai:MODEL`, through the Responses API, which alone keeps a model's reasoning across tool calls."""

from __future__ import annotations

from qalab.core.protocols import Model
from qalab.models.hosted.access import importing_for, read_address, require_key, require_name
from qalab.models.hosted.wire import Wire
from qalab.runtime.context import Runtime


def check_name(name: str) -> None:
    require_name(name, "openai:gpt-6-luna")


async def open_model(name: str, runtime: Runtime) -> Model:
    spec = f"openai:{name}"
    key = require_key(spec, runtime, "OPENAI_API_KEY")
    address = read_address("OPENAI_BASE_URL", runtime) or "https://api.openai.com/v1"
    with importing_for(spec):
        from httpx2 import AsyncClient, Limits
        from openai import AsyncOpenAI
        from pydantic_ai.models.openai import OpenAIResponsesModel, OpenAIResponsesModelSettings
        from pydantic_ai.providers.openai import OpenAIProvider

        from qalab.models.hosted.chat import manage

    wire = Wire(address, runtime)
    client = AsyncOpenAI(
        api_key=key,
        organization=runtime.settings.get("OPENAI_ORG_ID"),
        project=runtime.settings.get("OPENAI_PROJECT_ID"),
        base_url=address,
        max_retries=0,
        timeout=None,
        http_client=wire.open(AsyncClient, Limits),
    )
    model = OpenAIResponsesModel(name, provider=OpenAIProvider(openai_client=client))
    # The Responses API keeps each conversation unless it is told not to.
    return manage(spec, model, wire, runtime, OpenAIResponsesModelSettings(openai_store=False))
