"""Has a model rewrite a prompt."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from qalab.config.resources import packaged_yaml
from qalab.core.chat import closed_object
from qalab.core.errors import Cause, Fault
from qalab.core.suite import Source
from qalab.labs.prompt.improve.guards import objection
from qalab.language.model_json import JsonForm, ask_json
from qalab.models.metered import open_metered
from qalab.models.structured import Structured
from qalab.runtime.context import Runtime


class _Answer(Struct):
    prompt: str


_FORM = JsonForm(_Answer, closed_object(prompt={"type": "string"}), "prompt")


class Rewriter:
    """`cases` are those that a rewrite may not copy. The model sees only the feedback."""

    def __init__(self, model: str, party: str, runtime: Runtime, original: str, cases: Source) -> None:
        self._name, self._party, self._runtime, self._original, self._cases = model, party, runtime, original, cases
        self._texts = packaged_yaml("qalab.labs.prompt.improve", "rewriter.yaml")
        self.approaches = list(self._texts["approaches"])

    async def rewrite(self, prompt: str, feedback: str, approach: str, earlier: Sequence[str] = ()) -> str:
        """Raises Fault when there is no answer, or one that is rejected."""
        order = {
            "system_prompt": prompt,
            "feedback": feedback,
            "approach": self._texts["approaches"][approach],
            "earlier_rewrites": list(earlier),
        }
        model = await open_metered(self._name, self._party, self._runtime, essential=False)
        answers = await ask_json(Structured(model, self._runtime), self._texts["instructions"], order, _FORM)
        rewrite = answers[0].prompt.strip()
        if rewrite == prompt:
            raise Fault(Cause.MALFORMED_REPLY, "it changes nothing")
        if why := objection(self._original, rewrite, self._cases):
            raise Fault(Cause.MALFORMED_REPLY, why)
        return rewrite
