"""Records an older agent against a scripted API, for tests/recordings/older.

    npm install --prefix FOLDER @openai/codex@0.47.0
    unshare --net --map-root-user .venv/bin/python tests/support/loopback.py \
        .venv/bin/python -m scripts.record_older FOLDER claude|codex
"""

import json
import re
import shutil
import sys
import tempfile
from pathlib import Path

from tests.support import mock_anthropic, mock_codex_api, real, real_codex
from tests.support.mock_anthropic import bash, reply, thinking, tool
from tests.support.mock_codex_api import Call, Reply, direct
from tests.support.person import Person
from tests.support.scripted import RECORDINGS

ADD = "*** Begin Patch\n*** Add File: util.py\n+x = 1\n*** End Patch"
MOVE = "*** Begin Patch\n*** Update File: util.py\n*** Move to: dates.py\n@@\n-x = 1\n+x = 2\n*** End Patch"  # noqa: E501
TODAYS = real.AGENTS
LONGEST_TEXT = 240  # Anything longer is the vendor's own.


def record_claude(person, api, version):
    real.equip_with_claude(person, api)
    (person.home / "bin/node").symlink_to(shutil.which("node"))
    (person.home / ".claude.json").unlink()  # Version 1 cannot read it, and `-p` needs none.
    delegate = "Agent" if version >= (2, 1) else "Task"
    tasks = [
        tool(
            delegate, description=name, prompt=f"Survey the {name}", subagent_type="general-purpose"
        )
        for name in ("tests", "docs")
    ]
    write = tool("Write", file_path=f"{person.repo}/util.py", content="x = 1\n")
    api.add(
        {
            "Add a helper": [
                reply(thinking("A small file."), "Writing it.", write),
                reply(bash("echo broken; exit 2")),
                reply(*tasks),
                reply("Added."),
            ],
            "Survey the tests": [reply(bash("echo no tests"), delay=1), reply("No tests.")],
            "Survey the docs": [reply(bash("cat README.md")), reply("One page.")],
            "<b> is not closed": [reply(bash("ls")), reply("Closed.")],
            "Thank you": [reply("Welcome.")],
        }
    )
    resume = []
    for prompt in ("Add a helper", "<b> is not closed", "/compact", "Thank you"):
        person.run("claude", "-p", *resume, prompt)
        files = person.home.glob(".claude/projects/*/*-*-*.jsonl")  # Version 1 starts a new one.
        resume = ["--resume", max(files, key=lambda path: path.stat().st_mtime).stem]
    asked = [one["body"] for one in api.requests if one["path"].split("?")[0] == "/v1/messages"]
    conversation = asked[0]["metadata"]["user_id"]
    ledger = [
        {
            "kind": claude_kind(row["trigger"], request, conversation),
            "prompt": row["trigger"],
            "model": row["model"],
            "usage": {
                "input": row["usage"]["input_tokens"],
                "output": row["usage"]["output_tokens"],
                "cache_write": row["usage"]["cache_creation_input_tokens"],
                "cache_read": row["usage"]["cache_read_input_tokens"],
            },
            "tools": [one["name"] for one in row["tools"]],
        }
        for row, request in zip(api.ledger, asked, strict=True)
    ]
    return ledger, person.home / ".claude", "projects/**/*.json*"


def claude_kind(prompt, request, conversation):
    """Say whom a response went to. A `side` one, such as a compaction, is in no conversation."""
    # A resume warms up under an id that it then gives up.
    is_own = request["metadata"]["user_id"] == conversation
    if "Survey" in (prompt or "") or (is_own and '"Warmup"' in json.dumps(request["messages"])):
        return "subagent"
    return "main" if prompt else "side"


def record_codex(person, api, version):
    real_codex.equip_with_codex(person, api)

    def shell(script):
        if version >= (0, 120):
            return direct("exec_command", {"cmd": script})
        return direct("shell", {"command": ["bash", "-lc", script]})

    def patch(text):
        if version >= (0, 47):
            return Call("apply_patch", text, ["apply_patch"])
        return direct("shell", {"command": ["apply_patch", text]})

    spawn = direct("spawn_agent", {"message": "Survey the docs", "fork_context": True})
    api.add(
        {
            "Add a helper": [
                Reply("Writing it.", [patch(ADD)], reasoning="A small file."),
                Reply(calls=[shell("echo broken; exit 2")]),
                Reply("Added.", search="leap seconds"),
            ],
            "Survey the docs": [Reply(calls=[shell("cat README.md")]), Reply("One page.")],
            "Rename it": [
                Reply(calls=[patch(MOVE)]),
                *[Reply(calls=[spawn]), Reply(calls=[shell("sleep 4")])] * (version >= (0, 120)),
                Reply("Renamed."),
            ],
            "Once more": [Reply(calls=[direct("exec_command", {"cmd": "ls"})]), Reply("Listed.")],
            "CONTEXT CHECKPOINT": [Reply("A helper was added, and renamed.")],
            "Thank you": [Reply("Welcome.")],
        }
    )
    unattended = ("exec", "--dangerously-bypass-approvals-and-sandbox")
    person.run("codex", *unattended, "-m", "gpt-5-codex", "Add a helper")
    if version >= (0, 47):
        [first] = person.home.glob(".codex/sessions/*/*/*/*")
        options, resume = (*unattended, "-m", "gpt-5.1-codex"), ("resume", first.stem[-36:])
        compact = ("-c", "model_auto_compact_token_limit=2000") if version >= (0, 80) else ()
        person.run("codex", *options, *resume, "Rename it")
        person.run("codex", *options, *compact, *resume, "Thank you")
        person.run(TODAYS / "codex", *options, *resume, "Once more")
    ledger = []
    for row in api.ledger:
        if row["prompt"] != "Once more":  # Older versions take cache writes for plain input.
            row["usage"]["input"] += row["usage"].pop("cache_write")
        kind = "subagent" if "Survey" in (row["prompt"] or "") else "main"
        ledger.append({"kind": kind, **{k: row[k] for k in ("prompt", "model", "usage", "tools")}})
    return ledger, person.home / ".codex/sessions", "**/rollout-*"


def shortened(value):
    if isinstance(value, dict):
        return {key: shortened(one) for key, one in value.items()}
    if isinstance(value, list):
        return [shortened(one) for one in value]
    return "[vendor text removed]" if len(str(value)) > LONGEST_TEXT else value


def main(folder, agent):
    real.AGENTS = real_codex.AGENTS = Path(folder, "node_modules/.bin")
    [package] = Path(folder).glob(f"node_modules/@*/{agent.replace('claude', 'claude-code')}")
    version = json.loads((package / "package.json").read_text())["version"]
    mock, record = {
        "claude": (mock_anthropic, record_claude),
        "codex": (mock_codex_api, record_codex),
    }[agent]
    out = RECORDINGS / "older" / f"{agent}-{version}"
    shutil.rmtree(out, ignore_errors=True)
    with (
        tempfile.TemporaryDirectory(prefix="home") as temporary,
        Person(Path(temporary, "dev")) as person,
        mock.MockAPI() as api,
    ):
        ledger, root, pattern = record(person, api, tuple(map(int, version.split("."))))

        def moved(text):
            return text.replace(temporary, "/home").replace(
                re.sub(r"[\W_]", "-", temporary), "-home"
            )

        compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
        for path in filter(lambda path: path.stat().st_size, root.glob(pattern)):
            copy = out / moved(str(path.relative_to(root)) if agent == "claude" else path.name)
            copy.parent.mkdir(parents=True, exist_ok=True)
            rows = map(json.loads, moved(path.read_text()).splitlines())
            copy.write_text("".join(f"{compact(shortened(row))}\n" for row in rows))
        (out / "ledger.jsonl").write_text("".join(f"{compact(row)}\n" for row in ledger))


if __name__ == "__main__":
    main(*sys.argv[1:])
