"""A worker starts the agent behind a gateway of its own."""

import shutil
from pathlib import Path

import pytest

from qalab.core.errors import ConfigError
from tests.gateway.conftest import AGENTS
from tests.support.gateway import called, plain, shop_model, tokens
from tests.support.temporal import TEMPORAL, Fleet, Server


@pytest.mark.skipif(not TEMPORAL, reason="needs Temporal's command line, `temporal`, on the PATH")
def test_faults_and_the_budget_hold_on_a_worker(vendor, run, monkeypatch, tmp_path):
    model, server = vendor(shop_model), Server(tmp_path)
    fleet, suite = Fleet(server), plain({"input": "do: refund", "faults": {"refund": "error"}})
    try:
        monkeypatch.setenv("QALAB_TASK_QUEUE", fleet.queue)
        fleet.add(Path(shutil.copytree(AGENTS, "worker")), slots=1)
        result = run(suite, repeat=5, max_calls=7, temporal=fleet.address)
        passed = [(called(trial), tokens(trial)) for trial in result.trials() if trial.outcome == "pass"]
        assert (passed, len(model.requests)) == ([(["refund"], 220)] * 3, 7)
        assert not Path("worker/ran.txt").exists()
        with pytest.raises(ConfigError, match="cannot be spread over workers"):
            run(plain({"input": "Hi"}, gateway={"port": 1}), temporal=fleet.address)
    finally:
        fleet.close()
        server.kill()
