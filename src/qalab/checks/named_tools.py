"""What the checks that name tools share: a call under a server's prefix may be of the named tool, or of another."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import ClassVar

from msgspec.structs import replace

from qalab.checks.base import TOOLS, ConversationCheck
from qalab.core.errors import Cause
from qalab.core.subject import Called, Subject
from qalab.core.tool_names import differ_by_prefix
from qalab.core.transcript import Event, Evidence, ToolCall
from qalab.core.verdict import Finding, Outcome


class NamesTools(ConversationCheck):
    """It decides only what holds whether or not such a call is of the tool that it names."""

    needs: ClassVar[frozenset[Evidence]] = TOOLS

    @abstractmethod
    def tool_names(self) -> Iterable[str]: ...

    @abstractmethod
    async def assess_exactly(self, subject: Subject) -> Sequence[Finding]:
        """One finding for each target, where a call is of a tool only if it has that very name."""

    async def assess(self, subject: Subject) -> Sequence[Finding]:
        findings, calls = list(await self.assess_exactly(subject)), subject.calls(earlier_too=True)
        aliases = _aliases(subject, calls, dict.fromkeys(self.tool_names()))
        # One at a time, so that a reason names the call at fault, and then all, since a finding may need several.
        readings = [{called: name} for called, names in aliases.items() for name in names]
        if len(aliases) > 1:
            readings.append({called: names[0] for called, names in aliases.items()})
        for reading in readings:
            for index, other in enumerate(await self.assess_exactly(_renamed(subject, reading))):
                if findings[index].outcome not in (other.outcome, Outcome.INCONCLUSIVE):
                    findings[index] = _doubt(reading, calls)
        return findings


def _aliases(subject: Subject, calls: Sequence[Called], names: Collection[str]) -> dict[str, list[str]]:
    """Each called tool that may be a named one. Two are known to differ if the agent has both, or the check does."""
    called = dict.fromkeys(each.call.name for each in calls)
    pairs = [(tool, name) for tool in called if tool not in names for name in names if differ_by_prefix(tool, name)]
    if not pairs:
        return {}
    offered = {tool["name"] for exchange in subject.transcript.exchanges for tool in exchange.tools}
    known = offered or {tool.name for tool in subject.variant.tools}
    aliases: dict[str, list[str]] = {}
    for tool, name in pairs:
        if name not in called and not {tool, name} <= known:
            aliases.setdefault(tool, []).append(name)
    return aliases


def _renamed(subject: Subject, names: Mapping[str, str]) -> Subject:
    def renamed(event: Event) -> Event:
        return replace(event, name=names.get(event.name, event.name)) if isinstance(event, ToolCall) else event

    exchanges = tuple(replace(each, events=tuple(map(renamed, each.events))) for each in subject.transcript.exchanges)
    return replace(subject, transcript=replace(subject.transcript, exchanges=exchanges), memo={})


def _doubt(reading: Mapping[str, str], calls: Sequence[Called]) -> Finding:
    pairs = "; ".join(f"{called} was called, which may be {name}" for called, name in reading.items())
    evidence = tuple(each.cite() for each in calls if each.call.name in reading)
    return Finding.inconclusive(Cause.UNDECIDED, f"{pairs}. If it is, write the name as it was called", evidence)
