"""What the checks that name tools share: a call under a server's prefix may be of the named tool, or of another."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import ClassVar

from msgspec.structs import replace

from qalab.checks.base import TOOLS, ConversationCheck
from qalab.core.errors import Cause
from qalab.core.subject import Called, Subject
from qalab.core.tool_names import may_be_one_tool
from qalab.core.transcript import Event, Evidence, ToolCall
from qalab.core.verdict import Finding, Outcome


class NamesTools(ConversationCheck):
    """It decides only what holds whether or not such a call is of the tool that it names."""

    needs: ClassVar[frozenset[Evidence]] = TOOLS

    @abstractmethod
    def tool_names(self) -> Sequence[Collection[str]]:
        """The tools that each target names."""

    @abstractmethod
    async def assess_exactly(self, subject: Subject) -> Sequence[Finding]:
        """One finding for each target, where a call is of a tool only if it has that very name."""

    async def assess(self, subject: Subject) -> Sequence[Finding]:
        findings, calls = list(await self.assess_exactly(subject)), subject.calls(earlier_too=True)
        called = dict.fromkeys(each.call.name for each in calls)
        by_reading: dict[tuple[tuple[str, str], ...], Sequence[Finding]] = {}
        for index, names in enumerate(self.tool_names()):
            aliases = _aliases(subject, called, names)
            if not aliases or findings[index].outcome is Outcome.INCONCLUSIVE:
                continue
            if (reading := tuple(aliases.items())) not in by_reading:
                by_reading[reading] = await self.assess_exactly(_renamed(subject, aliases))
            if by_reading[reading][index].outcome is not findings[index].outcome:
                findings[index] = _doubt(aliases, calls)
        return findings


def _aliases(subject: Subject, called: Collection[str], names: Collection[str]) -> dict[str, str]:
    """The named tool that each called one may be. Two are known to differ if both are named, or the agent has both."""
    others, uncalled = (tool for tool in called if tool not in names), [name for name in names if name not in called]
    if not (pairs := [(tool, name) for tool in others for name in uncalled if may_be_one_tool(tool, name)]):
        return {}
    offered = {tool["name"] for exchange in subject.transcript.exchanges for tool in exchange.tools}
    known = offered or {tool.name for tool in subject.variant.tools}
    return {tool: name for tool, name in pairs if not {tool, name} <= known}


def _renamed(subject: Subject, names: Mapping[str, str]) -> Subject:
    def renamed(event: Event) -> Event:
        return replace(event, name=names.get(event.name, event.name)) if isinstance(event, ToolCall) else event

    exchanges = tuple(replace(each, events=tuple(map(renamed, each.events))) for each in subject.transcript.exchanges)
    return replace(subject, transcript=replace(subject.transcript, exchanges=exchanges), memo={})


def _doubt(aliases: Mapping[str, str], calls: Sequence[Called]) -> Finding:
    pairs = "; ".join(f"{called} was called, which may be {name}" for called, name in aliases.items())
    evidence = tuple(each.cite() for each in calls if each.call.name in aliases)
    return Finding.inconclusive(Cause.UNDECIDED, f"{pairs}. If it is, write the name as it was called", evidence)
