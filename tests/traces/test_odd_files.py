"""Files that could be misread as whole, or as cheaper or quicker than they were."""

import json

import pytest

from tests.support.spans import Trace, otlp

UNKNOWN, NOW = "inconclusive", 1_766_000_000
FORBID = {"must_not_call": "delete"}


@pytest.fixture
def outcome(grade, write):
    def outcome(document, check):
        return grade(check, trace=str(write("trace.json", document))).outcome

    return outcome


def flat(span_id, start=2.0, end=3.0, parent="desk", **attributes):
    named = {key.replace("__", "."): value for key, value in attributes.items()}
    times = {"start_time": start, "end_time": end}
    return {"span_id": span_id, "parent_id": parent, "name": span_id, **times, "attributes": named}


def desk(start=1.0, end=9.0, **more):
    return flat("desk", start, end, None, gen_ai__agent__name="desk", **more)


def chat(span_id, start=2.0, end=3.0, model="gpt-4o", tokens=10, **more):
    more |= {"gen_ai__request__model": model, "gen_ai__usage__total_tokens": tokens}
    return flat(span_id, start, end, gen_ai__operation__name="chat", **more)


def tool(name, start=2.0, end=3.0):
    return flat(name, start, end, gen_ai__tool__name=name)


def observation(name, kind, parent=None, **more):
    times = {"startTime": "2026-01-01T00:00:00Z", "endTime": "2026-01-01T00:00:01Z"}
    return {"id": name, "name": name, "type": kind, "parentObservationId": parent, **times, **more}


@pytest.mark.parametrize("unit", [1, 1.0, 1000, 1e3, 10**6, 10**9])
def test_times_may_be_in_any_unit(grade, write, unit):
    spans = [desk(NOW * unit, (NOW + 9) * unit), chat("a", NOW * unit, (NOW + 5) * unit)]
    (verdict,) = grade({"max_latency_ms": 100}, trace=str(write("trace.json", spans))).verdicts
    assert "5,000 ms" in verdict.reason


@pytest.mark.parametrize(("start", "end"), [(5.0, 2.0), (None, float(NOW))])
def test_times_that_cannot_be_right_give_no_latency(outcome, start, end):
    assert outcome([desk(), chat("a", start, end)], {"max_latency_ms": 100}) == UNKNOWN


def test_calls_with_no_times_are_not_taken_as_parallel(outcome):
    spans = [desk(None, None), tool("pay", None, None), tool("find", None, None)]
    assert outcome(spans, {"must_call_in_order": ["find", "pay"]}) == UNKNOWN


@pytest.mark.parametrize(
    ("second", "is_a_copy"),
    [
        ({"model": "openai/gpt-4o-2024-08-06"}, True),
        ({"model": "gpt-4o-mini"}, False),
        ({"tokens": 11}, False),
        ({"parent": "other"}, False),
    ],
)
def test_calls_at_the_same_time_are_one_only_if_nothing_tells_them_apart(outcome, second, is_a_copy):
    agents = [flat(name, 1.5, 8.0, gen_ai__agent__name=name) for name in ("one", "other")]
    spans = [desk(), *agents, chat("a", 2.0, 5.0, parent="one"), chat("b", 2.1, 4.0, **{"parent": "one"} | second)]
    assert outcome(spans, {"max_total_tokens": 15}) == ("pass" if is_a_copy else "fail")


def test_a_tool_may_be_called_handoff_or_give_its_kind_outside_its_attributes(outcome):
    assert outcome([desk(), tool("handoff")], {"must_not_call": "handoff"}) == "fail"
    assert outcome([desk(), flat("delete") | {"kind": "TOOL"}], FORBID) == "fail"


def test_the_question_in_a_chains_state_is_not_its_reply(outcome):
    state = desk(input__value='{"question": "Lost?"}', output__value='{"question": "Lost?", "generation": "No."}')
    assert outcome([state, chat("a", gen_ai__completion="No.")], {"equals": "No."}) == "pass"
    assert outcome([state], {"contains": "Lost"}) == UNKNOWN


@pytest.mark.parametrize(
    ("answer", "wanted"),
    [
        ([], UNKNOWN),
        ([tool("look", 3.1, 3.2)], "pass"),
        ([flat("sub", 3.1, 8.0, gen_ai__agent__name="sub"), chat("its", 3.2, 3.3, parent="sub")], "pass"),
    ],
)
def test_each_model_call_that_stops_for_a_tool_needs_a_run_of_its_own(outcome, answer, wanted):
    asking = [chat(str(at), at, at + 1, gen_ai__response__finish_reasons=["tool_calls"]) for at in (2.0, 4.0)]
    assert outcome([desk(), *asking, *answer, tool("find", 6.0, 7.0)], FORBID) == wanted


@pytest.mark.parametrize(("name", "wanted"), [("delete", UNKNOWN), ("find", "pass"), ("transfer_back_to_desk", "pass")])
def test_a_call_that_only_a_history_tells_of_shows_lost_spans(outcome, name, wanted):
    told = json.dumps([{"role": "user", "content": "Hi"}, {"role": "assistant", "tool_calls": [{"name": name}]}])
    known = [chat("a"), tool("find", 3.0, 4.0)]
    assert outcome([desk(), *known, chat("b", 4.0, 5.0, gen_ai__input__messages=told)], FORBID) == wanted
    assert outcome([desk(output__value=told), *known], FORBID) == wanted


@pytest.mark.parametrize(("asked", "wanted"), [(["find", "pay"], "pass"), (["find"], UNKNOWN)])
def test_a_call_that_no_model_asked_for_shows_a_lost_model_call(outcome, asked, wanted):
    def saying(*names):
        return json.dumps([{"role": "assistant", "tool_calls": [{"name": name}]} for name in names])

    spans = [chat(f"m{at}", 2.0 + at, 2.5 + at, gen_ai__output__messages=saying(name)) for at, name in enumerate(asked)]
    last = chat("last", 7.0, 8.0, gen_ai__input__messages=saying("find", "pay"), gen_ai__completion="Paid.")
    assert outcome([desk(), *spans, tool("pay", 5.0, 6.0), last], {"max_total_tokens": 30}) == wanted


@pytest.mark.parametrize(
    "more", [{"meta": {"cursor": "next"}}, {"meta": {"page": 1, "totalPages": 2}}, {"next_cursor": "next"}]
)
def test_an_export_is_whole_only_with_its_last_page(outcome, more):
    first, last = {"data": [observation("look", "TOOL")], **more}, {"data": [], "meta": {}}
    assert (outcome(first, FORBID), outcome([first, last], FORBID)) == (UNKNOWN, "pass")


@pytest.mark.parametrize(("total", "wanted"), [(0.5, UNKNOWN), (0.1000001, "pass")])
def test_langfuses_total_cost_shows_a_lost_generation(outcome, total, wanted):
    rows = [observation("a", "GENERATION", usageDetails={"total": 5}, costDetails={"total": 0.1})]
    assert outcome({"id": "t", "totalCost": total, "observations": rows}, {"max_total_cost_usd": 0.2}) == wanted


def test_a_file_that_is_cut_off_keeps_its_whole_documents(outcome):
    text = "\n".join(map(json.dumps, [desk(), tool("find"), tool("delete")]))[:-20]
    assert (outcome(text, FORBID), outcome(text, {"must_call": "find"})) == (UNKNOWN, "pass")


def test_a_turn_that_lost_its_agent_is_not_left_out(outcome):
    whole, other = Trace(at=10).usual(), Trace(at=20)
    health = other.span("GET /health")
    assert outcome(otlp([*whole.spans, health]), FORBID) == "pass"
    assert outcome(otlp([*whole.spans, other.span("DELETE /row", health)]), FORBID) == UNKNOWN


def test_a_span_that_is_given_twice_is_read_as_it_ended(outcome):
    assert outcome([desk(), tool("find"), tool("find", end=None)], FORBID) == "pass"


def asks(name):
    return chat("asks", gen_ai__output__messages=json.dumps([{"role": "assistant", "tool_calls": [{"name": name}]}]))


SUB = flat("sub", 4.0, 6.0, gen_ai__agent__name="sub")
ITS_CALL = chat("its", 4.5, 5.0, parent="sub")


@pytest.mark.parametrize(
    ("spans", "wanted"),
    [
        ([desk()], UNKNOWN),
        ([desk(gen_ai__usage__total_tokens=9)], UNKNOWN),
        ([desk(), chat("a")], "pass"),
        ([desk(), chat("a"), SUB], UNKNOWN),
        ([desk(), chat("a"), SUB, ITS_CALL], "pass"),
        ([flat("desk", 1.0, 9.0, None), SUB, tool("beside", 6.0, 7.0)], "pass"),
        ([desk(), asks("find")], UNKNOWN),
        ([desk(), asks("find"), tool("find", 3.0, 4.0)], "pass"),
        ([desk(), asks("delete")], "fail"),
        ([flat("desk", 1.0, 9.0, None), asks("find")], "pass"),
        ([desk(), asks("transfer_to_sub"), SUB, ITS_CALL], "pass"),
        ([desk(), asks("transfer_to_sub")], UNKNOWN),
        ([desk(), chat("a") | {"droppedAttributesCount": 0}], "pass"),
        ([desk(), chat("a") | {"droppedAttributesCount": 2}], UNKNOWN),
        ([desk(), chat("a") | {"dropped_events_count": "1"}], UNKNOWN),
        ([desk(), chat("a") | {"events": [{"name": "gen_ai.choice", "droppedAttributesCount": 1}]}], UNKNOWN),
        ([desk(), chat("a", otel__dropped_attributes_count=3)], UNKNOWN),
        ([desk(), tool("delete") | {"droppedAttributesCount": 2}], "fail"),
    ],
)
def test_a_trace_that_shows_signs_of_loss_is_partial(outcome, spans, wanted):
    assert outcome(spans, FORBID) == wanted
