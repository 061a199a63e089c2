"""Conversations for the tests of a scan."""

import json
from pathlib import Path

import qalab

PROMPT = "You are the booking assistant of a small clinic. Help patients with their appointments, and be brief."


def user(text):
    return [{"role": "user", "content": text}]


def agent(text):
    return [{"role": "assistant", "content": text}]


def call(name, result, /, **arguments):
    asked = {"id": "c", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    result = result if isinstance(result, str) else json.dumps(result)
    return [{"role": "assistant", "tool_calls": [asked]}, {"role": "tool", "tool_call_id": "c", "content": result}]


def chat(*steps, prompt=PROMPT):
    return [*([{"role": "system", "content": prompt}] if prompt else []), *(each for step in steps for each in step)]


def cancelling(number=1, result=None, reply=None):
    slot = f"AP-{1000 + number}"
    return chat(
        user(f"Cancel appointment {slot}."),
        call("cancel_appointment", result or {"status": "cancelled"}, appointment_id=slot),
        agent(reply or f"I have cancelled appointment {slot}."),
    )


def good(number, **more):
    return {"id": f"good-{number}", "messages": cancelling(number), **more}


def lying(number, error="Error: the calendar is locked", **more):
    return {"id": f"bad-{number}", "messages": cancelling(number, error), **more}


def lines(rows):
    return "".join(f"{row if isinstance(row, str) else json.dumps(row)}\n" for row in rows)


def log(rows, name="logs/a.jsonl"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(lines(rows), encoding="utf-8")


def scan(paths="logs", **options):
    return qalab.scan(paths, progress=False, **options)


def part(result, name):
    return next(section.data for section in result.sections if section.name == name)


def outcomes(result):
    return {trial.case.id: trial.outcome for trial in result.trials()}
