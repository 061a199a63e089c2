"""Runs a Python agent in processes of its own, so that qalab's environment variables stay as they are."""

from __future__ import annotations

import asyncio
import os
import secrets
import sys
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from qalab.core.case import Scene
from qalab.core.codec import encode
from qalab.core.environment import WorldScene
from qalab.core.errors import Cause, ConfigError, Fault
from qalab.core.json_data import as_json, dig
from qalab.core.transcript import Exchange
from qalab.gateway.incoming import Incoming
from qalab.gateway.peers import session_at
from qalab.gateway.routing import OwnPort
from qalab.gateway.session import Session
from qalab.runtime.calls import Caller
from qalab.runtime.context import Runtime
from qalab.runtime.user_code import FunctionRef
from qalab.targets.answers import MAX_ANSWER_CHARACTERS, read_answer
from qalab.targets.live import ChatHistory, take_turn, trace_headers
from qalab.targets.processes import kill_group

MAX_PROCESSES = 64
SECONDS_TO_START = 300
SECONDS_TO_STOP = 10
_START = "import sys; sys.path[:] = sys.argv[1:]; del sys.argv[1:]; from qalab.gateway.host import main; main()"

NewPort = Callable[[], Awaitable[tuple[OwnPort, dict[str, str]]]]
"""Opens a port, and gives the variables that point an agent at it."""


@dataclass(eq=False)
class Host:
    """One process of the agent, with the `port` that its model calls come to. `greeting` is what it first said."""

    port: OwnPort
    greeting: dict[str, Any]
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    is_killed: bool = False

    def send(self, message: object) -> None:
        self.writer.write(encode(message).encode() + b"\n")

    async def receive(self) -> Any:
        """None if the process has ended."""
        with suppress(ConnectionError):
            return as_json(await self.reader.readline())
        return None

    def kill(self) -> None:
        if not self.is_killed:
            self.is_killed = True
            kill_group(self.greeting["pid"])
            self.writer.close()


class PythonAgent:
    """The processes of one function, which all of a run's variants share. It names these `parameters`.

    `forward_to` and `unset` are for `hold_variables`.
    """

    def __init__(
        self,
        function: FunctionRef,
        offered: list[str],
        new_port: NewPort,
        forward_to: Callable[[str, str, bool], str],
        unset: Mapping[str, str],
        runtime: Runtime,
    ) -> None:
        self._function, self._offered, self._new_port, self._runtime = function, offered, new_port, runtime
        self._forward_to, self._unset, self._address_token = forward_to, unset, secrets.token_hex(16)
        self._awaited: dict[str, asyncio.Future[tuple[Any, asyncio.StreamReader, asyncio.StreamWriter]]] = {}
        self._hosts: list[Host] = []
        self._idle: list[Host] = []
        self._template: Host | None = None
        self._places = asyncio.Semaphore(MAX_PROCESSES)
        self._started: list[tuple[asyncio.subprocess.Process, asyncio.Task[None]]] = []
        self.parameters: list[str] = []

    async def open(self) -> None:
        self._control = await asyncio.start_server(self._greet, "127.0.0.1", 0, limit=8 * MAX_ANSWER_CHARACTERS)
        self._runtime.resources.push_async_callback(self._close)
        first = await self._start()
        self.parameters = first.greeting["parameters"]
        if first.greeting["forks"]:
            self._template, first.port.owner_of = first, self._owner_of
        else:
            self._idle.append(first)

    async def take(self) -> Host:
        """A process for one conversation. Raises Fault."""
        await self._places.acquire()
        try:
            while self._idle:
                if not (host := self._idle.pop()).reader.at_eof():
                    return host
            return await self._start()
        except BaseException as error:
            self._places.release()
            if isinstance(error, ConfigError):
                raise Fault(Cause.NOT_RUN, f"the agent could not be started again: {error}", sent=False) from None
            raise

    def give_back(self, host: Host) -> None:
        if host.is_killed:
            self._hosts.remove(host)
        else:
            self._idle.append(host)
        self._places.release()

    def _owner_of(self, incoming: Incoming) -> Session | None:
        """A copy's child process, or its client that is not written in Python, still comes to the first address."""
        hosts = {host.greeting["pid"]: host for host in self._hosts}
        if (transport := incoming.request.transport) is None:
            return None
        found = session_at(transport.get_extra_info("peername")[1], transport.get_extra_info("sockname")[1], hosts)
        return hosts[found].port.session if found else None

    async def _start(self) -> Host:
        (port, variables), token = await self._new_port(), secrets.token_hex(16)
        greeted = self._awaited[token] = asyncio.get_running_loop().create_future()
        order = {"token": token, "port": port.number, "variables": variables}
        waits: list[asyncio.Future[Any]] = [greeted]
        if self._template and not self._template.reader.at_eof():
            self._template.send(order)
        else:
            waits.append(await self._spawn(order, variables))
        await asyncio.wait(waits, timeout=SECONDS_TO_START, return_when=asyncio.FIRST_COMPLETED)
        await asyncio.wait([greeted], timeout=1)  # It may have said why it ended.
        del self._awaited[token]
        if not greeted.done():
            how = "ended its process" if waits[-1].done() else f"took over {SECONDS_TO_START} s"
            raise ConfigError(f"loading it {how}", self._function.path)
        self._hosts.append(host := Host(port, *greeted.result()))
        if error := host.greeting.get("error"):
            raise ConfigError(*error)
        return host

    async def _spawn(self, order: dict[str, Any], variables: dict[str, str]) -> asyncio.Task[None]:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-u", "-c", _START, *map(str, sys.path)),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
            env=os.environ | variables,
            start_new_session=True,
        )
        assert process.stdin is not None
        function = {"file": str(self._function.path), "name": self._function.name, "offered": self._offered}
        control = self._control.sockets[0].getsockname()[1]
        addresses = {"control": control, "unset": self._unset, "address_token": self._address_token}
        process.stdin.write(encode(order | function | addresses).encode() + b"\n")
        self._started.append((process, logging := asyncio.create_task(self._log(process))))
        return logging

    async def _log(self, process: asyncio.subprocess.Process) -> None:
        """By whole lines, since half a key would not be redacted."""
        assert process.stdout is not None
        rest = b""
        while chunk := await process.stdout.read(2**16):
            lines, _, rest = (rest[-(2**20) :] + chunk).rpartition(b"\n")
            if lines.strip():
                self._runtime.log.info("the agent wrote:\n%s", lines.decode(errors="replace"))

    async def _greet(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        greeting = as_json(await reader.readline())
        if dig(greeting, "token") == self._address_token:
            writer.write(encode(self._forward_to(*greeting["named"])).encode() + b"\n")
        if (greeted := self._awaited.get(str(dig(greeting, "token")))) and not greeted.done():
            greeted.set_result((greeting, reader, writer))
        else:
            writer.close()

    async def _close(self) -> None:
        self._control.close()
        for host in self._hosts:
            if host.port.session:
                host.kill()
            elif not host.is_killed:
                with suppress(OSError):
                    host.writer.write_eof()
        with suppress(TimeoutError):
            async with asyncio.timeout(SECONDS_TO_STOP):
                for host in self._hosts:
                    await host.receive()
        for host in self._hosts:
            host.kill()  # With what it has left running.
        for process, logging in self._started:
            if process.returncode is None:
                kill_group(process.pid)
            if process.stdin:
                process.stdin.close()
            await asyncio.wait([logging, asyncio.ensure_future(process.wait())], timeout=1)
            logging.cancel()


class HostedConversation:
    """A conversation keeps its process, where the agent may have its memory."""

    def __init__(self, takes: frozenset[str], host: Host, caller: Caller, scene: Scene, prompt: str | None) -> None:
        self._takes, self._host, self._caller = takes, host, caller
        self._memory, self._is_settling = ChatHistory(scene, prompt), False

    async def send(self, text: str) -> Exchange:
        exchange = self._memory.remember(await take_turn(self._caller, text, lambda: self._call(text)))
        await self._settled()
        return exchange

    async def _settled(self) -> None:
        """After its reply, the process says when the work that the turn left running is done."""
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(SECONDS_TO_STOP):
                    self._is_settling = self._is_settling and not await self._host.receive()
        finally:
            if self._is_settling:
                self._host.kill()

    async def _call(self, text: str) -> Exchange:
        host, scene = self._host, self._memory.scene
        await self._settled()  # Of an earlier attempt.
        if host.is_killed:
            raise Fault(Cause.TIMEOUT, "the agent's process was ended, since it did not finish in time")
        environment = scene.environment if isinstance(scene, WorldScene) else None
        offered = self._memory.offered(text) | (tracing := trace_headers(scene)) | {"vars": scene.vars}
        offered["environment"] = environment and environment.tools
        given = {name: offered[name] for name in self._takes}
        host.send({"text": text, "trial": self._memory.session_id, "tracing": tracing, "given": given})
        try:
            while "call" in (message := await host.receive() or {}) and environment:
                try:
                    host.send(await environment.call(message["call"], message["arguments"]))
                except Fault as fault:
                    host.send({"fault": fault.cause, "detail": fault.detail})
        except BaseException:
            host.kill()  # What it does from now on must not land in another trial.
            raise
        if not message:
            host.kill()
            raise Fault(Cause.CRASH, "the agent ended its process")
        self._is_settling = True
        if "fault" in message:
            raise Fault(Cause(message["fault"]), message["detail"])
        return read_answer(text, message["answer"])
