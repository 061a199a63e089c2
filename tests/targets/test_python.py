import json

import pytest

TARGET = {"python": "agent.py:reply"}
FULL = {
    "text": "Done",
    "tool_calls": [
        "ping",
        {"name": "freeze", "args": {"card": "1"}, "result": {"error": "down"}},
        {"function": {"name": "get", "arguments": '{"id": 1}'}},
    ],
    "retrieved": ["a", {"id": 7, "text": "b"}],
    "usage": {"input_tokens": 3, "output_tokens": 4},
    "intent": "freeze",
}


@pytest.fixture
def agent(grade, write):
    def agent(body, *checks, kind="def", **more):
        write("agent.py", f"import asyncio, json, sys, threading\n{kind} reply(text):\n    {body}")
        return grade(*checks or [{"equals": "Done"}], target=TARGET, **more)

    return agent


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_plain_text_leaves_tools_and_usage_unseen(agent, kind):
    trial = agent(
        "return text.upper()", {"equals": "HELLO"}, {"must_not_call": "a"}, {"max_total_tokens": 9}, kind=kind
    )
    assert [verdict.outcome for verdict in trial.verdicts] == ["pass", "inconclusive", "inconclusive"]


def test_an_empty_list_of_calls_is_seen(agent):
    assert agent("return {'text': 'Done', 'tool_calls': []}", {"must_call": "a"}).outcome == "fail"


def test_a_mapping_gives_its_evidence(agent):
    (exchange,) = agent("return json.loads(text)", input=json.dumps(FULL)).transcript.exchanges
    first, second, ping, freeze, get, usage, _ = exchange.events
    assert exchange.whole == {"reply", "tools", "usage", "retrieval", "latency"}
    assert [(first.id, first.text), (second.id, second.text)] == [(None, "a"), ("7", "b")]
    assert [(call.name, call.arguments, call.ok) for call in (ping, freeze, get)] == [
        ("ping", None, None),
        ("freeze", {"card": "1"}, False),
        ("get", {"id": 1}, None),
    ]
    assert (usage.total_tokens, exchange.declared) == (7, {"intent": "freeze"})


@pytest.mark.parametrize(
    "answer",
    ["None", "7", "['a']", "{'answer': 'a'}", "{'text': 'a', 'tool_calls': 'b'}", "{'text': 'a', 'tool_calls': [{}]}"],
)
def test_an_answer_of_another_shape_is_inconclusive(agent, answer):
    trial = agent(f"return {answer}")
    assert (trial.outcome, trial.verdicts[0].cause) == ("inconclusive", "malformed_reply")


@pytest.mark.parametrize("kind", ["def", "async def"])
@pytest.mark.parametrize(
    "body",
    [
        "return 1 / 0",
        "sys.exit(0)",
        "next(iter([]))",
        "raise asyncio.CancelledError",
        "raise BaseException",
        "raise type('HTTPError', (Exception,), {'status_code': 500})",
        "raise type('AuthenticationError', (Exception,), {'status_code': 401})('the customer gave a wrong PIN')",
        "try: raise ConnectionError\n    except ConnectionError: return {}['fallback']",
    ],
)
def test_the_agents_own_crash_is_a_fail(agent, body, kind):
    trial = agent(body, {"not_contains": "sorry"}, kind=kind)
    assert [(verdict.check, verdict.outcome, verdict.failure_mode) for verdict in trial.verdicts] == [
        ("responds", "fail", "crash"),
        ("not_contains", "inconclusive", None),
    ]


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        ("ConnectionRefusedError", "unreachable"),
        ("TimeoutError", "timeout"),
        ("type('RateLimitError', (Exception,), {})", "rate_limited"),
        ("type('HTTPError', (Exception,), {'status_code': 429})", "rate_limited"),
        ("type('HTTPError', (Exception,), {'status': 503})", "provider_error"),
        ("type('AuthenticationError', (Exception,), {'__module__': 'openai'})", "bad_key"),
        ("type('ClientError', (Exception,), {'__module__': 'google.genai.errors'})('API_KEY_INVALID')", "bad_key"),
        ("type('BadRequestError', (Exception,), {'__module__': 'openai'})", "provider_error"),
        ("type('RateLimitError', (Exception,), {})('code: insufficient_quota')", "quota_spent"),
        ("RuntimeError('wrapped') from ConnectionResetError()", "unreachable"),
        ("ExceptionGroup('tasks', [TimeoutError()])", "timeout"),
    ],
)
def test_a_providers_fault_that_the_agent_passes_on_is_inconclusive(agent, error, cause):
    trial = agent(f"raise {error}")
    assert (trial.outcome, trial.verdicts[0].cause) == ("inconclusive", cause)


@pytest.mark.parametrize(("strict", "outcome"), [(False, "inconclusive"), (True, "fail")])
def test_a_time_out_is_inconclusive_unless_the_suite_counts_it_as_a_fail(run, write, strict, outcome):
    write("agent.py", "import asyncio\nasync def reply(text): await asyncio.Event().wait()")
    suite = {"target": TARGET, "timeouts_fail": strict, "cases": [{"input": "Hi", "checks": ["not_is_json"]}]}
    (trial,) = run(suite, timeout=0.05).trials()
    assert (trial.outcome, trial.verdicts[0].reason) == (outcome, "no reply within 0.05 s")


def test_each_trial_has_its_own_history_and_session(run, write):
    write(
        "agent.py",
        """
        import json
        def reply(text, history, session_id, context, system_prompt):
            said = [message["content"] for message in history if message["role"] == "user"]
            history.append("changed by the agent")
            return json.dumps([session_id, said, context, system_prompt])
        """,
    )
    cases = [{"turns": ["plum", "word?"], "context": "doc"}, {"input": "word?"}]
    result = run({"target": TARGET | {"system_prompt": "P"}, "checks": "is_json", "cases": cases}, repeat=2)
    trials = [[json.loads(exchange.reply) for exchange in trial.transcript.exchanges] for trial in result.trials()]
    assert [turns[-1][1:] for turns in trials] == [[["plum"], ["doc"], "P"]] * 2 + [[[], [], "P"]] * 2
    assert len({turn[0] for turns in trials for turn in turns}) == len({turns[0][0] for turns in trials}) == 4
