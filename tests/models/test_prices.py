import asyncio
import subprocess
import sys

import genai_prices
import pytest

from qalab.core.chat import ChatRequest
from qalab.core.suite import Price
from qalab.core.transcript import Usage
from qalab.models.prices import Meter, price_of
from qalab.models.registry import open_model
from qalab.runtime.budget import Budget
from qalab.runtime.context import Runtime
from tests.support.chat_server import completion
from tests.support.embedded import open_runtime

GATEWAY = "openai-compatible:gpt-6-luna@http://127.0.0.1:8000/v1"
CASE = {"input": "Hello", "checks": [{"contains": "Hi"}]}


def runtime(prices=None, max_cost=None):
    return Runtime(None, None, None, None, None, budget=Budget(max_cost=max_cost), prices=prices or {})


def listed(model, vendor, **tokens):
    return float(genai_prices.calc_price(genai_prices.Usage(**tokens), model, provider_id=vendor).total_price)


@pytest.mark.parametrize(
    ("spec", "model", "vendor"),
    [
        ("openai:gpt-6-luna", "gpt-6-luna", "openai"),
        ("anthropic:claude-haiku-5-5", "claude-haiku-5-5", "anthropic"),
        ("gemini:gemini-3.8-flash", "gemini-3.8-flash", "google"),
        ("vertex:gemini-2.5-pro", "gemini-2.5-pro", "google"),
        ("groq:openai/gpt-oss-120b", "openai/gpt-oss-120b", "groq"),
        ("openai-compatible:openai/gpt-oss-120b@https://openrouter.ai/api/v1", "openai/gpt-oss-120b", "openrouter"),
        ("openai-compatible:sonar@https://api.perplexity.ai", "sonar", "perplexity"),
        ("openai-compatible:gpt-6-luna@https://gateway.example/v1", "gpt-6-luna", "openai"),
    ],
)
@pytest.mark.parametrize("read", [100, 200_000, 200_001, 900_000])
def test_our_arithmetic_agrees_with_the_tables_own_for_cached_and_long_prompts(spec, model, vendor, read):
    usage = Meter(spec, runtime()).priced(Usage(read + 50, read, 50, cache_read=80, cache_write=15))
    expected = listed(model, vendor, input_tokens=read, output_tokens=50, cache_read_tokens=80, cache_write_tokens=15)
    assert usage.cost_usd == pytest.approx(expected)
    assert (usage.total_tokens, usage.input_tokens) == (read + 50, read)


@pytest.mark.parametrize(
    ("spec", "price"),
    [
        ("openai:gpt-6-luna", Price(0.1, 0.5)),
        ("local", Price(0, 0)),
        ("local:small", Price(0, 0)),
        ("ollama:qwen3:8b", Price(0, 0)),
        ("openai:no-such-model", None),
        ("openai:text-embedding-3-small", Price(0.02, 0)),
        ("groq:gpt-6-luna", None),
        ("openai-compatible:mine@https://gateway.example/v1", None),
    ],
)
def test_a_price_is_listed_free_or_unknown(spec, price):
    assert price_of(spec, runtime()) == price


def test_the_users_table_wins_and_the_whole_spec_wins_within_it():
    own = runtime({"gpt-6-luna": Price(1, 2), GATEWAY: Price(3, 4), "small": Price(5, 6)})
    specs = ("openai:gpt-6-luna", GATEWAY, "local:small")
    assert [price_of(spec, own) for spec in specs] == [Price(1, 2), Price(3, 4), Price(0, 0)]


def test_a_server_on_this_machine_is_looked_up_only_under_a_limit_on_cost():
    assert price_of(GATEWAY, runtime()) is None
    assert price_of(GATEWAY, runtime(max_cost=1)) == Price(0.1, 0.5)


def test_a_run_against_this_machine_does_not_load_the_table(write, chat_server):
    write("suite.yaml", {"target": {"model": chat_server(lambda _: "Hi").model}, "cases": [CASE]})
    script = "import qalab, sys; print(len(list(qalab.run('suite.yaml').trials())), 'genai_prices' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["1", "False"]


def test_the_model_that_answered_is_the_one_priced():
    meter = Meter("openai:gpt-6-luna", runtime())
    costs = [meter.priced(Usage(1000, 1000, 0, name)).cost_usd for name in ("gpt-6.2-sol", "not-listed", None)]
    assert costs == pytest.approx([0.002, 0.0001, 0.0001])


@pytest.mark.parametrize(
    ("counts", "micro_dollars"),
    [
        ({}, 100 * 0.1 + 20 * 0.5),
        ({"prompt_tokens_details": {"cached_tokens": 80}}, 20 * 0.1 + 80 * 0.01 + 20 * 0.5),
        ({"prompt_tokens_details": {"cached_tokens": 999, "cache_write_tokens": "x"}}, 100 * 0.01 + 20 * 0.5),
        ({"cache_read_input_tokens": 80}, 20 * 0.1 + 80 * 0.01 + 20 * 0.5),
        ({"completion_tokens_details": {"reasoning_tokens": 15}}, 100 * 0.1 + 20 * 0.5),
        ({"completion_tokens_details": {"reasoning_tokens": 30}, "total_tokens": 150}, 100 * 0.1 + 50 * 0.5),
        ({"cost": 0.25}, 250_000),
        ({"prompt_tokens": None}, None),
    ],
)
def test_a_compatible_servers_reply_is_priced(chat_server, counts, micro_dollars):
    body = completion("Hi", usage=(100, 20))
    body["usage"] |= counts
    spec = f"openai-compatible:gpt-6-luna@{chat_server(lambda _: body).url}"

    async def ask():
        async with open_runtime() as opened:
            opened.budget = Budget(max_cost=1)
            model = await open_model(spec, opened)
            return await model.complete(ChatRequest([{"role": "user", "content": "Hello"}]))

    assert asyncio.run(ask()).usage.cost_usd == (micro_dollars and pytest.approx(micro_dollars / 1e6))
