"""The base of every form that users fill in, and the types that keep their text as typed.

The forms that most runs load do not postpone their annotations, since pydantic would compile each one at every start.
"""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo, model_validator

from qalab.core.codec import parse
from qalab.core.errors import ConfigError, unknown

T = TypeVar("T")

_JSON_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,300})(?:\.\d+)?(?:[eE][-+]?\d+)?", re.ASCII)
_WORDS = {"true": True, "false": False}


class Bare(str):
    """An unquoted YAML scalar. It is text wherever text is wanted, so `no`, `007` and `1.10` keep their spelling."""

    __slots__ = ()


def typed(value: Any) -> Any:
    """For fields that hold any JSON: bare numbers and booleans get their JSON types."""
    if type(value) is str:
        return value
    if isinstance(value, Bare):
        if _JSON_NUMBER.fullmatch(value):
            return parse(value)
        return _WORDS.get(value.lower(), str(value))
    if isinstance(value, dict):
        return {str(key): typed(item) for key, item in value.items()}
    return [typed(item) for item in value] if isinstance(value, list | tuple) else value


def as_spelled(value: Any) -> Any:
    """Like `typed`, but a value stays text where its type would be written another way, as `1.10` or `True` would."""
    if isinstance(value, Bare):
        return typed(value) if json.dumps(typed(value)) == value else str(value)
    if isinstance(value, dict):
        return {str(key): as_spelled(item) for key, item in value.items()}
    return [as_spelled(item) for item in value] if isinstance(value, list) else value


def _spelled(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, (int, float)) else value


def _listed(value: Any) -> Any:
    return value if isinstance(value, (list, tuple)) else [] if value is None else [value]


Json = Annotated[Any, BeforeValidator(typed)]
Spelled = Annotated[Any, BeforeValidator(as_spelled)]
Text = Annotated[str, BeforeValidator(_spelled)]
Filled = Annotated[str, Field(min_length=1), BeforeValidator(_spelled)]
ONE_OR_MORE = BeforeValidator(_listed)
"""Lets one item stand for a list of one."""
Names = Annotated[list[Filled], ONE_OR_MORE]
Share = Annotated[float, Field(ge=0, le=1)]
Several = Annotated[list[T], Field(min_length=1), ONE_OR_MORE]


class UnknownKey(ConfigError):
    def __init__(self, key: str, known: Iterable[str]) -> None:
        super().__init__(unknown("key", str(key), known))
        self.key = key


class Form(BaseModel):
    """Validated with the folder of its file as context, so that a path in it can be checked."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.__pydantic_fields__:
                raise UnknownKey(key, cls.__pydantic_fields__)
        return data


def folder_of(info: ValidationInfo) -> Path | None:
    """None when the form is rebuilt from values that were checked before."""
    return info.context if isinstance(info.context, Path) else None
