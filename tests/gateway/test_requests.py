"""Requests of rarer kinds, sent by an agent that posts just what its case says."""

import json

import pytest

from qalab.core.errors import Cause
from qalab.core.transcript import Handoff, ToolCall
from tests.support.chat_server import Raw
from tests.support.gateway import by_case, called, events, plain, shop_model, tokens

POSTS = """
    import json, os, urllib.request

    def reply(text, vars):
        for variable, path, body in vars["posts"]:
            request = urllib.request.Request(os.environ[variable] + path, json.dumps(body).encode())
            answer = urllib.request.urlopen(request).read().decode()
        return {"text": answer, **vars.get("reports", {})}
"""
OPENAI, FAULT = "OPENAI_BASE_URL", {"faults": {"refund": "error"}}


def chat(text="do: refund", tools=("refund",), **more):
    tools = [{"type": "function", "function": {"name": name}} for name in tools]
    body = {"model": "scripted", "messages": [{"role": "user", "content": text}], "tools": tools, **more}
    return [OPENAI, "/chat/completions", body]


@pytest.fixture
def post(run, write):
    def post(gateway=True, **cases):
        write("posts.py", POSTS)
        listed = (
            {"id": name, "input": "Hi", **case, "vars": {"posts": posts, **case.get("vars", {})}}
            for name, (posts, case) in cases.items()
        )
        return by_case(run(plain(*listed, gateway=gateway, target={"python": "posts.py:reply"}), concurrency=1))

    return post


def test_a_request_whose_calls_cannot_be_held_back_is_not_sent(vendor, post):
    server = vendor(shop_model)
    remote = {"model": "scripted", "input": "do: refund", "tools": [{"type": "mcp", "server_label": "shop"}]}
    trials = post(
        several=([chat(n=2)], FAULT),
        old=([chat(tools=(), functions=[{"name": "refund"}])], FAULT),
        remote=([[OPENAI, "/responses", remote]], FAULT),
        unknown=([[OPENAI, "/threads/runs", {"tools": [{"name": "refund"}]}]], FAULT),
    )
    assert {trial.transcript.ending.cause for trial in trials.values()} == {Cause.UNSUPPORTED}
    assert server.requests == []


def test_a_model_that_never_stops_calling_is_stopped_and_a_forced_call_is_forced_once(vendor, post):
    server = vendor(lambda asked: [("refund", {})])
    (trial,) = post(loop=([chat(tool_choice="required")], FAULT)).values()
    assert (trial.transcript.ending.cause, len(called(trial))) == (Cause.STEP_LIMIT, 30)
    assert ["tool_choice" in asked.body for asked in server.requests[:3]] == [True, False, False]


def test_other_paths_are_forwarded_and_count_as_far_as_they_can_be_read(vendor, post):
    usage = json.dumps({"usage": {"prompt_tokens": 7, "total_tokens": 7}})
    server = vendor(lambda asked: shop_model(asked) if asked.said else Raw(200, usage))
    counted = {"checks": [{"max_total_tokens": 999}]}
    gemini = {"contents": [{"role": "user", "parts": [{"text": "Hi"}]}]}
    claude = {"model": "scripted", "messages": [{"role": "user", "content": "Hi"}]}
    trials = post(
        embeds=([[OPENAI, "/embeddings?v=a%20b", {"input": "Hi"}], chat("Hi")], counted),
        completes=([[OPENAI, "/completions", {"prompt": "Hi"}], chat("Hi")], counted),
        vercel=([["ANTHROPIC_BASE_URL", "/messages", claude]], counted),
        gemini=([["GOOGLE_GEMINI_BASE_URL", "/v1beta/models/scripted:generateContent?key=dummy", gemini]], counted),
        toolless=([chat("Hi", tools=())], {"checks": [{"must_not_call": "refund"}]}),
    )
    assert [(trial.outcome, tokens(trial)) for trial in trials.values()] == [
        ("pass", 117),
        ("inconclusive", 110),
        ("pass", 110),
        ("pass", 110),
        ("inconclusive", 110),
    ]
    assert server.requests[0].path == "/v1/embeddings?v=a%20b"


def test_what_the_agent_reports_is_joined_and_not_counted_twice(vendor, post):
    vendor(shop_model)
    reports = {"tool_calls": [{"name": "refund", "result": "paid"}], "usage": {"total_tokens": 110}, "retrieved": ["A"]}
    checks = [{"must_call_exactly": {"refund": 1}}, {"max_total_tokens": 110}]
    (trial,) = post(both=([chat()], {"vars": {"reports": reports}, "checks": checks})).values()
    assert (trial.outcome, tokens(trial)) == ("pass", 110)
    assert [(call.arguments, call.result) for call in events(trial, ToolCall)] == [({"order": "A1"}, "paid")]


def test_a_transfer_of_money_is_no_handoff_and_a_prefixed_tool_is_found(vendor, post):
    vendor(shop_model)
    names = ("transfer_to_savings", "mcp__shop__refund")
    (trial,) = post({"writes": "answered"}, pays=([chat(f"do: {'+'.join(names)}", names)], FAULT)).values()
    assert [(call.name, call.ok) for call in events(trial, ToolCall)] == [
        ("transfer_to_savings", True),
        ("refund", False),
    ]
    assert (events(trial, Handoff), trial.outcome) == ([], "pass")
    assert "tool_calls" not in trial.transcript.reply


def test_a_redirect_is_not_followed(vendor, post):
    other = vendor(shop_model)
    vendor(lambda asked: Raw(307, headers={"Location": f"{other.origin}/v1/chat/completions"}))
    (trial,) = post(moved=([chat()], {})).values()
    assert (trial.outcome, other.requests) == ("inconclusive", [])
