"""The folder where models are kept. An entry in it is whole or absent, whatever happens to its writer."""

from __future__ import annotations

import asyncio
import json
import os
import shutil
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from qalab.config.settings import Settings
from qalab.core.errors import ConfigError
from qalab.runtime.context import Runtime

SIZES = "sizes.json"
UNFINISHED = ".partial"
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
    root = cache_folder(runtime.settings)
    entry = root / key
    if _is_whole(entry):
        return entry
    try:
        root.mkdir(parents=True, exist_ok=True)
        _sweep(root)
        async with _sole_writer(entry, title, runtime):
            if not _is_whole(entry):
                await _write(entry, fill)
    except asyncio.CancelledError:
        raise ConfigError(f"fetching {title} was interrupted. Nothing was kept; run again to start afresh") from None
    except OSError as error:
        raise ConfigError(f"cannot store {title}: {error.strerror or error}. {ELSEWHERE}", root) from None
    return entry


def _is_whole(entry: Path) -> bool:
    try:
        sizes = json.loads((entry / SIZES).read_bytes())
        return all((entry / name).stat().st_size == size for name, size in sizes.items())
    except (OSError, ValueError):
        return False


def _lock(entry: Path) -> FileLock:
    """The system releases it when its holder is killed."""
    return FileLock(entry.with_name(f"{entry.name}.lock"), blocking=False)


def _sweep(root: Path) -> None:
    """Remove what killed writers left behind."""
    for unfinished in root.glob(f"*{UNFINISHED}"):
        entry = unfinished.with_suffix("")
        if entry.with_name(f"{entry.name}.lock").exists():  # Otherwise the folder is not one of ours.
            try:
                with _lock(entry):
                    shutil.rmtree(unfinished, ignore_errors=True)
            except Timeout:
                continue


@asynccontextmanager
async def _sole_writer(entry: Path, title: str, runtime: Runtime) -> AsyncIterator[None]:
    lock, announced = _lock(entry), False
    while True:
        try:
            lock.acquire()
            break
        except Timeout:
            if not announced:
                runtime.say(f"Waiting for another run, which is fetching {title}.")
            announced = True
            await asyncio.sleep(0.2)
    try:
        yield
    finally:
        lock.release()


async def _write(entry: Path, fill: Callable[[Path], Awaitable[None]]) -> None:
    unfinished = entry.with_name(entry.name + UNFINISHED)
    shutil.rmtree(unfinished, ignore_errors=True)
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
