"""Turns the jumps that a run made into coverage of the functions under test."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from qalab.labs.testgen.pycode.measurement import Covered
from qalab.labs.testgen.pycode.source import Source


def covered(source: Source, arcs: Iterable[tuple[int, int]]) -> Covered:
    """coverage.py parses the code here, and never runs it. A `def` line is left out: an import alone reaches it."""
    from coverage import Coverage

    with TemporaryDirectory(prefix="qalab-") as folder:
        file, report = Path(folder).resolve() / "source.py", Path(folder, "report.json")
        file.write_text(source.text, encoding="utf-8")
        analyst = Coverage(data_file=None, branch=True, config_file=False)
        analyst.get_data().add_arcs({str(file): {*arcs, (-1, 1)}})
        analyst.json_report(outfile=str(report))
        (found,) = json.loads(report.read_text(encoding="utf-8"))["files"].values()
    scope = {line for node in source.functions() for line in range(node.body[0].lineno, (node.end_lineno or 0) + 1)}
    ran, missed = ([line for line in found[key] if line in scope] for key in ("executed_lines", "missing_lines"))
    taken, untaken = (
        [(start, max(end, 0)) for start, end in found[key] if start in scope]
        for key in ("executed_branches", "missing_branches")
    )
    share = _share(len(ran) + len(taken), len(missed) + len(untaken))
    return Covered(
        share, _share(len(taken), len(untaken)) if taken or untaken else share, tuple(missed), tuple(untaken)
    )


def _share(reached: int, missed: int) -> float:
    return reached / (reached + missed) if missed else 1.0
