"""Runs the fault server in a process of its own."""

import http.client
import json
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit


class FaultServerProcess:
    def __init__(self, *options):
        command = [sys.executable, Path(__file__).with_name("fault_server.py"), "--port", "0", *map(str, options)]
        self._process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.url = self._process.stdout.readline().split()[-1]
        self.host = urlsplit(self.url).netloc
        self.model = f"openai-compatible:echo@{self.url}"

    def stats(self):
        with closing(http.client.HTTPConnection(self.host)) as connection:
            connection.request("GET", "/stats")
            return json.load(connection.getresponse())

    def suite(self, cases, **more):
        """A suite that passes when each case's input comes back whole."""
        texts = [f"Where is order {number}, please?" for number in range(cases)]
        rows = [{"id": f"c{number}", "input": text, "expected": text} for number, text in enumerate(texts)]
        return {"target": {"model": self.model}, "checks": ["equals"], "cases": rows, **more}

    def close(self):
        self._process.terminate()
        self._process.communicate()
