"""Reads mock tools: OpenAI function definitions, each with a canned result."""

from __future__ import annotations

from pathlib import Path

from qalab.config.documents import Node, read_document
from qalab.core.suite import Tool
from qalab.core.tool_names import names_a_lookup
from qalab.suites.forms import ToolForm


def load_tools(path: Path) -> tuple[Tool, ...]:
    root = read_document(path, "tools file")
    listed = root.child("tools") if isinstance(root.value, dict) and "tools" in root.value else root
    if not listed.value:
        raise root.error("the tools file holds no tools")
    return read_tools(listed)


def read_tools(node: Node) -> tuple[Tool, ...]:
    tools: dict[str, Tool] = {}
    for entry in node.items():
        if not isinstance(entry.value, dict):
            raise entry.error("expected a function definition, with at least a 'name'")
        flat = {key: value for key, value in entry.value.items() if key != "type"}
        if isinstance(flat.get("function"), dict):
            flat |= flat.pop("function")
        # Vendors' libraries write null for what was left out.
        form = entry.fill(ToolForm, {key: value for key, value in flat.items() if value is not None or key == "result"})
        if form.name in tools:
            raise entry.error(f"two tools are named {form.name!r}")
        changes = not names_a_lookup(form.name) if form.changes is None else form.changes
        tools[form.name] = Tool(
            name=form.name,
            description=form.description,
            parameters=form.parameters,
            result=form.result,
            changes=changes,
        )
    return tuple(tools.values())
