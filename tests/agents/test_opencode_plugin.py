"""wind's plugin: how it is installed, and that opencode is never the worse for it."""

import re
import shutil

import pytest

from tests.support.scripted_opencode import Host, StandIn, plugin_path

SETUP = ("setup", "--agent", "opencode")


@pytest.fixture
def worktree(ada):
    return ada.up("x", "--agent", "opencode")


def run_instead_of_wind(person, program):
    path = plugin_path(person)
    path.write_text(re.sub(r"COMMAND = .*", f'COMMAND = ["{program}"];', path.read_text()))


def system_prompt(run):
    output = {"system": ["Be brief."]}
    return run.host.call(
        "experimental.chat.system.transform", input={"sessionID": run.id}, output=output
    )


def test_the_model_is_told_of_search_and_the_person_of_trouble(ada, worktree):
    [system] = system_prompt(StandIn(ada, worktree).prompt("One"))["system"]
    assert system.startswith("Be brief.\n\n") and "wind search WORDS" in system

    ada.manifest_path(worktree).write_text("{")

    told = system_prompt(StandIn(ada, worktree).prompt("One"))
    assert (told["system"], "wind doctor" in told["toasts"][0]) == (["Be brief."], True)


def test_nothing_is_started_in_an_unconnected_directory(ada, worktree):
    ada.fake_agent(f"cat >> {ada.home}/heard", "spy")
    run_instead_of_wind(ada, ada.home / "bin/spy")

    run = StandIn(ada, ada.repo).turn("One")
    assert run.host.call("shell.env", input={"sessionID": run.id})["env"] == {}
    run.end()
    assert not (ada.home / "heard").exists()

    (worktree / "deep").mkdir()
    run = StandIn(ada, worktree / "deep").turn("TEXT", "TEXT").end()
    heard = (ada.home / "heard").read_text()
    assert (run.id in heard, "TEXT" in heard) == (True, False)


@pytest.mark.parametrize("command", ["run", "serve"])
def test_the_launch_directory_decides_unless_it_is_a_server(ada, worktree, command):
    ids = {}
    for launched_in, moved_to in ((worktree, ada.repo), (ada.repo, worktree)):
        host = Host(ada, launched_in, command=command)
        host.call("load", directory=str(moved_to))
        ids[launched_in] = StandIn(ada, moved_to, host=host).turn("One").end().id

    [trace] = ada.flushed()

    assert trace["conversation"] == ids[worktree if command == "run" else ada.repo]


@pytest.mark.parametrize("script", [None, "echo not JSON; exit 3", "exec sleep 8"])
def test_opencode_goes_on_when_wind_is_gone_broken_or_stuck(ada, worktree, script):
    if script:
        ada.fake_agent(script, "spy")
    run_instead_of_wind(ada, ada.home / "bin/spy")

    run = StandIn(ada, worktree, env={"REAL_TIMEOUTS": "1"}).prompt("One")
    for hook in ("event", "config", "chat.message", "tool.execute.before", "shell.env"):
        run.host.call(hook, input={"event": {"type": "session.created"}}, output={})

    assert system_prompt(run)["system"] == ["Be brief."]


def test_a_conversation_is_followed_to_its_end_when_its_worktree_goes(ada, worktree):
    run = StandIn(ada, worktree).turn("One")
    ada.settle()

    shutil.rmtree(worktree)
    run.turn("Two").end()

    shape = ada.flushed()[0]["metadata"]["provenance"]["session"]
    assert (shape["turns"], shape["end_reason"]) == (2, "dispose")


def test_setup_leaves_someone_elses_file_of_that_name(ada):
    path = plugin_path(ada)
    path.parent.mkdir(parents=True)
    path.write_text("export const Weather = async () => ({});\n")
    before = path.read_bytes()

    assert str(path) in ada.fails(*SETUP)
    ada.wind(*SETUP, "--remove")

    assert path.read_bytes() == before


def test_a_linked_plugin_stays_linked_and_is_brought_up_to_date(ada):
    ada.wind(*SETUP)
    path, kept = plugin_path(ada), ada.home / "dotfiles.js"
    wanted = path.read_text()
    path.rename(kept)
    path.symlink_to(kept)
    kept.write_text("\ufeff" + wanted.replace("\n", "\r\n"))
    assert "up to date" in ada.wind(*SETUP).stderr

    run_instead_of_wind(ada, "/moved/python")
    assert "out of date" in ada.wind("doctor", check=False).stdout
    ada.wind(*SETUP)

    assert (path.is_symlink(), kept.read_text()) == (True, wanted)


def test_what_would_silence_or_slow_the_plugin_is_named(ada):
    said = ada.wind(*SETUP, env={"OPENCODE_PURE": "1"}).stderr
    assert ("OPENCODE_PURE" in said, "while online" in said) == (True, True)

    (ada.home / ".config/opencode/node_modules").mkdir()

    assert "warning" not in ada.wind(*SETUP).stderr
