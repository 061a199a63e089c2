import json
import re

import pytest

CASE = {"input": "Hi", "checks": ["is_json"]}


def played(run, server, **keys):
    result = run({"target": {"model": server.model, **keys}, "cases": [CASE]})
    return next(result.trials()), json.dumps([server.bodies, result.run.notes])


def test_top_p_and_json_mode_are_sent(run, serve):
    trial, sent = played(run, serve(lambda request: "{}"), options={"top_p": 0.25}, reply_schema={"type": "object"})
    assert (trial.outcome, "json_schema" in sent) == ("pass", False)
    assert bool(re.search(r'"top_?p": 0.25', sent, re.IGNORECASE)) != ("takes no top_p" in sent)


@pytest.mark.parametrize(
    ("options", "mark"),
    [
        ({"stop": "HALT"}, "HALT"),
        ({"thinking_tokens": 1357}, "1357"),
        ({"tool_choice": "required"}, '(?i)"(any|required)":? ?[{}]*}|"tool_choice": "required"'),
    ],
)
def test_an_option_is_sent_or_the_trial_is_inconclusive(run, serve, options, mark):
    trial, sent = played(run, serve(lambda request: "{}"), options=options, tools=[{"name": "look"}])
    assert re.search(mark, sent) if trial.outcome == "pass" else trial.outcome == "inconclusive"
