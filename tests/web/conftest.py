import threading

import pytest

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


class Held:
    """An agent that answers `free` requests, and holds the rest until it is released."""

    def __init__(self, free, answer):
        self._turns, self._answer, self.asked = threading.Semaphore(free), answer, []

    def __call__(self, request):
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
