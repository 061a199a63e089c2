"""In the sandbox: searches for one module's examples."""

from __future__ import annotations

import warnings
from typing import Any

import pytest  # noqa: F401 - imported before the fork, and outside the search's time
from msgspec import to_builtins

from qalab.core.codec import decode
from qalab.labs.testgen.pycode.examples import Order
from qalab.labs.testgen.pycode.search.hints import vocabulary
from qalab.labs.testgen.pycode.search.searching import Search
from qalab.labs.testgen.pycode.source import Source
from qalab.sandbox.server import Emit, serve, take_output


def _handle(request: dict[str, Any], emit: Emit) -> None:
    search = Search(decode(Source, request["source"]), decode(Order, request["order"]), emit)
    warnings.simplefilter("always")
    with search.guard:
        for findings in search.stages():
            emit({"found": to_builtins(findings)})


if __name__ == "__main__":
    vocabulary()
    serve(_handle, take_output())
