"""What the gateway's tests share."""

import re
from pathlib import Path

from qalab.core.transcript import ToolCall, Usage


def shop_model(asked):
    """Makes the calls that the user lists, as in `get_order+refund, notify`, and then repeats all their results."""
    steps = [step.split("+") for step in re.findall(r"[a-z_+]{6,}", asked.said[-1].partition("do:")[2])]
    done = len(asked.results)
    for step in steps:
        if done <= 0:
            return [(name, {"order": "A1"}) for name in step]
        done -= len(step)
    return " | ".join(f"{name}={result}" for name, result in asked.all_results) or "Hello."


def really_ran():
    """The agents' real tools write their names here."""
    return Path("ran.txt").read_text().split() if Path("ran.txt").exists() else []


def events(trial, kind):
    return [event for each in trial.transcript.exchanges for event in each.events if isinstance(event, kind)]


def called(trial):
    return [call.name for call in events(trial, ToolCall)]


def tokens(trial):
    return sum(usage.total_tokens for usage in events(trial, Usage))


def by_case(result):
    return {trial.case.id: trial for trial in result.trials()}


def plain(*cases, gateway=True, function="reply", target=None, **keys):
    """A suite of the agent that needs no library."""
    target = {"python": f"plain_agent.py:{function}", "gateway": gateway, **(target or {})}
    return {"target": target, "cases": [{"checks": [{"not_contains": "zebra"}], **case} for case in cases], **keys}
