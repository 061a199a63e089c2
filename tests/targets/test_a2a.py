import pytest

from tests.support.agent_server import Reply

DIALECTS = [("JSONRPC", "1.0"), ("HTTP+JSON", "1.0"), ("JSONRPC", "0.3")]
every_dialect = pytest.mark.parametrize("a2a_server", DIALECTS, indirect=True, ids=" ".join)


@pytest.fixture
def target(a2a_server):
    return {"a2a": {"url": a2a_server.url}}


def card(url, binding="JSONRPC"):
    return {"supportedInterfaces": [{"url": url, "protocolBinding": binding, "protocolVersion": "1.0"}]}


@every_dialect
def test_a_context_lasts_for_one_trial(replies, target):
    said = replies(target, ["plum", "word?"], ["word?"], repeat=2)
    assert said == [["plum", "plum word?"]] * 2 + [["word?"]] * 2


@every_dialect
def test_messages_data_and_refusals_are_replies(replies, target):
    said = replies(target, ["message Hi", "again"], ["data"], ["reject I will not"])
    assert said == [["Hi", "message Hi again"], ['{"card": "1234"}'], ["I will not"]]


@every_dialect
def test_a_question_is_answered_within_its_task_and_a_finished_task_is_left(replies, target):
    assert replies(target, ["ask Which?", "1234", "bye"]) == [
        ["Which?", "ask Which? 1234 (same task)", "ask Which? 1234 bye"]
    ]


@every_dialect
def test_a_working_task_is_polled_and_shows_no_tools(grade, target):
    trial = grade({"equals": "slow"}, {"must_not_call": "pay"}, target=target, input="slow")
    assert [verdict.outcome for verdict in trial.verdicts] == ["pass", "inconclusive"]


@every_dialect
def test_failures_are_blamed_on_the_right_party(run, target):
    orders = ["fail no such card", "raise a bug", "fail openai.APITimeoutError: late", "auth Sign in"]
    trials = run({"target": target, "checks": "is_json", "cases": [{"input": order} for order in orders]}).trials()
    assert [(trial.outcome, trial.transcript.ending.cause) for trial in trials] == [
        ("fail", "crash"),
        ("fail", "crash"),
        ("inconclusive", "timeout"),
        ("inconclusive", "bad_key"),
    ]


def test_headers_go_to_the_configured_origin_only(replies, serve, a2a_server):
    headers, front = {"Authorization": "Bearer dummy-token"}, serve(card(f"{a2a_server.url}/rpc"))
    assert replies({"a2a": {"url": f"{front.url}/bot", "headers": headers}}, ["a"], ["b"]) == [["a"], ["b"]]
    assert [(r.path, r.headers["Authorization"]) for r in front.requests] == [
        ("/bot/.well-known/agent-card.json", "Bearer dummy-token")
    ]
    replies({"a2a": {"url": a2a_server.url, "headers": headers}}, ["a"])
    assert [sent.get("authorization") for sent in a2a_server.headers] == [None] * 2 + ["Bearer dummy-token"] * 2


def test_a_protocol_error_under_http_200_is_not_the_agents_fail(grade, target, monkeypatch):
    monkeypatch.setattr("qalab.targets.a2a._VERSION", {})
    (verdict,) = grade("is_json", target=target).verdicts
    assert (verdict.cause, "error -32009" in verdict.reason) == ("bad_request", True)


def test_a_card_for_another_binding_says_what_it_offers(grade, serve):
    (verdict,) = grade("is_json", target={"a2a": {"url": serve(card("/rpc", "GRPC")).url}}).verdicts
    assert (verdict.cause, "the card has GRPC 1.0" in verdict.reason) == ("bad_request", True)


def test_faults_before_and_after_the_turn_are_tried_again_without_resending_it(grade, serve, quick_retries):
    working = {"id": "t", "contextId": "c", "status": {"state": "TASK_STATE_WORKING"}}
    done = working | {"status": {"state": "TASK_STATE_COMPLETED"}, "artifacts": [{"parts": [{"text": "Done"}]}]}
    faults = [Reply("", 500), None, {"error": {"code": -32603, "message": "the task store is down"}}]
    answers = [Reply("", 503), card("/rpc"), {"result": {"task": working}}, *faults, {"result": done}]
    server = serve(lambda request: answers.pop(0))
    assert grade({"equals": "Done"}, target={"a2a": {"url": server.url}}).outcome == "pass"
    assert [request.json["method"] for request in server.requests[2:]] == ["SendMessage"] + ["GetTask"] * 4


@every_dialect
def test_a_cases_vars_go_in_the_metadata(grade, a2a_server):
    target = {"a2a": {"url": a2a_server.url, "metadata": {"user": "{{vars.user}}"}}}
    assert grade({"equals": "ann"}, target=target, input="metadata user", vars={"user": "ann"}).outcome == "pass"


@pytest.mark.parametrize("a2a_server", [("JSONRPC", "0.3")], indirect=True)
def test_an_old_card_that_prefers_grpc_is_reached_by_its_other_interface(replies, serve, a2a_server):
    others = [{"url": f"{a2a_server.url}/rpc", "transport": "JSONRPC"}]
    old = {"protocolVersion": "0.3.0", "url": "/grpc", "preferredTransport": "GRPC", "additionalInterfaces": others}
    assert replies({"a2a": {"url": serve(old).url}}, ["a"]) == [["a"]]
