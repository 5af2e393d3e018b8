"""One look at a checkout: the files that may be read, why others are not, and what a name means."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from live_memory.boot import scope
from live_memory.repo import credential_files, names
from live_memory.repo.guard import load_guard
from live_memory.repo.ignoring import IgnoreRules
from live_memory.repo.listing import Listing
from live_memory.repo.text import Reason


class Survey:
    """The files that may be read, and the reason for each other path."""

    def __init__(self, root: str, project: str) -> None:
        self.listing = Listing(root)
        self.files = self.listing.files
        self.skipped = self.listing.skipped
        self.guard = load_guard(self.listing, project)
        self._ignore_rules: dict[str, IgnoreRules] = {}

        refused = {}
        for path in self.files:
            if reason := self.guard.refusal(path):
                refused[path] = reason
            elif not names.is_utf8(path):
                refused[path] = Reason.BAD_NAME

        self._linked = credential_files.other_names(self.listing, refused)
        if self._linked:
            for path in filter(self._is_linked, self.files):
                refused[path] = Reason.CREDENTIAL

        self.skipped |= refused
        for path in refused:
            del self.files[path]

    def rule(self, path: str) -> Reason | None:
        """The rule that forbids this name, ignored or not."""
        if self._is_linked(path):
            return Reason.CREDENTIAL
        return self.guard.refusal(path)

    def refusal(self, path: str) -> Reason | None:
        """Why a path that is not among the files is forbidden."""
        listed = self.skipped.get(path)
        if listed and listed.forbids:
            return listed
        if reason := self.rule(path):
            return reason

        full = self.listing.full(path)
        if not os.path.isfile(full):
            return None

        # Under a link or in other letters, it is what the file there is.
        real = os.path.realpath(full)
        if not scope.is_inside(real, self.listing.root):
            return None if listed else Reason.OUTSIDE
        target = self.as_listed(names.relative(real, self.listing.root))
        if target in self.files:
            return None
        if target != path:
            return self.refusal(target)

        if listed:
            return None
        return self._skipped_folder(path) or Reason.IGNORED

    def would_refuse(self, path: str) -> bool:
        """Whether a path that is not on disk would be refused or ignored if it were."""
        if self.rule(path):
            return True
        if path in self.listing.absent:  # git ignores no file that it tracks
            return False

        prefix = self.listing.repository_of(path)
        if prefix not in self._ignore_rules:
            self._ignore_rules[prefix] = IgnoreRules(self.listing.full(prefix))
        return self._ignore_rules[prefix].ignores(path[len(prefix) :])

    def folder_refusal(self, folder: str) -> Reason | None:
        """Why nothing in a folder is read."""
        if folder == "./" or any(path.startswith(folder) for path in self.files):
            return None
        if reason := self._skipped_folder(f"{folder}."):
            return reason

        for path, reason in self.skipped.items():
            if path.startswith(folder):
                return reason
        if names.folders_of([f"{folder}."]).isdisjoint(self.listing.ignored):
            return self.rule(folder)
        return Reason.IGNORED

    def as_listed(self, path: str) -> str:
        """The listed spelling of a path, where the file system takes any case of letters."""
        if path in self.files or path in self.skipped:
            return path
        listed = self._by_folded_name.get(path.casefold())
        with contextlib.suppress(OSError):
            if listed and os.path.samefile(self.listing.full(listed), self.listing.full(path)):
                return listed
        return path

    def meant_by(self, name: str, folder: str) -> list[str]:
        """The paths that a name means: from `folder`, else from the root, else by their ending."""
        given = []
        for path in dict.fromkeys([os.path.join(folder, name), name]):
            full = self.listing.full(path)
            if scope.is_inside(full, self.listing.root):
                given.append(names.relative(full, self.listing.root))

        for path in given:
            if os.path.lexists(self.listing.full(path)) or self.is_outside_sparse_checkout(path):
                return [path]
        if not given:
            return []

        return _ending_in(name, self._present) or _ending_in(name, self._sparse)

    def is_outside_sparse_checkout(self, path: str) -> bool:
        """Whether a file or a folder is tracked, and a sparse checkout leaves it out."""
        if os.path.lexists(self.listing.full(path)):
            return False
        return path in self._sparse.get(_last_name(path), ())

    @cached_property
    def _by_folded_name(self) -> dict[str, str]:
        return {path.casefold(): path for path in (*self.skipped, *self.files)}

    @cached_property
    def _present(self) -> dict[str, list[str]]:
        return _by_last_name([*self.files, *self.skipped, *self.listing.ignored])

    @cached_property
    def _sparse(self) -> dict[str, list[str]]:
        """The files outside a sparse checkout, and their folders."""
        files = self.listing.outside_sparse_checkout
        folders = names.folders_of(files) - self.listing.folders
        return _by_last_name([*files, *sorted(folder.rstrip("/") for folder in folders)])

    def _is_linked(self, path: str) -> bool:
        for target in self._linked:
            if path == target or (target.endswith("/") and path.startswith(target)):
                return True
        return False

    def _skipped_folder(self, path: str) -> Reason | None:
        for folder in sorted(names.folders_of([path])):
            if folder in self.skipped:
                return self.skipped[folder]
        return None


def _ending_in(name: str, by_last_name: dict[str, list[str]]) -> list[str]:
    ending = f"/{name.strip('/')}"
    same_name = by_last_name.get(_last_name(name), ())
    return [path for path in same_name if path.rstrip("/").endswith(ending)]


def _by_last_name(paths: Iterable[str]) -> dict[str, list[str]]:
    by_last_name = defaultdict(list)
    for path in paths:
        by_last_name[_last_name(path)].append(path)
    return dict(by_last_name)


def _last_name(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2]
