"""Finds the files and the quoted names that are said to exist, and do not."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from live_memory.answer import left_out
from live_memory.answer.citations import quoted, wording
from live_memory.answer.citations.files import Files
from live_memory.answer.citations.forms import Line
from live_memory.answer.citations.names import Names, Verdict
from live_memory.memory.disk import Disk

# These say why, so that the agent need not go and check.
NAME_MARK = " (unverified: no such name in the repository)"
SKIPPED_MARK = " (unverified: not in the index, but some files were skipped)"
OWNER_MARK = " (unverified: that name is defined elsewhere)"
FILE_MARK = " (unverified: no such file)"

# More than a reply of the largest size can name.
MAX_FILES = 1000

_MEMBER_OF_FILE = re.compile(r"#|::|->")


@dataclass(frozen=True)
class Suspect:
    """A file or a name that does not exist."""

    start: int
    end: int
    written: str
    mark: str


class Missing:
    def __init__(self, disk: Disk, files: Files, history: str, index_is_whole: bool) -> None:
        self._disk = disk
        self._files = files
        self._history = history
        self._index_is_whole = index_is_whole
        self._names = Names(disk, history)
        self._excused: set[str] = set()  # proposed, or said not to exist
        self._looks = 0

    def claimed_in(self, line: Line) -> Iterator[Suspect]:
        suspects = [*self._missing_files(line), *self._missing_names(line)]
        excused_end = 0
        marked_end = 0
        for suspect in sorted(suspects, key=lambda suspect: suspect.start):
            start, end = suspect.start, suspect.end
            is_listed = excused_end and wording.is_listed_after(line.text, excused_end, start)
            if is_listed or _is_excused(line, suspect):
                self._excused.add(suspect.written)
                excused_end = end
            elif suspect.written not in self._excused and end != marked_end:
                marked_end = end
                yield suspect

    def _missing_files(self, line: Line) -> Iterator[Suspect]:
        with_lines = {pointer.name for pointer in line.pointers}
        for name in line.names:
            if not name.paths and name not in with_lines and self._is_invented(name.written):
                yield Suspect(name.start, name.end, name.written, FILE_MARK)

    def _missing_names(self, line: Line) -> Iterator[Suspect]:
        if line.is_fenced or not self._index_is_whole:
            return
        files = {name.written.removeprefix("@") for name in line.names}
        for found in quoted.names_in(line.text):
            if not found.is_alone and wording.is_example(line.text, found.start):
                continue
            if _MEMBER_OF_FILE.split(found.name)[0] in files:
                continue
            if mark := self._mark_for(found.name):
                yield Suspect(found.start, found.end, found.name, mark)

    def _is_invented(self, written: str) -> bool:
        """Code may name a file that it writes, and git one that was deleted."""
        self._looks += 1
        if self._looks > MAX_FILES:
            return False
        if written in self._history or self._names.is_mentioned(written):
            return False
        return self._files.is_invented(written)

    def _mark_for(self, name: str) -> str:
        verdict = self._names.judge(name)
        if verdict is Verdict.WRONG_OWNER:
            return OWNER_MARK
        if verdict is Verdict.MISSING:
            return self._missing_mark
        return ""

    @functools.cached_property
    def _missing_mark(self) -> str:
        return SKIPPED_MARK if left_out.may_hide_code(self._disk) else NAME_MARK


def _is_excused(line: Line, suspect: Suspect) -> bool:
    if line.is_fenced:
        return wording.introduces_new_code(line.lead_in)
    if suspect.mark == FILE_MARK and wording.is_a_destination(line.text, suspect.start):
        return True
    if wording.is_listed_as_new(line.lead_in, line.text, suspect.start):
        return True
    return wording.is_no_claim(line.text, suspect.start, suspect.end)
