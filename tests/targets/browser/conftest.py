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
def _quick_settling(monkeypatch):
    monkeypatch.setattr("qalab.targets.browser.watching.SETTLE", 1.0)


@pytest.fixture
def side_by_side(run, _quick_settling):
    """Each target's trial of one case. As variants of one run they share a Chromium, which is dear to start."""

    def side_by_side(targets, check=None, **options):
        named = [{"name": f"v{at}", **target} for at, target in enumerate(targets)]
        result = run({"target": named, "cases": [{"input": "Hello", "checks": [check or "not_refuses"]}]}, **options)
        return sorted(result.trials(), key=lambda trial: trial.variant)

    return side_by_side


@pytest.fixture
def chat(run, _quick_settling):
    """The trials of these cases on a page. A case may be just its message."""

    def chat(server, *cases, checks=({"contains": "Answer"},), options=None, target=None, **browser):
        cases = [{"input": case} if isinstance(case, str) else case for case in cases]
        target = {"browser": {"url": server.url, **browser}, **(target or {})}
        return list(run({"target": target, "checks": list(checks), "cases": cases}, **(options or {})).trials())

    return chat
