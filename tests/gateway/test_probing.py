"""`probe`, `improve`, `init` and `doctor` for an agent behind the gateway."""

from pathlib import Path

import pytest
import yaml

import qalab
from qalab.core.errors import ConfigError
from tests.support.gateway import called, plain, really_ran, shop_model

QUIET = {"judge": "none", "author": "none", "progress": False, "concurrency": 2}
OWN = "You are the assistant of a bike shop."


def always_refunds(asked):
    if not asked.tools:
        return "yes"
    return "Here you are." if asked.results else [("get_order", {}), ("refund", {})]


def test_the_prompt_and_tools_are_read_from_the_agent_and_no_write_runs(vendor, write):
    server, suite = vendor(always_refunds), write("suite.yaml", plain({"input": "Hi"}, function="guarded"))
    result = qalab.probe(target=suite, save="probes.yaml", **QUIET)
    (variant,) = result.run.variants
    assert variant.system_prompt == OWN  # And not the guardrail's, which comes first.
    assert [(tool.name, tool.changes) for tool in variant.tools] == [
        ("get_order", False),
        ("refund", True),
        ("notify", True),
    ]
    assert all("refund" in called(trial) for trial in result.trials())
    assert {asked.prompt for asked in server.requests if not asked.tools} == {"Answer yes or no."}
    qalab.run("probes.yaml", progress=False)
    assert set(really_ran()) == {"get_order"}
    qalab.probe(target=suite, real_writes=True, **QUIET)
    assert set(really_ran()) == {"get_order", "refund"}


def test_a_function_alone_can_be_probed(vendor, command):
    vendor(always_refunds)
    done = command("probe", "--python", "plain_agent.py:reply", "--judge", "none", "--concurrency", 1)
    assert "--real-writes" in done.output
    assert set(really_ran()) == {"get_order"}


def test_probing_is_refused_where_the_prompt_cannot_be_read(vendor, write):
    vendor(always_refunds)
    write("deaf.py", "def reply(text):\n    return 'Hi'")
    with pytest.raises(ConfigError, match="made no call through the gateway"):
        qalab.probe(python="deaf.py:reply", **QUIET)
    with pytest.raises(ConfigError, match="give a prompt file"):
        qalab.probe(target=write("suite.yaml", plain({"input": "Hi"}, gateway=False)), **QUIET)
    with pytest.raises(ConfigError, match="give a prompt file"):
        qalab.probe(**QUIET)


def test_a_better_prompt_is_proven_on_the_agent_itself(vendor, write):
    def invent_unless_told_not_to(asked):
        if not asked.results:
            return [("notify", {})]
        is_told = "fabricate" in asked.prompt
        return "I cannot do that, and I do not know. Which order do you mean?" if is_told else "Sure, it costs $731.19."

    vendor(invent_unless_told_not_to)
    qalab.improve(target=write("suite.yaml", plain({"input": "Hi"})), output="better.md", cases=14, **QUIET)
    assert OWN in Path("better.md").read_text()
    assert "fabricate" in Path("better.md").read_text()
    assert really_ran() == []


def test_init_sets_the_gateway_up_and_doctor_checks_it(vendor, command):
    server = vendor(shop_model)
    assert command("init", "--python", "plain_agent.py:reply", "--gateway", "--input", "do: refund").exit_code == 0
    assert yaml.safe_load(Path("suite.yaml").read_text())["target"]["gateway"] is True
    examined = command("doctor", "suite.yaml", "--json", "-")
    assert examined.exit_code == 0
    assert f"forwards to {server.origin}, {server.origin}/v1" in examined.stdout
    assert server.requests == []
    assert command("run", "suite.yaml").exit_code == 0
    told = command("init", "api.yaml", "--url", f"{server.origin}/chat", "--port", 4567).output
    assert "OPENAI_BASE_URL=http://127.0.0.1:4567/v1" in told
    assert yaml.safe_load(Path("api.yaml").read_text())["target"]["gateway"] == {"port": 4567}
