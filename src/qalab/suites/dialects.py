"""Other products' suite files, which are translated into ours before they are read."""

from __future__ import annotations

from importlib import import_module

from qalab.runtime.documents import Node

_TELLING_KEYS = {
    "manifest": ("apiVersion", "access"),
    "promptfoo": ("prompts", "providers", "tests", "defaultTest", "scenarios", "redteam"),
}
"""Each name is a module of this package, with a function `translate`."""


def dialect_of(root: Node) -> str | None:
    """None for a suite of our own."""
    if "target" in root.value:
        return None
    return next((name for name, keys in _TELLING_KEYS.items() if any(key in root.value for key in keys)), None)


def as_suite(root: Node, model: str | None = None) -> Node:
    """`model` replaces the providers of a promptfoo config."""
    dialect = dialect_of(root)
    if dialect == "promptfoo":
        from qalab.suites.promptfoo import translate

        return translate(root, model)
    return import_module(f"qalab.suites.{dialect}").translate(root) if dialect else root
