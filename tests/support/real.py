"""Runs the real agents, with nothing but loopback and a scripted API."""

import json
import os
import shlex
import shutil
import socket
import tempfile
from collections import Counter
from pathlib import Path

from tests.support.person import BIN, ROOT, needs, wait_for
from tests.support.scripted import fake_token

PROMPT = "\N{HEAVY RIGHT-POINTING ANGLE QUOTATION MARK ORNAMENT}"
AGENTS = Path(os.environ.get("WIND_TEST_AGENTS") or ROOT / ".tools") / "node_modules/.bin"


def equip_with_claude(person, api):
    needs((AGENTS / "claude").exists(), "Claude Code: run tests/install-agents")
    loopback_only = all(name == "lo" for _, name in socket.if_nameindex())
    needs(loopback_only, "a network namespace with only loopback, which tests/run makes on Linux")
    person.lend_rules()
    (person.home / "bin/claude").symlink_to((AGENTS / "claude").resolve())
    key = fake_token("sk-ant-made-up-")
    person.env |= {
        "SHELL": "/bin/bash",
        "TERM": "xterm-256color",
        "ANTHROPIC_BASE_URL": api.url,
        "ANTHROPIC_API_KEY": key,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_MAX_RETRIES": "1",
        "CLAUDE_CODE_TMPDIR": str(person.home / "tmp"),
    }
    state = {
        "hasCompletedOnboarding": True,
        "theme": "dark",
        "customApiKeyResponses": {"approved": [key[-20:]], "rejected": []},
        "projects": {str(person.repo): {"hasTrustDialogAccepted": True}},
    }
    (person.home / ".claude.json").write_text(json.dumps(state))
    allowed = {"allow": ["Bash", "Read", "Write", "Edit", "Agent"], "defaultMode": "default"}
    person.settings.parent.mkdir()
    person.settings.write_text(json.dumps({"permissions": allowed}))
    return person


def served(api, conversation, kind="main"):
    """What the API's ledger says that a conversation used, as provenance gives it."""
    models, tools = {}, Counter()
    for row in api.ledger:
        if (row["session_id"], row["kind"]) == (conversation, kind) and row.get("served") == "all":
            usage = row["usage"]
            models.setdefault(row["model"], Counter()).update(
                input=usage["input_tokens"],
                output=usage["output_tokens"],
                cache_write=usage["cache_creation_input_tokens"],
                cache_read=usage["cache_read_input_tokens"],
                responses=1,
            )
            tools.update(tool["name"] for tool in row["tools"])
    return {model: dict(use) for model, use in models.items()}, dict(tools)


def assert_matches_ledger(trace, api):
    found = trace["metadata"]["provenance"]
    models = {
        m: {k: n for k, n in use.items() if k != "turns"} for m, use in found["models"].items()
    }
    assert models, "the trace counted nothing"
    assert (models, found["tools"]) == served(api, trace["conversation"])
    subagents = found["subagents"]["models"], found["subagents"]["tools"]
    assert subagents == served(api, trace["conversation"], "subagent")


class OwnTmux:
    """The server that the person's plain `tmux` reaches, with its socket in a throwaway folder."""

    def __init__(self, person):
        needs(shutil.which("tmux"), "tmux")
        self.person, self._folder = person, tempfile.mkdtemp(dir="/tmp")  # It must be short.
        self.socket = Path(self._folder, f"tmux-{os.getuid()}/default")
        self.socket.parent.mkdir(mode=0o700)
        person.env["TMUX_TMPDIR"] = self._folder

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self("kill-server", check=False)
        shutil.rmtree(self._folder)

    def __call__(self, *arguments, **options):
        return self.person.run("tmux", "-u", "-S", self.socket, *arguments, **options).stdout

    def viewed(self):
        """The sessions that clients show."""
        return self("list-clients", "-F", "#{session_name}").split()


class Terminal:
    """`wind ARGUMENTS`, or another program, in a tmux of its own."""

    def __init__(self, person, *arguments, program=BIN / "wind"):
        needs(shutil.which("tmux"), "tmux")
        self.person = person
        self._folder = tempfile.mkdtemp(dir="/tmp")  # A socket's path must be short.
        command = shlex.join([str(program), *arguments]) + '; echo "exited with $?"; sleep 600'
        self._tmux("new-session", "-d", "-x", "160", "-y", "60", "sh", "-c", command)

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self._tmux("kill-server", check=False)
        shutil.rmtree(self._folder)

    def _tmux(self, *arguments, **options):
        command = ("tmux", "-u", "-S", f"{self._folder}/socket", "-f", "/dev/null", *arguments)
        return self.person.run(*command, **options).stdout

    def screen(self):
        return self._tmux("capture-pane", "-p", "-J")

    def has_rung(self):
        return self._tmux("display-message", "-p", "#{window_bell_flag}") == "1\n"

    def expect(self, text, times=1):
        try:
            wait_for(lambda: self.screen().count(text) >= times)
        except AssertionError:
            raise AssertionError(f"no {text!r} on the screen:\n{self.screen()}") from None

    def press(self, key):
        self._tmux("send-keys", key)

    def type(self, line, until):
        before = self.screen()
        self._tmux("send-keys", "-l", "--", line)
        wait_for(lambda: self.screen() != before and line in self.screen())
        self.person.run("sleep", "0.4")  # Enter straight after text counts as part of a paste.
        self.press("Enter")
        self.expect(until)

    def clear(self, gone):
        self.type("/clear", until=PROMPT)
        wait_for(lambda: gone not in self.screen())
