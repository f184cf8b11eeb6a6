"""A scripted Chat Completions API on loopback, and the real opencode set up to use it."""

import json
import socket
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.person import needs
from tests.support.real import AGENTS
from tests.support.scripted import fake_token

MODEL = "mock-large"


def bash(command):
    return "bash", {"command": command, "description": "Run a command"}


def task(prompt):
    return "task", {"description": "Errand", "prompt": prompt, "subagent_type": "general"}


class MockAPI(ThreadingHTTPServer):
    """`script` maps a prompt to its replies, in order. A reply is an HTTP status, or a list of
    texts and (tool, arguments) pairs. Each that is served goes in `ledger`, with unique counts.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.ledger, self.requests = {}, [], []
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *failure):
        self.shutdown()
        self.server_close()

    def reply_to(self, body):
        """None for a request for a title, which opencode keeps no record of."""
        if not body.get("tools"):
            return None if "title" in json.dumps(body["messages"][0])[:200] else ["A summary."]
        asked = [json.dumps(one) for one in reversed(body["messages"]) if one["role"] == "user"]
        replies = next(self.script[key] for text in asked for key in self.script if key in text)
        return replies.pop(0)

    def served(self, session):
        """Its models and tools, as provenance gives them."""
        rows = [row for row in self.ledger if row["session"] == session]
        used = {key: sum(row["usage"][key] for row in rows) for key in rows[0]["usage"]}
        tools = Counter(name for row in rows for name in row["calls"].values())
        return {MODEL: {**used, "responses": len(rows)}}, dict(tools)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_POST(self):
        api, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with api.lock:
            api.requests.append(body)
            number, reply = len(api.requests), api.reply_to(body)
        if isinstance(reply, int):
            return self._send(reply, "application/json", '{"error": {"message": "Scripted."}}')
        deltas, calls = [{"role": "assistant", "reasoning_content": "Private thoughts."}], {}
        for item in reply or ["A title"]:
            if isinstance(item, str):
                deltas.append({"content": item})
                continue
            call = {"index": len(calls), "id": f"call_{number}_{len(calls)}", "type": "function"}
            call["function"] = {"name": item[0], "arguments": json.dumps(item[1])}
            calls[call["id"]] = item[0]
            deltas.append({"tool_calls": [call]})
        used = {"input": 1000 * number, "output": 50 * number + 7, "cache_read": 103 * number}
        if reply:
            row = {"usage": {**used, "cache_write": 0}, "calls": calls}
            api.ledger.append({"session": self.headers["x-session-id"], **row})
        usage = {
            "prompt_tokens": used["input"] + used["cache_read"],
            "prompt_tokens_details": {"cached_tokens": used["cache_read"]},
            "completion_tokens": used["output"],
            "completion_tokens_details": {"reasoning_tokens": 11 * number},
        }
        last = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if calls else "stop"}
        chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
        chunks.append({"choices": [last], "usage": usage})
        stream = "".join(f"data: {data}\n\n" for data in [*map(json.dumps, chunks), "[DONE]"])
        return self._send(200, "text/event-stream", stream)

    def _send(self, status, content_type, text):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()
        self.wfile.write(text.encode())


def equip_with_opencode(person, api, **settings):
    """Returns the made-up key in its settings."""
    needs((AGENTS / "opencode").exists(), "opencode: run tests/install-agents")
    loopback_only = all(name == "lo" for _, name in socket.if_nameindex())
    needs(loopback_only, "a network namespace with only loopback, which tests/run makes on Linux")
    person.lend_rules()
    (person.home / "bin/opencode").symlink_to((AGENTS / "opencode").resolve())
    person.env |= {
        "SHELL": "/bin/bash",
        "TERM": "xterm-256color",
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
    }
    options = {"baseURL": f"http://127.0.0.1:{api.server_port}/v1", "apiKey": fake_token("")}
    provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {MODEL: {}}}
    settings |= {"provider": {"mock": provider}, "enabled_providers": ["mock"]}
    # As if opencode's own npm install had run, which it would otherwise wait for.
    package = {"dependencies": {"@opencode-ai/plugin": "*"}}
    folder = person.home / ".config/opencode"
    (folder / "node_modules").mkdir(parents=True)
    (folder / "package.json").write_text(json.dumps(package))
    (folder / "package-lock.json").write_text(json.dumps({"packages": {"": package}}))
    (folder / "opencode.json").write_text(json.dumps({**settings, "model": f"mock/{MODEL}"}))
    return options["apiKey"]
