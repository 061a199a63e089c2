"""Turns labelled replies, and labelled pairs of replies, into recorded cases."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from qalab.commands.calibrate.agreement import BAD, GOOD, PAIRS
from qalab.config.documents import Node
from qalab.config.forms import Bare
from qalab.config.parsing import parse_yaml
from qalab.core.case import Case, CheckSpec
from qalab.core.codec import as_text
from qalab.core.errors import ConfigError
from qalab.core.suite import Variant
from qalab.suites.cases import read_cases
from qalab.suites.checks import read_checks
from qalab.suites.columns import plain
from qalab.suites.labels import UNSURE, cell, word, yes_or_no

RECORDED = Variant("recorded", {})
_IS_FIRST = dict.fromkeys(("1", "1.0", "a", "output1"), True) | dict.fromkeys(("2", "2.0", "b", "output2"), False)


def read_check_options(texts: Sequence[str]) -> tuple[CheckSpec, ...]:
    """Each is `name` or `name: value`. A plain value runs to the end, so a rubric may hold a colon or a #."""
    entries: list[object] = []
    try:
        for name, _, rest in (text.partition(":") for text in texts):
            value = rest.strip()
            parsed = parse_yaml(value, Path()) if value.startswith(("[", "{", '"', "'")) else Bare(value)
            entries.append({name.strip(): parsed if value else None})
        return read_checks(Node(entries, Path()))
    except ConfigError as error:
        raise ConfigError(f"--check: {error.problem}") from None


class Examples:
    """A case's category is its label. `unlabelled` counts the rows that are left out, once they have been read."""

    def __init__(self, checks: tuple[CheckSpec, ...], column: str | None) -> None:
        self._checks, self._column, self.unlabelled = checks, column, 0

    def read(self, rows: Iterable[Node]) -> Iterator[Case]:
        seen: Counter[tuple[str, int | None]] = Counter()
        for row in rows:
            case = (
                self._pair(row)
                if word(row, "output_2") or (word(row, "better") and not self._checks)
                else self._reply(row)
            )
            if case is None:
                self.unlabelled += 1
                continue
            seen[key := (case.id, case.repeat)] += 1  # One question may have several labelled replies.
            yield case if seen[key] == 1 else replace(case, id=f"{case.id}-{seen[key]}")

    def _reply(self, row: Node) -> Case | None:
        columns = [self._column] if self._column else ["label", *(spec.name for spec in self._checks)]
        if (good := yes_or_no(row, *columns)) is None:
            return None
        checks = self._checks
        if not checks and "checks" not in row.value:
            rubric = word(row, "rubric")
            checks = (CheckSpec("rubric", rubric) if rubric else CheckSpec("criteria"),)
        return _case(row, row.value, checks, GOOD if good else BAD)

    def _pair(self, row: Node) -> Case | None:
        """The better of the two is the reply, so a judge that agrees passes it."""
        better = word(row, *([self._column] if self._column else ["better", "label"])).lower()
        if better in ("tie", *UNSURE):
            return None
        if (is_first := _IS_FIRST.get(plain(better))) is None:
            raise row.error(f"the better of a pair is 1, 2 or tie, not {better[:40]!r}")
        if self._checks:
            raise row.error("this row is a pair, which the judge compares. Leave out --check")
        if "response" not in row.value or not word(row, "output_2"):
            raise row.error("a pair needs a reply under both 'output_1' and 'output_2'")
        first, second = as_text(row.value["response"]), as_text(cell(row, "output_2"))
        best, other = (first, second) if is_first else (second, first)
        return _case(row, row.value | {"response": best, "checks": []}, (CheckSpec("better_than", other),), PAIRS)


def _case(row: Node, fields: dict[str, object], checks: tuple[CheckSpec, ...], label: str) -> Case:
    (case,) = read_cases(row.holding(fields), checks, RECORDED)
    if case.scene.recording is None:
        raise row.error("the row has a label but no reply. Put it under 'response', or name its run with --run RUN")
    return replace(case, category=label, tags=(*case.tags, *filter(None, [case.category])), min_score=None)
