"""What the search is asked for, and what it finds: pieces of tests, and suspected bugs."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

from qalab.labs.testgen.pycode.mutants import Mutant

FIXTURES = ("tmp_path", "monkeypatch", "capsys", "caplog")
"""Those of pytest that an example may use."""
Voice = Literal["docstring", "model"]


class Claim(Struct, frozen=True):
    """What somebody expects of one call. `call` and `expected` are source text. With no `expected`, it is only an
    input worth trying.

    One that `is_tested` stands in a test that is kept, so that no example need repeat it. One that `is_disputed` does
    not hold.
    """

    function: str
    call: str
    by: Voice
    expected: str | None = None
    raises: bool = False
    is_tested: bool = False
    is_disputed: bool = False


class Gaps(Struct, frozen=True):
    """What the user's own `tests`, given by their text, leave untested. A branch out of its function ends at line 0."""

    lines: tuple[int, ...]
    branches: tuple[tuple[int, int], ...]
    survivors: tuple[Mutant, ...]
    tests: tuple[str, ...] = ()


class Order(Struct, frozen=True):
    """What one search is to do, in so many `seconds` of processor time. It leaves the `barred` operations alone."""

    seconds: float
    claims: tuple[Claim, ...] = ()
    gaps: Gaps | None = None
    barred: tuple[str, ...] = ()


class Example(Struct, frozen=True, kw_only=True):
    """Statements that pass, about one `subject` such as `Cart.add`. `set_up` and `decorator` keep them hermetic.

    `files` are the names that they use in `tmp_path`. The last statement `is_harmless` if it leaves its object as it
    was. With no `stated_by`, it only pins what the code does now.

    The rest is for its name: whether it `builds` an object, the arguments of `pytest.raises`, the value that it
    `gives`, how its own and deeper `conditions` came out, its `setting` in words, the optional arguments given, and
    the `summary` from the docstring.
    """

    subject: str
    family: str
    statements: tuple[str, ...]
    set_up: tuple[str, ...] = ()
    decorator: str | None = None
    builds: bool = False
    raises: str | None = None
    gives: str | None = None
    conditions: tuple[tuple[str, bool], ...] = ()
    deeper_conditions: tuple[tuple[str, bool], ...] = ()
    files: tuple[str, ...] = ()
    is_harmless: bool = False
    setting: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    summary: str = ""
    stated_by: Voice | None = None
    disputed: str | None = None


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
    """`definitions` has the statement that binds each global name which the examples may use. They all rest on
    the `fixture`, which pytest applies by itself.
    """

    examples: tuple[Example, ...] = ()
    suspicions: tuple[Suspicion, ...] = ()
    notes: tuple[str, ...] = ()
    definitions: dict[str, str] = {}
    fixture: str | None = None
