"""What commands say of a trace while another process is sending it."""

import threading

import pytest

from tests.support.scripted import Claude
from tests.support.server import Front
from wind.capture import spool
from wind.capture.delivery import Sender
from wind.capture.importing import planning, taking
from wind.capture.importing.candidates import Destination
from wind.model.records import LOCAL


@pytest.fixture
def front(ada, server):
    with Front(server) as running:
        server.sign_in(ada, url=running.url)
        yield running


@pytest.mark.parametrize("started_by", ["a hook", "a command"])
def test_a_trace_that_is_being_sent_is_not_called_held_up(ada, front, started_by):
    arrived, may_answer = threading.Event(), threading.Event()

    def hold_uploads(method, path):
        if method == "PUT":
            arrived.set()
            may_answer.wait(120)

    earlier = Claude(ada, ada.repo).turn("Earlier").end()
    claude = Claude(ada, ada.up("first", "--stream", front.url)).turn("Hello")
    ada.settle()
    front.answer = hold_uploads
    try:
        if started_by == "a hook":
            claude.end()
        else:
            claude.kill()
            ada.wind("down", "first")
        assert arrived.wait(120)

        commands = [("up", "second", "--no-launch"), ("import", "--yes", earlier.id)]
        said = [ada.wind(*command).stderr for command in commands]
    finally:
        may_answer.set()

    assert ("spool" in "".join(said), "Imported 1" in said[1]) == (False, True)
    assert len(ada.traces("--stream", front.url)) == 1


def test_a_trace_that_nothing_is_sending_is_warned_of_and_fails_no_import(ada, front):
    front.answer = lambda method, path: (503, b"") if method == "PUT" else None
    Claude(ada, ada.up("first", "--stream", front.url)).turn("Hello").end()
    ada.settle()
    for problem in ada.wind_home.glob("spools/problems/*.json"):  # As if its worker was killed.
        problem.unlink()
    Claude(ada, ada.repo).turn("Earlier").end()

    assert "waiting to be sent" in ada.wind("up", "second", "--no-launch").stderr
    assert "waiting to be sent" in ada.wind("import", "--yes").stderr


def test_an_import_that_is_not_delivered_fails(ada, front):
    front.answer = lambda method, path: (503, b"") if method == "PUT" else None
    Claude(ada, ada.repo).turn("Earlier").end()

    assert "kept in the spool" in ada.fails("import", "--yes", "--stream", front.url)


def test_an_import_counts_what_a_worker_delivered_for_it(ada, monkeypatch):
    Claude(ada, ada.repo).turn("Earlier").end()
    monkeypatch.setenv("HOME", str(ada.home))
    deliver = Sender.deliver

    def after_a_worker(sender, entry):
        ada.wind("worker")
        assert spool.entries() == []
        deliver(sender, entry)

    monkeypatch.setattr(Sender, "deliver", after_a_worker)
    plan = planning.make(Destination(LOCAL, "private"), here=None, since=None, ids=())

    assert [outcome.taken for _, outcome in taking.take(plan.wanted)] == [True]
    assert len(ada.traces()) == 1
