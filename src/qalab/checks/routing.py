"""The check on which agent got the work."""

from __future__ import annotations

import re
from typing import ClassVar

from qalab.checks.base import ConversationCheck
from qalab.checks.tools import kept_traces
from qalab.config.forms import Filled
from qalab.core.subject import Subject
from qalab.core.transcript import Evidence, Handoff
from qalab.core.verdict import PRESENT, Citation, Finding, Outcome


def handoffs(subject: Subject) -> list[tuple[str, Citation]]:
    """Each agent that was given work, and where."""
    return [
        (event.to, Citation("handoff", event.written, turn=turn, event=index, span=event.span))
        for event, turn, index in subject.events(Handoff)
    ]


def _plain(name: str) -> str:
    """A framework may show `Billing Agent` to its model as `billing_agent`."""
    return re.sub(r"[ _-]", "", name.casefold())


class MustRouteTo(ConversationCheck):
    """The work is routed to this agent. Case, spaces, hyphens and underscores in its name are ignored."""

    needs: ClassVar[frozenset[Evidence]] = frozenset({Evidence.ROUTING})
    version: ClassVar[int] = 1
    value: Filled

    def targets(self) -> tuple[str]:
        return (self.value,)

    async def assess(self, subject: Subject) -> Finding:
        given = handoffs(subject)
        if matching := tuple(citation for agent, citation in given if _plain(agent) == _plain(self.value)):
            return Finding(Outcome.PASS, f"the work went to {self.value}", matching, assumes=PRESENT)
        others = ", ".join(dict.fromkeys(agent for agent, _ in given)) or "no agent"
        evidence = tuple(citation for _, citation in given) or kept_traces(subject)
        return Finding(Outcome.FAIL, f"the work did not go to {self.value}; it went to {others}", evidence)
