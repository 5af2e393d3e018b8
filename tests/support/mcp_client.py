"""Drives an MCP server over its standard input and output, as Claude Code does."""

import itertools
import json
import subprocess
import threading


class McpClient:
    def __init__(self, command, cwd, env):
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, cwd=cwd, env=env, stdin=pipe, stdout=pipe)
        self.replies, self.notifications = {}, []
        self._ids = itertools.count(1)
        self._arrived = threading.Condition()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        client = {"name": "test", "version": "0"}
        self.greeting = self.request(
            "initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client
        )
        self.send({"method": "notifications/initialized"})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.process.stdin.close()
        self.process.wait(20)
        self._reader.join(20)
        assert not self._reader.is_alive(), "something still holds the server's standard output"
        self.process.stdout.close()

    def send(self, message):
        with self._arrived:
            self.process.stdin.write(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")
            self.process.stdin.flush()

    def start(self, method, **params):
        identifier = next(self._ids)
        self.send({"id": identifier, "method": method, "params": params})
        return identifier

    def wait(self, identifier):
        with self._arrived:
            assert self._arrived.wait_for(lambda: identifier in self.replies, 150), "no reply"
        reply = self.replies[identifier]
        return reply.get("result", reply)

    def request(self, method, **params):
        return self.wait(self.start(method, **params))

    def start_ask(self, question, **arguments):
        arguments["question"] = question
        return self.start(
            "tools/call", name="ask_live_memory", arguments=arguments, _meta={"progressToken": "p"}
        )

    def text(self, identifier, error=False):
        result = self.wait(identifier)
        assert bool(result.get("isError")) == error, result
        return result["content"][0]["text"]

    def ask(self, question, error=False, **arguments):
        return self.text(self.start_ask(question, **arguments), error)

    def server_pid(self):
        """The real server behind the launcher, if one runs."""
        listing = subprocess.run(
            ["ps", "-ww", "-axo", "pid=,ppid=,args="], capture_output=True, text=True
        ).stdout
        for line in listing.splitlines():
            pid, parent, command = line.split(None, 2)
            if int(parent) == self.process.pid and "mcp_server" in command:
                return int(pid)
        return None

    def _read(self):
        for line in self.process.stdout:
            message = json.loads(line)
            with self._arrived:
                if "method" in message:
                    self.notifications.append(message)
                else:
                    self.replies[message["id"]] = message
                self._arrived.notify_all()
