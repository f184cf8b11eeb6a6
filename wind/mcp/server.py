"""The MCP server of a connected worktree."""

from pathlib import Path
from typing import Any

import anyio
import anyio.to_thread
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

import wind
from wind import quoting
from wind.capture import asker
from wind.errors import explain
from wind.mcp import tools


def serve(agent: str | None, launched_in: Path) -> None:
    async def list_tools(context: ServerRequestContext[Any], _: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_tool(name) for name in tools.TOOLS])

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        def work() -> str:  # Asked anew for each call: the worktree may have been disconnected.
            who = asker.in_mcp(agent, launched_in, dict(context.meta or {}))
            return tools.call(who, params.name, params.arguments or {})

        try:
            text, failed = await anyio.to_thread.run_sync(work), False
        except Exception as error:
            failure = explain(error)
            text, failed = quoting.printable(f"{failure} ({failure.hint})"), True
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)

    async def run() -> None:
        server = Server(
            "wind", version=wind.__version__, on_list_tools=list_tools, on_call_tool=call_tool
        )
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(run)


def _tool(name: str) -> types.Tool:
    description, schema = tools.described(name)
    hints = types.ToolAnnotations(read_only_hint=True, open_world_hint=False)
    return types.Tool(name=name, description=description, input_schema=schema, annotations=hints)
