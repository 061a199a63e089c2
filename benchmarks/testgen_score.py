"""The time of `qalab testgen score`, against starting pytest afresh for each mutant.

python benchmarks/testgen_score.py
"""

import os
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from qalab.labs.testgen.pycode.mutants import mutants_of
from qalab.labs.testgen.pycode.source import inline_source

CODE = """\
def postage(grams, express=False):
    if grams <= 0 or grams > 2000:
        raise ValueError("cannot be sent")
    cents, left = 150, grams - 100
    while left > 0:
        cents += 40
        left -= 250
    if express and grams < 1000:
        cents = cents * 2 + 10
    return min(cents, 600)
"""
TESTS = """\
import pytest
from post import postage

@pytest.mark.parametrize(("grams", "cents"), [(1, 150), (100, 150), (101, 190), (351, 230), (2000, 470)])
def test_by_weight(grams, cents):
    assert postage(grams) == cents

@pytest.mark.parametrize(("grams", "cents"), [(100, 310), (999, 600), (1000, 310)])
def test_express(grams, cents):
    assert postage(grams, express=True) == cents

@pytest.mark.parametrize("grams", [0, 2001])
def test_refused(grams):
    with pytest.raises(ValueError):
        postage(grams)
"""


def seconds(*arguments):
    """On the clock, and of processor time."""
    clock, processor = perf_counter(), sum(os.times()[2:4])
    subprocess.run([sys.executable, "-m", *arguments], check=True, capture_output=True)
    return perf_counter() - clock, sum(os.times()[2:4]) - processor


if __name__ == "__main__":
    mutants = len(mutants_of(inline_source(CODE)))
    with TemporaryDirectory() as folder, chdir(folder):
        Path("post.py").write_text(CODE)
        Path("test_post.py").write_text(TESTS)
        ours = min(seconds("qalab", "testgen", "score", "post.py", "test_post.py") for _ in range(3))
        os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        fresh = min(seconds("pytest", "-q") for _ in range(3))
    print(f"score, {mutants} mutants: {ours[0]:.1f} s, and {ours[1]:.1f} s of processor time")
    print(f"a fresh pytest for each would take {mutants * fresh[1] / ours[1]:.1f} times the processor time")
