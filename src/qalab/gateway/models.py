"""Where the gateway gets its answers: the vendors' servers, a model of qalab's, or the run's recordings."""

from __future__ import annotations

import asyncio
import hashlib
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

from qalab.core.chat import without_address
from qalab.core.errors import Cause, ConfigError, Fault
from qalab.core.json_data import as_json
from qalab.core.protocols import Model
from qalab.core.transcript import Usage
from qalab.gateway.addresses import Lookup, upstreams
from qalab.gateway.apis.base import Json
from qalab.gateway.incoming import JSON, Incoming, Reply, refusal
from qalab.gateway.replies import read_recorded
from qalab.gateway.session import Ask
from qalab.gateway.stand_in import ask_stand_in
from qalab.gateway.upstream import Upstream
from qalab.models.faults import provider_fault
from qalab.models.registry import open_unrecorded
from qalab.runtime.context import Runtime
from qalab.runtime.http import is_loopback
from qalab.targets.gateway_form import Vendor

if TYPE_CHECKING:
    from qalab.runtime.recordings.recording import Recording


class Models:
    """The source of the gateway's answers, for all of a run's variants.

    `known_tools` are the names of those that the agent has offered its model.
    """

    def __init__(self, upstream: Upstream, stand_in: str | None, runtime: Runtime) -> None:
        self.upstream, self._stand_in, self._runtime = upstream, stand_in, runtime
        self._model: asyncio.Task[Model] | None = None
        self._only_replays = bool(runtime.recordings and runtime.recordings.record is None)
        self.is_keyless = stand_in is not None or self._only_replays
        self.known_tools: set[str] = set()

    @classmethod
    async def open(cls, chosen: Mapping[Vendor, str], setting: Lookup, model: str | None, runtime: Runtime) -> Models:
        models = cls(Upstream(upstreams(chosen, setting), runtime), model, runtime)
        if model and not (runtime.recordings and runtime.recordings.replay) and not runtime.dry_run:
            await models._opened(model)
        return models

    def refuse_own_port(self, port: int) -> None:
        for variable, url in self.upstream.addresses.items() if self._stand_in is None else ():
            if url.port == port and is_loopback(url.host):
                problem = f"{variable} points at the gateway itself here. Set it only for the agent"
                raise ConfigError(f"{problem}, or name the model's address under the gateway's 'upstream'")

    def for_trial(self) -> Ask:
        """To be called in the trial's own task, by which its recording is found."""
        recordings = self._runtime.recordings
        return partial(self._recorded, recordings.current()) if recordings else self._ask

    async def forward(self, incoming: Incoming) -> Reply:
        """A request of no trial."""
        return (await self.for_trial()(incoming, incoming.body, True))[0]

    async def _ask(self, incoming: Incoming, body: Json, relays: bool) -> tuple[Reply, Usage | None]:
        self.upstream.learn_keys(incoming)
        if self._stand_in is None:
            return await self.upstream.ask(incoming, body, relays=relays)
        try:
            return await ask_stand_in(await self._opened(self._stand_in), incoming, body)
        except ConfigError as error:
            return refusal(Fault(Cause.NOT_RECORDED, f"not recorded, and the model cannot be asked: {error}")), None

    async def _recorded(
        self, recording: Recording, incoming: Incoming, body: Json, relays: bool
    ) -> tuple[Reply, Usage | None]:
        from qalab.runtime.recordings.responses import answer_of_body, answer_of_stream, response_of

        self.upstream.learn_keys(incoming)
        api = incoming.api
        try:
            to = f"{without_address(self._stand_in)} as {incoming.path}" if self._stand_in else incoming.path
            seen = recording.request(to, api.as_recorded(body) if api else _as_recorded(incoming))
            if seen.is_replayed:
                status, content_type, content = recording.answer(seen, response_of)
                if status != 200:
                    fault = provider_fault(status, content.decode(), {})
                    return Reply(status, JSON, content, fault=fault, is_vendors=True), None
                reply = read_recorded(incoming, content_type, content)
                return reply, self._usage(incoming, reply.response)
        except Fault as miss:
            return refusal(miss), None
        reply, usage = await self._ask(incoming, body, relays)
        if reply.events:
            seen.keep(answer_of_stream((event.name, event.data) for event in reply.events))
        elif self._stand_in and reply.response:
            seen.keep({"body": reply.response})
        elif reply.is_vendors or not reply.fault:
            seen.keep(answer_of_body(reply.status, reply.content))
        return reply, usage

    def _usage(self, incoming: Incoming, response: Json | None) -> Usage | None:
        model = incoming.api.model(incoming.path, incoming.body) if incoming.api else None
        return self.upstream.usage(incoming.api, response, self._stand_in or model, is_stand_in=bool(self._stand_in))

    async def _opened(self, spec: str) -> Model:
        self._model = self._model or asyncio.create_task(open_unrecorded(spec, self._runtime))
        return await asyncio.shield(self._model)


def _as_recorded(incoming: Incoming) -> Json:
    if isinstance(body := as_json(incoming.content), dict):
        return body
    return {"method": incoming.request.method, "sha256": hashlib.sha256(incoming.content).hexdigest()}
