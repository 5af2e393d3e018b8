"""What the window's size, the cache's lifetime and keep-warm cost, and what the window buys.

    python -m benchmarks.sizes CORPORA_DIR RETRIEVAL_DIR

The workload is `benchmarks.workload`, 40 turns on each codebase. Questions are two minutes apart,
but most tasks start after a break. Costs are input tokens a question, weighted by their price.

The product acts only on whether the cache is cold. So a replay has it either cold or warm after
each break, and its requests are billed under every policy that leaves it so.
"""

import copy
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from unittest.mock import patch

from benchmarks import workload
from benchmarks.common import paths, sandbox
from live_memory.memory import budget
from live_memory.models import keep_warm, prompts
from tests.support.billing import Biller, blocks_of, equivalents

TURNS = 40
CONTEXT = 240_000
# The window in tokens, and whether the cache is cold after a break.
REPLAYS = ((8_000, True), (16_000, True), (32_000, True), (32_000, False))
STEP_S, SHORT_BREAK_S, LONG_BREAK_S = 120, 900, 3700
PING_EVERY_S = 300 - keep_warm.MARGIN_S
MOST_PINGS = keep_warm.MAX_IDLE_S // PING_EVERY_S


@dataclass(frozen=True)
class Policy:
    break_s: int
    lifetime: str
    pings: bool = False

    @property
    def is_cold_after_a_break(self):
        return self.break_s == LONG_BREAK_S or (self.lifetime == "5m" and not self.pings)

    def __str__(self):
        pings = " with pings" if self.pings else ""
        return f"{self.break_s // 60} min breaks, {self.lifetime} cache{pings}"


POLICIES = (
    Policy(LONG_BREAK_S, "1h"),
    Policy(LONG_BREAK_S, "5m"),
    Policy(LONG_BREAK_S, "5m", pings=True),
    Policy(SHORT_BREAK_S, "1h"),
    Policy(SHORT_BREAK_S, "5m"),
    Policy(SHORT_BREAK_S, "5m", pings=True),
)


def replay(box, turns, window, is_cold):
    """Each turn's requests, and whether each need was shown."""
    real_time = time.time
    ahead_s = 0
    firsts = []

    def before(turn):
        nonlocal ahead_s
        ahead_s += LONG_BREAK_S if turn.gap and is_cold else STEP_S
        firsts.append(len(box.api.calls))

    with (
        patch.object(budget, "WINDOW_SHARE", window / CONTEXT),
        patch("time.time", lambda: real_time() + ahead_s),
    ):
        _, needs = workload.replay(box, turns, before)

    bodies = [call.body for call in box.api.calls]
    ends = [*firsts[1:], len(bodies)]
    return [bodies[first:end] for first, end in zip(firsts, ends, strict=True)], needs


def bill(policy, turns, requests):
    now = 0
    biller = Biller()
    total = 0

    def send(body, at):
        biller.now = lambda: at
        return equivalents(biller.bill(with_lifetime(body, policy.lifetime)))

    ping = None
    for turn, bodies in zip(turns, requests, strict=True):
        pause_s = policy.break_s if turn.gap else STEP_S
        if policy.pings and ping:
            for number in range(1, min(MOST_PINGS, pause_s // PING_EVERY_S) + 1):
                total += send(ping, now + number * PING_EVERY_S)

        now += pause_s
        total += sum(send(body, now) for body in bodies)
        was_compacted = len(bodies) > 1  # which ends the pings
        ping = None if was_compacted else as_ping(bodies[0])
    return total


def with_lifetime(body, lifetime):
    body = copy.deepcopy(body)
    for block in blocks_of(body):
        if "cache_control" in block:
            block["cache_control"]["ttl"] = lifetime
    return body


def as_ping(body):
    body = copy.deepcopy(body)
    body["messages"][0]["content"][-1]["text"] = prompts.PING
    return body


def measure(root, turns, billed, shown):
    with sandbox(root) as box:
        box.set(max_context_tokens=CONTEXT)
        for window, is_cold in REPLAYS:
            requests, needs = replay(box, turns, window, is_cold)
            if is_cold:
                shown[window] += [was_shown for _, _, was_shown in needs]

            for policy in POLICIES:
                if policy.is_cold_after_a_break == is_cold:
                    billed[window, policy] += bill(policy, turns, requests)


def main():
    billed = Counter()
    shown = defaultdict(list)
    asked = 0
    codebases = workload.codebases(*paths(__doc__, "corpora_dir", "retrieval_dir"))
    for name, root, questions in sorted(codebases, key=size_of):
        turns = workload.session(root, questions, TURNS)
        asked += len(turns)
        measure(root, turns, billed, shown)

        print(f"With {name}, {asked} questions so far")
        for window, flags in shown.items():
            print(f"  window {window:,}: {workload.share(flags)} of needs in the first request")
        for (window, policy), total in billed.items():
            print(f"  window {window:,}, {policy}: {total / asked:,.0f}", flush=True)


def size_of(codebase):
    _, root, _ = codebase
    return sum(path.stat().st_size for path in root.rglob("*.py"))


if __name__ == "__main__":
    main()
