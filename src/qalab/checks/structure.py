"""Checks that the reply is JSON."""

from __future__ import annotations

import json
from collections.abc import Iterator
from functools import cache
from typing import Any, ClassVar, NoReturn

from pydantic import ValidationInfo, field_validator

from qalab.checks.base import BaseCheck
from qalab.checks.pattern import MAX_SECONDS, compiled
from qalab.config.documents import read_document
from qalab.config.forms import folder_of, typed
from qalab.core.errors import Cause, ConfigError
from qalab.core.subject import Said, Subject
from qalab.core.verdict import Finding, Outcome
from qalab.language.matching import normal


def _reject(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not a JSON value")


def _parse(reply: Said) -> tuple[Any, Finding | None]:
    try:
        return json.loads(reply.text, parse_constant=_reject), None
    except (ValueError, RecursionError) as error:
        problem = "it is inside a code fence" if reply.text.lstrip().startswith("```") else str(error)
        return None, Finding(Outcome.FAIL, f"the reply is not JSON: {problem}", (reply.cite(getattr(error, "pos", 0)),))


class IsJson(BaseCheck):
    """The whole reply is one JSON value."""

    negation_forbids: ClassVar[bool] = False

    async def assess(self, subject: Subject) -> Finding:
        return _parse(subject.reply)[1] or Finding(Outcome.PASS, "the reply is JSON")


class JsonSchema(BaseCheck):
    """The whole reply is JSON that matches this JSON Schema, given inline or as a file's path."""

    negation_forbids: ClassVar[bool] = False
    value: dict[str, Any] | str

    @field_validator("value", mode="before")
    @classmethod
    def _is_schema(cls, value: Any, info: ValidationInfo) -> Any:
        if (folder := folder_of(info)) is None:
            return value
        return check_schema(
            typed(read_document(folder / value, "schema file").value if isinstance(value, str) else value)
        )

    async def assess(self, subject: Subject) -> Finding:
        data, not_json = _parse(subject.reply)
        if not_json:
            return not_json
        try:
            problem = schema_problem(self.value, data)
        except ConfigError as error:
            return Finding.inconclusive(Cause.CHECK_ERROR, error.problem)
        if problem:
            return Finding(Outcome.FAIL, f"the reply does not fit the schema at {problem}", (subject.reply.cite(),))
        return Finding(Outcome.PASS, "the reply fits the schema")


def check_schema(schema: Any) -> dict[str, Any]:
    from jsonschema import SchemaError
    from jsonschema.validators import validator_for

    if not isinstance(schema, dict) or not schema:
        raise ValueError("expected a JSON Schema, or the path of one")
    try:
        validator_for(schema).check_schema(schema)
    except SchemaError as error:
        raise ValueError(f"not a valid JSON Schema: {error.message}") from None
    return schema


def _timed_pattern(validator: Any, pattern: str, value: Any, schema: Any) -> Iterator[Exception]:
    from jsonschema import ValidationError

    try:
        if isinstance(value, str) and not compiled(pattern).search(normal(value), timeout=MAX_SECONDS):
            yield ValidationError(f"{value!r} does not match {pattern!r}")
    except TimeoutError:
        raise ConfigError(f"a pattern of the schema ran past its limit of {MAX_SECONDS} s") from None


@cache
def _timed(validator: Any) -> Any:
    from jsonschema.validators import extend

    return extend(validator, {"pattern": _timed_pattern})  # type: ignore[no-untyped-call]


def schema_problem(schema: Any, data: Any, formats: Any = None) -> str | None:
    from jsonschema.exceptions import best_match
    from jsonschema.validators import validator_for
    from referencing import Registry

    # An empty registry: by default, a `$ref` to an address would be fetched.
    validator = _timed(validator_for(schema))(schema, registry=Registry(), format_checker=formats)
    error = best_match(validator.iter_errors(data))
    return None if error is None else f"{error.json_path}: {error.message[:200]}"
