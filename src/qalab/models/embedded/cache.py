"""The folder where models are kept. An entry in it is whole or absent, whatever happens to its writer."""

from __future__ import annotations

import asyncio
import json
import os
import shutil
from collections.abc import Awaitable, Callable
from pathlib import Path

from filelock import AsyncFileLock, Timeout
from platformdirs import user_cache_path

from qalab.config.settings import Settings
from qalab.core.errors import ConfigError
from qalab.runtime.context import Runtime

SIZES = "sizes.json"
LOCK, UNFINISHED = "qalab-download.lock", "qalab-download.partial"
ELSEWHERE = "QALAB_CACHE names another folder for models"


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
