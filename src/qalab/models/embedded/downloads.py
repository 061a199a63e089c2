"""Gets each model into the cache on its first use. An entry there is whole or absent, whatever befalls its writer."""

from __future__ import annotations

import asyncio
import hashlib
import json
import os
import re
import shutil
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from filelock import AsyncFileLock, Timeout
from platformdirs import user_cache_path

from qalab.config.settings import Settings
from qalab.core.codec import digest
from qalab.core.errors import ConfigError
from qalab.models.embedded.catalogue import HubFile, HubName, Release, is_gguf
from qalab.models.embedded.threads import run_steps
from qalab.models.keys import find_key
from qalab.runtime.context import Runtime
from qalab.runtime.threads import in_thread

SIZES = "sizes.json"
LOCK, UNFINISHED = "qalab-download.lock", "qalab-download.partial"
ELSEWHERE = "QALAB_CACHE names another folder for models"
GGUF = "model.gguf"
DEFAULT_ENDPOINT = "https://huggingface.co"
SILENCE_SECONDS = 60
CONVERTED_SHARE = 0.54
"""Q8_0 takes 8.5 bits for each 16 of the release."""


def cache_folder(settings: Settings) -> Path:
    chosen = settings.get("QALAB_CACHE")
    return Path(chosen).expanduser().absolute() if chosen else user_cache_path("qalab", appauthor=False)


def in_units(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{max(size / 1e6, 1):.0f} MB"


def check_room(folder: Path, needed: int, title: str) -> None:
    if (free := shutil.disk_usage(folder).free) < needed:
        problem = f"not enough disk space: {title} needs {in_units(needed)}, and {in_units(free)} is free"
        raise ConfigError(f"{problem}. Make room; or {ELSEWHERE}", folder.parent)


async def cached(key: str, title: str, fill: Callable[[Path], Awaitable[None]], runtime: Runtime) -> Path:
    """The entry's folder. When there is none, `fill` writes its files into an empty one."""
    entry = cache_folder(runtime.settings) / key
    if _is_whole(entry):
        return entry
    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
        lock = AsyncFileLock(entry.with_name(LOCK), run_in_executor=False)  # The system frees it if we are killed.
        try:
            await lock.acquire(blocking=False)
        except Timeout:
            runtime.say(f"Waiting for another download to end, before fetching {title}.")
            await lock.acquire()
        try:
            if not _is_whole(entry):
                await _write(entry, fill)
        finally:
            await lock.release()
    except asyncio.CancelledError:
        raise ConfigError(f"fetching {title} was interrupted. Nothing was kept; run again to start afresh") from None
    except OSError as error:
        raise ConfigError(f"cannot store {title}: {error.strerror or error}. {ELSEWHERE}", entry.parent) from None
    return entry


def _is_whole(entry: Path) -> bool:
    try:
        sizes = json.loads((entry / SIZES).read_bytes())
        return all((entry / name).stat().st_size == size for name, size in sizes.items())
    except (OSError, ValueError):
        return False


async def _write(entry: Path, fill: Callable[[Path], Awaitable[None]]) -> None:
    unfinished = entry.with_name(UNFINISHED)
    shutil.rmtree(unfinished, ignore_errors=True)  # A writer that was killed leaves it.
    unfinished.mkdir()
    try:
        await fill(unfinished)
        files = list(unfinished.iterdir())
        await asyncio.to_thread(_flush, files)
        (unfinished / SIZES).write_text(json.dumps({file.name: file.stat().st_size for file in files}))
        shutil.rmtree(entry, ignore_errors=True)
        unfinished.rename(entry)
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)


def _flush(files: list[Path]) -> None:
    """Otherwise a power cut could leave files of the right size with nothing in them."""
    for path in files:
        with path.open("r+b") as file:
            os.fsync(file.fileno())


async def release_folder(release: Release, runtime: Runtime) -> Path:
    """A release's files, as they were published."""

    async def fill(folder: Path) -> None:
        await _download(release, release.title, folder, runtime)

    return await cached(release.key, release.title, fill, runtime)


async def converted_release(release: Release, runtime: Runtime) -> Path:
    """A chat model's release as one GGUF file."""

    async def fill(folder: Path) -> None:
        from qalab.models.embedded.conversion import convert

        await _download(release, release.title, folder, runtime, spare=round(release.size * CONVERTED_SHARE))
        runtime.say(f"Converting {release.title} to 8-bit weights. This happens once.")
        await run_steps(convert(folder, folder / GGUF))
        for file in release.files:
            (folder / file.name).unlink()

    return await cached(f"{release.key}-q8_0", release.title, fill, runtime) / GGUF


async def hub_gguf(name: HubName, runtime: Runtime) -> Path:
    async def fill(folder: Path) -> None:
        with _hub(name.title, runtime) as access:
            file = await in_thread(partial(_look_up, name, access))
        await _download(Release((file,)), name.title, folder, runtime)
        if not is_gguf(folder / file.name):
            raise ConfigError(f"cannot download {name.title}: {file.name} is not a GGUF file")
        (folder / file.name).replace(folder / GGUF)

    return await cached(f"{name.title[:80]}-{digest(name)[:8]}", name.title, fill, runtime) / GGUF


async def _download(release: Release, title: str, folder: Path, runtime: Runtime, spare: int = 0) -> None:
    loop, ended = asyncio.get_running_loop(), threading.Event()

    def received(size: int) -> None:
        if ended.is_set():  # A thread cannot be cancelled, so it stops itself.
            raise InterruptedError
        loop.call_soon_threadsafe(advance, size)

    with _hub(title, runtime) as access:
        check_room(folder, release.size + spare, title)
        runtime.say(f"Downloading {title} ({in_units(release.size)}) to {folder.parent}. This happens once.")
        with runtime.progress.download(title, release.size) as advance:
            try:
                for file in release.files:
                    await in_thread(partial(_fetch, file, folder, received, access))
            finally:
                ended.set()


def _look_up(name: HubName, access: dict[str, Any]) -> HubFile:
    """Pin a file as it now stands on the main branch."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    found = get_hf_file_metadata(hf_hub_url(name.repository, name.path, endpoint=access["endpoint"]), **access)
    sha256 = found.etag if re.fullmatch(r"[0-9a-f]{64}", found.etag or "") else None
    return HubFile(name.repository, found.commit_hash or "main", name.path, found.size or 0, sha256)


def _fetch(file: HubFile, folder: Path, received: Callable[[int], None], access: dict[str, Any]) -> None:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.utils.tqdm import tqdm

    class Bar(tqdm):
        """It draws nothing, and passes the bytes on to our own bar."""

        def __init__(self, **_: Any) -> None:
            super().__init__(disable=True)  # type: ignore[no-untyped-call]

        def update(self, n: float | None = 1) -> None:
            received(int(n or 0))

    inbox = folder / "hub"  # The library keeps notes of its own beside the file.
    path = hf_hub_download(
        file.repository, file.path, revision=file.revision, local_dir=inbox, tqdm_class=Bar, **access
    )
    with Path(path).open("rb") as content:
        if file.sha256 not in (None, hashlib.file_digest(content, "sha256").hexdigest()):
            raise ValueError(f"{file.name} arrived corrupt: its SHA-256 is not the one expected")
    Path(path).rename(folder / file.name)
    shutil.rmtree(inbox)


@contextmanager
def _hub(title: str, runtime: Runtime) -> Iterator[dict[str, Any]]:
    """The arguments that reach the hub, and one message for whatever goes wrong there.

    The library reads the environment once, and never `.env`, so it is given our settings.
    """
    from huggingface_hub import constants

    settings = runtime.settings
    if settings.switch("HF_HUB_OFFLINE"):
        raise ConfigError(f"cannot download {title}: it is not in the cache, and HF_HUB_OFFLINE is set")
    endpoint = (settings.get("HF_ENDPOINT") or DEFAULT_ENDPOINT).rstrip("/")
    if not re.match(r"https?://[^\s/]", endpoint):
        raise ConfigError(f"HF_ENDPOINT must be an address such as {DEFAULT_ENDPOINT}")
    patience = settings.get("HF_HUB_DOWNLOAD_TIMEOUT") or ""
    constants.HF_HUB_DOWNLOAD_TIMEOUT = int(patience) if patience.isdecimal() else SILENCE_SECONDS
    constants.HF_HUB_DISABLE_TELEMETRY = True
    constants.HF_HUB_DISABLE_XET = True  # Its transfers run in native threads, which `received` cannot stop.
    try:
        yield {"endpoint": endpoint, "token": find_key(settings, "HF_TOKEN"), "library_name": "qalab"}
    except Exception as error:  # The library lets its HTTP client's errors through, and their base is Exception.
        if isinstance(error, ConfigError) or (isinstance(error, OSError) and error.errno):
            raise
        raise ConfigError(f"cannot download {title}: {_why(error)}") from None


def _why(error: BaseException) -> str:
    """The library wraps a failed look-up in words about its own cache, which we do not use."""
    cause = error.__cause__ if isinstance(error, FileNotFoundError) and error.__cause__ else error
    status = getattr(getattr(cause, "response", None), "status_code", None)
    if status in (401, 403):
        return f"the hub answered HTTP {status}. Check the name; a private or gated model needs a valid HF_TOKEN"
    if status:
        return f"the hub answered HTTP {status}. {'It has no such file' if status == 404 else 'Try again later'}"
    said = str(cause).partition("\n")[0].rstrip(".")
    return f"{said or type(cause).__name__}. Check the network, and try again"
