"""The MCP adapter: one tool, over standard input and output or, through `http_server`, over HTTP."""

import asyncio
import contextlib
import itertools
import os
import time
from collections.abc import Callable, Mapping
from typing import Any

from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from live_memory import __version__
from live_memory.answer.keep_warm import Clock
from live_memory.boot import home, scope, tool
from live_memory.boot.home import Problem
from live_memory.core import settings
from live_memory.core.logs import log
from live_memory.workspace import Workspace

# From a call's `cwd` and the project that the launcher names, to the checkout and the project to serve.
Locate = Callable[[str | None, str | None], tuple[str, str]]

# The launcher starts the server again in about a second, and holds a tenth of the memory meanwhile.
IDLE_S = 30
HEARTBEAT_S = 5


class Service:
    def __init__(self, locate: Locate) -> None:
        self._locate = locate
        self._workspaces: dict[tuple[str, str], Workspace] = {}
        self._active = 0
        self.last_call = 0.0
        self.server: Server[Any] = Server(
            "live-memory",
            version=__version__,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
        )

    @property
    def is_busy(self) -> bool:
        return bool(self._active) or any(
            workspace.background for workspace in self._workspaces.values()
        )

    async def _list_tools(
        self, context: ServerRequestContext[Any], params: object
    ) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[types.Tool.model_validate(tool.DEFINITION)])

    async def _call_tool(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        arguments, meta = params.arguments or {}, dict(context.meta or {})
        workspace, failed = None, True
        self._active += 1
        try:
            if params.name != tool.NAME:
                raise Problem(
                    f"There is no tool {params.name[:50]!r}. The only one is {tool.NAME}."
                )
            workspace = self._workspace(arguments.get("cwd"), meta.get(tool.PROJECT))
            text, failed = await _ask(workspace, context, arguments, meta), False
        except Problem as problem:
            text = settings.redact(str(problem))
        except Exception as error:
            log.exception("A question failed")
            text = f"live-memory failed ({type(error).__name__}). The log is {home.data_path('live-memory.log')}."
        finally:
            self._active -= 1
            self.last_call = time.monotonic()
        if workspace:
            await workspace.count_traffic(arguments, text, failed)
        return types.CallToolResult(
            content=[types.TextContent(type="text", text=text)], is_error=failed
        )

    def _workspace(self, cwd: object, project: object) -> Workspace:
        if not isinstance(cwd, str | None):
            raise Problem("cwd must be an absolute path, given as text.")
        place = self._locate(cwd, project if isinstance(project, str) else None)
        if place not in self._workspaces:
            self._workspaces[place] = Workspace(*place, Clock())
        return self._workspaces[place]


async def _ask(
    workspace: Workspace,
    context: ServerRequestContext[Any],
    arguments: Mapping[str, object],
    meta: Mapping[str, object],
) -> str:
    steps, doing = itertools.count(1), "Starting"

    async def progress(message: str) -> None:
        nonlocal doing
        doing = message
        with contextlib.suppress(Exception):  # the client may be gone
            await context.session.report_progress(next(steps), None, message)

    async def heartbeat() -> None:
        while True:
            await asyncio.sleep(HEARTBEAT_S)
            await progress(doing)

    received_at = meta.get(tool.RECEIVED_AT)
    waited_s = max(0.0, time.time() - received_at) if isinstance(received_at, float) else 0
    beating = asyncio.create_task(heartbeat())
    # A task of its own: the SDK cancels a handler again at every await, which would cut its clean-up short.
    asking = asyncio.create_task(workspace.ask(arguments, progress, waited_s))
    try:
        return (await asyncio.shield(asking)).text
    finally:
        beating.cancel()
        asking.cancel()


async def serve_stdio(leave_when_idle: bool) -> None:
    """Serve the project in which this process was started, and its worktrees."""
    project = scope.project_dir()
    service = Service(lambda cwd, _: (scope.session_checkout(cwd, project), project))

    async def leave() -> None:
        idle_since = time.monotonic()
        while time.monotonic() - idle_since < IDLE_S:
            await asyncio.sleep(1)
            if service.is_busy or service.last_call > idle_since:
                idle_since = time.monotonic()
        os._exit(tool.IDLE_EXIT)

    watching = asyncio.create_task(leave()) if leave_when_idle else None
    async with stdio_server() as (incoming, outgoing):
        await service.server.run(incoming, outgoing, service.server.create_initialization_options())
    if watching:
        watching.cancel()


def main() -> int:
    """As the launcher starts it."""
    asyncio.run(serve_stdio(leave_when_idle=True))
    return 0
