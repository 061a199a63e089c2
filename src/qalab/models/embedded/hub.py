"""Fetches files from Hugging Face, or from the mirror that HF_ENDPOINT names."""

from __future__ import annotations

import hashlib
import re
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp
from yarl import URL

from qalab.config.settings import Settings
from qalab.core.errors import ConfigError
from qalab.models.embedded.catalogue import HubFile
from qalab.models.keys import find_key
from qalab.runtime.http import environment_proxy

DEFAULT_ENDPOINT = "https://huggingface.co"
SILENCE_SECONDS = 60
MAX_REDIRECTS = 10
REDIRECTS = (301, 302, 303, 307, 308)


class DownloadError(Exception):
    """Its text says what went wrong, and the caller says with which model."""


class Hub:
    def __init__(self, settings: Settings) -> None:
        if settings.switch("HF_HUB_OFFLINE"):
            raise DownloadError("it is not in the cache, and HF_HUB_OFFLINE is set")
        self._endpoint = _web_address(settings.get("HF_ENDPOINT") or DEFAULT_ENDPOINT)
        self._token = find_key(settings, "HF_TOKEN")
        patience = settings.get("HF_HUB_DOWNLOAD_TIMEOUT") or ""
        self._silence = int(patience) if patience.isdecimal() else SILENCE_SECONDS

    async def look_up(self, repository: str, path: str) -> HubFile:
        """Pin a file as it now stands on the main branch."""
        async with self._request("HEAD", repository, "main", path) as (response, hub_headers):
            size = response.content_length
        if size is None:
            raise DownloadError(f"{self._endpoint.host} does not say how large the file is")
        # Only the hub's own tag is the file's hash: a storage server's can look like one and be something else.
        tag = (hub_headers.get("X-Linked-Etag") or hub_headers.get("ETag", "")).strip('"')
        sha256 = tag if re.fullmatch(r"[0-9a-f]{64}", tag) else None
        commit = hub_headers.get("X-Repo-Commit", "")
        return HubFile(repository, commit if commit.isalnum() else "main", path, size, sha256)

    async def fetch(self, file: HubFile, destination: Path, advance: Callable[[int], None]) -> None:
        received, checksum = 0, hashlib.sha256()
        with destination.open("wb") as output:
            async with self._request("GET", file.repository, file.revision, file.path) as (response, _):
                async for chunk in response.content.iter_any():
                    received += len(chunk)
                    if received > file.size:
                        raise DownloadError(f"{file.name} is larger than the {file.size:,} bytes expected")
                    output.write(chunk)
                    checksum.update(chunk)
                    advance(len(chunk))
        if received < file.size:
            raise DownloadError(f"{file.name} ended after {received:,} of {file.size:,} bytes. Try again")
        if file.sha256 not in (None, checksum.hexdigest()):
            raise DownloadError(f"{file.name} arrived corrupt: its SHA-256 is not the one expected. Try again")

    @asynccontextmanager
    async def _request(
        self, method: str, repository: str, revision: str, path: str
    ) -> AsyncIterator[tuple[aiohttp.ClientResponse, Mapping[str, str]]]:
        """The response, and the hub's last headers. Each hop gets its own proxy, and only the hub gets the token."""
        url = self._endpoint / repository / "resolve" / revision / path
        timeout = aiohttp.ClientTimeout(sock_connect=min(self._silence, 30), sock_read=self._silence)
        try:
            async with aiohttp.ClientSession(timeout=timeout, read_bufsize=1024**2) as session:
                for _ in range(MAX_REDIRECTS):
                    at_hub = url.origin() == self._endpoint.origin()
                    headers = {"Accept-Encoding": "identity", "User-Agent": "qalab"}
                    if at_hub and self._token:
                        headers["Authorization"] = f"Bearer {self._token}"
                    hop = session.request(
                        method, url, headers=headers, proxy=environment_proxy(url), allow_redirects=False
                    )
                    async with hop as response:
                        if at_hub:
                            hub_headers = response.headers
                        if response.status == 200:
                            yield response, hub_headers
                            return
                        if response.status not in REDIRECTS or "Location" not in response.headers:
                            raise DownloadError(_refusal(response.status, url, f"{repository}/{path}"))
                        url = url.join(URL(response.headers["Location"], encoded=True))  # It may be signed.
        except aiohttp.ClientPayloadError:
            raise DownloadError(f"the connection to {url.host} broke off before {path} was whole. Try again") from None
        except TimeoutError:
            raise DownloadError(f"{url.host} stopped answering. Check the network, and try again") from None
        except aiohttp.ClientHttpProxyError as error:  # Its text holds the proxy's address, and so any password.
            raise DownloadError(f"the proxy answered HTTP {error.status} for {url.host}") from None
        except (aiohttp.ClientError, ValueError) as error:
            raise DownloadError(f"no answer from {url.host} ({error}). Check the network, and try again") from None
        raise DownloadError(f"{self._endpoint.host} redirects without end")


def _web_address(text: str) -> URL:
    try:
        url = URL(text.rstrip("/"))
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise ConfigError(f"HF_ENDPOINT must be an address such as {DEFAULT_ENDPOINT}")
    return url


def _refusal(status: int, url: URL, file: str) -> str:
    if status in (401, 403):
        advice = "Check the name; a private or gated model needs a valid HF_TOKEN"
    else:
        advice = "It has no such file" if status == 404 else "Try again later"
    return f"{url.host} answered HTTP {status} for {file}. {advice}"
