import os
from importlib.util import find_spec

import pytest

from tests.support.vendors import StandIn
from tests.support.vendors_formats import VENDORS

PREFIXES = ("OPENAI_", "ANTHROPIC_", "GROQ_", "GEMINI_", "GOOGLE_", "OLLAMA_", "AZURE_", "AWS_", "OPENROUTER_")


@pytest.fixture(autouse=True)
def _no_real_accounts(monkeypatch):
    for name in [name for name in os.environ if name.startswith(PREFIXES)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, os.devnull)


@pytest.fixture
def providers_extra():
    if not find_spec("pydantic_ai"):
        pytest.skip('needs the "providers" extra')


@pytest.fixture(params=VENDORS)
def vendor(request):
    """Each vendor in turn. To choose some, parametrize `vendor` indirectly with their names."""
    if VENDORS[request.param].has_sdk:
        request.getfixturevalue("providers_extra")
    return VENDORS[request.param]


@pytest.fixture
def serve(vendor, monkeypatch, quick_retries):
    """Start the vendor's stand-in, and point the vendor's own variables at it."""
    servers = []

    def serve(answer):
        servers.append(server := StandIn(vendor, answer))
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        return server

    yield serve
    for server in servers:
        server.close()
    assert [fault for server in servers for fault in server.refused] == []
