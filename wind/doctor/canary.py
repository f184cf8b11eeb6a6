"""Sends a made-up conversation with a made-up secret from hook to store, in a scratch home."""

import json
import os
import secrets
import subprocess
import tempfile
from pathlib import Path

from wind import git
from wind.agents.base import Agent
from wind.doctor.report import Check
from wind.model.bundle import Bundle
from wind.model.manifest import Checkout, Manifest
from wind.model.records import LOCAL
from wind.stream.local import LocalStream
from wind.util import files, formats, locations, paths

TIMEOUT_SECONDS = 60
_MARK = "wind doctor's canary"


def check(agent: Agent, command: str) -> Check:
    name = f"{agent.name} canary"
    with tempfile.TemporaryDirectory(prefix="wind-doctor-") as scratch:
        secret = f"ghp_{secrets.token_hex(18)}"
        home = _run_hooks(agent, command, Path(scratch).resolve(), secret)
        if not (home / locations.SESSIONS).exists():
            return Check(name, "fail", "the installed hook does not run", "wind setup")
        stream = LocalStream(home / "store")
        found = stream.traces(session=None, limit=1, offset=0)
        if not found:
            return Check(name, "fail", "the hook ran, and no trace came of it", "./install.sh")
        with stream.open_bundle(found[0].document["id"]) as source:
            bundle = Bundle(source)
            text = b"".join(b"".join(bundle.chunks(file)) for file in bundle.names()).decode()
    if secret in text or _MARK not in text:
        return Check(name, "fail", "the trace was not scrubbed as it should be", "./install.sh")
    return Check(name, "ok", "a made-up secret was removed on its way from the hook to a store")


def _run_hooks(agent: Agent, command: str, scratch: Path, secret: str) -> Path:
    home, worktree = scratch / "home", files.private_dir(scratch / "repository")
    for rules in paths.cache().glob("rules-*"):  # Compiling them again would take seconds.
        files.write(home / "cache" / rules.name, rules.read_bytes())
    git.run(worktree, "init", "--quiet")
    manifest = Manifest("canary", "canary", "private", "canary", LOCAL)
    formats.write_json(Checkout.require(worktree).manifest_path, manifest)
    canary = agent.settings.canary(worktree, scratch, f"{_MARK} holds {secret}")
    # None of the person's variables: the canary must not gather their secrets or their login.
    environment = {"HOME": str(scratch), "WIND_HOME": str(home), "PATH": os.environ.get("PATH", "")}
    for payload in canary.payloads:
        subprocess.run(
            ["/bin/sh", "-c", command],
            input=json.dumps(payload).encode(),
            cwd=worktree,
            env=environment | canary.environment,
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
        )
    if (home / locations.WORKERS_LOCK).exists():
        with files.locked(home / locations.WORKERS_LOCK, TIMEOUT_SECONDS):
            pass
    return home
