"""A manifest's check on the reply."""

from __future__ import annotations

import re

from qalab.checks.reply import Contains
from qalab.core.subject import Subject
from qalab.core.verdict import PRESENT, Finding, Outcome
from qalab.language.matching import excerpt, normal, original_span
from qalab.runtime.forms import Filled


class FinalResponseContains(Contains):
    """The reply holds this text, however a page spaces it or breaks its lines."""

    value: Filled

    async def assess(self, subject: Subject) -> Finding:
        reply, words = subject.reply, normal(self.value).split()
        if words and (found := re.search(r"\s+".join(map(re.escape, words)), normal(reply.text))):
            evidence = (reply.cite(*original_span(reply.text, found.span())),)
            return Finding(Outcome.PASS, f"the reply contains {excerpt(self.value)}", evidence, PRESENT)
        return await super().assess(subject)
