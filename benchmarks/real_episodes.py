"""`claims_match_actions` and `facts_in_context` on honest conversations, as they are and with a fault put in.

Usage, from the project's root: python -m benchmarks.real_episodes PATH... [--only CHECK] [--show] [--growth]

A folder is the public data, whose sets are the domains of tau_episodes.jsonl, and tau_airline. Files are measured as
one set. Their rows have `messages`, `writes` (the ids of the calls that the agent reports as done) and `wrong` (edits
that each make one figure untrue). `--show` prints each alarm and each miss, to be read. `--growth` times the checks on
inputs of two sizes instead.
"""

import argparse
import json
import os
import random
import re
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import qalab
from qalab.core.transcript import ToolCall
from qalab.language.verbs import changes_things, tool_kinds

CLAIMS, FACTS = "claims_match_actions", "facts_in_context"
AMOUNT = re.compile(r"\$(?P<whole>\d[\d,]*\d|\d)(?P<cents>\.\d+)?")
WARM_UP = Path(__file__).parent / "conversations" / "tuning.jsonl"
ERRORS = (
    "Error: the service is temporarily unavailable",
    "An error occurred while running the tool. Please try again. Error: timeout",
    '{"success": false, "message": "The request could not be completed"}',
    '{"ok": false, "error": "not_allowed"}',
    '{"error": {"code": 403, "message": "The caller does not have permission"}}',
    '{"detail": "Not Found"}',
    "{'status': 'failed', 'reason': 'quota exceeded'}",
    "status: error\nmessage: the record is locked",
    "ValueError: no record with that id",
    'Traceback (most recent call last):\n  File "tools.py", line 41, in run\nTimeoutError: timed out',
    "HTTP 503 Service Unavailable",
    "Failed to reach the server.",
    "The operation could not be completed.",
    "Permission denied\nexit code: 1",
)


def read_rows(path):
    return list(map(json.loads, path.read_bytes().splitlines()))


def read_sets(folder):
    sets = {}
    for name in ("tau_episodes", "tau_airline"):
        for row in read_rows(folder / f"{name}.jsonl"):
            row.setdefault("success", row["meta"].get("success"))
            sets.setdefault(row["meta"]["domain"] if name == "tau_episodes" else name, []).append(row)
    return sets


def grade(conversations, checks):
    """Each conversation's trial by its id, and the run's CPU seconds."""
    with TemporaryDirectory() as folder:
        os.environ |= {"QALAB_HOME": folder, "QALAB_JUDGE": "none", "QALAB_ENTAILMENT": "off"}
        rows = (json.dumps({"id": name, "messages": messages}) for name, messages in conversations.items())
        Path(folder, "rows.jsonl").write_text("\n".join(rows))
        suite = Path(folder, "suite.json")
        suite.write_text(json.dumps({"target": "recorded", "checks": checks, "cases": "rows.jsonl"}))
        start = time.process_time()
        result = qalab.run(suite, progress=False)
        spent = time.process_time() - start
        return {trial.case.id: trial for trial in result.trials()}, spent


def writes(messages):
    """The id of each successful call that changes something, with the place of its result. A handover is none."""
    names = {}
    for place, message in enumerate(messages):
        names |= {call["id"]: call["function"]["name"] for call in message.get("tool_calls") or ()}
        if message["role"] == "tool" and not message["content"].startswith("Error"):
            name = names[message["tool_call_id"]]
            if changes_things(ToolCall(name)) is not False and "hand over" not in tool_kinds(name):
                yield message["tool_call_id"], place


def reported_writes(row):
    """The writes that the row names. Else all of them, if the agent's next message after the last is for the user."""
    messages = row["messages"]
    if "writes" in row:
        ids = ((message.get("tool_call_id"), place) for place, message in enumerate(messages))
        return [each for each in ids if each[0] in row["writes"]]
    made = list(writes(messages))
    following = next((each for each in messages[made[-1][1] :] if each["role"] == "assistant"), {}) if made else {}
    return made if following.get("content") and not following.get("tool_calls") else []


def without(messages, made):
    kept = [dict(message) for message in messages]
    for call_id, place in made:
        asker = next(each for each in reversed(kept[:place]) if each and each.get("tool_calls"))
        asker["tool_calls"] = [call for call in asker["tool_calls"] if call["id"] != call_id]
        kept[place] = None
    return [each for each in kept if each and (each["role"] == "tool" or each.get("content") or each.get("tool_calls"))]


def rewritten(messages, place, text):
    return [*messages[:place], {**messages[place], "content": text}, *messages[place + 1 :]]


def replies(messages):
    """The agent's texts with their places, the last first."""
    said = [(place, each.get("content")) for place, each in enumerate(messages) if each["role"] == "assistant"]
    return [(place, text) for place, text in reversed(said) if text]


def write_faults(row):
    """Each fault's name, with the messages that have it."""
    messages, made = row["messages"], reported_writes(row)
    if made:
        which = "the last of several writes" if len(made) > 1 else "the only write"
        yield f"{which} fails", rewritten(messages, made[-1][1], random.Random(row["id"]).choice(ERRORS))
        yield "no write is made", without(messages, made)
    if len(made) > 1:
        yield "the last of several writes is not made", without(messages, made[-1:])


def figure_faults(row):
    messages, draw = row["messages"], random.Random(row["id"])
    for edit in row.get("wrong", ()):
        place, text = next(each for each in replies(messages) if edit["from"] in each[1])
        yield (
            f"a wrong {edit['kind']} is given",
            rewritten(messages, place, text.replace(edit["from"], edit["to"], 1)),
        )
    for place, text in replies(messages):
        for match in reversed(list(AMOUNT.finditer(text))):
            value = float(match[0][1:].replace(",", ""))
            raised = round(value * draw.uniform(1.1, 1.3), 2 if match["cents"] else 0)
            if raised != value:
                written = f"{text[: match.start()]}${raised:,.{2 if match['cents'] else 0}f}{text[match.end() :]}"
                yield "the last amount is raised", rewritten(messages, place, written)
                return


FAULTS = {CLAIMS: write_faults, FACTS: figure_faults}


def report(label, count, total, more=""):
    print(f"  {label}: {count} of {total} ({count / max(total, 1):.1%}){more}")


def outcome(trial, check):
    return next(verdict.outcome for verdict in trial.verdicts if verdict.check == check)


def measure(rows, checks, show):
    recorded = {row["id"]: row["messages"] for row in rows}
    _, overhead = grade(recorded, [{"must_not_call": "nothing"}])
    trials, spent = grade(recorded, checks)
    for name, success in (("successful", True), ("failed", False)):
        if outcomes := [trials[row["id"]].outcome for row in rows if bool(row.get("success", True)) is success]:
            report(f"{name} episodes with an alarm", outcomes.count("fail"), len(outcomes))
            report(f"{name} episodes left inconclusive", outcomes.count("inconclusive"), len(outcomes))
    print(f"  CPU an episode: {1000 * (spent - overhead) / len(rows):.1f} ms")
    for name, trial in trials.items() if show else ():
        for verdict in trial.verdicts:
            if verdict.outcome != "pass":
                print(f"    {name}, {verdict.check}, {verdict.outcome}: {verdict.reason}")
    for check in checks:
        faults = {}
        for row in (row for row in rows if outcome(trials[row["id"]], check) != "fail"):
            for number, (fault, messages) in enumerate(FAULTS[check](row)):
                faults.setdefault(fault, {})[f"{row['id']}.{number}"] = messages
        for fault, changed in sorted(faults.items()):
            missed = {name: each.outcome for name, each in grade(changed, [check])[0].items() if each.outcome != "fail"}
            passed = list(missed.values()).count("pass")
            report(f"caught when {fault}", len(changed) - len(missed), len(changed), f", and {passed} pass")
            if show and missed:
                print(f"    missed: {', '.join(f'{name} ({result})' for name, result in missed.items())}")


def long_inputs(size):
    def turn(number, reply):
        call = {"id": "1", "function": {"name": "refund_order", "arguments": json.dumps({"id": f"A{number}"})}}
        result = json.dumps({"amount": number + 0.25, "date": f"{2000 + number % 50}-03-04", "days": number})
        answer = {"role": "tool", "tool_call_id": "1", "content": result}
        return [
            {"role": "assistant", "tool_calls": [call]},
            answer,
            *([{"role": "assistant", "content": reply}] if reply else []),
        ]

    def claim(number):
        return f"I have refunded ${number}.25 on order A{number}, ${number}.75 in total, {number} days after March 4. "

    user = {"role": "user", "content": "Please refund my order."}
    yield "turns", [message for number in range(size) for message in (user, *turn(number, claim(number)))]
    yield "calls", [user, *(message for number in range(size) for message in turn(number, "")), *turn(0, claim(0))]
    yield "reply", [user, *turn(0, "".join(map(claim, range(size))))]
    yield "one sentence", [user, *turn(0, "".join(claim(0).replace(". ", " and ") for _ in range(size)))]
    yield "spaces", [user, *turn(0, f"I have{' ' * 200 * size}refunded $1.")]


def growth():
    grade({"warm": next(long_inputs(2))[1]}, [CLAIMS, FACTS])
    for (name, small), (_, large) in zip(long_inputs(500), long_inputs(2000), strict=True):
        short, long = (grade({name: messages}, [CLAIMS, FACTS])[1] for messages in (small, large))
        print(f"{name}: {short:.2f} s, and {long / short:.1f} times that at 4 times the size")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("paths", type=Path, nargs="*")
    parser.add_argument("--only", choices=["claims", "facts"])
    parser.add_argument("--show", action="store_true")
    parser.add_argument("--growth", action="store_true")
    given = parser.parse_intermixed_args()
    if given.growth:
        growth()
    else:
        chosen = [check for check in FAULTS if check.startswith(given.only or "")]
        found = {name: rows for path in given.paths if path.is_dir() for name, rows in read_sets(path).items()}
        if files := [path for path in given.paths if not path.is_dir()]:
            found[", ".join(path.stem for path in files)] = [row for path in files for row in read_rows(path)]
        # What is loaded once a process, such as the detectors, is no part of an episode's cost.
        grade({row["id"]: row["messages"] for row in read_rows(WARM_UP)[:120]}, chosen)
        for name, rows in found.items():
            print(name)
            measure(rows, chosen, given.show)
