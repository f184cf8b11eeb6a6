"""Proxies, certificates and deadlines, on real sockets."""

import os
import socket
import ssl
import threading
import time

import pytest
import trustme

from tests.support.network import listening, proxy_to
from wind.stream import client, transport
from wind.stream.client import Client
from wind.util import proxies
from wind.util.errors import Unavailable

PROXY = "http://proxy.test:3128"
OK = b"HTTP/1.1 200 OK\r\n"


@pytest.fixture(autouse=True)
def environment(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith("SSL_CERT_"):
            monkeypatch.delenv(name)

    def change(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))

    return change


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    """Its PEM file, and a server's TLS settings."""
    made, path = trustme.CA(), tmp_path_factory.mktemp("ca") / "ca.pem"
    made.cert_pem.write_to_path(path)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    made.issue_cert("wind.test", "127.0.0.1").configure_cert(context)
    return path, context


def answer(connection):
    while connection.recv(65536):
        connection.sendall(OK + b"Content-Length: 2\r\n\r\n42")


def ask(url, timeout=10):
    return Client(url, "token", timeout).call(int, "GET", "/")


@pytest.mark.parametrize(
    "host",
    [
        *("localhost", "LOCALHOST.", "wind.localhost", "127.0.0.2", "127.1", "0.0.0.0"),
        *("[::1]", "[::ffff:127.0.0.1]"),
    ],
)
def test_this_machine_is_never_reached_through_a_proxy(environment, host):
    environment(HTTP_PROXY=PROXY, ALL_PROXY="socks4://unusable")

    assert [proxies.for_url(f"{scheme}://{host}:8470") for scheme in ("http", "https")] == [
        None
    ] * 2


@pytest.mark.parametrize(
    ("entry", "exempt", "proxied"),
    [
        ("corp.test", "wind.corp.test", "wind.megacorp.test"),
        (".Corp.Test", "corp.test", "corp.test.other.test"),
        ("*.corp.test", "wind.corp.test.", "localhost.test"),
        ("wind.test:443", "wind.test", "wind.test:8443"),
        ("https://wind.test/", "wind.test", "127.0.0.1.test"),
        ("192.0.2.0/24", "192.0.2.9", "198.51.100.9"),
        ("192.0.2.*", "192.0.2.9", "198.51.100.9"),
        ("2001:db8::/48", "[2001:db8::5]", "[2001:db8:1::5]"),
        ("[2001:db8::5]:8443", "[2001:db8::5]:8443", "[2001:db8::5]"),
        ("2001:db8::5", "[2001:db8::5]", "192.0.2.9"),
    ],
)
def test_no_proxy_as_people_write_it(environment, entry, exempt, proxied):
    environment(https_proxy=PROXY, NO_PROXY=f"::1, [::1];<local>,,a:b:c,/,[ {entry} ,.")

    found = [proxies.for_url(f"https://{host}") for host in (exempt, proxied)]

    assert found == [None, PROXY]


def test_only_the_variable_that_applies_is_read(environment):
    environment(HTTPS_PROXY=" proxy.test:3128/ ", HTTP_PROXY="", ALL_PROXY="socks4://old")

    assert proxies.for_url("https://wind.test") == PROXY
    with pytest.raises(Unavailable, match="ALL_PROXY names a SOCKS 4"):
        proxies.for_url("http://wind.test")
    environment(NO_PROXY="localhost,*")
    assert proxies.for_url("http://wind.test") is None


@pytest.mark.parametrize(
    "value", ["ftp://a:hunter2@x", "http://a:hunter2/@x", "a:1#hunter2@x", ":"]
)
def test_a_bad_proxy_is_named_and_not_quoted(environment, value):
    environment(HTTP_PROXY=value)

    with pytest.raises(Unavailable, match=r"^HTTP_PROXY is not a proxy's URL$"):
        ask("http://wind.test")


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize("kind", ["http", "https", "socks", "socks5h"])
def test_a_server_is_reached_through_each_kind_of_proxy(environment, authority, scheme, kind):
    heard, tls = [], {"https": authority[1]}
    with (
        listening(answer, tls.get(scheme)) as server,
        listening(proxy_to(server, heard), tls.get(kind)) as proxy,
    ):
        environment(ALL_PROXY=f"{kind}://127.0.0.1:{proxy}", SSL_CERT_FILE=authority[0])

        assert (ask(f"{scheme}://127.0.0.1:{server}"), heard) == (42, [])
        assert (ask(f"{scheme}://wind.test"), len(heard)) == (42, 1)


@pytest.mark.parametrize("kind", ["http", "socks5"])
def test_a_proxy_that_hangs_up_is_named_without_its_password(environment, kind):
    with listening(lambda connection: connection.recv(512)) as proxy:
        environment(ALL_PROXY=f"{kind}://ada:hunter2@127.0.0.1:{proxy}")

        with pytest.raises(Unavailable, match=f"the proxy {kind}://127.0.0.1:{proxy}: "):
            ask("https://wind.test")


def test_the_systems_authorities_are_trusted_and_no_other(environment, authority, monkeypatch):
    with listening(answer, authority[1]) as port:
        with pytest.raises(Unavailable) as refusal:
            ask(f"https://127.0.0.1:{port}")
        assert "system's store" in refusal.value.hint

        def system_store(context):
            context.load_verify_locations(authority[0])

        monkeypatch.setattr(ssl.SSLContext, "set_default_verify_paths", system_store)
        assert ask(f"https://127.0.0.1:{port}") == 42

        environment(SSL_CERT_FILE="/no/such.pem")
        with pytest.raises(Unavailable, match=r"SSL_CERT_FILE names /no/such\.pem"):
            ask(f"https://127.0.0.1:{port}")


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize("opening", [OK + b"Filler: ", OK + b"\r\n"], ids=["headers", "body"])
def test_an_answer_that_trickles_is_given_up(environment, authority, scheme, opening):
    def trickle(connection):
        connection.recv(65536)
        connection.sendall(opening)
        for _ in range(1000):
            connection.sendall(b"1")
            time.sleep(0.02)

    environment(SSL_CERT_FILE=authority[0])
    with (
        listening(trickle, authority[1] if scheme == "https" else None) as port,
        pytest.raises(Unavailable, match="in time"),
    ):
        ask(f"{scheme}://127.0.0.1:{port}", timeout=0.3)


def test_a_silent_socks_proxy_is_given_up(environment):
    with listening(lambda connection: connection.recv(512, socket.MSG_WAITALL)) as proxy:
        environment(ALL_PROXY=f"socks5://127.0.0.1:{proxy}")

        with pytest.raises(Unavailable, match="in time"):
            ask("http://wind.test", timeout=0.2)


@pytest.mark.parametrize(("slowest", "arrives"), [(10**6, True), (10**10, False)])
def test_an_upload_has_time_by_its_size(monkeypatch, slowest, arrives):
    monkeypatch.setattr(transport, "SLOWEST_BYTES_A_SECOND", slowest)
    monkeypatch.setattr(client, "CONNECT_SECONDS", 0.2)
    size = 60_000_000

    def read_slowly(connection):
        left = size
        while left > 0 and (data := connection.recv(min(left, 1_000_000), socket.MSG_WAITALL)):
            left -= len(data)
            time.sleep(0.03)
        answer(connection)

    with listening(read_slowly) as port:
        sender = Client(f"http://127.0.0.1:{port}", "token", 1)
        try:
            said = sender.call(int, "PUT", "/", content=bytes(size))
        except Unavailable as error:
            said = str(error).rpartition(": ")[2]

    assert said == (42 if arrives else "it did not answer in time")


def test_an_endless_answer_is_given_up(monkeypatch):
    monkeypatch.setattr(client, "MAX_JSON_BYTES", 100_000)

    def flood(connection):
        connection.sendall(OK + b"\r\n")
        while True:
            connection.sendall(b"1" * 65536)

    with listening(flood) as port, pytest.raises(Unavailable, match="as a wind server does"):
        ask(f"http://127.0.0.1:{port}")


def test_a_connection_is_kept_and_no_deadline_outlives_its_request():
    connections = []
    with listening(lambda one: (connections.append(one), answer(one))) as port:
        sender = Client(f"http://127.0.0.1:{port}", "token", 10)

        assert [sender.call(int, "GET", "/") for _ in range(3)] == [42] * 3

    watchers = [thread for thread in threading.enumerate() if "_watch" in thread.name]
    assert (len(connections), watchers) == (1, [])
