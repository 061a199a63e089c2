"""Which key goes to which host."""

import pytest
from yarl import URL

from qalab import ConfigError
from qalab.models.keys import variable_for
from tests.support import judges

CHECK = {"rubric": "Greets."}


@pytest.fixture
def two(chat_server, grade):
    """An agent, a judge, and a way to run them together."""
    agent, judge = chat_server(lambda request: "Hi"), chat_server(judges.everything_ten)
    options = {"judge": judge.model, "judge_exam": False}
    return agent, judge, lambda: grade(CHECK, target={"model": agent.model}, options=options)


def keys_seen(server):
    return {headers.get("Authorization") for headers in server.headers}


@pytest.mark.parametrize("agents_has_a_host", [True, False])
def test_an_agent_and_a_judge_at_two_hosts_each_sign_in(two, monkeypatch, agents_has_a_host):
    agent, judge, play = two
    name = variable_for("QALAB_API_KEY", URL(agent.url)) if agents_has_a_host else "QALAB_API_KEY"
    monkeypatch.setenv(name, "dummy-agents-1")
    monkeypatch.setenv(variable_for("QALAB_API_KEY", URL(judge.url)), "dummy-judges-2")
    assert play().outcome == "pass"
    assert (keys_seen(agent), keys_seen(judge)) == ({"Bearer dummy-agents-1"}, {"Bearer dummy-judges-2"})


def test_a_key_that_could_be_either_hosts_goes_to_neither(two, monkeypatch):
    agent, judge, play = two
    monkeypatch.setenv("QALAB_API_KEY", "dummy-key-1")
    with pytest.raises(ConfigError, match=f"QALAB_API_KEY_127_0_0_1_{URL(judge.url).port}"):
        play()
    assert agent.requests == judge.requests == []


def test_a_hosts_own_headers_go_to_it_alone(two, monkeypatch):
    agent, judge, play = two
    monkeypatch.setenv(variable_for("QALAB_HEADERS", URL(agent.url)), "x-team=a%20b, api-key=dummy-key-1")
    play()
    assert (agent.headers[0]["X-Team"], agent.headers[0]["Api-Key"], "Api-Key" in judge.headers[0]) == (
        "a b",
        "dummy-key-1",
        False,
    )
    monkeypatch.setenv(variable_for("QALAB_HEADERS", URL(agent.url)), "x-team=a%0Ab")
    with pytest.raises(ConfigError, match="must hold headers"):
        play()


@pytest.mark.parametrize(
    ("address", "ending"),
    [
        ("https://api.shop.example/v1", "API_SHOP_EXAMPLE"),
        ("https://api-shop.example/v1", "API__SHOP_EXAMPLE"),
        ("http://localhost:8000/v1", "LOCALHOST_8000"),
    ],
)
def test_the_name_of_a_hosts_key(address, ending):
    assert variable_for("QALAB_API_KEY", URL(address)) == f"QALAB_API_KEY_{ending}"


@pytest.mark.parametrize("lab", ["improve", "probe"])
@pytest.mark.parametrize("late", ["--author", "--judge"])
def test_nor_does_it_go_to_the_first_of_two_that_open_in_turn(two, command, write, monkeypatch, lab, late):
    first, second, _ = two
    monkeypatch.setenv("QALAB_API_KEY", "dummy-key-1")
    models = {"--model": first.model, "--author": first.model, "--judge": first.model, late: second.model}
    prompt = write("prompt.txt", "You are a shop's assistant. Never give a refund of over $50.")
    done = command(lab, prompt, *(f"{flag}={model}" for flag, model in models.items()))
    assert "two compatible servers" in done.stderr
    assert first.requests == second.requests == []
