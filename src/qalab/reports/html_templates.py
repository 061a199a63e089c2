"""The templates that the HTML report and the web app share."""

from __future__ import annotations

from functools import cache

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from qalab.core.plurals import plural
from qalab.core.verdict import Outcome
from qalab.reports import wording
from qalab.reports.console import one_line, printable


@cache
def templates(*packages: str) -> Environment:
    """Those in `page/` here, and in that folder of each of the packages. All that they are given is escaped."""
    loader = ChoiceLoader([PackageLoader(package, "page") for package in (*packages, "qalab.reports")])
    pages = Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    pages.globals["OUTCOMES"] = tuple(Outcome)
    pages.filters |= {
        "number": lambda value: f"{value:,}" if isinstance(value, int) else value,
        "place": lambda share: f"{share:.2%}",
        "percent": wording.percent,
        "interval": wording.interval,
        "score": wording.score,
        "plural": plural,
        "one_line": one_line,
        "printable": printable,
    }
    return pages
