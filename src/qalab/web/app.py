"""Puts the app together, and serves it."""

from __future__ import annotations

import asyncio
import gc
import secrets
import socket
from collections.abc import Callable
from importlib.metadata import version
from threading import Thread
from typing import Any

import uvicorn
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException as RoutingError
from starlette.types import ASGIApp, Receive, Scope, Send

from qalab.core.errors import ConfigError, StoreError
from qalab.runtime.http import is_loopback
from qalab.store.database import Store
from qalab.web import api, comparing, lists, probing, review, runs
from qalab.web.forms import explain
from qalab.web.guard import Guard, refusal
from qalab.web.jobs import Busy, Setup
from qalab.web.site import Site

MIN_TOKEN = 16


def create_app(site: Site, token: str | None, password: str) -> FastAPI:
    # The stock pages of documentation load from a CDN.
    app = FastAPI(title="qalab", version=version("qalab"), docs_url=None, redoc_url=None)
    app.state.site = site
    app.include_router(api.router)
    for pages in (probing, runs, review, comparing, lists):
        app.include_router(pages.router, include_in_schema=False)
    app.mount("/static", StaticFiles(packages=[("qalab.web", "static")]))
    app.mount("/drawing", StaticFiles(packages=[("qalab.reports", "static")]))
    app.add_middleware(Guard, token=token, password=password)
    app.add_middleware(_head_as_get)
    app.openapi()["components"]["schemas"].update(api.SCHEMAS)

    def refuse(request: Request, error: Exception) -> Response:
        found = _as_http(error)
        return refusal(request, HTTPException(found.status_code, site.redactor.text(found.detail), found.headers))

    for kind in (RoutingError, RequestValidationError, ConfigError, Busy, StoreError, Exception):
        app.add_exception_handler(kind, refuse)
    return app


def _head_as_get(app: ASGIApp) -> ASGIApp:
    """FastAPI's routes refuse HEAD. The server still sees it, in its own scope, and sends no body."""

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        await app({**scope, "method": "GET"} if scope.get("method") == "HEAD" else scope, receive, send)

    return answer


def _as_http(error: Exception) -> RoutingError:
    match error:
        case RoutingError():
            return error
        case RequestValidationError():
            return HTTPException(422, explain(error.errors()))
        case ConfigError():
            return HTTPException(422, error.problem)
        case Busy():
            return HTTPException(429, str(error), {"Retry-After": "5"})
        case StoreError():
            return HTTPException(503, str(error))
    return HTTPException(500, f"qalab itself broke: {type(error).__name__}. The server's log has the details")


class Server(uvicorn.Server):
    def __init__(self, site: Site, token: str | None = None, **config: Any) -> None:
        self._site, self.password = site, secrets.token_urlsafe(MIN_TOKEN)
        app = create_app(site, token, self.password)
        config["proxy_headers"] = bool(token)  # Without a token the caller's address decides, and no header may set it.
        super().__init__(uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=5, **config))

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """The jobs end first, so that they are stored as interrupted and their callers get an answer."""
        await asyncio.to_thread(self._site.jobs.stop)
        await super().shutdown(sockets)


def _prepare(site: Site) -> None:
    site.read_ahead()
    # What is loaded by now lasts, and the collector would go through all of it during the first large request.
    gc.collect()
    gc.freeze()


def serve(setup: Setup, host: str, port: int, token: str | None, tell: Callable[[str], None]) -> None:
    if token is None and not is_loopback(host):
        raise ConfigError(f"--host {host} reaches beyond this machine, so it needs --token or QALAB_SERVE_TOKEN")
    if token is not None and len(token) < MIN_TOKEN:
        raise ConfigError(f"the token must have {MIN_TOKEN} characters or more")
    site, host = Site(setup), host.strip("[]")
    try:
        Store(site.home).close()
    except StoreError as error:
        raise ConfigError(f"{error}. QALAB_HOME names another folder for it") from None
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise ConfigError(f"cannot listen on {host}:{port}: {error.strerror}. Choose another --port") from None
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        tell(f"Serving {address} with {site.models['model']}. Ctrl-C stops it.")
        server = Server(site, token)
        if token is None:
            tell(f"It is private to you. If it asks for a password, give this one, with any name: {server.password}")
        Thread(target=_prepare, args=(site,), daemon=True).start()
        server.run([listener])
