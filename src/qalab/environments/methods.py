"""A class's public methods as tools."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection
from typing import Any, get_type_hints

from pydantic import ConfigDict, Field, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema

from qalab.core.errors import ConfigError, unknown
from qalab.environments.source import real_tool
from qalab.runtime.user_code import describe

_NOT_TOOLS = ("close", "state", "database")


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False


class Method:
    """One tool of a class. `changes` is None unless the suite says which tools only read."""

    def __init__(self, name: str, function: Callable[..., Any], *, is_bound: bool, changes: bool | None) -> None:
        self.function, self.changes = function, changes
        parameters = list(inspect.signature(function).parameters.values())[0 if is_bound else 1 :]
        self.signature = inspect.Signature(parameters)
        named = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
        takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters)
        # Fields are numbered, since a parameter may have a name that pydantic keeps for itself, such as `schema`.
        self._names = {f"p{number}": each.name for number, each in enumerate(named)}
        try:
            self.hints = get_type_hints(function, include_extras=True)
            fields: dict[str, Any] = {
                key: (self.hints.get(each.name, Any), Field(_default(each), alias=each.name))
                for key, each in zip(self._names, named, strict=True)
            }
            config = ConfigDict(extra="allow" if takes_any else "forbid", coerce_numbers_to_str=True)
            self._form = create_model(name, __config__=config, **fields)
            schema = self._form.model_json_schema(schema_generator=_Untitled)
        except Exception as error:
            problem = f"the annotations of the tool {name} cannot be read as JSON types: {describe(error)}"
            code = inspect.unwrap(function).__code__
            raise ConfigError(problem.splitlines()[0], code.co_filename, code.co_firstlineno) from None
        del schema["title"]
        self.tool = real_tool(name, inspect.getdoc(function) or "", schema, changes)

    def bind(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The arguments in the types that the method declares. Raises ValueError, with words for the agent."""
        try:
            filled = self._form.model_validate(arguments)
        except ValidationError as invalid:
            problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in invalid.errors())
            raise ValueError(f"invalid arguments: {'; '.join(problems)}") from None
        return {name: getattr(filled, key) for key, name in self._names.items()} | (filled.model_extra or {})


def _default(parameter: inspect.Parameter) -> Any:
    return ... if parameter.default is parameter.empty else parameter.default


def methods_of(kind: type, read_only: Collection[str] | None) -> dict[str, Method]:
    """In the order in which they are written. Those that a class has from a library's base class are left out."""
    owners = [owner for owner in reversed(kind.__mro__) if not owner.__module__.startswith(("builtins", "pydantic"))]
    members = {name: member for owner in owners for name, member in vars(owner).items()}
    methods = {}
    for name, member in members.items():
        is_bound = isinstance(member, staticmethod | classmethod)
        if not name.startswith("_") and name not in _NOT_TOOLS and (is_bound or inspect.isfunction(member)):
            changes = None if read_only is None else name not in read_only
            methods[name] = Method(name, getattr(kind, name), is_bound=is_bound, changes=changes)
    for name in read_only or ():
        if name not in methods:
            raise ConfigError(f"read_only: {unknown('tool', name, methods)}")
    return methods
