"""Gets each kind of model into the cache on its first use, and tells the user what is happening."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from qalab.core.codec import digest
from qalab.core.errors import ConfigError
from qalab.models.embedded.cache import cached, check_room, in_units
from qalab.models.embedded.catalogue import Release
from qalab.models.embedded.hub import DownloadError, Hub
from qalab.models.embedded.names import HubName, is_gguf
from qalab.models.embedded.steps import run_steps
from qalab.runtime.context import Runtime

GGUF = "model.gguf"
CONVERTED_SHARE = 0.54
"""Q8_0 takes 8.5 bits for each 16 of the release."""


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
        with _explained(name.title):
            file = await Hub(runtime.settings).look_up(name.repository, name.path)
            await _download(Release((file,)), name.title, folder, runtime)
            if not is_gguf(folder / file.name):
                raise DownloadError(f"{file.name} is not a GGUF file")
        (folder / file.name).replace(folder / GGUF)

    return await cached(f"{name.title[:80]}-{digest(name)[:8]}", name.title, fill, runtime) / GGUF


async def _download(release: Release, title: str, folder: Path, runtime: Runtime, spare: int = 0) -> None:
    with _explained(title):
        hub = Hub(runtime.settings)
        check_room(folder, release.size + spare, title)
        runtime.say(f"Downloading {title} ({in_units(release.size)}) to {folder.parent}. This happens once.")
        with runtime.progress.download(title, release.size) as advance:
            for file in release.files:
                await hub.fetch(file, folder / file.name, advance)


@contextmanager
def _explained(title: str) -> Iterator[None]:
    try:
        yield
    except DownloadError as error:
        raise ConfigError(f"cannot download {title}: {error}") from None
