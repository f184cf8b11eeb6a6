"""Sets a person up with the real Codex, and grants trust in their home as they would."""

import json
import shutil
import socket
import subprocess

from tests.support.person import needs
from tests.support.real import AGENTS
from tests.support.scripted import fake_token

CONFIG = """\
model_provider = "mock"
check_for_update_on_startup = false

[model_providers.mock]
name = "mock"
base_url = "{url}"
wire_api = "responses"
env_key = "OPENAI_API_KEY"
request_max_retries = 0
stream_max_retries = 0

[analytics]
enabled = false

[projects."{repo}"]
trust_level = "trusted"
"""


def equip_with_codex(person, api):
    needs((AGENTS / "codex").exists(), "Codex: run tests/install-agents")
    loopback_only = all(name == "lo" for _, name in socket.if_nameindex())
    needs(loopback_only, "a network namespace with only loopback, which tests/run makes on Linux")
    node = needs(shutil.which("node"), "node")
    person.lend_rules()
    (person.home / "bin/codex").symlink_to((AGENTS / "codex").resolve())
    (person.home / "bin/node").symlink_to(node)
    key = fake_token("sk-made-up-")
    person.env |= {"SHELL": "/bin/bash", "TERM": "xterm-256color", "OPENAI_API_KEY": key}
    (person.home / ".codex").mkdir()
    (person.home / ".codex/config.toml").write_text(CONFIG.format(url=api.url, repo=person.repo))


def listed_hooks(person):
    """Codex's own account of the hooks, with each one's key, hash and trust."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    server = person.start("codex", "app-server", text=True, **pipes)

    def call(method, **params):
        print(json.dumps({"id": method, "method": method, "params": params}), file=server.stdin)
        server.stdin.flush()
        return next(m for m in map(json.loads, server.stdout) if m.get("id") == method)["result"]

    call("initialize", clientInfo={"name": "test", "version": "1"})
    print(json.dumps({"method": "initialized"}), file=server.stdin)
    [found] = call("hooks/list", cwds=[str(person.repo)])["data"]
    server.communicate(timeout=60)
    return found["hooks"]


def grant_trust(person):
    """Write what "Trust all" writes, with the keys and hashes that Codex itself gives."""
    with (person.home / ".codex/config.toml").open("a") as config:
        for hook in listed_hooks(person):
            config.write(f"\n[hooks.state.{json.dumps(hook['key'])}]\n")
            config.write(f'trusted_hash = "{hook["currentHash"]}"\n')
