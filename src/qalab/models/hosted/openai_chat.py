"""`openai-chat:MODEL`, through OpenAI's chat completions, for a gateway that has nothing else. It needs no extra."""

from __future__ import annotations

from qalab.core.protocols import Model
from qalab.models.hosted.access import require_name
from qalab.models.hosted.compatible import CompatibleProvider
from qalab.models.vendors import Vendor
from qalab.runtime.context import Runtime

_OPENAI = Vendor("https://api.openai.com/v1", ("OPENAI_API_KEY",))


def check_name(name: str) -> None:
    require_name(name, "openai-chat:gpt-4.1")


async def open_model(name: str, runtime: Runtime) -> Model:
    return await CompatibleProvider("openai", _OPENAI).open_model(name, runtime)
