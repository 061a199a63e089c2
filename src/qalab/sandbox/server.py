"""The sandbox's inner end. It forks for each request, so that no run starts an interpreter or leaves a trace."""

from __future__ import annotations

import gc
import json
import os
import re
import select
import signal
import tempfile
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import Any, NoReturn

from qalab.sandbox import limits

Emit = Callable[[object], None]
Handler = Callable[[Any, Emit], None]

MAX_REPORT_BYTES = 4 * 1024**2
READY = "ready"
_PROGRESS = re.compile(rb'\n{"progress": ("[ !#-\[\]-~]{0,200}")}\n')
_JOB = os.environ.get("SANDBOX_JOB", "")
_JAILED = bool(os.environ.get("SANDBOX_JAILED"))


def job_folder() -> str:
    return _JOB


def take_output() -> int:
    """Standard output, for the answers alone. What else is printed there is dropped."""
    answers = os.dup(1)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    return answers


def serve(handle: Handler, answers: int, prepare: Callable[[Any], object] = bool) -> NoReturn:
    """`handle` runs in the fork, and tells what it finds as it goes, so that a kill loses only the rest. What it tells
    as `progress` is passed on at once. `prepare` runs before the fork, with no limits, so on trusted code alone.
    """
    if _JAILED:
        limits.hide_memory()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Process 1 gets only the signals that it handles.
    gc.freeze()
    with os.fdopen(0, "rb") as requests, os.fdopen(answers, "w") as out:
        print(READY, file=out, flush=True)
        for line in requests:
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
                prepare((order := json.loads(line))["request"])
                report = _in_a_fork(handle, order, scratch, answers)
                _sweep_into(Path(scratch))
            print(json.dumps(report), file=out, flush=True)
    os._exit(0)


def _sweep_into(scratch: Path) -> None:
    """What a run left beside its own folder goes with that folder, or the next run would find it."""
    with suppress(OSError):
        for stray in set(scratch.parent.iterdir()) - {scratch} if _JAILED else ():
            stray.rename(scratch / f"{scratch.name}-{stray.name[:100]}")


def _in_a_fork(handle: Handler, order: dict[str, Any], scratch: str, answers: int) -> dict[str, object]:
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        _run(handle, order, scratch, writing, (0, 1, 2, answers, reading))
    os.close(writing)
    told, stop = _listen(reading, monotonic() + order["wall_seconds"], answers)
    os.close(reading)
    os.kill(child, signal.SIGKILL)  # Even if the pipe was closed: code can do that and go on.
    _, status, usage = os.wait4(child, 0)
    cpu_seconds = usage.ru_utime + usage.ru_stime
    events = []
    for line in told.splitlines():
        with suppress(ValueError, RecursionError):
            events.append(json.loads(line))
    if stop == "finished" and events[-1:] != [None]:
        out_of_time = os.WIFSIGNALED(status) and os.WTERMSIG(status) in (signal.SIGPROF, signal.SIGXCPU)
        stop = "timeout" if out_of_time or cpu_seconds > order["cpu_seconds"] else "died"
    return {"events": [event for event in events if event is not None], "stop": stop, "cpu_seconds": cpu_seconds}


def _listen(pipe: int, deadline: float, answers: int) -> tuple[bytes, str]:
    told = bytearray()
    while len(told) <= MAX_REPORT_BYTES:
        if not select.select([pipe], [], [], max(deadline - monotonic(), 0))[0]:
            return bytes(told), "timeout"
        if not (more := os.read(pipe, 1024**2)):
            return bytes(told), "finished"
        told += more
        for text in _PROGRESS.findall(more)[-1:]:
            os.write(answers, text + b"\n")
    return b"", "died"


def _run(handle: Handler, order: dict[str, Any], scratch: str, pipe: int, hidden: tuple[int, ...]) -> NoReturn:
    def emit(event: object) -> None:
        out.write(f"\n{json.dumps(event)}\n")
        out.flush()

    try:
        out, nowhere = os.fdopen(pipe, "w"), os.open(os.devnull, os.O_RDWR)
        for descriptor in hidden:  # Whatever is printed is dropped, so no amount of it costs anything.
            os.dup2(nowhere, descriptor)
        os.chdir(scratch)
        tempfile.tempdir = os.environ["HOME"] = os.environ["TMPDIR"] = scratch
        limits.limit_resources(order["cpu_seconds"])
        if _JAILED:
            limits.forbid_processes()
        handle(order["request"], emit)
        emit(None)
    except Exception:
        emit({"broke": traceback.format_exc()})
    finally:
        os._exit(0)


if __name__ == "__main__":  # The trial run that shows whether a sandbox works here.
    serve(lambda request, emit: emit(request), take_output())
