"""Usage from the running totals, against a plain sum of the responses."""

import json
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial

import pytest

from tests.support import bundles
from wind.model.messages import DAY, Filters, UsageQuery
from wind.model.records import Billing, Harness, Identity, Provenance, rfc3339
from wind.reports import usage as report
from wind.store import projects, sessions, usage, usage_totals
from wind.store.lifecycle import deleting, retention
from wind.store.schema import responses
from wind.util.errors import WindError

pytestmark = pytest.mark.engines

COUNTS = ("input", "output", "cache_write", "cache_read")
ZONES = (
    "UTC0",
    "IST-5:30",
    "NPT-5:45",
    "LINT-14",
    "EST5EDT,M3.2.0,M11.1.0",
    "LH-10:30LH-11,M10.1.0,M4.1.0",
)
CLOCKS_CHANGE = int(datetime(2026, 3, 8, tzinfo=UTC).timestamp())
PLAIN = """SELECT key, time, model, by_subagent, input, output, cache_write, cache_read,
    traces.owner_id, sessions.owner_id, sessions.organization_id, visibility, sessions.uid,
    outcome, projects.name, email, connection
    FROM responses JOIN traces ON traces.id = trace_id JOIN sessions ON sessions.id = session_id
    JOIN projects ON projects.id = project_id JOIN users ON users.id = traces.owner_id
    ORDER BY trace_id"""
NAMES = ("key", "time", "model", "by_subagent", *COUNTS, "owner", "session_owner", "organization")
NAMES += ("visibility", "session", "outcome", "repository", "person", "connection")


@pytest.fixture
def zone(monkeypatch):
    def move_to(name):
        monkeypatch.setenv("TZ", name)
        time.tzset()

    yield move_to
    monkeypatch.undo()
    time.tzset()


def written(seconds):
    return rfc3339(datetime.fromtimestamp(seconds, UTC))


def some_time(dice):
    reach = dice.choice([3600, 2 * DAY, 70 * DAY])
    seconds = CLOCKS_CHANGE + dice.randrange(-reach, reach)
    return seconds - seconds % dice.choice([1, 1, 900, DAY])


def answer(dice, number):
    fields = ("input_tokens", "output_tokens", "cache_read_input_tokens")
    used = {name: dice.randrange(1000) for name in fields if dice.random() < 0.8}
    message = {"id": f"m{number}", "model": dice.choice(["opus", "haiku"]), "usage": used}
    line = {"type": "assistant", "uuid": f"u{number}", "message": message}
    return json.dumps(line | {"timestamp": written(some_time(dice))}).encode() + b"\n"


def plain_sum(rows, caller, by, filters, since, until):
    sums, seen = Counter(), set()
    for row in rows:
        is_own = caller.id in (row["owner"], row["session_owner"]) and not caller.shared_only
        if (
            row["organization"] == caller.organization_id
            and (is_own or row["visibility"] == "organization")
            and (since or row["time"]) <= row["time"] < (until or 2**40)
            and all(row[name] == value for name, value in filters.items())
            and row["key"] not in seen
        ):
            seen.add(row["key"])
            row = row | {"day": f"{datetime.fromtimestamp(row['time']):%F}"}
            group = tuple(row["connection" if name == "billing" else name] for name in by)
            sums[group, "responses"] += 1
            sums[group, "unknown"] += row["input"] is None and row["output"] is None
            for name in COUNTS:
                if row[name] is not None:
                    sums[group, name] += row[name]
                    if row["by_subagent"]:
                        sums[group, f"subagents' {name}"] += row[name]
    return dict(sums)


def from_totals(store, caller, by, filters, since, until):
    filters = Filters(**filters, since=since and written(since), until=until and written(until))
    sums = {}
    for one in report.measure(partial(usage.add_up, store, caller), by, filters)[1]:
        group = tuple(one.keys["connection" if name == "billing" else name] for name in by)
        sums |= {(group, "responses"): one.responses, (group, "unknown"): one.unknown}
        for start, tokens in (("", one.tokens), ("subagents' ", one.subagents)):
            sums |= {(group, start + x): n for x in COUNTS if (n := getattr(tokens, x)) is not None}
    return sums


def compare(team, dice, callers, zone):
    rows = [dict(zip(NAMES, row, strict=True)) for row in team.place.sql(PLAIN)]
    for _ in range(3):
        zone(dice.choice(ZONES))
        dimensions = [
            "model",
            "person",
            "repository",
            "session",
            "billing",
            "outcome",
            "day",
            "day",
        ]
        by = list(dict.fromkeys(dice.sample(dimensions, dice.randrange(3))))
        like = dice.choice(rows) if rows else {}
        filters = {
            x: like[x]
            for x in ("person", "repository", "model", "outcome")
            if like and dice.random() < 0.2
        }
        asked = (
            dice.choice(callers),
            by,
            filters,
            *(dice.choice([None, some_time(dice)]) for _ in "su"),
        )
        assert from_totals(team.store, *asked) == plain_sum(rows, *asked), asked


@pytest.mark.parametrize("seed", range(2))
def test_the_totals_equal_the_plain_sum_whatever_happens(team, admin, zone, seed, monkeypatch):
    monkeypatch.setattr(usage_totals, "CHANGES_AT_ONCE", 7)
    dice, store = random.Random(seed), team.store
    people = [admin, team.member("bob"), team.member("eve"), team.member("max", "other")]
    callers = [*people, sessions.as_agent_of(store, admin, "none", "organization")]
    known = [
        bundles.session(x, project=f"x.com/{y}") for x in ("organization", "private") for y in "aab"
    ]
    answers, names = [answer(dice, n) for n in range(60)], [f"c{n}" for n in range(25)]
    made = {}

    def deliver():  # Conversations that draw the same answers are forks of each other.
        name = dice.choice(names)
        who, session = made.setdefault(name, (dice.choice(people), dice.choice(known)))
        billing = Billing(dice.choice(["subscription", "unknown"]))
        identity = Identity(email=dice.choice(["a@x.com", "b@x.com"]))
        said = Provenance(1, Harness("claude-code"), billing=billing, identity=identity)
        files = {"c.jsonl": [bundles.transcript("Go"), *dice.sample(answers, 8)]}
        fields = {"files": files, "provenance": said, "ended_at": written(some_time(dice))}
        team.put(who, bundles.make(session, conversation=name, **fields)[1])

    def share():
        visibility = dice.choice(["private", "organization"])
        who, session = dice.choice(list(made.values()))
        sessions.set_visibility(store, who, session.id, visibility)

    def forget():
        name = dice.choice(list(made))
        deleting.forget(store, made[name][0], name)

    def retain():
        project, days = f"x.com/{dice.choice('ab')}", (int(time.time()) - CLOCKS_CHANGE) // DAY
        projects.set_retention(store, admin, project, dice.choice([0, days]))
        retention.enforce(store)
        projects.set_retention(store, admin, project, None)

    def change_rows():
        change = dice.choice(["time = time + 1000", "output = NULL", "by_subagent = TRUE"])
        team.place.sql(
            f"UPDATE responses SET {change} WHERE (key + trace_id) % 9 = {dice.randrange(9)}"
        )

    def set_outcome():
        team.place.sql(f"UPDATE sessions SET outcome = 'merged' WHERE id = {dice.randrange(8)}")

    steps = [deliver] * 7 + [share] * 3 + [forget, retain, change_rows, set_outcome]
    for step in [deliver] * 5 + dice.sample(steps * 2, len(steps) * 2):
        try:
            step()
        except WindError:  # It is someone else's, or is gone.
            continue
        compare(team, dice, callers, zone)

    assert team.place.sql("SELECT count(*) FROM usage_totals") > [(20,)]
    with store.writing("test"):
        store.run(responses.delete())
    for table in ("usage_totals", "contested_responses", "usage_changes"):
        assert team.place.sql(f"SELECT * FROM {table}") == []


def test_forks_in_like_sessions_are_all_in_the_totals(team, admin):
    files = {"c.jsonl": [answer(random.Random(1), 1)]}
    for name in "abc":
        team.put(admin, bundles.make(bundles.session(), conversation=name, files=files)[1])

    assert [row.responses for row in team.usage(admin)] == [1]
    assert team.place.sql("SELECT * FROM contested_responses") == []


def test_without_offsets_a_day_comes_as_quarter_hours(team, admin):
    lines = [answer(random.Random(n), n) for n in range(30)]
    team.put(admin, bundles.make(bundles.session(), files={"c.jsonl": lines})[1])

    rows = usage.add_up(team.store, admin, UsageQuery(["day"]))

    quarters = Counter(seconds // 900 for [seconds] in team.place.sql("SELECT time FROM responses"))
    assert {row.keys["day"]: row.responses for row in rows} == quarters


@pytest.mark.engines("postgres")
def test_a_response_that_is_being_stored_goes_private_with_its_session(team, admin):
    store, bob, session = team.store, team.member("bob"), bundles.session()
    team.deliver(admin, session, "Go")
    [row] = store.rows(responses.select())
    stored, hidden = threading.Event(), threading.Event()

    def add_slowly():
        with store.engine.transaction("another conversation"):
            store.run(responses.insert(**row | {"key": 1, "time": 1}))
            usage_totals.catch_up(store.engine)
            stored.set()
            assert hidden.wait(120)

    with ThreadPoolExecutor() as pool:
        adding = pool.submit(add_slowly)
        assert stored.wait(120)
        sessions.set_visibility(store, admin, session.id, "private")
        hidden.set()
        adding.result()

    assert (team.input_tokens(bob), team.input_tokens(admin)) == (0, 14)
