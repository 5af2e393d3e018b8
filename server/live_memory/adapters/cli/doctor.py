"""`live-memory doctor`: checks that everything works."""

import argparse

from live_memory.boot import scope
from live_memory.core import settings
from live_memory.usage import doctor
from live_memory.usage.screen import row


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--call", action="store_true", help="also make one small model call")


def run(arguments: argparse.Namespace) -> int:
    failed = False
    for finding in doctor.examine(*scope.here(), arguments.call):
        print(
            row(f"{finding.verdict:<5}{finding.subject}", settings.redact(finding.text), 18),
            flush=True,
        )
        failed |= finding.verdict == "FAIL"
    return int(failed)
