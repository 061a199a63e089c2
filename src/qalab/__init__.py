"""qalab tells a team where their AI agent breaks.

The names below are the public Python API. They load on first use, so that importing the package does nothing.

PYTEST_DONT_REWRITE: pytest would otherwise warn when it starts in a process that has imported qalab.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from qalab.api import (
        ConfigError,
        Inconclusive,
        Result,
        aimprove,
        aprobe,
        arun,
        arun_all,
        ascan,
        assert_passes,
        improve,
        probe,
        run,
        run_all,
        scan,
    )

__all__ = [
    "ConfigError",
    "Inconclusive",
    "Result",
    "aimprove",
    "aprobe",
    "arun",
    "arun_all",
    "ascan",
    "assert_passes",
    "improve",
    "probe",
    "run",
    "run_all",
    "scan",
]


def __getattr__(name: str) -> object:
    if name in __all__:
        return getattr(import_module("qalab.api"), name)
    raise AttributeError(f"module 'qalab' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
