"""A hook's wall time, or its CPU, against `python -c pass`: python -m tests.bench.hooks [--cpu]"""

import json
import subprocess
import sys
from functools import partial

from tests.bench.measure import child_cpu_seconds, medians, report, seconds, someone
from tests.support.scripted import Claude


def main():
    with someone() as person:
        worktree = person.up()
        hooks = json.loads(person.settings.read_text())["hooks"]

        def run(command, place=worktree, payload=None):
            env = person.env | {"CLAUDE_PROJECT_DIR": str(place)}
            data = json.dumps(payload).encode()
            subprocess.run(command, input=data, cwd=place, env=env, capture_output=True, check=True)

        def hook(event, claude, place=worktree, **fields):
            command = ["/bin/sh", "-c", hooks[event][0]["hooks"][0]["command"]]  # The shell counts.
            ids = {"session_id": claude.id, "transcript_path": str(claude.path)}
            return partial(run, command, place, {"hook_event_name": event, **ids, **fields})

        small, large = (Claude(person, worktree).turn("Hello") for _ in range(2))
        large.tool("cat big", "a line of output\n" * 3_000_000)
        asked = {"tool_name": "Bash", "tool_input": {"command": "make"}}
        actions = {
            "python": partial(run, [sys.executable, "-c", "pass"]),
            "unconnected": hook("Stop", small, person.repo),
        }
        for size, claude in (("1 KB", small), ("50 MB", large)):
            actions[f"start, {size}"] = hook("SessionStart", claude, source="resume")
            actions[f"prompt, {size}"] = hook("UserPromptSubmit", claude, prompt="Hello")
            actions[f"request, {size}"] = hook("PermissionRequest", claude, **asked)
            actions[f"turn end, {size}"] = hook("Stop", claude)
            actions[f"end, {size}"] = hook("SessionEnd", claude, reason="other")
        measure = child_cpu_seconds if "--cpu" in sys.argv else seconds
        times = medians(actions, rounds=25, between=person.settle, measure=measure)

    base = times.pop("python")
    print(f"python -c pass: {base * 1000:.1f} ms")
    for name, taken in times.items():
        report(f"hook: {name}", taken / base, 1.3)


if __name__ == "__main__":
    main()
