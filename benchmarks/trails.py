"""What a trail adds and costs: python -m benchmarks.trails CORPORA_DIR RETRIEVAL_DIR

With embeddings off, on the `real` set: ask one wording of `add-a-tool`, read its gold files, work
on 60 other files, then ask every other question. Each is asked from that same memory, and counts
the gold files whose code is in its first request. The control does the same without the first ask.
"""

import json
import random
import shutil
import statistics

from benchmarks.common import code_in, forget_all, memory_files, paths, sandbox
from tests.support.local import Local

CATEGORY = "add-a-tool"
OTHER_FILES = 60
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


def main():
    corpora, retrieval = paths(__doc__, "corpora_dir", "retrieval_dir")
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


if __name__ == "__main__":
    main()
