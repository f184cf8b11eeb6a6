"""What was forgotten, or ran where WIND_TRACE could not be seen, reaches no server."""

import pytest

from tests.support.scripted import Claude

OFF = {"WIND_TRACE": "off"}
DAEMON = {"CLAUDE_JOB_DIR": "/jobs/1"}


def conversations(traces):
    return {trace["conversation"] for trace in traces}


@pytest.fixture
def worktree(ada, server):
    return server.sign_in(ada).up("x", "--stream", server.url)


def test_what_an_admin_forgot_comes_back_by_no_fork_resume_or_import(ada, people, server, worktree):
    boss = server.sign_in(people("boss"), "--admin")
    parent = Claude(ada, worktree).turn("HIDDEN", "HIDDEN").end()
    boss.wind("forget", ada.flushed()[0]["id"], "--yes")

    fork = Claude(ada, worktree, fork=parent).turn("OWN").end()
    Claude(ada, ada.up("y", "--stream", "local"), resume=parent).turn("Later").end()
    ada.wind("flush")
    ada.wind("import", "--yes")

    [trace] = boss.traces()
    assert (trace["conversation"], "HIDDEN" in boss.exported(trace)) == (fork.id, False)
    assert parent.id not in conversations(ada.traces("--stream", "local"))
    assert ada.holders_of("HIDDEN") == []


def test_an_import_that_an_admin_forgot_goes_to_no_other_stream(ada, people, server):
    boss = server.sign_in(people("boss"), "--admin")
    Claude(server.sign_in(ada), ada.repo).turn("HIDDEN").end()
    ada.wind("import", "--yes", "--shared", "--stream", server.url)
    boss.wind("forget", boss.traces()[0]["id"], "--yes")

    ada.wind("import", "--yes")

    assert ada.traces("--stream", "local") == []


def test_a_fork_names_the_conversations_that_it_repeats(ada):
    worktree = ada.up()
    parent = Claude(ada, worktree).turn("One").end()
    fork = Claude(ada, worktree, fork=parent).turn("Two").end()

    inherits = {x["conversation"]: x["metadata"].get("inherits") for x in ada.flushed()}

    assert inherits == {parent.id: None, fork.id: [parent.id]}


def test_a_background_conversation_stays_here_unless_that_is_allowed(ada, server, worktree):
    kept = Claude(ada, worktree, env=DAEMON).turn("HIDDEN", "HIDDEN").end()
    Claude(ada, worktree, resume=kept).turn("In the foreground").end()
    ada.wind("connect", "--allow-background", cwd=worktree)
    sent = Claude(ada, worktree, env=DAEMON).turn("Hello").end()

    traces = ada.flushed()

    assert all("WIND_TRACE" in one.greeting for one in (kept, sent))
    assert ("only to your local store" in kept.greeting, server.url in sent.greeting) == (1, 1)
    assert (conversations(traces), server.host.holders_of("HIDDEN")) == ({kept.id, sent.id}, [])
    [local] = ada.traces("--stream", "local")
    assert "HIDDEN" in ada.exported(local, "--stream", "local")


def test_an_imported_fork_takes_no_background_conversation_to_the_server(ada, server, worktree):
    kept = Claude(ada, worktree, env=DAEMON).turn("HIDDEN", "HIDDEN").end()
    fork = Claude(ada, ada.repo, fork=kept).turn("Forked").end()

    ada.wind("import", "--yes", "--stream", server.url)

    assert (conversations(ada.flushed()), server.host.holders_of("HIDDEN")) == ({fork.id}, [])


def test_a_projects_settings_cannot_turn_the_shells_off_back_on(ada):
    worktree = ada.up()
    ada.env |= OFF  # For the agent's process.

    Claude(ada, worktree, env={"WIND_TRACE": "on"}).turn("HIDDEN").end()

    assert ada.flushed() == []


def test_off_holds_in_the_background_and_is_said_there(ada):
    worktree = ada.up()
    off = Claude(ada, worktree, env=OFF).turn("HIDDEN").end()

    Claude(ada, worktree, fork=off, env=DAEMON).turn("Moved").end()
    resumed = Claude(ada, worktree, resume=off, env=DAEMON).turn("Resumed").end()
    under_off = Claude(ada, worktree, env=DAEMON | OFF).turn("Hello").end()

    assert (off.greeting, ada.flushed()) == ("", [])
    assert all("WIND_TRACE is off" in one.greeting for one in (resumed, under_off))
    assert "Leaving out 3" in ada.wind("import", "--yes").stderr
