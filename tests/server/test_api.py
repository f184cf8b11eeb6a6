import itertools
import random
import socket

import pytest

from tests.support import bundles
from tests.support.bundles import make, put
from tests.support.server import Front
from wind.model.messages import hashed
from wind.stream.http import HttpStream

pytestmark = pytest.mark.engines


@pytest.fixture
def client(server):
    return server.client(server.token("ada@example.com"))


def listed(client):
    return [
        (x["document"]["id"], x["document"]["revision"]) for x in client.get("/v1/traces").json()
    ]


def test_nobody_replaces_or_forgets_anothers_trace(server, client):
    trace_id, data = make(session := bundles.session())
    put(client, trace_id, data)
    bob = server.client(server.token("bob@example.com"))

    assert put(bob, *make(session, revision=2)).status_code == 409
    assert bob.delete(f"/v1/traces/{trace_id}").status_code == 403
    assert bob.get(f"/v1/traces/{trace_id}/bundle").content == data


def test_a_stream_tells_which_of_ones_own_conversations_were_forgotten(server):
    token = server.token("ada@example.com")
    for conversation in ("kept", "gone"):
        put(server.client(token), *make(bundles.session(), conversation=conversation))
    asked = [hashed(str(name)) for name in (*range(1000), "kept", "gone")]

    with Front(server) as front:
        ada, bob = (HttpStream(front.url, x) for x in (token, server.token("bob@example.com")))
        ada.forget("gone")

        assert (ada.held(asked), ada.forgotten()) == (set(asked[-2:]), {hashed("gone")})
        assert bob.forgotten() == set()
        unknown = server.client(token).get("/v1/no-such-route")
        front.answer = lambda method, path: (unknown.status_code, unknown.content)
        assert ada.forgotten() == set()  # As from an older server.


def test_in_any_order_and_however_often_the_highest_revision_stays(client):
    session, order = bundles.session(), [1, 2, 3, 4] * 2
    random.Random(5).shuffle(order)

    receipts = [put(client, *make(session, revision=n)).json()["revision"] for n in order]

    assert receipts == list(itertools.accumulate(order, max))
    assert [revision for _, revision in listed(client)] == [4]
    assert put(client, *make(session, revision=4, files={"x": [b"other"]})).json()["revision"] == 5


def test_a_trace_that_cannot_be_parsed_is_still_stored(client):
    trace_id, data = make(bundles.session(), harness="future", files={"x.bin": [b"\xff\0"]})

    assert put(client, trace_id, data).status_code == 200
    assert client.get(f"/v1/traces/{trace_id}/bundle").content == data


def test_bad_uploads_are_refused_and_leave_nothing(server, client):
    session = bundles.session()
    trace_id, data = make(session)
    zeros = [bytes(10**7)] * 26
    rng = random.Random(1)

    assert put(client, trace_id, data, **{"Wind-Sha256": "0" * 64}).status_code == 409
    assert put(client, "0" * 32, data).status_code == 409
    for name in ("../x", "/x", "trace.json", "a\x1bb"):
        assert put(client, *make(session, files={name: [b"x"]})).status_code == 409
    for cut in rng.sample(range(len(data)), 20):
        assert put(client, trace_id, data[:cut]).status_code == 409
    assert put(client, *make(session, sizes={"c.jsonl": 5 * 10**9})).status_code == 413
    assert (
        put(client, *make(session, files={"x": [b"\n" * 10**7]}, sizes={"x": 9})).status_code == 413
    )
    assert put(client, *make(session, files={"x": zeros})).status_code == 413

    assert (listed(client), server.place.bundles()) == ([], {})
    assert list(server.place.folder.glob("incoming/*")) == []


def test_a_flipped_byte_never_crashes_the_server(client):
    trace_id, data = make(bundles.session())
    rng = random.Random(3)

    for place in rng.sample(range(len(data)), 100):
        damaged = bytearray(data)
        damaged[place] ^= 1 << rng.randrange(8)
        assert put(client, trace_id, bytes(damaged)).status_code in (200, 409, 413), place


def test_too_much_is_refused_before_the_body_is_sent(server):
    token = server.token("ada@example.com")
    head = f"PUT /v1/traces/x HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token}\r\n"
    head += "Content-Length: 1000000\r\nWind-Unpacked-Bytes: 4000000001\r\n\r\n"

    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
        connection.sendall(head.encode())

        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_a_store_from_a_newer_wind_is_left_alone(server):
    server.kill()
    server.place.sql("UPDATE schema_version SET version = 999")

    assert "newer wind" in server.host.fails("serve", "--port", "0")
