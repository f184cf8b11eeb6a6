"""A server as its operator meets it: limits, logs, health, stopping, crashes and replicas."""

import hashlib
import json
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import psutil
import pytest

from tests.bench.make_transcript import generate
from tests.support import bundles, services
from tests.support.bundles import make, put
from tests.support.person import BIN, ROOT, Person, wait_for
from tests.support.places import Place
from tests.support.server import Server
from wind.asgi import rate_limits
from wind.server import uploads


def hits(client, text):
    return client.post("/v1/search", json={"query": text, "limit": 9}).json()["hits"]


def half_sent(server, token, trace_id, data):
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=30)
    head = f"PUT /v1/traces/{trace_id} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token}\r\n"
    head += (
        f"Content-Length: {len(data)}\r\nWind-Sha256: {hashlib.sha256(data).hexdigest()}\r\n\r\n"
    )
    connection.sendall(head.encode() + data[: len(data) // 2])
    return connection


def drafts(server):
    return list(server.place.folder.glob("incoming/*"))


def test_the_first_start_says_how_to_sign_in(server):
    wait_for(lambda: len(server.log) >= 2)

    assert "wind admin add-user" in server.log[0]
    assert f"wind auth login {server.url}" in server.log[1]


def test_past_the_rate_one_member_is_told_when_to_come_back(server):
    server.kill()
    server.host.env["WIND_RATE_LIMIT"] = "30"
    server.start()
    ada, bob = (server.client(server.token(f"{name}@example.com")) for name in ("ada", "bob"))

    answers = [ada.get("/v1/me") for _ in range(45)]

    assert {answer.status_code for answer in answers[:30]} == {200}
    refusal = [answer for answer in answers if answer.status_code == 429][-1]
    assert bob.get("/v1/me").status_code == 200
    time.sleep(int(refusal.headers["Retry-After"]))
    assert ada.get("/v1/me").status_code == 200
    assert "WIND_RATE_LIMIT" in server.host.fails("serve", env={"WIND_RATE_LIMIT": "1k"})


def test_stalled_uploads_hold_up_nobody_else_and_leave_nothing(server):
    token, upload = server.token("ada@example.com"), make(bundles.session())

    with ExitStack() as stalled:
        for _ in range(rate_limits.UPLOADS_OF_A_MEMBER):
            stalled.enter_context(half_sent(server, token, *upload))
        wait_for(lambda: len(drafts(server)) == rate_limits.UPLOADS_OF_A_MEMBER)
        refusal = put(server.client(token), *upload)
        other = put(server.client(server.token("bob@example.com")), *make(bundles.session()))

    assert (refusal.status_code, refusal.headers["Retry-After"], other.status_code) == (
        429,
        "1",
        200,
    )
    wait_for(lambda: not drafts(server))
    assert put(server.client(token), *upload).status_code == 200


def test_too_large_a_request_is_refused_before_its_body(server):
    head = f"POST /v1/search HTTP/1.1\r\nHost: x\r\nContent-Length: {16_000_001}\r\n"
    head += f"Authorization: Bearer {server.token('ada@example.com')}\r\n\r\n"

    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
        connection.sendall(head.encode())

        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_stopping_finishes_what_is_under_way_and_the_log_holds_no_content(server):
    token, word = server.token("ada@example.com"), "qxylophonq"
    client, session = server.client(token), bundles.session(title=word, project=word)
    hits(client, word)
    for path in (f"/v1/traces/{word}", f"/v1/turns?id={word}", f"/{word}", f"/search?q={word}"):
        client.get(path)
    trace_id, data = make(session, files=bundles.exchange(word))

    with half_sent(server, token, trace_id, data) as connection:
        wait_for(lambda: drafts(server))
        server.process.terminate()
        wait_for(lambda: not psutil.Process(server.process.pid).net_connections()[1:])
        connection.sendall(data[len(data) // 2 :])
        assert connection.recv(100).startswith(b"HTTP/1.1 200")

    assert server.process.wait(120) == 0
    wait_for(lambda: "stopped" in str(server.log))
    logged = [json.loads(line) for line in server.log[2:]]
    assert (word in str(logged), token in str(logged)) == (False, False)
    expected = {"route": "/v1/traces/{id}", "status": 200, "member": "ada@example.com"}
    assert any(expected.items() <= entry.items() for entry in logged)
    assert len(hits(server.start().client(token), word)) == 1


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "c.jsonl"
    true = generate(uploads.SMALL_UNPACKED_BYTES / 10**6 + 1, 1, path)
    files = {"c.jsonl": [path.read_bytes(), bundles.transcript("qxylophonq")]}
    return make(bundles.session(), files=files), sum(x["output_tokens"] for x in true.values())


@pytest.mark.engines
def test_indexing_comes_after_the_receipt_and_resumes_after_a_crash(server, large):
    (trace_id, data), output_tokens = large
    token = server.token("ada@example.com")
    server.kill()
    server.start((BIN / "python", "-P", ROOT / "tests/support/stalling.py"))

    assert put(server.client(token), trace_id, data).status_code == 200
    wait_for(lambda: server.place.sql("SELECT 1 FROM passages LIMIT 1"))
    assert hits(server.client(token), "qxylophonq") == []
    with half_sent(server, token, trace_id, data):
        wait_for(lambda: any(path.stat().st_size for path in drafts(server)))
        server.kill()
    assert server.place.sql("SELECT indexed FROM traces") != [("done",)]

    client = server.start().client(token)

    wait_for(lambda: hits(client, "qxylophonq"))
    used = client.post("/v1/usage", json={"by": []}).json()
    assert (sum(row["tokens"]["output"] for row in used), drafts(server)) == (output_tokens, [])
    assert server.place.sql("SELECT count(*) FROM passages WHERE number = 1") == [(1,)]
    assert client.get(f"/v1/traces/{trace_id}/bundle").content == data


@pytest.mark.engines("postgres")
def test_replicas_share_everything_and_keep_nothing(server, tmp_path):
    token, (trace_id, data) = server.token("ada@example.com", "--admin"), make(bundles.session())
    with Server(Person(tmp_path / "replica"), server.place) as replica:
        one, other = server.client(token), replica.client(token)

        put(one, trace_id, data).raise_for_status()
        server.kill()

        assert other.get(f"/v1/traces/{trace_id}/bundle").content == data
        assert (len(hits(other, "hello")), put(other, trace_id, data).status_code) == (1, 200)
        assert [path for path in tmp_path.glob("*/.windstream/**/*") if path.is_file()] == []
        other.put("/v1/projects", json={"name": bundles.PROJECT, "retain_days": 0, "confirm": True})
        wait_for(lambda: not server.place.bundles())


@pytest.mark.engines("postgres")
def test_a_replica_that_is_set_up_wrongly_does_not_start_and_tells_no_secret(server):
    env, url = server.host.env, server.host.env["WIND_DATABASE_URL"]
    password = server.place.shared.postgres.password
    wrong = [
        ("WIND_BLOB_URL", "", "does not hold the traces"),
        ("WIND_BLOB_URL", env["WIND_BLOB_URL"] + "-other", "does not hold the traces"),
        ("WIND_BLOB_URL", f"s3://me:{password}@bucket", "not an S3 URL"),
        ("AWS_SECRET_ACCESS_KEY", password, "403"),
        ("WIND_DATABASE_URL", "", "does not hold the traces"),
        ("WIND_DATABASE_URL", f"mysql://wind:{password}@127.0.0.1/wind", "not a PostgreSQL URL"),
        ("WIND_DATABASE_URL", url.replace("@", "%zz@"), "not valid"),
        ("WIND_DATABASE_URL", url.replace("@", "x@"), "authentication failed"),
    ]

    for name, value, named in wrong:
        said = server.host.fails("serve", "--port", "0", env={name: value})
        assert (named in said, password in said) == (True, False), said


def test_a_server_outlasts_its_database_and_says_so_meanwhile(tmp_path, s3):
    host = Person(tmp_path / "server")
    with services.Postgres("fsync=off") as postgres:
        place = Place(host.wind_home / "store", services.Shared(postgres, s3))
        with Server(host, place) as server:
            client = server.client(server.token("ada@example.com"))
            put(client, *make(bundles.session())).raise_for_status()

            def statuses():
                upload = put(client, *make(bundles.session()))
                return client.get("/healthz").status_code, upload.status_code

            postgres.stop()
            assert statuses() == (503, 503)
            postgres.start()
            assert statuses() == (200, 200)


@pytest.mark.engines("postgres")
def test_a_bucket_that_hangs_fails_health_and_holds_up_no_search(server, s3):
    client = server.client(server.token("ada@example.com"))
    put(client, *make(bundles.session())).raise_for_status()

    s3.process.send_signal(signal.SIGSTOP)
    try:
        with ThreadPoolExecutor(50) as pool:
            probes = list(
                pool.map(lambda _: server.client().get("/healthz").status_code, range(50))
            )
        assert (set(probes), len(hits(client, "hello"))) == ({503}, 1)
    finally:
        s3.process.send_signal(signal.SIGCONT)

    wait_for(lambda: client.get("/healthz").status_code == 200)


def test_no_worker_outlives_a_killed_server(server):
    put(server.client(server.token("ada@example.com")), *make(bundles.session()))
    workers = psutil.Process(server.process.pid).children()

    server.process.kill()

    assert workers
    wait_for(lambda: not any(map(is_alive, workers)))


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
