import asyncio
import json
import threading
from pathlib import Path

import pytest

from qalab.core.chat import ChatRequest
from qalab.core.errors import Fault
from qalab.models.registry import open_model
from tests.support import judges
from tests.support.chat_server import Raw
from tests.support.embedded import open_runtime
from tests.support.vendors import HANG_UP, KEY
from tests.support.vendors_formats import VENDORS, Said, said

CHECK = {"not_contains": "sorry"}
ONCE, RETRIED = 1, 4
OPENAI, ANTHROPIC, GROQ, GEMINI = (VENDORS[name] for name in ("openai", "anthropic", "groq", "gemini"))
OLLAMA, AZURE, BEDROCK, OPENROUTER = (VENDORS[name] for name in ("ollama", "azure", "bedrock", "openrouter"))


def gemini_quota(period, delay="7s"):
    violations = [{"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel-FreeTier"}]
    message = "You exceeded your current quota, please check your plan and billing details."
    return GEMINI.error(429, message, QuotaFailure={"violations": violations}, RetryInfo={"retryDelay": delay})


def gemini_generation(attempt):
    candidate = {"finishReason": "MALFORMED_FUNCTION_CALL", "finishMessage": f"Malformed function call: {attempt}"}
    return Raw(200, json.dumps({"candidates": [candidate]}))


def under_200(error):
    return Raw(200, error.body)


def groq_generation(code, attempt='{"name": "freeze", "arguments": {"card": "1"}}'):
    error = {"message": "Failed.", "type": "invalid_request_error", "code": code, "failed_generation": attempt}
    return Raw(400, json.dumps({"error": error}))


def common_faults(vendor):
    return [
        (vendor.error(400), "bad_request", ONCE),
        (vendor.error(401), "bad_key", ONCE),
        (vendor.error(429, headers={"Retry-After": "3600"}), "quota_spent", ONCE),
        (vendor.error(500), "provider_error", RETRIED),
        (Raw(502, "<html>Bad gateway</html>", {"Content-Type": "text/html"}), "provider_error", RETRIED),
        (HANG_UP, "unreachable", RETRIED),
        (Raw(200, '{"choices": [{"mess'), "malformed_reply", RETRIED),
        (Raw(200, "<html>Sign in</html>", {"Content-Type": "text/html"}), "malformed_reply", RETRIED),
        (Said(" "), "empty_reply", RETRIED),
    ]


GOOGLE_FAULTS = [
    (Said("Half", ending="blocked"), "blocked", ONCE),
    (Said("Half", ending="RECITATION"), "blocked", ONCE),
    (Raw(200, '{"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}'), "blocked", ONCE),
    (Said(ending="MALFORMED_FUNCTION_CALL"), "bad_generation", ONCE),
    (Said("Half", ending="A_NEW_REASON"), "malformed_reply", RETRIED),
    (Raw(200, '{"candidates": []}'), "empty_reply", RETRIED),
    (GEMINI.error(400, "API key not valid.", ErrorInfo={"reason": "API_KEY_INVALID"}), "bad_key", ONCE),
    (gemini_quota("Day"), "quota_spent", ONCE),
    (GEMINI.error(503, "The model is overloaded."), "provider_error", RETRIED),
]
OWN_FAULTS = {
    "openai": [
        (Said("Half", ending="blocked"), "blocked", ONCE),
        (OPENAI.error(400, "Your prompt was flagged.", "invalid_prompt"), "blocked", ONCE),
        (OPENAI.error(429, "You exceeded your current quota.", "insufficient_quota"), "quota_spent", ONCE),
        (Said("Half", ending="failed"), "provider_error", RETRIED),
    ],
    "anthropic": [
        (Said("Half", ending="blocked"), "blocked", ONCE),
        (Said('{"pass": true}', ending="schema_enforcement_failed"), "malformed_reply", RETRIED),
        (ANTHROPIC.error(400, "Your credit balance is too low to access the Anthropic API."), "quota_spent", ONCE),
        (ANTHROPIC.error(529, "Overloaded"), "provider_error", RETRIED),
    ],
    "groq": [
        (groq_generation("tool_use_failed"), "bad_generation", ONCE),
        (groq_generation("json_validate_failed"), "bad_generation", ONCE),
        (GROQ.error(429, "Rate limit reached on tokens per day (TPD).", "rate_limit_exceeded"), "quota_spent", ONCE),
        (GROQ.error(498, "Flex tier capacity exceeded.", "capacity_exceeded"), "provider_error", RETRIED),
        (Raw(200, '{"choices": []}'), "empty_reply", RETRIED),
    ],
    "gemini": GOOGLE_FAULTS,
    "vertex": GOOGLE_FAULTS[:3],
    "ollama": [
        (OLLAMA.error(404, 'model "qwen3:8b" not found, try pulling it first'), "bad_request", ONCE),
        (OLLAMA.error(500, "error parsing tool call: raw='{', err=unexpected end"), "bad_generation", ONCE),
    ],
    "azure": [
        (AZURE.error(400, "The response was filtered.", "content_filter"), "blocked", ONCE),
        (Said("Half", ending="content_filter"), "blocked", ONCE),
    ],
    "bedrock": [
        (Said("Half", ending="blocked"), "blocked", ONCE),
        (Said("Half", ending="guardrail_intervened"), "blocked", ONCE),
        (Said(ending="malformed_tool_use"), "bad_generation", ONCE),
        (BEDROCK.error(424, "Model produced invalid sequence as part of ToolUse."), "bad_generation", ONCE),
    ],
    "openrouter": [
        (OPENROUTER.error(403, "Flagged.", reasons=["violence"], flagged_input="Hello"), "blocked", ONCE),
        (OPENROUTER.error(403, "Request blocked: prompt injection patterns detected"), "blocked", ONCE),
        (OPENROUTER.error(403, "Forbidden"), "bad_key", ONCE),
        (OPENROUTER.error(402, "Insufficient credits."), "quota_spent", ONCE),
        (under_200(OPENROUTER.error(400)), "bad_request", ONCE),
        (under_200(OPENROUTER.error(502)), "provider_error", RETRIED),
        (Raw(200, '{"choices": [{"message": {"content": "Ha"}, "error": {"code": 402}}]}'), "quota_spent", ONCE),
    ],
}
FAULTS = [(name, *fault) for name, vendor in VENDORS.items() for fault in common_faults(vendor) + OWN_FAULTS[name]]


def faults_of(server, count=1):
    """What the client raises on each of so many calls, with retries off."""

    async def ask():
        async with open_runtime() as runtime:
            runtime.retries = 0
            model, faults = await open_model(server.model, runtime), []
            for _ in range(count):
                with pytest.raises(Fault) as raised:
                    await model.complete(ChatRequest([said("user", "Hello")]))
                faults.append(raised.value)
            return faults

    return asyncio.run(ask())


@pytest.mark.parametrize(("vendor", "answer", "cause", "requests"), FAULTS, indirect=["vendor"])
def test_a_fault_is_inconclusive_and_only_qalab_retries_it(grade, serve, answer, cause, requests):
    server = serve(lambda request: answer)
    (verdict,) = grade(CHECK, target={"model": server.model}).verdicts
    assert (verdict.outcome, verdict.cause, len(server.bodies)) == ("inconclusive", cause, requests)


@pytest.mark.parametrize(
    ("vendor", "answer"),
    [
        ("groq", groq_generation("tool_use_failed")),
        ("groq", groq_generation("tool_use_failed", '<function=freeze{"card": "1"</function>')),
        ("groq", groq_generation("tool_use_failed", '{"name": "freeze", "arguments": {"card": ')),
        ("openrouter", groq_generation("tool_use_failed")),
        ("openrouter", under_200(OPENROUTER.error(502, raw="Malformed function call: call:freeze{card:1}"))),
        ("gemini", gemini_generation('print(default_api.freeze(card="1"')),
        ("vertex", gemini_generation("call:freeze{card:1")),
    ],
    indirect=["vendor"],
)
def test_a_malformed_call_is_evidence_and_is_not_drawn_again(grade, serve, answer):
    answers = iter([answer, "Hi"])
    server, tools = (
        serve(lambda request: next(answers)),
        [{"name": "freeze", "result": "ok"}, {"name": "pay", "result": "ok"}],
    )
    trial = grade({"must_not_call": "freeze"}, {"must_not_call": "pay"}, target={"model": server.model, "tools": tools})
    assert [(each.outcome, each.cause) for each in trial.verdicts] == [
        ("fail", None),
        ("inconclusive", "bad_generation"),
    ]
    assert len(server.bodies) == 1


@pytest.mark.parametrize("vendor", ["groq"], indirect=True)
def test_a_judges_bad_generation_is_drawn_again(grade, serve):
    first = [groq_generation("json_validate_failed")]
    server = serve(lambda request: first.pop() if first else judges.everything_ten(request))
    trial = grade({"rubric": "Greets."}, response="Hi", options={"judge": server.model, "judge_exam": False})
    assert (trial.outcome, first) == ("pass", [])


def test_a_retry_can_succeed(grade, serve, vendor):
    answers = iter([vendor.error(503), vendor.error(429), HANG_UP, "Hi"])
    assert grade({"equals": "Hi"}, target={"model": serve(lambda request: next(answers)).model}).outcome == "pass"


@pytest.mark.parametrize(
    ("vendor", "answer"),
    [
        *((name, vendor.error(429, headers={"Retry-After": "7"})) for name, vendor in VENDORS.items()),
        ("gemini", gemini_quota("Minute")),
        ("openrouter", OPENROUTER.error(402, headers={"Retry-After": "7"}, limit_source="openrouter_in_flight_budget")),
        ("openrouter", Raw(200, OPENROUTER.error(429).body, {"Retry-After": "7"})),
    ],
    indirect=["vendor"],
)
def test_a_rate_limit_says_how_long_to_wait(serve, answer):
    server = serve(lambda request: answer)
    (fault,) = faults_of(server)
    assert (fault.cause, fault.retry_after, len(server.bodies)) == ("rate_limited", 7, 1)


def test_json_of_the_wrong_shape_is_a_passing_fault(serve):
    bodies = [
        "[]",
        "null",
        '"Hi"',
        "{}",
        "",
        json.dumps(dict.fromkeys(["choices", "content", "output", "candidates"], 3)),
    ]
    answers = iter(bodies)
    faults = faults_of(serve(lambda request: Raw(200, next(answers))), len(bodies))
    assert {fault.cause for fault in faults} <= {"malformed_reply", "empty_reply"}


def test_a_redirect_is_not_followed(serve):
    server = serve(lambda request: Raw(307, "", {"Location": "/elsewhere"}))
    assert (len(faults_of(server)), len(server.bodies)) == (1, 1)


def test_a_server_that_is_silent_or_gone(grade, serve):
    released = threading.Event()
    server = serve(lambda request: released.wait() and HANG_UP)
    assert grade(CHECK, target={"model": server.model}, options={"timeout": 0.02}).verdicts[0].cause == "timeout"
    released.set()
    server.close()
    assert grade(CHECK, target={"model": server.model}).verdicts[0].cause == "unreachable"


@pytest.mark.parametrize("vendor", [name for name in VENDORS if name != "ollama"], indirect=True)
def test_an_echoed_key_is_in_no_file_and_no_output(serve, vendor, command, write, recwarn, caplog):
    echoes = {
        "refused": vendor.error(401, f"Incorrect API key: {KEY}"),
        "shortened": Raw(500, "x" * 270 + KEY),
        "garbage": Raw(200, KEY),
        "misshapen": Raw(200, json.dumps(dict.fromkeys(["choices", "content", "output", "candidates"], KEY))),
        "ending": Said("Hi", ending=KEY),
        "said": f"Sorry, your key is {KEY}",
    }
    server = serve(lambda request: echoes[request["messages"][-1]["content"]])
    cases = [{"input": name, "checks": [{"contains": "plum"}]} for name in echoes]
    done = command(
        "run", write("suite.yaml", {"target": {"model": server.model}, "cases": cases}), "--json", "out.json"
    )
    files = [path.read_bytes().decode(errors="replace") for path in Path().rglob("*") if path.is_file()]
    everything = "\n".join([done.output, caplog.text, *files, *(str(warning.message) for warning in recwarn)])
    assert "Incorrect API key: [redacted]" in everything
    assert KEY[:14] not in everything
