"""llama.cpp, in a process of its own.

There its output cannot reach the terminal, its aborts cannot end the run, and it can be stopped at any moment.
Its server always listens, so it is bound to loopback and given a random key.
"""

from __future__ import annotations

import asyncio
import contextlib
import json
import logging
import os
import re
import secrets
import signal
import sys
from asyncio.subprocess import PIPE, Process
from pathlib import Path
from typing import Any

from yarl import URL

from qalab.core.errors import Cause, Fault
from qalab.runtime.curl import Client

CONTEXT_TOKENS = 8192
SECONDS_TO_STOP = 60
SHORT_SPIN = {"GOMP_SPINCOUNT": "500"}
"""By default its threads spin while they wait for each other, which is 20 times slower when a core is busy."""
SECONDS_BETWEEN_LOOKS = 1.2
"""It notices that a caller has hung up only after a whole second in which nobody asks it anything."""
SCHEMA_OPTIONS = {
    "lenient": True,
    "coerce_one_of": True,
    "whitespace_flexible": False,
    "item_separator": ", ",
    "key_separator": ": ",
}
"""Pass over keywords that cannot be enforced, and fix the spacing: a small model can write blanks without end."""

_SCHEMA_ERROR = re.compile(r"llg error: (?:at \S+ )?(.*)")
_LOG_PREFIX = re.compile(r"^[\d.]+ [A-Z] ")


class Llama:
    def __init__(self, model_file: Path, threads: int, log: logging.Logger) -> None:
        self._orders = {"model": str(model_file.absolute()), "context": CONTEXT_TOKENS, "threads": threads}
        self._log = log
        self._running = contextlib.AsyncExitStack()
        self._process: Process | None = None
        self._schema_error: str | None = None
        self._closed = False
        self.context_tokens = CONTEXT_TOKENS

    @property
    def pid(self) -> int | None:
        return None if self._process is None else self._process.pid

    async def start(self) -> None:
        """Load the model, unless it is loaded. After a crash this gives the remaining requests a new process."""
        if self._closed:
            raise Fault(Cause.PROVIDER_ERROR, "the run is over")
        if self._process is not None and self._process.returncode is None:
            return
        await self._stop()
        try:
            await self._launch()
        except BaseException:
            await self._stop()
            raise

    async def close(self) -> None:
        self._closed = True
        await self._stop()

    async def _stop(self) -> None:
        self._process = None
        await self._running.aclose()

    async def tokenize(self, text: str, *, controls: bool, opening: bool = False) -> list[int]:
        """With `controls`, the spelling of a control token becomes that token. `opening` adds any start token."""
        answer = await self._call("/tokenize", {"content": text, "parse_special": controls, "add_special": opening})
        return list(answer["tokens"])

    async def apply_template(self, messages: list[dict[str, str]]) -> str:
        return str((await self._call("/apply-template", {"messages": messages}))["prompt"])

    async def generate(
        self, prompt: list[int], settings: dict[str, Any], timeout: float, schema: dict[str, Any] | None = None
    ) -> dict[str, Any]:
        body = {"prompt": prompt, **settings}
        if schema:
            body["json_schema"] = schema | {"x-guidance": SCHEMA_OPTIONS}
        self._schema_error = None
        try:
            async with asyncio.timeout(timeout):
                result = await self._call("/completion", body)
        except TimeoutError:
            await self._wind_down()
            raise Fault(Cause.TIMEOUT, f"no reply within {timeout:g} s") from None
        if self._schema_error:  # It only logs this, and goes on to answer in free text.
            raise Fault(Cause.BAD_REQUEST, f"llama.cpp: {self._schema_error}")
        return dict(result)

    async def is_busy(self) -> bool:
        return any(slot["is_processing"] for slot in await self._call("/slots"))

    async def _wind_down(self) -> None:
        """Wait until it has dropped the request, so that the next one does not pay for that."""
        try:
            async with asyncio.timeout(SECONDS_TO_STOP):
                while await self.is_busy():
                    await asyncio.sleep(SECONDS_BETWEEN_LOOKS)
        except (TimeoutError, Fault):
            await self._stop()

    async def _launch(self) -> None:
        key, program = secrets.token_urlsafe(32), Path(__file__).with_name("llama_main.py")
        self._process = process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", program),
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            env=SHORT_SPIN | dict(os.environ),
            start_new_session=True,  # Ctrl-C is ours to handle.
        )
        assert process.stdin is not None
        assert process.stdout is not None
        assert process.stderr is not None
        complaints = asyncio.create_task(self._log_errors(process.stderr))
        self._running.push_async_callback(_end, process, complaints)
        process.stdin.write(json.dumps(self._orders | {"key": key}).encode() + b"\n")
        async for line in process.stdout:
            if line.startswith(b"http://"):
                break
        else:
            raise Fault(Cause.PROVIDER_ERROR, await complaints or f"it ended with status {await process.wait()}")
        self._url = URL(line.decode().strip())
        # It drops idle connections without a word, so none is kept.
        self._client = Client(self._url, {"Authorization": f"Bearer {key}", "Connection": "close"})
        self._running.push_async_callback(self._client.close)
        self.context_tokens = (await self._call("/props"))["default_generation_settings"]["n_ctx"]

    async def _log_errors(self, stream: asyncio.StreamReader) -> str:
        """Returns the first, which is the cause of any that follow."""
        first = ""
        unfinished = b""  # A line comes in several writes.
        while chunk := await stream.read(65536) or (b"\n" if unfinished else b""):
            lines, _, unfinished = (unfinished + chunk).rpartition(b"\n")
            for line in lines.decode(errors="replace").splitlines():
                self._log.info("llama.cpp: %s", line)
                first = first or _LOG_PREFIX.sub("", line).strip()
                if refused := _SCHEMA_ERROR.search(line):
                    self._schema_error = refused[1]
        return first

    async def _call(self, route: str, body: dict[str, Any] | None = None) -> Any:
        data = None if body is None else json.dumps(body, ensure_ascii=False).encode(errors="replace")
        try:
            response = await self._client.fetch("POST" if data else "GET", self._url.with_path(route), body=data)
        except Fault:
            await self._stop()
            raise Fault(Cause.PROVIDER_ERROR, "llama.cpp stopped without an answer; memory may have run out") from None
        if response.status != 200:
            cause = Cause.BAD_REQUEST if response.status < 500 else Cause.PROVIDER_ERROR
            raise Fault(cause, f"llama.cpp: {_error_message(response.text)}")
        return json.loads(response.text)


async def _end(process: Process, complaints: asyncio.Task[str]) -> None:
    with contextlib.suppress(ProcessLookupError):
        # It holds nothing worth a gentler end. `process.kill` would reap one that has just ended, and asyncio complain.
        if process.returncode is None:
            os.kill(process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
    if process.stdin is not None:
        process.stdin.close()
    await process.wait()
    await asyncio.wait([complaints])


def _error_message(body: str) -> str:
    with contextlib.suppress(ValueError, LookupError, TypeError):
        body = json.loads(body)["error"]["message"]
    return " ".join(body.split())[:300]
