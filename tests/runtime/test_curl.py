import asyncio
import gzip
import selectors
import ssl
from contextlib import asynccontextmanager, suppress
from functools import wraps

import pytest
import trustme
from yarl import URL

from qalab.core.errors import Cause, Fault
from qalab.runtime.curl import Client

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"


@pytest.fixture(autouse=True, params=["in the loop", "as on Windows"])
def _either_way(request, monkeypatch):
    if request.param == "as on Windows":
        monkeypatch.setattr("selectors.DefaultSelector", selectors.SelectSelector)


class Server:
    """Gives each request the next answer: bytes, None to hang up, or a function of the reader and the writer."""

    def __init__(self, answers):
        self.answers, self.requests, self.connections = list(answers), [], 0

    async def serve(self, reader, writer):
        self.connections += 1
        with suppress(asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
            while head := await reader.readuntil(b"\r\n\r\n"):
                length = head.lower().partition(b"content-length: ")[2].partition(b"\r")[0]
                self.requests.append(head + await reader.readexactly(int(length or 0)))
                if (answer := self.answers.pop(0)) is None:
                    break
                if callable(answer):
                    await answer(reader, writer)
                else:
                    writer.write(answer)
        writer.close()


@asynccontextmanager
async def serving(*answers, tls=None, headers=None):
    server = Server(answers)
    async with await asyncio.start_server(server.serve, "127.0.0.1", 0, ssl=tls) as listening:
        url = URL(f"{'https' if tls else 'http'}://127.0.0.1:{listening.sockets[0].getsockname()[1]}/")
        client = Client(url, headers or {})
        try:
            yield client, url, server
        finally:
            await client.close()


def in_a_loop(test):
    @wraps(test)
    def run(**fixtures):
        asyncio.run(asyncio.wait_for(test(**fixtures), 30))

    return run


@in_a_loop
async def test_a_post_whose_kept_connection_dies_is_not_sent_again():
    async with serving(OK, None, OK) as (client, url, server):
        await client.fetch("POST", url, body=b"first")
        with pytest.raises(Fault, match="the server hung up") as raised:
            await client.fetch("POST", url, body=b"refund")
        assert raised.value.sent
        assert (await client.fetch("POST", url, body=b"third")).text == "ok"
        assert [each.rpartition(b"\n")[2] for each in server.requests] == [b"first", b"refund", b"third"]


@in_a_loop
async def test_a_get_is_sent_again_and_a_refused_connection_sent_nothing():
    async with serving(OK, None, OK) as (client, url, _):
        assert [(await client.fetch("GET", url)).status for _ in range(2)] == [200, 200]
    client = Client(url, {})
    with pytest.raises(Fault, match="nothing is listening there") as raised:
        await client.fetch("POST", url, body=b"{}")
    await client.close()
    assert (raised.value.cause, raised.value.sent) == (Cause.UNREACHABLE, False)


@in_a_loop
async def test_nothing_passes_from_one_request_to_the_next_but_the_connection():
    cookie = b"HTTP/1.1 302 Found\r\nLocation: /next\r\nSet-Cookie: a=1\r\nContent-Length: 0\r\n\r\n"
    bodiless = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n"
    async with serving(cookie, OK, bodiless, OK, headers={"X-Key": "own"}) as (client, url, server):
        moved = await client.fetch("POST", url, {"x-key": "other", "X-Empty": ""}, b"a\0b" * 10**6)
        answers = [await client.fetch(method, url) for method in ("GET", "HEAD", "POST")]
    first, second, _, last = server.requests
    assert (moved.status, [each.text for each in answers], server.connections) == (302, ["ok", "", "ok"], 1)
    assert first.endswith(b"\r\n\r\n" + b"a\0b" * 10**6)
    assert [part in first for part in (b"x-key: other", b"X-Empty:", b"own", b"Expect")] == [True, True, False, False]
    assert second.startswith(b"GET / ")
    assert [part in second for part in (b"X-Key: own", b"Cookie", b"X-Empty", b"Content")] == [True] + [False] * 3
    assert b"Content-Length: 0\r\n" in last


@in_a_loop
async def test_a_call_that_is_cancelled_or_left_at_closing_holds_up_no_other():
    async def silent(reader, writer):
        await reader.read()

    async with serving(silent, silent, OK) as (client, url, server):
        cancelled, left = (asyncio.create_task(client.fetch("POST", url)) for _ in range(2))
        while len(server.requests) < 2:
            await asyncio.sleep(0.01)
        cancelled.cancel()
        assert (await client.fetch("POST", url)).text == "ok"
        assert not left.done()
    await asyncio.wait([left])
    assert left.cancelled()
    with pytest.raises(Fault, match="closed"):
        await client.fetch("POST", url)


@in_a_loop
async def test_a_header_cannot_add_another():
    async with serving() as (client, url, server):
        with pytest.raises(Fault, match="line break"):
            await client.fetch("GET", url, {"X-User": "ann\r\nX-Admin: yes"})
    assert server.connections == 0


@in_a_loop
async def test_the_last_head_counts_and_the_body_is_unpacked_and_decoded():
    packed = gzip.compress("café".encode("latin-1"))
    head = b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\nHTTP/1.1 201 \r\nContent-Encoding: gzip\r\n"
    head += b'content-type: Text/Plain; charset="ISO-8859-1"\r\nContent-Length: %d\r\n\r\n' % len(packed)
    async with serving(head + packed) as (client, url, _):
        response = await client.fetch("GET", url)
    assert (response.status, response.content_type, response.text) == (201, "text/plain", "café")
    assert "Link" not in response.headers


def encoded_as(encoding, body):
    return b"HTTP/1.1 200 OK\r\nContent-Encoding: %s\r\nContent-Length: %d\r\n\r\n%s" % (encoding, len(body), body)


@in_a_loop
async def test_a_charset_given_as_an_encoding_is_ignored_and_damage_is_not():
    packed = gzip.compress(b"All is well.")
    damaged = [encoded_as(b"gzip", body) for body in (packed[:-9], b"plain", packed + packed)]
    async with serving(encoded_as(b"UTF-8", b"ok"), *damaged) as (client, url, _):
        assert (await client.fetch("POST", url)).text == "ok"
        for _ in damaged:
            with pytest.raises(Fault, match="the compressed reply is damaged"):
                await client.fetch("POST", url)


@in_a_loop
async def test_a_small_body_that_unpacks_past_the_limit_is_refused():
    packed = gzip.compress(bytes(33 * 1024**2), 1)
    head = b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: %d\r\n\r\n" % len(packed)
    async with serving(head + packed) as (client, url, _):
        with pytest.raises(Fault, match="larger than the limit of 32 MB"):
            await client.fetch("GET", url)


@in_a_loop
async def test_a_stream_gives_what_came_before_it_broke_off():
    async def breaks_off(reader, writer):
        writer.write(CHUNKED + b"3\r\none\r\n")
        writer.close()

    async with serving(breaks_off) as (client, url, _), client.stream("POST", url) as reader:
        assert await reader.chunk() == b"one"
        with pytest.raises(Fault, match="no answer from"):
            await reader.chunk()


@in_a_loop
async def test_leaving_a_stream_hangs_up():
    hung_up = asyncio.Event()

    async def endless(reader, writer):
        writer.write(CHUNKED + b"3\r\none\r\n")
        await reader.read()
        hung_up.set()

    async with serving(endless, OK) as (client, url, _):
        async with client.stream("POST", url) as reader:
            assert await reader.chunk() == b"one"
        await hung_up.wait()
        assert (await client.fetch("GET", url)).text == "ok"


@in_a_loop
async def test_a_certificate_is_checked_against_those_that_python_trusts(monkeypatch, tmp_path):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(name, raising=False)
    async with serving(OK, tls=tls) as (client, url, _):
        with pytest.raises(Fault, match="certificate") as raised:
            await client.fetch("POST", url)
        assert not raised.value.sent
    authority.cert_pem.write_to_path(tmp_path / "café.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "café.pem"))
    async with serving(OK, tls=tls) as (client, url, _):
        assert (await client.fetch("POST", url)).text == "ok"
    authority.issue_cert("other.test").configure_cert(tls := ssl.create_default_context(ssl.Purpose.CLIENT_AUTH))
    async with serving(OK, tls=tls) as (client, url, _):
        with pytest.raises(Fault, match="certificate"):
            await client.fetch("POST", url)


@in_a_loop
async def test_only_the_proxy_that_is_given_is_used(monkeypatch):
    async with serving(OK) as (_, proxy, proxy_server):
        monkeypatch.setenv("http_proxy", str(proxy))
        monkeypatch.setenv("no_proxy", "")
        async with serving(OK) as (direct, url, server):
            await direct.fetch("GET", url)
            through = Client(url, {}, f"http://ann:pä@{proxy.authority}")
            await through.fetch("GET", url / "far")
            await through.close()
    assert len(server.requests) == len(proxy_server.requests) == 1
    assert proxy_server.requests[0].startswith(f"GET {url}far ".encode())
    assert b"Proxy-Authorization: Basic YW5uOnDDpA==" in proxy_server.requests[0]


@in_a_loop
async def test_a_proxys_address_that_cannot_be_read_is_not_quoted():
    async with serving() as (_, url, _):
        client = Client(url, {}, f"http://ann:open/sesame@{url.authority}")
        with pytest.raises(Fault, match="the proxy's address is not valid") as raised:
            await client.fetch("GET", url)
        await client.close()
    assert "sesame" not in raised.value.detail


@in_a_loop
async def test_a_head_that_breaks_off_is_no_empty_answer():
    async def breaks_off(reader, writer):
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Ty")
        writer.close()

    async with serving(breaks_off) as (client, url, _):
        with pytest.raises(Fault, match="no whole HTTP head"):
            _ = (await client.fetch("POST", url)).status


@in_a_loop
async def test_an_odd_status_line_charset_or_path_is_no_crash():
    rest = b"\r\nContent-Type: text/plain; charset=idna\r\nContent-Length: 2\r\n\r\nok"
    async with serving(b"HTTP/1.1 201Created" + rest, b"http/1.1 202 Accepted" + rest) as (client, url, server):
        answers = [await client.fetch("GET", URL(f"{url}é", encoded=True)) for _ in range(2)]
    assert [(each.status, each.text) for each in answers] == [(201, "ok"), (202, "ok")]
    assert server.requests[0].upper().startswith(b"GET /%C3%A9 ")
