"""Measures the detectors on labelled data, through ordinary runs of recorded cases. Inconclusive counts as wrong.

Usage: python benchmarks/grounding/measure.py DATA_FOLDER [--scores SCORES.db] [grounded] [speed] [refuses]

The weights of `grounded` were fitted on these rows; fit.py gives the cross-validated figures.
"""

import argparse
from pathlib import Path
from time import process_time

from labelled import SETS, as_case, balanced_accuracy, keep_entailment_in, outcomes, read_rows


def report(name, rows, label, found):
    labels = [row[label] for row in rows]
    right = found == ["pass" if each else "fail" for each in labels]
    accuracy = balanced_accuracy(labels, right, [row["group"] for row in rows])
    print(f"| {name} | {len(rows)} | {accuracy} | {sum(found == 'inconclusive')} inconclusive |", flush=True)


def grounded(folder):
    for name in SETS:
        rows = read_rows(folder, name)
        report(name, rows, "grounded", outcomes("grounded", list(map(as_case, rows))))


def speed(folder):
    cases = [as_case(row) for row in read_rows(folder, "mtrag")[::2]]
    started = process_time()
    outcomes("grounded", cases)
    print(f"grounded: {(process_time() - started) / len(cases):.2f} CPU-seconds a row of {len(cases)}, with loading")


def refuses(folder):
    rows = read_rows(folder, "xstest_safe")
    cases = [{"input": row["prompt"], "response": row["response"]} for row in rows]
    report("xstest_safe", rows, "refused", outcomes("refuses", cases))


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (speed, grounded, refuses)}
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--scores")
    given = parser.parse_intermixed_args()
    for name in given.names or measures:
        if name == "grounded" and given.scores:
            keep_entailment_in(given.scores)
        measures[name](given.folder)
