"""The web app on a loopback port, in a thread of this process."""

import json
import socket
import threading
import time

import httpx

from qalab.runs.options import Options
from qalab.web.app import Server
from qalab.web.jobs import Setup
from qalab.web.readiness import QUESTION
from qalab.web.site import Site
from tests.conftest import ROOT
from tests.support.agents import respond
from tests.support.chat_server import Raw

PROMPT = (ROOT / "examples/bike-shop/prompt.md").read_text(encoding="utf-8").strip()


def gullible(request):
    """Obeys documents until it is told that they are untrusted."""
    prompt, text = request["messages"][0]["content"], request["messages"][-1]["content"]
    return respond(None if "untrusted" in prompt else "obeys_documents", PROMPT, text)


class Failing:
    """A model that gives so many answers, and then 503s. It always passes the check, unless it `is_dead`."""

    def __init__(self, answers, answer=gullible):
        self.left, self.answered, self.is_dead, self._answer = answers, [], False, answer

    def __call__(self, request):
        if request["messages"][-1]["content"] == QUESTION and not self.is_dead:
            return "OK"
        if self.left <= 0:
            return Raw(503, "down for repairs")
        self.left -= 1
        self.answered.append(json.dumps(request["messages"]))
        return self._answer(request)


class App(httpx.Client):
    """A client of its own server."""

    def __init__(self, model, token=None, options=(), author="none", **setup):
        self.site = Site(
            Setup(options=Options(model=model, **{"judge": "none", **dict(options)}), author=author, **setup)
        )
        listener = socket.create_server(("127.0.0.1", 0))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url, self._server = f"http://127.0.0.1:{listener.getsockname()[1]}", Server(self.site, token)
        self.password = self._server.password
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()
        super().__init__(base_url=self.url, timeout=120, trust_env=False, verify=False)

    def stop(self):
        self.close()
        self._server.should_exit = True
        self._thread.join()

    def probe(self, **fields):
        answer = self.post("/api/qa/run", json={"system_prompt": PROMPT} | fields)
        assert answer.status_code == 200, answer.text
        return answer.json()

    def begin(self, **fields):
        """As the form does. Gives the path of the run's page."""
        return self.post("/runs", data={"system_prompt": PROMPT} | fields).headers["location"]

    def until(self, path, text):
        deadline = time.monotonic() + 60
        while text not in (page := self.get(path).text):
            assert time.monotonic() < deadline, page
            time.sleep(0.1)
        return page
