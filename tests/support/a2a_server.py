"""The A2A SDK's own server on loopback, round an agent that does what its message names."""

import asyncio
import os
import socket
import threading

os.environ["OTEL_INSTRUMENTATION_A2A_SDK_ENABLED"] = "false"  # Read when the SDK is imported.

import uvicorn
from a2a.compat.v0_3.conversions import to_compat_agent_card
from a2a.helpers import new_data_part, new_task_from_user_message, new_text_message, new_text_part
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

PATHS = {"JSONRPC": "/rpc", "HTTP+JSON": "/rest"}


class Agent(AgentExecutor):
    def __init__(self):
        self.heard, self.release = {}, threading.Event()

    async def execute(self, context, event_queue):
        text = context.get_user_input()
        self.heard.setdefault(context.context_id, []).append(text)
        order, _, rest = text.partition(" ")
        if order == "raise":
            raise RuntimeError(rest)
        if order == "metadata":
            order, rest = "message", context.message.metadata[rest]
        if order == "message":
            await event_queue.enqueue_event(new_text_message(rest, context_id=context.context_id))
            return
        if not context.current_task:
            await event_queue.enqueue_event(new_task_from_user_message(context.message))
        task = TaskUpdater(event_queue, context.task_id, context.context_id)
        await task.start_work()
        endings = {"ask": task.requires_input, "fail": task.failed, "reject": task.reject, "auth": task.requires_auth}
        if order == "ask":
            await task.add_artifact([new_text_part("A draft")])
        if order in endings:
            await endings[order](task.new_agent_message([new_text_part(rest)]))
            return
        while order == "slow" and not self.release.is_set():
            await asyncio.sleep(0.005)
        heard = " ".join(self.heard[context.context_id]) + (" (same task)" if context.current_task else "")
        await task.add_artifact([new_data_part({"card": "1234"}) if order == "data" else new_text_part(heard)])
        await task.complete()

    async def cancel(self, context, event_queue):
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


class Handler(DefaultRequestHandler):
    """Hands back a slow task unfinished, and lets it finish once it has been polled."""

    async def on_message_send(self, params, context):
        params.configuration.return_immediately = params.message.parts[0].text == "slow"
        return await super().on_message_send(params, context)

    async def on_get_task(self, params, context):
        task = await super().on_get_task(params, context)
        self.agent_executor.release.set()
        return task


class A2aServer:
    """`offers` holds (binding, version) pairs. With 0.3 alone, the card has that version's own form."""

    def __init__(self, offers=(("HTTP+JSON", "1.0"), ("JSONRPC", "1.0"))):
        listener = socket.create_server(("127.0.0.1", 0))
        self.url, self.agent, self.headers = f"http://127.0.0.1:{listener.getsockname()[1]}", Agent(), []
        interfaces = [
            AgentInterface(url=self.url + PATHS[binding], protocol_binding=binding, protocol_version=version)
            for binding, version in offers
        ]
        card = AgentCard(name="Test", version="1", supported_interfaces=interfaces, capabilities=AgentCapabilities())
        handler = Handler(self.agent, InMemoryTaskStore(), card)
        is_old = all(version == "0.3" for _, version in offers)
        cards = create_agent_card_routes(card)
        if is_old:
            old = to_compat_agent_card(card).model_dump(exclude_none=True)
            cards = [Route(cards[0].path, lambda request: JSONResponse(old))]
        rpc = create_jsonrpc_routes(handler, PATHS["JSONRPC"], enable_v0_3_compat=is_old)
        routes = Starlette(routes=[*cards, *rpc, *create_rest_routes(handler, path_prefix=PATHS["HTTP+JSON"])])

        async def app(scope, receive, send):
            self.headers.append({name.decode(): value.decode() for name, value in scope["headers"]})
            await routes(scope, receive, send)

        self._server = uvicorn.Server(uvicorn.Config(app, lifespan="off", log_config=None, ws="none"))
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()

    def close(self):
        self._server.should_exit = self._server.force_exit = True
        self._thread.join(10)
