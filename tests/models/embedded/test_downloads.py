"""Downloads, from a stand-in for the hub on loopback."""

import asyncio
import hashlib
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections import namedtuple
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest

pytest.importorskip("xllamacpp", reason='needs the "local" extra')

import huggingface_hub.constants

from qalab.config.settings import Settings
from qalab.core.errors import ConfigError
from qalab.models.embedded import conversion
from qalab.models.embedded.catalogue import HubFile, HubName, Release
from qalab.models.embedded.downloads import cache_folder, converted_release, hub_gguf, release_folder
from tests.support.embedded import open_runtime

BODY = b"GGUF" + bytes(range(256)) * 8000
SHA256 = hashlib.sha256(BODY).hexdigest()
RELEASE = Release((HubFile("owner/Model", "abc123", "weights.bin", len(BODY), SHA256),))
NAME = HubName("owner/repo", "chat.gguf")

Request = namedtuple("Request", "method path headers")


class StandIn(ThreadingHTTPServer):
    """Gives every path one answer, which a test can spoil. With `stalls`, it sends half and waits for `resume`.

    With `breaks`, it sends half and hangs up, and then honours a range.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.status, self.body, self.length, self.stalls = 200, BODY, None, False
        self.headers = {"X-Linked-Etag": f'"{SHA256}"', "X-Linked-Size": len(BODY), "X-Repo-Commit": "def456"}
        self.breaks = False
        self.requests, self.resume = [], threading.Event()

    def handle_error(self, request, client_address):
        """Clients hang up on purpose."""


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        server = self.server
        server.requests.append(Request(self.command, self.path, self.headers))
        self.start = int(self.headers.get("Range", "0").strip("bytes=-"))
        self.send_response(206 if self.start else server.status)
        for name, value in {"Content-Length": server.length or len(server.body) - self.start, **server.headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        half = len(self.server.body) // 2
        self.wfile.write(self.server.body[self.start : half])
        if self.server.breaks and not self.start:
            return
        if self.server.stalls:
            self.server.resume.wait()
        self.wfile.write(self.server.body[half:])

    def log_message(self, *args):
        pass


@pytest.fixture
def serve():
    servers = []

    def start():
        servers.append(StandIn())
        threading.Thread(target=servers[-1].serve_forever, args=(0.01,), daemon=True).start()
        return servers[-1]

    yield start
    for server in servers:
        server.resume.set()
        server.shutdown()
        server.server_close()


@pytest.fixture(autouse=True)
def hub(serve, monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("HF_") or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
    for name in ("HF_HUB_DISABLE_TELEMETRY", "HF_HUB_DISABLE_XET", "HF_HUB_OFFLINE"):
        monkeypatch.setattr(huggingface_hub.constants, name, False)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DOWNLOAD_TIMEOUT", 10)
    monkeypatch.setattr(huggingface_hub.constants, "HF_TOKEN_PATH", str(tmp_path / "token"))
    for module in ("file_download", "utils._http"):
        monkeypatch.setattr(f"huggingface_hub.{module}.time", SimpleNamespace(**vars(time) | {"sleep": id}))
    huggingface_hub.close_session()  # Its client keeps the proxies that it started with.
    server = serve()
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    monkeypatch.setenv("QALAB_CACHE", str(tmp_path / "cache"))
    yield server
    huggingface_hub.close_session()


def fetch(get=release_folder, source=RELEASE):
    """Where it was put, and what the user was shown."""

    async def run():
        async with open_runtime() as runtime:
            return await get(source, runtime), runtime.progress.events

    return asyncio.run(run())


def kept():
    return sorted(path.name for path in Path("cache").rglob("*") if path.suffix != ".lock")


def test_the_size_is_stated_first_and_the_second_use_is_silent_and_offline(hub):
    folder, (note, bar) = fetch()
    assert note.startswith("Downloading Model (2 MB) to ")
    assert bar == ["Model", len(BODY), len(BODY)]
    assert (folder / "weights.bin").read_bytes() == BODY
    assert fetch() == (folder, [])
    assert [request[:2] for request in hub.requests] == [
        (how, "/owner/Model/resolve/abc123/weights.bin") for how in ("HEAD", "GET")
    ]
    assert huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY
    assert huggingface_hub.constants.HF_HUB_DOWNLOAD_TIMEOUT == 60


def test_a_cache_as_the_first_release_wrote_it_is_not_downloaded_again(hub, write):
    write("cache/Model-abc123-q8_0/model.gguf", "GGUF")
    write("cache/Model-abc123-q8_0/sizes.json", '{"model.gguf": 4}')
    assert fetch(converted_release) == (Path("cache/Model-abc123-q8_0/model.gguf").absolute(), [])
    assert hub.requests == []


def test_a_download_goes_on_from_where_its_connection_broke(hub, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "DOWNLOAD_CHUNK_SIZE", 1000)
    hub.breaks = True
    folder, (_, bar) = fetch()
    assert ((folder / "weights.bin").read_bytes(), bar[1:]) == (BODY, [len(BODY), len(BODY)])
    assert [request.headers["Range"] for request in hub.requests] == [None, None, "bytes=1024000-"]


def test_the_token_of_a_login_is_sent(hub, write):
    write("token", "dummy-login")
    fetch()
    assert {request.headers["Authorization"] for request in hub.requests} == {"Bearer dummy-login"}


def test_a_hub_file_is_pinned_while_it_downloads_and_never_looked_up_again(hub):
    file, _ = fetch(hub_gguf, NAME)
    assert file.read_bytes() == BODY
    assert fetch(hub_gguf, NAME) == (file, [])
    assert [request.path.split("/")[4] for request in hub.requests] == ["main", "def456", "def456"]


@pytest.mark.parametrize(
    ("spoilt", "message"),
    [
        ({"status": 404}, "HTTP 404.* no such file"),
        ({"status": 401}, "HTTP 401.* HF_TOKEN"),
        ({"status": 503}, "HTTP 503.* Try again later"),
        ({"body": BODY[:1000], "length": len(BODY)}, "without sending complete"),
        ({"body": BODY[:1000]}, "should be of size"),
        ({"body": BODY + b"!"}, "should be of size"),
        ({"body": BODY[:-1] + b"!"}, "corrupt"),
    ],
)
def test_a_failed_download_says_why_and_leaves_nothing(hub, spoilt, message):
    vars(hub).update(spoilt)
    with pytest.raises(ConfigError, match=f"^cannot download Model: .*{message}"):
        fetch()
    assert kept() == []


@pytest.mark.parametrize(
    ("spoilt", "message"),
    [
        ({"body": BODY[:-1] + b"!"}, "corrupt"),
        ({"body": b"<html>Sign in</html>", "headers": {"ETag": "1", "X-Repo-Commit": "def456"}}, "not a GGUF file"),
    ],
)
def test_a_bad_hub_file_is_not_kept(hub, spoilt, message):
    vars(hub).update(spoilt)
    with pytest.raises(ConfigError, match=message):
        fetch(hub_gguf, NAME)
    assert kept() == []


def test_a_hub_that_is_down(hub):
    hub.shutdown()
    hub.server_close()
    with pytest.raises(ConfigError, match=r"refused\. Check the network"):
        fetch()
    assert kept() == []


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("HF_HUB_OFFLINE", "1", "not in the cache, and HF_HUB_OFFLINE is set"),
        ("HF_ENDPOINT", "a mirror", "HF_ENDPOINT must be an address"),
        ("HF_TOKEN", "dummy\ntoken", "HF_TOKEN holds a character"),
        ("QALAB_CACHE", "a-file/cache", "cannot store Model: .* QALAB_CACHE"),
    ],
)
def test_settings_that_rule_a_download_out(hub, monkeypatch, write, name, value, message):
    write("a-file", "")
    monkeypatch.setenv(name, value)
    with pytest.raises(ConfigError, match=message):
        fetch()
    assert hub.requests == []


def test_too_little_disk_for_the_conversion_is_found_before_the_download(hub, monkeypatch):
    usage = shutil.disk_usage(".")._replace(free=len(BODY) + 1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: usage)
    with pytest.raises(ConfigError, match="not enough disk space: Model needs 3 MB, and 2 MB is free"):
        fetch(converted_release)
    assert (hub.requests, kept()) == ([], [])


def test_only_the_hub_gets_the_token(hub, serve, monkeypatch):
    storage, signed = serve(), "/blob?signature=a%2Fb%3D"
    storage.headers = {"ETag": f'"{"0" * 64}"'}
    hub.status, hub.body, hub.headers["Location"] = 302, b"", storage.url + signed
    monkeypatch.setenv("HF_TOKEN", "dummy-token")
    assert fetch(hub_gguf, NAME)[0].read_bytes() == BODY
    assert {request.headers["Authorization"] for request in hub.requests} == {"Bearer dummy-token"}
    assert {(request.path, request.headers["Authorization"]) for request in storage.requests} == {(signed, None)}


def test_a_proxy_is_used_unless_the_hub_is_exempt(hub, serve, monkeypatch):
    proxy = serve()
    monkeypatch.setenv("http_proxy", proxy.url)
    shutil.rmtree(fetch()[0])
    assert (hub.requests, proxy.requests[0].path.startswith(hub.url)) == ([], True)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    huggingface_hub.close_session()
    fetch()
    assert (len(hub.requests), len(proxy.requests)) == (2, 2)


def test_a_cached_file_that_has_been_cut_short_is_fetched_again():
    (fetch()[0] / "weights.bin").write_bytes(BODY[:10])
    assert (fetch()[0] / "weights.bin").read_bytes() == BODY


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have cache folders of their own")
def test_the_cache_is_the_users_unless_one_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert cache_folder(Settings({})) == tmp_path / "qalab"
    assert cache_folder(Settings({"QALAB_CACHE": "mine"})) == tmp_path / "mine"


def test_a_conversion_is_announced_and_its_source_is_not_kept(monkeypatch):
    def convert(source, destination):
        yield
        destination.write_bytes((source / "weights.bin").read_bytes()[:4])

    monkeypatch.setattr(conversion, "convert", convert)
    file, events = fetch(converted_release)
    assert events[-1].startswith("Converting Model")
    assert (file.read_bytes(), kept()) == (b"GGUF", ["Model-abc123-q8_0", "model.gguf", "sizes.json"])


def test_an_interrupted_conversion_stops_and_leaves_nothing(monkeypatch):
    started = threading.Event()

    def convert(source, destination):
        while True:
            destination.write_bytes(b"GGUF")
            started.set()
            yield

    async def interrupt(source, runtime):
        work = asyncio.create_task(converted_release(source, runtime))
        assert await asyncio.to_thread(started.wait, 60)
        work.cancel()
        with pytest.raises(ConfigError, match="was interrupted"):
            await work

    monkeypatch.setattr(conversion, "convert", convert)
    fetch(interrupt)
    assert kept() == []


@pytest.fixture
def command(write):
    case = {"input": "Hello", "checks": ["is_json"]}
    return ["run", write("suite.yaml", {"target": {"model": "local:owner/repo/chat.gguf"}, "cases": [case]})]


@pytest.fixture
def downloading(hub, command):
    """The real command, half-way through a download."""
    hub.stalls = True
    with subprocess.Popen([sys.executable, "-m", "qalab", *command], stderr=subprocess.PIPE, text=True) as run:
        try:
            while not any(request.method == "GET" for request in hub.requests):
                assert run.poll() is None
                time.sleep(0.02)
            yield run
        finally:
            run.kill()


def test_the_command_exits_2_with_one_message(hub, command, cli):
    hub.status = 404
    done = cli(*command)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, line.startswith("error: cannot download chat: "), kept()) == (2, True, [])


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_leaves_nothing(downloading):
    downloading.send_signal(signal.SIGINT)
    _, errors = downloading.communicate(timeout=60)
    assert (
        errors.splitlines()[-1] == "error: fetching chat was interrupted. Nothing was kept; run again to start afresh"
    )
    assert ("Traceback" in errors, downloading.returncode, kept()) == (False, 2, [])


def test_what_a_kill_leaves_is_removed_by_the_next_download(hub, downloading):
    downloading.kill()
    downloading.wait()
    assert "qalab-download.partial" in kept()
    hub.resume.set()
    fetch()
    assert kept() == ["Model-abc123", "sizes.json", "weights.bin"]


def test_a_second_process_waits_for_the_first_and_uses_its_download(hub, downloading):
    async def wait_then_use(source, runtime):
        work = asyncio.create_task(hub_gguf(source, runtime))
        while not runtime.progress.events:
            await asyncio.sleep(0.02)
        hub.resume.set()
        return await work

    file, events = fetch(wait_then_use, NAME)
    assert events == ["Waiting for another download to end, before fetching chat."]
    assert file.read_bytes() == BODY
    assert [request.method for request in hub.requests] == ["HEAD", "HEAD", "GET"]
