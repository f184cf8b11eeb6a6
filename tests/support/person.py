"""Someone with a throwaway home, an environment built from nothing, and a repository."""

import contextlib
import fcntl
import io
import json
import os
import re
import shutil
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import psutil
import pytest

from wind.util import locations
from wind.util.compression import zstd

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
SLOW_WORKER = "import os, time; os.nice = lambda _: time.sleep(2)"  # For `hooks_changed`.
_REPOSITORIES = {}


def wait_for(condition, seconds=120):
    began = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - began
        assert waited < seconds, "waited too long"
        time.sleep(min(0.02 + waited / 8, 0.25))  # Asking often costs a process or a connection.
    return value


def needs(present, what):
    """A missing program skips a test on a person's machine, and fails it in CI."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
    return present


class Person:
    preloaded = None  # Where it is set, wind starts as a fork of that.

    def __init__(self, home, name="ada", cache=None):
        self.home, self.name, self.email = home, name, f"{name}@example.com"
        self.wind_home = home / ".windstream"
        self.settings = home / ".claude/settings.json"
        self.repo = home / "app"
        self.processes = []
        self._cache = cache
        (home / "bin").mkdir(parents=True)
        (home / "tmp").mkdir()
        (home / "bin/git").symlink_to(shutil.which("git"))
        self.env = {
            "HOME": str(home),
            "PATH": f"{home}/bin:{BIN}:/usr/bin:/bin",
            "TMPDIR": str(home / "tmp"),
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        identity = f"[user]\nname = {name.title()}\nemail = {self.email}\n"
        (home / ".gitconfig").write_text(f"[maintenance]\nauto = false\n{identity}")
        self._make_repository()

    def _make_repository(self):
        """git makes the first one for each name, and the others are copies of it."""
        self.repo.mkdir()
        for path, data in _REPOSITORIES.get(self.name, ()):
            (self.repo / path).mkdir() if data is None else (self.repo / path).write_bytes(data)
        if self.name in _REPOSITORIES:
            self.git("update-index", "--refresh")
            return
        self.git("init", "-q", "-b", "main")
        self.commit("First commit", {"README.md": "# App\n", ".gitignore": ".env\n"})
        _REPOSITORIES[self.name] = [
            (path.relative_to(self.repo), path.read_bytes() if path.is_file() else None)
            for path in sorted(self.repo.rglob("*"))
            if path.suffix != ".sample"
        ]

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.close()

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()
        self.settle()

    def run(self, *command, cwd=None, env=None, check=True, input="", text=True):
        command, cwd = [str(part) for part in command], cwd or self.repo
        env = {**self.env, **(env or {})}
        arguments = self.preloaded and self.preloaded.arguments_for(command, env)
        if arguments is None:
            options = {"input": input if text else input or b"", "text": text, "timeout": 300}
            done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, **options)
        else:
            data = input.encode() if isinstance(input, str) else input or b""
            status, *printed = self.preloaded.run(arguments, cwd, env, data, timeout=300)
            printed = [io.TextIOWrapper(io.BytesIO(x)).read() if text else x for x in printed]
            done = subprocess.CompletedProcess(command, status, *printed)
        assert not check or done.returncode == 0, f"{command}: {done.stderr}"
        return done

    def start(self, *command, cwd=None, env=None, **options):
        options = {"stdin": subprocess.DEVNULL, **options}
        environment = {**self.env, **(env or {})}
        command = [str(part) for part in command]
        process = subprocess.Popen(command, cwd=cwd or self.repo, env=environment, **options)
        self.processes.append(process)
        return process

    def start_wind(self, *arguments, **options):
        """For a test that only waits for it: other signals than SIGKILL do not reach a fork."""
        wind = self.preloaded.relayed() if self.preloaded else [BIN / "wind"]
        return self.start(*wind, *arguments, **options)

    def git(self, *arguments, **options):
        return self.run("git", *arguments, **options).stdout.strip()

    def commit(self, subject, files=None, cwd=None):
        for name, content in (files or {}).items():
            path = (cwd or self.repo) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content)
        if files:
            self.git("add", "--", *files, cwd=cwd)
        self.git("commit", "-q", "--allow-empty", "-m", subject, cwd=cwd)
        return self.git("rev-parse", "HEAD", cwd=cwd)

    def wind(self, *arguments, **options):
        done = self.run(BIN / "wind", *arguments, **options)
        if done.returncode == 0 and arguments[:1] in (("up",), ("connect",), ("setup",)):
            self.lend_rules()
        assert "Traceback" not in str(done.stderr), done.stderr
        assert not re.search(r"unexpected (?:_?[A-Z]|error in)", str(done.stderr)), done.stderr
        return done

    def fails(self, *arguments, status=1, **options):
        """The message of a command that must fail, with a hint and no result."""
        done = self.wind(*arguments, check=False, **options)
        assert (done.returncode, done.stdout) == (status, ""), done.stderr
        assert status != 1 or "hint: " in done.stderr
        return done.stderr

    def json(self, *arguments, **options):
        return json.loads(self.wind(*arguments, "--json", **options).stdout)

    def up(self, name="fix-login", *options):
        return Path(self.wind("up", name, "--no-launch", *options).stdout.removesuffix("\n"))

    def lend_rules(self):
        """Spare a wind that is not a fork the compiling of the scrub rules."""
        if self._cache and not any(self.wind_home.glob("cache/rules-*")):
            self.wind_home.mkdir(mode=0o700, exist_ok=True)
            shutil.copytree(self._cache, self.wind_home / "cache", dirs_exist_ok=True)

    def manifest_path(self, worktree):
        return Path(self.git("rev-parse", "--absolute-git-dir", cwd=worktree), "wind/manifest.json")

    def session(self, worktree):
        return json.loads(self.manifest_path(worktree).read_text())["id"]

    def configure(self, text):
        self.wind_home.mkdir(mode=0o700, exist_ok=True)
        (self.wind_home / "config.toml").write_text(text)

    def fake_agent(self, script, name="claude"):
        path = self.home / "bin" / name
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)

    def settle(self):
        """Wait until the hooks' workers have finished."""
        lock = self.wind_home / "sessions/.workers.lock"
        if lock.exists():
            with lock.open() as held:
                fcntl.flock(held, fcntl.LOCK_EX)

    def workers(self):
        """The detached processes that this person's hooks have left."""
        lock, found = str(self.wind_home / locations.WORKERS_LOCK), []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                is_worker = locations.OWN_PROGRAM in process.cmdline() and process.cwd() == "/"
                if is_worker and any(file.path == lock for file in process.open_files()):
                    found.append(process)
        return found

    @contextlib.contextmanager
    def hooks_changed(self, code, settings=None):
        """The hooks in `settings`, or else Claude Code's, run `code` first."""
        settings = settings or self.settings
        before = settings.read_text()
        settings.write_text(before.replace("from wind.__main__", f"{code}; from wind.__main__"))
        try:
            yield
        finally:
            settings.write_text(before)

    def without_workers(self):
        """As if each worker were killed the moment that it began."""
        return self.hooks_changed("import os; os.fork = lambda: 1")

    def traces(self, *options, **where):
        self.settle()
        return self.json("traces", *options, **where)

    def flushed(self, *options, **where):
        self.wind("flush")
        return self.traces(*options, **where)

    def export(self, trace, *options):
        folder = self.home / f"export-{time.monotonic_ns()}"
        self.wind("export", trace["id"], folder, *options)
        found = (path for path in folder.rglob("*") if path.is_file())
        files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}
        shutil.rmtree(folder)
        return files

    def exported(self, trace, *options):
        return b"".join(self.export(trace, *options).values()).decode(errors="replace")

    def spooled(self):
        self.settle()
        return sorted(self.wind_home.glob("spools/traces/*"))

    def holders_of(self, text, under=""):
        """The files in wind's home that hold `text`, packed or not."""
        self.settle()
        paths = (path for path in (self.wind_home / under).rglob("*") if path.is_file())
        return [path for path in paths if text.encode() in unpacked(path)]


def unpacked(path):
    if not zipfile.is_zipfile(path):
        return path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        members = [(name, archive.read(name)) for name in archive.namelist()]
    return b"".join(zstd.decompress(d) if name.endswith(".zst") else d for name, d in members)
