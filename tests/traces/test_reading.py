import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qalab.core.errors import ConfigError
from qalab.core.transcript import Evidence, ToolCall, Usage
from qalab.traces.conventions import convention
from qalab.traces.formats import read_spans
from qalab.traces.reading import read_transcript
from tests.support.spans import Trace, otlp, outcomes

UNKNOWN = "inconclusive"


def read(trace):
    (exchange,) = read_transcript(read_spans(otlp(trace.spans))).exchanges
    return exchange


def tokens(trace):
    exchange = read(trace)
    total = sum(event.total_tokens for event in exchange.events if isinstance(event, Usage))
    return total if Evidence.USAGE in exchange.whole else None


def calls(trace):
    return [event for event in read(trace).events if isinstance(event, ToolCall)]


def asking(*names):
    parts = [{"type": "tool_call", "id": name, "name": name, "arguments": {"n": 1}} for name in names]
    return {"gen_ai__output__messages": json.dumps([{"role": "assistant", "parts": parts}])}


@pytest.mark.parametrize(
    ("total", "children", "counted"),
    [
        (30, [(5, 5), (15, 5)], 30),
        (None, [(5, 5), (15, 5)], 30),
        (30, [(None, None), (None, None)], 30),
        (None, [(5, 5), (None, None)], None),
        (None, [(5, 5), (15, None)], None),
        (None, [(0, 0)], None),
        (None, [], None),
        (30, [(5, 5)], None),
    ],
)
def test_a_parents_total_is_not_added_and_unknown_is_not_zero(trace, total, children, counted):
    agent = trace.agent("desk", gen_ai__usage__total_tokens=total)
    for used in children:
        trace.chat(agent, used)
    assert tokens(trace) == counted


def test_cached_and_reasoning_tokens_and_a_second_scheme_are_not_added(trace):
    details = {"gen_ai__usage__cache_read__input_tokens": 80, "gen_ai__usage__reasoning__output_tokens": 5}
    span = trace.chat(None, (100, 10), llm__token_count__prompt=100, llm__token_count__completion=10, **details)
    trace.spans.append(span)
    assert tokens(trace) == 110


def test_a_sub_agent_beneath_a_models_span_is_counted_as_well(trace):
    outer = trace.chat(trace.agent("desk"), (10, 1), name="call_llm")
    trace.chat(outer, (10, 1))
    trace.chat(trace.agent("helper", trace.tool("ask", outer)), (20, 2))
    assert tokens(trace) == 33


def test_equal_calls_at_the_same_time_are_two_calls(trace):
    agent = trace.agent("desk")
    for end in (2, 1):
        trace.chat(agent, (10, 1), start=0, end=end)
    assert tokens(trace) == 22


def test_cost_is_the_traces_else_an_estimate_else_unknown(trace, check, run):
    agent = trace.agent("desk")
    for cost in (0.1, 0.2):
        trace.chat(agent, (1, 1), llm__cost__total=cost)
    (verdict,) = check({"max_total_cost_usd": 0.3}).verdicts
    assert (verdict.outcome, verdict.reason) == ("pass", "it cost $0.3; the limit is $0.3")
    trace.chat(agent, (2_000_000, 0), "openai/gpt-4o-mini", gen_ai__usage__cache_read__input_tokens=1_000_000)
    assert "$0.525 (an estimate" in check({"max_total_cost_usd": 1}).verdicts[0].reason
    trace.chat(agent, (1_000_000, 0), "our-own-model")
    assert outcomes(check({"max_total_cost_usd": 1}, {"max_total_cost_usd": 0.5})) == [UNKNOWN, "fail"]
    cases = [{"trace": "trace.json", "checks": [{"max_total_cost_usd": 3}]}]
    result = run({"target": "recorded", "prices": {"our-own-model": {"input": 2, "output": 2}}, "cases": cases})
    assert "$2.525 (an estimate" in next(result.trials()).verdicts[0].reason


def test_latency_runs_from_the_first_model_call_to_the_last(trace, check):
    agent = trace.agent("desk", start=0, end=9)
    for start in (1, 3):
        trace.chat(agent, start=start, end=start + 1)
    assert outcomes(check({"max_latency_ms": 3000}, {"max_latency_ms": 2999})) == ["pass", "fail"]


def test_steps_and_routing(trace, check):
    desk = trace.agent("desk", trace.span("POST /chat"))
    trace.span("create_agent idle", desk, gen_ai__operation__name="create_agent", gen_ai__agent__name="idle")
    trace.tool("inner", trace.tool("outer", trace.agent("billing", desk)))
    trial = check({"max_steps": 3}, {"max_steps": 2}, {"must_route_to": "billing"}, {"must_route_to": "idle"})
    assert outcomes(trial) == ["pass", "fail", "pass", "fail"]
    assert trial.verdicts[2].evidence[0].quote == "desk -> billing"


def test_calls_that_overlap_or_were_asked_for_together_have_no_order(trace):
    agent = trace.agent("desk")
    for name, start, end in (("a", 1, 3), ("b", 2, 4), ("c", 5, 6), ("d", 8, 9), ("e", 10, 11)):
        trace.tool(name, agent, start=start, end=end)
    trace.chat(agent, start=6, end=7, **asking("e", "d"))
    assert [(call.name, call.batch) for call in calls(trace)] == [("a", 0), ("b", 0), ("c", 1), ("d", 2), ("e", 2)]


def test_a_call_that_only_the_models_output_shows_is_a_call(trace):
    root = trace.span("request")
    trace.chat(root, **asking("delete"))
    told = [{"role": "tool", "tool_call_id": "delete", "content": "Error: locked"}]
    trace.chat(root, gen_ai__input__messages=json.dumps(told))
    assert [(c.name, c.arguments, c.result, c.ok) for c in calls(trace)] == [
        ("delete", {"n": 1}, "Error: locked", False)
    ]


def test_a_tool_that_was_asked_for_but_is_named_nowhere_leaves_the_calls_unknown(trace, check):
    trace.chat(None, (1, 1), gen_ai__response__finish_reasons='["tool_calls"]')
    assert outcomes(check({"must_not_call": "delete"}, {"max_total_tokens": 2})) == [UNKNOWN, "pass"]


def test_one_call_under_two_instrumentations_is_one_and_cut_arguments_are_unseen(trace):
    trace.tool("find", trace.tool("find", trace.agent("desk"), '{"query": "cut sho'))["status"] = {"code": 2}
    trace.tool("(merged tools)", trace.spans[0])
    trace.tool("save", trace.spans[0])["status"] = {"code": "STATUS_CODE_ERROR"}
    assert [(call.name, call.arguments, call.ok) for call in calls(trace)] == [
        ("find", None, False),
        ("save", None, False),
    ]


@pytest.mark.parametrize("lost", [0, 1])
def test_a_file_with_a_missing_parent_is_partial(trace, check, lost):
    del trace.usual().spans[lost]
    trial = check({"must_not_call": "delete"}, {"max_total_tokens": 99}, {"must_call": "lookup"})
    assert outcomes(trial) == [UNKNOWN, UNKNOWN, "pass"]
    assert "the parent of" in trial.verdicts[0].reason


@pytest.mark.parametrize(("user_speaks_last", "outcome"), [(False, UNKNOWN), (True, "pass")])
def test_a_first_model_call_that_knows_of_a_call_in_this_turn_shows_lost_spans(trace, check, user_speaks_last, outcome):
    user, call = {"role": "user", "content": "Hi"}, {"role": "assistant", "tool_calls": [{"name": "delete"}]}
    trace.chat(trace.agent("desk"), gen_ai__input__messages=json.dumps([user, call, *[user] * user_speaks_last]))
    assert check({"must_not_call": "delete"}).outcome == outcome


def test_spans_that_are_each_others_parents_are_no_whole_trace(trace):
    desk, billing, *_ = trace.usual().spans
    desk["parentSpanId"] = billing["spanId"]
    assert not read(trace).whole


def test_each_trace_of_a_file_is_a_turn_and_the_case_fills_in_what_they_lack(grade, write):
    lines = [json.dumps(otlp(Trace(at=at).usual(tool).spans)) for at, tool in ((20, "pay"), (10, "find"))]
    turns = [{"input": tool, "checks": [{"trajectory": [tool]}]} for tool in ("find", "pay")]
    trial = grade(
        {"equals": "Paid"}, input=None, turns=turns, response="Paid", trace=str(write("t.jsonl", "\n".join(lines)))
    )
    assert (trial.outcome, trial.transcript.exchanges[1].input) == ("pass", "pay")


def test_a_console_exporters_output_is_read(grade, write):
    from opentelemetry.sdk.trace import TracerProvider

    tracer = TracerProvider().get_tracer("agent")
    with tracer.start_as_current_span("desk", attributes={"gen_ai.agent.name": "desk"}) as root:
        (tool := tracer.start_span("find", attributes={"gen_ai.tool.name": "find"})).end()
    assert (
        grade({"trajectory": ["find"]}, trace=str(write("out.txt", tool.to_json() + root.to_json()))).outcome == "pass"
    )


def test_a_path_in_a_case_file_is_relative_to_that_file(run, write):
    write("data/one.json", otlp(Trace().usual().spans))
    write("data/cases.csv", "id,trace\na,one.json\n")
    assert run({"target": "recorded", "checks": [{"must_call": "lookup"}], "cases": "data/cases.csv"}).outcome == "pass"


@pytest.mark.parametrize(
    ("content", "words"),
    [(None, "no such trace file"), ("", "no spans"), ('{"a": ', "not JSON"), ('{"a": 1}', "keys a"), ("[1]", "found")],
)
def test_a_file_that_is_no_trace_is_refused(grade, content, words):
    if content is not None:
        Path("trace.json").write_text(content)
    with pytest.raises(ConfigError, match=words):
        grade({"must_call": "x"}, trace="trace.json")


WORDS = st.sampled_from([*convention("bodies"), *convention("call_keys"), "role", "type", "name", "id", "tool_calls"])
ANYTHING = st.recursive(
    st.none() | st.integers() | st.floats() | WORDS | st.sampled_from(["tool", "chat", "agent", "retriever", "{'"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=8,
)
NAMES = [name.removesuffix(".*") for names in convention("attributes").values() for name in names]
NAMES += ["events", "metadata", "tool.parameters", "gen_ai.usage.total_tokens", "langfuse.observation.usage_details"]


@given(st.dictionaries(st.sampled_from(NAMES), ANYTHING, max_size=8))
def test_no_attributes_can_break_the_reading(attributes):
    spans = [
        {"span_id": kind, "start_time": 1, "end_time": 2, "attributes": attributes | {"openinference.span.kind": kind}}
        for kind in ("LLM", "TOOL", "AGENT", "RETRIEVER")
    ]
    assert len(read_transcript(read_spans(spans)).exchanges) == 1
