import json

import pytest


def messages_of(steps):
    """A text is the user's and a one-item list the agent's. A tuple is a call: its tool, arguments and result."""
    messages = []
    for number, step in enumerate(steps):
        if isinstance(step, str):
            messages.append({"role": "user", "content": step})
        elif isinstance(step[0], str) and isinstance(step, list):
            messages.append({"role": "assistant", "content": step[0]})
        else:
            calls = dict(enumerate(step if isinstance(step, list) else [step], 100 * number))
            asked = [
                {"id": str(id), "function": {"name": name, "arguments": json.dumps(arguments)}}
                for id, (name, arguments, _) in calls.items()
            ]
            messages.append({"role": "assistant", "tool_calls": asked})
            for id, (_, _, result) in calls.items():
                content = result if isinstance(result, str) else json.dumps(result)
                messages += [] if result is None else [{"role": "tool", "tool_call_id": str(id), "content": content}]
    return messages


@pytest.fixture
def conversation():
    return lambda *steps: messages_of([*([] if isinstance(steps[0], str) else ["Hello"]), *steps, ["That is all."]])


@pytest.fixture
def verdict(run, conversation):
    """The verdict of one rule on a recorded conversation."""

    def verdict(rule, *steps, **case):
        cases = [{"messages": conversation(*steps), **case}]
        suite = {"target": "recorded", "policy": [{"name": "rule", **rule}], "cases": cases}
        (trial,) = run(suite, entailment=False).trials()
        (only,) = trial.verdicts
        return only

    return verdict
