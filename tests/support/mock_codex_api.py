"""A scripted Responses API on loopback, with a ledger of what it served.

A script maps a prompt to its replies, in order. A request is answered from the newest scripted
prompt in its history, and every response has token counts of its own.
"""

import json
import threading
from collections import Counter
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Call:
    name: str
    arguments: dict | str  # A string is the input of a free-form tool.
    ran: list[str]  # The tools that it is written to run.
    namespace: str | None = None


@dataclass
class Reply:
    text: str | None = None
    calls: list[Call] = field(default_factory=list)
    reasoning: str | None = None
    search: str | None = None  # What the model looks up on the web.
    status: int = 200
    hang: bool = False  # Streams its text, and never finishes.


def code(*steps):
    """One code-mode call, which runs each (tool, arguments) in turn."""
    script = [f"text(await tools.{tool}({json.dumps(arguments)}));" for tool, arguments in steps]
    return Call("exec", "\n".join(script), [tool for tool, _ in steps])


def shell(command):
    return "exec_command", {"cmd": command}


def direct(tool, arguments, namespace=None):
    is_mcp = (namespace or "").startswith("mcp__")
    return Call(tool, arguments, [f"{namespace}__{tool}" if is_mcp else tool], namespace)


class MockAPI:
    def __init__(self):
        self.script, self.ledger, self.requests = {}, [], []
        self.hanging, self._closing = threading.Event(), threading.Event()
        self._lock = threading.Lock()
        api = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                reply, row = api._take(body, self.headers["thread-id"])
                self.send_response(reply.status)
                self.send_header("Content-Type", "text/event-stream")
                self.end_headers()
                if reply.status != 200:
                    self.wfile.write(b'{"error": {"message": "mock failure"}}')
                    return
                for event in _events(reply, row):
                    self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())
                if reply.hang:
                    api.hanging.set()
                    api._closing.wait()

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *arguments: None
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *failure):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def add(self, script):
        self.script |= script

    def served(self, wanted):
        """The models and tools of the rows that `wanted` accepts, as provenance gives them."""
        models, tools = {}, Counter()
        for row in self.ledger:
            if row["usage"] and row["kind"] != "title" and wanted(row):
                models.setdefault(row["model"], Counter()).update(row["usage"], responses=1)
                tools.update(row["tools"])
        return {model: dict(use) for model, use in models.items()}, dict(tools)

    def _take(self, body, thread):
        with self._lock:
            self.requests.append(body)
            kind = _kind(body)
            scripted = (prompt for text in _asked(body) for prompt in self.script if prompt in text)
            prompt = next(scripted, None) if kind == "turn" else None
            waiting = self.script.get(prompt)
            reply = waiting.pop(0) if waiting else Reply(f"Mock {kind}")
            n = len(self.ledger) + 1
            usage = {"input": 900 * n, "output": 55 * n, "cache_write": 21 * n, "cache_read": n * n}
            row = {"n": n, "thread": thread, "kind": kind, "prompt": prompt, "model": body["model"]}
            row["usage"] = usage if reply.status == 200 and not reply.hang else None
            row["tools"] = [tool for call in reply.calls for tool in call.ran]
            row["tools"] += ["web_search"] if reply.search else []
            self.ledger.append(row)
            return reply, row


def _kind(body):
    about = json.loads(body.get("client_metadata", {}).get("x-codex-turn-metadata", "{}"))
    if about.get("request_kind") == "compaction":
        return "compaction"
    return "title" if "title" in json.dumps(body.get("text", {})) else "turn"


def _asked(body):
    for item in reversed(body["input"]):
        if item.get("role") == "user" or item.get("type") == "agent_message":
            yield json.dumps(item.get("content"))


def _events(reply, row):
    n = row["n"]
    yield {"type": "response.created", "response": {"id": f"resp_{n}"}}
    for item in _items(reply, n):
        yield {"type": "response.output_item.done", "item": item}
    if used := row["usage"]:
        cached = {"cached_tokens": used["cache_read"], "cache_write_tokens": used["cache_write"]}
        whole_input = used["input"] + sum(cached.values())
        usage = {
            "input_tokens": whole_input,
            "input_tokens_details": cached,
            "output_tokens": used["output"],
            "output_tokens_details": {"reasoning_tokens": n},
            "total_tokens": whole_input + used["output"],
        }
        yield {"type": "response.completed", "response": {"id": f"resp_{n}", "usage": usage}}


def _items(reply, n):
    if reply.reasoning:
        summary = [{"type": "summary_text", "text": reply.reasoning}]
        yield {"type": "reasoning", "id": f"rs_{n}", "summary": summary}
    if reply.search:
        action = {"type": "search", "query": reply.search}
        yield {"type": "web_search_call", "id": f"ws_{n}", "status": "completed", "action": action}
    if reply.text:
        yield {
            "type": "message",
            "id": f"msg_{n}",
            "role": "assistant",
            "phase": "commentary" if reply.calls or reply.hang else "final_answer",
            "content": [{"type": "output_text", "text": reply.text}],
        }
    for index, call in enumerate(reply.calls):
        item = {"call_id": f"call_{n}_{index}", "name": call.name}
        item |= {"namespace": call.namespace} if call.namespace else {}
        if isinstance(call.arguments, str):
            yield item | {"type": "custom_tool_call", "input": call.arguments}
        else:
            yield item | {"type": "function_call", "arguments": json.dumps(call.arguments)}
