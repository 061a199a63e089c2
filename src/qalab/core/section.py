"""A part of a run's reports. It is described once, and every kind of report draws it."""

from __future__ import annotations

from typing import Any, Literal

from msgspec import Struct

from qalab.core.verdict import Outcome


class Paragraph(Struct, frozen=True, tag="paragraph"):
    """A block of plain `text`. With an `outcome`, it is a conclusion, and stands out."""

    text: str
    outcome: Outcome | None = None


class Table(Struct, frozen=True, tag="table", omit_defaults=True):
    """A block of `rows` of text, under the headings in `columns`.

    On a page, each row's first cell selects the trials that have that value for the filter named in `filters`.
    """

    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    filters: str | None = None


class Bullets(Struct, frozen=True, tag="bullets"):
    """A block of `lines`, each with a bullet."""

    lines: tuple[str, ...]


class Listing(Struct, frozen=True, tag="listing"):
    """A block of `text` whose lines and indentation matter. `language` says how to colour it."""

    text: str
    language: Literal["text", "diff", "python"] = "text"


class Link(Struct, frozen=True, tag="link"):
    """A block that points to a `url`, under a `label`."""

    label: str
    url: str

    @property
    def is_web(self) -> bool:
        """Any other address is shown as text, since a result file can come from anywhere."""
        return self.url.startswith(("http://", "https://"))


Block = Paragraph | Table | Bullets | Listing | Link


class Conclusion(Struct, frozen=True):
    """The answer to the question that a run was for, where that is not its gate's.

    `words` are the answer, `outcome` says whether it is good news, and `reason` says why.
    """

    words: str
    outcome: Outcome
    reason: str


class Section(Struct, frozen=True):
    """A part of a report, under a `title`.

    `blocks` are for people. `data` is for programs, and stands under `name` in the result document. A `conclusion` is
    the answer of the whole run.
    """

    name: str
    title: str
    blocks: tuple[Block, ...]
    data: Any = None
    conclusion: Conclusion | None = None
