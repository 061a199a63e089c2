"""`VENDOR:MODEL`, for the vendors that speak OpenAI's chat completions. They need no extra."""

from __future__ import annotations

from qalab.core.errors import ConfigError
from qalab.core.protocols import Model
from qalab.models.hosted.access import checked_url, require_key, require_name
from qalab.models.keys import bearer, find_key
from qalab.models.openai_compatible import ChatCompletions, completions_url
from qalab.models.prices import Meter
from qalab.models.server import Server
from qalab.models.vendors import VENDORS, Vendor
from qalab.runtime.context import Runtime


class CompatibleProvider:
    def __init__(self, name: str, vendor: Vendor | None = None) -> None:
        self.name, (self.address, self.keys) = name, vendor or VENDORS[name]

    def check_name(self, name: str) -> None:
        require_name(name, f"{self.name}:some-model")

    async def open_model(self, name: str, runtime: Runtime) -> Model:
        spec, variable = f"{self.name}:{name}", f"{self.name.upper()}_BASE_URL"
        key = require_key(spec, runtime, *self.keys) if self.address else find_key(runtime.settings, *self.keys)
        if not (address := runtime.settings.get(variable) or self.address):
            raise ConfigError(f"{spec} needs an address. Set {variable} in the environment or in .env")
        url = completions_url(checked_url(address, variable))
        server = Server(name, url, bearer(key), Meter(spec, runtime), runtime)
        return server.managed(ChatCompletions(server))
