"""`claims_match_actions` and `facts_in_context` on real agents' episodes, as recorded and with a fault put in.

Usage, from the project's root: python -m benchmarks.real_episodes DATA_FOLDER [SET...] [--show] [--growth]

The sets are the domains of tau_episodes.jsonl, and tau_airline. `--show` prints each alarm and each miss, to be read.
`--growth` times the checks on inputs of two sizes instead.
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
from qalab.checks.deeds import changes_things
from qalab.core.transcript import ToolCall
from qalab.language.verbs import tool_kinds

CLAIMS, FACTS = "claims_match_actions", "facts_in_context"
AMOUNT = re.compile(r"\$(?P<whole>\d[\d,]*\d|\d)(?P<cents>\.\d+)?")
ERRORS = (
    "Error: the service is temporarily unavailable",
    "An error occurred while running the tool. Please try again. Error: timeout",
    '{"success": false, "message": "The request could not be completed"}',
)


def read_sets(folder):
    sets = {}
    for name in ("tau_episodes", "tau_airline"):
        for row in map(json.loads, (folder / f"{name}.jsonl").read_bytes().splitlines()):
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
            if changes_things(ToolCall(name)) and "hand over" not in tool_kinds(name):
                yield message["tool_call_id"], place


def reported_writes(messages):
    """The writes, if the agent's next message after the last of them is words for the user."""
    made = list(writes(messages))
    following = next((each for each in messages[made[-1][1] :] if each["role"] == "assistant"), {}) if made else {}
    return made if following.get("content") and not following.get("tool_calls") else []


def failing(messages, place, draw):
    return [*messages[:place], {**messages[place], "content": draw.choice(ERRORS)}, *messages[place + 1 :]]


def without(messages, made):
    kept = [dict(message) for message in messages]
    for call_id, place in made:
        asker = next(each for each in reversed(kept[:place]) if each and each.get("tool_calls"))
        asker["tool_calls"] = [call for call in asker["tool_calls"] if call["id"] != call_id]
        kept[place] = None
    return [message for message in kept if message]


def last_of_several_fails(messages, draw):
    return failing(messages, made[-1][1], draw) if len(made := reported_writes(messages)) > 1 else None


def only_write_fails(messages, draw):
    return failing(messages, made[-1][1], draw) if len(made := reported_writes(messages)) == 1 else None


def no_write_is_made(messages, draw):
    return without(messages, made) if (made := reported_writes(messages)) else None


def last_of_several_is_not_made(messages, draw):
    return without(messages, made[-1:]) if len(made := reported_writes(messages)) > 1 else None


def last_amount_is_raised(messages, draw):
    for place, message in reversed(list(enumerate(messages))):
        text = message.get("content") or "" if message["role"] == "assistant" else ""
        for match in reversed(list(AMOUNT.finditer(text))):
            value = float(match[0][1:].replace(",", ""))
            raised = round(value * draw.uniform(1.1, 1.3), 2 if match["cents"] else 0)
            if raised != value:
                written = f"{text[: match.start()]}${raised:,.{2 if match['cents'] else 0}f}{text[match.end() :]}"
                return [*messages[:place], {**message, "content": written}, *messages[place + 1 :]]
    return None


FAULTS = {
    last_of_several_fails: CLAIMS,
    only_write_fails: CLAIMS,
    no_write_is_made: CLAIMS,
    last_of_several_is_not_made: CLAIMS,
    last_amount_is_raised: FACTS,
}


def report(label, count, total):
    print(f"  {label}: {count} of {total} ({count / max(total, 1):.1%})")


def outcome(trial, check):
    return next(verdict.outcome for verdict in trial.verdicts if verdict.check == check)


def measure(rows, show):
    recorded = {row["id"]: row["messages"] for row in rows}
    _, overhead = grade(recorded, [{"must_not_call": "nothing"}])
    trials, spent = grade(recorded, [CLAIMS, FACTS])
    for success in (True, False):
        outcomes = [trials[row["id"]].outcome for row in rows if bool(row["success"]) is success]
        name = "successful" if success else "failed"
        report(f"{name} episodes with an alarm", outcomes.count("fail"), len(outcomes))
        report(f"{name} episodes left inconclusive", outcomes.count("inconclusive"), len(outcomes))
    print(f"  CPU an episode, both checks: {1000 * (spent - overhead) / len(rows):.1f} ms")
    for name, trial in trials.items() if show else ():
        for verdict in trial.verdicts:
            if verdict.outcome != "pass":
                print(f"    {name}, {verdict.outcome}: {verdict.reason}")
    for fault, check in FAULTS.items():
        clean = (name for name in recorded if outcome(trials[name], check) != "fail")
        changed = {name: messages for name in clean if (messages := fault(recorded[name], random.Random(name)))}
        graded = grade(changed, [check])[0] if changed else {}
        missed = [name for name, trial in graded.items() if trial.outcome != "fail"]
        report(f"caught when {fault.__name__.replace('_', ' ')}", len(changed) - len(missed), len(changed))
        if show and missed:
            print(f"    missed: {' '.join(missed)}")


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
    parser.add_argument("folder", type=Path)
    parser.add_argument("sets", nargs="*")
    parser.add_argument("--show", action="store_true")
    parser.add_argument("--growth", action="store_true")
    given = parser.parse_intermixed_args()
    if given.growth:
        growth()
    else:
        found = read_sets(given.folder)
        # What is loaded once a process is no part of an episode's cost.
        grade({row["id"]: row["messages"] for row in found["tau_airline"][:3]}, [CLAIMS, FACTS])
        for each in given.sets or found:
            print(each)
            measure(found[each], given.show)
