import asyncio
import subprocess
import sys
import warnings

import pytest

from qalab import ConfigError
from qalab.config.settings import Settings
from qalab.core.chat import ChatRequest
from qalab.models.hosted.ollama import base_url
from qalab.models.hosted.vertex import identity_for
from qalab.models.registry import check_model, open_model
from tests.support.embedded import open_runtime
from tests.support.vendors import KEY
from tests.support.vendors_formats import VENDORS, said

KEYED = [vendor for vendor in VENDORS.values() if vendor.key_variable]
BY_HTTPX = [vendor.name for vendor in KEYED if vendor.has_sdk and vendor.name != "bedrock"]
CHECK = {"equals": "Hi"}
NOWHERE = "http://127.0.0.1:9"


@pytest.mark.parametrize("provider", VENDORS)
def test_a_model_must_be_named(provider):
    for spec in (provider, f"{provider}:"):
        with pytest.raises(ConfigError, match=f"expected {provider}:MODEL, as in {provider}:"):
            check_model(spec)
    with pytest.raises(ConfigError, match="takes no address"):
        check_model(f"{provider}:m@{NOWHERE}")


def test_checking_a_name_loads_no_sdk():
    script = f"""
import sys
from qalab.models.registry import check_model
for spec in {[vendor.spec for vendor in VENDORS.values()]}:
    check_model(spec)
heavy = {{"pydantic_ai", "openai", "anthropic", "groq", "google.genai", "genai_prices", "httpx2", "boto3"}}
print(heavy & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


@pytest.mark.parametrize("keyed", KEYED, ids=lambda keyed: keyed.name)
def test_bad_settings_are_named_before_anything_runs(grade, keyed, monkeypatch):
    def refusal():
        with pytest.raises(ConfigError) as raised:
            grade(CHECK, target={"model": keyed.spec})
        return str(raised.value)

    for name, value in {keyed.address_variable: NOWHERE, **keyed.settings}.items():
        monkeypatch.setenv(name, value)
    assert keyed.key_variable in refusal()
    monkeypatch.setenv(keyed.key_variable, "dummy\u2013key")
    assert f"{keyed.key_variable} holds a character" in refusal()
    monkeypatch.setenv(keyed.key_variable, KEY)
    for module in ("openai", "anthropic", "groq", "google.genai", "boto3"):
        monkeypatch.setitem(sys.modules, module, None)
    if keyed.has_sdk:
        assert f'pip install ".[{"bedrock" if keyed.name == "bedrock" else "providers"}]"' in refusal()
    monkeypatch.setenv(keyed.address_variable, "http://me:hunter2@127.0.0.1:9")
    assert refusal().startswith(f"{keyed.address_variable} must be")
    assert "hunter2" not in refusal()


def test_the_key_and_the_address_can_come_from_dotenv(grade, serve, write, monkeypatch):
    server = serve(lambda request: "Hi")
    write(".env", "\n".join(f"{name}={value}" for name, value in server.environment.items()))
    for name in server.environment:
        monkeypatch.delenv(name)
    assert grade(CHECK, target={"model": server.model}).outcome == "pass"


@pytest.mark.parametrize("vendor", BY_HTTPX, indirect=True)
def test_a_run_leaves_no_client_open_and_no_filter_behind(serve, monkeypatch):
    from qalab.models.hosted.wire import Wire

    server, clients, open_client = serve(lambda request: "Hi"), [], Wire.open
    monkeypatch.setattr(Wire, "open", lambda *args: clients.append(open_client(*args)) or clients[-1])

    async def ask():
        async with open_runtime() as runtime:
            await (await open_model(server.model, runtime)).complete(ChatRequest([said("user", "Hello")]))

    asyncio.run(ask())  # The libraries add filters of their own when they are first imported.
    with warnings.catch_warnings():
        warnings.resetwarnings()
        asyncio.run(ask())
        assert warnings.filters == []
    assert [(client.is_closed, client.timeout.read) for client in clients] == [(True, None)] * 2


@pytest.mark.parametrize("vendor", [keyed.name for keyed in KEYED], indirect=True)
def test_no_span_reaches_the_tracer_of_the_program_around_us(grade, serve, monkeypatch):
    from opentelemetry import trace
    from pydantic_ai import Agent

    spans = []

    class Tracer(trace.NoOpTracer):
        def start_span(self, name, *args, **options):
            spans.append(name)
            return super().start_span(name, *args, **options)

    class Provider(trace.TracerProvider):
        def get_tracer(self, *args, **options):
            return Tracer()

    monkeypatch.setattr(trace, "_TRACER_PROVIDER", Provider())
    monkeypatch.setattr(Agent, "_instrument_default", True)
    assert (grade(CHECK, target={"model": serve(lambda request: "Hi").model}).outcome, spans) == ("pass", [])


def vertex_identity():
    async def find():
        async with open_runtime() as runtime:
            return await identity_for("vertex:m", runtime)

    return asyncio.run(find())


@pytest.mark.usefixtures("providers_extra")
def test_a_vertex_project_comes_before_a_key_and_uses_cloud_credentials(monkeypatch):
    monkeypatch.setattr("google.auth.default", lambda scopes: ("the default", None))
    monkeypatch.setattr("google.auth.load_credentials_from_file", lambda file, scopes: (f"from {file}", None))
    monkeypatch.setenv("GOOGLE_API_KEY", KEY)
    assert vertex_identity() == {"api_key": KEY}
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "shop")
    assert vertex_identity() == {"project": "shop", "location": "global", "credentials": "the default"}
    monkeypatch.setenv("GOOGLE_CLOUD_LOCATION", "eu")
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", "robot.json")
    assert vertex_identity() == {"project": "shop", "location": "eu", "credentials": "from robot.json"}


@pytest.mark.usefixtures("providers_extra")
def test_a_missing_credentials_file_is_a_config_error(monkeypatch):
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "shop")
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", "robot.json")
    with pytest.raises(ConfigError, match=r"no Google Cloud credentials .*robot\.json"):
        vertex_identity()


@pytest.mark.parametrize(
    ("settings", "base"),
    [
        ({}, "http://127.0.0.1:11434"),
        ({"OLLAMA_HOST": "0.0.0.0"}, "http://127.0.0.1:11434"),
        ({"OLLAMA_HOST": ":8080"}, "http://127.0.0.1:8080"),
        ({"OLLAMA_HOST": "::1"}, "http://[::1]:11434"),
        ({"OLLAMA_HOST": '"box.example:80"'}, "http://box.example"),
        ({"OLLAMA_HOST": "box.example/ollama/"}, "http://box.example:11434/ollama"),
        ({"OLLAMA_HOST": "https://box.example"}, "https://box.example"),
        ({"OLLAMA_HOST": "other.example", "OLLAMA_BASE_URL": "http://box.example:1/v1/"}, "http://box.example:1"),
    ],
)
def test_ollamas_address(settings, base):
    assert str(base_url(Settings(settings))).rstrip("/") == base


@pytest.mark.parametrize("host", ["box.example:port", "ftp://box.example"])
def test_a_bad_ollama_address_names_its_variable(host):
    with pytest.raises(ConfigError, match="OLLAMA_HOST must be"):
        base_url(Settings({"OLLAMA_HOST": host}))
