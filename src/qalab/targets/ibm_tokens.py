"""Trades an IBM API key for bearer tokens."""

from __future__ import annotations

import asyncio
import dataclasses
from collections.abc import Mapping
from time import monotonic
from urllib.parse import urlencode

from yarl import URL

from qalab.core.codec import encode
from qalab.core.errors import Cause, Fault
from qalab.core.json_data import as_json, dig
from qalab.runtime.context import Runtime
from qalab.runtime.http import Http
from qalab.runtime.http_faults import status_fault

# Tokens come from IBM Cloud's IAM, or from MCSP where Orchestrate runs on AWS or Azure.
IAM = URL("https://iam.cloud.ibm.com/identity/token")
MCSP_1 = URL("https://iam.platform.saas.ibm.com/siusermgr/api/1.0/apikeys/token")
MCSP_2 = URL("https://account-iam.platform.saas.ibm.com/api/2.0/apikeys/token")
_MCSP_2_ON_AZURE = MCSP_2.with_host("account-iam.azure.westus3.platform.saas.ibm.com")
_MCSP_1_KEY, _MCSP_2_KEY = "azE6", "azI6"  # "k1:" and "k2:" in base64.
_GRANT = "urn:ibm:params:oauth:grant-type:apikey"
_USED_SHARE = 0.8  # Of a token's life, after which a new one is fetched.
_USUAL_LIFE = 3600


def token_service(instance: URL, api_key: str) -> URL:
    """Where a key is traded, by the signs that IBM's own client goes by."""
    host = instance.host or ""
    if host.endswith(".cloud.ibm.com"):
        return IAM
    if api_key.startswith(_MCSP_2_KEY):
        return _MCSP_2_ON_AZURE if "germanywestcentral" in host else MCSP_2
    return MCSP_1 if api_key.startswith(_MCSP_1_KEY) or host.endswith(".ibm.com") else IAM


class TradedTokens:
    """Trades an API key for a token, and again before that runs out."""

    def __init__(self, api_key: str, url: URL, headers: Mapping[str, str], runtime: Runtime) -> None:
        self._api_key, self._url, self._redactor = api_key, url, runtime.redactor
        self._http = Http(url, {"Accept": "application/json", **headers}, runtime)
        self._token, self._stale_at = "", 0.0
        self._trading = asyncio.Lock()

    async def token(self) -> str:
        """A token that is good now and already redacted, or a Fault."""
        async with self._trading:
            if not self._token or monotonic() >= self._stale_at:
                await self._trade()
            return self._token

    def _request(self) -> tuple[dict[str, str], bytes]:
        if not self._url.path.endswith("/apikeys/token"):
            form = urlencode({"grant_type": _GRANT, "apikey": self._api_key})
            return {"Content-Type": "application/x-www-form-urlencoded"}, form.encode()
        headers = {"X-API-Key": self._api_key} if "/api/2.0/" in self._url.path else {}
        return {"Content-Type": "application/json", **headers}, encode({"apikey": self._api_key}).encode()

    async def _trade(self) -> None:
        asked_at = monotonic()
        response = await self._http.fetch("POST", self._url, *self._request())
        body = response.body
        if response.status != 200:
            fault = status_fault(response.status, self._http.shown(body), response.headers)
            # IAM answers 400 to a key that it does not know.
            raise dataclasses.replace(fault, cause=Cause.BAD_KEY) if response.status == 400 else fault
        granted = as_json(body)
        token, life = dig(granted, "access_token") or dig(granted, "token"), dig(granted, "expires_in")
        if not isinstance(token, str) or not token or not token.isprintable():
            raise Fault(Cause.MALFORMED_REPLY, "the token service's reply has no token")
        self._redactor.add(token)
        self._token = token
        self._stale_at = asked_at + _USED_SHARE * (life if isinstance(life, int | float) else _USUAL_LIFE)
