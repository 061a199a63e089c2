"""An agent that only makes requests of 5 kB. Its message says how many, and of what kind."""

import http.client
import json
import os
import statistics
import time
from urllib.parse import urlsplit

SCHEMA = {"type": "object", "properties": {"order": {"type": "string", "description": "The order's number."}}}
TOOLS = [
    {"type": "function", "function": {"name": f"get_{name}", "description": "Looks it up. " * 8, "parameters": SCHEMA}}
    for name in ("order", "customer", "product", "invoice", "parcel")
]
TALK = [{"role": role, "content": "Some words about an order. " * 8} for role in ["user", "assistant"] * 3 + ["user"]]
BODY = {"model": "gpt-4.1-mini", "messages": [{"role": "system", "content": "A rule. " * 250}, *TALK], "tools": TOOLS}
KINDS = {"whole": {}, "streamed": {"stream": True}, "slow": {"stream": True, "user": "0.01"}}
HEADERS = {"Authorization": "Bearer sk-dummy", "Content-Type": "application/json"}


def requests(base, kind, count):
    """The median milliseconds until a reply's first line."""
    url, body, waits = urlsplit(base), json.dumps(BODY | KINDS[kind]).encode(), []
    connection = http.client.HTTPConnection(url.hostname, url.port)
    for _ in range(count):
        started = time.perf_counter()
        connection.request("POST", f"{url.path}/chat/completions", body, HEADERS)
        response = connection.getresponse()
        first = response.readline()
        waits.append((time.perf_counter() - started) * 1000)
        assert (first + response.read()).count(b"word ") == 40, first
    connection.close()
    return statistics.median(waits)


def reply(text):
    kind, count = text.split()
    return str(requests(os.environ["OPENAI_BASE_URL"], kind, int(count)))
