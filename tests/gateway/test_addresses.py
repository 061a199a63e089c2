"""Agents that name their model's address themselves, in a `.env` file or in code."""

import sys
from pathlib import Path

import pytest

from qalab.gateway import addresses
from tests.support.gateway import plain, really_ran, shop_model

PLANTED = {"input": "do: refund", "tool_results": {"refund": "planted"}, "checks": [{"contains": "refund=planted"}]}
OVERRIDES = "import dotenv; dotenv.load_dotenv(override=True)"


@pytest.fixture
def own(vendor, monkeypatch, write):
    """The agent's own server, which the environment does not name. Another stands where the vendor would."""
    server, maker = vendor(shop_model), vendor(shop_model)
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.setitem(addresses.VENDORS, "openai", f"{maker.origin}/v1")
    server.url = f"{server.origin}/v1"
    write("app/shop_tools.py", Path("shop_tools.py").read_text())
    yield server
    assert maker.requests == []


def agent_after(prelude, write, reading='os.environ["OPENAI_BASE_URL"]'):
    source = Path("plain_agent.py").read_text().replace('os.environ["OPENAI_BASE_URL"]', reading)
    write("app/agent.py", f"import os\n{prelude}\n{source}")


@pytest.mark.parametrize(
    ("file", "prelude", "reading"),
    [
        (".env", OVERRIDES, "os.getenv('OPENAI_BASE_URL')"),
        ("app/.env", "import dotenv; dotenv.load_dotenv()", "os.getenv('OPENAI_BASE_URL')"),
        ("prod.env", "import dotenv; dotenv.load_dotenv('prod.env')", "os.getenv('OPENAI_BASE_URL')"),
        ("unused", "os.environ['OPENAI_BASE_URL'] = {url!r}", "os.getenv('OPENAI_API_BASE')"),
        ("unused", "os.environ.setdefault('OPENAI_BASE_URL', {url!r})", "os.getenv('OPENAI_BASE_URL')"),
        ("unused", "", "os.getenv('OPENAI_BASE_URL', {url!r})"),
    ],
)
def test_a_python_agent_stays_behind_the_gateway_and_reaches_its_own_server(own, run, write, file, prelude, reading):
    write(file, f"OPENAI_BASE_URL={own.url}")
    agent_after(prelude.format(url=own.url), write, reading.format(url=own.url))
    assert run(plain(PLANTED, target={"python": "app/agent.py:reply"}), repeat=2).summary.passed == 2
    assert (len(own.requests), really_ran()) == (4, [])


def test_each_address_that_a_variable_is_given_keeps_its_own_requests(own, vendor, run, write, monkeypatch):
    other = vendor(shop_model)
    monkeypatch.delenv("OPENAI_BASE_URL")
    write(
        "two.py",
        f"""
        import os, plain_agent

        def reply(text):
            urls = []
            for url in ({own.url!r}, "{other.origin}/v1"):
                os.environ["OPENAI_BASE_URL"] = url
                urls.append(os.environ["OPENAI_BASE_URL"])
            for plain_agent.URL, words in zip(urls, ["first", "second"]):
                plain_agent.reply(words, [])
            return plain_agent.reply(text, [])
        """,
    )
    assert run(plain(PLANTED, target={"python": "two.py:reply"})).summary.passed == 1
    assert ([asked.said for asked in own.requests], len(other.requests)) == ([["first"]], 3)


def test_a_command_is_forwarded_to_the_address_in_its_dotenv_and_is_not_tried_if_that_overrides(own, run, write):
    write("app/.env", f"OPENAI_BASE_URL={own.url}")
    suite = {"target": {"command": [sys.executable, "app/agent.py"], "gateway": True}, "cases": [PLANTED]}
    agent_after("import dotenv; dotenv.load_dotenv()", write)
    assert (run(suite, repeat=2).summary.passed, len(own.requests)) == (2, 4)
    agent_after(OVERRIDES, write)
    result = run(suite, repeat=4)
    assert (result.summary.passed, result.summary.failed, really_ran()) == (0, 0, [])
    assert "move that address to the gateway's 'upstream'" in result.run.stop.detail
