from datetime import UTC, datetime, timedelta

from tests.support import bundles
from tests.support.person import Person
from tests.support.scripted import Claude
from tests.support.server import Server


def test_tokens_are_listed_and_revoked_and_members_removed(ada, people, server):
    bob, beside = server.sign_in(people("bob")), server.host
    spare = server.client(server.token(server.sign_in(ada).email))

    listed = ada.json("auth", "tokens")
    assert [(one["owner"], one["current"]) for one in listed] == [
        (ada.email, x) for x in (True, False)
    ]
    assert ada.token not in ada.wind("auth", "tokens").stdout
    assert "no token" in bob.fails("auth", "revoke", listed[1]["id"])
    assert ada.token not in ada.fails("auth", "revoke", ada.token)
    ada.wind("auth", "revoke", listed[1]["id"])
    assert spare.get("/v1/me").status_code == 401

    assert "only token" in beside.wind("admin", "revoke", listed[0]["id"]).stderr
    beside.wind("admin", "remove-user", bob.email)

    assert ("401" in ada.fails("traces"), "401" in bob.fails("traces")) == (True, True)
    assert beside.json("admin", "tokens") == []
    assert [one["email"] for one in beside.json("admin", "users")] == [ada.email]


def test_an_owner_shares_a_session_and_takes_it_back_but_no_agent_can(ada, people, server):
    bob = server.sign_in(people("bob"))
    worktree = server.sign_in(ada).up("x", "--stream", server.url, "--private")
    Claude(ada, worktree).turn("A walrus").end().person.settle()

    assert Claude(ada, worktree).shell("share", check=False).returncode == 1
    assert bob.traces() == []
    ada.wind("share", cwd=worktree)
    assert len(bob.traces()) == 1
    assert "only its owner" in bob.fails("share", ada.session(worktree), "--private")
    ada.wind("share", ada.session(worktree), "--private")
    assert bob.traces() == []


def test_an_invitations_link_can_stand_for_the_servers_url(ada, server):
    admin = server.client(server.token("admin@example.com", "--admin"))
    code = admin.post("/v1/members", json={"email": ada.email}).json()["invitation"]

    ada.wind("auth", "login", f"{server.url}/join?invitation={code}")

    [login] = ada.json("auth", "status")
    assert (login["url"], login["account"], login["ok"]) == (server.url, ada.email, True)


def test_a_new_member_signs_in_with_their_invitation_once(ada, server):
    admin = server.client(server.token("boss@example.com", "--admin"))
    code = admin.post("/v1/members", json={"email": ada.email}).json()["invitation"]

    ada.wind("auth", "login", server.url, input=f"{server.url}/join?invitation={code}\n")

    assert [one["owner"] for one in ada.json("auth", "tokens")] == [ada.email]
    assert "was used" in ada.fails("auth", "login", server.url, input=code)
    assert ada.wind("scrub", input=code).stdout == "[REDACTED:wind-token]"


def test_a_retention_period_is_set_from_beside_the_store(server):
    client = server.client(server.token("ada@example.com"))
    long_ago = (datetime.now(UTC) - timedelta(100)).isoformat()
    old = bundles.make(bundles.session(), ended_at=long_ago)
    for upload in (old, bundles.make(bundles.session())):
        bundles.put(client, *upload).raise_for_status()
    command = ("admin", "project", "set", bundles.PROJECT, "--retain")

    for typed in ("0d", "90", "-1d", "3 months"):
        assert "such as 90d" in server.host.fails(*command, typed, status=2)
    assert "--yes" in server.host.fails(*command, "90d")
    assert len(client.get("/v1/traces").json()) == 2
    assert "Deleted 1 trace" in server.host.wind(*command, "90d", "--yes").stderr

    assert (len(client.get("/v1/traces").json()), bundles.put(client, *old).status_code) == (1, 410)


def test_over_http_retention_needs_a_known_name_and_a_yes(server):
    client = server.client(server.token("ada@example.com", "--admin"))
    bundles.put(client, *bundles.make(bundles.session())).raise_for_status()

    def status(name, days, **more):
        setting = {"name": name, "retain_days": days, **more}
        return client.put("/v1/projects", json=setting).status_code

    assert [status("later", 90), status(bundles.PROJECT, 0)] == [409, 409]
    assert client.get("/v1/projects").json() == [{"name": bundles.PROJECT, "retain_days": None}]
    assert [status(bundles.PROJECT, 90), status(bundles.PROJECT, 0, confirm=True)] == [200, 200]
    assert status("later", 90, new=True, confirm=True) == 200


def test_a_team_moves_to_postgres_and_its_tokens_go_on_working(ada, server, places, tmp_path):
    worktree = server.sign_in(ada).up("x", "--stream", server.url)
    first = Claude(ada, worktree).turn("A walrus").end()
    ada.wind("flush")
    before, file = ada.json("search", "walrus"), tmp_path / "wind.zip"

    server.host.wind("admin", "backup", file)
    server.kill()
    host = Person(tmp_path / "grown")
    grown = Server(host, places("postgres", host.wind_home / "store"))
    assert "not a whole backup" in host.fails("admin", "restore", host.home / ".gitconfig")
    moved_log = (server.host.wind_home / "revocations").rename(tmp_path / "log")
    said = host.fails("admin", "restore", file)
    assert "1 trace, even if forgotten" in said and "--yes" in said
    assert "Replayed 0" in host.wind("admin", "restore", file, "--log", moved_log).stderr
    grown.port = server.port

    with grown:
        assert ada.json("search", "walrus") == before
        Claude(ada, worktree, resume=first).turn("A seal").end()
        assert [x["metadata"]["provenance"]["session"]["turns"] for x in ada.flushed()] == [2]
