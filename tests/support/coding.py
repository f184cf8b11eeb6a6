"""A scripted agent that really edits files and commits, and records that as Claude Code would."""

import shlex
import time
import uuid

from tests.support.scripted import Claude

GIT_CLOCK_LAG = 0.01  # git's clock moves by the kernel's ticks. No real agent starts it so soon.


class Coder(Claude):
    def use(self, name, arguments, act, *, ok=True):
        call = f"toolu_{uuid.uuid4().hex}"
        self.respond({"type": "tool_use", "id": call, "name": name, "input": arguments})
        time.sleep(GIT_CLOCK_LAG)
        result = {"type": "tool_result", "tool_use_id": call, "content": act(), "is_error": not ok}
        self.line("user", {"content": [result]})
        return self

    def bash(self, command):
        def act():
            return self.person.run("sh", "-c", command, cwd=self.directory).stdout

        return self.use("Bash", {"command": command}, act)

    def read(self, name):
        path = self.directory / name
        shown = "".join(f"{n:>6}\t{x}\n" for n, x in enumerate(path.read_text().split("\n"), 1))
        return self.use("Read", {"file_path": str(path)}, lambda: shown)

    def write_file(self, name, text):
        path = self.directory / name
        arguments = {"file_path": str(path), "content": text}
        return self.use("Write", arguments, lambda: f"Wrote {path.write_text(text)} characters")

    def edit(self, name, old, new):
        path = self.directory / name
        arguments = {"file_path": str(path), "old_string": old, "new_string": new}
        changed = path.read_text().replace(old, new, 1)
        return self.use("Edit", arguments, lambda: f"Now {path.write_text(changed)} characters")

    def here_document(self, name, text):
        return self.bash(f"cat > {name} <<'END'\n{text}END")

    def commit(self, subject, *options):
        self.bash(f"git add -A && {shlex.join(['git', 'commit', *options, '-m', subject])}")
        return self.person.git("rev-parse", "HEAD", cwd=self.directory)
