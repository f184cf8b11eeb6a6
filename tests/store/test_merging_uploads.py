"""A store merges each upload with what it holds."""

import hashlib
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import bundles, captures
from tests.support.captures import capture, contents, files_of, numbered, opened
from wind.model import messages
from wind.store import contents as stored
from wind.store import locks, loose_blobs, projects
from wind.util import files
from wind.util.errors import Refused, TooLarge

SESSION = bundles.session()


def upload(numbers, agent="claude", **options):
    return capture(SESSION, agent, files_of(agent, numbered(*numbers)), **options)


def output_tokens(team, caller):
    return sum(row.tokens.output for row in team.usage(caller))


@pytest.mark.engines
def test_two_machines_with_the_same_revisions_both_land(team, admin):
    sent = [upload([1, 2]), upload([3]), upload([3, 4], revision=2), upload([1, 2, 5], revision=2)]

    receipts = [team.put(admin, data) for data in sent]
    stored = team.place.bundles()
    again = [team.put(admin, data).revision for data in sent]

    assert [x.sha256 for x in receipts] == [hashlib.sha256(x).hexdigest() for x in sent]
    assert ([x.revision for x in receipts], again) == ([1, 2, 3, 4], [4] * 4)
    assert team.place.bundles() == stored
    [bundle] = map(opened, stored.values())
    whole = opened(upload([1, 2, 3, 4, 5], revision=4))
    assert team.traces(admin)[0].document == bundle.document == whole.document
    assert [hit.turn for hit in team.search(admin, '"Prompt 4"')] == [4]
    assert output_tokens(team, admin) == 3 * (1 + 2 + 3 + 4 + 5)


def test_an_upload_that_extends_the_trace_is_stored_as_it_is(team, admin):
    team.put(admin, upload([1]))

    team.put(admin, longer := upload([1, 2], revision=2))

    assert list(team.place.bundles().values()) == [longer]


@pytest.mark.parametrize("agent", captures.WRITERS)
def test_a_project_without_content_counts_each_turn_once(team, admin, agent):
    projects.set_retention(team.store, admin, bundles.PROJECT, 0)
    sent = [upload(some, agent) for some in ([1, 2], [3], [3, 4], [1, 2, 5], [1])] * 2
    random.Random(agent).shuffle(sent)

    for data in sent:
        team.put(admin, data)

    whole = opened(upload([1, 2, 3, 4, 5], agent)).document["metadata"]
    found = team.traces(admin)[0].document["metadata"]
    assert found == whole
    assert output_tokens(team, admin) == 15 * (3 if agent == "claude" else 1)
    assert team.place.bundles() == {}


@pytest.mark.parametrize("damage", [lambda x: b"", lambda x: x[:80] + bytes(9) + x[89:]])
def test_a_damaged_stored_bundle_does_not_block_the_next(team, admin, damage):
    trace_id = team.put(admin, upload([1])).id
    [path] = team.place.folder.glob("blobs/*/*/*.zip")
    path.write_bytes(damage(path.read_bytes()))

    assert team.put(admin, upload([1, 2])).revision == 2

    with stored.open_bundle(team.store, admin, trace_id) as source:
        assert contents(opened(source.read())) == files_of("claude", numbered(1, 2))


def test_too_many_lines_are_refused_but_not_in_a_tools_output(team, admin):
    blank = [b"\n" * (files.MAX_LINES + 1)]

    with pytest.raises(TooLarge, match="5,000,000"):
        team.put(admin, bundles.make(SESSION, files={"c.jsonl": blank})[1])

    assert (
        team.put(admin, bundles.make(SESSION, files={"c/tool-results/a": blank})[1]).revision == 1
    )


@pytest.mark.engines
def test_the_wait_for_a_busy_conversation_ends_and_holds_up_no_other(team, admin, monkeypatch):
    monkeypatch.setattr(locks, "TIMEOUT_SECONDS", 0.05)

    with ThreadPoolExecutor(1) as pool, loose_blobs.changing(team.store, messages.hashed("c")):
        with pytest.raises(Refused, match="busy"):
            pool.submit(team.put, admin, upload([1])).result()
        pool.submit(team.deliver, admin, SESSION, "other").result()

    assert (team.put(admin, upload([1])).revision, len(team.traces(admin))) == (1, 2)
