import json
import platform
import re
import stat
from datetime import datetime
from unittest.mock import ANY

import msgspec
import pytest

import wind
from tests.support.person import ROOT
from tests.support.scripted import MODEL, Claude, fake_token
from wind.model import records


def provenance(trace):
    return trace["metadata"]["provenance"]


def test_a_trace_has_every_field(ada):
    ada.git("remote", "add", "origin", f"https://ada:{fake_token()}@git.example.com/team/app.git")
    ada.env["GIT_ALLOW_PROTOCOL"] = "file"  # So `wind up` finds it offline, and looks up no host.
    for number in range(55):
        ada.commit(f"Change {number}")
    worktree = ada.up()
    account = {
        "billingType": "stripe_subscription",
        "seatTier": "team_standard",
        "organizationName": "Example",
        "organizationUuid": "org-1",
        "accountUuid": "account-1",
        "emailAddress": "login@example.com",
    }
    login = {"oauthAccount": account | {"displayName": "UNREAD"}, "primaryApiKey": "UNREAD"}
    (ada.home / ".claude.json").write_text(json.dumps(login))
    env = {"ANTHROPIC_API_KEY": fake_token("sk-ant-"), "TERM_PROGRAM": "ghostty", "CI": "true"}

    claude = Claude(ada, worktree, env=env).prompt("Fix it").tool("ls", "README.md")
    head = ada.commit("Fix the login", cwd=worktree)
    claude.subagent("Look", "Found").answer("Fixed.").end()

    [trace] = ada.traces()
    metadata = trace["metadata"]
    log, found = metadata.pop("git_log"), metadata.pop("provenance")
    started, ended = (datetime.fromisoformat(metadata.pop(k)) for k in ("started_at", "ended_at"))
    assert trace == {
        "id": records.trace_id(ada.session(worktree), "claude-code", claude.id),
        "revision": ANY,  # 2 if its turn was captured before it ended.
        "session": ada.session(worktree),
        "conversation": claude.id,
        "metadata": {
            "model": MODEL,
            "repository": "git.example.com/team/app",
            "branch": "fix-login",
            "cwd": str(worktree),
            "base_commit": log[1]["sha"],
            "own_commits": {
                "current": [{"sha": head, "authored_at": ANY, "subject": "Fix the login"}]
            },
            "commits": [],
            "heads": {claude.prompt_id: head},
            "uncommitted": {"count": 0, "paths": []},
        },
    }
    assert (len(log), log[0]) == (50, {"sha": head, "author": "Ada", "subject": "Fix the login"})
    machine = found.pop("environment")
    assert machine.pop("os") and machine.pop("os_version", True)
    assert machine == {
        "wind_version": wind.__version__,
        "arch": platform.machine(),
        "terminal": "ghostty",
        "ci": True,
    }
    one = {"input": 100, "output": 10, "cache_write": 5, "cache_read": 1000, "responses": 1}
    assert found == {
        "version": 1,
        "harness": {"name": "claude-code", "version": "2.1.358"},
        "models": {MODEL: {**{key: 2 * value for key, value in one.items()}, "turns": 1}},
        "service_tiers": {"standard": 2},
        "speeds": {"standard": 2},
        "tools": {"Bash": 1},
        "mcp_servers": [],
        "subagents": {"count": 1, "models": {MODEL: one}, "tools": {}},
        "session": {
            "duration_ms": round((ended - started).total_seconds() * 1000),
            "end_reason": "prompt_input_exit",
            "turns": 1,
            "partial": False,
        },
        "identity": {"name": "Ada", "email": ada.email},
        "billing": {
            "connection": "subscription",
            "billing_type": "stripe_subscription",
            "seat_tier": "team_standard",
            "organization_name": "Example",
            "organization_id": "org-1",
            "account_id": "account-1",
            "account_email": "login@example.com",
            "api_key_present": True,
        },
        "redactions": {},
    }
    assert ada.holders_of("UNREAD") == []


@pytest.mark.parametrize("login", [None, "{not json", '{"oauthAccount": null}', "[]"])
def test_what_is_unknown_is_absent_and_the_trace_ships(ada, login):
    worktree = ada.up()
    (ada.home / ".gitconfig").unlink()
    if login:
        (ada.home / ".claude.json").write_text(login)
    claude = Claude(ada, worktree).prompt("Hello")
    claude.line("assistant", {"id": "m", "model": MODEL, "usage": {"output_tokens": 3}})
    claude.end()

    [trace] = ada.traces()

    assert provenance(trace)["billing"] == {"connection": "unknown", "api_key_present": False}
    assert provenance(trace)["models"] == {MODEL: {"output": 3, "responses": 1, "turns": 1}}
    assert "identity" not in provenance(trace)
    assert trace["metadata"]["repository"] == ada.git("rev-list", "--max-parents=0", "HEAD")


def test_a_response_on_three_lines_counts_once_with_its_last_figure(ada):
    claude = Claude(ada, ada.up()).prompt("Hello")
    for output in (9, 9, 159):
        claude.respond("Part", output=output, message_id="msg_1")
    claude.end()

    use = provenance(ada.traces()[0])["models"][MODEL]

    assert (use["input"], use["output"], use["responses"]) == (100, 159, 1)


def test_nested_subagents_ship_and_links_do_not(ada):
    claude = Claude(ada, ada.up()).prompt("Hello")
    claude.subagent("Task", "Deep report", folder="subagents/workflows/run-1")
    (ada.home / "diary").write_text("DIARY")
    (claude.path.with_suffix("") / "link.txt").symlink_to(ada.home / "diary")
    claude.end()

    [trace] = ada.traces()

    assert provenance(trace)["subagents"]["models"][MODEL]["responses"] == 1
    assert "Deep report" in ada.wind("show").stdout
    assert "DIARY" not in ada.exported(trace)


def test_odd_lines_ship_as_they_are_and_the_readable_ones_count(ada):
    claude = Claude(ada, ada.up()).prompt("Half an emoji \ud83d here")
    claude.tool("cat \ud83d", "torn \udc00 result")
    claude.write({"type": "from-the-future", "message": 7})
    with claude.path.open("ab") as out:
        out.write(b"not json \xff\n" + b"[" * 100_000 + b"\n")
        out.write('{"type":"user","isMeta":true,"message":{"content":"a\u2028b"}}\r\n'.encode())
    claude.answer("Still here.")
    with claude.path.open("a") as out:
        out.write('{"type":"assistant","mess')
    claude.end()

    [trace] = ada.traces()

    assert ada.export(trace)[claude.path.name] == claude.path.read_bytes()
    assert provenance(trace)["models"][MODEL]["responses"] == 2
    shown = ada.wind("show").stdout
    assert all(text in shown for text in ("Half an emoji", "torn", "Still here."))


def test_a_killed_agent_is_found_by_the_next_start(ada):
    Claude(ada, ada.up()).turn("One").turn("Two").kill()

    Claude(ada, ada.up("another"))

    [trace] = ada.traces()
    assert provenance(trace)["session"] | {"duration_ms": 0} == {
        "duration_ms": 0,
        "end_reason": "lost",
        "turns": 2,
        "partial": False,
    }
    assert provenance(trace)["models"][MODEL]["responses"] == 2


def test_a_turn_that_is_under_way_is_left_alone(ada):
    Claude(ada, ada.up()).prompt("One").tool("ls", "README.md")

    assert ada.flushed() == []


def test_a_conversation_with_no_prompt_leaves_no_trace(ada):
    Claude(ada, ada.up()).end()

    assert (ada.flushed(), ada.spooled()) == ([], [])


@pytest.mark.parametrize("first_ends", ["end", "kill"])
def test_a_resume_replaces_the_trace_with_a_higher_revision(ada, first_ends):
    worktree = ada.up()
    first = getattr(Claude(ada, worktree).turn("One"), first_ends)()
    [before] = ada.flushed()

    Claude(ada, worktree, resume=first).turn("Two").end()

    [after] = ada.flushed()
    assert (after["id"], after["revision"] > before["revision"]) == (before["id"], True)
    assert ada.export(after)[first.path.name] == first.path.read_bytes()
    assert provenance(after)["session"]["partial"] is False
    assert len(list(ada.wind_home.glob("store/blobs/*/*/*"))) == 1


def test_everything_that_wind_keeps_is_the_owners_alone(ada):
    Claude(ada, ada.up()).turn("One").end()
    ada.wind("flush")

    kept = [ada.wind_home, *ada.wind_home.rglob("*")]

    assert [path for path in kept if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


def fields(kind, prefix=""):
    info = msgspec.inspect
    if isinstance(kind, info.UnionType):
        return fields(kind.types[0], prefix)
    if isinstance(kind, info.StructType):
        return {name for f in kind.fields for name in fields(f.type, f"{prefix}.{f.name}")}
    inner = getattr(kind, "item_type", None) or getattr(kind, "value_type", None)
    if isinstance(inner, info.StructType):
        return fields(inner, prefix + ("[]" if isinstance(kind, info.ListType) else ".*"))
    return {prefix.lstrip(".")}


def test_the_docs_list_exactly_the_fields_that_leave():
    sent = fields(msgspec.inspect.type_info(records.Trace))
    sent |= fields(msgspec.inspect.type_info(records.Descriptor), "descriptor")

    documented, prefix = set(), ""
    for line in (ROOT / "docs/trace.md").read_text().split("\n"):
        if line.startswith("#"):
            prefix = "".join(f"{name}." for name in re.findall(r"`(.*?)`", line))
        elif line.startswith("| `"):
            documented |= {prefix + name for name in re.findall(r"`(.*?)`", line.split("|")[1])}

    assert documented == sent
