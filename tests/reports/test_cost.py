"""Rates: their file, the command that sets them, and the cost that reports then give."""

import csv
import io
import json
import random
from fractions import Fraction
from functools import partial

import pytest

from tests.support import bundles
from tests.support.scripted import MODEL, PER_RESPONSE, Claude
from tests.support.team import Team
from wind.model import rates as rate_files
from wind.model.messages import Filters
from wind.model.records import Billing, Harness, Provenance
from wind.reports import figures, usage
from wind.store import backlog, rates
from wind.store import usage as usage_store
from wind.store.access import LOCAL_PERSON
from wind.store.lifecycle import backup, restore
from wind.util.errors import Forbidden, Refused

RATES = """# Agreed in March.
currency = "usd"

[models."opus"]
input = 0.1
output = 0.7
cache_read = 0.000000003

[[models."opus".variants]]
from = 2026-03-10
input = 3
output = 5

[[models."opus".variants]]
speed = "fast"
input = 7
output = 11

[[models."opus".variants]]
service_tier = "batch"
from = 2026-03-20
input = 0.013
output = 0
"""


@pytest.fixture
def team(places, engine, tmp_path):
    return Team(places(engine, tmp_path / "home/store"))


def deliver(team, caller, answers, billing=None):
    """Each answer is a day of March, and what it used."""
    lines = [bundles.transcript("Go")]
    for day, used in answers:
        message = {"id": bundles.session().id, "model": used.pop("model", "opus"), "usage": used}
        line = {"type": "assistant", "message": message, "timestamp": f"2026-03-{day:02}T00:00:00Z"}
        lines.append(json.dumps(line).encode() + b"\n")
    known = Provenance(1, Harness("claude-code"), billing=billing)
    team.put(caller, bundles.make(bundles.session(), files={"c.jsonl": lines}, provenance=known)[1])


def measured(team, caller, *by):
    return usage.measure(partial(usage_store.add_up, team.store, caller), by, Filters())


@pytest.mark.engines
def test_cost_is_exact_by_date_tier_and_speed(team):
    dice, ada, answers, true = random.Random(4), team.member("ada", admin=True), [], Fraction()
    for _ in range(200):
        day, counts = dice.randint(1, 31), [dice.randrange(2**31) for _ in "io"]
        chosen, prices = dice.choice(
            [
                ({"service_tier": "standard"}, ("0.1", "0.7") if day < 10 else (3, 5)),
                ({"speed": "fast"}, (7, 11)),
                ({"service_tier": "batch"}, (0, 0) if day < 20 else ("0.013", 0)),
            ]
        )
        answers.append((day, {"input_tokens": counts[0], "output_tokens": counts[1], **chosen}))
        true += sum(Fraction(x) * n for x, n in zip(prices, counts, strict=True)) / 10**6
    deliver(team, ada, [*answers, (9, {"input_tokens": 0, "cache_read_input_tokens": 1})])
    rates.replace(team.store, ada, RATES)

    for by in ((), ("day",), ("session", "model"), ("person", "billing")):
        total = figures.cost_fields(measured(team, ada, *by)[0])
        assert Fraction(total["cost"]) == true + Fraction(3, 10**15)
        assert (total["currency"], total["models_without_rate"]) == ("USD", ["opus (batch)"])
    assert len(team.usage(ada, "model")) == 1


def test_what_has_no_rate_is_not_free_and_seats_stand_apart(team):
    ada, other = team.member("ada", admin=True), team.member("max", "other")
    million = {"input_tokens": 10**6}
    deliver(team, ada, [(11, million), (11, {"model": "new", **million}), (11, {"model": "mute"})])
    deliver(team, ada, [(11, {"cache_read_input_tokens": 5, **million})], Billing("subscription"))
    deliver(team, ada, [(11, dict(million))], Billing("subscription", api_key_present=True))
    deliver(team, other, [(11, dict(million))])
    rates.replace(team.store, ada, RATES)

    rows = {x.keys["model"]: figures.cost_fields(x) for x in measured(team, ada, "model")[1]}

    assert {name: (x["cost"], x["subscription_cost"]) for name, x in rows.items()} == {
        "opus": ("6", "3"),
        "new": (None, "0"),
        "mute": (None, "0"),
    }
    assert figures.cost_in_words(measured(team, ada)[0]) == (
        "6.00+ USD; 3.00+ USD worth on a subscription; no rate for new, opus (cache_read)"
    )
    assert measured(team, other)[0].cost is None
    with pytest.raises(Forbidden):
        rates.replace(team.store, other, RATES)


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ('"usd"', '"dollars"', 2, "three-letter"),
        ('currency = "usd"', "", 1, "three-letter"),
        ("currency", "curency", 2, "not a known key"),
        ('[models."opus"]', "[models.opus-4.1]", 4, "in quotes"),
        ("0.7", "0,7", 6, "not valid TOML"),
        ("0.7", '"0.7"', 6, "no sign or quotes"),
        ("0.7", "nan", 6, "must be a price"),
        ("0.7", "true", 6, "must be a price"),
        ("0.7", "1e400", 6, "must be a price"),
        ("0.7", "[\n1,\n]", 6, "must be a price"),
        ("0.7", "0.30000000000000004", 6, "decimals"),
        ("output = 5", "", 9, "lacks output"),
        ("2026-03-10", '"2026-03-10"', 10, "must be a date"),
        ("2026-03-10", "2026-02-30", 10, "not valid TOML"),
        ("input = 7", "input = -7", 16, "must be a price"),
        ('speed = "fast"', 'speed = "standard"', 14, "already has a rate"),
        ('speed = "fast"', "speed = 2", 15, "name in quotes"),
        ("output = 0\n", 'output = """\n', 23, "not valid TOML"),
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_bad_file_names_its_line(old, new, line, words, ending):
    with pytest.raises(Refused, match=f"^r.toml, line {line}: .*{words}"):
        rate_files.parse(RATES.replace(old, new, 1).replace("\n", ending), "r.toml")


def test_rates_survive_a_backup(team, places, tmp_path):
    ada, local = team.member("ada", admin=True), RATES.replace("usd", "chf")
    deliver(team, ada, [(11, {"input_tokens": 10**6, "speed": "fast"})])
    rates.replace(team.store, ada, RATES)
    rates.replace(team.store, LOCAL_PERSON, local)
    backup.write(team.store, tmp_path / "backup.zip")
    copy = Team(places("sqlite", tmp_path / "copy/store"))

    restore.load(copy.store, tmp_path / "backup.zip", with_local=True)

    assert not any(backlog.drain(copy.store))
    assert figures.cost_in_words(measured(copy, ada)[0]) == "7.00 USD"
    assert rates.text_of(copy.store, LOCAL_PERSON) == local


def test_usage_receipt_and_show_give_cost_once_rates_are_set(ada):
    worktree, file = ada.up(), ada.home / "rates.toml"
    Claude(ada, worktree, env={"ANTHROPIC_API_KEY": "made-up"}).turn("Go").end().person.settle()
    before, stored = ada.json("usage"), list(ada.wind_home.glob("store/blobs/*/*/*"))
    prices = "".join(f"{kind} = 12345\n" for kind in PER_RESPONSE)
    file.write_text(f'currency = "EUR"\n[models."{MODEL}"]\n{prices}', "utf-8-sig", newline="\r\n")
    true = Fraction(12345 * sum(PER_RESPONSE.values()), 10**6)

    assert "your local store" in ada.wind("admin", "rates", str(file)).stderr
    file.write_text(RATES.replace("0.7", "-1"))
    assert f"{file}, line 6" in ada.wind("admin", "rates", str(file), check=False).stderr

    for command in ("usage", "receipt", "show"):
        assert Fraction(ada.json(command, cwd=worktree)["cost"]) == true
        assert f"{float(true):.2f}" in ada.wind(command, cwd=worktree).stdout
    assert "| Cost (EUR) |" in ada.wind("receipt", "--markdown", cwd=worktree).stdout
    [row] = csv.DictReader(io.StringIO(ada.wind("usage", "--csv").stdout))
    assert (Fraction(row["cost"]), row["currency"]) == (true, "EUR")
    assert ("cost" in json.dumps(ada.traces()), "12345" in ada.wind("admin", "rates").stdout) == (
        False,
        True,
    )
    assert list(ada.wind_home.glob("store/blobs/*/*/*")) == stored
    ada.wind("admin", "rates", "--clear")
    assert (ada.json("usage"), "cost" in json.dumps(before)) == (before, False)


def test_a_seat_is_not_billed_because_the_settings_were_broken(ada):
    worktree, file = ada.up(), ada.home / "rates.toml"
    account = {"accountUuid": "account-1", "billingType": "stripe_subscription"}
    (ada.home / ".claude.json").write_text(json.dumps({"oauthAccount": account}))
    file.write_text(f'currency = "EUR"\n[models."{MODEL}"]\ninput = 10000\noutput = 0\n')
    ada.wind("admin", "rates", str(file))
    ada.configure("[notify")
    Claude(ada, worktree).turn("Go").end().person.settle()

    ada.configure("")
    ada.wind("flush")

    used = ada.json("usage")
    assert (used["cost"], used["subscription_cost"]) == ("0", "1")
