"""What a trail adds and costs: python -m benchmarks.trails CORPORA_DIR RETRIEVAL_DIR

With embeddings off, on the `real` set: ask one wording of `add-a-tool`, read its gold files, work
on 60 other files, then ask every other question. Each is asked from that same memory, and counts
the gold files whose code is in its first request. The control does the same without the first ask.

Then the worst case, on the `agent` set: the subject changes. All trails, and the files at hand, are
in files that other questions need and this one does not.
"""

import json
import random
import shutil
import statistics
import time
from argparse import Namespace

from benchmarks.common import code_in, forget_all, memory_files, paths, sandbox
from benchmarks.retrieval import LIMIT, QuestionSet
from live_memory.boot.inbox import Record
from live_memory.index.search.retrieve import Query, retrieve
from live_memory.memory import trails
from live_memory.memory.suggestions import Suggestions
from tests.support.local import Local

CATEGORY = "add-a-tool"
OTHER_FILES = 60
MISLEADING_TRAILS = 8
# As the retrieval scorer counts a file.
ENOUGH_BYTES = 400


def gold_paths(question):
    return [gold["path"] for gold in question["gold"]]


def share_shown(prompt, question):
    code = code_in(prompt)
    return statistics.mean(len("\n".join(code[p])) >= ENOUGH_BYTES for p in gold_paths(question))


def work(local, first, others, asks_first):
    forget_all(local.box)
    if asks_first:
        local.ask(first["question"], session="first")
    for path in [*gold_paths(first), *others]:
        local.saw(path, session="first")
    local.ask("What is the licence?", session="first")  # the window takes the reading in


def ask_each(local, questions):
    saved = local.box.folder / "saved"
    saved.mkdir(exist_ok=True)
    copies = {path: shutil.copy(path, saved) for path in memory_files(local.box)}

    shares = {}
    for question in questions:
        forget_all(local.box)
        for path, copy in copies.items():
            shutil.copy(copy, path)
        prompt = local.prompt(question["question"], session="later")
        shares[question["id"]] = share_shown(prompt, question)
    return shares


def rewordings(corpora, retrieval):
    lines = (retrieval / "real" / "questions.jsonl").read_text().splitlines()
    questions = list(map(json.loads, lines))
    first, *wordings = [question for question in questions if question["category"] == CATEGORY]
    unrelated = [question for question in questions if question["category"] != CATEGORY]

    with sandbox(corpora / first["corpus"]) as box:
        box.cli("index", timeout=1800)
        gold = {path for question in questions for path in gold_paths(question)}
        sources = box.git("ls-files", "src/*.ts", ":!*live-memory*", ":!*__tests__*").split()
        others = random.Random(1).sample(sorted(set(sources) - gold), OTHER_FILES)

        local = Local(box)
        for label, asks_first in (("without a trail", False), ("with a trail", True)):
            work(local, first, others, asks_first)
            shares = ask_each(local, [*wordings, *unrelated])
            for name, group in (("other wordings", wordings), ("unrelated questions", unrelated)):
                mean = statistics.mean(shares[question["id"]] for question in group)
                print(f"{label}: {mean:.1%} of the files for {len(group)} {name}")


def misleading_query(state, question, other_paths):
    """Fills an empty memory with trails through a few files, and takes some of those in hand."""
    dice = random.Random(question["id"])
    elsewhere = dice.sample(sorted(other_paths), min(len(other_paths), trails.MAX_FILES))
    for _ in range(MISLEADING_TRAILS):
        trail = state.store.trails.start(time.time(), "", "", ["elsewhere"])
        for path in dice.sample(elsewhere, len(elsewhere) // 2):
            trails.visit(state.store.trails, trail, Record(0, "read", path, 1, 0))
    return Query(question["question"], LIMIT, recent=tuple(elsewhere[: len(elsewhere) // 4]))


def change_of_subject(corpora, retrieval):
    asked = QuestionSet(Namespace(corpora_dir=corpora, retrieval_dir=retrieval), "agent")
    runs = {"without trails": {}, "misled by trails": {}}
    with sandbox() as box:
        for question in asked.questions:
            root = asked.roots[question["corpus"]]
            same_code = [one for one in asked.questions if one["corpus"] == question["corpus"]]
            gold = {path for one in same_code for path in gold_paths(one)}
            forget_all(box)
            with Local(box, root).state() as state:
                state.index.catch_up(state.checkout, "", float("inf"))
                query = misleading_query(state, question, gold - set(gold_paths(question)))
                suggestions = Suggestions(state.store.trails, query.text, state.checkout.files)
                misled = suggestions.added_to(query, at_hand=query.recent)
                for run, one in zip(runs.values(), (query, misled), strict=True):
                    hits = retrieve(state.index, state.checkout, one).hits
                    run[question["id"]] = [(hit.path, hit.span.start, hit.span.end) for hit in hits]

    for label, run in runs.items():
        asked.report(label, run)


def main():
    folders = paths(__doc__, "corpora_dir", "retrieval_dir")
    rewordings(*folders)
    change_of_subject(*folders)


if __name__ == "__main__":
    main()
