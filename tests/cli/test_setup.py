import io
import json
import os
import stat
import sys

import pytest

from wind.agents import choices, registry
from wind.cli.upkeep import setup
from wind.doctor import agents as doctor
from wind.model.manifest import Checkout

THEIRS = {
    "model": "opus",
    "note": "naïve ☃",
    "hooks": {
        "Stop": [{"hooks": [{"type": "command", "command": "say done"}]}],
        "PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "lint"}]}],
    },
}


def commands(ada, event):
    groups = json.loads(ada.settings.read_text())["hooks"][event]
    return [handler["command"] for group in groups for handler in group["hooks"]]


def test_a_linked_settings_file_keeps_its_link_its_mode_and_its_content(ada):
    real = ada.home / "dotfiles.json"
    real.write_text(json.dumps(THEIRS))
    real.chmod(0o640)
    ada.settings.parent.mkdir()
    ada.settings.symlink_to(real)

    ada.wind("setup")
    once = real.read_bytes()
    ada.wind("setup")
    assert (real.read_bytes(), len(commands(ada, "Stop"))) == (once, 2)
    ada.wind("setup", "--remove")

    assert (ada.settings.is_symlink(), json.loads(real.read_text())) == (True, THEIRS)
    assert stat.S_IMODE(real.stat().st_mode) == 0o640


@pytest.mark.parametrize(
    ("text", "named"),
    [('{\n  "a": 1,\n  // note\n}', "line "), ("[]", "object"), ('{"hooks": 3}', "hooks")],
)
def test_settings_that_are_not_valid_are_named_and_left_alone(ada, text, named):
    ada.settings.parent.mkdir()
    ada.settings.write_text(text)

    for said in (ada.fails("setup"), ada.fails("up", "fix-login", "--no-launch")):
        assert (str(ada.settings) in said, named in said) == (True, True)

    assert (ada.settings.read_text(), (ada.home / "worktrees").exists()) == (text, False)


@pytest.mark.parametrize("saved", ["", "\ufeff{\r\n}\r\n", '{"hooks": null}'])
def test_settings_as_people_save_them(ada, saved):
    ada.settings.parent.mkdir()
    ada.settings.write_text(saved)

    ada.wind("setup")

    assert len(commands(ada, "SessionEnd")) == 1


def test_hooks_of_an_earlier_install_are_known_without_extra_keys_and_replaced(ada):
    ada.wind("setup")
    [current] = commands(ada, "Stop")
    stale = {"type": "command", "command": current.replace(sys.executable, "/old/python")}
    mixed = {"hooks": [stale, {"type": "command", "command": "say done"}]}
    ada.settings.write_text(json.dumps({"hooks": {"Stop": [mixed]}}))

    ada.up()

    assert commands(ada, "Stop") == ["say done", current]


def test_no_hook_runs_on_an_ordinary_tool_call(ada):
    ada.wind("setup")

    hooks = json.loads(ada.settings.read_text())["hooks"]

    on_tools = [group for event in hooks if "Tool" in event for group in hooks[event]]
    assert {group["matcher"] for group in on_tools} == {"mcp__.*"}


def test_claude_config_dir_is_honoured(ada):
    ada.wind("setup", env={"CLAUDE_CONFIG_DIR": str(ada.home / "elsewhere")})

    assert ((ada.home / "elsewhere/settings.json").exists(), ada.settings.exists()) == (True, False)


def test_up_warns_where_hooks_are_turned_off(ada):
    ada.commit("No hooks", {".claude/settings.json": '{"disableAllHooks": true}'})

    assert "nothing will be captured" in ada.wind("up", "x", "--no-launch").stderr


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """A home with three agents on PATH, for commands run in this process."""
    home, programs = tmp_path / "in-process-home", tmp_path / "programs"
    for folder in (home, programs):
        folder.mkdir()
    for name in ("claude", "codex", "opencode"):
        (programs / name).touch(mode=0o755)
    monkeypatch.setattr(os, "environ", {"HOME": str(home), "PATH": str(programs)})
    return home


def connect(home, *names):
    """The agents that have hooks afterwards."""
    setup.prepare_agents(Checkout(home, home / ".git"), names)
    return [agent.name for agent in registry.every() if choices.is_hooked(agent)]


def run_setup(*arguments):
    setup.setup.main(arguments, standalone_mode=False)


def verdicts():
    checks = (check for probe in doctor.probes(None).values() for check in probe())
    return {check.name: check.fix for check in checks if check.status == "fail"}


def test_a_first_connect_hooks_the_default_agent_and_names_the_others(machine, capsys):
    assert connect(machine) == ["claude"]

    assert "wind setup --agent codex" in capsys.readouterr().err
    assert {path.name for path in machine.iterdir()} == {".claude", ".claude.json", ".windstream"}
    assert connect(machine, "opencode") == ["claude", "opencode"]


def test_with_no_default_and_no_terminal_connect_says_what_to_run(machine, capsys):
    (machine.parent / "programs/claude").unlink()

    assert connect(machine) == []

    said = capsys.readouterr().err
    assert ("nothing will be captured" in said, "wind setup --agent codex" in said) == (True, True)
    assert verdicts().keys() == {"codex hooks", "opencode hooks"}


def test_on_a_terminal_each_agent_is_asked_about_once(machine, monkeypatch):
    typed = io.StringIO("n\ny\n\n")
    typed.isatty = lambda: True
    monkeypatch.setattr(sys, "stdin", typed)

    assert (connect(machine), connect(machine)) == (["codex"], ["codex"])


def test_the_agent_that_runs_connect_is_chosen_unless_it_was_removed(machine):
    os.environ["CODEX_THREAD_ID"] = os.environ["CODEX_SESSION_ID"] = "an-id"
    assert connect(machine) == ["codex"]

    run_setup("--remove")

    assert connect(machine) == []


def test_hooks_that_went_missing_are_reported_and_not_put_back(machine, capsys):
    connect(machine, "opencode")
    registry.get("opencode").settings.settings_path().unlink()

    assert connect(machine) == []

    assert "nothing will be captured from opencode" in capsys.readouterr().err
    assert verdicts() == {"opencode hooks": "run: wind setup --agent opencode"}
    run_setup()
    assert connect(machine) == ["opencode"]


def test_broken_settings_of_an_agent_that_was_not_chosen_stop_nothing(machine):
    (machine / ".codex").mkdir()
    (machine / ".codex/hooks.json").write_text("{ broken")

    assert connect(machine, "opencode") == ["opencode"]
    assert next(doctor.probes(None)["codex hooks"]()).status == "ok"
    run_setup("--remove")

    assert connect(machine) == []


def test_hooks_from_before_choices_were_kept_count_as_chosen(machine):
    registry.get("opencode").settings.install()

    assert (connect(machine), choices.answers()) == (["opencode"], {"opencode": True})
