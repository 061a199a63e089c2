"""The files that a command writes its reports to."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from qalab.cli.invocation import begin_phase, beside_standard_output
from qalab.config.replacing import replacing
from qalab.core.errors import ConfigError

if TYPE_CHECKING:
    from qalab.core.section import Section
    from qalab.reports.result import Result
    from qalab.reports.several import SuiteRun

STANDARD_OUTPUT = "-"
BASELINE = "save-baseline"
GITLAB_JUNIT_BYTES = 30 * 1000**2
_RENDERERS = {"markdown": "markdown", "html": "html", "junit": "junit", "csv": "spreadsheet"}
"""Modules of `qalab.reports`, each with `write` and `write_comparison`. One is imported only when it is asked for."""


class ReportFiles:
    """`names` holds a file's name for each format that was asked for. Making one checks that all can be written."""

    def __init__(self, names: Mapping[str, str]) -> None:
        from qalab.config.files import check_writable

        self.names = dict(sorted(names.items(), key=lambda entry: entry[0] != "json"))
        if len(kinds := [kind for kind, name in self.names.items() if name == STANDARD_OUTPUT]) > 1:
            raise ConfigError(f"--{kinds[0]} and --{kinds[1]} would both write to standard output")
        for name in self.names.values():
            if name != STANDARD_OUTPUT:
                check_writable(Path(name))

    def console(self, stdout: TextIO) -> TextIO:
        """Where the terminal's report goes."""
        return beside_standard_output() if STANDARD_OUTPUT in self.names.values() else stdout

    @contextmanager
    def opened(self, kind: str, stdout: TextIO) -> Iterator[TextIO]:
        if (name := self.names[kind]) != STANDARD_OUTPUT:
            with replacing(Path(name)) as file:
                yield file
            return
        from qalab.reports.console import commandless

        if isinstance(stdout, io.TextIOWrapper):
            stdout.reconfigure(encoding="utf-8", newline="")
        yield commandless(stdout, is_json=kind in ("json", BASELINE))
        stdout.flush()

    def show(self, sections: Iterable[Section], document: object) -> None:
        """For a command that has no run to report: the sections for people, and the document for `--json`."""
        from qalab.core.codec import encode
        from qalab.reports.terminal import print_sections

        if "json" in self.names:
            with self.opened("json", sys.stdout) as file:
                print(encode(document), file=file)
        print_sections(sections, self.console(sys.stdout))

    def write_several(self, runs: Sequence[SuiteRun], stdout: TextIO) -> None:
        """For the formats that can hold more than one suite."""
        from qalab.reports import several

        for kind in self.names:
            with self.opened(kind, stdout) as file:
                if kind == "json":
                    several.write_json(runs, file)
                else:
                    import_module(f"qalab.reports.{_RENDERERS[kind]}").write_several(runs, file)

    def write(self, result: Result, stdout: TextIO, *, only_comparison: bool = False) -> None:
        """One file that cannot be written does not cost the others."""
        begin_phase("report")
        faults: list[Exception] = []
        for kind in self.names:
            try:
                with self.opened(kind, stdout) as file:
                    if kind == "json":
                        result.write_json(file)
                    elif kind == BASELINE:
                        result.write_baseline(file)
                    else:
                        renderer = import_module(f"qalab.reports.{_RENDERERS[kind]}")
                        (renderer.write_comparison if only_comparison else renderer.write)(result, file)
            except (OSError, ConfigError) as fault:
                faults.append(fault)
        if faults:
            raise faults[0]
        name = self.names.get("junit", STANDARD_OUTPUT)
        if name != STANDARD_OUTPUT and Path(name).stat().st_size >= GITLAB_JUNIT_BYTES:
            print(
                f"GitLab will not read {name}: it takes JUnit files of under 30 MB. Split the suite.", file=sys.stderr
            )
