"""The compact map of the repository that opens the model's prompt."""

import heapq
import math
import posixpath
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from live_memory.index.kinds import Kind

_TOP_LEVEL_SHARE = 0.25  # of the map, at most, for the top-level folders and files
_NAMES_A_FILE = 3
_CROWDING = 0.3  # each file shown makes the next one in its folder count this much less, so that the map is broad
# A repository that holds only tests or documents is still mapped.
_WEIGHTS = {
    Kind.SOURCE: 1.0,
    Kind.TEST: 0.001,
    Kind.EXAMPLE: 0.001,
    Kind.DOCS: 0.001,
    Kind.CONFIG: 0.0005,
}
_MAX_FILES = 600  # more than the largest map can show


@dataclass(frozen=True)
class _File:
    path: str
    weight: float
    entry: str


def overview(db: sqlite3.Connection, max_chars: int) -> tuple[str, list[str]]:
    """The map, and the paths of the files that it names. The same files always give the same map."""
    rows = db.execute(
        "SELECT path, kind, lines, main FROM files WHERE skipped = '' AND kind != ? AND lines",
        (Kind.BULK.value,),
    ).fetchall()
    head, shown = _top_level(
        [(path, kind) for path, kind, _, _ in rows], int(max_chars * _TOP_LEVEL_SHARE)
    )
    listed = set(shown)
    files = (
        _File(path, _WEIGHTS[kind] * math.sqrt(lines) * (1 if main else 0.5), _entry(path, main))
        for path, kind, lines, main in rows
        if main or path not in listed
    )
    room = max_chars - len(head)
    folders: dict[str, list[_File]] = {}
    for file in _by_importance(
        heapq.nsmallest(_MAX_FILES, files, key=lambda file: (-file.weight, file.path))
    ):
        folder = posixpath.dirname(file.path) or "."
        cost = len(file.entry) + (len(" ") if folder in folders else len(f"\n{folder}/: "))
        if cost <= room:
            room -= cost
            folders.setdefault(folder, []).append(file)
            shown.append(file.path)
    lines = [
        f"{folder}/: {' '.join(file.entry for file in folders[folder])}"
        for folder in sorted(folders)
    ]
    return "\n".join(filter(None, [head, *lines])), sorted(set(shown))


def _entry(path: str, main: str) -> str:
    name = posixpath.basename(path)
    return f"{name}({', '.join(main.split()[:_NAMES_A_FILE])})" if main else name


def _top_level(files: list[tuple[str, str]], room: int) -> tuple[str, list[str]]:
    """One line: the top-level folders with their file counts, largest first, then the project's own files."""
    counts = Counter(path.partition("/")[0] for path, _ in files if "/" in path)
    entries = [
        (f"{folder}/ ({counts[folder]})", "")
        for folder in sorted(counts, key=lambda f: (-counts[f], f))
    ]
    loose = [path for path, kind in files if "/" not in path and kind in (Kind.DOCS, Kind.CONFIG)]
    loose.sort(
        key=lambda path: (
            not path.lower().startswith("readme"),
            path.startswith("."),
            path[0].isupper(),
            path,
        )
    )
    line, shown = "", []
    for entry, path in [*entries, *((path, path) for path in loose)]:
        longer = f"{line}, {entry}" if line else f"Top level (files): {entry}"
        if len(longer) <= room:
            line = longer
            shown += [path] if path else []
    return line, shown


def _by_importance(files: list[_File]) -> Iterator[_File]:
    seen: defaultdict[str, int] = defaultdict(int)
    ranked = []
    for file in files:
        folder = posixpath.dirname(file.path)
        ranked.append((-file.weight / (1 + _CROWDING * seen[folder]), file.path, file))
        seen[folder] += 1
    return (file for _, _, file in sorted(ranked))
