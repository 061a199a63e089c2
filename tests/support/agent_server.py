"""A loopback HTTP server whose answers a test scripts."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Reply:
    """`body` is text, JSON data, or an iterator of pieces. `end` says how pieces end: chunked, cut or hang-up."""

    body: object = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    end: str = "chunked"


def stream(*events, end="chunked"):
    """Server-sent events: text is sent as it is, and anything else as an event's JSON data."""
    pieces = (event if isinstance(event, str | bytes) else f"data: {json.dumps(event)}\n\n" for event in events)
    return Reply(pieces, headers={"Content-Type": "text/event-stream"}, end=end)


class AgentServer:
    """`answer` takes a Request, and returns a Reply, a Reply's body, or None to hang up."""

    def __init__(self, answer):
        self.requests = requests = []

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_POST(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                requests.append(request := Request(self.command, self.path, self.headers, body))
                reply = answer(request)
                self.close_connection = True
                if reply is not None:
                    with suppress(ConnectionError):
                        self.send(reply if isinstance(reply, Reply) else Reply(reply))

            do_GET = do_POST

            def send(self, reply):
                is_text, in_pieces = isinstance(reply.body, str), hasattr(reply.body, "__next__")
                headers = {"Content-Type": "text/plain" if is_text else "application/json", "Connection": "close"}
                pieces = reply.body if in_pieces else [(reply.body if is_text else json.dumps(reply.body)).encode()]
                is_chunked = reply.end != "hang-up" and in_pieces
                if is_chunked:
                    headers["Transfer-Encoding"] = "chunked"
                elif not in_pieces:
                    headers["Content-Length"] = str(len(pieces[0]))
                self.send_response(reply.status)
                for name, value in (headers | reply.headers).items():
                    self.send_header(name, value)
                self.end_headers()
                for piece in pieces:
                    data = piece if isinstance(piece, bytes) else piece.encode()
                    self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data) if is_chunked else data)
                if is_chunked and reply.end == "chunked":
                    self.wfile.write(b"0\r\n\r\n")

            def log_message(self, *args):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 256

        self._server = Server(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def close(self):
        self._server.shutdown()
        self._server.server_close()
