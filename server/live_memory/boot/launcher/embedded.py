"""The session's own server process: started by the first call, and started again after it idles or crashes."""

from __future__ import annotations

import contextlib
import subprocess
import threading
import time

from live_memory.boot import home, processes, tool
from live_memory.boot.home import Problem
from live_memory.boot.launcher import environment, wire
from live_memory.boot.launcher.wire import Message

# More crashes than this within the period mean that restarting does not help.
MAX_CRASHES = 5
CRASH_PERIOD_S = 600
# The server keeps its own deadlines. One that has missed a deadline by this much is stuck, and counts as crashed.
STUCK_S = 20


class Embedded:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._server: subprocess.Popen[bytes] | None = None
        self._ready = False
        self._open: dict[object, Message] = {}  # calls without a reply yet, by id
        self._sent: set[object] = set()
        self._crashes: list[float] = []
        self._last_error = ""

    def call(self, call: Message) -> None:
        with self._lock:
            self._open[call["id"]] = call
        threading.Thread(target=self._deliver, args=(call,), daemon=True).start()

    def cancel(self, notice: Message, identifier: object) -> None:
        with self._lock:
            if isinstance(identifier, (int, str)) and self._close(identifier) and self._ready:
                self._write(notice)

    def stop(self) -> None:
        if server := self._server:
            server.terminate()

    def _deliver(self, call: Message) -> None:
        try:
            wait_s = _timeout(call)
            python = None if self._server else environment.ensure(wait_s)
            with self._lock:
                if not self._server:
                    self._start(python or environment.ensure(0))
                self._flush()
                server = self._server
        except (Problem, OSError) as error:
            if self._close(call["id"]):
                wire.fail(
                    call,
                    str(error)
                    if isinstance(error, Problem)
                    else f"live-memory cannot start: {error}",
                )
            return
        time.sleep(wait_s + STUCK_S)
        if server and server is self._server and self._open.get(call["id"]) is call:
            server.kill()

    def _start(self, python: str) -> None:
        self._crashes = [at for at in self._crashes if at > time.monotonic() - CRASH_PERIOD_S]
        if len(self._crashes) >= MAX_CRASHES:
            raise Problem(
                f"live-memory's server crashed {MAX_CRASHES} times and is not restarted for now. "
                f"Run /live-memory-doctor, then restart the session. {self._last_error}"
            )
        pipe = subprocess.PIPE
        command = processes.command(python, "adapters.mcp_server")
        # Its own session, so that Ctrl-C in the terminal does not count as a crash.
        server = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
        )
        self._server, self._last_error = server, ""
        self._write(wire.INITIALIZE)
        errors = threading.Thread(target=self._keep_last_error, args=(server,), daemon=True)
        errors.start()
        threading.Thread(target=self._pump, args=(server, errors), daemon=True).start()

    def _flush(self) -> None:
        for identifier, call in self._open.items():
            if self._ready and identifier not in self._sent:
                self._sent.add(identifier)
                self._write(call)

    def _write(self, message: object) -> None:
        with contextlib.suppress(OSError):  # the pump notices a dead server
            assert self._server and self._server.stdin
            self._server.stdin.write(wire.encode(message))
            self._server.stdin.flush()

    def _close(self, identifier: object) -> Message | None:
        with self._lock:
            self._sent.discard(identifier)
            return self._open.pop(identifier, None)

    def _pump(self, server: subprocess.Popen[bytes], errors: threading.Thread) -> None:
        for line in server.stdout or ():
            message = wire.decode(line) or {}
            if "method" in message:
                wire.send(message)
            elif not self._ready and message.get("id") == wire.INITIALIZE["id"]:
                with self._lock:
                    self._ready = True
                    self._write(wire.INITIALIZED)
                    self._flush()
            elif self._close(message.get("id")):
                wire.send(message)
        status = server.wait()
        errors.join(1)
        with self._lock:
            calls, self._open, self._sent = list(self._open.values()), {}, set()
            self._server, self._ready = None, False
            if status != tool.IDLE_EXIT:
                self._crashes.append(time.monotonic())
        for call in calls:
            if status == tool.IDLE_EXIT:  # it left just as this call arrived
                self.call(call)
            else:
                wire.fail(
                    call,
                    f"live-memory's server stopped (status {status}). Ask again to restart it; the log is "
                    f"{home.data_path('live-memory.log')}. {self._last_error}",
                )

    def _keep_last_error(self, server: subprocess.Popen[bytes]) -> None:
        for line in server.stderr or ():
            self._last_error = line.decode(errors="replace").strip()[:300] or self._last_error


def _timeout(call: Message) -> float:
    """A value that is not valid is the server's to refuse."""
    for value in (
        call["params"]["arguments"].get("timeout"),
        home.raw_setting("default_timeout_s"),
    ):
        with contextlib.suppress(ValueError):
            if float(str(value)) > 0:
                return min(float(str(value)), tool.MAX_TIMEOUT_S)
    return tool.DEFAULT_TIMEOUT_S
