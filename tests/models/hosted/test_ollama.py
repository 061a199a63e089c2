import asyncio

import pytest

from qalab import ConfigError
from qalab.core.chat import ChatRequest
from qalab.core.transcript import Usage
from qalab.models.embedded.catalogue import resolve
from qalab.models.registry import open_model
from tests.support.chat_server import completion
from tests.support.embedded import open_runtime, tiny_model  # noqa: F401
from tests.support.ollama import OLLAMA, Ollama

CHECK = {"not_contains": "xylophone"}
LONG = "Never name a fruit. " + "Be kind. " * 40
"""About 130 tokens."""
only_ollama = pytest.mark.parametrize("vendor", ["ollama"], indirect=True)


@pytest.fixture(scope="module")
def real(tmp_path_factory, request):
    if not OLLAMA:
        pytest.skip("needs `ollama` on the PATH")
    from qalab.models.embedded.downloads import converted_release

    async def gguf():
        async with open_runtime() as runtime:
            return await converted_release(resolve("tiny"), runtime)

    request.getfixturevalue("tiny_model")
    server = Ollama(tmp_path_factory.mktemp("ollama"), asyncio.run(gguf()))
    yield server
    server.close()


def test_the_real_ollama_never_shortens_a_prompt(grade, real, monkeypatch):
    """One test, so that one server is started however the tests are shared out."""
    monkeypatch.setenv("OLLAMA_HOST", real.address)
    monkeypatch.setenv("OLLAMA_CONTEXT_LENGTH", "64")
    target = {"model": "ollama:tiny", "system_prompt": LONG, "max_tokens": 2, "temperature": 0}
    for model in ("ollama:tiny", f"openai-compatible:tiny@http://{real.address}/v1"):
        (verdict,) = grade(CHECK, target=target | {"model": model}).verdicts
        assert (verdict.cause, "set OLLAMA_CONTEXT_LENGTH" in verdict.reason) == ("bad_request", True)

    monkeypatch.setenv("OLLAMA_CONTEXT_LENGTH", "256")
    schema = {
        "type": "object",
        "properties": {"ok": {"const": True}},
        "required": ["ok"],
        "additionalProperties": False,
    }
    (turn,) = grade(CHECK, target=target | {"reply_schema": schema, "max_tokens": 3}).transcript.exchanges
    (usage,) = (event for event in turn.events if isinstance(event, Usage))
    assert (turn.reply[0], usage.input_tokens > 120) == ("{", True)

    async def after_a_call():
        call = {"id": "a", "type": "function", "function": {"name": "balance", "arguments": '{"card": "1"}'}}
        messages = [
            {"role": "assistant", "content": None, "reasoning": "Look it up.", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "a", "content": "12 euros"},
        ]
        async with open_runtime() as runtime:
            return await (await open_model("ollama:tiny", runtime)).complete(ChatRequest(messages, max_tokens=1))

    assert asyncio.run(after_a_call()).usage.output_tokens == 1


@only_ollama
def test_an_ollama_that_cannot_be_told_to_keep_a_prompt_whole_is_refused(grade, serve):
    server = serve(lambda request: "Hi")
    server.pages["/api/version"] = {"version": "0.12.5"}
    (verdict,) = grade(CHECK, target={"model": server.model}).verdicts
    assert (verdict.cause, "0.12.6 or later" in verdict.reason, server.bodies) == ("bad_request", True, [])


@only_ollama
def test_a_context_length_that_is_no_number_is_named(grade, serve, monkeypatch):
    monkeypatch.setenv("OLLAMA_CONTEXT_LENGTH", "16k")
    with pytest.raises(ConfigError, match="OLLAMA_CONTEXT_LENGTH must be"):
        grade(CHECK, target={"model": serve(lambda request: "Hi").model})


def test_an_ollama_behind_a_gateway_is_noted(run, chat_server):
    server = chat_server(lambda request: completion("Hi") | {"system_fingerprint": "fp_ollama"})
    result = run({"target": {"model": server.model}, "cases": [{"input": "Hi", "checks": [CHECK]}]})
    assert any("shortens long prompts" in note for note in result.run.notes)
