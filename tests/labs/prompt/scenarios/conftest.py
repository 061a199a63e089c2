import importlib
from pathlib import Path

import pytest

import qalab
from tests.conftest import ROOT
from tests.support import worlds


@pytest.fixture
def planted(monkeypatch):
    """The benchmark's worlds and agents, with few cases."""
    monkeypatch.syspath_prepend(ROOT / "benchmarks" / "scenarios")
    monkeypatch.setenv("AGENT", "careful")
    module = importlib.import_module("planted")
    monkeypatch.setattr(module, "CASES", 16)
    return module


@pytest.fixture
def probe_in(write):
    """Probe an agent, which by default refuses everything, in one of the small worlds."""

    def probe_in(world, **options):
        write("prompt.md", "You help people.") if not Path("prompt.md").exists() else None
        write("policy.yaml", getattr(worlds, world).policy)
        place = {"environment": f"{worlds.__file__}:{world}", "policy": "policy.yaml"}
        agent = {} if "model" in options else {"python": f"{worlds.__file__}:refuse"}
        return qalab.probe("prompt.md", **(place | agent | {"progress": False} | options))

    return probe_in
