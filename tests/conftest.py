import json
import os
import signal
import subprocess
import sys
import textwrap
import threading
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.chat_server import ChatServer
from tests.support.fault_process import FaultServerProcess

settings.register_profile("qalab", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("qalab")

ROOT = Path(__file__).parent.parent
DATA = os.environ.get("QALAB_TEST_DATA") and Path(os.environ["QALAB_TEST_DATA"]).resolve()
PHOENIX = os.environ.get("QALAB_TEST_PHOENIX")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"must not skip: {report.longrepr[2]}"
    return report


@pytest.fixture(autouse=True, scope="session")
def _ctrl_c_interrupts():
    """A shell starts a background job with SIGINT ignored."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True, scope="session")
def _threads_start_under_coverage():
    """In Python 3.11, a thread dies at its start if another is setting its tracer and an audit hook holds that up."""
    settrace = sys.settrace

    def patiently(tracer):
        while True:
            try:
                return settrace(tracer)
            except RuntimeError as error:
                if "being installed" not in str(error):
                    raise

    with pytest.MonkeyPatch.context() as patch:
        if sys.version_info < (3, 12) and threading.gettrace():
            patch.setattr(sys, "settrace", patiently)
        yield


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    """Each test works in an empty folder, without the developer's settings or the entailment model."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for name in [
        name for name in os.environ if name.startswith(("QALAB_", "PHOENIX_", "EVAL_")) and name != "QALAB_CACHE"
    ]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("QALAB_ENTAILMENT", "off")


@pytest.fixture
def public_data():
    if not DATA or not DATA.is_dir():
        pytest.skip("needs the public data sets: set QALAB_TEST_DATA to their folder")
    return DATA


@pytest.fixture(scope="session")
def phoenix_url():
    if not PHOENIX:
        pytest.skip("needs a Phoenix server: start one with .ci/phoenix, and set QALAB_TEST_PHOENIX to its address")
    return PHOENIX


@pytest.fixture
def write(tmp_path):
    """Write a file into the test's folder. Text is dedented; anything else is written as JSON, which is YAML too."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, bytes):
            path.write_bytes(content)
            return path
        text = textwrap.dedent(content).lstrip("\n") if isinstance(content, str) else json.dumps(content, indent=1)
        path.write_text(text, encoding="utf-8")
        return path

    return write


@pytest.fixture
def chat_server():
    servers = []

    def start(answer):
        servers.append(ChatServer(answer))
        return servers[-1]

    yield start
    for server in servers:
        server.close()


@pytest.fixture
def cli():
    """Run the real command in a process of its own."""

    def run(*args, **environment):
        command = [sys.executable, "-m", "qalab", *map(str, args)]
        return subprocess.run(command, capture_output=True, encoding="utf-8", env=os.environ | environment, timeout=600)

    return run


@pytest.fixture
def grade(write):
    """Run one recorded case through the whole pipeline, and return its trial."""
    import qalab

    def grade(*checks, target="recorded", options=None, **case):
        suite = write("graded.yaml", {"target": target, "cases": [{"input": "Hello", **case, "checks": list(checks)}]})
        (trial,) = qalab.run(suite, progress=False, **(options or {})).trials()
        return trial

    return grade


@pytest.fixture
def run(write):
    """Run a suite, given as YAML text or as data, in this process."""
    import qalab

    return lambda suite, **options: qalab.run(write("suite.yaml", suite), progress=False, **options)


@pytest.fixture
def load(write):
    """Load a suite, given as YAML text or as data."""
    from qalab.suites.loader import load_suite

    return lambda suite: load_suite(write("suite.yaml", suite).relative_to(Path.cwd()))


@pytest.fixture
def command():
    """Run the command in this process, which is much quicker than `cli`."""
    from click.testing import CliRunner

    from qalab.cli import main

    return lambda *args: CliRunner().invoke(main, list(map(str, args)), prog_name="qalab", catch_exceptions=False)


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr("qalab.runtime.calls.FIRST_PAUSE", 0)
    monkeypatch.setattr("qalab.runtime.host_limiter.FIRST_WAIT", 0.001)
    monkeypatch.setattr("qalab.runtime.host_limiter.HOPELESS_SECONDS", 0)


@pytest.fixture
def fault_server():
    """Start the echo server that fails on demand, with these command-line options."""
    servers = []

    def start(*options):
        servers.append(FaultServerProcess(*options))
        return servers[-1]

    yield start
    for server in servers:
        server.close()
