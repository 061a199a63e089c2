"""Holds each claim of the reply against the agent's sources."""

from __future__ import annotations

from collections.abc import Sequence

from qalab.core.protocols import Entailer
from qalab.language.support import Support, weigh_claims


async def claim_support(reply: str, sources: Sequence[str], question: str, entailer: Entailer | None) -> list[Support]:
    return weigh_claims(reply, sources, question)
