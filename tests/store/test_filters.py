import pytest

from tests.support import bundles
from wind.model.messages import Filters, UsageQuery
from wind.model.records import Harness, Identity, Provenance
from wind.store import browsing, usage
from wind.store.access import LOCAL_PERSON

pytestmark = pytest.mark.engines

API, GATEWAY, NESTED = (f"git.example.com/acme/{x}" for x in ("api", "api-gateway", "api/docs"))


def sessions_of(team, caller, **filters):
    asked = {"words": "", "visibility": "", "limit": 99, "offset": 0}
    return browsing.activity(team.store, caller, Filters(**filters), **asked)


def projects_found(team, caller, **filters):
    """The same by search, by usage and in the list of sessions."""
    rows = usage.add_up(team.store, caller, UsageQuery(["repository"], Filters(**filters)))
    found = {row.keys["repository"] for row in rows}
    assert {hit.repository for hit in team.search(caller, "pool", **filters)} == found
    assert {one.session.project for one in sessions_of(team, caller, **filters)} == found
    return found


def test_a_whole_repository_matches_only_itself(team, admin):
    for project in (API, GATEWAY, NESTED, "git.example.com/acme/web-ui"):
        team.deliver(admin, bundles.session(project=project), "pool")
    team.deliver(team.member("bob"), bundles.session("private", project="acme/web"), "pool")
    team.deliver(team.member("eve", "rival"), bundles.session(project="web"), "pool")
    remotes = (f"https://{API}.git", "git@git.example.com:acme/api.git", f"{API}/")

    for typed in (API, "acme/api", "api", " ACME/API ", "acme/api.git", *remotes):
        assert projects_found(team, admin, repository=typed) == {API}, typed
    assert projects_found(team, admin, repository="gate") == {GATEWAY}
    assert projects_found(team, admin, repository="ap") == {API, GATEWAY, NESTED}
    for typed in ("acme", "acme/", "git.example.com/acme"):
        assert len(projects_found(team, admin, repository=typed)) == 4, typed
    for typed in ("acme/web", "me/api", "%", "http://[", "_"):
        assert projects_found(team, admin, repository=typed) == set(), typed
    assert projects_found(team, admin, repository="web") == {"git.example.com/acme/web-ui"}


def test_a_whole_address_matches_only_itself(team, admin):
    def work(who, project, git_email):
        known = Provenance(1, Harness("claude-code"), identity=Identity("Some One", git_email))
        team.deliver(who, bundles.session(project=project), "pool", provenance=known)

    work(team.member("ann"), "a", "ann@home.example")
    work(team.member("joann"), "j", "ann@example.com")
    for project, email in (("a", "ann@laptop"), ("j", "joann@laptop"), ("k", "ann@laptop.example")):
        work(LOCAL_PERSON, project, email)

    for typed, expected in {
        "Ann@Example.com": {"a"},
        "ann@home.example": {"a"},
        "nn@example.com": set(),
        "ann@example": {"a", "j"},
        "ann": {"a", "j"},
        "@example.com": {"a", "j"},
        "some one": {"a", "j"},
    }.items():
        assert projects_found(team, admin, person=typed) == expected, typed
    assert projects_found(team, LOCAL_PERSON, person="ann@laptop") == {"a"}


def test_a_session_is_listed_on_every_day_that_it_ran(team, admin):
    ran = {"started_at": "2026-03-10T12:00:00Z", "ended_at": "2026-03-13T12:00:00Z"}
    team.deliver(admin, bundles.session(), "pool", **ran)

    def is_listed(day):
        return sessions_of(team, admin, since=f"2026-03-{day:02}", until=f"2026-03-{day + 1:02}")

    assert [day for day in range(8, 16) if is_listed(day)] == [10, 11, 12, 13]
