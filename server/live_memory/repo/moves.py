"""Where files have gone that are no longer listed, or whose name another file has taken.

A move leaves no record, so it is inferred from what has turned up in refused places. Those files
are looked at from outside. One of the very same size is hashed; none is decoded or kept.
"""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping

from live_memory.repo import causes
from live_memory.repo.causes import Cause
from live_memory.repo.listing import Listing
from live_memory.repo.refused_files import Contents, File, Walk
from live_memory.repo.stamps import Stamp, Version

# A file that git lacks counts as moved if this runs out.
SEARCH_S = 3.0
# Any edit may be a replacement, so that search comes before most questions and has to be short.
GLANCE_S, BUSY_GLANCE_S = 0.05, 0.01
# What an editor adds to the name of the file that it saves over.
_BACKUP = "~"


class _Suspects:
    """Files in refused places, by what they may share with one that has gone."""

    def __init__(self) -> None:
        self._by_inode: dict[int, list[File]] = defaultdict(list)
        self._by_size: dict[int, list[File]] = defaultdict(list)
        self._by_name: dict[str, list[File]] = defaultdict(list)
        self._arrivals: dict[tuple[str, bool], File] = {}

    def add(self, file: File) -> None:
        self._by_inode[file.stamp.inode].append(file)
        self._by_size[file.stamp.size].append(file)
        self._by_name[file.name].append(file)

    def add_arrival(self, file: File, is_guarded: bool) -> None:
        """A new file may be anything. One of a kind says as much as a thousand."""
        self._arrivals[file.ending, is_guarded] = file

    def like(self, gone: File) -> Iterator[File]:
        yield from self._by_inode[gone.stamp.inode]
        yield from self._arrivals.values()
        yield from self._by_name[gone.name]
        yield from self._by_size[gone.stamp.size]


class Search:
    def __init__(
        self,
        listing: Listing,
        gone: Mapping[str, Version],
        since: float | None,
        is_guarded: Callable[[str], object],
    ) -> None:
        """`since` is when these files were last seen; `is_guarded` tells a rule from an ignore."""
        self._listing = listing
        self._versions = gone
        self._is_guarded = is_guarded
        self._gone = [File(path, Stamp.parse(last.stamp)) for path, last in gone.items()]
        self._since = since or min(file.stamp.changed_at for file in self._gone)
        self._contents = Contents(listing)

        self._allowed: dict[int, list[str]] = {}  # by size
        for path, stamp in listing.files.items():
            self._allowed.setdefault(int(stamp.partition(" ")[0]), []).append(path)

    @functools.cached_property
    def renamed(self) -> dict[str, str]:
        """The files that are still allowed under another name, with that name."""
        found = {}
        for file in self._gone:
            for path in self._allowed.get(file.stamp.size, ()):
                is_it = file.stamp.is_same_file(Stamp.parse(self._listing.files[path]))
                if is_it and path != file.path:
                    found[file.path] = path
        return found

    def out_of_reach(self) -> set[str]:
        """Of files that are no longer listed, those that may have moved somewhere refused."""
        lost = self._lost()
        if not lost:
            return set()

        cause_of = causes.of_gone(self._listing, self._versions, self._since)
        # A branch switch is common, and walking node_modules would hold up the next question.
        by_hand = [file for file in lost if cause_of[file.path] is not Cause.SWITCHED]
        walk = Walk(self._listing, SEARCH_S, SEARCH_S)
        suspects = self._suspects(walk, by_hand)

        moved = set()
        for file in lost:
            cause = cause_of[file.path]
            is_unaccounted = cause is Cause.UNTRACKED and not walk.is_complete
            is_found = any(self._may_be(file, cause, found) for found in suspects.like(file))
            if (is_unaccounted or is_found) and not self._has_allowed_copy(file):
                moved.add(file.path)
        return moved

    def replaced(self, is_rewritten: Callable[[str], bool]) -> set[str]:
        """Of files that have changed, those whose earlier content may be somewhere refused now.

        `is_rewritten` says whether hardly anything of a file's earlier text is left in it.
        """
        lost = [file for file in self._lost() if file.stamp.size > 0]
        if not lost:
            return set()
        suspects = self._suspects(Walk(self._listing, GLANCE_S, BUSY_GLANCE_S), lost)

        moved = set()
        for file in lost:
            alike = [found for found in suspects.like(file) if found.path != file.path + _BACKUP]
            is_found = any(self._holds_earlier_text(file, found) for found in alike)
            if not is_found and any(self._may_be_edited(file, found) for found in alike):
                is_found = not self._has_switched and is_rewritten(file.path)
            if is_found and not self._has_allowed_copy(file):
                moved.add(file.path)
        return moved

    def _lost(self) -> list[File]:
        return [file for file in self._gone if file.path not in self.renamed]

    @functools.cached_property
    def _has_switched(self) -> bool:
        return causes.has_switched(self._listing.root, self._since)

    def _suspects(self, walk: Walk, wanted: list[File]) -> _Suspects:
        suspects = _Suspects()
        for found in walk.files(wanted):
            suspects.add(found)
            if self._is_arrival(found):
                suspects.add_arrival(found, bool(self._is_guarded(found.path)))
        return suspects

    def _may_be(self, gone: File, cause: Cause, found: File) -> bool:
        if gone.stamp.is_same_file(found.stamp):
            return True
        if cause is Cause.STASHED:  # it may have been brought back since
            return not found.is_busy and self._is_copy(gone, found)

        has_its_name = found.name == gone.name
        has_its_inode = found.stamp.inode == gone.stamp.inode  # which a new file may be given
        if has_its_name and has_its_inode:
            return True
        if cause is Cause.SWITCHED:
            return False

        is_new = found.stamp.changed_since(self._since)
        if found.is_busy:
            return is_new and has_its_name and cause is Cause.UNTRACKED
        if self._is_copy(gone, found):
            return True
        return (is_new and cause is Cause.UNTRACKED) or self._has_arrived_like(gone, found)

    def _holds_earlier_text(self, changed: File, found: File) -> bool:
        if changed.stamp.is_same_file(found.stamp):
            return True
        return self._is_arrival(found) and self._is_copy(changed, found)

    def _may_be_edited(self, changed: File, found: File) -> bool:
        has_its_inode = found.stamp.inode == changed.stamp.inode
        return (has_its_inode and self._is_arrival(found)) or self._has_arrived_like(changed, found)

    def _has_arrived_like(self, gone: File, found: File) -> bool:
        """Whether it could be that file, edited before it was moved."""
        if not self._is_arrival(found):
            return False
        if found.ending == gone.ending or self._is_guarded(found.path):
            return True
        return found.stamp.inode == gone.stamp.inode and found.was_renamed

    def _is_arrival(self, found: File) -> bool:
        return not found.is_busy and found.stamp.changed_since(self._since)

    def _is_copy(self, gone: File, found: File) -> bool:
        return found.stamp.size == gone.stamp.size and self._has_its_content(gone, found.path)

    def _has_allowed_copy(self, gone: File) -> bool:
        same_size = self._allowed.get(gone.stamp.size, ())
        return any(self._has_its_content(gone, path) for path in same_size)

    def _has_its_content(self, gone: File, path: str) -> bool:
        return self._contents.match(path, gone.stamp.size, self._versions[gone.path].digest)
