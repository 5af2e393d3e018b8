"""Cost against recall for window and evidence sizes: python -m benchmarks.sizes CORPORA_DIR RETRIEVAL_DIR

The workload is `benchmarks.workload`, 40 turns on each codebase. Most tasks start after a gap of more than an hour,
and cache writes have the one-hour price, as on a subscription.
"""

import time
from collections import Counter, defaultdict
from dataclasses import replace
from unittest.mock import patch

from benchmarks import workload
from benchmarks.common import paths, sandbox
from live_memory.memory import budget
from live_memory.models import choose

TURNS = 40
CONTEXT = 240_000
SIZES = [
    (8, 8),
    (16, 8),
    (32, 8),
    (64, 8),
    (32, 4),
    (32, 16),
]  # window and evidence, in thousands of tokens


class Calendar:
    def __init__(self):
        self.ahead, self._time = 0, time.time

    def now(self):
        return self._time() + self.ahead

    def before(self, turn):
        self.ahead += 3700 if turn.gap else 120


if __name__ == "__main__":
    billed, needs, asked, route = Counter(), defaultdict(list), 0, choose._anthropic_route
    for _, root, questions in workload.codebases(*paths(__doc__, "corpora_dir", "retrieval_dir")):
        turns = workload.session(root, questions, TURNS)
        asked += len(turns)
        with sandbox(root) as box:
            box.set(max_context_tokens=CONTEXT)
            for window, evidence in SIZES:
                calendar = Calendar()
                with (
                    patch.multiple(
                        budget,
                        WINDOW_SHARE=window * 1000 / CONTEXT,
                        EVIDENCE_TOKENS=evidence * 1000,
                    ),
                    patch.object(
                        choose, "_anthropic_route", lambda s: replace(route(s), cache_ttl_s=3600)
                    ),
                    patch("time.time", calendar.now),
                ):
                    bill, results = workload.replay(box, turns, calendar.before)
                billed[window, evidence] += bill
                needs[window, evidence] += results
    print(
        f"{asked} questions; needs by kind: {dict(Counter(kind for kind, _, _ in needs[SIZES[0]]))}"
    )
    for (window, evidence), results in needs.items():
        kinds = ("new", "read", "follow-up", "return")
        by_kind = ", ".join(
            f"{k} {workload.share(shown for kind, _, shown in results if kind == k)}" for k in kinds
        )
        print(
            f"window {window}K, evidence {evidence}K: {billed[window, evidence] / asked:,.0f} a question; "
            f"shown {workload.share(shown for _, _, shown in results)} ({by_kind})"
        )
