"""A real Temporal dev server and real workers, each in a process of its own."""

import asyncio
import os
import shutil
import socket
import subprocess
import sys
import time
import uuid

TEMPORAL = shutil.which("temporal")


class Server:
    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        self.address, self._file = f"127.0.0.1:{self._port}", folder / "temporal.db"
        self.start()

    def start(self):
        options = f"--headless --ip 127.0.0.1 --port {self._port} --log-level never --db-filename".split()
        self._process = subprocess.Popen(
            [TEMPORAL, "server", "start-dev", *options, self._file], stdout=subprocess.PIPE
        )
        assert any(self.address.encode()[-6:] in line for line in self._process.stdout)  # It prints this when ready.

    def kill(self):
        self._process.kill()
        self._process.communicate()

    def count(self, queue, status):
        query = f"TaskQueue = '{queue}' AND ExecutionStatus = '{status}'"
        command = [TEMPORAL, "workflow", "count", "--address", self.address, "--query", query]
        return int(subprocess.check_output(command).split()[-1])

    def payloads(self, queue):
        """Every history event of the queue's workflows, as bytes, and every parcel in them."""
        from temporalio.client import Client

        async def read():
            listed = (await Client.connect(self.address)).list_workflows(f"TaskQueue = '{queue}'")
            return [event async for history in listed.map_histories() for event in history.events]

        return [event.SerializeToString() for event in asyncio.run(read())]


class Fleet:
    """Workers on a queue of their own."""

    def __init__(self, server):
        self.server, self.address, self.queue, self.workers = server, server.address, uuid.uuid4().hex, []

    def add(self, folder, slots=4, **environment):
        folder.mkdir(exist_ok=True)
        command = [sys.executable, "-m", "qalab", "worker", "--temporal", self.address, "--concurrency", str(slots)]
        environment = os.environ | {"QALAB_TASK_QUEUE": self.queue} | environment
        with (folder / "worker.log").open("w") as log:
            self.workers.append(subprocess.Popen(command, cwd=folder, env=environment, stderr=log))
        wait_until(lambda: "Listening" in (folder / "worker.log").read_text())
        return self.workers[-1]

    def close(self):
        for worker in self.workers:
            worker.kill()
            worker.wait()


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
