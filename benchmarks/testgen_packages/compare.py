"""`qalab testgen --model none` beside Pynguin, on modules of well-known packages, with a minute of processor time each.

    python benchmarks/testgen_packages/compare.py WORK_FOLDER [tuned | held-out | MODULE...]

It installs the packages and Pynguin into the folder, and keeps each test file and its figures there: remove a tool's
folder to run it again. Pynguin's minute is for its search alone. It keeps every assertion, where its default drops some
by a mutation analysis that takes minutes more. qalab's minute is for the whole command.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import fmean

from jail import run_jailed
from subjects import HELD_OUT, TUNED, file_of, packages

SECONDS, MUTANTS = 60, 40


def by_pynguin(work, module, folder):
    options = {"project-path": packages(work), "module-name": module, "output-path": "/out", "seed": 1}
    options |= {"maximum-search-time": SECONDS, "assertion-generation": "SIMPLE"}
    with (folder / "log.txt").open("w") as log:
        arguments = (f"--{name}={value}" for name, value in options.items())
        run_jailed(work, folder, "peer.py", "--no-rich", "-v", *arguments, stdout=log, stderr=log)


def by_qalab(work, module, folder):
    command = [sys.executable, "-m", "qalab", "testgen", "generate", file_of(work, module), "--model", "none"]
    command += ["--seconds", str(SECONDS), "-o", "test_it.py"]
    paths = os.pathsep.join(filter(None, (os.environ.get("PYTHONPATH"), str(packages(work)))))
    variables, before = os.environ | {"PYTHONPATH": paths}, sum(os.times()[2:4])
    with (folder / "log.txt").open("w") as log:
        subprocess.run(command, cwd=folder, env=variables, stdout=log, stderr=log, check=False)
    (folder / "seconds.txt").write_text(f"{sum(os.times()[2:4]) - before:.0f}")


def figures(work, tool, module, mutants=MUTANTS):
    folder = work / tool / module
    if not (folder / "log.txt").exists():
        folder.mkdir(parents=True, exist_ok=True)
        {"pynguin": by_pynguin, "qalab": by_qalab}[tool](work, module, folder)
    if not (kept := folder / "figures.json").exists():
        shared = work / "measuring" / module  # Both tools meet the mutants that are kept here.
        shared.mkdir(parents=True, exist_ok=True)
        shutil.copy(next(folder.glob("test_*.py"), os.devnull), shared / f"{tool}.py")
        arguments = (module, file_of(work, module), f"/out/{tool}.py", mutants)
        done = run_jailed(work, shared, "measuring.py", *arguments, stdout=subprocess.PIPE)
        kept.write_text(json.dumps(json.loads(done.stdout)))
    return json.loads(kept.read_text())


def row(name, *cells):
    print(f"| {name} | {' | '.join(', '.join(pair) for pair in cells)} |", flush=True)


if __name__ == "__main__":
    work, *modules = sys.argv[1:]
    work = Path(work).resolve()
    modules = {"tuned": TUNED, "held-out": HELD_OUT}.get(next(iter(modules), "tuned"), modules)
    print("| Module (qalab, Pynguin) | Coverage | Mutants killed | Tests | Passes twice, and leaves nothing |")
    print("|---|---|---|---|---|")
    found = []
    for module in modules:
        found.append(pair := [figures(work, tool, module) for tool in ("qalab", "pynguin")])
        kills, counts = [f"{e['killed']} of {e['mutants']}" for e in pair], [str(each["tests"]) for each in pair]
        row(
            f"`{module}`",
            [f"{e['coverage']:.0%}" for e in pair],
            kills,
            counts,
            ["yes" if e["clean"] else "no" for e in pair],
        )
    tools = list(zip(*found, strict=True))
    totals = ([str(sum(each[key] for each in own)) for own in tools] for key in ("killed", "tests", "clean"))
    row("Mean, or sum", [f"{fmean(each['coverage'] for each in own):.1%}" for own in tools], *totals)
