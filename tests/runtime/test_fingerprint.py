from pathlib import Path

import pytest

from qalab.runtime.fingerprint import fingerprint


@pytest.mark.parametrize(
    "named",
    [
        {"command": ["python", "shop/agent.py"]},
        {"command": ["python", "-m", "shop.agent"]},
        {"promptfoo": "exec: python 'shop/agent.py'"},
        "file://shop/agent.py:prompt",
    ],
)
def test_code_is_found_however_it_is_named(write, named):
    write("shop/agent.py", "import words")
    write("shop/words.py", "")
    assert set(fingerprint([named], Path())) == {"shop/agent.py", "shop/words.py"}


@pytest.mark.parametrize("line", ["from . import words", "from .words import *", "from ..shop.words import HELLO"])
def test_relative_imports_are_followed(write, line):
    write("shop/agent.py", line)
    write("shop/words.py", "")
    assert set(fingerprint(["shop/agent.py"], Path())) == {"shop/agent.py", "shop/words.py"}
