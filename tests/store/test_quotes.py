import json

import pytest

from tests.support import bundles
from tests.support.scripted import RECORDINGS
from wind.model.messages import Found
from wind.search import quoting
from wind.store.lifecycle import deleting, quotes
from wind.util.errors import Refused

pytestmark = pytest.mark.engines


def calling(tool, arguments, output=""):
    """The files of a conversation with one tool call."""
    call = {"type": "tool_use", "id": "t", "name": tool, "input": arguments}
    result = {"type": "tool_result", "tool_use_id": "t", "content": output}
    lines = [
        {"type": "assistant", "message": {"id": "m", "model": "opus", "content": [call]}},
        {"type": "user", "message": {"content": [result]}},
    ]
    return {
        "c.jsonl": [bundles.transcript("Look"), *(json.dumps(x).encode() + b"\n" for x in lines)]
    }


def quoted_by(team, caller, reference):
    named = {one.document["id"]: one.document["conversation"] for one in team.traces(caller)}
    return {named[one.id] for one in quotes.find(team.store, caller, reference)}


def test_forks_searches_and_readings_are_found_within_what_the_caller_sees(team, admin):
    bob, session = team.member("bob"), bundles.session()
    team.deliver(admin, session, "A walrus", "the-source")
    team.report(admin, session, "An okapi", "the-source")
    team.deliver(admin, session, "A seal", "unrelated")
    [hit], [reported], [other] = (team.search(admin, x) for x in ("walrus", "okapi", "seal"))
    uid, hits = hit.trace, quoting.hits(Found([hit]))

    def shell(command, output=""):
        return calling("Bash", {"command": command}, output)

    quoters = {
        "searched": calling("mcp__wind__search", {"query": "walrus"}, hits),
        "piped": shell("wind search walrus | tail -3", f"   {quoting.command_for(hit)}"),
        "found-its-record": shell("./recall", quoting.hits(Found([reported]))),
        "read": calling("mcp__wind__read_turn", {"trace": uid[:6], "turn": 1}),
        "shown": shell(f"cd /x && wind show --full --turn 1 '{uid[:4]}'"),
        "by-its-own-id": shell("/opt/bin/wind export the-source out"),
        "newest": shell("wind show", f"Trace      {uid}"),
        "pasted": bundles.exchange(f"See this: {hits}"),
    }
    others = {
        "found-another": shell("wind search seal", quoting.hits(Found([other]))),
        "same-digits": shell("git log", uid[:10]),
        "same-words": bundles.exchange("A walrus"),
    }
    for name, files in (quoters | others).items():
        team.put(bob, bundles.make(bundles.session(), conversation=name, files=files)[1])
    team.deliver(admin, session, "Go on", "fork", inherits=["the-source"])
    team.put(
        bob, bundles.make(session, conversation="large", files=quoters["read"])[1], index_up_to=0
    )
    private = bundles.session("private")
    team.put(bob, bundles.make(private, conversation="private", files=quoters["read"])[1])

    expected = {*quoters, "fork", "large"}
    assert quoted_by(team, admin, uid) == quoted_by(team, admin, reported.record) == expected
    assert quoted_by(team, bob, uid) == expected | {"private"}
    deleting.forget(team.store, admin, "fork")
    assert quoted_by(team, admin, uid) == expected - {"fork"}


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize("kept", ["timestamp", "promptId"])
def test_a_fork_that_names_no_parent_is_found_by_the_turn_it_repeats(team, admin, kept):
    def deliver(name, mark, inherited=0):
        stamp = {"timestamp": f"2026-03-10T12:00:0{mark}.000Z", "promptId": f"turn-{mark}"}
        prompt = json.loads(bundles.transcript("Same words")) | {kept: stamp[kept]}
        files = {"c.jsonl": [json.dumps(prompt).encode() + b"\n", bundles.transcript(name)]}
        if inherited:
            files["c/wind-fork.json"] = [b'{"version": 1, "inherited_lines": 1}']
        team.put(admin, bundles.make(bundles.session(), conversation=name, files=files)[1])

    deliver("parent", 1)
    deliver("fork", 1, inherited=1)
    deliver("anothers-fork", 2, inherited=1)

    assert quoted_by(team, admin, "parent") == {"fork"}


@pytest.mark.engines("sqlite")
def test_a_codex_fork_is_found_by_its_header(team, admin):
    parent, _, fork = sorted((RECORDINGS / "codex/subagent-and-fork").glob("rollout-*"))
    for path in (parent, fork):
        made = {"conversation": path.stem[-36:], "files": {path.name: [path.read_bytes()]}}
        team.put(admin, bundles.make(bundles.session(), harness="codex", **made)[1])

    found = [quoted_by(team, admin, path.stem[-36:]) for path in (parent, fork)]

    assert found == [{fork.stem[-36:]}, set()]


def test_a_fork_that_repeats_a_forgotten_parent_stays_with_its_sender(team, admin):
    team.deliver(admin, session := bundles.session(), "parent")
    deleting.forget(team.store, admin, "parent")

    with pytest.raises(Refused, match="repeats"):
        team.deliver(admin, session, "fork", inherits=["parent"])
    team.deliver(admin, session, "fork")

    assert [one.opening for one in team.traces(admin)] == ["fork"]
