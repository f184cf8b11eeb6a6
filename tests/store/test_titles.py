"""A trace's title comes from its own files, and only an import's session takes it over."""

import json
import random

import pytest
from msgspec.structs import replace

from tests.support import bundles
from wind.model import records
from wind.store import backlog, projects, titles
from wind.store.lifecycle import deleting, retention


def imported():
    name = records.import_session("url", None, "claude-code", "c")
    return replace(bundles.session(title="main"), id=name)


def put(team, caller, session, *names):
    rows = [{"type": "custom-title", "customTitle": one, "sessionId": "c"} for one in names]
    lines = [bundles.transcript("Have\na look"), *(json.dumps(x).encode() + b"\n" for x in rows)]
    team.put(caller, bundles.make(session, revision=len(lines), files={"c.jsonl": lines})[1])


def shown(team, caller):
    return [(one.title, one.session.title) for one in team.traces(caller)]


@pytest.mark.engines
def test_an_imports_session_follows_its_trace(team, admin):
    put(team, admin, imported())
    assert shown(team, admin) == [("Have a look", "Have a look")]

    put(team, admin, imported(), "Refund\0\n<b>rounding")
    assert shown(team, admin) == [("Refund\\x00 <b>rounding",) * 2]


def test_a_persons_title_stays(team, admin):
    put(team, admin, session := bundles.session(title="Refunds"), "Refunds", "Rounding")
    assert shown(team, admin) == [("Rounding", "Refunds")]

    put(team, admin, session, "Refunds", "Rounding", "Refunds")
    team.note(admin, session, "Keeps the session")
    deleting.forget(team.store, admin, "c")
    assert team.place.sql("SELECT title FROM sessions") == [("Refunds",)]


def test_what_was_imported_as_main_is_titled_when_read_again(team, admin):
    put(team, admin, imported(), "Refunds")
    team.place.sql("UPDATE traces SET name = '', reader_version = 0")
    team.place.sql("UPDATE sessions SET title = 'main'")

    list(backlog.drain(team.store))

    assert shown(team, admin) == [("Refunds", "Refunds")]


@pytest.mark.parametrize("way", ["forgetting", "retention"])
def test_a_title_goes_with_its_content(team, admin, way):
    put(team, admin, imported(), "Refunds")
    team.deliver(admin, imported(), "Joined later", "other")

    if way == "forgetting":
        deleting.forget(team.store, admin, "c")
    else:
        projects.set_retention(team.store, admin, bundles.PROJECT, 0)
        retention.enforce(team.store)

    assert "Refunds" not in str(shown(team, admin))


def test_any_text_makes_a_short_plain_line():
    dice, pieces = random.Random(14), ["word", " ", "\n", "\x1b[2J", "\u202e", "\ud83d", "请", "\0"]
    for _ in range(300):
        title = titles.tidy("".join(dice.choices(pieces, k=dice.randint(0, 200))))
        assert len(title) <= titles.LENGTH and title.isprintable()
