"""Compares three ways to compact, by sequential replay: python -m benchmarks.compaction CORPORA_DIR RETRIEVAL_DIR

The workload is `benchmarks.workload`, 60 turns on each codebase, with a warm cache.
"""

import contextlib
from collections import Counter, defaultdict
from unittest.mock import patch

from benchmarks import workload
from benchmarks.common import paths, sandbox
from live_memory.memory import draft
from tests.support.local import Local

TURNS = 60


def without_classes():
    return [
        patch.object(draft.Draft, "_classed", lambda self, wanted: []),
        patch.object(
            draft, "leaving_order", lambda block, turn: (block.used >= turn, block.id)
        ),  # oldest first
    ]


ARMS = {
    "summarize only": lambda: [
        *without_classes(),
        patch.object(draft.Draft, "lossless", lambda self: None),
    ],
    "plus lossless": without_classes,
    "plus reference classes": list,
}

if __name__ == "__main__":
    totals, needs = defaultdict(Counter), defaultdict(list)
    for _, root, questions in workload.codebases(*paths(__doc__, "corpora_dir", "retrieval_dir")):
        turns = workload.session(root, questions, TURNS)
        with sandbox(root) as box:
            for arm, patches in ARMS.items():
                with contextlib.ExitStack() as stack:
                    for change in patches():
                        stack.enter_context(change)
                    billed, results = workload.replay(box, turns)
                stats = Local(box).stats()
                needs[arm] += results
                totals[arm].update(turns=len(turns), billed=billed, compactions=stats.compactions)
                totals[arm].update(
                    summaries=stats.compaction["summarizer_calls"], **stats.compaction["triggers"]
                )
                totals[arm].update(
                    {
                        name: step["tokens_removed"]
                        for name, step in stats.compaction["steps"].items()
                    }
                )
    for arm, total in totals.items():
        later = [kept for kind, kept, _ in needs[arm] if kind == "return"]
        any_read = [kept for kind, kept, _ in needs[arm] if kind != "new"]
        print(
            f"{arm}: still in the window: {workload.share(later)} of {len(later)} needs of later turns, ",
            end="",
        )
        print(f"{workload.share(any_read)} of all {len(any_read)} that had been read")
        print("   ", ", ".join(f"{name} {value:,.0f}" for name, value in total.items()))
