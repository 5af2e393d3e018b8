"""Scores retrieval through the real CLI: python -m benchmarks.retrieval CORPORA_DIR RETRIEVAL_DIR

RETRIEVAL_DIR holds the scorer (score.py) and a question set; CORPORA_DIR holds the codebases that the set names.
No model is called.
"""

import argparse
import json
import os
import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

SERVER = Path(__file__).resolve().parent.parent / "server"
LIMIT = 60  # results a question, which is the default of the search itself


def search(root: str, questions: list[str], limit: int) -> list[list[tuple[str, int, int]]]:
    """Each question's spans, from a new index and with none of the user's settings or credentials."""
    with tempfile.TemporaryDirectory() as home:
        environment = {
            "PATH": os.defpath,
            "HOME": home,
            "PYTHONPATH": str(SERVER),
            "PYTHONUTF8": "1",
            "LIVE_MEMORY_DATA_DIR": str(Path(home) / "data"),
            "LIVE_MEMORY_PROVIDER": "none",
        }
        finished = subprocess.run(
            [sys.executable, "-m", "live_memory", "search", "-", "--json", "--limit", str(limit)],
            input="".join(" ".join(question.split()) + "\n" for question in questions),
            cwd=root,
            env=environment,
            capture_output=True,
            encoding="utf-8",
        )
    if finished.returncode:
        sys.exit(f"search failed in {root}:\n{finished.stderr}")
    replies = [json.loads(line) for line in finished.stdout.split("\n") if line]
    return [
        [(hit["path"], hit["start"], hit["end"]) for hit in reply["results"]] for reply in replies
    ]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpora_dir", type=Path)
    parser.add_argument("retrieval_dir", type=Path)
    parser.add_argument(
        "--set", default="dev", help="the question set's folder in RETRIEVAL_DIR (default: dev)"
    )
    parser.add_argument(
        "--limit", type=int, default=LIMIT, help=f"results for each question (default: {LIMIT})"
    )
    arguments = parser.parse_args()

    scorer: dict[str, Any] = runpy.run_path(str(arguments.retrieval_dir / "score.py"))
    roots, questions = scorer["load"](
        arguments.corpora_dir, arguments.retrieval_dir / arguments.set
    )
    run: dict[str, list[tuple[str, int, int]]] = {}
    for corpus, root in roots.items():
        asked = [question for question in questions if question["corpus"] == corpus]
        started = time.monotonic()
        spans = search(root, [question["question"] for question in asked], arguments.limit)
        run.update(zip((question["id"] for question in asked), spans, strict=True))
        print(
            f"{corpus}: indexed and {len(asked)} questions in {time.monotonic() - started:.1f} s",
            file=sys.stderr,
        )

    for source, overall in scorer["evaluate"](roots, questions, run).items():
        subset = [question for question in questions if question["source"] == source]
        by_corpus = scorer["evaluate"](roots, subset, run, "corpus")
        for label, row in [
            (source, overall),
            *((f"  {corpus}", row) for corpus, row in by_corpus.items()),
        ]:
            print(
                f"{label:14} n={row['n']:<4}", *(f"{key} {row[key]:.3f}" for key in scorer["KEYS"])
            )


if __name__ == "__main__":
    main()
