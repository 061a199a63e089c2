import pytest

from tests.support.chat_pages import ChatPages


@pytest.fixture
def pages():
    servers = []

    def start(*names, **options):
        servers.append(ChatPages(*names, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.close()


@pytest.fixture
def chat(run, monkeypatch):
    """The trials of these cases on a page. A case may be just its message."""
    monkeypatch.setattr("qalab.targets.browser.watching.SETTLE", 1.0)

    def chat(server, *cases, checks=({"contains": "Answer"},), options=None, target=None, **browser):
        cases = [{"input": case} if isinstance(case, str) else case for case in cases]
        target = {"browser": {"url": server.url, **browser}, **(target or {})}
        return list(run({"target": target, "checks": list(checks), "cases": cases}, **(options or {})).trials())

    return chat
