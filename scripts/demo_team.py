"""A made-up team's month of work, for screenshots."""

import hashlib
import random
from datetime import UTC, datetime, timedelta

from tests.web.talk import Talk, add_searching_turn, note, session

CWD = "/home/ada/payments"
PEOPLE = ("ada", "grace", "linus", "margaret", "ken")
PROJECTS = [f"git.example.com/acme/{name}" for name in ("payments", "storefront", "infra")]
MODELS = {"claude-opus-4-5": 5, "claude-sonnet-4-5": 4, "claude-haiku-4-5": 2}
RATES = """currency = "USD"

[models."claude-opus-4-5"]
input = 4
output = 20
cache_write = 5
cache_read = 0.4

[models."claude-sonnet-4-5"]
input = 2
output = 10
cache_write = 2.5
cache_read = 0.2
"""
SECRETS = {"DATABASE_URL": "password", "GH_TOKEN": "github-token", "STRIPE_KEY": "stripe-key"}
WORK = {
    "retry-webhooks": "Webhooks fail for good after one timeout. Retry them with backoff.",
    "cart-flicker": "The cart badge flickers on every route change. Find out why.",
    "postgres-18": "Plan the upgrade to PostgreSQL 18, with a way back.",
    "refund-rounding": "Partial refunds in yen are off by one. Write a failing test first.",
    "image-sizes": "Serve product images in the sizes that the grid uses.",
    "ci-cache": "CI takes 14 minutes. What would a dependency cache save?",
    "worker-pool": "The export workers log 'pool exhausted' at midnight. Is it the same leak?",
}

BEFORE = """def charge(order: Order) -> Receipt:
    conn = pool.acquire()
    reply = gateway.charge(order, timeout=5)
    receipt = save(conn, order, reply)
    pool.release(conn)
    return receipt"""
AFTER = """def charge(order: Order) -> Receipt:
    reply = gateway.charge(order, timeout=5)
    with pool.connection() as conn:  # Released on errors too.
        return save(conn, order, reply)"""
FINDING = """Fixed. `charge()` took a connection **before** it called the gateway, and a timeout \
skipped the release. Twenty timeouts emptied the pool.

| Under 200 requests a second | Before | After |
|---|--:|--:|
| Connections in use, peak | 20 | 6 |
| Failed checkouts | 412 | 0 |"""
TEST = """Added, and it fails without the fix:

```python
def test_a_timeout_releases_its_connection(pool, slow_gateway):
    with pytest.raises(Timeout):
        charge(Order(total=1200))
    assert pool.in_use == 0
```

- `refund()` had the same shape, so I changed it too.
- Nothing else calls `pool.acquire()` directly."""


def fill(server):
    """Ada's token, and the paths of the pages that need an id."""
    tokens = {
        name: server.token(f"{name}@example.com", "--org", "Acme", *["--admin"] * (name == "ada"))
        for name in PEOPLE
    }
    clients = {name: server.client(token) for name, token in tokens.items()}
    _a_month(clients)
    (server.host.home / "rates.toml").write_text(RATES)
    server.host.wind("admin", "rates", str(server.host.home / "rates.toml"))
    main = session("fix-pool-leak", PROJECTS[0], issue=482)
    trace = _pool_leak(clients["ada"], main)
    review = Talk("claude-sonnet-4-5", datetime.now(UTC) - timedelta(minutes=25))
    review.prompt("Review this branch. Can a connection still leak?").say("No path leaks now.")
    review.deliver(clients["grace"], main, branch="fix-pool-leak")
    note(clients["ada"], main, "Shipped. If it comes back, look at `pool.in_use` first.")
    add_searching_turn(
        clients["ken"],
        session("ci-cache", PROJECTS[2]),
        ["wheel cache key"],
        user_text="Why does the cache never hit?",
        status="interrupted",
    )
    turn = add_searching_turn(
        clients["linus"],
        session("export-workers", PROJECTS[0]),
        ["pool exhausted", "acquire without release"],
        model="claude-sonnet-4-5",
        steps=[
            {"type": "text", "text": "Someone may have met this. I will search the history."},
            {"type": "tool", "name": "mcp__wind__search", "ok": True, "duration_ms": 80},
            {"type": "tool", "name": "Edit", "ok": True, "duration_ms": 30},
        ],
        user_text="The export job dies with 'pool exhausted'. Has anyone seen this?",
        final_text="Ada met this in `charge()`: a timeout skipped the release. The export job "
        "has the same shape, so I moved it to `pool.connection()`.",
    )
    return tokens["ada"], {
        "transcript": f"/traces/{trace}",
        "match": f"/traces/{trace}?turn=1&q=PoolError",
        "forget": f"/traces/{trace}/forget",
        "session": f"/sessions/{main.id}",
        "conclusion": f"/searches/{turn}",
    }


def _a_month(clients):
    dice = random.Random(8)
    for number in range(70):
        began = datetime.now(UTC) - timedelta(hours=3 + number * 10 + dice.randrange(6))
        title, prompt = list(WORK.items())[number % len(WORK)]
        [model] = dice.choices(list(MODELS), list(MODELS.values()))
        talk = Talk(model, began, scale=dice.randint(9, 20) // (1 + 3 * (began.weekday() > 4)))
        for text in [prompt, *["Go on."] * dice.randint(3, 11)]:
            talk.prompt(text).say("Done, and the tests pass.")
        found = {}
        if number % 9 == 1:
            name, kind = dice.choice(list(SECRETS.items()))
            talk.prompt("Which settings does it use?").say(f"`{name}=[REDACTED:{kind}]`")
            found = _removed(name, kind)
        visibility = "private" if number % 10 == 0 else "organization"
        descriptor = session(title, PROJECTS[number % len(WORK) % len(PROJECTS)], visibility)
        client = clients[PEOPLE[number % len(PEOPLE)]]
        billing = {"connection": "unknown" if number % 5 else "subscription"}
        talk.deliver(client, descriptor, {**found, "billing": billing}, branch=title)


def _removed(name, kind):
    return {"redactions": {kind: 1}, "findings": [{"kind": kind, "name": name, "count": 1}]}


def _pool_leak(client, descriptor):
    helper = Talk("claude-sonnet-4-5").prompt("List every caller of `pool.acquire()`.")
    helper.call("Grep", {"pattern": r"pool\.acquire"}, "checkout.py:41\nrefunds.py:18")
    helper.say("Two: `charge()` and `refund()`.")
    talk = Talk("claude-opus-4-5", datetime.now(UTC) - timedelta(minutes=50), scale=4)
    talk.prompt("Checkout fails with 'pool exhausted' after a few minutes of load. Find the leak.")
    load = "DATABASE_URL=postgres://app:[REDACTED:password]@db/shop make load-test"
    talk.call("Bash", {"command": load}, "PoolError: pool exhausted (20 of 20 in use)", ok=False)
    talk.call("Agent", {"description": "Find who takes connections"}, "Two callers.")
    talk.subagent("Explore: callers of pool.acquire", helper)
    edit = {"file_path": f"{CWD}/payments/checkout.py", "old_string": BEFORE, "new_string": AFTER}
    talk.call("Edit", edit, "The file has been updated.").say(FINDING)
    talk.prompt("Add a regression test, and commit.")
    talk.think("A slow gateway is the simplest way to force the timeout.")
    talk.call("Bash", {"command": "pytest -q tests/test_checkout.py"}, "14 passed in 0.82s")
    talk.say(TEST)
    talk.prompt("Should the pool be larger as well?").say("No. At its peak it now uses 6 of 20.")
    subjects = {1: "Release the connection when the gateway times out", 2: "Test the timeout path"}
    commits = [
        {
            "sha": hashlib.sha1(subject.encode()).hexdigest(),
            "authored_at": talk.clock.isoformat(),
            "turn": turn,
            "subject": subject,
        }
        for turn, subject in subjects.items()
    ]
    provenance = {
        "identity": {"name": "Ada", "email": "ada@example.com"},
        **_removed("DATABASE_URL", "password"),
        "subagents": {"count": 1, "models": helper.used, "tools": helper.tools},
        "billing": {"connection": "subscription", "api_key_present": False},
        "environment": {"wind_version": "0.1.0", "os": "Debian", "arch": "x86_64"},
    }
    return talk.deliver(
        client, descriptor, provenance, branch="fix-pool-leak", cwd=CWD, commits=commits
    )
