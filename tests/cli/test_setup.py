import json
import stat

import pytest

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
    stale = {"type": "command", "command": "/old/python " + current.partition(" ")[2]}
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
