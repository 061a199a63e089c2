"""Real traces. The figures were worked out by reading each file's spans."""

from pathlib import Path

import pytest

from qalab.core.transcript import ToolCall, Usage
from tests.support.spans import outcomes

HELM = ["helm_list_releases"]
STOCKS = ["ask_research_specialist", "lookup_stock_price", "ask_math_specialist", *["multiply_numbers"] * 2]
JOKES = [f"get_{kind}_suggestion" for kind in ("pun", "dad_joke", "one_liner")]
PUBLIC = {
    "flat-spans/adk.json": (["calculator"], 208 + 255, "15 multiplied by 37", "555"),
    "flat-spans/openai_agents_genai.json": (STOCKS, 985 + 350 + 788, "Look up the stock price", "$240,980"),
    "flat-spans/smolagents.json": (["web_search", "final_answer"], 2418 + 4001, "population of Tokyo", "14 million"),
    "jaeger/helm.json": (HELM, 1833 + 2073, "list all Helm releases", "two Helm releases"),
    "langfuse/google-adk-2025-08-28.json": (["say_hello"], 31 + 45, "hi", "Hello Langfuse"),
    "langfuse/langgraph-python-2025-08-22.json": (["Web-Search"], 75 + 159, "Search the web", "example.com"),
    "langfuse/openai-agents-2025-09-30.json": (["get_weather"], 70 + 114, "weather in Tokyo", "currently sunny"),
    "langfuse/pydantic-ai-tools-2025-12-04.json": (JOKES, 338 + 470 + 516 + 200, "programming", "too many bugs"),
    "langfuse/vercel-aisdk-2025-11-17.json": (["getWeather"], 147, "San Francisco", None),
    "otlp/openinference-rag-earnings.json": ([], 648, "meta's revenue", "$40.1 billion"),
    "tempo/export-with-batches.json": (HELM, 2269 + 2508, "list all helm releases", "two Helm releases"),
}


@pytest.mark.parametrize("name", PUBLIC)
def test_public_traces(grade, public_data, name):
    tools, tokens, asked, said = PUBLIC[name]
    checks = [{"trajectory": tools}, {"max_total_tokens": tokens}, {"not_max_total_tokens": tokens - 1}]
    checks += [{"max_total_cost_usd": 0.01}, {"not_max_total_cost_usd": 1e-6}, {"contains": said or "anything"}]
    trial = grade(*checks, trace=str(public_data / "samples" / "traces" / name))
    assert outcomes(trial) == ["pass"] * 5 + ["pass" if said else "inconclusive"]
    assert asked in trial.transcript.exchanges[0].input


RECORDED = sorted((Path(__file__).parent / "frameworks").glob("*.json"))


@pytest.mark.parametrize("path", RECORDED, ids=lambda path: path.stem)
def test_frameworks_under_their_own_instrumentation(grade, path):
    """In each, a scripted model asked an agent named weather for two tools at once, and every call took 110 tokens."""
    calls = [{"tool_name": "get_time", "args": {"city": "Oslo", "fmt": 24}}, "get_weather"]
    wanted = {"calls": calls, "only": ["get_weather", "get_time"]}
    trial = grade({"trajectory": wanted}, {"must_route_to": "weather"}, {"contains": "It is fine."}, trace=str(path))
    (exchange,) = trial.transcript.exchanges
    assert (outcomes(trial), "Weather in Oslo?" in exchange.input) == (["pass"] * 3, True)
    used = [event.total_tokens for event in exchange.events if isinstance(event, Usage)]
    assert used == [110] * (3 if "handoff" in path.stem else 2)
    assert any("sunny" in event.result for event in exchange.events if isinstance(event, ToolCall))
