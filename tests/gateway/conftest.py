import shutil
from pathlib import Path

import pytest

from qalab.gateway.addresses import VARIABLES
from tests.support.vendor_server import VendorServer

AGENTS = Path(__file__).parent / "agents"
QUIET = {"OPENAI_AGENTS_DISABLE_TRACING": "1", "LANGSMITH_TRACING": "false", "PYDANTIC_AI_NO_BANNER": "1"}


@pytest.fixture
def vendor(monkeypatch):
    """Start a scripted vendor, and point every library at it with a dummy key. The agents are put in the folder."""
    shutil.copytree(AGENTS, ".", dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__", "node_modules"))
    servers = []

    def start(script):
        servers.append(server := VendorServer(script))
        for name in VARIABLES:
            monkeypatch.delenv(name, raising=False)
        addresses = {"ANTHROPIC_BASE_URL": server.origin, "GOOGLE_GEMINI_BASE_URL": server.origin}
        keys = dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"), "dummy")
        for name, value in (addresses | keys | QUIET | {"OPENAI_BASE_URL": f"{server.origin}/v1"}).items():
            monkeypatch.setenv(name, value)
        return server

    yield start
    for server in servers:
        server.close()
    assert [problem for server in servers for problem in server.refused] == []
