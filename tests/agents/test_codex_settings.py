"""wind's edits to Codex's files, and what it reads of them."""

import json
import tomllib

import pytest

from wind.agents.codex import adapter, config, settings
from wind.util.errors import Harmless, WindError

THEIRS = {"hooks": [{"type": "command", "command": "make lint"}]}
CONFIG = """\
# My settings
model   =  'gpt-5.5'   # aligned on purpose

[mcp_servers.docs]
command = "docs"

# Trusted by hand
[projects."/work"]
trust_level = "trusted"
"""


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path))
    return tmp_path


def register():
    return settings.register_mcp(only_mend=False)


def complaints():
    return [str(problem) for problem in settings.problems(None)]


def test_hooks_are_appended_and_never_move_another(home):
    path = home / "hooks.json"
    path.write_text(json.dumps({"description": "Mine", "hooks": {"Stop": [THEIRS]}}))
    assert (settings.install(), settings.install()) == (True, False)
    installed = json.loads(path.read_text())
    installed["hooks"]["Stop"].append(THEIRS)
    path.write_text(json.dumps(installed).replace("-EPc", "-c"))
    assert complaints() == ["wind's hooks are out of date"]

    settings.install()
    assert json.loads(path.read_text()) == installed
    settings.remove()
    left = {"description": "Mine", "hooks": {"Stop": [THEIRS, {"hooks": []}, THEIRS]}}
    assert json.loads(path.read_text()) == left
    settings.install()
    assert json.loads(path.read_text()) == installed


def test_the_server_comes_and_goes_and_leaves_the_rest_as_it_was(home):
    path = home / "config.toml"
    path.write_text(CONFIG)
    later = "\n# About the theme\n[tui]\ntheme = 'dark'\n"

    assert (settings.register_mcp(only_mend=True), register(), register()) == (False, True, False)
    assert path.read_text().startswith(CONFIG)
    entry = tomllib.loads(path.read_text())["mcp_servers"]["wind"]
    assert {"WIND_HOME", "WIND_TRACE"} <= set(entry["env_vars"])
    path.write_text(path.read_text() + later)
    settings.remove()

    assert path.read_text() == CONFIG + later


def test_an_old_entry_is_mended_and_keeps_what_the_person_added(home):
    path = home / "config.toml"
    register()
    old = path.read_text().replace('command = "', 'command = "/old').replace("WIND_HOME", "MINE")
    path.write_text(f"{old}enabled = false  # for now\n\n[mcp_servers.wind.env]\nA = 'b'\n")

    assert settings.register_mcp(only_mend=True)

    entry = tomllib.loads(path.read_text())["mcp_servers"]["wind"]
    assert ("/old" in entry["command"], entry["env"]) == (False, {"A": "b"})
    assert {"MINE", "WIND_HOME"} <= set(entry["env_vars"])
    assert "enabled = false  # for now" in path.read_text()
    assert (settings.remove(), tomllib.loads(path.read_text())) == (True, {})


@pytest.mark.parametrize(
    "text",
    [
        'mcp_servers = { docs = { command = "docs" } }\n',
        'mcp_servers.docs.command = "docs"\n[tui]\nx = nan\n',
        '[mcp_servers]\ndocs = { command = "docs" }',
        '[mcp_servers.docs]\ncommand = "docs"\n[tui]\n[mcp_servers.docs.env]\nA = "b"\n',
    ],
)
def test_every_way_of_writing_the_servers(home, text):
    path = home / "config.toml"
    path.write_text(text)

    register()
    assert tomllib.loads(path.read_text())["mcp_servers"].keys() == {"docs", "wind"}
    settings.remove()
    assert repr(tomllib.loads(path.read_text())) == repr(tomllib.loads(text))


def test_someone_elses_server_of_that_name_is_left(home):
    text = '[mcp_servers.wind]\ncommand = "weather"\n'
    (home / "config.toml").write_text(text)

    assert (register(), config.remove_mcp()) == (False, False)
    assert (home / "config.toml").read_text() == text


@pytest.mark.parametrize(
    ("name", "text"), [("config.toml", CONFIG), ("hooks.json", '{\n"hooks": {}\n}\n')]
)
def test_a_linked_file_with_a_bom_and_crlf_comes_out_like_a_clean_one(home, name, text):
    path, target = home / name, home / "dotfile"
    path.write_text(text)
    assert settings.install() and register()
    clean = path.read_bytes()
    path.unlink()
    target.write_text(text, encoding="utf-8-sig", newline="\r\n")
    target.chmod(0o640)
    path.symlink_to(target)

    assert settings.install() or register()

    assert (path.is_symlink(), target.read_bytes()) == (True, clean)
    assert target.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("config.toml", "model = "),
        ("config.toml", "mcp_servers = 3"),
        ("hooks.json", '{"hooks": {},}'),
        ("hooks.json", '{"hooks": {"Stop": {}}}'),
    ],
)
def test_a_broken_file_is_named_and_not_written(home, name, text):
    (home / name).write_text(text)

    with pytest.raises(WindError, match=str(home / name)):
        settings.install() if name == "hooks.json" else register()

    assert (home / name).read_text() == text


@pytest.mark.parametrize(
    ("config", "complaint"),
    [
        ("", "are not trusted yet (SessionStart, UserPromptSubmit, Stop, Interrupt, SessionEnd"),
        ('[hooks.state."{key}"]\ntrusted_hash = "sha256:0"', "since they were trusted (Stop)"),
        ('[hooks.state."{key}"]\nenabled = false', "are turned off in Codex (Stop)"),
        ("[features]\nhooks = false", "features.hooks in"),
        ("[features", "is not valid TOML"),
    ],
)
def test_whatever_keeps_the_hooks_from_running_is_named(home, config, complaint):
    settings.install()
    (home / "config.toml").write_text(config.format(key=f"{home}/hooks.json:stop:0:0"))

    assert any(complaint in found for found in complaints())


def test_a_key_that_voids_the_hooks_file_is_named(home):
    (home / "hooks.json").write_text('{"$schema": "x"}')
    settings.install()

    assert complaints() == [f'Codex ignores all of {home}/hooks.json because of its key "$schema"']


@pytest.mark.parametrize(
    ("arguments", "avoids_daemon"),
    [
        ([], True),
        (["exec", "Go"], True),
        (["resume", "an-id"], True),
        (["--", "--remote"], True),
        (["resume", "--no-daemon"], False),
        (["--remote=unix://"], False),
        (["agents"], False),
    ],
)
def test_a_launch_avoids_the_daemon_unless_a_server_was_chosen(arguments, avoids_daemon):
    assert adapter.AGENT.arguments(arguments, None) == ["--no-daemon"] * avoids_daemon + arguments


def test_a_headless_resume_is_spelled_as_codex_needs_it():
    arguments = adapter.AGENT.arguments(["exec", "Go on"], "an-id")

    assert arguments == ["--no-daemon", "exec", "resume", "an-id", "Go on"]


def test_capture_does_not_depend_on_the_hook_for_the_board(home):
    settings.install()
    hooks = json.loads((home / "hooks.json").read_text())
    del hooks["hooks"]["PermissionRequest"]
    (home / "hooks.json").write_text(json.dumps(hooks))

    harmless = [str(one) for one in settings.problems(None) if isinstance(one, Harmless)]

    assert harmless == ["the board cannot see Codex ask for a permission"]
    assert not any("out of date" in found for found in complaints())
