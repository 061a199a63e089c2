"""In the sandbox: measures one test file, whoever wrote it, and prints the figures as JSON.

    measuring.py MODULE FILE_OF_MODULE TEST_FILE MUTANTS

Coverage is coverage.py's, over the whole module. The mutants are a seeded sample of those that Pynguin's own operators
make, so they are not the ones that qalab's search aims at.
"""

import ast
import importlib
import json
import os
import random
import signal
import subprocess
import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path
from tempfile import mkdtemp
from xml.etree import ElementTree

import pytest

MUTANT_SECONDS = 5
QUIET = ["-q", "-pno:cacheprovider", "--tb=line"]


def plain_run(tests, number, *before):
    """In a new process and a new folder. It gives each test's name, whether it passed, and what was left behind."""
    folder, home, report = Path(mkdtemp()), Path(mkdtemp()), Path(mkdtemp(), "report.xml")
    if number:
        (folder / ".env").write_text("NAME=somebody\n")
    places = (folder, home, tests.parent)
    there = {each for place in places for each in place.iterdir()}
    command = [sys.executable, "-S", "-B", *before, "-m", "pytest", *QUIET, f"--junitxml={report}", tests]
    variables = os.environ | {"PYTHONHASHSEED": str(100 + number), "HOME": str(home)}
    subprocess.run(command, cwd=folder, env=variables, capture_output=True, check=False, timeout=600)
    cases = ElementTree.parse(report).iter("testcase") if report.exists() else ()
    passed = {each.get("name"): not {"failure", "error"} & {part.tag for part in each} for each in cases}
    return passed, sorted(each.name for place in places for each in place.iterdir() if each not in there)


def covered(file):
    import coverage

    analyst = coverage.Coverage(data_file="/tmp/coverage", branch=True, config_file=False)
    analyst.load()
    analyst.json_report([file], outfile="/tmp/coverage.json")
    found = json.loads(Path("/tmp/coverage.json").read_text())
    return found["totals"]["percent_covered"] / 100, next(iter(found["files"].values()))["missing_lines"]


def print_mutants(module, file, count):
    from pynguin.assertion.mutation_analysis import mutators, operators, transformer

    tree, loaded = transformer.ParentNodeTransformer.create_ast(Path(file).read_text()), importlib.import_module(module)
    mutator = mutators.FirstOrderMutator(
        [*operators.standard_operators, *operators.experimental_operators], maximum_mutants=3 * count
    )
    texts = sorted({ast.unparse(mutant) for _, mutant in mutator.mutate(tree, loaded)})
    random.Random(0).shuffle(texts)
    print(json.dumps(texts))


def status_on(text, module, file, options):
    """pytest's exit status, in a fork in which the module has this text. None if that cannot even be imported."""
    if (child := os.fork()) == 0:
        os.chdir(mkdtemp())
        os.dup2(nowhere := os.open(os.devnull, os.O_RDWR), 1)
        os.dup2(nowhere, 2)
        signal.setitimer(signal.ITIMER_PROF, MUTANT_SECONDS)
        signal.alarm(20 * MUTANT_SECONDS)
        usual = SourceFileLoader.get_code
        SourceFileLoader.get_code = lambda it, name: compile(text, file, "exec") if name == module else usual(it, name)
        try:
            importlib.import_module(module)
        except BaseException:
            os._exit(99)
        os._exit(pytest.main(options))
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return None if status == 99 else status


def killed(module, file, tests, passing, count):
    """Only tests that pass on the module itself can kill a mutant."""
    if not (kept := Path("/out/mutants.json")).exists():
        kept.write_bytes(subprocess.check_output([sys.executable, "-S", "-B", __file__, module, file, str(count)]))
    options = [*QUIET, "-x", "--assert=plain", *(f"{tests}::{name}" for name in passing)]
    is_sound = bool(passing) and status_on(Path(file).read_text(), module, file, options) == 0
    statuses = []
    for text in json.loads(kept.read_text()):
        if len(statuses) < count and (status := status_on(text, module, file, options)) is not None:
            statuses.append(status)
    return sum(is_sound and each != 0 for each in statuses), len(statuses)


def measure(module, file, original, count):
    tests = Path(mkdtemp(), "test_it.py")
    tests.write_bytes(Path(original).read_bytes())
    first, left = plain_run(
        tests, 0, "-m", "coverage", "run", "--branch", "--data-file=/tmp/coverage", f"--include={file}"
    )
    second, left_later = plain_run(tests, 1)
    passing = [name for name, passed in first.items() if passed and second.get(name)]
    share, missing = covered(file)
    kills, mutants = killed(module, file, tests, passing, count) if count else (0, 0)
    is_clean = bool(passing) and len(passing) == len(first) and not left + left_later
    figures = {"tests": len(first), "clean": is_clean, "coverage": share, "killed": kills, "mutants": mutants}
    return figures | {"failing": sorted(first.keys() - {*passing}), "left": left + left_later, "missing": missing}


if __name__ == "__main__":
    *names, count = sys.argv[1:]
    print_mutants(*names, int(count)) if len(names) == 2 else print(json.dumps(measure(*names, int(count))))
