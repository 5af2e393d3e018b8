"""What the plugin costs a session, and how closely the deadline is met: python -m benchmarks.session DIR

Linux only, as it reads memory and CPU time from /proc.
"""

import time
from pathlib import Path

from benchmarks.common import medians, paths, sandbox, seconds
from benchmarks.speed import megabytes
from tests.support.api import Say
from tests.support.sandbox import PROVIDERS, wait_for


def cpu_ticks(pid):
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]))


def start_up(codebase):
    with sandbox(codebase) as plain, sandbox(codebase) as box:
        plain.use("auto")
        box.use("auto").install_plugin()
        box.cli("index")
        times = medians(
            30, without=lambda: plain.claude("-p", "Hi"), with_=lambda: box.claude("-p", "Hi")
        )
        print(
            f"claude -p: {times['without'] * 1000:.0f} ms, and {(times['with_'] - times['without']) * 1000:+.0f} ms"
        )


def idle(box, provider):
    with box.use(provider).mcp() as client:
        launcher = client.process.pid
        before = megabytes(launcher)
        box.api.say("Yes.")
        client.ask("Where are sessions signed?")
        after = megabytes(launcher) + megabytes(client.server_pid())
        left = seconds(lambda: wait_for(lambda: not client.server_pid(), 120, every=0.5))
        ticks = cpu_ticks(launcher)
        time.sleep(10)
        print(
            f"{provider}: {before:.0f} MB before a question, {after:.0f} MB just after, {megabytes(launcher):.0f} MB "
            f"from {left:.0f} s later; {cpu_ticks(launcher) - ticks} CPU ticks in 10 idle seconds"
        )
        box.api.say(Say("It hangs", then="hang"))
        late = [
            seconds(lambda: client.ask("Where are sessions signed?", timeout=4)) - 4
            for _ in range(5)
        ]
        print(
            f"{provider}: with a hanging model, the reply came at most {max(late):.2f} s after the deadline"
        )


if __name__ == "__main__":
    (folder,) = paths(__doc__, "django_dir")
    start_up(folder)
    with sandbox(folder) as box:
        box.set(python=None)
        box.write(box.bin / "uv", "#!/bin/sh\nsleep 1; exit 1\n").chmod(0o755)
        clients = []
        print(
            f"handshake with nothing installed: {seconds(lambda: clients.append(box.mcp())) * 1000:.0f} ms"
        )
        clients[0].close()
    with sandbox(folder) as box:
        box.cli("index")
        for provider in PROVIDERS:
            idle(box, provider)
