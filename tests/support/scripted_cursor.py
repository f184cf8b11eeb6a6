"""A stand-in for Cursor, with payloads and transcripts of the documented shape."""

import json
import re
import shlex
import uuid

from tests.support.scripted import PER_RESPONSE


class StandIn:
    HARNESS = "cursor"
    TOOL = "Shell"

    def __init__(self, person, directory, *, resume=None, env=None, starts=True):
        self.person, self.directory, self.env = person, directory, env or {}
        self.process = person.start("sleep", "600")
        self.id = resume.id if resume else str(uuid.uuid4())
        project = person.home / ".cursor/projects" / re.sub(r"[\W_]", "-", str(directory)[1:])
        self.path = project / "agent-transcripts" / self.id / f"{self.id}.jsonl"
        self.generation, self.responses = None, 0
        self.greeting = self.hook("sessionStart", session_id=self.id) if starts else ""

    def hook(self, event, **fields):
        payload = {
            "conversation_id": self.id,
            "generation_id": self.generation,
            "model": "composer-2",
            "hook_event_name": event,
            "cursor_version": "3.24.18",
            "workspace_roots": [str(self.directory)],
            "user_email": "login@example.com",
            "transcript_path": str(self.path),
            **fields,
        }
        project = dict.fromkeys(("CURSOR_PROJECT_DIR", "CLAUDE_PROJECT_DIR"), str(self.directory))
        options = {"cwd": self.person.home, "env": project | self.env}
        printed = ""
        for command in self._commands(event):
            # This process is the hooks' real parent, so the stand-in's pid is put in for it.
            command = command.replace("$PPID", str(self.process.pid))
            text = "\ufeff" + json.dumps(payload)
            if self.person.preloaded:
                printed += self.person.run("sh", "-c", command, input=text, **options).stdout
                continue
            script = self.person.home / "tmp/cursor-hook.sh"  # A payload can outgrow an argument.
            script.write_text(f"{command} <<'CURSOR_HOOK_EOF'\n{text}\nCURSOR_HOOK_EOF")
            printed += self.person.run("sh", script, **options).stdout
        return printed

    def _commands(self, event):
        """Its own hooks, and Claude Code's, which Cursor runs as well."""
        own, claudes = self.person.home / ".cursor/hooks.json", self.person.settings
        handlers = json.loads(own.read_text())["hooks"].get(event, []) if own.exists() else []
        if claudes.exists():
            name = {"beforeSubmitPrompt": "UserPromptSubmit"}.get(
                event, event[0].upper() + event[1:]
            )
            groups = json.loads(claudes.read_text())["hooks"].get(name, []) * ("Tool" not in name)
            handlers += [handler for group in groups for handler in group["hooks"]]
        return [handler["command"] for handler in handlers]

    def write(self, record, path=None):
        path = path or self.path
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as out:
            out.write(json.dumps(record) + "\n")
        return self

    def say(self, role, block, path=None):
        block = {"type": "text", "text": block} if isinstance(block, str) else block
        return self.write({"role": role, "message": {"content": [block]}}, path)

    def prompt(self, text, *, announced=True):
        self.generation, self.responses = str(uuid.uuid4()), 0
        if announced:
            self.hook("beforeSubmitPrompt", prompt=text, attachments=[])
        return self.say(
            "user", f"<timestamp>Today</timestamp>\n<user_query>\n{text}\n</user_query>"
        )

    def tool(self, command, result, *, ok=True):
        self.responses += 1
        self.say("assistant", {"type": "tool_use", "name": "Shell", "input": {"command": command}})
        call = {"tool_name": "Shell", "tool_input": {"command": command}, "duration": 42}
        call["tool_use_id"] = f"call_{uuid.uuid4().hex}\nfc_1"
        if ok:
            self.hook(
                "postToolUse", **call, tool_output=json.dumps({"output": result, "exitCode": 0})
            )
        else:
            self.hook("postToolUseFailure", **call, error_message=result, is_interrupt=False)
        return self

    def search(self, *words):
        env = {"CURSOR_CONVERSATION_ID": self.id, **self.env}
        self.person.settle()
        found = self.person.wind("search", *words, cwd=self.directory, env=env).stdout
        return self.tool(shlex.join(["wind", "search", *words]), found)

    def answer(self, text, *, tokens=True):
        self.say("assistant", text).hook("afterAgentResponse", text=text)
        used = {f"{name}_tokens": n * (self.responses + 1) for name, n in PER_RESPONSE.items()}
        used["input_tokens"] += used["cache_read_tokens"] + used["cache_write_tokens"]
        self.write({"type": "turn_ended", "status": "success"})
        self.hook("stop", status="completed", loop_count=0, **(used if tokens else {}))
        return self

    def turn(self, prompt, answer="Done."):
        return self.prompt(prompt).answer(answer)

    def from_the_future(self):
        return self.write({"type": "from-the-future", "note": "UNKNOWN RECORD"})

    def end(self):
        self.hook("sessionEnd", reason="user_close", duration_ms=5)
        return self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()
        return self
