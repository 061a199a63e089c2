"""A model's server that is called with plain JSON, and no vendor's SDK."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from yarl import URL

from qalab.core.codec import encode, parse
from qalab.core.errors import Cause, Fault
from qalab.core.json_data import as_json, dig
from qalab.core.protocols import Model
from qalab.models.faults import provider_fault
from qalab.models.keys import headers_of_host
from qalab.models.managed import Managed
from qalab.models.prices import Meter
from qalab.runtime.calls import Caller
from qalab.runtime.context import Runtime
from qalab.runtime.http import Http, host_of

T = TypeVar("T")


class Server:
    """`model` is the name that it knows the model by. The user's own headers for the host go over `headers`."""

    def __init__(self, model: str, url: URL, headers: Mapping[str, str], meter: Meter, runtime: Runtime) -> None:
        self.model, self.url, self.meter, self.runtime = model, url, meter, runtime
        self._http = Http(
            url, {"Content-Type": "application/json", **headers, **headers_of_host(url, runtime)}, runtime
        )

    def managed(self, client: Model) -> Model:
        caller = Caller(self.runtime, self.model, host_of(self.url), resend=True)
        return Managed(client, caller, self.meter, retry_cut_off=self.runtime.retries > 0)

    async def get(self, url: URL) -> Any:
        """None where there is no such route, or no JSON."""
        response = await self._http.fetch("GET", url)
        body = response.body
        if response.status == 429 or response.status in range(502, 505):
            raise provider_fault(response.status, self._http.shown(body), response.headers)
        return as_json(body) if response.status == 200 else None

    async def post(self, url: URL, request: Any, read: Callable[[Any], T]) -> T:
        """One attempt, with no deadline. `read` is given the reply's JSON, unless that reports an error."""
        response = await self._http.fetch("POST", url, body=encode(request).encode())
        body = response.body
        if response.status != 200:
            raise provider_fault(response.status, self._http.shown(body), response.headers)
        try:
            document = parse(body)
            # OpenRouter has sent its status before the model begins, so a later error comes under 200.
            if b"error" in body and (error := dig(document, "error") or dig(document, "choices", 0, "error")):
                code, shown = str(dig(error, "code")), self._http.shown(encode({"error": error}).encode())
                raise provider_fault(_status_of(code), shown, response.headers)
            return read(document)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            start = self._http.shown(body)[:120]
            raise Fault(Cause.MALFORMED_REPLY, f"the reply is not a chat completion: {start!r}") from None


def _status_of(code: str) -> int:
    if code.isdecimal() and int(code) in range(400, 600):
        return int(code)
    return {"content_filter": 400, "rate_limit_exceeded": 429, "insufficient_quota": 429}.get(code, 502)
