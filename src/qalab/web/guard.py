"""Decides who may ask, and what the browser may do with the answer, before any route is reached."""

from __future__ import annotations

import re
import secrets
from base64 import b64decode
from contextlib import suppress

from fastapi import HTTPException, Request, Response
from fastapi.responses import JSONResponse
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from qalab.reports.console import printable
from qalab.runtime.http import is_loopback
from qalab.web.peers import is_owner
from qalab.web.site import page

MAX_BODY = 1024**2
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-cache, private",
}
_OF_THE_SIGN_IN_PAGE = {
    "/static/icon.svg",
    "/static/app.css",
    "/static/app.js",
    "/drawing/report.css",
    "/drawing/controls.js",
}
"""The package's own files, which hold nothing of the user's."""
_TOO_LARGE = f"the body is larger than the limit of {MAX_BODY // 1024**2} MB"


def refusal(request: Request, error: HTTPException) -> Response:
    """JSON for the API, and a page elsewhere."""
    status, problem = error.status_code, printable(error.detail)
    if request.scope["path"].startswith(("/api/", "/openapi")):
        response: Response = JSONResponse({"detail": problem}, status)
    else:
        response = page("problem", status, status=status, problem=problem)
    response.headers.update(HEADERS | dict(error.headers or {}))
    return response


class Guard:
    """With no `token`, only loopback's own names are served, so that no other site's name can be rebound to it.

    Then the store's owner is admitted, and any other user of the machine only with the `password`.
    """

    def __init__(self, app: ASGIApp, token: str | None, password: str) -> None:
        self._app, self._token, self._password = app, token, password

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request, size = Request(scope), 0

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            if (size := size + len(message.get("body", b""))) > MAX_BODY:
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        try:
            self._admit(request)
        except HTTPException as error:
            return await refusal(request, error)(scope, receive, send)
        return await self._app(scope, counted, marked)

    def _admit(self, request: Request) -> None:
        headers = request.headers
        host = headers.get("host", "").lower()
        if not self._token and not is_loopback(re.sub(r":\d+$", "", host)):
            raise HTTPException(400, "the Host header must name loopback. To use another name, set QALAB_SERVE_TOKEN")
        is_foreign = headers.get("origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}")
        is_forged = request.method != "GET" and headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if is_foreign or is_forged:
            raise HTTPException(403, "requests from another site's pages are refused")
        has_token = secrets.compare_digest(_offered(request), (self._token or self._password).encode())
        is_admitted = has_token or request.scope["path"] in _OF_THE_SIGN_IN_PAGE
        if not is_admitted and (self._token or not is_owner(request.scope.get("client"), request.scope.get("server"))):
            problem = "this server needs its token: as the password in a browser, or as Authorization: Bearer TOKEN"
            raise HTTPException(401, problem, {"WWW-Authenticate": 'Basic realm="qalab", charset="UTF-8"'})
        if int(headers.get("content-length", 0)) > MAX_BODY:
            raise HTTPException(413, _TOO_LARGE)


def _offered(request: Request) -> bytes:
    scheme, _, value = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return b64decode(value).partition(b":")[2]
    return value.encode("latin-1") if scheme.lower() == "bearer" else b""
