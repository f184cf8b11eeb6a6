import json
import os
import shutil
import socket
import ssl
import time
from email.utils import formatdate

import pytest
import trustme

from tests.support.captures import opened
from tests.support.scripted import Claude, shapeless
from tests.support.server import Front


@pytest.fixture
def front(server):
    with Front(server) as running:
        yield running


@pytest.fixture
def worktree(ada, server, front):
    return server.sign_in(ada, url=front.url).up("fix-login", "--stream", front.url)


def test_a_trace_outlives_a_server_that_is_down_and_its_own_transcript(ada, server):
    server.sign_in(ada).up("first", "--stream", server.url)
    server.kill()
    claude = Claude(ada, ada.up()).turn("Offline").end()
    assert "cannot reach" in ada.fails("flush")
    claude.path.unlink()

    server.start()
    Claude(ada, ada.up("later"))

    assert [trace["conversation"] for trace in ada.traces()] == [claude.id]
    assert ada.spooled() == []
    assert "systemMessage" not in Claude(ada, ada.up("later")).greeting


def test_a_server_that_never_answers_holds_up_neither_the_hook_nor_the_trace(ada, server):
    worktree = server.sign_in(ada).up("fix-login", "--stream", server.url)
    server.kill()
    with socket.create_server(("127.0.0.1", server.port)) as silent:
        Claude(ada, worktree).turn("Hello").end()
        silent.settimeout(60)
        with silent.accept()[0]:  # The hook has returned, and the worker is still waiting.
            assert len(list(ada.wind_home.glob("spools/traces/*"))) == 1
    ada.settle()

    server.start()

    assert len(ada.flushed()) == 1


def test_one_refused_entry_does_not_hold_up_the_others(ada, front, worktree):
    front.answer = lambda method, path: (503, b"")
    for _ in range(3):
        Claude(ada, worktree).turn("Hello").end()
    first = ada.spooled()[0]
    refused = first.name.partition(".")[0]
    front.answer = lambda method, path: (413, b"<html>") if refused in path else None

    said = ada.fails("flush")

    assert (refused in said, "413" in said) == (True, True)
    assert (ada.spooled(), len(ada.traces())) == ([first], 2)


@pytest.mark.parametrize(
    ("reply", "named"),
    [
        ((401, b""), "wind auth login"),
        ((429, b""), "busy"),
        ((200, b"<html>Sign in</html>"), "did not answer as a wind server"),
        ((200, b'{"id": "x", "revision": 1, "sha256": "y"}'), "other than what was sent"),
        ((410, b"<html>Gone</html>"), "did not answer as a wind server"),
        ((307, b"", {"Location": "/elsewhere"}), "did not answer as a wind server"),
    ],
)
def test_only_the_servers_own_receipt_empties_the_spool(ada, front, worktree, reply, named):
    front.answer = lambda method, path: reply

    Claude(ada, worktree).turn("Hello").end()

    assert len(ada.spooled()) == 1
    assert named in ada.wind("up", "fix-login", "--no-launch").stderr
    assert "wind flush" in json.loads(Claude(ada, worktree).greeting)["systemMessage"]
    assert named in ada.fails("flush")
    assert not any("elsewhere" in request[1] for request in front.requests)
    front.answer = lambda method, path: None
    assert len(ada.flushed()) == 1


@pytest.mark.parametrize("spelling", [str, lambda wait: formatdate(time.time() + wait + 1)])
def test_a_short_retry_after_is_waited_out(ada, front, worktree, spelling):
    times = []

    def busy_at_first(method, path):
        times.append(time.monotonic())
        return None if times[1:] else (429, b"", {"Retry-After": spelling(1)})

    front.answer = busy_at_first

    Claude(ada, worktree).turn("Hello").end()

    assert (ada.spooled(), times[1] - times[0] >= 1) == ([], True)
    assert front.uploads()[0][3] == front.uploads()[1][3]


def test_a_long_retry_after_keeps_every_later_process_away_and_loses_nothing(ada, front, worktree):
    front.answer = lambda method, path: (429, b"", {"Retry-After": "600"})
    Claude(ada, worktree).turn("Hello").end().person.settle()
    front.answer = lambda method, path: None

    assert "asked for a pause" in ada.fails("flush")

    assert (len(front.uploads()), len(ada.spooled())) == (1, 1)
    os.utime(*ada.wind_home.glob("cache/pauses/*"))
    assert len(ada.flushed()) == 1


def test_a_later_revision_replaces_the_one_that_waits(ada, front, worktree):
    front.answer = lambda method, path: (503, b"")
    first = Claude(ada, worktree).turn("One").end()
    ada.settle()
    Claude(ada, worktree, resume=first).turn("Two").end()

    [waiting] = ada.spooled()
    assert opened(waiting.read_bytes()).trace.metadata.provenance.session.turns == 2


def test_a_capture_made_without_its_recording_is_not_taken_for_an_old_revision(ada, worktree):
    first = Claude(ada, worktree).turn("One").end()
    ada.settle()
    Claude(ada, worktree, resume=first).turn("Two").end().person.settle()
    shutil.rmtree(ada.wind_home / "sessions")

    Claude(ada, worktree, resume=first).turn("Three").end()

    assert ada.flushed()[0]["metadata"]["provenance"]["session"]["turns"] == 3


@pytest.mark.parametrize("stream", ["local", "server"])
def test_a_forgotten_conversation_cannot_come_back(ada, server, stream):
    store = ada if stream == "local" else server.host
    worktree = server.sign_in(ada).up("x", "--stream", "local" if store is ada else server.url)
    claude = Claude(ada, worktree).turn("FORGET ME").end()
    [trace] = ada.flushed()
    assert "--yes" in ada.fails("forget", trace["id"])

    ada.wind("forget", trace["id"], "--yes")
    Claude(ada, worktree, resume=claude).turn("More").end()

    assert f"Dropped trace {trace['id']}" in ada.wind("flush").stderr
    assert (ada.traces(), ada.spooled(), store.holders_of("FORGET ME")) == ([], [], [])


def test_plain_http_beyond_this_machine_needs_insisting_and_proxies_are_used(ada, server, front):
    url, env = "http://wind.invalid", {"HTTP_PROXY": front.url}
    token = server.token(ada.email)
    assert "--allow-http" in ada.fails("auth", "login", url, input=token, env=env)
    assert front.requests == []

    ada.wind("auth", "login", url, "--allow-http", input=token, env=env)
    Claude(ada, ada.up("fix-login", "--stream", url), env=env).turn("Hello").end()

    assert len(ada.traces(env=env)) == 1
    assert front.uploads()[0][1].startswith(f"{url}/v1/traces/")


def test_a_private_ca_is_trusted_only_when_named(ada, server):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(ada.home / "ca.pem")
    token = server.token(ada.email)

    with Front(server, tls=context) as front:
        assert "SSL_CERT_FILE" in ada.fails("auth", "login", front.url, input=token)
        ada.env["SSL_CERT_FILE"] = str(ada.home / "ca.pem")
        ada.wind("auth", "login", front.url, input=token)
        Claude(ada, ada.up("fix-login", "--stream", front.url)).turn("Hello").end()

        assert len(ada.traces()) == 1


def test_a_token_goes_only_to_its_own_server(ada, server, front):
    server.sign_in(ada)

    assert "not signed in" in ada.fails("traces", "--stream", front.url)
    assert "not signed in" in ada.fails("up", "x", "--no-launch", "--stream", front.url)
    assert front.requests == []


@pytest.mark.parametrize("failure", [None, 503])
def test_a_secret_known_later_leaves_the_lines_that_only_the_stream_has(
    ada, server, front, worktree, failure
):
    in_file, named = shapeless(), shapeless()
    first = Claude(ada, worktree).turn("One", f"Tried {in_file} and {named}").end()
    ada.settle()
    first.path.unlink()
    (worktree / ".env").write_text(f"WIDGET={in_file}\n")
    front.answer = lambda method, path: failure and path.endswith("/bundle") and (failure, b"")

    Claude(ada, worktree, resume=first).turn("Two", f"DB_PASSWORD={named}").end().person.settle()
    front.answer = lambda method, path: None

    text = ada.exported(ada.flushed()[0])
    assert [text.count(x) for x in ("Tried [", "DB_PASSWORD=[", in_file, named)] == [1, 1, 0, 0]
    assert "Tried [" in ada.json("search", "tried", cwd=worktree)["hits"][0]["snippet"]
