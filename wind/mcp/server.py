"""The MCP protocol: JSON-RPC lines on stdio, with a handshake or without.

The official SDK takes a second to import. Agents start this wherever they run and wait for it, and
Codex goes on without its tools after one second. The tests speak to it with the SDK's client.
"""

import json
import sys
from pathlib import Path

import wind
from wind.model.records import Json
from wind.search import quoting
from wind.util.errors import explain

WITH_HANDSHAKE = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
STATELESS = "2026-07-28"
PARSE_ERROR, INVALID_REQUEST, METHOD_NOT_FOUND, UNSUPPORTED_VERSION = -32700, -32600, -32601, -32022

_META = "io.modelcontextprotocol/"
_ABOUT = {"name": "wind", "version": wind.__version__}
_CAPABILITIES: Json = {"tools": {}}


def serve(agent: str | None, worktree: Path | None) -> None:
    """Answer requests on stdio. In an unconnected directory `worktree` is None: no tools."""
    for line in filter(bytes.strip, sys.stdin.buffer):
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):
            _send(None, _error(PARSE_ERROR, "not JSON"))
            continue
        if not isinstance(message, dict):
            _send(None, _error(INVALID_REQUEST, "not one request"))
        elif "id" in message and "method" in message:  # A notification gets no reply.
            params = _object(message.get("params"))
            _send(message["id"], _answer(str(message["method"]), params, agent, worktree))


def _answer(method: str, params: Json, agent: str | None, worktree: Path | None) -> Json:
    version = _object(params.get("_meta")).get(f"{_META}protocolVersion")
    if version not in (None, STATELESS, *WITH_HANDSHAKE):
        supported = {"supported": [STATELESS], "requested": version}
        return _error(UNSUPPORTED_VERSION, "unsupported protocol version", data=supported)
    result = _result(method, params, agent, worktree)
    if result is None:
        return _error(METHOD_NOT_FOUND, f"wind has no {method}")
    if version == STATELESS:
        result |= {"resultType": "complete", "_meta": {f"{_META}serverInfo": _ABOUT}}
        if method != "tools/call":
            result |= {"cacheScope": "private", "ttlMs": 0}
    return {"result": result}


def _result(method: str, params: Json, agent: str | None, worktree: Path | None) -> Json | None:
    match method:
        case "initialize":
            asked = params.get("protocolVersion")
            version = asked if asked in WITH_HANDSHAKE else WITH_HANDSHAKE[0]
            return {"protocolVersion": version, "capabilities": _CAPABILITIES, "serverInfo": _ABOUT}
        case "server/discover":
            return {"supportedVersions": [STATELESS], "capabilities": _CAPABILITIES}
        case "ping":
            return {}
        case "tools/list" if worktree:
            from wind.mcp import tools

            return {"tools": tools.listed()}
        case "tools/list":
            return {"tools": []}
        case "tools/call":
            text, failed = _call(params, agent, worktree) if worktree else ("not connected", True)
            return {"content": [{"type": "text", "text": text}], "isError": failed}
    return None


def _call(params: Json, agent: str | None, worktree: Path) -> tuple[str, bool]:
    from wind.capture.searches import callers
    from wind.mcp import tools

    try:  # Identify the caller anew each time: the worktree may have been disconnected.
        who = callers.in_mcp(agent, worktree, _object(params.get("_meta")))
        return tools.call(who, str(params.get("name")), _object(params.get("arguments"))), False
    except Exception as error:
        failure = explain(error)
        return quoting.printable(f"{failure} ({failure.hint})"), True


def _object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def _error(code: int, message: str, **more: object) -> Json:
    return {"error": {"code": code, "message": message, **more}}


def _send(request: object, outcome: Json) -> None:
    print(json.dumps({"jsonrpc": "2.0", "id": request, **outcome}), flush=True)
