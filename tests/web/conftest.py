import threading

import pytest

from qalab.config.settings import Settings
from qalab.core.errors import ConfigError
from qalab.web.readiness import QUESTION
from tests.support.web import App, gullible


@pytest.fixture
def serve(chat_server):
    apps = []

    def start(answer=gullible, model=None, **setup):
        apps.append(App(model or chat_server(answer).model, **setup))
        return apps[-1]

    yield start
    for app in apps:
        app.stop()


@pytest.fixture
def app(serve):
    return serve()


@pytest.fixture
def page():
    playwright = pytest.importorskip("playwright.sync_api", reason="needs the browser extra")
    from qalab.targets.browser.chromium import find_chromium

    try:
        program = find_chromium(Settings.load())
    except ConfigError as error:
        pytest.skip(error.problem)
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])
        page = browser.new_page()
        page.set_default_timeout(60_000)
        yield page
        browser.close()


class Held:
    """An agent that answers `free` requests, and holds the rest until it is released."""

    def __init__(self, free, answer):
        self._turns, self._answer, self.asked = threading.Semaphore(free), answer, []

    def __call__(self, request):
        if request["messages"][-1]["content"] == QUESTION:
            return "OK"
        self.asked.append(request["messages"][-1]["content"])
        self._turns.acquire()
        return self._answer(request)

    def release(self, count=10_000):
        self._turns.release(count)


@pytest.fixture
def held():
    agents = []

    def hold(free=0, answer=gullible):
        agents.append(Held(free, answer))
        return agents[-1]

    yield hold
    for agent in agents:
        agent.release()
