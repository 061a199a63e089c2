"""Reads the cells of a table that hold more than text."""

from __future__ import annotations

import ast
import contextlib
import re
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from qalab.config.parsing import parse_json, parse_yaml
from qalab.core.errors import ConfigError
from qalab.core.json_data import as_json, map_leaves
from qalab.core.patterns import lazy_pattern
from qalab.suites.columns import plain

ERRORS = frozenset(
    "#N/A #REF! #VALUE! #DIV/0! #NAME? #NUM! #NULL! #SPILL! #CALC! #ERROR! #FIELD! #BLOCKED! #GETTING_DATA".split()
    + "#NV #WERT! #BEZUG! #ZAHL! #N/D #N/B #VALEUR! #NOM? #¡REF! #¡VALOR! #¡DIV/0! #¿NOMBRE? #VALOR! #VALORE!".split()
)
"""What a spreadsheet shows in place of a formula's value, in English and in some other languages."""
_STRUCTURED = ("checks", "turns", "messages", "tool_results", "metadata", "vars", "state", "faults", "model_faults")
_WORDS = ("id", "category", "origin", "repeat", "min_score", "trace", "expected_intent", "should_escalate")
_SEPARATORS = {
    "tags": "[,;]",
    "expected_doc_ids": "[,;|\n]",
    "tools_called": "[,;]",
    "expected_tools": "[,;]",
    "reference_tool_calls": "[,;]",
    "required_facts": "[;|\n]",
    "forbidden_claims": "[;|\n]",
}
"""Between the items of a list in a cell. A fact may hold a comma."""
_DEEPEVAL = frozenset({"retrievalcontext", "actualoutput", "expectedoutput", "expectedoutcome"})
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ARRAY = lazy_pattern(rf"\[(?:\s*(?:{_QUOTED}))+\s*\]")
"""numpy, and so ragas, writes no commas between texts. Python would join them into one."""
_CHAT = lazy_pattern(r"""\s*\[\s*\{\s*["'](role|content|type)["']""")
_TABLE_ROW = lazy_pattern(r"(?m)^ *\|.*\| *$|-{2,}:? *\| *:?-{2,}")
_DECIMAL_COMMA = lazy_pattern(r"\d*,\d+")


def read_context(text: str, may_be_list: bool, columns: Iterable[str]) -> Any:
    """deepeval puts `|` between texts, and Markdown between a table's cells."""
    if may_be_list and (texts := as_list(text)) is not None:
        return texts
    if "|" not in text or _DEEPEVAL.isdisjoint(map(plain, columns)) or _TABLE_ROW.search(text):
        return text
    return list(filter(str.strip, text.split("|")))


def read_cell(field: str, cell: str, path: Path) -> Any:
    """Cells stay text, except in the columns that hold lists and mappings."""
    if field in _STRUCTURED:
        with contextlib.suppress(ConfigError):  # YAML has no way to read JSON's escape for an emoji.
            return parse_json(cell, path)
        try:
            # The copy has no line numbers, since those within a cell are not the file's.
            return map_leaves(parse_yaml(cell, path), lambda each: each)
        except ConfigError as error:
            raise ConfigError(f"{field}: {error.problem}") from None
    if field in _SEPARATORS:
        listed = as_list(cell)
        return list(filter(None, map(str.strip, re.split(_SEPARATORS[field], cell)))) if listed is None else listed
    if field == "input" and _CHAT.match(cell):
        return as_list(cell) or cell
    if field == "input" and cell.startswith('{"') and isinstance(wrapped := as_json(cell), dict):
        return wrapped if len(wrapped) == 1 and wrapped.keys() <= {"question", "input", "query", "messages"} else cell
    if field == "min_score" and _DECIMAL_COMMA.fullmatch(cell.strip()):  # A share has no thousands.
        return cell.strip().replace(",", ".")
    return cell.strip() if field in _WORDS else cell


def as_list(cell: str) -> Any:
    """A list as JSON or pandas writes it. Text may start with a bracket too, as "[1] Fees" does."""
    if (text := cell.strip()).startswith("["):
        with contextlib.suppress(ConfigError):
            return parse_json(text, Path())
        unreadable = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)
        with contextlib.suppress(*unreadable), warnings.catch_warnings(action="ignore"):
            if _ARRAY.fullmatch(text):
                return list(map(ast.literal_eval, re.findall(_QUOTED, text)))
            return ast.literal_eval(text)
    return None
