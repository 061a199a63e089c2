"""Asks the generator for a draft, and the reviewer what it thinks of a file."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import Any

from msgspec import Struct

from qalab.config.files import plain_lines
from qalab.config.resources import packaged_yaml
from qalab.core.chat import ChatMessage, ChatRequest, closed_object
from qalab.core.errors import Cause, Fault
from qalab.core.protocols import Model
from qalab.core.transcript import Ending
from qalab.labs.testgen.pycode.measurement import Review
from qalab.labs.testgen.pycode.private import masked
from qalab.labs.testgen.pycode.source import Source
from qalab.language.model_json import JsonForm, ask_json

BRIEF_TOKENS, DRAFT_TOKENS, REVIEW_TOKENS = 160, 6000, 2000
BRIEF_CHARACTERS = 2000
"""Of code, or of feedback, for an embedded model, which reads about as slowly as a person."""

_OPEN_STRING = re.compile(r'"test_code"\s*:\s*("(?:[^"\\]|\\u\w{4}|\\[^u])*)', re.DOTALL)
_ASSERTION = re.compile(r'"(assert [^"\\]*)"')


def prompts() -> Any:
    return packaged_yaml(__package__, "prompts.yaml")


class Draft(Struct, frozen=True):
    """`said` is the model's reply, and `code` the tests in it. Both are None where there was no answer.

    A draft that `is_brief` is only a list of assertions.
    """

    said: str | None = None
    code: str | None = None
    is_cut_off: bool = False
    is_brief: bool = False
    fault: Ending | None = None


class Generator(Struct, frozen=True):
    model: Model
    is_embedded: bool
    prompt: str | None = None

    async def draft(self, source: Source, earlier: Draft | None = None, feedback: str = "") -> Draft:
        names = source.plain_functions()
        is_brief = self.is_embedded and bool(names)
        messages, schema = self._brief(source, names) if is_brief else self._whole(source)
        if earlier:
            again = prompts()["again"].format(feedback=feedback[: BRIEF_CHARACTERS // 4 if is_brief else None])
            messages += [{"role": "assistant", "content": earlier.said or "{}"}, {"role": "user", "content": again}]
        tokens = BRIEF_TOKENS if is_brief else 3 * BRIEF_TOKENS if self.is_embedded else DRAFT_TOKENS
        try:
            reply = await self.model.complete(ChatRequest(messages, (), schema, tokens, temperature=0.2))
        except Fault as fault:
            return Draft("", "") if fault.cause is Cause.EMPTY_REPLY else Draft(fault=Ending(fault.cause, fault.detail))
        code = _file_of(_ASSERTION.findall(reply.text)) if is_brief else _code_in(reply.text)
        return Draft(reply.text, plain_lines(code), reply.finish == "length", is_brief)

    def _whole(self, source: Source) -> tuple[list[ChatMessage], dict[str, Any]]:
        asked = prompts()["draft_request"].format(
            names=", ".join(source.names), module=source.import_name, code=masked(source, source.text)
        )
        messages = [
            {"role": "system", "content": self.prompt or prompts()["generator"]},
            {"role": "user", "content": asked},
        ]
        return messages, closed_object(test_code={"type": "string"})

    def _brief(self, source: Source, names: list[str]) -> tuple[list[ChatMessage], dict[str, Any]]:
        system, *example = prompts()["brief"]
        code = source.text if len(source.text) <= BRIEF_CHARACTERS else source.excerpt()
        code = masked(source, code)[:BRIEF_CHARACTERS]
        messages = [system | {"content": self.prompt or system["content"]}, *example]
        line = {"type": "string", "pattern": rf'^assert ({"|".join(names)})\([^"\\\n=]{{0,70}}\) == [^"\\\n]{{1,50}}$'}
        schema = closed_object(asserts={"type": "array", "minItems": 3, "maxItems": 4, "items": line})
        return [*messages, {"role": "user", "content": code.strip()}], schema


class Reviewer(Struct, frozen=True):
    """It is shown the code and the tests, and nothing that was measured or will be checked."""

    model: Model
    is_embedded: bool
    prompt: str | None = None

    async def review(self, source: Source, tests: str) -> Review:
        """Or a Fault."""
        prompt, asked = self.prompt or prompts()["reviewer"], review_request(masked(source, source.text), tests)
        issue = {"type": "string"} | ({"maxLength": 120} if self.is_embedded else {})
        schema = closed_object(
            issues={"type": "array", "items": issue} | ({"maxItems": 2} if self.is_embedded else {}),
            quality_score={"type": "integer", "enum": list(range(11))},
            is_acceptable={"type": "boolean"},
        )
        tokens = BRIEF_TOKENS if self.is_embedded else REVIEW_TOKENS
        form = JsonForm(Review, schema, "review")
        review, *others = await ask_json(self.model, prompt, asked, form, max_tokens=tokens, temperature=0.1)
        if others:
            raise Fault(Cause.MALFORMED_REPLY, "its answer held more than one review")
        return review


def review_request(code: str, tests: str) -> str:
    return str(prompts()["review_request"].format(code=code.strip(), tests=tests.strip()))


def _code_in(reply: str) -> str:
    """From JSON, even if it is cut off. A model that answers with bare code is taken at its word."""
    if found := _OPEN_STRING.search(reply):
        with suppress(ValueError):
            return str(json.loads(found[1] + '"', strict=False))
    return reply


def _file_of(assertions: list[str]) -> str:
    return "".join(f"def test_{number}():\n    {line}\n" for number, line in enumerate(assertions, 1))
