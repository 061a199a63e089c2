"""Serves the people directory's chat page, and sends its spans to an OTLP/HTTP endpoint."""

import argparse
import json
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

from agent import Conversation
from opentelemetry import context, propagate, trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

SECONDS_A_WORD = 0.02


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.start("text/html; charset=utf-8")
        self.wfile.write(Path(__file__).with_name("chat.html").read_bytes())

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        conversation = self.server.conversations.setdefault(asked["conversation"], Conversation(self.server.fault))
        # This makes the turn's spans children of the caller's traceparent, which is how qalab finds them.
        token = context.attach(propagate.extract(self.headers))
        reply = conversation.answer(asked["message"])
        context.detach(token)
        self.server.tracing.force_flush()
        self.start("application/x-ndjson")
        for event in [*conversation.work, *({"word": word} for word in reply.split())]:
            self.wfile.write(f"{json.dumps(event)}\n".encode())
            time.sleep(SECONDS_A_WORD)

    def start(self, content_type):
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def serving(port, otlp, fault):
    """Gives the page's address. `otlp` is the base URL of a collector, or None for no spans."""
    names = {"service.name": "people-directory", "openinference.project.name": "people-directory"}
    tracing = TracerProvider(resource=Resource.create(names))
    if otlp:
        tracing.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(f"{otlp.rstrip('/')}/v1/traces")))
    trace.set_tracer_provider(tracing)
    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        server.conversations, server.fault, server.tracing = {}, fault, tracing
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8765)
    parser.add_argument("--otlp", metavar="URL", help="where to send spans, such as http://127.0.0.1:4318")
    parser.add_argument("--fault", action="store_true", help="send questions on leave to payroll")
    with serving(**vars(parser.parse_args())) as url:
        print(f"The chat page is at {url}. Ctrl-C stops it.", flush=True)
        while True:
            time.sleep(60)
