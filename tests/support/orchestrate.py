"""A stand-in for watsonx Orchestrate and IBM's token services, as IBM's own client library uses them."""

import re
import threading
from base64 import b64encode
from urllib.parse import parse_qs, urlsplit

from tests.support.agent_server import Reply

API_KEY, TOKEN, AGENT = "dummy-ibm-api-key", "dummy-given-token", "cards & loans"
MCSP_KEYS = {version: b64encode(f"k{version}:dummy-saas-key".encode()).decode() for version in (1, 2)}
BASE = "/instances/7"


def said(text, steps=None, *, is_async=False):
    return {
        "role": "assistant",
        "content": [{"response_type": "text", "text": text}],
        "step_history": None if steps is None else [{"role": "assistant", "step_details": [step]} for step in steps],
        "additional_properties": {"display_properties": {"is_async": is_async}},
    }


class Orchestrate:
    """`agent` takes what the user has said in a thread, and returns messages, which appear one a look.

    `faults` answer the next looks at a run or a thread in their place.
    """

    def __init__(self, agent=lambda heard: [said(" ".join(heard))], *, hosted=False, life=3600):
        self.agent, self.hosted, self.life = agent, hosted, life
        self.ending, self.faults = {"status": "completed"}, []
        self.tokens, self.runs, self._threads, self._coming = [TOKEN], {}, {}, {}
        self._lock = threading.Lock()

    def __call__(self, request):
        with self._lock:
            return self._answer(request, urlsplit(request.path))

    def _answer(self, request, url):
        if url.path == "/identity/token":
            return self._trade(parse_qs(request.body.decode()))
        if version := {"/siusermgr/api/1.0/apikeys/token": 1, "/api/2.0/apikeys/token": 2}.get(url.path):
            return self._trade_at_mcsp(request, version)
        if request.headers.get("Authorization", "").removeprefix("Bearer ") not in self.tokens:
            return Reply({"detail": f"not valid: {request.headers.get('Authorization')}"}, 401)
        route = f"{request.method} {url.path.removeprefix(BASE + '/v1')}"
        if route == "GET /orchestrate/agents":
            return [{"id": "agent-1", "name": AGENT}] if parse_qs(url.query)["names"] == [AGENT] else []
        if route == "POST /orchestrate/runs" and request.json["agent_id"] == "agent-1":
            return self._start(request.json)
        if self.faults:
            return self.faults.pop(0)
        if run := re.fullmatch(r"GET /orchestrate/runs/(.+)", route):
            self.runs[run[1]] += 1
            return self.ending if self.runs[run[1]] > 1 else {"status": "running"}
        if thread := re.fullmatch(f"GET {'/orchestrate' * self.hosted}/threads/(.+)/messages", route):
            messages, coming = self._threads[thread[1]], self._coming[thread[1]]
            messages += [coming.pop(0)] if coming else []
            return {"data": list(messages)} if self.hosted else list(messages)
        return Reply({"detail": "Not Found"}, 404)

    def _trade(self, form):
        if form != {"grant_type": ["urn:ibm:params:oauth:grant-type:apikey"], "apikey": [API_KEY]}:
            return Reply({"errorCode": "BXNIM0415E", "errorMessage": "Provided API key could not be found."}, 400)
        self.tokens.append(f"dummy-traded-token-{len(self.tokens):03}")
        return {"access_token": self.tokens[-1], "token_type": "Bearer", "expires_in": self.life}

    def _trade_at_mcsp(self, request, version):
        key = MCSP_KEYS[version]
        if request.json != {"apikey": key} or (version == 2 and request.headers.get("X-API-Key") != key):
            return Reply({"message": "Unauthorized"}, 401)
        self.tokens.append(f"dummy-traded-token-{len(self.tokens):03}")
        return {"token": self.tokens[-1], "token_type": "Bearer", "expires_in": self.life}

    def _start(self, body):
        thread_id, run_id = body.get("thread_id", f"thread-{len(self._threads)}"), f"run-{len(self.runs)}"
        messages = self._threads.setdefault(thread_id, [])
        messages.append(body["message"])
        self._coming[thread_id] = self.agent([m["content"] for m in messages if m["role"] == "user"])
        self.runs[run_id] = 0
        return {"thread_id": thread_id, "run_id": run_id, "task_id": "task", "message_id": "message"}
