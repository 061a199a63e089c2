"""What an exception from pydantic-ai or a vendor's SDK means."""

from __future__ import annotations

from google.auth import exceptions as google_auth
from pydantic_ai import exceptions as errors

from qalab.core.codec import as_text
from qalab.core.errors import Cause, Fault
from qalab.runtime.http_faults import MAX_DETAIL, provider_fault
from qalab.runtime.redaction import Redactor

_POLICY_CODES = ("invalid_prompt", "bio_policy", "cyber_policy", "misalignment_policy_violation")
"""OpenAI's, for a prompt that it will not pass to the model."""
_CAUSES: tuple[tuple[type[Exception] | tuple[type[Exception], ...], Cause], ...] = (
    (errors.ModelQuotaExceededError, Cause.QUOTA_SPENT),
    (errors.ModelRateLimitError, Cause.RATE_LIMITED),
    (errors.ModelEmptyResponseError, Cause.EMPTY_REPLY),
    ((errors.ModelConnectionError, google_auth.TransportError), Cause.UNREACHABLE),
    ((errors.ModelAuthenticationError, google_auth.GoogleAuthError), Cause.BAD_KEY),
    ((errors.ModelRequestRejectedError, errors.UserError), Cause.BAD_REQUEST),
    (errors.ModelAPIError, Cause.PROVIDER_ERROR),
)
"""The first that fits is taken."""


def fault_of(error: Exception, redactor: Redactor) -> Fault:
    if isinstance(error, Fault):
        return Fault(error.cause, redactor.text(error.detail))
    cause = next((cause for types, cause in _CAUSES if isinstance(error, types)), None)
    if cause is None or _is_unreadable(error):
        # The error's own text may quote a shortened body, and half a key cannot be redacted.
        return Fault(Cause.MALFORMED_REPLY, f"the reply is not in the vendor's format ({type(error).__name__})")
    if isinstance(error, errors.ModelHTTPError):
        fault = provider_fault(error.status_code, redactor.text(as_text(error.body or "")), {})
        fault.retry_after = error.retry_after or fault.retry_after
        # Anthropic's spent credit is a 400, and Groq's lack of capacity a 498.
        if cause is Cause.QUOTA_SPENT or isinstance(error, errors.ModelUnavailableError):
            fault.cause = cause
    else:
        fault = Fault(cause, redactor.text(str(error))[:MAX_DETAIL])
    if isinstance(error, errors.ModelAPIError) and error.provider_error_code in _POLICY_CODES:
        fault.cause = Cause.BLOCKED
    return fault


def _is_unreadable(error: Exception) -> bool:
    """A body that is not JSON gets pydantic-ai's plainest error, with no code from the provider."""
    plain = type(error) is errors.ModelAPIError and not error.provider_error_code
    return plain or isinstance(error, errors.ModelInvalidResponseError)
