"""Single calls of a function: what somebody expects of one, and what it really gave."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

Voice = Literal["docstring", "model"]
Effect = Literal["returns", "raises", "changes"]


class Claim(Struct, frozen=True):
    """`call` and `expected` are source text. With no `expected`, it is only an input worth trying.

    One that `is_tested` stands in a test that is kept, so that no example need repeat it.
    """

    function: str
    call: str
    by: Voice
    expected: str | None = None
    raises: bool = False
    is_tested: bool = False


class Example(Struct, frozen=True):
    """All as source text. An argument's key is its name, its name and = if passed so, or * and its name.

    `expected` is the result, the exception's class, or the new value of the argument that is `changed`. The call stands
    in `frame`, at the braces. With no `stated_by`, it only pins what the code does now.
    """

    function: str
    arguments: dict[str, str]
    effect: Effect
    expected: str
    frame: str = "{}"
    changed: str | None = None
    imports: tuple[str, ...] = ()
    stated_by: Voice | None = None
    disputed: str | None = None

    @property
    def call(self) -> str:
        return call_text(self.function, self.arguments)


class Suspicion(Struct, frozen=True):
    """A suspected bug: either the code or the expectation is wrong."""

    by: Voice
    call: str
    expected: str
    found: str
    raises: bool = False

    def __str__(self) -> str:
        return f"{self.call}: the {self.by} expects {self.expected}, but {self.found}"


class Findings(Struct, frozen=True):
    examples: tuple[Example, ...] = ()
    suspicions: tuple[Suspicion, ...] = ()
    notes: tuple[str, ...] = ()

    def __add__(self, other: Findings) -> Findings:
        return Findings(self.examples + other.examples, self.suspicions + other.suspicions, self.notes + other.notes)


def call_text(function: str, arguments: dict[str, str]) -> str:
    given = (key + text if key[-1] == "=" else f"*{text}" if key[0] == "*" else text for key, text in arguments.items())
    return f"{function}({', '.join(given)})"
