"""How many real bugs the generated tests catch, on HumanEvalPack (bigcode-project/octopack, MIT).

    python benchmarks/testgen_bugs.py DATA_FOLDER FIRST_ROW END_ROW [OPTIONS OF qalab testgen eval]

The generator sees each correct function without its docstring. Only the `catches_bugs` check sees the buggy twin.
"""

import ast
import json
import os
import sys
from contextlib import chdir, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from qalab.cli import main


def without_docstrings(code):
    tree = ast.parse(code)
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.Module):
            kept = [
                each for each in node.body if not (isinstance(each, ast.Expr) and isinstance(each.value, ast.Constant))
            ]
            node.body = kept or [ast.Pass()]
    return ast.unparse(tree) + "\n"


def entry(row):
    code = without_docstrings(row["correct"])
    return {"name": row["id"], "code": code, "bugs": [{"old": code, "new": without_docstrings(row["buggy"])}]}


def evaluate(entries, options):
    with TemporaryDirectory() as folder, chdir(folder), suppress(SystemExit):
        Path("set.json").write_text(json.dumps(entries))
        try:
            main(["testgen", "eval", "set.json", "--json", "result.json", *options])
        finally:
            document = json.loads(Path("result.json").read_text())
    return document


def having(document, check):
    return sum(v["outcome"] == "pass" for trial in document["trials"] for v in trial["verdicts"] if v["check"] == check)


if __name__ == "__main__":
    folder, first, end, *options = sys.argv[1:]
    rows = Path(folder, "humaneval_bugs.jsonl").read_text().splitlines()[int(first) : int(end)]
    with os.fdopen(os.dup(1), "w") as out:  # The command takes standard output for itself.
        result = evaluate([entry(json.loads(row)) for row in rows], options)
        found, count = result["testgen"], len(rows)
        figures = {
            "files that pass on the correct function": f"{having(result, 'tests_pass')} of {count}",
            "files that fail on the buggy twin": f"{having(result, 'catches_bugs')} of {count}",
            "mean branch coverage": f"{found['average_branch_coverage']:.1%}",
            "mean share of mutants killed": f"{found['average_mutation']:.1%}",
            "tests a file": f"{sum(each['tests'] for each in found['results']) / count:.1f}",
            "attempts a file": f"{sum(each['attempts'] for each in found['results']) / count:.2f}",
            "processor seconds a file": f"{sum(os.times()[:4]) / count:.1f}",
        }
        print("", *(f"{name}: {value}" for name, value in figures.items()), sep="\n", file=out)
