"""Tells an agent's own crash from a fault of its provider that it merely passed on."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from qalab.core.errors import Cause, Fault
from qalab.runtime.http_faults import MAX_DETAIL, status_fault
from qalab.runtime.redaction import Redactor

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
_STATUS_OF = {"rate_limit_error": 429, "rate_limit_exceeded": 429, "overloaded_error": 529}
_REFUSED_KEY = {"AuthenticationError", "PermissionDeniedError", "Unauthenticated", "NoCredentialsError"}
_BAD_KEY_WORDS = re.compile(r"API_KEY_INVALID|invalid_api_key|invalid x-api-key")
# How OpenAI's and Anthropic's libraries, pydantic-ai and Google's say that they have no key, whatever class they raise.
_NO_KEY_WORDS = re.compile(
    r"Missing credentials\. Please pass an `api|Could not resolve authentication method"
    r"|Set the `\w+_API_KEY` environment variable or pass it|No API key was provided\. Please pass"
)
_NO_CREDIT_WORDS = re.compile(r"insufficient_quota|credit balance is too low")

# A text names one class and none of its bases.
_BASE_CLASS = {
    **dict.fromkeys(("ConnectionRefusedError", "ConnectionResetError", "ConnectionAbortedError"), "ConnectionError"),
    **dict.fromkeys(("ConnectError", "ClientConnectorError"), "NetworkError"),
    **dict.fromkeys(("ReadTimeout", "ConnectTimeout", "APIConnectionTimeoutError"), "TimeoutError"),
    "ModelHTTPError": "ModelAPIError",
}
_CLASS_IN_TEXT = re.compile(r"(?<![\w.])((?:\w+\.)*)(\w*(?:Error|Exception|\wTimeout)|gaierror|(?<=\.)[A-Z]\w+(?=:))\b")
# How OpenAI's, Anthropic's and Groq's libraries, pydantic-ai, and Google's word a status.
_STATUS_IN_TEXT = re.compile(r"Error code: (\d{3}) - |status_code: (\d{3}), model_name|\b(\d{3}) [A-Z_]{8,}\. \{")
_TRACEBACK = "Traceback (most recent call last):"
_RAISED_FROM = "The above exception was the direct cause of the following exception:"
_LONGEST_TEXT = 64 * 1024


def cause_of(error: BaseException) -> Cause:
    """Classes are matched by name, so that no vendor's library need be installed or imported."""
    for link in _chain(error):
        classes = type(link).__mro__
        from_provider = any(f"{c.__module__}.".startswith(_PROVIDER_PACKAGES) for c in classes)
        if cause := _cause([c.__name__ for c in classes], from_provider, _status(link), str(link)):
            return cause
    return Cause.CRASH


def cause_in(report: str) -> Cause:
    """The same for an agent in another process, from its traceback or its error's message."""
    for message in _raised(report[-_LONGEST_TEXT:]):
        named = _CLASS_IN_TEXT.findall(message)
        status = _STATUS_IN_TEXT.search(message)
        from_provider = bool(status) or any(module.startswith(_PROVIDER_PACKAGES) for module, _ in named)
        names = [_BASE_CLASS.get(name, name) for _, name in named]
        if cause := _cause(names, from_provider, _number(status), message):
            return cause
    return Cause.CRASH


def failure(what: str, report: Any, redactor: Redactor) -> Fault:
    """The fault of an agent that says it failed. `report` is text, or JSON that holds some."""
    text = redactor.text("\n".join(_texts(report)))
    gist = " ".join((_raised(text)[0] if _TRACEBACK in text else text).split())
    half = MAX_DETAIL // 2
    gist = gist if len(gist) <= MAX_DETAIL else f"{gist[:half]} … {gist[-half:]}"
    return Fault(_cause_of_relayed(report, text) or cause_in(text), f"{what}: {gist}" if gist else what)


def _cause_of_relayed(report: Any, text: str) -> Cause | None:
    """A provider's own error object, passed on as it came."""
    error = report.get("error") if isinstance(report, dict) else None
    labels = [str(error.get(key)) for key in ("code", "status", "type")] if isinstance(error, dict) else []
    statuses = (int(label) if re.fullmatch(r"[0-9]{3}", label) else _STATUS_OF.get(label) for label in labels)
    status = next(filter(None, statuses), None)
    return _cause([], False, status, text) if status else None


def _cause(names: list[str], from_provider: bool, status: int, message: str) -> Cause | None:
    from_provider = from_provider or "ModelAPIError" in names
    cause = _BY_STATUS.get(status) or next((_BY_CLASS_NAME[name] for name in names if name in _BY_CLASS_NAME), None)
    if cause is Cause.RATE_LIMITED:
        return status_fault(429, message, {}).cause
    if _NO_CREDIT_WORDS.search(message) or (from_provider and status == 402):
        return Cause.QUOTA_SPENT
    if _NO_KEY_WORDS.search(message):
        return Cause.BAD_KEY
    if from_provider and (status in (401, 403) or _REFUSED_KEY.intersection(names) or _BAD_KEY_WORDS.search(message)):
        return Cause.BAD_KEY
    return cause or (Cause.PROVIDER_ERROR if from_provider else None)


def _raised(report: str) -> list[str]:
    """The last traceback's exception and those it was raised from, without the source lines and the earlier log."""
    if _TRACEBACK not in report:
        return [report]
    messages: list[str] = []
    for block in reversed(report.split(_TRACEBACK)[1:]):
        if messages and _RAISED_FROM not in block:
            break
        lines = (re.sub(r"^ +\| ", "", line) for line in block.splitlines())  # An exception group is drawn in a box.
        messages.append("\n".join(line for line in lines if line and not line[0].isspace()))
    return messages


def _texts(report: Any) -> list[str]:
    found, pending = [], [report]
    while pending:
        value = pending.pop()
        if isinstance(value, dict | list):
            pending += reversed(value.values() if isinstance(value, dict) else value)
        elif value is not None:
            found.append(str(value))
    return found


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
    worded = _STATUS_IN_TEXT.search(str(error))
    return next((value for value in values if isinstance(value, int)), _number(worded))


def _number(status: re.Match[str] | None) -> int:
    return int("".join(status.groups(""))) if status else 0
