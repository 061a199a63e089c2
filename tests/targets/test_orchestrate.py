import pytest
from yarl import URL

from qalab import ConfigError
from qalab.targets.ibm_tokens import token_service
from tests.support.agent_server import Reply
from tests.support.orchestrate import AGENT, API_KEY, BASE, MCSP_KEYS, TOKEN, Orchestrate, said

STEPS = [
    {"type": "tool_calls", "tool_calls": [{"name": "find", "args": {"n": 1}}, {"name": "freeze", "args": {}}]},
    {"type": "tool_response", "name": "freeze", "content": "Error: no such card"},
    {"type": "tool_response", "name": "find", "content": "found"},
]


@pytest.fixture
def target(serve, monkeypatch):
    monkeypatch.setenv("WXO", TOKEN)

    def target(service, **fields):
        url = serve(service).url
        signing_in = {"iam_url": f"{url}/identity/token"} if "api_key" in fields else {"token": "${WXO}"}
        return {"orchestrate": {"url": url + BASE, "agent": AGENT, **signing_in, **fields}}

    return target


@pytest.mark.parametrize("hosted", [False, True])
def test_a_thread_lasts_for_one_trial(replies, target, hosted):
    edition = {"developer_edition": False} if hosted else {}
    heard = replies(target(Orchestrate(hosted=hosted), **edition), ["plum", "word?"], ["word?"], repeat=2)
    assert heard == [["plum", "plum word?"]] * 2 + [["word?"]] * 2


def test_steps_become_tool_calls_with_their_results(grade, target):
    trial = grade({"must_not_call": "pay"}, target=target(Orchestrate(lambda heard: [said("Done", STEPS)])))
    assert trial.outcome == "pass"
    assert [(c.name, c.arguments, c.result, c.ok, c.batch) for c in trial.transcript.exchanges[0].events[:2]] == [
        ("find", {"n": 1}, "found", True, 0),
        ("freeze", {}, "Error: no such card", False, 0),
    ]


@pytest.mark.parametrize(("steps", "outcome"), [(None, "inconclusive"), ([], "fail")])
def test_no_steps_differs_from_no_history_of_steps(grade, target, steps, outcome):
    assert grade({"must_call": "a"}, target=target(Orchestrate(lambda heard: [said("Hi", steps)]))).outcome == outcome


def test_a_flows_placeholder_is_not_its_answer(grade, target):
    service = Orchestrate(lambda heard: [said("Started", STEPS, is_async=True), said("Done", [])])
    trial = grade({"equals": "Done"}, {"must_call": "find"}, {"must_not_call": "pay"}, target=target(service))
    assert [verdict.outcome for verdict in trial.verdicts] == ["pass", "pass", "inconclusive"]


def test_an_earlier_answer_is_never_taken_for_a_missing_one(replies, target):
    service = Orchestrate(lambda heard: [said("First")] if len(heard) == 1 else [])
    assert replies(target(service), ["a", "b"]) == [["First", None]]


def test_a_passing_fault_while_polling_does_not_send_the_turn_again(grade, target):
    service = Orchestrate()
    service.faults += [Reply("", 503), Reply("", 429), Reply("", 500), None, None, "not JSON"]
    assert grade({"equals": "Hello"}, target=target(service) | {"resend": True}).outcome == "pass"
    assert (len(service.runs), service.faults) == (1, [])


@pytest.mark.parametrize(
    ("ending", "outcome", "cause"),
    [
        ({"status": "failed", "error": "KeyError: 'card'"}, "fail", "crash"),
        ({"status": "failed", "error": {"message": "litellm.RateLimitError: busy"}}, "inconclusive", "rate_limited"),
        ({"status": "failed", "last_error": "litellm.RateLimitError: busy"}, "inconclusive", "rate_limited"),
        ({"status": "cancelled"}, "inconclusive", "provider_error"),
        ({"status": "running"}, "inconclusive", "timeout"),
    ],
)
def test_a_run_that_does_not_complete_is_blamed_on_the_right_party(grade, target, ending, outcome, cause):
    service = Orchestrate()
    service.ending = ending
    trial = grade("is_json", target=target(service), options={"timeout": 0.7 if cause == "timeout" else 60})
    assert (trial.outcome, trial.transcript.ending.cause, len(service.runs)) == (outcome, cause, 1)


@pytest.mark.parametrize("life", [3600, 0])
def test_a_key_is_traded_for_a_token_until_that_runs_out_and_neither_is_stored(replies, target, stored, life):
    service = Orchestrate(lambda heard: [said(service.tokens[-1])], life=life)
    assert replies(target(service, api_key=API_KEY), ["a"], ["b"]) == [["[redacted]"]] * 2
    assert (len(service.tokens) == 2) == bool(life)
    assert b"dummy-" not in stored()


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"api_key": "dummy-wrong-key"}, "bad_key"),
        ({"token": "dummy-wrong-token"}, "bad_key"),
        ({"agent": "nobody"}, "bad_request"),
    ],
)
def test_our_own_mistake_is_inconclusive(grade, target, stored, fields, cause):
    assert grade("is_json", target=target(Orchestrate(), **fields)).verdicts[0].cause == cause
    assert b"dummy-" not in stored()


def test_one_way_to_sign_in_is_required(load):
    with pytest.raises(ConfigError, match="give either 'token' or 'api_key'"):
        load({"target": {"orchestrate": {"url": "http://127.0.0.1:1", "agent_id": "a"}}, "cases": []})


@pytest.mark.parametrize("version", MCSP_KEYS)
def test_a_saas_key_is_traded_at_mcsp_as_its_tokens_run_out(replies, serve, stored, version):
    service = Orchestrate(life=0)
    url = serve(service).url
    target = {"orchestrate": {"url": url + BASE, "agent": AGENT, "api_key": MCSP_KEYS[version], "iam_url": url}}
    assert (replies(target, ["a"]), len(service.tokens) > 2) == ([["a"]], True)
    assert MCSP_KEYS[version].encode() not in stored()


@pytest.mark.parametrize(
    ("host", "key", "service"),
    [
        ("api.us-south.watson-orchestrate.cloud.ibm.com", API_KEY, "iam.cloud.ibm.com"),
        ("gateway.example", API_KEY, "iam.cloud.ibm.com"),
        ("api.dl.watson-orchestrate.ibm.com", API_KEY, "iam.platform.saas.ibm.com"),
        ("gateway.example", MCSP_KEYS[1], "iam.platform.saas.ibm.com"),
        ("api.dl.watson-orchestrate.ibm.com", MCSP_KEYS[2], "account-iam.platform.saas.ibm.com"),
    ],
)
def test_the_token_service_follows_from_the_host_and_the_key(host, key, service):
    assert token_service(URL(f"https://{host}"), key).host == service
