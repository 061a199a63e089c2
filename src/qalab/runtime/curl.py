"""The HTTP client: libcurl, with no cookies, no redirects, no resending, bounded replies, and faults with a cause.

It takes under half of aiohttp's CPU for a call, and a tenth of its time to import.
"""

from __future__ import annotations

import asyncio
import errno
import os
import re
import ssl
import zlib
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from functools import cached_property

import pycurl
from multidict import CIMultiDict
from yarl import URL

from qalab.core.errors import Cause, Fault
from qalab.runtime.transfers import Transfers

MAX_REPLY_BYTES = 32 * 1024**2
_IDLE_SECONDS = 15
# An empty value takes away a header that libcurl would add.
_DEFAULT_HEADERS = {
    "user-agent": b"User-Agent: qalab",
    "accept-encoding": b"Accept-Encoding: gzip",
    "content-type": b"Content-Type:",
    "expect": b"Expect:",
}
# libcurl could unpack a body too, but it refuses one from a server that wrongly names a charset in this header.
_COMPRESSED = re.compile(rb"\ncontent-encoding:\s*(?:gzip|deflate)\s", re.IGNORECASE)
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS
_LINE_BREAK = re.compile(r"[\r\n\0]")
_STATUS_LINE = re.compile(rb"HTTP/\S+\s+(\d{3})", re.IGNORECASE)
_CHARSET = re.compile(r'charset="?([\w.:-]+)', re.IGNORECASE)


class Response:
    """A server's answer, which may still be arriving."""

    def __init__(self, method: str, url: URL) -> None:
        self.method, self.url = method, url
        self.was_sent = False
        self.size = 0
        self.head: list[bytes] = []
        self.chunks: list[bytes] = []
        self.on_chunk: Callable[[], object] | None = None
        self.unpacker: zlib._Decompress | None = None

    def may_send(self, *addresses: object) -> int:
        """libcurl sends a request again if a kept connection dies unanswered, but an agent may have acted on it."""
        is_repeat, self.was_sent = self.was_sent, True
        return pycurl.PREREQFUNC_ABORT if is_repeat and self.method != "GET" else pycurl.PREREQFUNC_OK

    def take(self, chunk: bytes) -> int | None:
        """Returns 0 to end the transfer."""
        if not self.size and not self.unpacker and _COMPRESSED.search(b"".join(self.head)):
            self.unpacker = zlib.decompressobj(_GZIP_OR_ZLIB)
        try:
            chunk = self.unpacker.decompress(chunk, MAX_REPLY_BYTES + 1) if self.unpacker else chunk
        except zlib.error:
            return 0
        self.size += len(chunk)
        if self.size > MAX_REPLY_BYTES or (self.unpacker and self.unpacker.unused_data):
            return 0
        if chunk:
            self.chunks.append(chunk)
            if self.on_chunk:
                self.on_chunk()
        return None

    def _last_head(self) -> tuple[int, bytes]:
        """The status, and the head that it starts. A proxy's answer and interim ones, such as 103, come before."""
        heads = b"".join(self.head)
        head = heads[heads.upper().rfind(b"\nHTTP/") + 1 :]
        # libcurl takes a head that breaks off for a whole one.
        if (found := _STATUS_LINE.match(head)) and (b"\n\r\n" in head or b"\n\n" in head):
            return int(found[1]), head
        raise Fault(Cause.UNREACHABLE, f"no answer from {self.url.origin()}: the server sent no whole HTTP head")

    @property
    def status(self) -> int:
        return self._last_head()[0]

    @cached_property
    def headers(self) -> CIMultiDict[str]:
        fields = (line.partition(":") for line in self._last_head()[1].decode(errors="replace").split("\n")[1:])
        return CIMultiDict([(name, value.strip()) for name, colon, value in fields if colon])

    @property
    def content_type(self) -> str:
        return self.headers.get("Content-Type", "").partition(";")[0].strip().lower()

    @property
    def body(self) -> bytes:
        """What has arrived, and was not taken as a chunk."""
        return b"".join(self.chunks)

    @property
    def text(self) -> str:
        charset, body = _CHARSET.search(self.headers.get("Content-Type", "")), self.body
        with suppress(LookupError, UnicodeError):
            return body.decode(charset[1] if charset else "utf-8", errors="replace").removeprefix("\ufeff")
        return body.decode("utf-8-sig", errors="replace")


class BodyReader:
    """Reads the body of a `response` as it comes. It raises Fault if that breaks off."""

    def __init__(self, response: Response, transfer: asyncio.Task[None], changed: asyncio.Event) -> None:
        self.response, self._transfer, self._changed = response, transfer, changed

    async def wait(self) -> None:
        """Until there is more of it, or it has ended."""
        while not self.response.chunks:
            if self._transfer.done():
                self._transfer.result()
                return
            self._changed.clear()
            await self._changed.wait()

    async def chunk(self) -> bytes:
        """Empty at its end."""
        await self.wait()
        chunks = self.response.chunks
        taken = chunks[:]
        del chunks[: len(taken)]
        return b"".join(taken)

    async def whole(self) -> Response:
        await self._transfer
        return self.response


class Client:
    """A client for the origin of `url`. Limits and deadlines are the caller's."""

    def __init__(
        self, url: URL, headers: Mapping[str, str], proxy: str | None = None, redact: Callable[[str], str] = str
    ) -> None:
        self._redact, self._own_headers = redact, headers
        self._idle: list[tuple[pycurl.Curl, object]] = []
        """Each handle with the method, address and headers that it is set to."""
        self._transfers = Transfers()
        # pycurl refuses a text that is not ASCII, so addresses and paths are given as bytes.
        self._options = {
            pycurl.PROTOCOLS: pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS,
            pycurl.HTTP_VERSION: pycurl.CURL_HTTP_VERSION_1_1,
            pycurl.PATH_AS_IS: True,
            pycurl.NOSIGNAL: True,
            pycurl.MAXAGE_CONN: _IDLE_SECONDS,
            # Empty texts keep libcurl from reading the environment by rules of its own.
            pycurl.PROXY: os.fsencode(proxy or ""),
            pycurl.NOPROXY: "",
            **(_trusted_certificates() if url.scheme == "https" or proxy else {}),
        }

    async def close(self) -> None:
        self._transfers.close()

    async def fetch(
        self, method: str, url: URL, headers: Mapping[str, str] | None = None, body: bytes | None = None
    ) -> Response:
        """The whole answer, or a Fault."""
        await self._transfer(response := Response(method, url), headers, body)
        return response

    @asynccontextmanager
    async def stream(
        self, method: str, url: URL, headers: Mapping[str, str] | None = None, body: bytes | None = None
    ) -> AsyncIterator[BodyReader]:
        """The answer, once its body has begun. Leaving the block before its end hangs up."""
        response, changed = Response(method, url), asyncio.Event()
        response.on_chunk = changed.set
        transfer = asyncio.create_task(self._transfer(response, headers, body))
        transfer.add_done_callback(lambda _: changed.set())
        try:
            await (reader := BodyReader(response, transfer, changed)).wait()
            yield reader
        finally:
            if not transfer.cancel() and not transfer.cancelled():
                transfer.exception()  # A fault after the part that was wanted is none.

    async def _transfer(self, response: Response, headers: Mapping[str, str] | None, body: bytes | None) -> None:
        curl, set_to = self._idle.pop() if self._idle else (self._new_handle(), None)
        method, lines = response.method, self._header_lines(headers) if headers else self._own_lines
        if (request := (method, response.url, lines)) != set_to:
            curl.setopt(pycurl.CUSTOMREQUEST, method)
            curl.setopt(pycurl.URL, str(response.url).encode(errors="surrogateescape"))
            curl.setopt(pycurl.HTTPHEADER, lines)
        if body is None and method not in ("POST", "PUT", "PATCH"):
            curl.setopt(pycurl.NOBODY if method == "HEAD" else pycurl.HTTPGET, True)
        else:
            curl.setopt(pycurl.POSTFIELDS, body or b"")
        curl.setopt(pycurl.PREREQFUNCTION, response.may_send)
        curl.setopt(pycurl.HEADERFUNCTION, response.head.append)
        curl.setopt(pycurl.WRITEFUNCTION, response.take)
        try:
            await self._transfers.perform(curl)
        except pycurl.error as error:
            raise self._fault(response, curl, *error.args) from None
        if response.unpacker and not response.unpacker.eof:
            raise self._fault(response, curl, pycurl.E_WRITE_ERROR, "")
        if method != "HEAD":  # That leaves the handle set to read no body.
            self._idle.append((curl, request))

    def _new_handle(self) -> pycurl.Curl:
        curl = pycurl.Curl()
        for option, value in self._options.items():
            curl.setopt(option, value)
        return curl

    @cached_property
    def _own_lines(self) -> list[bytes]:
        return self._header_lines({})

    def _header_lines(self, headers: Mapping[str, str]) -> list[bytes]:
        fields = CIMultiDict(self._own_headers)
        fields.update(headers)
        lines = [line for name, line in _DEFAULT_HEADERS.items() if name not in fields]
        for name, value in fields.items():
            if _LINE_BREAK.search(name + value):
                raise Fault(Cause.BAD_REQUEST, f"the header {name!r} has a line break in it", sent=False)
            lines.append((f"{name}: {value}" if value.strip() else f"{name};").encode(errors="surrogateescape"))
        return lines

    def _fault(self, response: Response, curl: pycurl.Curl, code: int, message: str) -> Fault:
        if response.size > MAX_REPLY_BYTES:
            return Fault(Cause.BAD_REQUEST, f"the reply is larger than the limit of {MAX_REPLY_BYTES // 1024**2} MB")
        if code == pycurl.E_COULDNT_RESOLVE_HOST:
            message = "no host of that name was found"
        elif code in (pycurl.E_GOT_NOTHING, pycurl.E_ABORTED_BY_CALLBACK):
            message = "the server hung up"
        elif code == pycurl.E_WRITE_ERROR:
            message = "the compressed reply is damaged"
        elif message.startswith("Unsupported proxy"):  # It goes on to quote the address, with any password.
            message = "the proxy's address is not valid. Percent-encode any user name and password in it"
        elif code == pycurl.E_COULDNT_CONNECT and curl.getinfo(pycurl.OS_ERRNO) == errno.ECONNREFUSED:
            message = "nothing is listening there, so the connection was refused"
        detail = f"no answer from {response.url.origin()}: {self._redact(message)}"
        return Fault(Cause.UNREACHABLE, detail, sent=response.was_sent)


def _trusted_certificates() -> dict[int, bytes | None]:
    """Those that Python trusts, with SSL_CERT_FILE and SSL_CERT_DIR. Where it names none, libcurl asks the system."""
    paths = ssl.get_default_verify_paths()
    is_chosen = paths.openssl_cafile_env in os.environ or paths.openssl_capath_env in os.environ
    # The system's file and folder hold the same. Given only a file, libcurl reads it once, and not for each connection.
    folder = paths.capath if is_chosen or not paths.cafile else None
    if not (paths.cafile or folder):
        return {}
    cafile, capath = (os.fsencode(path) if path else None for path in (paths.cafile, folder))
    return {pycurl.CAINFO: cafile, pycurl.PROXY_CAINFO: cafile, pycurl.CAPATH: capath, pycurl.PROXY_CAPATH: capath}
