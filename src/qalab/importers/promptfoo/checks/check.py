"""The checks that hold what a promptfoo config has and our own checks cannot say."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Annotated, Any, ClassVar, Self

from msgspec.structs import replace
from pydantic import Field, NonNegativeFloat, ValidationInfo, field_validator, model_validator

from qalab.checks.base import BaseCheck, Uses
from qalab.checks.structure import check_schema
from qalab.config import plugins
from qalab.config.forms import ONE_OR_MORE, Filled, Form, Json, Spelled, as_spelled, folder_of, typed
from qalab.core.codec import as_text
from qalab.core.errors import Cause, ConfigError, unknown
from qalab.core.json_data import map_leaves
from qalab.core.subject import CheckResources, Subject
from qalab.core.transcript import Evidence
from qalab.core.verdict import Finding
from qalab.importers.promptfoo.checks.grading import CODE, NEVER, OWN_TYPES, SET, UNSUPPORTED, decide
from qalab.importers.promptfoo.checks.native import BUDGETS, Assertion, as_list, as_native, base_type
from qalab.runtime.scripts import FILE, check_script

_NO_VALUE = (
    "is-",
    "contains-json",
    "contains-xml",
    "contains-html",
    "context-faithfulness",
    "context-relevance",
    "answer-relevance",
    SET,
)


def check_whole(assertion: Assertion) -> None:
    kind, value = base_type(assertion), assertion.get("value")
    if kind in BUDGETS and "threshold" not in assertion:
        raise ConfigError(f"{kind} needs a 'threshold'")
    if not kind.startswith((*_NO_VALUE, *BUDGETS)) and (value is None or (value in ("", []) and kind != "equals")):
        raise ConfigError(f"{kind} needs a 'value'")
    if kind == SET and not (assertion.get("assert") or assertion.get("members")):
        raise ConfigError(f"{SET} needs a list under 'assert'")
    if kind in ("icontains-all", "icontains-any", "tool-call-f1") and not as_list(value):
        raise ConfigError(f"{kind} needs at least one text")
    if kind == "word-count":
        bounds = [value.get(key, 0) for key in value.keys() & {"min", "max"}] if isinstance(value, dict) else [value]
        if not bounds or not all(str(bound).isdecimal() for bound in bounds):
            raise ConfigError("word-count needs a number, or a mapping with 'min' or 'max'")


class AssertionForm(Form):
    type: Filled
    value: Spelled = None
    threshold: float | None = None
    weight: NonNegativeFloat | None = None
    config: dict[str, Json] | None = None
    transform: Annotated[list[Filled], ONE_OR_MORE] | None = Field(None, description="Applied in order.")
    meant: Json = Field(None, description="The value as YAML's numbers, where it is kept as typed.")
    test: dict[str, Json] | None = Field(None, description="More of `context.test`, for code that reads it.")
    members: Any = None

    @model_validator(mode="after")
    def _is_whole(self, info: ValidationInfo) -> Self:
        assertion, value = self.model_dump(exclude_none=True), self.value
        kind, folder = base_type(assertion), folder_of(info)
        check_whole(assertion)
        if kind == "contains-json" and value:
            check_schema(value)
        if native := as_native(assertion):
            plugins.load("check", native[0]).model_validate({"value": native[1]}, context=folder)
        elif kind not in OWN_TYPES:
            raise ConfigError(unknown("type", self.type, OWN_TYPES))
        if folder:
            check_script(as_text(value) if kind in CODE else "", folder, "get_assert")
            for code in self.transform or ():
                check_script(code, folder, "get_transform")
        return self


def members_of(assertion: Assertion) -> Iterator[Assertion]:
    """The assertion, and all within it."""
    yield assertion
    for member in assertion.get("assert", ()):
        yield from members_of(member)


def checked(assertion: Any, folder: object) -> dict[str, Any]:
    if not isinstance(assertion, dict):
        raise ConfigError("expected a promptfoo assertion: a mapping with 'type'")
    fields = {"members" if key == "assert" else key: value for key, value in assertion.items()}
    fields["value"] = (typed if isinstance(fields.get("value"), dict) else as_spelled)(fields.get("value"))
    result = AssertionForm.model_validate(fields, context=folder).model_dump(exclude_none=True)
    if members := result.pop("members", None):
        result["assert"] = [checked(member, folder) for member in members]
    return result


class Promptfoo(BaseCheck):
    """The promptfoo assertion passes, by promptfoo's rules."""

    negatable: ClassVar[bool] = False
    value: dict[str, Any]

    @field_validator("value", mode="before")
    @classmethod
    def _is_assertion(cls, value: Any, info: ValidationInfo) -> Any:
        return value if (folder := folder_of(info)) is None else checked(value, folder)

    def targets(self) -> Sequence[str | None]:
        value = self.value.get("value", ", ".join(member["type"] for member in self.value.get("assert", ())))
        return (f"{self.value['type']}: {as_text(value)}".removesuffix(": "),)

    def forbids(self, negated: bool) -> bool:
        members = (member for member in members_of(self.value) if member["type"] != SET)
        return all(member["type"].startswith(NEVER) for member in members)

    @classmethod
    def unsupported(cls, value: Any) -> Iterable[str]:
        return (member["value"] for member in members_of(value) if member["type"] == UNSUPPORTED)

    @classmethod
    def moved(cls, value: Any, relocate: Callable[[str], str]) -> Any:
        def relocated(each: Any) -> Any:
            is_named = isinstance(each, str) and each.startswith(FILE)
            return FILE + relocate(each.removeprefix(FILE)) if is_named else each

        return map_leaves(value, relocated)

    def prepare(self, resources: CheckResources) -> None:
        """Code is loaded when it is first needed. Having this method has the reply stored before any of it runs."""

    async def assess(self, subject: Subject) -> Finding:
        finding = await decide(self.value, subject)
        return finding if finding.score is None or 0 <= finding.score <= 1 else replace(finding, score=None)


class GradedPromptfoo(Promptfoo):
    """The promptfoo assertion passes. A model decides a part of it."""

    uses: ClassVar[Uses] = frozenset({"judge", "entailment"})


class SimilarPromptfoo(Promptfoo):
    """The promptfoo assertion passes. It uses `similar`, which needs the embedded model."""

    uses: ClassVar[Uses] = GradedPromptfoo.uses | {"similarity"}


class NoVerdict(BaseCheck):
    """Never: it is inconclusive, and makes reports show the variants' replies side by side."""

    negatable: ClassVar[bool] = False

    async def assess(self, subject: Subject) -> Finding:
        return Finding.inconclusive(Cause.NO_CHECKS, "nothing checks the reply")


class Unsupported(BaseCheck):
    """Never: it is inconclusive, and marks an imported feature that qalab does not support."""

    needs: ClassVar[frozenset[Evidence]] = frozenset()
    negatable: ClassVar[bool] = False
    value: Filled

    @classmethod
    def unsupported(cls, value: Any) -> Iterable[str]:
        return (value,)

    def targets(self) -> Sequence[str | None]:
        return (self.value,)

    async def assess(self, subject: Subject) -> Finding:
        return Finding.inconclusive(Cause.UNSUPPORTED, f"not supported: {self.value}")
