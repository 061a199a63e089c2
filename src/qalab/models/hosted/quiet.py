"""Hides the libraries' warnings, which speak of settings that users cannot reach and may quote a key."""

from __future__ import annotations

import warnings
from contextlib import suppress

from qalab.runtime.context import Runtime

_LIBRARIES = r"(pydantic_ai|openai|anthropic|groq|google\.genai|google\.auth|boto3|botocore)\b"


def hide_warnings(runtime: Runtime) -> None:
    """Until the run ends. `catch_warnings` would not do: around an `await` it restores the filters out of order."""
    for message, module in [("", _LIBRARIES), ("Pydantic serializer warnings", "pydantic")]:
        warnings.filterwarnings("ignore", message, module=module)
        runtime.resources.callback(_remove_filter, warnings.filters[0])


def _remove_filter(entry: object) -> None:
    with suppress(ValueError):  # Another model's closing came first.
        warnings.filters.remove(entry)  # type: ignore[attr-defined]
