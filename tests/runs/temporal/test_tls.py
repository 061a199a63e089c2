"""The real client and the real dev server, which has no TLS of its own, behind a proxy that demands a certificate."""

import asyncio
import ssl
from contextlib import closing, suppress

import pytest
import trustme

from qalab import ConfigError
from qalab.config.settings import Settings
from qalab.runs.temporal.connection import Connection, tls_of
from tests.support.temporal import TEMPORAL, Server

CA, CERTIFICATE, KEY = (f"TEMPORAL_TLS_{name}_PATH" for name in ("SERVER_CA_CERT", "CLIENT_CERT", "CLIENT_KEY"))
PEM = "-----BEGIN CERTIFICATE-----"


async def copy(reader, writer):
    with closing(writer), suppress(OSError):
        while data := await reader.read(65536):
            writer.write(data)


@pytest.mark.skipif(not TEMPORAL, reason="needs Temporal's command line, `temporal`, on the PATH")
def test_a_private_ca_and_a_client_certificate(tmp_path, request):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("temporal.test").configure_cert(context)
    authority.configure_trust(context)
    context.verify_mode = ssl.CERT_REQUIRED
    context.set_alpn_protocols(["h2"])
    client, given = authority.issue_cert("worker.test"), {"TEMPORAL_TLS_SERVER_NAME": "temporal.test"}
    for name, pem in {
        CA: authority.cert_pem,
        CERTIFICATE: client.cert_chain_pems[0],
        KEY: client.private_key_pem,
    }.items():
        given[name] = str(tmp_path / name)
        pem.write_to_path(given[name])
    server = Server(tmp_path)
    request.addfinalizer(server.kill)

    async def relay(reader, writer):
        answers, requests = await asyncio.open_connection(*server.address.split(":"))
        await asyncio.gather(copy(reader, requests), copy(answers, writer))

    async def connect():
        with closing(await asyncio.start_server(relay, "127.0.0.1", 0, ssl=context)) as proxy:
            address = f"127.0.0.1:{proxy.sockets[0].getsockname()[1]}"
            assert not await (await Connection.open(address, Settings(given))).has_worker()
            for left_out in ({CA}, {CERTIFICATE, KEY}):
                with pytest.raises(ConfigError, match="TEMPORAL_TLS settings"):
                    await Connection.open(address, Settings({name: given[name] for name in given.keys() - left_out}))

    asyncio.run(connect())


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({CA: "absent.pem"}, CA),
        ({"TEMPORAL_TLS_CLIENT_CERT_DATA": PEM}, "give both"),
        ({"TEMPORAL_TLS_SERVER_CA_CERT_DATA": "ca.pem"}, "does not give PEM"),
        ({"TEMPORAL_TLS_SERVER_CA_CERT_DATA": PEM, "TEMPORAL_TLS": "off"}, "is off"),
    ],
)
def test_settings_that_cannot_work_are_named(given, words):
    with pytest.raises(ConfigError, match=words):
        tls_of(Settings(given))
