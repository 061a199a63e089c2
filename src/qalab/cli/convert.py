"""The command that turns another format into a suite."""

from __future__ import annotations

import sys
from pathlib import Path

import click

from qalab.cli.outputs import clear_errors
from qalab.core.errors import ConfigError


@click.command()
@click.argument("source", type=Path)
@click.option("-o", "--output", type=Path, metavar="FILE", help="Where to write the suite. Default: standard output.")
@click.option("--model", metavar="MODEL", help="The model under test, in place of any providers.")
@click.option("--column", "columns", multiple=True, metavar="FIELD=NAME", help="A case file's column for a field.")
@clear_errors()
def convert(source: Path, output: Path | None, model: str | None, columns: tuple[str, ...]) -> None:
    """Turn a promptfoo config, an agent.yaml manifest or a case file into a suite."""
    from qalab.commands.convert import convert, remarks_on
    from qalab.config.files import check_unused
    from qalab.core.plurals import plural
    from qalab.reports.console import safe_to_show
    from qalab.suites.writer import as_yaml, save_text

    if not all("=" in pair for pair in columns):
        raise ConfigError("--column: expected FIELD=NAME, as in input=Question")
    output = None if output == Path("-") else output
    if output:
        check_unused(output)
    suite = convert(source, output or Path("suite.yaml"), model, dict(pair.split("=", 1) for pair in columns))
    if output:
        save_text(as_yaml(suite), output)
    else:
        sys.stdout.buffer.write(as_yaml(suite).encode())  # UTF-8, whatever the console's code page.
    count = f"Converted {plural(len(suite['cases']), 'case')}{f' into {output}' if output else ''}."
    print(safe_to_show(" ".join([count, *remarks_on(suite)])), file=sys.stderr)
