"""Every route of the API, against everyone who must get nothing from it."""

import hashlib
import json

import msgspec
import pytest

from tests.support import bundles
from tests.support.person import Person
from tests.support.server import Server
from wind.model.messages import hashed
from wind.model.records import MadeCommit
from wind.server.api import ROUTES

SECRET, SHA = "qsecretq", "a" * 40
IDS = {"session_id": hashed("c"), "turn_id": hashed("turn")}
RECORD = {**IDS, "harness": "codex", "status": "completed", "steps": []}

# For each route: its body, and the status for another organization's admin, then for an admin of
# Ada's own. Both ask about Ada and her session; the second only ever about her private one.
TABLE = {
    "GET /v1/me": (None, 200, 200),
    "POST /v1/sign-in-codes": (None, 200, 200),
    "GET /v1/tokens": (None, 200, 200),
    "POST /v1/tokens": ({}, 200, 200),
    "DELETE /v1/tokens/{id}": (None, 404, 200),
    "GET /v1/members": (None, 200, 200),
    "POST /v1/members": ({"email": "ada@example.com"}, 200, 409),
    "PATCH /v1/members/{email}": ({"admin": False}, 404, 200),
    "DELETE /v1/members/{email}": (None, 404, 200),
    "GET /v1/projects": (None, 200, 200),
    "PUT /v1/projects": (
        {"name": "unused", "retain_days": 0, "new": True, "confirm": True},
        200,
        200,
    ),
    "GET /v1/sessions/{id}": (None, 404, 404),
    "PATCH /v1/sessions/{id}": ({"visibility": "organization"}, 404, 404),
    "POST /v1/notes": ("note", 404, 404),
    "POST /v1/outcomes": ("note", 404, 404),
    "POST /v1/conversations": ({"hashes": [hashed("c")]}, 200, 200),
    "GET /v1/forgotten": (None, 200, 200),
    "GET /v1/traces": (None, 200, 200),
    "PUT /v1/traces/{id}": ("bundle", 404, 404),
    "GET /v1/traces/{id}": (None, 404, 404),
    "DELETE /v1/traces/{id}": (None, 404, 404),
    "DELETE /v1/traces/{id}/chains/{chain}": (None, 200, 200),  # It does nothing, and says no more.
    "GET /v1/traces/{id}/bundle": (None, 404, 404),
    "GET /v1/traces/{id}/quoted-by": (None, 404, 404),
    "GET /v1/traces/{id}/turns/{number}": (None, 404, 404),
    "POST /v1/search": ({"query": SECRET, "limit": 9}, 200, 200),
    "POST /v1/turns": (RECORD, 404, 404),
    "GET /v1/turns": (None, 200, 200),
    "POST /v1/claims": (
        {"repositories": [SECRET], "commits": [SHA], "patches": [], "lines": []},
        200,
        200,
    ),
    "POST /v1/usage": ({"by": ["model", "repository", "session"]}, 200, 200),
    "GET /v1/index": (None, 200, 200),
}
NOT_FOR_AGENTS = [x for x in TABLE if "tokens" in x or "sign-in" in x or "PATCH" in x] + [
    "POST /v1/members",
    "DELETE /v1/members/{email}",
    "PUT /v1/projects",
]


class Target:
    """A session with a trace, a commit, a note and a turn record, all of which say SECRET."""

    def __init__(self, visibility):
        self.session = bundles.session(visibility, title=SECRET, project=SECRET)
        self.joined = msgspec.structs.replace(self.session, joined=True)
        self.trace, self.data = self.bundle(self.session, 1)

    def bundle(self, session, revision):
        commits = [MadeCommit(SHA, "2026-01-01T00:00:00Z", 1, SECRET)]
        files = bundles.exchange(SECRET, model=SECRET)
        files["c.jsonl"].append(json.dumps({"type": SECRET}).encode() + b"\n")  # Not understood.
        return bundles.make(session, revision=revision, files=files, commits=commits)

    def note(self, session):
        said = {"text": SECRET, "outcome": "merged"}  # Each route reads its own.
        return {"id": "n", "session": msgspec.to_builtins(session), "time": "", **said}

    def store(self, client):
        bundles.put(client, self.trace, self.data).raise_for_status()
        client.post("/v1/notes", json=self.note(self.session)).raise_for_status()
        call = IDS | {"turn_id": hashed("turn" if self.session.visibility == "private" else "t")}
        asked = {"query": SECRET, "limit": 1, "session": msgspec.to_builtins(self.session)}
        assert client.post("/v1/search", json=asked | {"call": call}).json()["recorded"]
        return self

    def ask(self, client, route, token_id="0" * 12, email="bob@example.com", **headers):
        method, path = route.split()
        named = {"tokens": token_id, "sessions": self.session.id}.get(
            path.split("/")[2], self.trace
        )
        body = TABLE[route][0]
        if body == "bundle":
            content = self.bundle(self.joined, 2)[1]
            headers["Wind-Sha256"] = hashlib.sha256(content).hexdigest()
        else:
            content = json.dumps(self.note(self.joined) if body == "note" else body)
        url = path.format(id=named, number=1, email=email, chain="chain")
        return client.request(method, url, content=content, headers=headers)


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def served(request, places, tmp_path_factory):
    host = Person(tmp_path_factory.mktemp("routes") / "server")
    with Server(host, places(request.param, host.wind_home / "store")) as server:
        server.ada = server.client(server.token("ada@example.com", "--admin"))
        server.private = Target("private").store(server.ada)
        yield server


def new_member(served, name, admin=False):
    added = served.ada.post("/v1/members", json={"email": f"{name}@example.com", "admin": admin})
    assert sorted(added.json()) == ["expires_at", "invitation"]
    client = served.client(served.client().post("/v1/join", json=added.json()).json()["token"])
    [client.token_id] = [one["id"] for one in client.get("/v1/tokens").json() if one["current"]]
    return client


def state(served):
    reads = ("GET /v1/traces", "GET /v1/turns", "GET /v1/sessions/{id}", "POST /v1/usage")
    return [served.private.ask(served.ada, route).json() for route in reads]


def test_the_table_has_every_route():
    assert sorted(TABLE) == sorted(f"{method} {path}" for method, path, _ in ROUTES)


def test_without_a_valid_token_every_route_refuses(served):
    revoked, removed = new_member(served, "revoked"), new_member(served, "removed")
    revoked.delete(f"/v1/tokens/{revoked.token_id}").raise_for_status()
    served.ada.delete("/v1/members/removed@example.com").raise_for_status()
    before = state(served)

    for client in (served.client(), served.client("wind_wrong"), revoked, removed):
        assert {x: served.private.ask(client, x).status_code for x in TABLE} == dict.fromkeys(
            TABLE, 401
        )
    assert state(served) == before


@pytest.mark.parametrize("who", ["another organization", "another member"])
def test_what_a_caller_may_not_read_does_not_exist(served, who):
    bystander = new_member(served, name := who.replace(" ", "-"))
    about = {"token_id": bystander.token_id, "email": f"{name}@example.com"}
    if who == "another organization":
        client, column = served.client(served.token("eve@example.com", "--admin", "--org", "b")), 1
        target = Target("organization").store(served.ada)
    else:
        client, column, target = new_member(served, "bob", admin=True), 2, served.private
    before, absent = state(served), Target(target.session.visibility)

    answers = {route: target.ask(client, route, **about) for route in TABLE}

    assert {x: answers[x].status_code for x in TABLE} == {x: TABLE[x][column] for x in TABLE}
    for route, answer in answers.items():
        assert SECRET not in answer.text and hashed("c") not in answer.text, route
        if answer.status_code == 404:
            text = answer.text.replace(target.trace, absent.trace)
            text = text.replace(target.session.id, absent.session.id)
            assert text == absent.ask(client, route, **about).text, route
    assert state(served) == before
    if who == "another organization":
        assert "ada@" not in answers["GET /v1/members"].text + answers["GET /v1/tokens"].text
        served.ada.patch(f"/v1/sessions/{target.session.id}", json={"visibility": "private"})


def test_the_same_requests_do_reach_the_session_for_its_owner(served):
    reads = [x for x in TABLE if x.startswith("GET /v1/tr") and not x.endswith(("bundle", "by"))]
    reads += ["GET /v1/sessions/{id}", "GET /v1/projects", "GET /v1/turns"]
    reads += ["POST /v1/search", "POST /v1/claims", "POST /v1/usage"]

    assert [x for x in reads if SECRET not in served.private.ask(served.ada, x).text] == []


def test_a_private_session_cannot_be_written_into_by_claiming_its_id(served):
    mallory, session = new_member(served, "mallory"), served.private.session
    before = state(served)

    upload = bundles.put(mallory, *bundles.make(session, conversation="intruder"))
    note = mallory.post("/v1/notes", json=served.private.note(session) | {"id": "other"})
    asked = {"query": "x", "limit": 1, "session": msgspec.to_builtins(session), "call": IDS}

    assert (upload.status_code, note.status_code) == (404, 404)
    assert (mallory.post("/v1/search", json=asked).json()["recorded"], state(served)) == (
        False,
        before,
    )


def test_an_agent_cannot_widen_what_it_or_anyone_may_read(served):
    header = {"Wind-Agent-Of": f"{served.private.session.id} private"}

    statuses = {served.private.ask(served.ada, x, **header).status_code for x in NOT_FOR_AGENTS}

    assert statuses == {403}
