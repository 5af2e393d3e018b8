"""Scores a companion model through the real CLI: python -m benchmarks.accuracy [--source FOLDER]

It asks questions with checkable facts about a pinned codebase, each with a fresh memory. The provider is the one in
your live-memory settings, unless the options name another.
"""

import argparse
import math
import os
import re
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from live_memory.answer import citations
from live_memory.answer.reply import Answer
from live_memory.boot.home import Problem
from live_memory.compare import consent, facts, table, tasks
from live_memory.compare.memory import Memory
from live_memory.compare.records import Record, total
from live_memory.core import settings
from live_memory.models import choose

QUESTIONS = Path(__file__).with_name("accuracy_questions.toml")
# A provider that fails this often in a row is down or refusing, and a score would say nothing of the model.
MAX_FAILURES = 3
_DENIAL = re.compile(
    r"^\W*(no|none|nothing|nowhere)\b|\bno such\b|\b(is|are|has|have|found|contains|defines|provides|ships) no\b"
    r"|(\bnot|n['’]t|\bcannot) (\w+ )?(found|find|exist|defined?|implement\w*|present|ha[sv]e?|provide\w*|includ\w*)\b"
    r"|\b(does|do|is)( not|n['’]t)\b|\bremoved\b|\bno longer\b",
    re.IGNORECASE,
)


class Question(tasks.Table):
    name: str
    text: str
    path: str
    expect: tuple[facts.Fact, ...] = ()
    proof: tuple[str, ...] = ()
    absent: str = ""
    reference: str = ""

    @model_validator(mode="after")
    def _is_checkable(self) -> Self:
        if bool(self.absent) == bool(self.expect) or bool(self.expect) != bool(self.proof):
            raise ValueError("needs either `expect` with `proof`, or `absent`")
        try:
            re.compile(self.absent)
        except re.error as error:
            raise ValueError(f"`absent` is not a regular expression: {error}") from None
        return self


class QuestionSet(tasks.Table):
    requirement: str = ""
    sha256: str = ""
    question: tuple[Question, ...] = Field(min_length=1)


class Attempt(Record):
    question: str
    repeat: int
    about_absent: bool
    correct: bool
    faults: list[str]
    cites_proof: bool
    reply: Answer


class Scores(Record):
    provider: str
    model: str
    planned: int
    stopped: str
    attempts: list[Attempt]


def load(path: Path) -> QuestionSet:
    return tasks.read_toml(path, QuestionSet, f"See {QUESTIONS.name} for the format.")


def faults(question: Question, answer: str) -> list[str]:
    """A denial must open the answer: an invented function may well be followed by what it does not do."""
    answer = answer.replace(citations.NAME_MARK, "")  # our own words, which would read as a denial
    if not question.absent:
        return [f"lacks {fact!r}" for fact in facts.missing(question.expect, answer)]
    opening = re.split(
        r"(?<=[.!?])\s|\n|, which\b|\b(?:if|when|unless)\b", answer.replace("**", "").strip()
    )[0]
    return [] if _DENIAL.search(opening) else ["does not say that there is no such thing"]


def fetch(questions: QuestionSet, folder: Path) -> Path:
    """Through pip, so that the user's own index applies. It checks the hash before it opens the archive."""
    if not (questions.requirement and questions.sha256):
        raise Problem(
            "These questions name no `requirement` and `sha256` to download. Give --source."
        )
    folder.mkdir()
    (folder / "pin.txt").write_text(f"{questions.requirement} --hash=sha256:{questions.sha256}\n")
    python = getattr(
        sys, "_base_executable", sys.executable
    )  # an environment made by uv has no pip
    name = questions.requirement.partition("=")[0]
    command = [
        python,
        "-m",
        "pip",
        "download",
        "--quiet",
        "--no-deps",
        "--no-binary",
        name,
        "-r",
        "pin.txt",
    ]
    done = subprocess.run(
        command, cwd=folder, capture_output=True, encoding="utf-8", errors="replace"
    )
    if done.returncode:
        raise Problem(
            f"{done.stderr.strip()}\npip could not fetch {name}. Unpack its sdist, and give --source."
        )
    with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
        archive.extractall(folder / "unpacked", filter="data")
    return next((folder / "unpacked").iterdir())


def verify(questions: QuestionSet, root: Path) -> None:
    """Holds each label against the code, so that another version is refused instead of scored wrongly."""
    for question in questions.question:
        place = root / question.path
        files = [file for file in (place, *place.rglob("*")) if file.is_file()]
        text = " ".join(
            word for file in files for word in file.read_text("utf-8", "replace").split()
        )
        wrong = [
            f"lacks {proof!r}" for proof in question.proof if " ".join(proof.split()) not in text
        ]
        if question.absent and (found := re.search(question.absent, text, re.IGNORECASE)):
            wrong = [f"does mention {found[0]!r}"]
        if wrong or not files:
            raise Problem(
                f"The question {question.name!r} does not fit this code: {question.path} "
                f"{wrong[0] if files else 'is missing'}. Give --source the top folder of "
                f"{questions.requirement or 'the code that the questions are about'}."
            )


def attempt(
    question: Question, repeat: int, root: Path, indexed: Memory, timeout_s: float
) -> Attempt:
    """With a copy of the index and nothing else, so that no earlier answer can be seen."""
    memory = Memory(indexed.folder.with_name("data"))
    shutil.rmtree(memory.folder, ignore_errors=True)
    shutil.copytree(indexed.folder, memory.folder)
    reply = Answer.model_validate_json(
        memory.cli(root, "ask", "--json", f"--timeout={timeout_s}", "--", question.text)
    )
    wrong = (
        faults(question, reply.answer)
        if reply.status == "answered"
        else [f"no full answer: {reply.problem}"]
    )
    return Attempt(
        question=question.name,
        repeat=repeat,
        about_absent=bool(question.absent),
        correct=not wrong,
        faults=wrong,
        cites_proof=any(place.path == question.path for place in reply.citations),
        reply=reply,
    )


def ask_all(
    questions: QuestionSet,
    root: Path,
    indexed: Memory,
    given: argparse.Namespace,
    done: list[Attempt],
) -> str:
    """Returns why it stopped early."""
    schedule = [
        (question, repeat + 1) for repeat in range(given.repeats) for question in questions.question
    ]
    for question, repeat in schedule:
        if sum(earlier.reply.cost_usd or 0 for earlier in done) >= given.max_usd:
            return f"the spending cap of ${given.max_usd:g} was reached"
        if (
            sum(earlier.reply.status == "evidence" for earlier in done[-MAX_FAILURES:])
            == MAX_FAILURES
        ):
            return f"the model failed {MAX_FAILURES} times in a row: {done[-1].reply.problem.rstrip('.')}"
        done.append(attempt(question, repeat, root, indexed, given.timeout))
        outcome = "; ".join(done[-1].faults) or "correct"
        print(
            f"[{len(done)}/{len(schedule)}] {question.name}: {outcome}", file=sys.stderr, flush=True
        )
    return ""


def render(scores: Scores) -> str:
    attempts = scores.attempts
    stopped = f"Stopped after {len(attempts)} of {scores.planned} questions: {scores.stopped}.\n\n"
    if not attempts:
        return stopped.strip()

    def share(marks: list[bool]) -> str:
        return f"{sum(marks)} of {len(marks)} ({sum(marks) / len(marks):.0%})" if marks else "-"

    by_question = {
        a.question: [b.correct for b in attempts if b.question == a.question] for a in attempts
    }
    repeats = [
        [a.correct for a in attempts if a.repeat == n] for n in sorted({a.repeat for a in attempts})
    ]
    costs = [a.reply.cost_usd for a in attempts if a.reply.model]
    rows: list[tuple[str, ...]] = [
        ("Correct", share([a.correct for a in attempts])),
        ("  facts", share([a.correct for a in attempts if not a.about_absent])),
        ("  things that do not exist", share([a.correct for a in attempts if a.about_absent])),
        ("  by repeat", ", ".join(f"{sum(marks)}/{len(marks)}" for marks in repeats)),
        ("Correct in every repeat", share([all(marks) for marks in by_question.values()])),
        (
            "Cites the file with the proof",
            share([a.cites_proof for a in attempts if not a.about_absent]),
        ),
        ("Has an unverified citation or name", share([bool(a.reply.unverified) for a in attempts])),
        ("No full answer", share([a.reply.status != "answered" for a in attempts])),
        (
            "Median time",
            table.show(statistics.median(a.reply.seconds for a in attempts), "seconds"),
        ),
        ("Total cost at list prices", table.show(total(costs) if costs else None, "usd")),
    ]
    text = table.layout(
        table.Section(f"{scores.model} through {scores.provider}", ("Measure", "result"), rows, 1)
    )
    misses = [f"{a.question} #{a.repeat}: {'; '.join(a.faults)}" for a in attempts if a.faults]
    return (
        stopped * bool(scores.stopped) + text + "\n\nIncorrect\n" * bool(misses) + "\n".join(misses)
    )


def benchmark(given: argparse.Namespace, scratch: Path) -> int:
    for option in ("repeats", "timeout", "max_usd"):
        if not 0 < getattr(given, option) < math.inf:
            raise Problem(f"--{option.replace('_', '-')} must be a number above zero.")
    if given.source and not given.source.is_dir():
        raise Problem(f"--source {given.source} is not a folder. Give the unpacked code.")
    questions = load(given.questions)
    source = given.source or fetch(questions, scratch / "download")
    verify(questions, source)
    if given.verify:
        print(f"All {len(questions.question)} questions fit the code.")
        return 0
    # A copy, since a folder inside some repository would be answered from that whole repository.
    root = Path(shutil.copytree(source, scratch / "code", symlinks=True))
    for name in ("provider", "model", "base_url"):
        if value := getattr(given, name):
            os.environ[f"LIVE_MEMORY_{name.upper()}"] = value
    route, planned = (
        choose.route(settings.load(), str(root)),
        given.repeats * len(questions.question),
    )
    if route.provider == "none":
        raise Problem(
            "The provider is `none`, so there is no model to score. Give --provider, or see `doctor`."
        )
    consent.require(
        f"{planned} questions to {route.model} through {route.provider}, paid by {route.payer}. "
        f"Spending cap: ${given.max_usd:g}, if the model's price is known.",
        given.yes,
    )
    indexed, attempts = Memory(scratch / "indexed"), []
    indexed.create()
    indexed.cli(root, "index")
    try:
        stopped = ask_all(questions, root, indexed, given, attempts)
    except (KeyboardInterrupt, Problem) as error:
        stopped = str(error).rstrip(".") or "it was interrupted"
    model = next((a.reply.model for a in attempts if a.reply.model), route.model)
    scores = Scores(
        provider=route.provider, model=model, planned=planned, stopped=stopped, attempts=attempts
    )
    print(scores.model_dump_json(indent=2) if given.json else render(scores))
    return int(bool(stopped))


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add(
        "--source",
        metavar="FOLDER",
        type=Path,
        help="the unpacked code (default: download it with pip)",
    )
    add("--questions", metavar="FILE", type=Path, default=QUESTIONS, help="your own questions")
    add("--repeats", metavar="N", type=int, default=3, help="default 3")
    for name in ("provider", "model", "base-url"):
        add(f"--{name}", help="overrides the live-memory setting")
    add("--timeout", metavar="S", type=float, default=60, help="for each question (default 60)")
    add(
        "--max-usd",
        metavar="USD",
        type=float,
        default=2,
        help="stop once this much is spent (default 2)",
    )
    add("--yes", action="store_true", help="do not ask before spending")
    add("--verify", action="store_true", help="only check the questions against the code")
    add("--json", action="store_true", help="print every answer and its grade as JSON")
    given = parser.parse_args()
    try:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            return benchmark(given, Path(scratch).resolve())
    except (Problem, OSError) as problem:
        print(settings.redact(str(problem)), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
