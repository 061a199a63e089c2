"""Tells an agent's own crash from a fault of its provider that it merely passed on."""

from __future__ import annotations

from collections.abc import Iterator

from qalab.core.errors import Cause

_PROVIDER_PACKAGES = (
    "anthropic.",
    "botocore.",
    "cohere.",
    "google.api_core.",
    "google.genai.",
    "groq.",
    "litellm.",
    "mistralai.",
    "ollama.",
    "openai.",
)
_BY_CLASS_NAME = {
    "RateLimitError": Cause.RATE_LIMITED,
    "ModelRateLimitError": Cause.RATE_LIMITED,
    "APITimeoutError": Cause.TIMEOUT,
    "TimeoutError": Cause.TIMEOUT,
    "TimeoutException": Cause.TIMEOUT,
    "Timeout": Cause.TIMEOUT,
    "APIConnectionError": Cause.UNREACHABLE,
    "ConnectionError": Cause.UNREACHABLE,
    "ClientConnectionError": Cause.UNREACHABLE,
    "NetworkError": Cause.UNREACHABLE,
    "gaierror": Cause.UNREACHABLE,
    "ModelAPIError": Cause.PROVIDER_ERROR,
}
_BY_STATUS = {429: Cause.RATE_LIMITED} | dict.fromkeys((502, 503, 504, 529), Cause.PROVIDER_ERROR)


def cause_of(error: BaseException) -> Cause:
    """Classes are matched by name, so that no vendor's library need be installed or imported."""
    for link in _chain(error):
        if cause := _BY_STATUS.get(_status(link)):
            return cause
        classes = type(link).__mro__
        if cause := next((_BY_CLASS_NAME[c.__name__] for c in classes if c.__name__ in _BY_CLASS_NAME), None):
            return cause
        if any(f"{c.__module__}.".startswith(_PROVIDER_PACKAGES) for c in classes):
            return Cause.PROVIDER_ERROR
    return Cause.CRASH


def _chain(error: BaseException) -> Iterator[BaseException]:
    """The error and those it was raised from. A bug in an `except` block is the agent's own."""
    pending, seen = [error], set()
    while pending:
        link = pending.pop()
        if id(link) not in seen:
            seen.add(id(link))
            yield link
            pending += link.exceptions if isinstance(link, BaseExceptionGroup) else ()
            # urllib keeps the socket's error in `reason`.
            pending += [e for e in (link.__cause__, getattr(link, "reason", None)) if isinstance(e, BaseException)]


def _status(error: BaseException) -> int:
    holders = (error, getattr(error, "response", None))
    values = (getattr(holder, name, None) for holder in holders for name in ("status_code", "status"))
    return next((value for value in values if isinstance(value, int)), 0)
