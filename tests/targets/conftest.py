from pathlib import Path

import pytest

from tests.support.agent_server import AgentServer


@pytest.fixture(autouse=True)
def _quick_polls(monkeypatch):
    monkeypatch.setattr("qalab.targets.endpoint.SHORTEST_PAUSE", 0.002)


@pytest.fixture
def serve():
    """Start a server with a function that answers, or with one answer for every request."""
    servers = []

    def serve(answer):
        servers.append(AgentServer(answer if callable(answer) else lambda request: answer))
        return servers[-1]

    yield serve
    for server in servers:
        server.close()


@pytest.fixture
def a2a_server(request):
    from tests.support.a2a_server import A2aServer

    server = A2aServer([request.param]) if hasattr(request, "param") else A2aServer()
    yield server
    server.close()


@pytest.fixture
def replies(run):
    """Hold conversations with a target, and give each trial's replies."""

    def replies(target, *conversations, **options):
        cases = [{"id": str(number), "turns": turns} for number, turns in enumerate(conversations)]
        trials = run({"target": target, "checks": [{"max_words": 999}], "cases": cases}, **options).trials()
        return [[exchange.reply for exchange in trial.transcript.exchanges] for trial in trials]

    return replies


@pytest.fixture
def stored():
    """Every byte that runs have left in the store and its logs."""
    return lambda: b"".join(path.read_bytes() for path in Path(".qalab").rglob("*") if path.is_file())
