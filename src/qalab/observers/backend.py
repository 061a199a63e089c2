"""What the clients of trace servers share: their address, credentials, and calls."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from time import monotonic
from typing import Any, Literal, Self

from pydantic import Field, model_validator
from yarl import URL

from qalab.config.forms import Filled
from qalab.core.errors import Cause, ConfigError, Fault
from qalab.core.json_data import as_json
from qalab.observers.base import ObserverConfig
from qalab.runtime.budget import Budget
from qalab.runtime.calls import Caller
from qalab.runtime.context import Runtime
from qalab.runtime.http import Http, host_of, is_loopback, listed_headers
from qalab.runtime.http_faults import status_fault
from qalab.targets.addresses import Headers, Url, open_address, parse_url
from qalab.traces.formats import read_spans
from qalab.traces.span import Span

TRACES_AT_ONCE = 8
"""From a server that gives a window of time only trace by trace."""


class BackendConfig(ObserverConfig):
    url: Url
    host_policy: Literal["https_only", "insecure_loopback_only"] | None = Field(
        None, description="Allow only https addresses, or only http on this machine."
    )
    headers: Headers = Field({}, description="${NAME} reads the environment.")
    headers_env: Filled | None = Field(None, description="A variable that holds headers as name=value,name=value.")

    @model_validator(mode="after")
    def _typed_url_is_allowed(self) -> Self:
        if "${" not in self.url:
            self._allow(parse_url(self.url))
        return self

    def _allow(self, url: URL) -> None:
        if self.host_policy == "https_only" and url.scheme != "https":
            raise ConfigError("host_policy is https_only. For http on this machine, choose insecure_loopback_only")
        if self.host_policy == "insecure_loopback_only" and not (url.scheme == "http" and is_loopback(url.host)):
            raise ConfigError("host_policy is insecure_loopback_only, which allows only http on this machine")

    def connect(self, name: str, runtime: Runtime, authorization: str | None = None) -> Backend:
        """The user's own headers go over `authorization`."""
        headers = {"Authorization": authorization} if authorization else {}
        headers |= {key.title(): value for key, value in (self._listed_headers(runtime) | self.headers).items()}
        address = open_address(self.url, headers, runtime)
        self._allow(address.url)
        return Backend(name, address.url, address.headers, runtime)

    def _listed_headers(self, runtime: Runtime) -> dict[str, str]:
        return listed_headers(secret(self.headers_env, runtime), self.headers_env) if self.headers_env else {}


def secret(variable: str, runtime: Runtime) -> str:
    if (value := runtime.settings.get(variable)) is None:
        raise ConfigError(f"reading traces needs {variable}, which is not set. Set it in the environment or in .env")
    runtime.redactor.add(value)
    return value


class Backend:
    def __init__(self, name: str, url: URL, headers: Mapping[str, str], runtime: Runtime) -> None:
        self._name, self._url, self._http = name, url, Http(url, {"Accept": "application/json", **headers}, runtime)
        # A look at a trace is no call to a model or an agent, so it is outside the run's budget.
        self._caller = Caller(dataclasses.replace(runtime, budget=Budget()), name, host_of(url), resend=True)
        self._refused_for = 0.0
        self._refused_since: float | None = None

    def seconds_refused(self) -> float:
        return self._refused_for + (0 if self._refused_since is None else monotonic() - self._refused_since)

    async def listing(self, path: str, **query: str | int | None) -> dict[str, Any]:
        """From a route that is there even when it has nothing to list."""
        if (document := await self.get(path, **query)) is None:
            problem = f"{self._url.joinpath(path, encoded=True).path} gave HTTP 404. Is this the address of its API?"
            raise Fault(Cause.BAD_REQUEST, f"{self._name}: {problem}")
        return document

    async def get(self, path: str, **query: str | int | None) -> dict[str, Any] | None:
        """None for a 404. `path` is percent-encoded already."""
        asked = {name: value for name, value in query.items() if value is not None}
        url = self._url.joinpath(path, encoded=True).with_query({**self._url.query, **asked})
        try:
            return (await self._caller.call(lambda: self._once(url), lambda _: None))[0]
        except Fault as fault:
            self._refused_for, self._refused_since = self.seconds_refused(), None
            raise Fault(fault.cause, f"{self._name}: {fault.detail}") from None

    async def _once(self, url: URL) -> dict[str, Any] | None:
        response = await self._http.fetch("GET", url)
        body = response.body
        self._refused_for = self.seconds_refused()
        self._refused_since = monotonic() if response.status == 429 else None
        if response.status == 404:
            return None
        if response.status != 200:
            raise status_fault(response.status, self._http.shown(body), response.headers)
        if not isinstance(document := as_json(body), dict):  # Servers with a UI answer any unknown path with a page.
            raise Fault(Cause.BAD_REQUEST, f"{url.path} gave no JSON. Is this the address of its API?")
        return document

    def spans(self, document: Any) -> list[Span]:
        try:
            return read_spans(document)
        except ValueError as error:
            raise Fault(Cause.MALFORMED_REPLY, f"{self._name}: {error}") from None
