"""Passes tool calls to the `serve --http` process that `server_url` names."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator

from live_memory.boot import home, scope, tool
from live_memory.boot.home import Problem
from live_memory.boot.launcher import wire
from live_memory.boot.launcher.wire import Message


class Remote:
    def __init__(self, project: str) -> None:
        self._project = project
        self._open: dict[object, _Session] = {}

    def call(self, call: Message) -> None:
        # The shared server serves many folders, so this session's own limit is applied here.
        arguments = call["params"]["arguments"]
        arguments["cwd"] = scope.session_checkout(str(arguments.get("cwd") or ""), self._project)
        call["params"]["_meta"][tool.PROJECT] = self._project
        self._open[call["id"]] = session = _Session()
        threading.Thread(target=self._deliver, args=(session, call), daemon=True).start()

    def cancel(self, notice: Message, identifier: object) -> None:
        if isinstance(identifier, (int, str)) and (session := self._open.pop(identifier, None)):
            threading.Thread(target=session.end, args=(notice,), daemon=True).start()

    def _deliver(self, session: _Session, call: Message) -> None:
        failure = f"The live-memory server at {session.url} closed the connection. Check that it runs, and ask again."
        try:
            for message in (wire.INITIALIZE, wire.INITIALIZED):
                list(session.post(message))
            for reply in session.post(call) if call["id"] in self._open else ():
                if "method" in reply or self._open.pop(call["id"], None) is not None:
                    wire.send(reply)
        except Problem as problem:
            failure = str(problem)
        if self._open.pop(call["id"], None):
            wire.fail(call, failure)
        session.end()


class _Session:
    """One MCP session for each call, so that a restart of the server loses nothing."""

    def __init__(self) -> None:
        from urllib.parse import urlsplit

        self.url = home.raw_setting("server_url")
        try:
            parts = urlsplit(self.url)
            self._address = (parts.hostname or "", parts.port or 80)
        except ValueError as error:
            raise Problem(f"server_url is not a valid URL: {error}.") from None
        if parts.scheme != "http" or parts.hostname not in tool.LOOPBACK_NAMES:
            raise Problem(
                "server_url must be on this machine, such as http://127.0.0.1:7711, since it reads the disk."
            )
        token = (
            home.raw_setting("http_token") or home.read_text(home.data_path("http-token")).strip()
        )
        self._headers = {
            "Authorization": f"Bearer {token}",
            "Accept": "application/json, text/event-stream",
            "Content-Type": "application/json",
            "MCP-Protocol-Version": wire.VERSIONS[0],
        }

    def post(self, message: object, method: str = "POST") -> Iterator[Message]:
        import http.client

        connection = http.client.HTTPConnection(*self._address, timeout=tool.MAX_TIMEOUT_S + 10)
        try:
            connection.request(
                method, "/mcp", wire.encode(message) if message else None, self._headers
            )
            response = connection.getresponse()
            if response.status >= 400:
                advice = (
                    "Give both sides the same LIVE_MEMORY_HTTP_TOKEN."
                    if response.status == 401
                    else ""
                )
                raise Problem(
                    f"The live-memory server at {self.url} answered HTTP {response.status}. {advice}"
                )
            if identifier := response.getheader("Mcp-Session-Id"):
                self._headers["Mcp-Session-Id"] = identifier
            for line in response:
                if reply := wire.decode(line.removeprefix(b"data:")):
                    yield reply
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise Problem(
                f"Cannot reach the live-memory server at {self.url} ({type(error).__name__}). "
                "Start it with `live-memory serve --http`, or run /live-memory-config unset server_url."
            ) from None
        finally:
            connection.close()

    def end(self, last_message: Message | None = None) -> None:
        if "Mcp-Session-Id" in self._headers:
            with contextlib.suppress(Problem):
                if last_message:
                    list(self.post(last_message))
                list(self.post(None, "DELETE"))
