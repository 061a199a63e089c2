"""Azure's addresses, Bedrock's ways to sign in, and the vendors that speak chat completions."""

import pytest

from qalab import ConfigError
from qalab.config.settings import Settings
from qalab.models.hosted.azure import chat_url
from qalab.models.registry import check_model
from qalab.models.vendors import VENDORS
from tests.support.vendors import KEY

CHECK = {"equals": "Hi"}
OTHER_KEYS = {"cohere": "CO_API_KEY", "huggingface": "HF_TOKEN", "vercel": "VERCEL_AI_GATEWAY_API_KEY"}
WITH_THEIR_OWN_SDKS = ("cohere", "huggingface", "mistral", "xai")


@pytest.mark.parametrize("name", VENDORS)
def test_a_vendor_gets_its_own_key_and_no_other(grade, chat_server, monkeypatch, name):
    server = chat_server(lambda request: "Hi")
    for other in VENDORS:
        monkeypatch.setenv(OTHER_KEYS.get(other, f"{other.upper()}_API_KEY"), f"dummy-key-of-{other}")
    monkeypatch.setenv("QALAB_API_KEY", KEY)
    monkeypatch.setenv(f"{name.upper()}_BASE_URL", server.url)
    assert grade(CHECK, target={"model": f"{name}:maker/model:free"}).outcome == "pass"
    assert (server.requests[0]["model"], server.headers[0]["Authorization"]) == (
        "maker/model:free",
        f"Bearer dummy-key-of-{name}",
    )


@pytest.mark.usefixtures("providers_extra")
@pytest.mark.parametrize(
    "name", [name for name in VENDORS if VENDORS[name].address and name not in WITH_THEIR_OWN_SDKS]
)
def test_addresses_and_keys_are_those_of_pydantic_ai(name):
    from pydantic_ai.providers import infer_provider_class

    provider = infer_provider_class(name)(api_key=KEY)  # It is never called.
    assert VENDORS[name] == (provider.base_url.rstrip("/"), provider.credential_env_vars)


def test_an_unknown_vendor_is_shown_the_way():
    with pytest.raises(ConfigError, match="Did you mean 'openrouter'"):
        check_model("open-router:m")
    with pytest.raises(ConfigError, match="Any other server is openai-compatible:NAME@BASE_URL"):
        check_model("acme:m")


@pytest.mark.parametrize(
    ("endpoint", "version", "route"),
    [
        ("/", None, "/openai/v1/chat/completions"),
        ("/openai/v1/", "2024-10-21", "/openai/v1/chat/completions"),
        ("/gate/openai", "2024-10-21", "/gate/openai/deployments/shop/chat/completions?api-version=2024-10-21"),
        (
            "/openai/deployments/x/chat/completions?api-version=1",
            None,
            "/openai/deployments/shop/chat/completions?api-version=1",
        ),
    ],
)
def test_azures_address(endpoint, version, route):
    settings = {"AZURE_OPENAI_ENDPOINT": f"https://shop.example{endpoint}", "OPENAI_API_VERSION": version or ""}
    assert str(chat_url("shop", Settings(settings))) == f"https://shop.example{route}"


def test_an_entra_token_comes_before_azures_key(grade, chat_server, monkeypatch):
    server = chat_server(lambda request: "Hi")
    for name, value in {"ENDPOINT": server.url, "API_KEY": KEY, "AD_TOKEN": "dummy-entra-token"}.items():
        monkeypatch.setenv(f"AZURE_OPENAI_{name}", value)
    grade(CHECK, target={"model": "azure:shop"})
    assert (server.headers[0]["Authorization"], "Api-Key" in server.headers[0]) == ("Bearer dummy-entra-token", False)


@pytest.mark.parametrize("vendor", ["bedrock"], indirect=True)
def test_without_an_api_key_bedrocks_requests_are_signed(grade, serve, write, monkeypatch):
    server = serve(lambda request: "Hi")
    monkeypatch.delenv("AWS_BEARER_TOKEN_BEDROCK")
    with pytest.raises(ConfigError, match="found no AWS credentials"):
        grade(CHECK, target={"model": server.model})
    write(".env", f"AWS_ACCESS_KEY_ID={KEY}\nAWS_SECRET_ACCESS_KEY=dummy-secret-1")
    assert grade(CHECK, target={"model": server.model}).outcome == "pass"
    assert "/eu-west-1/bedrock/aws4_request" in server.headers[0]["Authorization"]
    monkeypatch.delenv("AWS_REGION")
    with pytest.raises(ConfigError, match="needs a region"):
        grade(CHECK, target={"model": server.model})
