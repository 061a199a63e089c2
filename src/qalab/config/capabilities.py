"""What a kind of target can do. Code that needs to know asks here, and never tests the kind's name."""

from __future__ import annotations

from functools import cache

from msgspec import Struct

from qalab.config import plugins
from qalab.core.protocols import Reach
from qalab.core.suite import Variant

TOOL_WAYS = frozenset({"environment", "mcp_url"})
"""The values by which an agent is handed an environment's tools."""
WAYS = TOOL_WAYS | {"database"}


class Capabilities(Struct, frozen=True, kw_only=True):
    """What a kind of target declares of itself. The defaults assume the least: a live agent that we cannot see into.

    One that `is_recorded` calls nothing: its cases carry their replies. One that `is_live` has tools and state of its
    own, and shows only what it reports. With `sees_all_sources`, the agent knows only what qalab gave it. `reach` is
    what every target of the kind puts in our hands; an open target may have more. `how_to_hand_over` tells a user how
    to give the agent a value called {name}, where there is a way. One that `is_started` by qalab can be given the
    gateway's address. One that `retrieves` is always seen to choose documents.
    """

    is_recorded: bool = False
    is_live: bool = True
    is_started: bool = False
    sees_all_sources: bool = False
    uses_browser: bool = False
    retrieves: bool = False
    reach: Reach = Reach()
    how_to_hand_over: str | None = None


@cache
def capabilities_of_kind(kind: str) -> Capabilities:
    # A stored run may name a plug-in that is no longer installed.
    return plugins.load("target", kind).capabilities if kind in plugins.names("target") else Capabilities()


def capabilities_of(variant: Variant) -> Capabilities:
    return capabilities_of_kind(variant.kind)


def has_gateway(variant: Variant) -> bool:
    return variant.config.get("gateway") is not None


def may_repeat(variant: Variant) -> bool:
    """Whether a trial can be played again without an agent acting twice."""
    return not capabilities_of(variant).is_live or bool(variant.config.get("resend"))
