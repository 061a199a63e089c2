"""The program in which a Python agent runs behind the gateway. It plays one trial at a time, on its main thread.

It imports the agent once. Where that left no thread running and no file open, it then forks a copy for each trial
that is to run at the same time. A copy's clients hold the first address, so its connections are turned to its own port.
"""

from __future__ import annotations

import asyncio
import atexit
import gc
import inspect
import io
import os
import signal
import socket
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing, nullcontext, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from types import FrameType, SimpleNamespace
from typing import Any, NoReturn

from qalab.core.codec import decode, encode, parse
from qalab.core.errors import Cause, ConfigError, Fault
from qalab.core.suite import Tool
from qalab.core.transcript import ToolCall
from qalab.environments.handle import EnvironmentHandle
from qalab.gateway.environ import hold_variables
from qalab.runtime.file_use import JOURNAL, note_use
from qalab.runtime.user_code import FunctionRef, describe, loading_once, taking_text
from qalab.targets.blame import cause_of
from qalab.targets.python import as_data, under_trace

SECONDS_TO_SETTLE = 3
_LOADED_LATE = {
    "openai": ("openai.resources.chat", "openai.resources.responses"),
    "anthropic": ("anthropic.resources.messages",),
    "anyio": ("anyio._backends._asyncio",),
}
"""What libraries import at their first call. Each copy would pay for it again."""


class Channel:
    """The link to qalab, in lines of JSON. `trial` names the one whose turn is under way."""

    def __init__(self, port: int, token: str, **greeting: Any) -> None:
        self._socket = socket.create_connection(("127.0.0.1", port))
        self._socket.settimeout(None)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._lines, self.lock = self._socket.makefile("rb"), threading.Lock()
        self.trial: str | None = None
        self.send({"token": token, "pid": os.getpid(), **greeting})

    def send(self, message: dict[str, Any]) -> None:
        self._socket.sendall(encode(message).encode() + b"\n")

    def receive(self) -> Any:
        """None once qalab has hung up."""
        with suppress(ConnectionError):
            return parse(line) if (line := self._lines.readline()) else None
        return None

    def close(self) -> None:
        self._lines.close()
        self._socket.close()


class RemoteEnvironment(EnvironmentHandle):
    """One trial's environment, which is in qalab's process. It is reached only while the trial has the `channel`."""

    def __init__(self, channel: Channel, trial: str, tools: list[Any]) -> None:
        self._channel, self._trial = channel, trial
        self._environment: Any = SimpleNamespace(tools=decode(list[Tool], tools))

    def _submit(self, name: str, arguments: dict[str, Any] | None) -> Future[ToolCall]:
        with self._channel.lock:
            if self._channel.trial != self._trial:
                raise Fault(Cause.ENVIRONMENT_ERROR, "this turn is over")
            self._channel.send({"call": name, "arguments": arguments})
            answer = self._channel.receive()
        if "fault" in answer:
            raise Fault(Cause(answer["fault"]), answer["detail"])
        done = Future[ToolCall]()
        done.set_result(decode(ToolCall, answer))
        return done


def main() -> None:
    order = parse(sys.stdin.buffer.readline())
    parent_pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    if journal := os.environ.get(JOURNAL):
        note_use(journal)
    gateways = {name: value for name, value in order["variables"].items() if value.startswith("http://127.0.0.1:")}
    hold_variables(gateways, order["unset"], partial(_mark_for, order))
    files = _open_files()
    with loading_once():
        try:
            function = FunctionRef(Path(order["file"]), order["name"]).get()
            taking_text(function, order["offered"])
        except ConfigError as error:
            Channel(order["control"], order["token"], error=[error.problem, error.file and str(error.file), error.line])
            return
        forks = _can_fork(files)
        channel = Channel(
            order["control"], order["token"], parameters=list(inspect.signature(function).parameters)[1:], forks=forks
        )
        if forks:
            channel = _forked(channel, order)
        threading.Thread(target=_end_with_qalab, args=(parent_pipe,), daemon=True).start()
        loop = asyncio.new_event_loop()
        while (turn := channel.receive()) is not None:
            before = _at_work(loop)
            channel.send(_play(function, turn, channel, loop))
            loop.run_until_complete(_settle(loop, before))
            channel.send({"settled": True})
    _exit()


def _mark_for(order: dict[str, Any], *named: str | bool) -> str:
    with closing(Channel(order["control"], order["address_token"], named=named)) as channel:
        return str(channel.receive() or "")


def _open_files() -> set[str]:
    """But for logs, to which several processes can append."""
    found = set()
    for info in list(Path("/proc/self/fdinfo").glob("*")):
        with suppress(FileNotFoundError):  # That of the listing itself.
            if not int(info.read_text().split()[3], 8) & os.O_APPEND:
                found.add(info.name)
    return found


def _can_fork(files_before: set[str]) -> bool:
    """Copies would share a connection or a database, and would lack a thread. uvloop connects out of our sight."""
    if sys.platform != "linux" or threading.active_count() > 1 or "uvloop" in sys.modules:
        return False
    if _open_files() != files_before:
        gc.collect()  # It closes the files that nothing holds any longer.
    return _open_files() == files_before


def _forked(channel: Channel, order: dict[str, Any]) -> Channel:
    """Returns only in a copy."""
    for name in (name for library, names in _LOADED_LATE.items() if library in sys.modules for name in names):
        with suppress(Exception):
            import_module(name)
    for file in _buffered_files():  # Each copy would write again what is waiting, and cannot find frozen objects.
        _flush(file)
        atexit.register(_flush, file)
    gc.freeze()  # Otherwise each copy's first collection would copy all the memory.
    handler = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        if (copy := channel.receive()) is None:
            _exit()
        if os.fork() == 0:
            signal.signal(signal.SIGCHLD, handler)
            os.setsid()
            channel.close()
            os.environ.update(
                {k: v for k, v in copy["variables"].items() if os.environ.get(k) == order["variables"][k]}
            )
            _redirect(order["port"], copy["port"])
            return Channel(order["control"], copy["token"])


def _redirect(old: int, new: int) -> None:
    def redirected(connect: Callable[[socket.socket, Any], Any]) -> Callable[[socket.socket, Any], Any]:
        return lambda self, address: connect(self, ("127.0.0.1", new) if address == ("127.0.0.1", old) else address)

    for name in ("connect", "connect_ex"):
        setattr(socket.socket, name, redirected(getattr(socket.socket, name)))


def _play(function: Callable[..., Any], turn: Any, channel: Channel, loop: asyncio.AbstractEventLoop) -> dict[str, Any]:
    given, channel.trial = turn["given"], turn["trial"]
    if "environment" in given:
        given["environment"] = RemoteEnvironment(channel, turn["trial"], given["environment"])
    try:
        with under_trace(turn["tracing"]) if turn["tracing"] else nullcontext():
            answer = function(turn["text"], **given)
            if inspect.isawaitable(answer):
                answer = loop.run_until_complete(answer)
    except BaseException as error:
        traceback.print_exc()
        return {"fault": cause_of(error), "detail": f"the agent raised {describe(error)}"}
    finally:
        with channel.lock:
            channel.trial = None
    try:
        return {"answer": as_data(answer)}
    except Fault as fault:
        return {"fault": fault.cause, "detail": fault.detail}


def _at_work(loop: asyncio.AbstractEventLoop) -> set[object]:
    """The tasks, and the threads but for those that wait for work."""
    threads = (thread for thread, frame in sys._current_frames().items() if not _waits_for_work(frame))
    return {*asyncio.all_tasks(loop), *threads}


def _waits_for_work(frame: FrameType) -> bool:
    """A thread whose queue holds something is at work, though it has not woken yet."""
    for each in (frame, frame.f_back or frame):
        if (Path(each.f_code.co_filename).name, each.f_code.co_name) == ("queue.py", "get"):
            return not getattr(each.f_locals.get("self"), "queue", None)
    if frame.f_code.co_name != "_worker":
        return False
    held = frame.f_locals  # Of concurrent.futures' pool.
    return "work_queue" not in held or (held["work_queue"].empty() and "work_item" not in held)


async def _settle(loop: asyncio.AbstractEventLoop, before: set[object]) -> None:
    """Work that the agent left running, such as a summary, is this turn's. What outlasts the wait is a service."""
    own, deadline = {asyncio.current_task(), *before}, loop.time() + SECONDS_TO_SETTLE
    while _at_work(loop) - own and loop.time() < deadline:
        await asyncio.sleep(0.005)


def _end_with_qalab(parent_pipe: int) -> None:
    """Nothing more is written to it, so it ends only when qalab has."""
    os.read(parent_pipe, 1)
    if sys.platform != "win32":
        os.killpg(0, signal.SIGKILL)
    os._exit(1)


def _exit() -> NoReturn:
    """Exporters of traces flush at exit. Taking a large framework apart, as Python then would, takes a second."""
    atexit._run_exitfuncs()
    for file in _buffered_files():
        _flush(file)
    os._exit(0)


def _buffered_files() -> list[Any]:
    return [each for each in gc.get_objects() if type(each) in (io.TextIOWrapper, io.BufferedWriter)]


def _flush(file: Any) -> None:
    with suppress(OSError, ValueError):
        file.flush()
