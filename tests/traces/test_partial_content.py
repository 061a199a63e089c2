"""Content that a trace has lost is not taken for all there was, and one call counts once."""

import json

import pytest

from qalab.core.transcript import ToolCall
from qalab.traces.formats import read_spans
from qalab.traces.tree import Tree
from tests.support.spans import outcomes

UNKNOWN = "inconclusive"
REDACTED = "__REDACTED__"


def said(*parts, **more):
    parts = [{"type": "text", "content": part} if isinstance(part, str) else part for part in parts]
    return {"gen_ai__output__messages": json.dumps([{"role": "assistant", "parts": parts, **more}])}


def calls(trial):
    return [event for event in trial.transcript.exchanges[0].events if isinstance(event, ToolCall)]


RECORD = json.dumps({"notes": "é words " * 300, "fee": "$42.17"}, ensure_ascii=False)
PROSE = "Some words. " * 300 + "The fee is $42.17."


@pytest.mark.parametrize(
    ("result", "outcome"),
    [
        (RECORD, "pass"),
        ("No fee.", "fail"),
        (RECORD.encode()[:2048].decode(errors="replace"), UNKNOWN),
        (RECORD[:700], UNKNOWN),
        (PROSE[:2048], UNKNOWN),
        (PROSE[:500] + "... [truncated]", UNKNOWN),
        (REDACTED, UNKNOWN),
    ],
    ids=lambda value: str(len(value)),
)
def test_a_figure_may_be_in_what_was_cut_from_a_result(trace, check, result, outcome):
    desk = trace.agent("desk")
    trace.tool("get_fee", desk, "{}", gen_ai__tool__call__result=result)
    trace.chat(desk, **said("The fee is $42.17."))
    (verdict,) = check("facts_in_context").verdicts
    assert verdict.outcome == outcome
    assert ("max_attribute_bytes" in verdict.reason) == (outcome == UNKNOWN and result != REDACTED)


@pytest.mark.parametrize(("dropped", "outcome"), [(0, "fail"), (22, UNKNOWN)])
def test_a_figure_may_be_in_a_document_that_was_dropped(trace, check, dropped, outcome):
    desk = trace.agent("desk")
    kept = {"retrieval__documents__22__document__content": "Cards are free of charge."}
    trace.span("find", desk, openinference__span__kind="RETRIEVER", **kept)["droppedAttributesCount"] = dropped
    trace.chat(desk, **said("The fee is $42.17."))
    assert check("facts_in_context", response="The fee is $42.17.").outcome == outcome


@pytest.mark.parametrize(
    "output",
    [
        {"output__value": REDACTED},
        {"llm__output_messages__0__message__role": "assistant", "llm__output_messages__0__message__content": REDACTED},
        {"output__value": PROSE[:2048]},
        {"gen_ai__output__messages": said(PROSE)["gen_ai__output__messages"][:2048]},
        said("So far") | {"gen_ai__response__finish_reasons": '["length"]'},
        said("So far") | {"llm__finish_reason": "content_filter"},
        said("So far", finish_reason="length"),
        said("So far", {"type": "teleport"}),
        said("<think>A pear"),
    ],
)
def test_a_reply_that_is_hidden_shortened_or_cut_off_is_partial(trace, check, output):
    trace.chat(trace.agent("desk"), **output)
    assert outcomes(check({"not_contains": "pear"}, {"contains": "pear"}, {"contains": "REDACTED"})) == [UNKNOWN] * 3


def test_the_last_models_ending_holds_for_the_words_of_an_outer_span_or_the_case(trace, check):
    trace.chat(trace.agent("desk", output__value="So far"), gen_ai__response__finish_reasons="length")
    assert check({"not_contains": "pear"}).verdicts[0].cause == "cut_off"
    assert check({"not_contains": "pear"}, response="So far").verdicts[0].cause == "cut_off"


def test_a_tool_that_the_vendor_ran_is_a_call_and_needs_no_span(trace, check):
    search = {"type": "server_tool_call", "id": "s", "name": "web_search", "server_tool_call": {"query": "fee"}}
    found = {"type": "server_tool_call_response", "id": "s", "server_tool_call_response": {"text": "$42.17"}}
    trace.chat(trace.agent("desk"), **said(search, found, "It is $42.17."))
    trial = check({"must_not_call": "web_search"}, {"must_not_call": "pay"}, {"contains": "It is"}, "facts_in_context")
    assert outcomes(trial) == ["fail", "pass", "pass", "pass"]
    assert calls(trial)[0].arguments == {"query": "fee"}


def observation(name, parent, kind="SPAN", **more):
    times = {"startTime": "2026-01-01T00:00:01Z", "endTime": "2026-01-01T00:00:02Z"}
    return {"id": name, "traceId": "t", "name": name, "type": kind, "parentObservationId": parent, **times, **more}


@pytest.mark.parametrize(
    ("fields", "outcome"),
    [
        ({"toolCallNames": ["refund"]}, "fail"),
        ({}, UNKNOWN),
        ({"output": REDACTED}, UNKNOWN),
        ({"output": "No."}, "pass"),
    ],
)
def test_a_model_call_whose_output_is_left_out_may_have_asked_for_a_tool(grade, write, fields, outcome):
    rows = [observation("chat", None), observation("llm", "chat", "GENERATION", **fields)]
    path = write("trace.json", {"trace": {"id": "t", "output": "Done."}, "observations": rows})
    assert grade({"must_not_call": "refund"}, trace=str(path)).outcome == outcome


@pytest.mark.parametrize("is_root", [True, False])
def test_langfuses_root_stands_though_its_parent_was_never_exported(is_root):
    rows = [observation("desk", "web-server", "AGENT", isRootObservation=is_root), observation("pay", "desk", "TOOL")]
    assert (Tree(read_spans({"data": rows})).flaw("our-span") is None) == is_root


def test_an_export_of_langsmiths_top_runs_alone_is_partial(grade, write):
    times = {"start_time": "2026-01-01 00:00:01", "end_time": "2026-01-01 00:00:02"}
    runs = [{"id": "1", "run_type": "llm", "outputs": {"output": "Done"}, "child_run_ids": ["2"], **times}]
    assert "lacks some" in grade({"must_not_call": "a"}, trace=str(write("runs.json", runs))).verdicts[0].reason


def test_spans_of_a_framework_an_instrumentation_and_mcp_are_one_call(trace, check):
    desk, mcp = trace.agent("desk", start=0, end=9), {"mcp__method__name": "tools/call"}
    trace.chat(
        desk, start=1, end=2, **said({"type": "tool_call", "id": "c", "name": "bank_pay", "arguments": {"n": 1}})
    )
    outer = trace.tool("bank_pay", desk, start=3, end=6, gen_ai__tool__call__id="c")
    trace.span("bank_pay", desk, start=3.1, end=5.9, openinference__span__kind="TOOL", input__value='{"n": 1}')
    client = trace.tool("pay", outer, start=4, end=5, gen_ai__tool__call__id="7", **mcp)
    trace.tool("pay", client, start=3.9, end=4.8, gen_ai__tool__call__result="Paid", **mcp)
    trial = check({"max_steps": 2})
    assert (trial.outcome, [(c.name, c.arguments, c.result) for c in calls(trial)]) == (
        "pass",
        [("bank_pay", {"n": 1}, "Paid")],
    )


@pytest.mark.parametrize(
    ("ids", "second_start", "thinks_between", "count"),
    [
        (("c", "c"), 2.5, False, 1),
        (("c", "c"), 5, False, 1),
        (("c", "c"), 5, True, 2),
        (("c", "d"), 2.5, False, 2),
        ((None, None), 2.5, False, 2),
    ],
)
def test_spans_side_by_side_are_one_call_only_by_its_id(trace, check, ids, second_start, thinks_between, count):
    desk = trace.agent("desk", start=0, end=9)
    for start in (1, 4) if thinks_between else (1,):
        trace.chat(desk, start=start)
    for call_id, start in zip(ids, (2, second_start), strict=True):
        trace.tool("pay", desk, '{"n": 1}', start=start, end=start + 1, gen_ai__tool__call__id=call_id)
    assert len(calls(check({"must_call": "pay"}))) == count
