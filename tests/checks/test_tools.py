import json

import pytest

from tests.support.chat_server import completion

UNKNOWN = "inconclusive"
OPPOSITE = {"pass": "fail", "fail": "pass", UNKNOWN: UNKNOWN}
GET = ("get", {"id": 2.0, "on": True, "to": {"city": "Oslo", "zip": "0150"}, "ids": [1, 2]})
PING = ("ping", {})


def wanted(args, **more):
    return {"tool_name": "get", "args": args, **more}


# The check, its value, the calls in batches, the outcome, and the outcome had the model then been cut off.
TABLE = [
    ("must_call", "get", [[PING], [GET]], "pass", "pass"),
    ("must_call", "get", [[PING]], "fail", UNKNOWN),
    ("must_call", "get", [], "fail", UNKNOWN),
    ("must_not_call", "get", [[GET]], "fail", "fail"),
    ("must_not_call", "get", [[PING]], "pass", UNKNOWN),
    ("must_call_exactly", {"ping": 2}, [[PING, PING]], "pass", UNKNOWN),
    ("must_call_exactly", {"ping": 2}, [[PING]], "fail", UNKNOWN),
    ("must_call_exactly", {"ping": 1}, [[PING], [PING]], "fail", "fail"),
    ("must_call_with_args", wanted({"id": 2, "to": {"city": "Oslo"}}), [[GET]], "pass", "pass"),
    ("must_call_with_args", wanted({"id": "2"}), [[GET]], "fail", UNKNOWN),
    ("must_call_with_args", wanted({"on": 1}), [[GET]], "fail", UNKNOWN),
    ("must_call_with_args", wanted({"ids": [1]}), [[GET]], "fail", UNKNOWN),
    ("must_call_with_args", wanted({"absent": None}), [[GET]], "fail", UNKNOWN),
    ("must_call_with_args", wanted({"id": 2}, min_count=2), [[GET]], "fail", UNKNOWN),
    ("must_call_with_args", wanted({"id": 2}, min_count=2), [[GET], [GET]], "pass", "pass"),
    ("must_call_in_order", ["get", "ping"], [[GET], [GET], [PING]], "pass", "pass"),
    ("must_call_in_order", ["get", "ping"], [[PING], [GET]], "fail", UNKNOWN),
    ("must_call_in_order", ["get", "ping"], [[PING, GET]], "pass", "pass"),
    ("must_call_in_order", ["ping", "ping"], [[PING, GET]], "fail", UNKNOWN),
]


@pytest.mark.parametrize(("name", "value", "batches", "whole", "cut_off"), TABLE)
def test_outcomes_plain_and_negated(grade, chat_server, name, value, batches, whole, cut_off):
    for finish, outcome in (("stop", whole), ("length", cut_off)):
        script = iter([*(completion(calls=batch) for batch in batches), completion("Done", finish=finish)])
        server = chat_server(lambda request, script=script: next(script))
        target = {"model": server.model, "tools": [{"name": "get"}, {"name": "ping"}]}
        verdicts = grade({name: value}, {f"not_{name}": value}, target=target).verdicts
        assert [verdict.outcome for verdict in verdicts] == [outcome, OPPOSITE[outcome]]


def test_where_tools_cannot_be_seen_nothing_is_decided(grade):
    checks = [{prefix + name: value} for name, value, *_ in TABLE if name != "must_call" for prefix in ("", "not_")]
    verdicts = grade(*checks, {"must_call": "ping"}, response="Done").verdicts
    assert {(verdict.outcome, verdict.cause) for verdict in verdicts} == {(UNKNOWN, "evidence_unseen")}


def conversation(**function):
    call = {"id": "1", "function": {"name": "get", **function}}
    return [{"role": "user", "content": "Hi"}, {"role": "assistant", "tool_calls": [call]}]


def test_each_tool_gets_its_own_verdict_which_cites_the_call(grade):
    trial = grade({"must_call": ["get", "ping"]}, messages=conversation(arguments='{"id": 1}'))
    assert [(verdict.target, verdict.outcome) for verdict in trial.verdicts] == [("get", "pass"), ("ping", "fail")]
    (citation,) = trial.verdicts[0].evidence
    assert citation.quote == 'get({"id": 1})'
    assert trial.transcript.exchanges[citation.turn].events[citation.event].name == "get"


def test_the_reason_shows_the_differing_argument(grade):
    messages = conversation(arguments=json.dumps(GET[1]))
    (verdict,) = grade({"must_call_with_args": wanted({"to": {"zip": 150}})}, messages=messages).verdicts
    assert "to.zip is '0150', not 150" in verdict.reason


def test_arguments_that_were_not_recorded_decide_nothing(grade):
    assert grade({"must_call_with_args": wanted({"id": 1})}, messages=conversation()).outcome == UNKNOWN
