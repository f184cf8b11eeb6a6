"""A stand-in for Claude Code: it writes transcripts of the real shape and runs the real hooks."""

import json
import random
import re
import shlex
import shutil
import string
import uuid
from datetime import UTC, datetime
from pathlib import Path

from tests.support.person import ROOT

RECORDINGS = ROOT / "tests/recordings"
MODEL = "claude-opus-5-6"
PER_RESPONSE = {"input": 100, "output": 10, "cache_write": 5, "cache_read": 1000}


def fake_token(prefix="ghp_", length=36):
    return prefix + "".join(random.choices(string.ascii_letters + string.digits, k=length))


def shapeless():
    """A secret that no rule can recognise."""
    fruit, day = random.choice(["plum", "quince", "medlar"]), random.choice(["tuesday", "friday"])
    return f"{fruit}-{day}-{random.randint(1000, 9999)}"


def fire(person, payload, launched_in, pid, env=None):
    """Run the installed hooks for one event, as Claude Code would. Returns what they print."""
    hooks = (
        json.loads(person.settings.read_text()).get("hooks", {}) if person.settings.exists() else {}
    )
    environment = {"CLAUDE_PROJECT_DIR": str(launched_in), "CLAUDE_PID": str(pid), **(env or {})}
    cwd = launched_in if launched_in.exists() else person.home
    printed = ""
    for group in hooks.get(payload["hook_event_name"], []):
        if re.fullmatch(group.get("matcher", ".*"), payload.get("tool_name", "")):
            for handler in group["hooks"]:
                command = ("/bin/sh", "-c", handler["command"])
                done = person.run(*command, cwd=cwd, env=environment, input=json.dumps(payload))
                assert done.stderr == ""
                printed += done.stdout
    return printed


class Claude:
    """One process's run in a conversation."""

    HARNESS = "claude-code"
    TOOL = "Bash"

    def __init__(self, person, directory, *, resume=None, fork=None, env=None, missed=()):
        self.person, self.directory, self.env = person, directory, env
        self.process = person.start("sleep", "600")
        self.id = resume.id if resume else str(uuid.uuid4())
        folder = person.home / ".claude/projects" / re.sub(r"\W", "-", str(directory))[-100:]
        folder.mkdir(parents=True, exist_ok=True)
        self.path = resume.path if resume else folder / f"{self.id}.jsonl"
        self.prompt_id = None
        self._parent, self._request = fork, None
        self.missed = set(missed)  # The hooks that do not run.
        chain = [x["uuid"] for x in self.records() if "uuid" in x] if self.path.exists() else []
        self._leaf = chain[-1] if chain else None
        source = "resume" if resume else "fork" if fork else "startup"
        # As the real one does, it names the file that this directory would have.
        named = str(folder / self.path.name)
        self.greeting = self.hook("SessionStart", source=source, transcript_path=named)

    def hook(self, event, **fields):
        if event in self.missed:
            return ""
        payload = {"session_id": self.id, "transcript_path": str(self.path)}
        payload |= {"cwd": str(self.directory), "hook_event_name": event, **fields}
        if self.prompt_id:
            payload["prompt_id"] = self.prompt_id
        return fire(self.person, payload, self.directory, self.process.pid, self.env)

    def write(self, record, path=None):
        path = path or self.path
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as out:
            out.write(json.dumps(record, separators=(",", ":")) + "\n")

    def line(self, kind, message, path=None, **fields):
        now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        common = {"uuid": str(uuid.uuid4()), "timestamp": now, "cwd": str(self.directory)}
        if path is None:  # Each process goes on from the last line that it knows of.
            common["parentUuid"], self._leaf = self._leaf, common["uuid"]
        if kind == "user":
            common["promptId"] = self.prompt_id
        record = {"type": kind, "message": {"role": kind, **message}, **common, **fields}
        self.write({**record, "sessionId": self.id, "version": "2.1.358"}, path)

    def prompt(self, text):
        self.prompt_id = str(uuid.uuid4())
        self.hook("UserPromptSubmit", prompt=text)
        self.write({"type": "queue-operation", "operation": "enqueue", "content": text})
        if self._parent:
            self._inherit()
        typed = {"promptSource": "typed", "origin": {"kind": "human"}}
        self.line("user", {"content": text}, turnPromptId=self.prompt_id, **typed)
        for record in filter(lambda record: "promptSource" in record, self.records()):
            self.write({"type": "api-request-blob", "message": record["message"]})
        return self

    def respond(self, *blocks, output=10, path=None, message_id=None):
        usage = {"input_tokens": 100, "output_tokens": output, "service_tier": "standard"}
        usage |= {"cache_creation_input_tokens": 5, "cache_read_input_tokens": 1000}
        blocks = [{"type": "text", "text": one} if isinstance(one, str) else one for one in blocks]
        stop = "tool_use" if blocks[-1]["type"] == "tool_use" else "end_turn"
        message = {"id": message_id or f"msg_{uuid.uuid4().hex}", "model": MODEL, "usage": usage}
        if path is None:  # Each request names the one before it in the same process.
            base, self._request = self._request, str(uuid.uuid4())
            self.write({"type": "api-request", "id": self._request, "base": base})
        for block in blocks:
            content = {"content": [block], "stop_reason": stop}
            self.line("assistant", message | content, path, requestRef=self._request)
        return self

    def tool(self, command, result, *, name="Bash", path=None):
        call = f"toolu_{uuid.uuid4().hex}"
        use = {"type": "tool_use", "id": call, "name": name, "input": {"command": command}}
        self.respond(use, path=path)
        block = {"type": "tool_result", "tool_use_id": call, "content": result}
        self.line("user", {"content": [block]}, path)
        return self

    def search(self, *words, said=None, options=(), check=True):
        """Run `wind search` as a Bash call, between the hooks that the real one would run."""
        call, command = f"toolu_{uuid.uuid4().hex}", shlex.join(["wind", "search", *words])
        use = {"type": "tool_use", "id": call, "name": "Bash", "input": {"command": command}}
        self.respond(*([said] if said else []), use)
        about = {"tool_name": "Bash", "tool_input": use["input"], "tool_use_id": call}
        self.hook("PreToolUse", **about)
        done = self.shell("search", *words, *options, check=check)
        self.hook("PostToolUse", **about, duration_ms=42)
        block = {"type": "tool_result", "tool_use_id": call, "content": done.stdout}
        self.line("user", {"content": [block]})
        self.call, self.found = call, done.stdout
        return self

    def shell(self, *arguments, **options):
        env = {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": self.id, **(self.env or {})}
        return self.person.wind(*arguments, **{"cwd": self.directory, "env": env, **options})

    def subagent(self, task, answer, folder="subagents"):
        path = self.path.with_suffix("") / folder / f"agent-{uuid.uuid4().hex[:17]}.jsonl"
        self.line("user", {"content": task}, path)
        path.with_suffix(".meta.json").write_text(json.dumps({"description": task}))
        return self.respond(answer, path=path)

    def spill(self, text):
        path = self.path.with_suffix("") / "tool-results" / f"{uuid.uuid4().hex[:9]}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return self.tool("cat big", f"<persisted-output>Full output saved to: {path}")

    def answer(self, text):
        self.hook("Stop", last_assistant_message=text)  # The hook comes before the line is written.
        return self.respond(text)

    def turn(self, prompt, answer="Done."):
        return self.prompt(prompt).answer(answer)

    def turn_without_hooks(self, prompt, answer="Done."):
        self.missed |= {"UserPromptSubmit", "Stop"}
        self.turn(prompt, answer).missed.clear()
        return self

    def end(self, reason="prompt_input_exit"):
        self.hook("SessionEnd", reason=reason)
        return self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()
        return self

    def from_the_future(self):
        self.write({"type": "from-the-future", "note": "UNKNOWN RECORD"})
        return self

    def records(self):
        return [json.loads(line) for line in self.path.read_text().split("\n") if line[-1:] == "}"]

    def _inherit(self):
        for record in filter(lambda record: "uuid" in record, self._parent.records()):
            if record["type"] == "user":
                record["promptId"] = self.prompt_id
            else:
                record.setdefault("requestSessionId", self._parent.id)
            self.write({**record, "sessionId": self.id})
            self._leaf = record["uuid"]
        self._parent = None


def replay(person, recording, directory, *, gradually=True, after=lambda payload: None):
    """Fire a recording's hooks, with each transcript as long as it was at that hook."""
    config = person.home / ".claude"
    shutil.copytree(recording / "projects", config / "projects", dirs_exist_ok=True)
    whole = {path: path.read_bytes() for path in config.glob("projects/*/*.jsonl")}
    payloads = (recording / "hooks.jsonl").read_text().replace("/home/dev/.claude", str(config))
    counts = json.loads((recording / "lines-at-hook.json").read_text())
    process = person.start("sleep", "600")
    for payload, count in zip(map(json.loads, payloads.splitlines()), counts, strict=True):
        path = Path(payload["transcript_path"])
        if gradually:
            if payload["hook_event_name"] == "SessionEnd":
                count = whole[path].count(b"\n")
            draft = path.with_suffix(".draft")
            draft.write_bytes(b"".join(whole[path].splitlines(keepends=True)[: count or 0]))
            draft.replace(path)
            if count is None:
                path.unlink()
        fire(person, payload, directory, process.pid)
        after(payload)
    process.kill()
    process.wait()
