"""The tool as the MCP SDK serves it to any client: on standard input, or through `http_server`."""

import asyncio
import contextlib
import itertools
from typing import Any

from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from live_memory import __version__
from live_memory.adapters.service import Locate, Service, own_project
from live_memory.boot import tool


def create(locate: Locate) -> Server[Any]:
    service = Service(locate)

    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[types.Tool.model_validate(tool.DEFINITION)])

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        steps = itertools.count(1)

        async def progress(text: str) -> None:
            with contextlib.suppress(Exception):  # the client may be gone
                await context.session.report_progress(next(steps), None, text)

        # A task of its own: the SDK cancels a handler again at every await, which would cut the
        # clean-up short.
        meta = dict(context.meta or {})
        call = asyncio.create_task(
            service.call(params.name, params.arguments or {}, meta, progress)
        )
        try:
            return types.CallToolResult.model_validate(await asyncio.shield(call))
        finally:
            call.cancel()

    return Server(
        "live-memory", version=__version__, on_list_tools=list_tools, on_call_tool=call_tool
    )


async def serve_stdio() -> None:
    server = create(own_project)
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
