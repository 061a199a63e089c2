"""Checks on what the reply must and must not say."""

from __future__ import annotations

from qalab.core.protocols import Entailer
from qalab.language.matching import Span
from qalab.language.statements import find_statement


async def where_stated(reply: str, statement: str, entailer: Entailer | None) -> Span | None:
    return find_statement(reply, statement)
