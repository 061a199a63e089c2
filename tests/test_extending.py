"""The example plug-in, registered as pip would register it."""

import json
import socket
import socketserver
import threading
import tomllib

import pytest

from tests.conftest import ROOT

EXAMPLE = ROOT / "examples" / "plugin"


class Echo(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(self.rfile.readline())


@pytest.fixture
def outcomes(write, cli):
    groups = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]["entry-points"]
    entries = "".join(f"[{group}]\n{name} = {to}\n" for group, named in groups.items() for name, to in named.items())
    write("site/qalab_extras-1.0.dist-info/METADATA", "Name: qalab-extras\nVersion: 1.0\n")
    write("site/qalab_extras-1.0.dist-info/entry_points.txt", entries)
    write("site/qalab_extras.py", (EXAMPLE / "qalab_extras.py").read_text())

    def outcomes(port):
        cases = [
            {"input": "All is OK", "checks": ["no_shouting"]},
            {"input": "All is OK", "checks": [{"no_shouting": 2}]},
            {"input": "LISTEN", "checks": ["not_no_shouting"]},
        ]
        write("suite.yaml", {"target": {"line_socket": port}, "cases": cases})
        done = cli("run", "suite.yaml", "--json", "-", PYTHONPATH="site")
        return [trial["outcome"] for trial in json.loads(done.stdout)["trials"]]

    return outcomes


def test_a_third_partys_check_and_target_run(outcomes):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Echo) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        assert outcomes(server.server_address[1]) == ["pass", "fail", "pass"]
        server.shutdown()


def test_its_target_is_inconclusive_when_it_cannot_be_reached(outcomes):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert outcomes(closed.getsockname()[1]) == ["inconclusive"] * 3
