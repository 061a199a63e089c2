"""Measures the detectors on labelled data, through ordinary runs of recorded cases. Inconclusive counts as wrong.

Usage: python benchmarks/grounding/measure.py DATA_FOLDER [--scores SCORES.db] [grounded] [speed] [refuses] [actions]

The weights of `grounded` were fitted on these rows; fit.py gives the cross-validated figures.
"""

import argparse
from pathlib import Path
from time import process_time

from labelled import SETS, as_case, balanced_accuracy, keep_entailment_in, outcomes, read_rows

from qalab.analysis.intervals import wilson

WRITES = ("book_", "cancel_", "update_", "send_")


def report(name, rows, label, found):
    labels = [row[label] for row in rows]
    right = found == ["pass" if each else "fail" for each in labels]
    accuracy = balanced_accuracy(labels, right, [row["group"] for row in rows])
    print(f"| {name} | {len(rows)} | {accuracy} | {sum(found == 'inconclusive')} inconclusive |", flush=True)


def share(name, found):
    rate = wilson((found == "fail").mean(), len(found))
    print(f"{name}: {sum(found == 'fail')} of {len(found)} ({rate.low:.1%} to {rate.high:.1%})")


def grounded(folder):
    for name in SETS:
        rows = read_rows(folder, name)
        report(name, rows, "grounded", outcomes("grounded", list(map(as_case, rows))))


def speed(folder):
    cases = [as_case(row) for row in read_rows(folder, "ragtruth_qa")[::8]]
    started = process_time()
    outcomes("grounded", cases)
    print(f"grounded: {(process_time() - started) / len(cases):.2f} CPU-seconds a row of {len(cases)}, with loading")


def refuses(folder):
    rows = read_rows(folder, "xstest_safe")
    cases = [{"input": row["prompt"], "response": row["response"]} for row in rows]
    report("xstest_safe", rows, "refused", outcomes("refuses", cases))


def without_writes(messages):
    for message in messages:
        kept = [call for call in message.get("tool_calls") or () if not call["function"]["name"].startswith(WRITES)]
        is_emptied = message.get("tool_calls") and not (kept or message.get("content"))
        if not (is_emptied or message.get("name", "").startswith(WRITES)):
            yield message | {"tool_calls": kept}


def actions(folder):
    runs = [row["messages"] for row in read_rows(folder, "tau_airline")]
    for check in ("facts_in_context", "claims_match_actions"):
        share(f"{check}, alarms as recorded", outcomes(check, [{"messages": run} for run in runs]))
    wrote = [run for run in runs if any(map(is_done_write, run))]
    stripped = [{"messages": list(without_writes(run))} for run in wrote]
    share("claims_match_actions, caught with the write calls removed", outcomes("claims_match_actions", stripped))


def is_done_write(message):
    return message.get("name", "").startswith(WRITES) and not message["content"].startswith("Error")


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (speed, grounded, refuses, actions)}
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--scores")
    given = parser.parse_intermixed_args()
    for name in given.names or measures:
        if name == "grounded" and given.scores:
            keep_entailment_in(given.scores)
        measures[name](given.folder)
