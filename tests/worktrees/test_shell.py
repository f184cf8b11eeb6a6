"""`wind shell-init`, in the real shells."""

import shutil

import pytest

from tests.support.person import needs, wait_for
from tests.worktrees.hosting import board

AWKWARD = "fix/$(touch${IFS}oops)'s"
SHELLS = {
    "bash": (["bash", "--norc"], 'eval "$(wind shell-init bash)"'),
    "zsh": (["zsh", "-f"], 'eval "$(wind shell-init zsh)"'),
    "fish": (["fish", "--no-config"], "wind shell-init fish | source"),
}


@pytest.fixture(params=SHELLS)
def shell(request):
    needs(shutil.which(request.param), request.param)
    return SHELLS[request.param]


def test_cd_goes_there_and_down_leads_back(ada, shell):
    ada.configure('[worktrees]\nlocation = "../my: trees/{name}"')
    worktree, (program, init) = ada.up("x"), shell
    port = board(ada)["x"]["port"]
    report = 'echo "$PWD:$WIND_PORT"'
    script = f"{init}; wind cd x; {report}; wind cd nowhere || {report}; wind down && {report}"

    done = ada.run(*program, "-c", script)

    assert done.stdout.splitlines() == [f"{worktree}:{port}"] * 2 + [f"{ada.repo}:"]


def test_tab_completes_commands_options_and_names_as_text(ada, shell, tmp_path):
    needs(shutil.which("tmux"), "tmux")
    worktree, (program, init) = ada.up(AWKWARD), shell

    def tmux(*arguments):
        return ada.run("tmux", "-u", "-L", f"wind-{id(ada)}", "-f", "/dev/null", *arguments).stdout

    def keys(*typed, until):
        tmux("send-keys", "--", *typed)
        wait_for(lambda: until in tmux("capture-pane", "-p", "-J"))

    tmux("new-session", "-d", "-x", "200", *program)
    try:
        keys(f"{init}; printf 'rea%s\\n' dy", "Enter", until="ready")
        keys("wind pru", "Tab", until="wind prune")
        keys("--dry", "Tab", until="wind prune --dry-run")
        keys("C-u", "wind up --agent=cla", "Tab", until="wind up --agent=claude")
        keys("C-u", "wind cd fi", "Tab", until="oops")
        keys("; pwd", "Enter", until=f"{worktree}\n")
    finally:
        tmux("kill-server")
    assert not list(tmp_path.rglob("oops"))


def test_the_shell_is_found_or_asked_for(ada):
    assert "for fish" in ada.wind("shell-init", env={"SHELL": "/usr/bin/fish"}).stdout
    assert "bash, zsh, fish" in ada.fails("shell-init", status=2)
    assert ada.wind("shell-init", "--complete=wind down ", cwd=ada.home).stdout == ""
