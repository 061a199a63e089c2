"""Where watsonx Orchestrate's bearer token comes from. Each way of hosting it has its own token service."""

from __future__ import annotations

import asyncio
from dataclasses import replace
from time import monotonic
from typing import Protocol

from msgspec import Struct

from qalab.core.errors import Cause, Fault
from qalab.core.json_data import as_json, dig
from qalab.runtime.context import Runtime
from qalab.runtime.http import Http, read_bounded
from qalab.runtime.http_faults import status_fault
from qalab.targets.addresses import Address

IAM_URL = "https://iam.cloud.ibm.com/identity/token"
_GRANT = "urn:ibm:params:oauth:grant-type:apikey"
_USED_SHARE = 0.8  # Of a token's life, after which a new one is fetched.
_USUAL_LIFE = 3600


class TokenSource(Protocol):
    async def token(self) -> str:
        """A token that is good now and already redacted, or a Fault."""


class GivenToken(Struct, frozen=True):
    value: str

    async def token(self) -> str:
        return self.value


class IamTokens:
    """Trades an IBM Cloud API key for a token, and again before that runs out."""

    def __init__(self, api_key: str, address: Address, runtime: Runtime) -> None:
        self._api_key, self._url, self._redactor = api_key, address.url, runtime.redactor
        self._http = Http(address.url, {"Accept": "application/json", **address.headers}, runtime)
        self._token, self._stale_at = "", 0.0
        self._trading = asyncio.Lock()

    async def token(self) -> str:
        async with self._trading:
            if not self._token or monotonic() >= self._stale_at:
                await self._trade()
            return self._token

    async def _trade(self) -> None:
        asked_at, form = monotonic(), {"grant_type": _GRANT, "apikey": self._api_key}
        async with self._http.request("POST", self._url, data=form) as response:
            body = await read_bounded(response)
        if response.status != 200:
            fault = status_fault(response.status, self._http.shown(body), response.headers)
            # IAM answers 400 to a key that it does not know.
            raise replace(fault, cause=Cause.BAD_KEY) if response.status == 400 else fault
        granted = as_json(body)
        token, life = dig(granted, "access_token"), dig(granted, "expires_in")
        if not isinstance(token, str) or not token or not token.isprintable():
            raise Fault(Cause.MALFORMED_REPLY, "the token service's reply has no access_token")
        self._redactor.add(token)
        self._token = token
        self._stale_at = asked_at + _USED_SHARE * (life if isinstance(life, int | float) else _USUAL_LIFE)
