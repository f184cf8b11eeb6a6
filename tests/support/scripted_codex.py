"""A stand-in for Codex: it writes rollouts of the real shape and runs the real hooks."""

import json
import secrets
import shlex
import time
import uuid
from datetime import UTC, datetime

from tests.support.scripted import RECORDINGS

MODEL = "gpt-6.3-astra"
USAGE = {"input_tokens": 1105, "cached_input_tokens": 1000, "cache_write_input_tokens": 5}
USAGE |= {"output_tokens": 10, "reasoning_output_tokens": 4}
RECORDED = sorted((RECORDINGS / "codex").iterdir())


def new_id():
    """A version 7 UUID, later than every one before it."""
    time.sleep(0.002)
    clock, rest = f"{time.time_ns() // 10**6:012x}", secrets.token_hex(9)
    return str(uuid.UUID(f"{clock}7{rest[:3]}8{rest[3:]}"))


def fire(person, payload, pid, env=None):
    """Run the installed hooks for one event, as the Codex `pid` would. Returns what they print."""
    path = person.home / ".codex/hooks.json"
    hooks = json.loads(path.read_text()).get("hooks", {}) if path.exists() else {}
    printed = ""
    for group in hooks.get(payload["hook_event_name"], []):
        for handler in group["hooks"]:
            command = handler["command"].replace("$PPID", str(pid))
            done = person.run("/bin/sh", "-c", command, env=env, input=json.dumps(payload))
            assert done.stderr == ""
            printed += done.stdout
    return printed


class Rollout:
    def __init__(self, person, directory, thread=None, *, suffix="", ordinal=0, **header):
        self.id, self.ordinal = thread or new_id(), ordinal
        name = f"rollout-2026-03-14T09-26-53-{self.id}{suffix}.jsonl"
        self.path = person.home / ".codex/sessions/2026/03/14" / name
        self.path.parent.mkdir(parents=True, exist_ok=True)
        about = {"session_id": self.id, "id": self.id, "cwd": str(directory), "source": "cli"}
        about |= {"originator": "codex-tui", "cli_version": "0.177.4"}
        self.write("session_meta", about | header)

    def write(self, kind, payload, **more):
        now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        record = {"timestamp": now, "ordinal": self.ordinal, "type": kind, "payload": payload}
        self.ordinal += 1
        with self.path.open("a") as out:
            out.write(json.dumps(record | more, separators=(",", ":")) + "\n")

    def event(self, event_type, **fields):
        self.write("event_msg", {"type": event_type, **fields})

    def item(self, turn, item_type, began=None, **fields):
        now = time.time_ns() // 10**6
        times = {"started_at_ms": began or now, "completed_at_ms": now}
        self.event("item_completed", turn_id=turn, item={"type": item_type, **fields}, **times)

    def message(self, turn, item_type, text):
        self.item(turn, item_type, content=[{"type": "text", "text": text}])
        role = "user" if item_type == "UserMessage" else "assistant"
        self.write("response_item", {"type": "message", "role": role, "content": [{"text": text}]})

    def usage(self, turn):
        response = f"resp_{secrets.token_hex(8)}"
        record = {"turn_id": turn, "response_id": response, "model": MODEL, "usage": USAGE}
        self.write("token_usage_record", record)
        return response


class StandIn:
    """One process's run in a conversation."""

    HARNESS = "codex"
    TOOL = "exec_command"

    def __init__(self, person, directory, *, resume=None, fork=None, env=None, argv=(), **header):
        self.person, self.directory, self.env = person, directory, env
        self.process = person.start(*(argv or ("sleep", "600")))
        if fork:
            base = {"thread_id": fork.id, "end_ordinal_exclusive": fork.rollout.ordinal}
            header |= {"forked_from_id": fork.id, "history_base": base}
        start = fork.rollout.ordinal if fork else 0
        self.rollout = (
            resume.rollout if resume else Rollout(person, directory, ordinal=start, **header)
        )
        self.id, self.turn_id = self.rollout.id, None
        self._source = "resume" if resume else "fork" if fork else "startup"
        lock = person.home / f".codex/thread-writer-locks/{self.id}.lock"
        lock.parent.mkdir(exist_ok=True)
        lock.touch()
        self.settings()

    @property
    def path(self):
        return self.rollout.path

    def hook(self, event, **fields):
        payload = {"session_id": self.id, "transcript_path": str(self.path), "model": MODEL}
        payload |= {"cwd": str(self.directory), "hook_event_name": event, **fields}
        return fire(self.person, payload, self.process.pid, self.env)

    def settings(self, **chosen):
        applied = {"cwd": str(self.directory), **chosen}
        self.rollout.event("thread_settings_applied", thread_settings=applied)
        return self

    def begin(self):
        self.turn_id = new_id()
        self.rollout.event("task_started", turn_id=self.turn_id, root_turn_id=self.turn_id)
        return self

    def prompt(self, text):
        return self.go_on().steer(text)

    def go_on(self):
        """Begin a turn with no prompt, as Codex does for a goal."""
        context = {"turn_id": self.begin().turn_id, "cwd": str(self.directory), "model": MODEL}
        self.rollout.write("turn_context", context)
        if self._source:  # As the real one does, it announces itself only now.
            self.greeting = self.hook("SessionStart", source=self._source)
            self._source = None
        return self

    def steer(self, text):
        self.hook("UserPromptSubmit", turn_id=self.turn_id, prompt=text)
        return self.say(text, "UserMessage")

    def say(self, text, item_type="AgentMessage"):
        self.rollout.message(self.turn_id, item_type, text)
        return self

    def script(self, source):
        """Ask for a code-mode script to be run. Returns what writes its output."""
        call = {"call_id": f"call_{secrets.token_hex(8)}"}
        request = {"type": "custom_tool_call", "name": "exec", "input": source}
        self.rollout.write("response_item", request | call)
        self.rollout.usage(self.turn_id)
        output = {"type": "custom_tool_call_output", **call}
        return lambda text: self.rollout.write("response_item", output | {"output": text})

    def ran(self, command, result, *, call=None, turn=None, **fields):
        ran = {"command": ["/bin/bash", "-lc", command], "aggregated_output": result}
        ran |= {"id": call or f"exec-{uuid.uuid4()}", "status": "completed"}
        self.rollout.item(turn or self.turn_id, "CommandExecution", **(ran | fields))
        return self

    def tool(self, command, result):
        finish = self.script(f"text(await tools.exec_command({json.dumps({'cmd': command})}))")
        self.ran(command, result)
        finish(f"Script completed\n{result}")
        return self

    def search(self, *words, thread=None):
        """Run `wind search` in the shell, as it can where the sandbox has the network."""
        self.call, command = f"exec-{uuid.uuid4()}", shlex.join(["wind", "search", *words])
        finish = self.script(command)
        ids = {"CODEX_SESSION_ID": self.id, "CODEX_THREAD_ID": thread or self.id}
        env = {**ids, "CODEX_TOOL_CALL_ID": self.call, **(self.env or {})}
        self.found = self.person.wind("search", *words, cwd=self.directory, env=env).stdout
        self.ran(command, self.found, call=self.call)
        finish("Script completed")
        return self

    def bang(self, command, result=""):
        """A `!` command: a turn that fires no hook."""
        return self.begin().ran(command, result, source="user_shell").complete()

    def compact(self, summary):
        said = {"type": "message", "role": "assistant", "content": [{"text": summary}]}
        self.rollout.write("response_item", said, metadata={"compaction_output": True})
        response = self.rollout.usage(self.turn_id)
        earlier = [r["payload"] for r in self.records() if r["payload"].get("role") == "user"]
        retold = {"message": summary, "replacement_history": earlier}
        self.rollout.write("compacted", retold | {"compaction_response_id": response})
        self.rollout.item(self.turn_id, "ContextCompaction")
        return self

    def subagent(self, task, answer, *, again=None, source=None):
        """Run a subagent's turn: a new one's, which replays this history, or that of `again`."""
        child, turn = again, new_id()
        if child is None:
            history = self.records()
            spawn = source or {"thread_spawn": {"parent_thread_id": self.id}}
            about = {"session_id": self.id, "subagent_history_start_ordinal": len(history) + 1}
            child = Rollout(self.person, self.directory, source={"subagent": spawn}, **about)
            for record in history:
                child.write(record["type"], record["payload"])
        self.child = child
        child.event("task_started", turn_id=turn, root_turn_id=self.turn_id)
        self.hook(
            "UserPromptSubmit", turn_id=turn, agent_id=child.id, transcript_path=str(child.path)
        )
        child.message(turn, "UserMessage", task)
        child.message(turn, "AgentMessage", answer)
        child.usage(turn)
        child.event("task_complete", turn_id=turn)
        return self

    def revert(self):
        """Go back to an earlier prompt: the thread ends, and resumes in a new file."""
        self.hook("SessionEnd", reason="other")
        base = {"thread_id": self.id, "end_ordinal_exclusive": 1}
        where = {"suffix": f"_{new_id()}", "ordinal": 1, "history_base": base}
        self.rollout = Rollout(self.person, self.directory, self.id, **where)
        self._source = "resume"
        return self

    def stop(self, text):
        self.say(text).rollout.usage(self.turn_id)
        self.hook("Stop", turn_id=self.turn_id, last_assistant_message=text)
        return self

    def complete(self, **fields):
        self.rollout.event("task_complete", turn_id=self.turn_id, **fields)
        return self

    def answer(self, text):
        return self.stop(text).complete(last_agent_message=text)

    def interrupt(self):
        self.hook("Interrupt", turn_id=self.turn_id)
        self.rollout.event("turn_aborted", turn_id=self.turn_id, reason="interrupted")
        return self

    def fail(self):
        return self.complete(error={"message": "mock failure"})

    def turn(self, prompt, answer="Done."):
        return self.prompt(prompt).answer(answer)

    def end(self):
        self.hook("SessionEnd", reason="other")
        return self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()
        return self

    def from_the_future(self):
        self.rollout.write("from_the_future", {"note": "UNKNOWN RECORD", "usage": "of a new shape"})
        return self

    def records(self):
        return [json.loads(line) for line in self.path.read_text().splitlines()]


def lay_out(person, recording, directory):
    """Copy a recording's rollouts into the person's home. Returns its hook payloads."""
    folder = person.home / ".codex/sessions/2026/12/31"
    folder.mkdir(parents=True, exist_ok=True)

    def moved(path):
        text = path.read_text().replace("/home/dev/worktree", str(directory))
        return text.replace("/home/dev/.codex", str(person.home / ".codex"))

    for path in recording.glob("rollout-*"):
        (folder / path.name).write_text(moved(path))
    return [json.loads(line) for line in moved(recording / "hooks.jsonl").splitlines()]
