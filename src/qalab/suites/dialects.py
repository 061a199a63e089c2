"""Other products' suite files, which are translated into ours before they are read."""

from __future__ import annotations

from qalab.runtime.documents import Node

_TELLING_KEYS = {
    "manifest": ("apiVersion", "access"),
    "promptfoo": ("prompts", "providers", "tests", "defaultTest", "scenarios", "redteam"),
}


def dialect_of(root: Node) -> str | None:
    """None for a suite of our own. A manifest that lacks its telling keys is known by its name."""
    given = root.value or {}
    if not isinstance(given, dict) or "target" in given:
        return None
    by_name = "manifest" if f".{root.file.stem}".endswith(".agent") else None
    return next((name for name, keys in _TELLING_KEYS.items() if any(key in given for key in keys)), by_name)


def as_suite(root: Node, model: str | None = None) -> Node:
    """`model` replaces the providers of a promptfoo config."""
    dialect = dialect_of(root)
    if dialect and not root.value:
        root = root.holding({})
    if dialect == "promptfoo":
        from qalab.suites import promptfoo

        return promptfoo.translate(root, model)
    if dialect == "manifest":
        from qalab.suites import manifest

        return manifest.translate(root)
    return root
