"""What a span is, and what it says, under any of the conventions in `conventions.yaml`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from enum import StrEnum
from functools import cache
from typing import Any

from qalab.config.resources import packaged_yaml
from qalab.traces.span import Span, mapping


class Role(StrEnum):
    """A `node` is a step of a LangGraph graph, and a `workflow` the top of a run."""

    TOOL = "tool"
    AGENT = "agent"
    MODEL = "model"
    EMBEDDING = "embedding"
    RETRIEVER = "retriever"
    WORKFLOW = "workflow"
    NODE = "node"
    OTHER = "other"


def convention(name: str) -> Any:
    return packaged_yaml("qalab.traces", "conventions.yaml")[name]


@cache
def roles() -> dict[str, Role]:
    return {kind: Role(role) for role, kinds in convention("roles").items() for kind in kinds}


def values(span: Span, names: Iterable[str]) -> Iterator[Any]:
    return (value for name in names if (value := span.get(name)) is not None)


def facts(span: Span, fact: str) -> Iterator[Any]:
    """Each attribute of the span that may hold the fact, best first."""
    return values(span, convention("attributes")[fact])


def word(span: Span, fact: str) -> str | None:
    return next((str(value) for value in facts(span, fact) if value != ""), None)


def name_of(span: Span, fact: str) -> str:
    """A tool's or an agent's."""
    return word(span, fact) or re.sub(convention("decorations"), "", span.name)


def is_in_session(span: Span, session_id: str) -> bool:
    return any(str(value) == session_id for value in facts(span, "session"))


def role_of(span: Span) -> Role | None:
    """None when the span does not say, and its place in the trace must."""
    kinds = (str(kind).lower() for kind in values(span, convention("kinds")))
    role = next((roles()[kind] for kind in kinds if kind in roles()), None)
    if role is Role.TOOL or (role is None and word(span, "tool")):
        is_handoff = span.name == "handoff" and not word(span, "tool") and not any(facts(span, "arguments"))
        return Role.OTHER if is_handoff or re.search(convention("not_tools"), name_of(span, "tool")) else Role.TOOL
    if role in (None, Role.OTHER):
        langchain = mapping(span.get("metadata.*"))
        if langchain.get("lc_agent_name") == span.name:
            return Role.AGENT
        node = word(span, "node") or langchain.get("langgraph_node")
        if node and node == span.name.removeprefix("execute_task ").removesuffix(".task"):
            return Role.OTHER if node in convention("not_nodes") else Role.NODE
    return role
