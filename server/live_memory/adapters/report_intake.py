"""The short-lived process to which `hooks/report.py` pipes a subagent's task and report."""

import json
import sys

from live_memory.answer import reports
from live_memory.core import settings
from live_memory.core.logs import log
from live_memory.memory.opening import opened


def main() -> int:
    root, project = sys.argv[1:]
    try:
        halves = json.loads(sys.stdin.buffer.read())
        with opened(root, project, settings.load()) as (store, disk):
            reports.take(store, disk, halves["agent"], halves["task"], halves["report"])
    except Exception:
        log.exception("A subagent's report could not be kept")
        return 1
    return 0
