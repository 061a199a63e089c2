"""Translates an `agent.yaml` manifest into a suite. Each value keeps its line, for the loader's errors."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy
from typing import Any

from qalab.core.errors import unknown
from qalab.runtime import plugins
from qalab.runtime.documents import Node
from qalab.suites.manifest_forms import Assertions, Manifest, ManifestCase, Observability

_TOOL_LISTS = ("must_call", "must_not_call", "must_call_in_order")


def translate(root: Node) -> Node:
    manifest, written = root.fill(Manifest), root.child("cases")
    cases = copy(written.value)  # The list knows its items' lines.
    cases[:] = [_case(node, case, manifest) for node, case in zip(written.items(), manifest.cases, strict=True)]
    described = {"description": manifest.description} if manifest.description else {}
    target = {"browser": _browser(manifest)}
    if manifest.observability and (traces := _traces(root.child("observability"), manifest.observability)):
        target["traces"] = traces
    return root.holding({"name": manifest.name, **described, "target": target, "cases": cases})


def _browser(manifest: Manifest) -> dict[str, Any]:
    browser = manifest.access.model_dump(exclude_defaults=True)
    browser |= manifest.interaction.model_dump(exclude_defaults=True) if manifest.interaction else {}
    if panel := manifest.observability and manifest.observability.ui_introspection:
        names = [*manifest.tools_catalog, *manifest.agents_catalog]
        browser["ui_introspection"] = panel.model_dump(exclude_defaults=True) | ({"names": names} if names else {})
    return browser


def _traces(node: Node, form: Observability) -> dict[str, Any] | None:
    if form.langfuse:
        name, node, backend = "langfuse", node.child("langfuse"), form.langfuse.model_dump()
        backend = {"url": backend.pop("host"), **backend}
    elif form.otel:
        name, node, backend = "tempo", node.child("otel"), form.otel.model_dump(exclude_none=True)
        backend = {"url": backend.pop("endpoint"), **backend}
    else:
        return None
    node.fill(plugins.load("observer", name), backend)  # For its host policy, while the line is at hand.
    return {name: backend, "session_id": "{{case}}"}


def _case(node: Node, case: ManifestCase, manifest: Manifest) -> Any:
    written = node.child("assertions")
    for catalog, name, place in _named(written, case.assertions):
        if (known := getattr(manifest, catalog)) and name not in known:
            raise place.error(f"{catalog}: {unknown(catalog.partition('s_')[0], name, known)}")
    checks = [written.holding({kind: value}).value for kind, value in case.assertions.given.items()]
    return node.holding({"id": case.id, "input": case.input, "checks": checks}).value


def _named(node: Node, form: Assertions) -> Iterator[tuple[str, str, Node]]:
    """Each tool and agent that the assertions name, with its catalog and its place."""
    for kind in _TOOL_LISTS:
        yield from (("tools_catalog", name, node.child(kind).child(at)) for at, name in enumerate(getattr(form, kind)))
    for name in form.must_call_exactly:
        yield "tools_catalog", name, node.child("must_call_exactly").child(name)
    for at, wanted in enumerate(form.must_call_with_args):
        yield "tools_catalog", wanted.tool_name, node.child("must_call_with_args").child(at)
    if form.must_route_to:
        yield "agents_catalog", form.must_route_to, node.child("must_route_to")
