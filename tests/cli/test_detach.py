"""`wind up --detach` and `wind attach`, with a real tmux."""

import json
import os

import psutil
import pytest

from tests.support.person import BIN, wait_for
from tests.support.real import OwnTmux, Terminal
from tests.support.scripted import Claude, shapeless
from tests.worktrees.hosting import board

AGENT = 'env > "$HOME/$WIND_NAME.env"; printf "[%s]" "$PWD" "$@"; echo " in $WIND_NAME"; read line'


@pytest.fixture
def tmux(ada):
    ada.fake_agent(AGENT)
    ada.env["TERM"] = "xterm"
    with OwnTmux(ada) as server:
        yield server


def screen(tmux, session, text):
    wait_for(lambda: text in tmux("capture-pane", "-pJ", "-t", session))
    return tmux("capture-pane", "-pJ", "-t", session)


def test_a_new_server_learns_nothing_of_the_callers_secrets(ada, tmux):
    secret, arguments = shapeless(), ["two words;", "#(touch ran)", ";"]
    ada.configure('[worktrees]\nlocation = "../#(touch ran) #{name};"\n')

    ada.wind("up", "x", "--detach", "--", *arguments, env={"DB_PASSWORD": secret})

    assert (board(ada)["x"]["state"], board(ada)["x"]["agent"]) == ("running", "claude")
    given = "".join(f"[{word}]" for word in [board(ada)["x"]["path"], *arguments])
    assert given in screen(tmux, "app-x", " in x")
    assert f"DB_PASSWORD={secret}\n" in (ada.home / "x.env").read_text()
    server = psutil.Process(int(tmux("display-message", "-p", "#{pid}")))
    seen = [server.environ(), tmux("show-environment", "-g"), tmux("show-environment")]
    seen += [process.cmdline() for process in [server, *server.children(recursive=True)]]
    assert secret not in json.dumps(seen)
    kept = [path for path in ada.home.rglob("*") if path.is_file() and not path.is_symlink()]
    assert [path.name for path in kept if secret.encode() in path.read_bytes()] == ["x.env"]
    assert list(ada.home.rglob("ran")) == []

    assert "wind attach x" in ada.fails("up", "x", "--detach")
    assert "live agent" in ada.wind("up", "x", "--no-launch").stderr
    assert "no terminal" in ada.fails("attach", "x")
    assert "app-x-2" in ada.wind("up", "x", "--detach", "--another").stderr


def test_the_agent_gets_nothing_from_an_old_server(ada, tmux):
    tmux("new-session", "-d", "sleep 600", env={"STALE": "1", "WIND_TRACE": "on"})

    ada.wind("up", "x", "-d", env={"WIND_TRACE": "off", "ODD": os.fsdecode(b"\xff\n")})

    screen(tmux, "app-x", " in x")
    variables = (ada.home / "x.env").read_bytes()
    assert all(one in variables for one in (b"WIND_TRACE=off\n", b"ODD=\xff\n\n", b"TMUX_PANE=%1"))
    assert b"STALE" not in variables
    tmux("send-keys", "-t", "app-x", "Enter")
    wait_for(lambda: "app-x" not in tmux("list-sessions"))
    assert "wind up x --detach" in ada.fails("attach", "x")


def test_attach_joins_from_outside_and_from_inside_and_up_offers_to(ada, tmux):
    for name in ("a", "b"):
        ada.wind("up", name, "--detach")
    asked = {"tool_name": "Bash", "tool_input": {"command": "ls"}}
    Claude(ada, ada.up("b")).prompt("Go").hook("PermissionRequest", **asked)

    with Terminal(ada, "-u", "TMUX", str(BIN / "wind"), "attach", program="env") as terminal:
        terminal.expect(" in b")
        tmux("new-window", "-t", "app-b", "-c", ada.repo, BIN / "wind", "attach", "a")
        terminal.expect(" in a")
        assert tmux.viewed() == ["app-a"]
    with Terminal(ada, "up", "b") as terminal:  # Inside another server.
        terminal.expect("Attach to it?")
        terminal.type("y", until=" in b")


def test_an_agents_error_stays_on_its_screen(ada, tmux):
    ada.fake_agent("echo No such option; exit 2")
    ada.wind("up", "x", "--detach")
    screen(tmux, "app-x", "exited with 2")

    with Terminal(ada, "attach") as terminal:
        terminal.expect("No such option")


def test_without_tmux_nothing_is_made(ada):
    ada.fake_agent("true")
    path = {"PATH": str(ada.home / "bin")}

    assert "install" in ada.fails("up", "x", "--detach", env=path)
    assert "install" in ada.fails("attach", env=path)
    assert board(ada) == {}
