"""Loopback stand-ins for the vendors, which their real SDKs talk to. Each one's wire format is in `vendors_formats`."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.chat_server import Raw
from tests.support.vendors_formats import Said

KEY = "dummy-canary-0123456789-abcdefghijklmnopqrstuvwxyz"
HANG_UP = object()


class StandIn:
    """`answer` takes the request in OpenAI chat format, and returns text, a `Said`, a `Raw` or HANG_UP.

    A request that breaks the vendor's rules gets a 400, and its fault is kept in `refused`.
    """

    def __init__(self, vendor, answer):
        self.bodies, self.headers, self.requests, self.refused = [], [], [], []
        self.vendor, self._answer, self.pages = vendor, answer, dict(vendor.pages)
        outer = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_GET(self):
                self._send(Raw(200, json.dumps(outer.pages[self.path])) if self.path in outer.pages else Raw(404))

            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                self._send(outer._reply(self.path, self.headers, body))

            def _send(self, reply):
                if reply is HANG_UP:
                    self.close_connection = True
                    return
                content = reply.body.encode()
                self.send_response(reply.status)
                for name, value in {"Content-Type": "application/json", **reply.headers}.items():
                    self.send_header(name, value)
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write(content)

            def log_message(self, *args):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 256

        self._server = Server(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.002,), daemon=True).start()
        self.model = vendor.spec
        self.environment = {vendor.address_variable: f"http://127.0.0.1:{self._server.server_port}{vendor.base_path}"}
        self.environment |= vendor.settings
        if vendor.key_variable:
            self.environment[vendor.key_variable] = KEY

    def _reply(self, path, headers, body):
        self.bodies.append(body)
        self.headers.append(headers)
        try:
            assert path.partition("?")[0] == self.vendor.path, "path"
            assert self.vendor.key_in(headers) == (KEY if self.vendor.key_variable else None), "key"
            request = self.vendor.read(body)
        except (AssertionError, LookupError, TypeError) as fault:
            self.refused.append(f"{fault!r} for {path} {body}")
            return self.vendor.error(400, repr(fault))
        self.requests.append(request)
        reply = self._answer(request)
        reply = Said(reply) if isinstance(reply, str) else reply
        return Raw(200, json.dumps(self.vendor.write(reply))) if isinstance(reply, Said) else reply

    def close(self):
        self._server.shutdown()
        self._server.server_close()
