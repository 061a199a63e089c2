"""The sandbox's outer end: starts a server that sees only its own packages and one folder, and sends it requests."""

from __future__ import annotations

import asyncio
import os
import shutil
import signal
import site
import sys
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from msgspec import Struct

from qalab.core.codec import decode_json, encode
from qalab.core.errors import Cause, ConfigError, Fault

JOB, SCRATCH = "/job", "/scratch"
SCRATCH_BYTES = 64 * 1024**2
_OWN_CODE = "/qalab"
_PACKAGE = Path(__file__).parent.parent
# Not all of /usr: containers keep the project in /usr/src.
_SYSTEM = ("/usr/lib", "/usr/lib64", "/usr/local/lib", "/lib", "/lib64", "/usr/share/zoneinfo", "/etc/ld.so.cache")
PATIENCE = 60.0
"""Seconds that the server itself may take, to start or to answer after a run's own time is up."""
_LONGEST_ANSWER = 64 * 1024**2


def python_command(module: str) -> list[str]:
    """Without `site`, whose .pth files lead to users' own folders, and without the working folder on the path."""
    return [os.path.realpath(sys.executable), "-S", "-P", "-B", "-m", module]


def jail_command(bwrap: str, folder: Path, also_shown: Sequence[str] = ()) -> list[str]:
    """`folder` is seen, read-only, as JOB. Only SCRATCH can be written, and it is in memory."""
    prefixes = {sys.prefix, sys.base_prefix, os.path.realpath(sys.base_prefix)}
    # A prefix can be the project's own folder, so only its libraries are shown.
    libraries = sorted(f"{prefix}/{name}" for prefix in prefixes for name in ("lib", "lib64"))
    shown = dict.fromkeys([*_SYSTEM, *libraries, *_installed(), *also_shown, os.path.realpath(sys.executable)])
    return [
        bwrap,
        *(word for path in shown for word in ("--ro-bind-try", path, path)),
        *("--ro-bind", str(_PACKAGE), f"{_OWN_CODE}/qalab", "--ro-bind", str(folder), JOB),
        *("--size", str(SCRATCH_BYTES), "--tmpfs", SCRATCH, "--chdir", SCRATCH),
        *("--dev", "/dev", "--remount-ro", "/dev", "--remount-ro", "/"),
        # As process 1, the server cannot be killed by the code that it runs.
        *("--unshare-all", "--as-pid-1", "--hostname", "sandbox", "--cap-drop", "ALL"),
        *("--die-with-parent", "--new-session", "--"),
    ]


def environment(job: str, scratch: str, hash_seed: int, *, jailed: bool) -> dict[str, str]:
    """The whole environment: nothing of the user's is passed on."""
    return {
        "PYTHONPATH": os.pathsep.join([_OWN_CODE if jailed else str(_PACKAGE.parent), *_installed()]),
        "PYTHONHASHSEED": str(hash_seed),
        "PYTHONUTF8": "1",
        "HOME": scratch,
        "TMPDIR": scratch,
        "SANDBOX_JOB": job,
        "SANDBOX_JAILED": "1" if jailed else "",
        # Numerical libraries would spend the memory limit on their threads.
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
    }


def _installed() -> list[str]:
    folders = {*site.getsitepackages(), site.getusersitepackages()}
    return [path for path in sys.path if path in folders or Path(path).name in ("site-packages", "dist-packages")]


class Report(Struct, frozen=True):
    """What one run told, and how it ended. It `died` when it crashed, left by itself or told too much."""

    events: list[Any]
    stop: Literal["finished", "timeout", "died"]
    cpu_seconds: float

    def told(self, kind: str) -> list[Any]:
        return [event[kind] for event in self.events if isinstance(event, dict) and kind in event]


class Session:
    """A fault of the sandbox itself is raised as a Fault. What the code in it does is in the Report."""

    def __init__(self, process: asyncio.subprocess.Process, folder: Path) -> None:
        self._process, self._folder = process, folder

    def write(self, files: Mapping[str, str | bytes]) -> None:
        """Into the folder that the code can read."""
        for name, content in files.items():
            (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self._folder / name).write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)

    def remove(self, names: Iterable[str]) -> None:
        for name in names:
            (self._folder / name).unlink()

    async def run(
        self, request: object, *, cpu_seconds: float, wall_seconds: float, say: Callable[[str], None] | None = None
    ) -> Report:
        """`say` is told of the run's progress as it goes."""
        assert self._process.stdin
        order = {"request": request, "cpu_seconds": cpu_seconds, "wall_seconds": wall_seconds}
        self._process.stdin.write(f"{encode(order)}\n".encode())
        while (line := await self.answer(wall_seconds + PATIENCE)).startswith('"'):
            if say:
                say(decode_json(str, line))
        report = decode_json(Report, line)
        if broke := report.told("broke"):
            raise Fault(Cause.SANDBOX_ERROR, f"the sandbox broke: {_last_line(str(broke[0]))}")
        return report

    async def answer(self, seconds: float) -> str:
        assert self._process.stdout
        assert self._process.stderr
        try:
            async with asyncio.timeout(seconds):
                if line := await self._process.stdout.readline():
                    return line.decode()
                said = _last_line((await self._process.stderr.read()).decode(errors="replace"))
        except TimeoutError:
            said = f"no answer within {seconds:.0f} s"
        raise Fault(Cause.SANDBOX_ERROR, f"the sandbox stopped: {said or 'it was killed'}")


class Sandbox(Struct, frozen=True):
    """With no `bwrap`, code runs under the limits on time and memory, but is kept from nothing."""

    bwrap: str | None

    @asynccontextmanager
    async def start(self, module: str, hash_seed: int = 0, shown: Sequence[str] = ()) -> AsyncIterator[Session]:
        """`module` is one of qalab's that calls `serve`. The folders that are `shown` can be read where they are."""
        with TemporaryDirectory(prefix="qalab-job-") as folder, TemporaryDirectory(prefix="qalab-") as scratch:
            jail = jail_command(self.bwrap, Path(folder), shown) if self.bwrap else []
            places = (JOB, SCRATCH) if jail else (os.path.realpath(folder), scratch)
            pipe = asyncio.subprocess.PIPE
            try:
                process = await asyncio.create_subprocess_exec(
                    *jail,
                    *python_command(module),
                    stdin=pipe,
                    stdout=pipe,
                    stderr=pipe,
                    cwd=scratch,
                    env=environment(*places, hash_seed, jailed=bool(jail)),
                    limit=_LONGEST_ANSWER,
                    start_new_session=True,
                )
            except OSError as error:
                raise Fault(Cause.SANDBOX_ERROR, f"the sandbox did not start: {error.strerror}") from None
            try:
                session = Session(process, Path(folder))
                await session.answer(PATIENCE)
                yield session
            except BaseException:
                if process.returncode is None:
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
                raise
            finally:
                await process.communicate(b"")  # An idle server leaves when its input ends.


async def open_sandbox(*, unconfined: bool = False) -> Sandbox:
    """A sandbox that has been seen to work. There is never a silent fall to none."""
    if not hasattr(os, "fork"):
        raise ConfigError("running tests needs Linux or macOS. On Windows, use WSL")
    if unconfined:
        return Sandbox(None)
    if problem := await sandbox_problem():
        raise ConfigError(f"there is no sandbox to run the code in: {problem}. --no-sandbox runs it with none")
    return Sandbox(shutil.which("bwrap"))


async def sandbox_problem() -> str | None:
    """Why there is no sandbox on this machine, if there is none."""
    if sys.platform != "linux":
        return "it needs Linux"
    from qalab.sandbox.limits import SYSTEM_CALLS

    if os.uname().machine not in SYSTEM_CALLS:
        return f"it needs one of these processors: {', '.join(SYSTEM_CALLS)}"
    if not (bwrap := shutil.which("bwrap")):
        return "bubblewrap is not installed (apt-get install bubblewrap)"
    try:
        async with Sandbox(bwrap).start("qalab.sandbox.server") as session:
            await session.run("trial", cpu_seconds=PATIENCE, wall_seconds=PATIENCE)
    except Fault as fault:
        return f"bubblewrap does not work here ({fault})"
    return None


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2][:300]
