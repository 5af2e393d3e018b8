"""The companion's read-only tools. Each goes through the guard, and is bounded in time and in output."""

import asyncio
import fnmatch
import json
import time
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from live_memory.answer import evidence
from live_memory.answer.question import Question
from live_memory.answer.refresh import Snapshot
from live_memory.boot.home import Problem
from live_memory.core.span import Span
from live_memory.core.threads import in_thread
from live_memory.index.literal import grep
from live_memory.index.retrieve import Query, retrieve
from live_memory.memory import blocks
from live_memory.memory.anchors import Anchor
from live_memory.memory.blocks import Block, Kind
from live_memory.memory.disk import Disk
from live_memory.models import prompts
from live_memory.models.base import ModelError, Reply, ToolSpec
from live_memory.repo import masking
from live_memory.repo.git import GitError, git
from live_memory.repo.text import Unreadable

MAX_ROUNDS = 5
MAX_CALLS_A_ROUND = 12
TIMEOUT_S = 10
RESULT_TOKENS = 4000
# Kept free for the notices that end the loop, and for the framing of calls and results.
RESERVE_TOKENS = 250
# The model is told to answer when this share of the time, or this many seconds if that is less, is left.
ANSWER_SHARE, ANSWER_S = 0.35, 15


class _Search(BaseModel):
    query: str = Field(min_length=1, max_length=2000)


class _Grep(BaseModel):
    text: str = Field(min_length=1, max_length=500)
    path: str = ""
    ignore_case: bool = False


class _Read(BaseModel):
    path: str
    start: int = 1
    end: int = 0


class _Where(BaseModel):
    path: str = ""


_TOOLS: dict[str, tuple[type[BaseModel], str]] = {
    "search": (_Search, "Ranked search for words or symbols. Returns code."),
    "grep": (_Grep, "Lines with this literal text (no regex). path: a folder or glob."),
    "read_lines": (_Read, "Lines start to end of a file."),
    "list_files": (_Where, "Files in a folder, or matching a glob."),
    "git_history": (_Where, "Latest commit subjects and their files, for a path or for all."),
}


def _schema(arguments: type[BaseModel]) -> dict[str, Any]:
    full = arguments.model_json_schema()
    properties = {name: {"type": field["type"]} for name, field in full["properties"].items()}
    return {"type": "object", "properties": properties, "required": full.get("required", [])}


SPECS = tuple(
    ToolSpec(name, text, _schema(arguments)) for name, (arguments, text) in _TOOLS.items()
)


class Toolbox:
    """One question's tools. `shown` and `paths` gather all that they gave the model."""

    def __init__(
        self, disk: Disk, snapshot: Snapshot, question: Question, room: int, reply: Reply
    ) -> None:
        self._disk, self._question, self._budget = disk, question, snapshot.budget
        self._room, self._reply = room - RESERVE_TOKENS, reply
        self._progress = question.caller.progress
        self._calls: Counter[int] = Counter()
        self._last_round: int | None = None
        self.shown: list[Anchor] = []
        self.paths: set[str] = set()

    async def call(self, name: str, arguments: object) -> str:
        round_number = len(self._reply.rounds)
        if self._last_round is not None and round_number > self._last_round:
            raise ModelError(
                "The model kept calling tools instead of answering. Ask a narrower question."
            )
        self._count(round_number, arguments)
        late = self._question.seconds_left < min(ANSWER_S, self._question.timeout_s * ANSWER_SHARE)
        if self._room < 100 or self._calls[round_number] > MAX_CALLS_A_ROUND:
            self._last_round = round_number
            if self._room < -RESERVE_TOKENS:
                raise ModelError(
                    "The model's tool calls filled its context. Ask a narrower question."
                )
            return "Not run."
        await self._progress(f"Looking further: {name[:40]}")
        text = self._within_room(await self._run(name, arguments))
        if late or len(self._calls) >= MAX_ROUNDS or self._room < 100:
            self._last_round = round_number
        return text

    def closing(self) -> str:
        return "" if self._last_round is None else prompts.ANSWER_NOW

    def _count(self, round_number: int, arguments: object) -> None:
        """The model's own words stay in the context too, and so does its thinking, which only usage shows."""
        if not self._calls[round_number] and self._reply.rounds:
            last = self._reply.rounds[-1]
            reported = (
                self._budget.context - self._budget.output - last.prompt_tokens - last.output_tokens
            )
            self._room = min(
                self._room - self._budget.tokens(self._reply.text), reported - RESERVE_TOKENS
            )
        self._calls[round_number] += 1
        self._room -= self._budget.tokens(json.dumps(arguments)) + 60

    async def _run(self, name: str, arguments: object) -> list[Block]:
        if name not in _TOOLS:
            return _lines([f"There is no such tool. The tools are: {', '.join(_TOOLS)}."])
        try:
            given = _TOOLS[name][0].model_validate(arguments)
            async with asyncio.timeout(min(TIMEOUT_S, self._question.seconds_left / 2)):
                return await in_thread(getattr(self, f"_{name}"), given) or _lines(
                    ["Nothing found."]
                )
        except ValidationError as error:
            first = error.errors()[0]
            return _lines(
                [
                    f"Invalid arguments: {'.'.join(map(str, first['loc']))} {first['msg']}. Send a JSON object."
                ]
            )
        except Unreadable as error:
            return _lines([f"Not available: {error}."])
        except (TimeoutError, GitError, Problem, ValueError) as error:
            return _lines([f"The tool failed: {str(error)[:200] or 'it took too long'}."])

    def _within_room(self, result: list[Block]) -> str:
        room = min(RESULT_TOKENS, self._room)
        kept: list[Block] = []
        for block in result:
            same_file = bool(kept) and kept[-1].path == block.path
            room -= self._budget.tokens(block.text) if same_file else self._budget.size([block])
            if room < 0:
                break
            kept.append(block)
        self.shown += [block.anchors[0] for block in kept if block.is_code]
        self.paths |= {anchor.path for block in kept if block.is_code for anchor in block.anchors}
        text = blocks.render(kept) + ("(cut here; ask for less)" if len(kept) < len(result) else "")
        self._room -= self._budget.tokens(text)
        return text

    def _search(self, given: _Search) -> list[Block]:
        room = min(RESULT_TOKENS * 3 // 4, self._room)
        found = retrieve(self._disk.index, self._disk.checkout, Query(given.query, 20))
        return evidence.by_file(evidence.select(self._disk, found, room, self._budget))

    def _grep(self, given: _Grep) -> list[Block]:
        """Over the index's masked text, so that a search cannot probe for a secret."""
        disk, wanted, until = self._disk, self._matcher(given.path), time.monotonic() + TIMEOUT_S
        places: list[tuple[str, int, str]] = []
        with disk.index.read() as sql:
            for place in grep(sql, given.text, given.ignore_case):
                if place[0] in disk.checkout.files and wanted(place[0]):
                    places.append(place)
                if len(places) > 100 or time.monotonic() > until:
                    break
        found = []
        for path, number, line in places[:100]:
            if (source := disk.checkout.try_read(path)) and source.lines[number - 1 : number] == (
                line,
            ):
                found.append(blocks.excerpt(disk, source, Span(number, number)))
        return found + _lines(["(there are more; narrow the path)"] if len(places) > 100 else [])

    def _read_lines(self, given: _Read) -> list[Block]:
        disk = self._disk
        source = disk.checkout.read(disk.checkout.resolve(given.path))
        start = max(1, given.start)
        end = min(given.end or start + 199, start + 999, len(source.lines))
        # In short pieces, so that even a small budget gets some, and a later edit voids only the piece it touches.
        pieces = [Span(first, min(first + 9, end)) for first in range(start, end + 1, 10)]
        read = [blocks.excerpt(disk, source, piece) for piece in pieces]
        return read + _lines([f"({source.path} has {len(source.lines)} lines)"])

    def _list_files(self, given: _Where) -> list[Block]:
        paths = sorted(filter(self._matcher(given.path), self._disk.checkout.files))
        if len(paths) <= 150:
            return [Block(Kind.NOTICE, f"{path}\n", (Anchor(path),)) for path in paths]
        depth = next(
            n for n in range(1, 100) if len({tuple(path.split("/")[:n]) for path in paths}) > 1
        )
        groups = Counter("/".join(path.split("/")[:depth]) for path in paths)
        return _lines(
            name if name in self._disk.checkout.files else f"{name}/ ({n} files)"
            for name, n in groups.items()
        )

    def _git_history(self, given: _Where) -> list[Block]:
        checkout = self._disk.checkout
        path = checkout.resolve(given.path) if given.path else "."
        if reason := checkout.refusal(path):
            raise Unreadable(reason)
        options = (
            "-n15",
            "-z",
            "--name-only",
            "--no-renames",
            "--no-ext-diff",
            "--no-textconv",
            "--no-color",
        )
        log = git(
            checkout.root, "log", *options, "--format=%x01%h %as %s", "--", path, timeout=TIMEOUT_S
        )
        commits = []
        for entry in log.encode(errors="replace").decode().split("\x01")[1:]:
            subject, *names = entry.split("\0")
            allowed = [
                name for raw in names if (name := raw.lstrip("\n")) and not checkout.refusal(name)
            ]
            commits.append(
                f"{masking.mask(subject)[:200]}: {', '.join(allowed[:12])}{', …' * (len(allowed) > 12)}"
            )
        return _lines(commits)

    def _matcher(self, pattern: str) -> Callable[[str], bool]:
        if any(mark in pattern for mark in "*?"):
            return lambda path: fnmatch.fnmatchcase(
                f"/{path}", "*/" + pattern.removeprefix("./").replace("**/", "*")
            )
        folder = self._disk.checkout.resolve(pattern)
        return lambda path: folder in (".", path) or path.startswith(f"{folder}/")


def _lines(lines: Iterable[str]) -> list[Block]:
    return [Block(Kind.NOTICE, f"{line}\n") for line in lines]
