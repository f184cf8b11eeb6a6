"""A stand-in for opencode: it writes rows of the real shape and runs the real plugin under node."""

import itertools
import json
import shlex
import shutil
import sqlite3
import subprocess
from contextlib import closing

from tests.support.person import ROOT, needs
from tests.support.scripted import RECORDINGS
from wind.util import locations

MODEL = {"providerID": "anthropic", "modelID": "claude-opus-5-6"}
TOKENS = {"input": 100, "output": 7, "reasoning": 3, "cache": {"write": 5, "read": 1000}}
NO_TOKENS = {"input": 0, "output": 0, "reasoning": 0, "cache": {"write": 0, "read": 0}}

_clock = itertools.count(1_600_000_000_000, 10)  # Years behind the hooks', as in a replay.


def new_id(prefix):
    return f"{prefix}_{next(_clock):x}"


def data_dir(person):
    return person.home / ".local/share/opencode"


def plugin_path(person):
    return person.home / ".config/opencode/plugins/wind.js"


def connect(person):
    data_dir(person).mkdir(parents=True, exist_ok=True)
    return closing(sqlite3.connect(data_dir(person) / "opencode.db", isolation_level=None))


def load_recording(person, recording, directory):
    sql = (recording / "opencode.sql").read_text().replace("/home/dev/worktree", str(directory))
    with connect(person) as database:
        database.executescript(f"PRAGMA journal_mode = WAL; BEGIN; {sql} COMMIT;")


def replay(person, recording, directory):
    """Make a recording's calls, with its database whole from the first."""
    load_recording(person, recording, directory)
    calls = (recording / "hooks.jsonl").read_text().replace("/home/dev/worktree", str(directory))
    for call in map(json.loads, calls.splitlines()):
        if call["hook"] == "load":
            host = Host(person, directory)
        else:
            host.call(**call)
        if call["hook"] == "dispose":
            host.kill()
    host.kill()


def _plugin_to_load(person):
    """The installed plugin or, where wind is preloaded, a copy that has its hooks forked."""
    if not person.preloaded:
        return plugin_path(person)
    started = json.dumps(locations.own_command("hook", "opencode"))
    forked = json.dumps(person.preloaded.relayed("hook", "opencode"))
    copy = person.home / f"tmp/{new_id('plugin')}.js"
    copy.write_text(plugin_path(person).read_text().replace(started, forked))
    return copy


class Host:
    """A process that has loaded the installed plugin, if there is one."""

    def __init__(self, person, directory, env=None, command="run"):
        self.process = None
        if plugin_path(person).exists():
            node = needs(shutil.which("node"), "node")
            words = (
                node,
                ROOT / "tests/support/opencode_host.mjs",
                _plugin_to_load(person),
                command,
            )
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            self.process = person.start(*words, cwd=directory, env=env, **pipes)
            self.url = f"http://localhost:{self.process.pid}"  # No other test's has this port.
            places = {"directory": str(directory), "worktree": str(directory)}
            self.call("load", **places, serverUrl={"port": str(self.process.pid)})

    def call(self, hook, **fields):
        if self.process is None:
            return {"env": {}}
        print(json.dumps({"hook": hook, **fields}), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def event(self, kind, **properties):
        self.call("event", event={"type": kind, "properties": properties})

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.communicate()
            self.process = None


class StandIn:
    """One process's run in a conversation."""

    HARNESS = "opencode"
    TOOL = "bash"

    def __init__(
        self, person, directory, *, resume=None, fork=None, env=None, host=None, parent=None
    ):
        self.person, self.directory, self.env = person, directory, parent.env if parent else env
        if not (data_dir(person) / "opencode.db").exists():
            load_recording(person, RECORDINGS / "opencode/subagent", "/nowhere")
            for table in ("session", "message", "part"):
                self.sql(f"DELETE FROM {table}")
        self.host = host or Host(person, directory, env)
        self.id = resume.id if resume else new_id("ses")
        self.prompt_id = None
        if not resume:
            self._create(parent and parent.id)
        if fork:
            self._inherit(fork)

    def sql(self, statement, *values):
        with connect(self.person) as database:
            database.execute("PRAGMA synchronous = OFF")
            return database.execute(statement, values).fetchall()

    def store(self, name, info, *parts):
        now = next(_clock)
        created = info.get("time", {}).get("created", now)
        self.sql(
            "REPLACE INTO message VALUES (?,?,?,?,?)", name, self.id, created, now, json.dumps(info)
        )
        for part in parts:
            self.add_part(name, part)
        about = {**info, "id": name, "sessionID": self.id}
        self.host.event("message.updated", sessionID=self.id, info=about)

    def add_part(self, message, part):
        data = part if isinstance(part, str) else json.dumps(part)
        self.last_part = new_id("prt")
        self.sql("INSERT INTO part VALUES (?,?,?,0,0,?)", self.last_part, message, self.id, data)

    def user(self, *parts, announced=False):
        self.prompt_id = new_id("msg")
        info = {"role": "user", "time": {"created": next(_clock)}, "model": MODEL}
        if announced:
            output = {"message": {**info, "id": self.prompt_id}, "parts": parts}
            self.host.call("chat.message", input={"sessionID": self.id}, output=output)
        self.store(self.prompt_id, info, *parts)
        return self

    def prompt(self, text):
        return self.user({"type": "text", "text": text}, announced=True)

    def respond(self, *parts, **fields):
        self.last = new_id("msg")
        self.info = {"role": "assistant", "parentID": self.prompt_id, **MODEL, "tokens": NO_TOKENS}
        self.info["time"] = {"created": next(_clock)}
        parts = [{"type": "text", "text": one} if isinstance(one, str) else one for one in parts]
        self.store(self.last, self.info, *parts)
        return self.complete(**fields) if fields else self

    def complete(self, **fields):
        time = {**self.info["time"], "completed": next(_clock)}
        tokens = TOKENS if "finish" in fields else NO_TOKENS
        self.store(self.last, {**self.info, "time": time, "tokens": tokens, **fields})
        return self

    def tool(self, command, result, *, name="bash", **metadata):
        about = {"tool": name, "sessionID": self.id}
        self.host.call("tool.execute.before", input=about, output={"args": {"command": command}})
        return self.respond(tool_part(name, command, result, **metadata), finish="tool-calls")

    def search(self, *words, said=None):
        part = tool_part("bash", shlex.join(["wind", "search", *words]), "")
        self.call = part["callID"]
        self.respond(*([said] if said else []), part)
        self.found = self.shell("search", *words, call=self.call).stdout
        return self.complete(finish="tool-calls")

    def shell(self, *arguments, call="call"):
        added = self.host.call("shell.env", input={"sessionID": self.id, "callID": call})["env"]
        env = {"OPENCODE": "1", **(self.env or {}), **added}
        return self.person.wind(*arguments, cwd=self.directory, env=env)

    def subagent(self, resume=None):
        """Launch one by a `task` call, or take up an earlier one."""
        about = {"tool": "task", "sessionID": self.id}
        arguments = {"task_id": resume.id} if resume else {}
        self.host.call("tool.execute.before", input=about, output={"args": arguments})
        child = StandIn(self.person, self.directory, resume=resume, host=self.host, parent=self)
        self.respond(tool_part("task", "", "", sessionId=child.id), finish="tool-calls")
        return child

    def typed_command(self, command, output):
        text = "The following tool was executed by the user"
        self.user({"type": "text", "text": text, "synthetic": True})
        return self.respond(tool_part("bash", command, output)).complete().idle()

    def compact(self, summary, *, auto):
        self.user({"type": "compaction", "auto": auto})
        return self.respond(summary, summary=True, finish="stop")

    def undo(self, first, *, redo=False):
        """As the next prompt would, this also deletes what is undone."""
        for revert in ({"messageID": first}, None):
            self.host.event("session.updated", info={"id": self.id, "revert": revert})
        if not redo:
            self.sql("DELETE FROM message WHERE session_id = ? AND id >= ?", self.id, first)
            self.sql("DELETE FROM part WHERE session_id = ? AND message_id >= ?", self.id, first)
        return self

    def idle(self):
        self.host.event("session.idle", sessionID=self.id)
        return self

    def answer(self, text):
        return self.respond(text, finish="stop").idle()

    def turn(self, prompt, answer="Done."):
        return self.prompt(prompt).answer(answer)

    def end(self):
        self.host.call("dispose")
        return self.kill()

    def kill(self):
        self.host.kill()
        return self

    def from_the_future(self):
        self.add_part(self.last, {"type": "from-the-future", "text": "UNKNOWN RECORD"})
        return self

    def _create(self, parent):
        now = next(_clock)
        self.sql(
            "INSERT INTO session (id, project_id, parent_id, slug, directory, title, version,"
            " time_created, time_updated) VALUES (?, 'app', ?, 'slug', ?, 'New', '1.19.5', ?, ?)",
            *(self.id, parent, str(self.directory), now, now),
        )
        info = {"id": self.id, "parentID": parent, "time": {"created": now}}
        self.host.event("session.created", sessionID=self.id, info=info)

    def _inherit(self, parent):
        renamed = {}
        query = "SELECT id, data FROM message WHERE session_id = ? ORDER BY id"
        for name, data in self.sql(query, parent.id):
            info, renamed[name] = json.loads(data), new_id("msg")
            if "parentID" in info:
                info["parentID"] = renamed[info["parentID"]]
            parts = self.sql("SELECT data FROM part WHERE message_id = ? ORDER BY id", name)
            self.store(renamed[name], info, *(part for (part,) in parts))


def tool_part(name, command, output, **metadata):
    state = {"status": "completed", "input": {"command": command}, "output": output}
    state |= {"metadata": {"exit": 0, **metadata}, "time": {"start": 1000, "end": 1042}}
    return {"type": "tool", "tool": name, "callID": new_id("call"), "state": state}
