"""The MCP server of an unconnected directory: it offers nothing.

Agents start it wherever they run, and wait for it. The SDK takes most of a second to import, which
is too much to pay for saying no.
"""

import json
import sys

import wind
from wind.records import Json

METHOD_NOT_FOUND = -32601


def serve() -> None:
    for line in sys.stdin.buffer:
        try:
            request = json.loads(line)
            reply = {"jsonrpc": "2.0", "id": request["id"], **_answer(request)}
        except (ValueError, LookupError, TypeError):  # Notifications, too, get no reply.
            continue
        print(json.dumps(reply), flush=True)


def _answer(request: Json) -> Json:
    match request:
        case {"method": "initialize", "params": {"protocolVersion": version}}:
            about = {"name": "wind", "version": wind.__version__}
            offer = {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": about}
            return {"result": offer}
        case {"method": "tools/list"}:
            return {"result": {"tools": []}}
        case {"method": "ping"}:
            return {"result": {}}
        case {"method": str()}:
            return {"error": {"code": METHOD_NOT_FOUND, "message": "not a connected worktree"}}
    raise LookupError
