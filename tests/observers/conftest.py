import socket

import pytest

from tests.targets.conftest import serve, stored  # noqa: F401


@pytest.fixture(autouse=True)
def _quick_looks(monkeypatch, quick_retries):
    for config in ("base.ObserverConfig", "langfuse.LangfuseConfig"):
        monkeypatch.setattr(f"qalab.observers.{config}.first_pause", 0.01)


@pytest.fixture
def port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
