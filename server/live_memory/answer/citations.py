"""Checks an answer's citations and quoted names against the disk. This proves the location, not the claim."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from live_memory.core.span import Span
from live_memory.index.literal import mentions
from live_memory.memory.anchors import Anchor
from live_memory.memory.disk import Disk, is_held
from live_memory.repo.checkout import Source

MARK = " (unverified)"
# Says why, so that a correct "there is no such function" does not send the agent off to check.
NAME_MARK = " (unverified: no such name in the repository)"
MAX_NAMES = 60

_RANGE = r"L?\d{1,9}(?:[-–—]L?\d{1,9})?"
# ":12", ":12-20", ":12,30-31" or "#L12", perhaps after markup that closes the path, or with a column. The ":7.2" of
# an image's tag is none. Only ASCII counts as a word, since other scripts put no space around a citation.
_LINES = re.compile(
    rf"(?P<markup>[`*]{{0,2}})(?::|#(?=L))(?P<lines>{_RANGE}(?:, ?{_RANGE}(?=[,;)\]`]|\.?$|\.\s))*)(?::\d+)?"
    r"(?!\w|[-–—.]\d)(?P<tick>`?)",
    re.ASCII,
)
_BOUNDARY = re.compile(r"(?<![A-Za-z0-9_./\\-])")
_PATH_LIKE = re.compile(
    r"(?:[\w.@~+-]*[/\\])*[\w@+-]*(?:\.[\w+-]+)*\.[A-Za-z]\w{0,9}$|^\.{0,2}(?:/[\w.+-]+)+$",
    re.ASCII,
)
_HOST = re.compile(r"[\w.-]+\.(com|org|net|io|dev|local|internal|svc|test|ai)")
_QUOTED_NAME = re.compile(r"`([^\W\d]\w*(?:(?:\.|::|#|->)[^\W\d]\w*)*)(?:\([^`\n]*\))?`")


@dataclass(frozen=True)
class Citation:
    source: Source
    span: Span

    def __str__(self) -> str:
        return f"{self.source.path}:{self.span}"


@dataclass(frozen=True)
class Checked:
    text: str  # with today's line numbers, and a mark after whatever failed
    citations: list[Citation]
    unverified: list[str]


def check(disk: Disk, answer: str, shown: Sequence[Anchor], index_is_whole: bool) -> Checked:
    """`shown` is all the code that the model was given, oldest first."""
    checker = _Checker(disk, shown)
    lines, fenced = [], False
    for line in answer.split("\n"):
        fenced ^= line.lstrip().startswith("```")
        line = checker.citations_in(line, fenced)
        lines.append(
            _QUOTED_NAME.sub(checker.name, line) if index_is_whole and not fenced else line
        )
    return Checked(
        "\n".join(lines),
        list(dict.fromkeys(checker.verified)),
        list(dict.fromkeys(checker.unverified)),
    )


class _Checker:
    def __init__(self, disk: Disk, shown: Sequence[Anchor]) -> None:
        self._disk = disk
        self._shown: defaultdict[str, list[Anchor]] = defaultdict(list)
        for anchor in shown:
            self._shown[anchor.path].append(anchor)
        self._names: dict[str, bool] = {}
        self.verified: list[Citation] = []
        self.unverified: list[str] = []

    def citations_in(self, line: str, fenced: bool) -> str:
        pieces, position = [], 0
        for match in _LINES.finditer(line):
            before = line[position : match.start()]
            if found := self._path_before(before, fenced):
                at, path = found
                results = [
                    self._one(path, text, line) for text in re.findall(_RANGE, match["lines"])
                ]
                text = ", ".join(text + MARK * (not ok) for text, ok in results[:-1]) + ", " * (
                    len(results) > 1
                )
                last, ok = results[-1]
                pieces += [before[:at], text, last, match["markup"], match["tick"], MARK * (not ok)]
                position = match.end()
        return "".join([*pieces, line[position:]])

    def name(self, match: re.Match[str]) -> str:
        parts = re.split(r"\.|::|#|->", match[1])
        with self._disk.index.read() as sql:
            for part in parts:
                if part not in self._names and len(self._names) < MAX_NAMES:
                    self._names[part] = mentions(sql, part)
        if all(self._names.get(part, True) for part in parts):
            return match[0]
        self.unverified.append(match[1])
        return match[0] + NAME_MARK

    def _path_before(self, text: str, fenced: bool) -> tuple[int, str] | None:
        """Where the cited path starts. Names may hold spaces and brackets, so the longest real one wins."""
        checkout = self._disk.checkout
        starts = [
            boundary.start() for boundary in _BOUNDARY.finditer(text, max(0, len(text) - 400))
        ]
        for start in starts:
            if (
                path := text[start:].removeprefix(f"{checkout.root}/").removeprefix("./")
            ) in checkout.files:
                return start, path
        for start in starts:
            if (
                len(longer := [path for path in self._shown if path.endswith(f"/{text[start:]}")])
                == 1
            ):
                return start, longer[0]
        last_word = (text.split() or [""])[-1]
        like = None if fenced or "://" in last_word else _PATH_LIKE.search(last_word[-300:])
        if like and text.endswith(like[0]) and not _HOST.fullmatch(like[0]):
            return len(text) - len(like[0]), like[0]
        return None

    def _one(self, path: str, lines: str, claim: str) -> tuple[str, bool]:
        numbers = [int(number) for number in re.findall(r"\d+", lines)]
        if citation := self._verify(path, numbers[0], numbers[-1], claim):
            self.verified.append(citation)
            return str(citation), True
        self.unverified.append(text := f"{path}:{lines}")
        return text, False

    def _verify(self, path: str, start: int, end: int, claim: str) -> Citation | None:
        disk, source = self._disk, self._disk.checkout.try_read(path)
        if not source:
            return None
        # The model may have seen the file with several numberings. Each is a reading of the citation.
        by_version = defaultdict(list)
        for anchor in reversed(self._shown.get(path, ())):
            if anchor.span.start <= end and start <= anchor.span.end:
                by_version[anchor.version].append(anchor)
        held = disk.lines_held(self._shown.get(path, ()))[path]
        readings = []
        for anchors in by_version.values():
            shifts = [
                _shift(disk, anchor)
                for anchor in sorted(anchors, key=lambda anchor: anchor.span.start)
            ]
            if None not in shifts:
                first, last = start + (shifts[0] or 0), end + (shifts[-1] or 0)
                if 1 <= first <= last <= len(source.lines) and is_held(
                    source, Span(first, last), held
                ):
                    readings.append(Citation(source, Span(first, last)))
        words = set(re.findall(r"\w+", _LINES.sub("", claim)))

        def agreement(reading: Citation) -> tuple[int, int]:
            """Words that the claim shares with the names of the definitions there, then with the lines."""
            symbols = [
                span.symbol for span in disk.chunks(source) if span.span.overlaps(reading.span)
            ]
            texts = (" ".join(symbols), "\n".join(reading.span.of(source.lines)))
            named, shared = (len(words & set(re.findall(r"\w+", text))) for text in texts)
            return named, shared

        return max(readings, key=agreement, default=None)


def _shift(disk: Disk, anchor: Anchor) -> int | None:
    span = disk.locate(anchor)
    return span.start - anchor.span.start if span else None
