import json

import pytest

from tests.support.chat_server import Raw

FUNCTION = {"name": "weather", "parameters": {"type": "object", "properties": {"city": {"type": "string"}}}}


def config(provider, *assertions):
    return {
        "prompts": ["Hi"],
        "providers": [provider],
        "tests": [{"assert": list(assertions) or [{"type": "is-json"}]}],
    }


def calling(arguments):
    call = {"id": "c1", "type": "function", "function": {"name": "weather", "arguments": json.dumps(arguments)}}
    choice = {"finish_reason": "tool_calls", "message": {"role": "assistant", "content": None, "tool_calls": [call]}}
    return lambda request: Raw(200, json.dumps({"choices": [choice]}))


def served(server, **settings):
    return {"id": "openai:m", "config": {"apiBaseUrl": server.model.partition("@")[2], **settings}}


@pytest.mark.parametrize(
    ("name", "settings", "target"),
    [
        ("openai:gpt-4.1", {}, {"model": "openai:gpt-4.1", "temperature": 0, "max_tokens": 1024}),
        ("openai:o3", {"reasoning": {"effort": "low"}}, {"model": "openai:o3", "options": {"reasoning_effort": "low"}}),
        ("openai:responses:gpt-4.1", {"omitDefaults": True}, {"model": "openai:gpt-4.1"}),
        ("anthropic:messages:c", {"temperature": 1}, {"model": "anthropic:c", "temperature": 1, "max_tokens": 1024}),
        (
            "anthropic:c",
            {"thinking": {"type": "enabled", "budget_tokens": 2000}},
            {"model": "anthropic:c", "options": {"thinking_tokens": 2000}},
        ),
        ("bedrock:converse:us.nova-v1:0", {"region": "us-east-1"}, {"model": "bedrock:us.nova-v1:0"}),
        ("azure:chat:mine", {"isReasoningModel": True}, {"model": "azure:mine"}),
        (
            "azure:chat:o3",
            {"apiHost": "org.example.com"},
            {"model": "openai-compatible:o3@https://org.example.com/openai/v1"},
        ),
        ("togetherai:a/b", {"omitDefaults": True}, {"model": "together:a/b"}),
        ("openrouter:openai/o3", {}, {"model": "openrouter:openai/o3"}),
        (
            "google:g",
            {"generationConfig": {"topP": 0.5, "responseSchema": {"type": "STRING"}}},
            {"model": "gemini:g", "reply_schema": {"type": "string"}, "options": {"top_p": 0.5}},
        ),
    ],
)
def test_a_provider_as_a_target(load, name, settings, target):
    assert load(config({"id": name, "config": settings})).variants[0].config == target


@pytest.mark.parametrize("name", ["openai:chat:m", "openai:m"])
def test_a_gateway_in_the_environment_is_asked_by_chat_completions(run, chat_server, monkeypatch, name):
    server = chat_server(lambda request: "{}")
    monkeypatch.setenv("OPENAI_BASE_URL", server.model.partition("@")[2])
    monkeypatch.setenv("OPENAI_API_KEY", "fake-canary-42")
    monkeypatch.setenv("OPENAI_MAX_TOKENS", "50")
    assert run(config({"id": name, "config": {"stop": "END", "top_p": 0.5}})).outcome == "pass"
    sent = {key: server.requests[0][key] for key in ("temperature", "max_tokens", "stop", "top_p")}
    assert sent == {"temperature": 0, "max_tokens": 50, "stop": ["END"], "top_p": 0.5}
    assert server.headers[0]["Authorization"] == "Bearer fake-canary-42"


@pytest.mark.parametrize("replaced", [False, True])
@pytest.mark.parametrize(("city", "valid"), [("Oslo", "pass"), (7, "fail")])
def test_a_models_calls_are_its_output(run, chat_server, replaced, city, valid):
    server = chat_server(calling({"city": city}))
    choice = {"type": "function", "function": {"name": "weather"}}
    provider = served(server, tools=[{"type": "function", "function": FUNCTION}], tool_choice=choice)
    assertions = [
        {"type": "is-valid-openai-tools-call"},
        {"type": "python", "value": "output[0]['function']['name'] == 'weather'"},
        {"type": "finish-reason", "value": "tool_calls"},
        {"type": "tool-call-f1", "value": ["weather"]},
    ]
    (trial,) = run(config(provider, *assertions), model=server.model if replaced else None).trials()
    assert [verdict.outcome for verdict in trial.verdicts] == [valid, "pass", "pass", "pass"]
    (request,) = server.requests
    assert (request["tools"][0]["function"]["name"], request["tool_choice"]) == ("weather", choice)


@pytest.mark.parametrize(
    ("name", "settings", "code"),
    [
        ("openai:m", {"functions": [FUNCTION]}, "json.loads(output['arguments'])['city']"),
        ("anthropic:c", {"tools": [{"name": "weather", "input_schema": {}}]}, "json.loads(output)['input']['city']"),
        ("google:g", {"tools": [{"functionDeclarations": [FUNCTION]}]}, "output[0]['functionCall']['args']['city']"),
    ],
)
def test_calls_come_in_the_providers_own_form(run, chat_server, name, settings, code):
    suite = config({"id": name, "config": settings}, {"type": "python", "value": f"{code} == 'Oslo'"})
    assert run(suite, model=chat_server(calling({"city": "Oslo"})).model).outcome == "pass"


@pytest.mark.parametrize(
    ("wanted", "code"),
    [
        ({"type": "json_object"}, "isinstance(output, str)"),
        ({"type": "json_schema", "json_schema": {"schema": {"required": ["n"]}}}, "output['n'] == 2"),
    ],
)
def test_another_model_keeps_the_response_format(run, chat_server, wanted, code):
    server = chat_server(lambda request: '{"n": 2}')
    suite = config({"id": "openai:gpt-4.1", "config": {"response_format": wanted}}, {"type": "python", "value": code})
    assert run(suite, model=server.model).outcome == "pass"
    assert server.requests[0]["response_format"]["type"] == wanted["type"]


def test_a_gemini_tool_keeps_a_schema_that_is_given_as_json_schema(load):
    tool = {"functionDeclarations": [{"name": "weather", "parametersJsonSchema": FUNCTION["parameters"]}]}
    (variant,) = load(config({"id": "google:g", "config": {"tools": [tool]}})).variants
    assert variant.tools[0].parameters == FUNCTION["parameters"]
