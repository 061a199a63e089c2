"""Puts a live agent behind the gateway."""

from __future__ import annotations

import dataclasses
import os
import secrets
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, nullcontext
from pathlib import Path

from qalab.core.case import Scene
from qalab.core.codec import digest
from qalab.core.errors import Cause, Fault
from qalab.core.protocols import Closable, Conversation, Reach
from qalab.core.suite import Variant
from qalab.core.transcript import Ending, Exchange
from qalab.gateway.addresses import variables_for
from qalab.gateway.answering import Answerer
from qalab.gateway.evidence import completed
from qalab.gateway.models import Models
from qalab.gateway.prompts import PromptEditor
from qalab.gateway.python_agent import HostedConversation, PythonAgent
from qalab.gateway.routing import OwnPort, SharedPort
from qalab.gateway.server import Listener
from qalab.gateway.session import Ask, Session
from qalab.models.registry import is_embedded
from qalab.runtime.budget import Budget
from qalab.runtime.calls import FAULTS_ARE_PLANTED, Caller
from qalab.runtime.context import Runtime
from qalab.runtime.user_code import FunctionRef
from qalab.targets.addresses import expand, secret_setting
from qalab.targets.base import TargetConfig
from qalab.targets.command import CommandConfig, CommandConversation, CommandTarget
from qalab.targets.gateway_form import GatewayForm
from qalab.targets.python import PythonConfig, offered_to

EMBEDDED_TURN_SECONDS = 600.0
"""An embedded model answers one request at a time, so a turn also waits for the others."""
_TOOL_WAYS = frozenset({"environment", "mcp_url"})


async def open_behind_gateway(
    config: TargetConfig, form: GatewayForm, variant: Variant, folder: Path, runtime: Runtime
) -> GatewayTarget:
    started = _Python if isinstance(config, PythonConfig) else _Command
    target = (_Running if form.port else started)(form, variant, runtime)
    await target.open(config, folder)
    return target


class GatewayTarget(ABC):
    """An agent behind the gateway. `takes` is what it is handed besides, by the names of the placeholders."""

    models: Models
    takes: frozenset[str]
    remembers: bool

    def __init__(self, form: GatewayForm, variant: Variant, runtime: Runtime) -> None:
        self.form, self.variant, self.runtime = form, variant, runtime
        seconds = runtime.chosen_timeout or (EMBEDDED_TURN_SECONDS if is_embedded(form.model or "") else None)
        # The budget counts the model's calls, and not the turns. A turn must not hold a seat that its calls need.
        self.for_turns = dataclasses.replace(
            runtime, budget=Budget(), limiters={}, shared_seats=None, chosen_timeout=seconds
        )
        self._token = secrets.token_hex(8)

    @property
    def reach(self) -> Reach:
        return Reach(prompt=True, tools=True, memory=self.remembers)

    def converse(self, scene: Scene) -> Conversation:
        return GatewayConversation(self, self.session(scene, self.models.for_trial()))

    def session(self, scene: Scene, ask: Ask) -> Session:
        form, variant = self.form, self.variant
        is_handed = not self.takes.isdisjoint(_TOOL_WAYS)
        answerer = Answerer(scene, variant.tools, guards=form.writes == "answered", is_handed=is_handed)
        if "system_prompt" in self.takes:
            editor = PromptEditor(None, None, None)
        else:
            editor = PromptEditor(variant.system_prompt, form.replaces, scene.system_note)
        return Session(scene, ask, answerer, editor, self.models.known_tools, self.for_turns.timeout)

    @abstractmethod
    async def open(self, config: TargetConfig, folder: Path) -> None: ...

    @abstractmethod
    def conversation(self, session: Session) -> AbstractAsyncContextManager[Conversation]:
        """The agent's own. Raises Fault."""

    def turn(self, session: Session, text: str, earlier: list[str]) -> AbstractAsyncContextManager[None]:
        return nullcontext()

    def timed_out(self, text: str) -> None:  # noqa: B027 - only an agent that qalab cannot stop goes on working.
        pass

    async def open_models(self, own: dict[str, str]) -> None:
        """`own` are the variables that the target sets for its agent."""
        self._own = own
        key = f"gateway:{digest([self.form.upstream, self.form.model, own])}"
        if not isinstance(models := self.runtime.shared.get(key), Models):
            chosen = {vendor: expand(url, self.runtime) for vendor, url in self.form.upstream.items()}
            models = self.runtime.shared[key] = await Models.open(chosen, self._setting, self.form.model, self.runtime)
        self.models = models

    async def new_port(self) -> tuple[OwnPort, dict[str, str]]:
        port = OwnPort(self.models.forward)
        listener = Listener(port.serve, self._token, self.runtime)
        await listener.start("127.0.0.1", 0)
        port.number, base = listener.port, f"http://127.0.0.1:{listener.port}/{self._token}"
        return port, variables_for(base, self._setting, is_keyless=self.models.is_keyless)

    def _setting(self, name: str) -> str | None:
        return self._own.get(name) or self.runtime.settings.get(name)


class _Python(GatewayTarget):
    async def open(self, config: TargetConfig, folder: Path) -> None:
        assert isinstance(config, PythonConfig)
        await self.open_models({})
        function, offered = FunctionRef.parse(config.python, folder), offered_to(self.variant)
        key = f"gateway:{digest([os.fspath(function.path), function.name, id(self.models)])}"
        if not isinstance(agent := self.runtime.shared.get(key), PythonAgent):
            agent = PythonAgent(function, offered, self.new_port, self.runtime)
            await agent.open()
            self.runtime.shared[key] = agent
        self._agent, self._caller = agent, Caller(self.for_turns, "the agent", None, resend=config.resend)
        self.takes = frozenset(agent.parameters).intersection(offered)
        self.remembers = not self.takes.isdisjoint({"history", "session_id"})

    @asynccontextmanager
    async def conversation(self, session: Session) -> AsyncIterator[Conversation]:
        host = await self._agent.take()
        host.port.session = session
        try:
            yield HostedConversation(self.takes, host, self._caller, session.scene, self.variant.system_prompt)
        finally:
            host.port.session = None
            self._agent.give_back(host)


class _Command(GatewayTarget):
    async def open(self, config: TargetConfig, folder: Path) -> None:
        assert isinstance(config, CommandConfig)
        self._target = CommandTarget(config, self.variant, (folder / config.cwd).absolute(), self.for_turns)
        await self.open_models(self._target.variables)
        self._free: list[tuple[OwnPort, dict[str, str]]] = []
        self.takes, self.remembers = frozenset(config.placeholders()), self._target.reach.memory

    @asynccontextmanager
    async def conversation(self, session: Session) -> AsyncIterator[Conversation]:
        port, variables = self._free.pop() if self._free else await self.new_port()
        port.session = session
        try:
            yield CommandConversation(self._target, session.scene, variables)
        finally:
            port.session = None
            self._free.append((port, variables))


class _Running(GatewayTarget):
    async def open(self, config: TargetConfig, folder: Path) -> None:
        form, runtime = self.form, self.runtime
        await self.open_models({})
        self.models.refuse_own_port(form.port or 0)
        key = f"gateway:{form.port}"
        if not isinstance(port := runtime.shared.get(key), SharedPort):
            port = SharedPort(self.models.forward, runtime.note)
            token = secret_setting(form.token_env, runtime) if form.token_env else None
            await Listener(port.serve, token, runtime).start(form.host, form.port or 0)
            runtime.shared[key] = port
        self._port, self._target = port, await config.open(self.variant, folder, self.for_turns)
        self.takes = config.takes(self.variant, folder, may_import=True) or frozenset()
        self.remembers = self._target.reach.memory

    @asynccontextmanager
    async def conversation(self, session: Session) -> AsyncIterator[Conversation]:
        conversation = self._target.converse(session.scene)
        try:
            yield conversation
        finally:
            if isinstance(conversation, Closable):
                await conversation.close()

    def turn(self, session: Session, text: str, earlier: list[str]) -> AbstractAsyncContextManager[None]:
        return self._port.turn(session, text, earlier)

    def timed_out(self, text: str) -> None:
        self._port.timed_out(text)


class GatewayConversation(Closable):
    def __init__(self, target: GatewayTarget, session: Session) -> None:
        self._target, self.session = target, session
        self._held, self._said = AsyncExitStack(), list[str]()
        self._conversation: Conversation | None = None

    async def send(self, text: str) -> Exchange:
        target, session, budget = self._target, self.session, self._target.runtime.budget
        try:
            self._conversation = self._conversation or await self._held.enter_async_context(
                target.conversation(session)
            )
            async with target.turn(session, text, self._said):
                budget.raise_if_stopped()
                earlier = FAULTS_ARE_PLANTED.set(bool(session.scene.model_faults))
                try:
                    own = await self._conversation.send(text)
                finally:
                    FAULTS_ARE_PLANTED.reset(earlier)
                log = await session.end_turn(waits=own.ending is None)
                if own.ending and own.ending.cause is Cause.TIMEOUT:
                    target.timed_out(text)
        except Fault as fault:
            return Exchange(text, ending=Ending(fault.cause, fault.detail))
        self._said += [text, own.reply or ""]
        if not log.requests and not own.ending:
            await target.models.count_unseen_turn()
        has_own_way = not target.takes.isdisjoint({*_TOOL_WAYS, "database"}) or not session.answerer.in_environment
        return completed(own, log, session, has_own_way=has_own_way)

    async def close(self) -> None:
        await self._held.aclose()
        if self._said and self.session.answerer.is_active and not self.session.requests:
            self._target.models.count_unplanted_trial()
