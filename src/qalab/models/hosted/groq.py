"""`groq:MODEL`, through chat completions."""

from __future__ import annotations

from qalab.core.protocols import Model
from qalab.models.hosted.access import importing_for, read_address, require_key, require_name
from qalab.models.hosted.wire import Wire
from qalab.runtime.context import Runtime


def check_name(name: str) -> None:
    require_name(name, "groq:openai/gpt-oss-120b")


async def open_model(name: str, runtime: Runtime) -> Model:
    spec = f"groq:{name}"
    key = require_key(spec, runtime, "GROQ_API_KEY")
    address = read_address("GROQ_BASE_URL", runtime) or "https://api.groq.com"
    with importing_for(spec):
        from groq import AsyncGroq
        from httpx import AsyncClient, Limits
        from pydantic_ai.models.groq import GroqModel
        from pydantic_ai.providers.groq import GroqProvider

        from qalab.models.hosted.chat import manage

    wire = Wire(address, runtime)
    http = wire.open(AsyncClient, Limits)
    client = AsyncGroq(api_key=key, base_url=address, max_retries=0, timeout=None, http_client=http)
    return manage(spec, GroqModel(name, provider=GroqProvider(groq_client=client)), wire, runtime)
