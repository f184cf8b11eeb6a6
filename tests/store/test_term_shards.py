"""SQLite's full-text index, with shards of a few passages each."""

import random

import pytest

from tests.support import bundles
from wind.store import backlog
from wind.store.lifecycle import deleting
from wind.store.search import fts5


@pytest.fixture(autouse=True)
def small_shards(monkeypatch):
    monkeypatch.setattr(fts5, "SHARD_LENGTH", 60)


def word(number):
    return f"q{number}ylophon{number}q"


def tables(team):
    return team.place.sql("SELECT count(*) FROM term_shards")[0][0]


def test_search_finds_what_is_held_and_the_disk_has_nothing_else(team, admin):
    dice, held, gone, session = random.Random(2), [], [], bundles.session()
    for number in range(40):
        team.deliver(admin, session, f"walrus {word(number)}", f"c{number}")
        held.append(number)
        if dice.random() < 0.4:  # Indexing it again moves it to the newest shard.
            team.place.sql(f"UPDATE traces SET indexed = '' WHERE id = {dice.choice(held) + 1}")
            assert not any(backlog.drain(team.store))
        if dice.random() < 0.4:
            gone.append(held.pop(dice.randrange(len(held))))
            deleting.forget(team.store, admin, f"c{gone[-1]}")
            assert team.place.holders_of(f"ylophon{gone[-1]}q") == []

    assert [x for x in range(40) if team.search(admin, word(x))] == held
    assert len(gone) > 10 and tables(team) > 5


def test_forgetting_leaves_other_shards_alone_and_emptied_ones_are_used_again(team, admin):
    for number in range(12):
        team.deliver(admin, bundles.session(), f"walrus {word(number)}", f"c{number}")
    count = tables(team)

    def contents():
        return [team.place.sql(f"SELECT * FROM passage_terms{x or ''}_data") for x in range(count)]

    before = contents()
    deleting.forget(team.store, admin, "c5")
    assert sum(x != y for x, y in zip(before, contents(), strict=True)) == 1

    for _ in range(3):
        team.place.sql("UPDATE traces SET indexed = ''")
        assert not any(backlog.drain(team.store))
    assert (len(team.search(admin, "walrus")), tables(team) <= count + 2) == (11, True)
