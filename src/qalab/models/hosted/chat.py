"""Makes a model of pydantic-ai's into one of ours."""

from __future__ import annotations

from msgspec.structs import replace
from pydantic_ai import direct, models
from pydantic_ai.settings import ModelSettings
from yarl import URL

from qalab.core.chat import ChatReply, ChatRequest
from qalab.core.protocols import Model
from qalab.models.hosted.faults import fault_of
from qalab.models.hosted.quiet import hide_warnings
from qalab.models.hosted.replies import read_reply
from qalab.models.hosted.requests import messages_of, parameters_of, settings_of
from qalab.models.hosted.wire import Wire
from qalab.models.managed import Managed
from qalab.models.prices import Meter
from qalab.runtime.calls import Caller
from qalab.runtime.context import Runtime
from qalab.runtime.http import host_of


def manage(
    spec: str, model: models.Model, wire: Wire, runtime: Runtime, defaults: ModelSettings | None = None
) -> Model:
    hide_warnings(runtime)
    if deprecation := model.profile.get("deprecation"):
        runtime.note(f"{spec} is deprecated by its vendor: see {deprecation.source_url}")
    caller = Caller(runtime, spec, host_of(URL(model.base_url or "")), resend=True)
    return Managed(HostedChat(spec, model, wire, runtime, defaults or {}), caller, retry_cut_off=runtime.retries > 0)


class HostedChat:
    """One attempt a call, with no deadline."""

    def __init__(self, spec: str, model: models.Model, wire: Wire, runtime: Runtime, defaults: ModelSettings) -> None:
        self._spec, self._model, self._wire, self._runtime, self._defaults = spec, model, wire, runtime, defaults
        self._meter = Meter(spec, runtime)

    async def complete(self, request: ChatRequest) -> ChatReply:
        messages, parameters = messages_of(request), parameters_of(request)
        try:
            response = await direct.model_request(
                self._model,
                messages,
                model_settings=self._defaults | settings_of(request),
                model_request_parameters=parameters,
                instrument=False,  # The program that runs us may have switched tracing on for its own agents.
            )
            reply = read_reply(response)
        except Exception as error:  # The SDKs do not validate a body, so garbage can raise anything.
            raise fault_of(error, self._runtime.redactor) from None
        if request.temperature is not None and not self._wire.carried_temperature:
            self._runtime.note(f"{self._spec} takes no temperature, so none was sent.")
        if reply.usage is None:
            return reply
        cached = response.usage.cache_read_tokens, response.usage.cache_write_tokens
        return replace(reply, usage=self._meter.priced(reply.usage, *cached))
