import json
import secrets
from urllib.parse import urlencode
from urllib.request import Request, urlopen

import pytest


class Phoenix:
    """Reads a real Phoenix, in a project and a dataset of one test's own."""

    def __init__(self, url):
        self.url, self.name = url, f"test-{secrets.token_hex(6)}"

    def get(self, path, **query):
        with urlopen(f"{self.url}/v1/{path}?{urlencode(query, doseq=True)}") as reply:
            return json.load(reply)["data"]

    def post(self, path, body):
        request = Request(f"{self.url}/v1/{path}", json.dumps(body).encode(), {"Content-Type": "application/json"})
        urlopen(request).close()

    def spans(self, **query):
        return self.get(f"projects/{self.name}/spans", limit=1000, **query)

    def annotations(self, *spans):
        ids = [span["context"]["span_id"] for span in spans]
        return self.get(f"projects/{self.name}/span_annotations", span_ids=ids, limit=1000)

    def dataset(self, part):
        (dataset,) = self.get("datasets", name=self.name)
        return self.get(f"datasets/{dataset['id']}/{part}")

    def examples(self):
        return self.dataset("examples")["examples"]


@pytest.fixture
def phoenix(phoenix_url, monkeypatch):
    server = Phoenix(phoenix_url)
    monkeypatch.setenv("PHOENIX_COLLECTOR_ENDPOINT", f"{phoenix_url}/v1/traces")
    monkeypatch.setenv("PHOENIX_PROJECT", server.name)
    monkeypatch.setenv("QALAB_PHOENIX_DATASET", server.name)
    monkeypatch.setattr("qalab.history.sync.SECONDS_TO_RECALL", 60)  # The machine may be busy.
    return server


@pytest.fixture
def sync(command, monkeypatch):
    """Runs start no sync of their own, and the test calls this."""
    monkeypatch.setattr("qalab.phoenix.tracing.start_sync", lambda *_: None)

    def sync(status=0):
        done = command("sync")
        assert done.exit_code == status, done.stderr
        return done.stdout + done.stderr

    return sync
