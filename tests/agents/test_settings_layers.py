"""What `wind doctor` finds in each agent's settings. The expected results are the real agents'."""

import json
import os
import plistlib
import subprocess

import pytest

from wind.agents import hook_settings
from wind.agents.claude import settings as claude
from wind.agents.claude import settings as claude_layers
from wind.agents.codex import config as codex_layers
from wind.agents.codex import settings as codex
from wind.agents.cursor import settings as cursor
from wind.util.errors import Harmless, WindError

USER, STATE, REMOTE = ".claude/settings.json", ".claude.json", ".claude/remote-settings.json"
PROJECT, LOCAL = "tree/.claude/settings.json", "tree/.claude/settings.local.json"
MAIN_LOCAL, MANAGED = "app/.claude/settings.local.json", "etc/managed-settings.json"
DROP_IN, PLIST = "etc/managed-settings.d/20-team.json", "etc/com.anthropic.claudecode.plist"
OFF, ON = {"disableAllHooks": True}, {"disableAllHooks": False}
ONLY, STRICT = "allowManagedHooksOnly", "strictPluginOnlyCustomization"


def env(**variables):
    return {"env": variables}


@pytest.fixture
def home(tmp_path, monkeypatch):
    """With a main checkout `app`, its worktree `tree`, and the system's settings in `etc`."""
    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path), "PATH": "/usr/bin:/bin"})
    monkeypatch.setattr(claude_layers, "MANAGED_FOLDERS", [tmp_path / "etc"])
    monkeypatch.setattr(claude_layers, "MANAGED_PREFERENCES", tmp_path / "etc")
    monkeypatch.setattr(codex_layers, "SYSTEM_FOLDER", tmp_path / "etc")
    write(tmp_path / "app/.git/worktrees/tree/commondir", "../..\n")
    write(tmp_path / "tree/.git", f"gitdir: {tmp_path}/app/.git/worktrees/tree\n")
    return tmp_path


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".plist":
        path.write_bytes(plistlib.dumps(content))
    else:
        path.write_text(content if isinstance(content, str) else json.dumps(content))


def failures(found):
    return [str(problem) for problem in found if not isinstance(problem, Harmless)]


def assert_blames(found, home, culprit):
    named = str(home / culprit) if culprit and "." in culprit else culprit
    assert [named in said for said in failures(found)] == ([True] if culprit else []), found


@pytest.mark.parametrize(
    ("saved", "culprit"),
    [
        ({DROP_IN: OFF}, DROP_IN),
        ({PLIST: OFF}, PLIST),
        ({REMOTE: {ONLY: True}}, REMOTE),
        ({REMOTE: OFF, "shell": {"CLAUDE_CODE_USE_BEDROCK": "1"}}, None),
        ({MANAGED: OFF, DROP_IN: ON}, None),
        ({"etc/managed-settings.d/.hidden.json": OFF}, None),
        ({MANAGED: {ONLY: "yes"}}, MANAGED),
        ({MANAGED: {ONLY: True}, DROP_IN: {ONLY: False}}, None),
        ({MANAGED: {ONLY: True, "hooks": {"Stop": hook_settings.command("claude")}}}, None),
        ({USER: {ONLY: True}}, None),
        ({MANAGED: {STRICT: True}}, MANAGED),
        ({MANAGED: {STRICT: ["hooks"]}, DROP_IN: {STRICT: ["skills"]}}, MANAGED),
        ({DROP_IN: {STRICT: ["skills"]}}, None),
        ({MAIN_LOCAL: OFF, LOCAL: ON}, MAIN_LOCAL),
        ({MAIN_LOCAL: ON, LOCAL: OFF}, None),
        ({"app/.claude/settings.json": OFF}, None),
        ({USER: OFF, PROJECT: ON}, USER),
        ({USER: OFF, LOCAL: ON}, None),
        ({PROJECT: {**OFF, "model": 3}}, None),
        ({PROJECT: '// Why\n{"disableAllHooks": true}'}, None),
        ({USER: {"cleanupPeriodDays": 0}}, USER),
        ({USER: {"disableAllHooks": "false"}}, USER),
        ({DROP_IN: env(WIND_TRACE="OFF")}, DROP_IN),
        ({STATE: env(WIND_TRACE="off")}, STATE),
        ({PROJECT: env(WIND_TRACE=False)}, PROJECT),
        ({USER: env(WIND_TRACE=0), PROJECT: env(WIND_TRACE="on")}, None),
        ({LOCAL: env(WIND_HOME="/elsewhere")}, LOCAL),
        ({USER: env(WIND_HOME="~/.windstream/")}, None),
        ({USER: env(HOME="/elsewhere")}, USER),
        ({MANAGED: env(CLAUDE_CODE_SIMPLE=1)}, MANAGED),
        ({PROJECT: env(CLAUDE_CODE_SAFE_MODE="1", HOME="/elsewhere")}, None),
        ({PROJECT: env(CLAUDE_CODE_SKIP_PROMPT_HISTORY="true")}, PROJECT),
        ({"shell": {"CLAUDE_CODE_RESTRICTED": "1"}}, "CLAUDE_CODE_RESTRICTED"),
        ({"shell": {"CLAUDE_CODE_SIMPLE": "1"}, USER: env(CLAUDE_CODE_SIMPLE="0")}, None),
    ],
)
def test_claude_code(home, saved, culprit):
    for name, content in saved.items():
        os.environ.update(content) if name == "shell" else write(home / name, content)
    claude.install()

    assert_blames(claude.problems(home / "tree"), home, culprit)


def test_a_setting_that_overrides_the_shells_off_is_a_warning(home):
    write(home / USER, env(WIND_TRACE="on"))

    [warning] = claude_layers._layer_problems(None)

    assert (type(warning), "overrides" in str(warning)) == (Harmless, True)


CONFIG, IN_TREE = ".codex/config.toml", "tree/.codex/config.toml"
HOOKS_OFF, HOOKS_ON = "features.hooks = false\n", "features.hooks = true\n"
TRUST = 'projects."{home}/app".trust_level = "trusted"\n'


@pytest.mark.parametrize(
    ("saved", "culprit"),
    [
        ({CONFIG: "features.codex_hooks = false"}, CONFIG),
        ({CONFIG: HOOKS_ON + "features.codex_hooks = false"}, None),
        ({"etc/config.toml": HOOKS_OFF}, "etc/config.toml"),
        ({"etc/config.toml": HOOKS_OFF, CONFIG: HOOKS_ON}, None),
        ({"etc/managed_config.toml": HOOKS_OFF, CONFIG: HOOKS_ON}, "etc/managed_config.toml"),
        ({"etc/requirements.toml": "allow_managed_hooks_only = true"}, "etc/requirements.toml"),
        ({IN_TREE: HOOKS_OFF, CONFIG: TRUST}, IN_TREE),
        ({IN_TREE: HOOKS_OFF}, None),
        ({IN_TREE: HOOKS_ON, CONFIG: HOOKS_OFF}, CONFIG),
        ({".codex/.env": "A=b\r\nexport WIND_TRACE='off' # For now\r\n"}, ".codex/.env"),
        ({".codex/.env": '# WIND_TRACE=off\nWIND_HOME="$HOME/.windstream"'}, None),
    ],
)
def test_codex(home, saved, culprit):
    for name, content in saved.items():
        write(home / name, content.format(home=home))

    assert_blames(list(codex_layers.layer_problems(home / "tree")), home, culprit)


@pytest.mark.parametrize(
    ("saved", "named"),
    [
        ({"version": "1"}, '"version"'),
        ({"hooks": {"Stop": [{"command": "say done"}]}}, '"Stop"'),
        ({"hooks": {"stop": [{"hooks": [{"command": "say done"}]}]}}, 'no "command"'),
        ({"hooks": {"onLunch": [{"type": "prompt", "prompt": "Hungry?"}]}}, None),
    ],
)
def test_cursor(home, saved, named):
    write(cursor.settings_path(), saved)
    cursor.install()

    assert_blames(cursor.problems(None), home, named)


def test_comments_in_cursors_files_survive(home):
    hooks = (
        '// Mine\n{\n  "version": 1,\n  "hooks": {"stop": [{"command": "a // b"} /* Why */]}\n}\n'
    )
    servers = '{\n  "mcpServers": {\n    // "old": {"url": "https://old.test"}\n  }\n}\n'
    paths = cursor.settings_path(), home / ".cursor/mcp.json"
    write(paths[0], hooks)
    write(paths[1], servers)

    assert (cursor.install(), cursor.register_mcp(only_mend=False)) == (True, True)
    assert (cursor.install(), cursor.problems(None), cursor.remove()) == (False, [], True)

    assert "".join(paths[0].read_text().split()) == "".join(hooks.split())
    assert '// "old": {"url": "https://old.test"}\n' in paths[1].read_text()
    assert hook_settings.load(paths[1], comments=True) == {}


@pytest.mark.parametrize("text", ['{"hooks": {},}', '{"hooks": {}} /* never closed', "{} /*/"])
def test_what_cursor_cannot_read_is_named_and_left(home, text):
    write(cursor.settings_path(), text)

    with pytest.raises(WindError, match=r"hooks\.json is not valid JSON, at line 1"):
        cursor.install()

    assert cursor.settings_path().read_text() == text


@pytest.mark.parametrize(("hooks", "still_works"), [(claude, True), (cursor, False)])
def test_the_command_of_the_first_release_is_mended_and_removed(home, hooks, still_works):
    hooks.install()
    current = hooks.settings_path().read_text()
    released = current.replace('"{ ', '"').replace('|| true; }"', '|| true"')
    hooks.settings_path().write_text(released)

    assert [isinstance(one, Harmless) for one in hooks.problems(None)] == [still_works]
    assert (hooks.install(), hooks.settings_path().read_text()) == (True, current)

    hooks.settings_path().write_text(released)
    assert (hooks.remove(), "wind" in hooks.settings_path().read_text()) == (True, False)


def test_the_command_that_codex_trusts_stays_as_released(home, monkeypatch):
    monkeypatch.setattr("sys.executable", "/venv/python")
    codex.install()

    assert codex.installed_command() == (
        "/venv/python -EPc 'from wind.__main__ import main; main()' hook codex"
        " $PPID 2>/dev/null || true"
    )


@pytest.mark.parametrize("agent", ["claude", "cursor"])
def test_a_payload_that_is_appended_to_the_command_reaches_the_hook(home, monkeypatch, agent):
    write(home / "my python", "#!/bin/sh\ncat; exit 2")
    (home / "my python").chmod(0o755)
    monkeypatch.setattr("sys.executable", str(home / "my python"))
    line = f"{hook_settings.command(agent)} <<'END'\n$(payload)\nEND"

    done = subprocess.run(["/bin/sh", "-c", line], input=b"", capture_output=True, env={})

    assert (done.returncode, done.stdout) == (0, b"$(payload)\n")
