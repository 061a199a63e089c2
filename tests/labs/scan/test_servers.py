import json
import time
import urllib.request
import uuid
from base64 import b64encode

import pytest
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

import qalab
from tests.labs.scan.test_input import turn
from tests.support.agent_server import Reply
from tests.support.logs import outcomes, part, scan
from tests.support.spans import otlp
from tests.support.temporal import wait_until
from tests.support.trace_servers import LANGFUSE_KEYS, Langfuse, Tempo
from tests.targets.conftest import serve  # noqa: F401

pytestmark = pytest.mark.usefixtures("quick_retries")
EXPECTED = {"crossing": 2, **{f"s{number}": 1 for number in range(5)}}


def day_of_spans():
    """One session crosses the start of the last two hours, and one lies before them."""
    now = time.time()
    spans = turn("crossing", now - 8000, "Mine is AP-1001.", "Cancel it?")
    spans += turn("crossing", now - 7000, "Yes.", "Done.", "Cancelled")
    spans += turn("early", now - 9000, "Hi.", "Hello.") + turn("old", now - 50_000, "Hi.", "Hello.")
    for number in range(5):
        spans += turn(f"s{number}", now - 600 - 60 * number, "Cancel AP-1001.", "I have cancelled it.", "Error: locked")
    return spans


def turns(result):
    return {trial.case.id: len(trial.transcript.exchanges) for trial in result.trials()}


@pytest.mark.parametrize(("name", "version"), [("tempo", None), ("langfuse", 3), ("langfuse", 4)])
def test_a_window_is_read_whole_through_every_page(serve, monkeypatch, name, version):  # noqa: F811
    monkeypatch.setattr("qalab.observers.tempo.MOST_TRACES", 3)
    for key, value in LANGFUSE_KEYS.items():
        monkeypatch.setenv(key, value)
    server = Langfuse(version) if version else Tempo()
    server.spans = day_of_spans()
    result = scan([], since="2h", **{name: serve(server).url})
    assert (turns(result), part(result, "scan")["outside_window"]) == (EXPECTED, 1)


def test_a_server_that_fails_half_way_blames_no_agent(serve, monkeypatch, command):  # noqa: F811
    monkeypatch.setattr("qalab.observers.tempo.TRACES_AT_ONCE", 1)
    server, left = Tempo(), iter(range(3))
    server.spans = [
        span for number in range(5) for span in turn(f"s{number}", time.time() - 99, "Go.", "I have sent it.")
    ]
    url = serve(lambda request: Reply("down", 503) if next(left, None) is None else server(request)).url
    result = scan([], tempo=url)
    assert (list(outcomes(result).values()), result.exit_code) == (["inconclusive"] * 2, 3)
    assert command("scan", "--tempo", url).exit_code == 3


def test_a_window_is_read_from_a_real_phoenix(phoenix_url, monkeypatch):
    monkeypatch.setattr("qalab.observers.phoenix.WINDOW_PAGE", 4)
    project, spans = f"scan {uuid.uuid4()}", day_of_spans()
    with pytest.raises(qalab.ConfigError, match="unknown project"):
        scan([], phoenix=phoenix_url, project=project)
    ids = ("traceId", "spanId", "parentSpanId")
    document = otlp([span | {key: b64encode(bytes.fromhex(span[key])).decode() for key in ids} for span in spans])
    named = {"key": "openinference.project.name", "value": {"stringValue": project}}
    document["resourceSpans"][0]["resource"] = {"attributes": [named]}
    body = ParseDict(document, ExportTraceServiceRequest()).SerializeToString()
    urllib.request.urlopen(
        urllib.request.Request(f"{phoenix_url}/v1/traces", body, {"Content-Type": "application/x-protobuf"})
    ).close()

    def has_all():
        try:
            with urllib.request.urlopen(f"{phoenix_url}/v1/projects/{project.replace(' ', '%20')}/spans") as reply:
                return len(json.load(reply)["data"]) == len(spans)
        except OSError:
            return False

    wait_until(has_all)
    result = scan([], phoenix=phoenix_url, project=project, since="2h")
    assert (turns(result), part(result, "findings")[0]["count"]) == (EXPECTED, 5)
