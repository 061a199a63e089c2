"""The package's own data files."""

from __future__ import annotations

from functools import cache
from importlib.resources import files
from typing import Any


@cache
def packaged_yaml(package: str, name: str) -> Any:
    """Shared between callers, who must not change it."""
    import yaml

    text = files(package).joinpath(name).read_text(encoding="utf-8")
    return yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
