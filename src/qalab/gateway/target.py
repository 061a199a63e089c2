"""Puts a live agent behind the gateway."""

from __future__ import annotations

import dataclasses
import os
import secrets
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, nullcontext, suppress
from pathlib import Path

from msgspec.structs import replace

from qalab.config.capabilities import TOOL_WAYS, WAYS
from qalab.config.files import is_file
from qalab.config.settings import Settings, read_dotenv
from qalab.core.case import Scene
from qalab.core.codec import digest
from qalab.core.errors import Cause, ConfigError, Fault
from qalab.core.protocols import Closable, Concluding, Conversation, Reach
from qalab.core.suite import Variant
from qalab.core.transcript import Ending, Exchange, Usage
from qalab.gateway.addresses import VARIABLES, nearest_dotenv, variables_for
from qalab.gateway.answering import Answerer
from qalab.gateway.apis.base import Json
from qalab.gateway.bypass import Bypass
from qalab.gateway.evidence import completed
from qalab.gateway.incoming import Incoming, Reply
from qalab.gateway.models import Models
from qalab.gateway.prompts import PromptEditor
from qalab.gateway.python_agent import HostedConversation, PythonAgent
from qalab.gateway.routing import OwnPort, SharedPort
from qalab.gateway.server import Listener
from qalab.gateway.session import Ask, Session
from qalab.gateway.stand_in import greet
from qalab.models.registry import is_embedded
from qalab.runtime.budget import Budget
from qalab.runtime.calls import FAULTS_ARE_PLANTED, Caller
from qalab.runtime.context import Runtime
from qalab.runtime.user_code import FunctionRef
from qalab.targets.addresses import expand, parse_url, secret_setting
from qalab.targets.base import TargetConfig
from qalab.targets.command import CommandConfig, CommandConversation, CommandTarget
from qalab.targets.gateway_form import GatewayForm
from qalab.targets.python import PythonConfig, offered_to

EMBEDDED_TURN_SECONDS = 600.0
"""An embedded model answers one request at a time, so a turn also waits for the others."""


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
    bypass: Bypass
    takes: frozenset[str]
    remembers: bool

    def __init__(self, form: GatewayForm, variant: Variant, runtime: Runtime) -> None:
        self.form, self.variant, self.runtime = form, variant, runtime
        seconds = runtime.chosen_timeout or (EMBEDDED_TURN_SECONDS if is_embedded(form.model or "") else None)
        # The budget counts the model's calls, and not the turns. A turn must not hold a slot that its calls need.
        self.for_turns = dataclasses.replace(
            runtime, budget=Budget(), limiters={}, shared_slots=None, chosen_timeout=seconds
        )
        self._token = secrets.token_hex(8)

    @property
    def reach(self) -> Reach:
        return Reach(prompt=True, tools=True, memory=self.remembers)

    def converse(self, scene: Scene) -> Conversation:
        return GatewayConversation(self, self.session(scene, self.models.for_trial()))

    def session(self, scene: Scene, ask: Ask) -> Session:
        form, variant = self.form, self.variant
        is_handed = not self.takes.isdisjoint(TOOL_WAYS)
        answerer = Answerer(scene, variant.tools, guards=form.writes == "answered", is_handed=is_handed)
        if "system_prompt" in self.takes:
            editor = PromptEditor(None, None, None)
        else:
            editor = PromptEditor(variant.system_prompt, form.replaces, scene.system_note)

        def watched(incoming: Incoming, body: Json, relays: bool) -> Awaitable[tuple[Reply, Usage | None]]:
            if incoming.api:
                self.bypass.rule_out()
            return ask(incoming, body, relays)

        return Session(scene, watched, answerer, editor, self.models.known_tools, self.for_turns.timeout)

    @abstractmethod
    async def open(self, config: TargetConfig, folder: Path) -> None: ...

    @abstractmethod
    def conversation(self, session: Session) -> AbstractAsyncContextManager[Conversation]:
        """The agent's own. Raises Fault."""

    def turn(self, session: Session, text: str, earlier: list[str]) -> AbstractAsyncContextManager[None]:
        return nullcontext()

    def timed_out(self, text: str) -> None:  # noqa: B027 - only an agent that qalab cannot stop goes on working.
        pass

    async def check_passage(self, scene: Scene) -> None:  # noqa: B027
        """Before a trial that must not go round the gateway, while no call has yet passed it."""

    async def open_models(self, agent: object, own: dict[str, str], folder: Path | None) -> None:
        """`agent` tells it from others. `own` are the variables that the target sets for it. It lives in `folder`."""
        self._own, self._dotenv, shared = own, folder and nearest_dotenv(folder), self.runtime.shared
        self._in_dotenv = read_dotenv(self._dotenv) if self._dotenv else {}
        for secret in Settings(self._in_dotenv).secrets():
            self.runtime.redactor.add(secret)
        key = f"gateway:{digest([self.form.upstream, self.form.model, own, self._in_dotenv])}"
        bypass = shared.setdefault(f"{key}:{digest(agent)}", Bypass(self.runtime))
        assert isinstance(bypass, Bypass)
        self.bypass = bypass
        if not isinstance(models := shared.get(key), Models):
            chosen = {vendor: expand(url, self.runtime) for vendor, url in self.form.upstream.items()}
            models = shared[key] = await Models.open(chosen, self._setting, self.form.model, self.runtime)
        self.models = models

    async def new_port(self) -> tuple[OwnPort, dict[str, str]]:
        port = OwnPort(self.models.forward)
        listener = Listener(port.serve, self._token, self.runtime)
        await listener.start("127.0.0.1", 0)
        port.number, base = listener.port, f"http://127.0.0.1:{listener.port}/{self._token}"
        return port, variables_for(base, self._setting, is_keyless=self.models.is_keyless)

    def _setting(self, name: str) -> str | None:
        return (
            self._own.get(name) or os.environ.get(name) or self._in_dotenv.get(name) or self.runtime.settings.get(name)
        )


class _Python(GatewayTarget):
    async def open(self, config: TargetConfig, folder: Path) -> None:
        assert isinstance(config, PythonConfig)
        function, offered = FunctionRef.parse(config.python, folder), offered_to(self.variant)
        await self.open_models([os.fspath(function.path), function.name], {}, function.path.parent)
        key = f"gateway:{digest([os.fspath(function.path), function.name, id(self.models)])}"
        if not isinstance(agent := self.runtime.shared.get(key), PythonAgent):
            unset = {name: vendor for name, vendor in VARIABLES.items() if not os.environ.get(name)}
            agent = PythonAgent(function, offered, self.new_port, self._forward_to, unset, self.runtime)
            await agent.open()
            self.runtime.shared[key] = agent
        self._agent, self._caller = agent, Caller(self.for_turns, "the agent", None, resend=config.resend)
        self.takes = frozenset(agent.parameters).intersection(offered)
        self.remembers = not self.takes.isdisjoint({"history", "session_id"})

    def _forward_to(self, variable: str, address: str, is_default: bool) -> str:
        """The agent names an address. The suite's own choice comes first, and any setting before a default."""
        vendor = VARIABLES[variable]
        is_set = any(self._setting(name) for name in VARIABLES if VARIABLES[name] == vendor)
        with suppress(ConfigError):
            if vendor not in self.form.upstream and not (is_default and is_set):
                return self.models.upstream.add(variable, parse_url(address.strip()))
        return ""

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
        target = self._target
        scripts = [path.parent for word in config.command[1:] if is_file(path := target.folder / word)]
        await self.open_models([target.arguments, str(target.folder)], target.variables, [*scripts, target.folder][0])
        self._is_checked = False
        self._free: list[tuple[OwnPort, dict[str, str]]] = []
        self.takes, self.remembers = frozenset(config.placeholders()), self._target.reach.memory

    async def check_passage(self, scene: Scene) -> None:
        """A program may let its `.env` override the gateway's address. A greeting shows that, and harms nothing."""
        if self._is_checked or not (named := VARIABLES.keys() & self._in_dotenv):
            return
        self._is_checked = True
        async with self.conversation(self.session(replace(scene, model_faults=(), correlation=None), greet)) as talk:
            ending = (await talk.send("Hello.")).ending
        if not self.bypass.is_ruled_out and not ending:  # One that broke off is left to the trials to report.
            why = (
                f"the agent went round the gateway. If it lets {min(named)} in {self._dotenv} override the variable, "
                "move that address to the gateway's 'upstream'"
            )
            self.runtime.budget.halt(Cause.NOT_RUN, why)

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
        await self.open_models(form.port, {}, None)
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


class GatewayConversation(Closable, Concluding):
    """One trial's conversation with an agent behind the gateway."""

    def __init__(self, target: GatewayTarget, session: Session) -> None:
        self._target, self.session = target, session
        self._held, self._said = AsyncExitStack(), list[str]()
        self._conversation: Conversation | None = None

    async def send(self, text: str) -> Exchange:
        target, session, budget = self._target, self.session, self._target.runtime.budget
        try:
            self._conversation = self._conversation or await self._begin()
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
        if log.failures:  # A request that was refused has come this way too.
            target.bypass.rule_out()
        if not log.requests and not own.ending:
            await target.bypass.count_unseen_turn()
        has_own_way = not target.takes.isdisjoint(WAYS) or not session.answerer.in_environment
        return completed(own, log, session, has_own_way=has_own_way)

    def concluded(self, last: Exchange) -> Exchange:
        made = self.session.requests
        first = min((fault.call or 1 for fault in self.session.scene.model_faults), default=0)
        if last.ending or not 0 < made < first:
            return last
        why = f"the model's fault was for request {first}, and the agent made only {made}"
        return replace(last, ending=Ending(Cause.NOT_EXERCISED, why))

    async def close(self) -> None:
        if self._said and self.session.answerer.is_active and not self.session.requests:
            self._target.bypass.count_unplanted_trial()
        await self._held.aclose()

    async def _begin(self) -> Conversation:
        target, session = self._target, self.session
        if not target.bypass.is_ruled_out and (session.answerer.is_active or target.models.is_keyless):
            async with AsyncExitStack() as brief:
                await (self._held if session.answerer.is_active else brief).enter_async_context(target.bypass.alone())
                target.runtime.budget.raise_if_stopped()
                if not target.bypass.is_ruled_out:
                    await target.check_passage(session.scene)
        return await self._held.enter_async_context(target.conversation(session))
