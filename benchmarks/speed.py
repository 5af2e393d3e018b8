"""Indexing, asking and stats against one `git grep`, at one and ten times the size: python -m benchmarks.speed DIR

Linux only, as it reads memory from /proc.
"""

import itertools
import re
import shutil
import statistics
import time
from pathlib import Path

from benchmarks.common import medians, paths, sandbox, seconds

QUESTIONS = (
    "How does the ORM turn a filter call into SQL?",
    "Where is the CSRF token validated, and what happens when it fails?",
    "What does `get_or_create` do in a race?",
    "How are migrations ordered across apps?",
    "Which middleware sets security headers?",
)


def megabytes(pid, field="VmRSS"):
    return int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def peak_of_index(box):
    """Seconds and peak memory of `live-memory index`."""
    code = "import resource as r, subprocess, sys; subprocess.run(sys.argv[1:]); print(r.getrusage(-1).ru_maxrss)"
    output = []
    took = seconds(
        lambda: output.append(
            box.run("python3", "-c", code, *box.launcher, "index", timeout=1800).stdout
        )
    )
    return took, int(output[0].split()[-1]) / 1024


def measure(codebase, copies):
    with sandbox(codebase, copies) as box:
        questions = itertools.cycle(QUESTIONS)
        box.api.say(f"See {'copy0/' * (copies > 1)}django/db/models/query.py:1.")

        def grep():
            box.git("grep", "--threads=1", "-ic", "middleware")

        print(f"{len(box.git('ls-files').splitlines()):,} files")
        runs = []
        for _ in range(3 if copies == 1 else 1):  # each against the greps just before and after it
            shutil.rmtree(box.data, ignore_errors=True)
            before, (indexing, peak), after = (
                medians(5, grep=grep),
                peak_of_index(box),
                medians(5, grep=grep),
            )
            runs.append((2 * indexing / (before["grep"] + after["grep"]), indexing, peak))
        ratio, indexing, peak = statistics.median_low(runs)
        size = sum(path.stat().st_size for path in box.data.glob("checkouts/*/*.db")) / 1e6
        with box.mcp() as client:
            for _ in range(8):
                client.ask(next(questions))
            times = medians(
                15,
                grep=grep,
                ask=lambda: client.ask(next(questions)),
                stats=lambda: box.slash("stats"),
            )
        print(
            f"  first index: {indexing:.1f} s, {ratio:.0f} times grep; largest process {peak:.0f} MB"
        )
        print(f"  store: {size:.0f} MB")
        for name, median in times.items():
            print(f"  {name}: {median * 1000:.0f} ms, {median / times['grep']:.1f} times grep")

        box.cli("empty")
        with box.mcp() as client:
            replies = []
            took = seconds(lambda: replies.append(client.ask(QUESTIONS[0], timeout=20)))
            print(
                f"  ask during the first build, 20 s deadline: {took:.1f} s, {replies[0].splitlines()[-1]}"
            )
            print(f"  server's peak meanwhile: {megabytes(client.server_pid(), 'VmHWM'):.0f} MB")
        box.run("pkill", "-f", f"indexer.*{box.folder}", check=False)
        time.sleep(1)


if __name__ == "__main__":
    (folder,) = paths(__doc__, "django_dir")
    measure(folder, 1)
    measure(folder, 10)
