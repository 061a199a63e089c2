"""Reads the examples out of the manual's pages."""

import re
import shlex
import textwrap

from tests.conftest import ROOT

DOCS = ROOT / "docs"
BLOCK = re.compile(r'^ *```(\w+)(?: title="(.+?)")?\n(.*?)^ *```', re.MULTILINE | re.DOTALL)
EXITS = re.compile(r"#.*\bexits (\d)")


def read(page):
    return page.read_text(encoding="utf-8")


def blocks(text):
    return [(language, title, textwrap.dedent(block)) for language, title, block in BLOCK.findall(text)]


def tables(text):
    """Each table's rows, the header first, as lists of cells."""
    for table in re.findall(r"(?:^\|.*\n)+", BLOCK.sub("", text), re.MULTILINE):
        header, _, *rows = table.splitlines()
        yield [
            [cell.strip().replace(r"\|", "|") for cell in re.split(r"(?<!\\)\|", row)[1:-1]] for row in (header, *rows)
        ]


def prose(page):
    return BLOCK.sub("", read(page))


def command_lines(text):
    return re.findall(r"^ *(?:[A-Z_]+=\S+ )*qalab (.+)", text.replace("\\\n", " "), re.MULTILINE)


def words(line):
    return shlex.split(line.partition(" || ")[0], comments=True)
