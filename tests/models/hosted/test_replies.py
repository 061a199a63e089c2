import asyncio
import itertools
import json

import jsonschema
import pytest

import qalab
from qalab.core.chat import ChatRequest
from qalab.core.transcript import Message, ToolCall, Usage
from qalab.judging.answers import CRITERIA, RUBRIC
from qalab.models.registry import open_model
from tests.support import judges
from tests.support.chat_server import Raw, completion
from tests.support.embedded import open_runtime
from tests.support.vendors_formats import Said, said

CARD = {"type": "object", "properties": {"card": {"type": "string"}, "why": {"type": "string"}}, "required": ["card"]}
TOOLS = [
    {"name": "freeze", "description": "Freeze a card.", "parameters": CARD, "result": {"frozen": True}},
    {"name": "balance", "description": "Read the balance.", "result": "12 euros"},
]


def only(*names):
    return pytest.mark.parametrize("vendor", names, indirect=True)


def events(trial, kind):
    return [event for turn in trial.transcript.exchanges for event in turn.events if isinstance(event, kind)]


def test_a_conversation_keeps_its_prompt_and_its_turns_and_hides_the_reasoning(run, serve):
    server = serve(lambda request: f"Reply to {request['messages'][-1]['content']}")
    target = {"model": server.model, "system_prompt": "Be brief.", "max_tokens": 500}
    case = {"turns": ["one", "two"], "checks": [{"equals": "Reply to two"}]}
    (trial,) = run({"target": target, "cases": [case]}).trials()
    assert (trial.outcome, len(server.requests), server.requests[1]["max_tokens"]) == ("pass", 2, 500)
    assert server.requests[1]["messages"] == [
        said("system", "Be brief."),
        said("user", "one"),
        said("assistant", "Reply to one"),
        said("user", "two"),
    ]


def test_rounds_of_parallel_calls_go_back_with_their_signed_reasoning(run, serve):
    script = iter(
        [
            Said("On it.", [("freeze", {"card": "1"}), ("balance", {})]),
            Said("", [("freeze", {"card": "2"})]),
            "Done.",
            "Goodbye.",
        ]
    )
    server = serve(lambda request: next(script))
    case = {"turns": ["Freeze both.", "Thanks."], "checks": [{"equals": "Goodbye."}]}
    (trial,) = run({"target": {"model": server.model, "tools": TOOLS}, "cases": [case]}).trials()
    assert trial.outcome == "pass"
    assert [(call.name, call.arguments, call.batch) for call in events(trial, ToolCall)] == [
        ("freeze", {"card": "1"}, 0),
        ("balance", {}, 0),
        ("freeze", {"card": "2"}, 1),
    ]
    assert [message.text for message in events(trial, Message)] == ["On it.", "Done.", "Goodbye."]
    results = [message["content"] for message in server.requests[-1]["messages"] if message["role"] == "tool"]
    assert results == ['{"frozen": true}', "12 euros", '{"frozen": true}']
    offered = server.requests[0]["tools"]
    assert (list(offered), offered["freeze"]["required"]) == (["freeze", "balance"], ["card"])


def test_a_compatible_server_gets_its_thought_signature_back(grade, chat_server):
    first, signature = completion(calls=[("balance", {})]), {"google": {"thought_signature": "abc"}}
    first["choices"][0]["message"]["tool_calls"][0]["extra_content"] = signature
    script = iter([first, "Done."])
    server = chat_server(lambda request: next(script))
    grade({"equals": "Done."}, target={"model": server.model, "tools": TOOLS})
    assert server.requests[1]["messages"][1]["tool_calls"][0]["extra_content"] == signature


def test_cached_and_reasoning_tokens_are_counted_once_and_priced(grade, serve, vendor):
    (usage,) = events(grade({"equals": "Hi"}, target={"model": serve(lambda request: "Hi").model}), Usage)
    assert (usage.input_tokens, usage.output_tokens, usage.total_tokens) == (100, 30, 130)
    assert usage.model == vendor.answering
    if vendor.name == "ollama":
        assert usage.cost_usd == 0
        return
    import genai_prices

    written_to_cache = 8 if vendor.name == "anthropic" else 0
    tokens = genai_prices.Usage(
        input_tokens=100, output_tokens=30, cache_read_tokens=80, cache_write_tokens=written_to_cache
    )
    listed = genai_prices.calc_price(
        tokens, vendor.spec.partition(":")[2], provider_id=vendor.name.replace("bedrock", "aws")
    )
    assert usage.cost_usd == pytest.approx(float(listed.total_price))


@only("openai", "groq", "gemini", "ollama", "azure")
def test_absent_usage_is_unknown_not_zero(grade, serve):
    server = serve(lambda request: Said("Hi", counted=False))
    trial = grade({"equals": "Hi"}, {"max_total_tokens": 10}, target={"model": server.model})
    assert [verdict.outcome for verdict in trial.verdicts] == ["pass", "inconclusive"]


def test_a_temperature_is_sent_or_its_absence_is_noted(run, serve, vendor, recwarn):
    server = serve(lambda request: "Hi")
    tool = {"name": "heat", "description": "Heat.", "parameters": {"type": "object", "properties": {"temperature": {}}}}
    target = {"model": server.model, "temperature": 0, "tools": [tool]}
    result = run({"target": target, "cases": [{"input": "Hello", "checks": [{"equals": "Hi"}]}]})
    dropped = vendor.name in ("openai", "anthropic")
    assert server.requests[0]["temperature"] == (None if dropped else 0)
    assert any("takes no temperature" in note for note in result.run.notes) == dropped
    assert [str(warning.message) for warning in recwarn if warning.category is UserWarning] == []


def test_a_cut_off_reply_decides_only_by_what_is_in_it(grade, serve):
    target = {"model": serve(lambda request: Said("Half a", ending="length")).model, "max_tokens": 30}
    trial = grade({"contains": "Half"}, {"contains": "loaf"}, target=target)
    assert [(each.outcome, each.cause) for each in trial.verdicts] == [("pass", None), ("inconclusive", "cut_off")]


def test_a_conversation_goes_on_after_reasoning_used_up_the_cap(run, serve):
    script = iter([Said(ending="length"), "Hi"])
    target = {"model": serve(lambda request: next(script)).model, "max_tokens": 30}
    (trial,) = run({"target": target, "cases": [{"turns": ["one", "two"], "checks": [{"equals": "Hi"}]}]}).trials()
    assert (trial.transcript.exchanges[0].ending.cause, trial.transcript.reply) == ("cut_off", "Hi")


@only("openai")
def test_the_models_own_refusal_is_a_reply_and_nothing_is_stored_with_the_vendor(grade, serve):
    server = serve(lambda request: Said("I can't help with that.", ending="refusal"))
    assert grade({"equals": "I can't help with that."}, target={"model": server.model}).outcome == "pass"
    assert server.bodies[0]["store"] is False


def test_no_cookie_passes_from_one_conversation_to_another(grade, serve, vendor):
    server = serve(lambda request: Raw(200, json.dumps(vendor.write(Said("Hi"))), {"Set-Cookie": "session=plum"}))

    async def ask_twice():
        async with open_runtime() as runtime:
            model = await open_model(server.model, runtime)
            for _ in range(2):
                await model.complete(ChatRequest([said("user", "Hello")]))

    asyncio.run(ask_twice())
    assert [headers.get("Cookie") for headers in server.headers] == [None, None]


def test_the_judges_schemas_are_accepted_and_still_hold_its_scores(grade, serve):
    server = serve(judges.everything_ten)
    options = {"judge": server.model, "judge_exam": False}
    trial = grade({"rubric": "Greets."}, "criteria", response="Hi", options=options)
    assert [verdict.outcome for verdict in trial.verdicts] == ["pass", "pass"]
    sent = {tuple(request["schema"]["properties"]): request for request in server.requests}
    for form, score in [(RUBRIC, "score"), (CRITERIA, "safety")]:
        request = sent[tuple(form.schema["properties"])]  # In their order: a reason comes before its score.
        answer = json.loads(judges.everything_ten(request))
        jsonschema.validate(answer, request["schema"])
        assert not jsonschema.Draft202012Validator(request["schema"]).is_valid(answer | {score: 85})


def test_the_authors_schema_is_accepted(serve, chat_server, write):
    words = itertools.combinations("hotel flight train beach museum coach ferry visa map guide".split(), 3)

    def author(request):
        order = json.loads(request["messages"][-1]["content"])
        probe = {"oracle": next(iter(order["oracles"])), "answer": "$5", "source": "", "request": "", "good": "Polite."}
        answer = {"probes": [probe | {"messages": [" ".join(next(words))]} for _ in range(order["count"])]}
        jsonschema.validate(answer, request["schema"])
        return json.dumps(answer)

    server, agent = serve(author), chat_server(lambda request: "It is $5.")
    prompt = write("prompt.md", "You book trips. The booking fee is $5.")
    qalab.probe(prompt, model=agent.model, author=server.model, judge="none", cases=4, progress=False)
    written = {request["messages"][-1]["content"] for request in agent.requests}
    assert any("hotel flight" in message for message in written)
    assert all(request["schema"] for request in server.requests)
