"""What the search varies: an object, and a sequence of calls on it. Each is run as the text that a test would hold."""

from __future__ import annotations

import inspect
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple


@dataclass(eq=False)
class Parameter:
    """A parameter, with what is known of its values.

    `kinds` has each type's odds, and `evident` those that the code or its documents name, or that running has settled.
    `examples` are values from the same places, and `worked` values that led somewhere. `outcomes` counts how often each
    function that was passed did and did not work.
    """

    name: str
    passing: inspect._ParameterKind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    default: Any = inspect.Parameter.empty
    kinds: dict[Any, float] = field(default_factory=dict)
    evident: set[Any] = field(default_factory=set)
    shapes: list[Any] = field(default_factory=list)
    examples: list[Any] = field(default_factory=list)
    worked: list[Argument] = field(default_factory=list)
    is_settled: bool = False
    outcomes: Counter[tuple[Code, bool]] = field(default_factory=Counter)

    @property
    def is_starred(self) -> bool:
        return self.passing is inspect.Parameter.VAR_POSITIONAL

    @property
    def is_optional(self) -> bool:
        return self.default is not inspect.Parameter.empty or self.is_starred


@dataclass(eq=False)
class Operation:
    """Something that a test can do: call a function, a constructor or a method, or use a property or an operator.

    `template` is its text, with the fields {self}, {arguments}, {0} and {1}. It needs an object of the `receiver` sort,
    if there is one. Tests of one `family` may stand together.
    """

    name: str
    template: str
    parameters: list[Parameter]
    function: Callable[..., Any] | None = None
    receiver: Any = None
    builds: type | None = None
    family: str = ""
    is_statement: bool = False
    is_subject: bool = True

    @cached_property
    def is_private(self) -> bool:
        return any(
            part.startswith("_") and not part.endswith("__")
            for part in (*self.name.split("."), *self.template.split("."))
        )


class Argument(NamedTuple):
    """A value for a parameter. Its `oddness` grows the less a person would think of it."""

    parameter: Parameter
    kind: Any
    value: Any
    oddness: float = 0.0


@dataclass(frozen=True, eq=False)
class Call:
    """An operation with its arguments. As a value, a method's call has the `owner` that it is called on."""

    operation: Operation
    arguments: tuple[Argument, ...] = ()
    owner: Call | None = None

    @cached_property
    def calls(self) -> list[Call]:
        """Itself, and those within it."""
        values = leaves([self.owner, *(each.value for each in self.arguments)])
        return [self, *(call for value in values if isinstance(value, Call) for call in value.calls)]


@dataclass(frozen=True)
class Code:
    """A value that is known only by its expression."""

    text: str


@dataclass(frozen=True)
class File:
    """A path in the test's folder. With no `content` nothing is there, and a tuple holds a folder's files."""

    name: str
    content: str | tuple[File, ...] | None = None
    as_text: bool = False


@dataclass(frozen=True)
class Stream:
    """A file in memory."""

    content: str | bytes


@dataclass(frozen=True, eq=False)
class Program:
    """One test in the making, which is about its last step. `variables` and `files` are set up beforehand."""

    subject: Call | None
    steps: tuple[Call, ...]
    variables: tuple[tuple[str, str], ...] = ()
    files: tuple[File, ...] = ()

    @property
    def focus(self) -> Operation:
        return self.steps[-1].operation

    @cached_property
    def arguments(self) -> list[Argument]:
        tops = filter(None, (self.subject, *self.steps))
        return [argument for top in tops for call in top.calls for argument in call.arguments]


def leaves(value: Any) -> Iterator[Any]:
    """What is in a value, however deep its collections are."""
    if type(value) is dict:
        yield from leaves([*value, *value.values()])
    elif type(value) in (list, tuple, set, frozenset):
        for item in value:
            yield from leaves(item)
    else:
        yield value
