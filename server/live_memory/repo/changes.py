"""Which files differ between a commit and the disk, or between two commits, and their old text.

`git status` and `git diff` would run the clean filters that a repository configures. So git only
lists trees and its index and hashes raw bytes, and the comparing is done here.
"""

import os
import re
from dataclasses import dataclass, replace

from live_memory.repo import masking
from live_memory.repo.commits import Repository
from live_memory.repo.reasons import Reason
from live_memory.repo.stamps import Stamp
from live_memory.repo.text import Unreadable, to_text

MAX_BLOB_BYTES = 10 * 1024 * 1024
# Well within the shortest limit on a command line, which is that of Windows.
_PATH_CHARS_A_CALL = 20_000

_TREE_ENTRY = re.compile(r"100\d{3} blob (\w+)\t([^\0]*)\0")
_INDEX_ENTRY = re.compile(
    r"(?P<tag>\S) (?P<mode>\d{6}) (?P<blob>\w+) (?P<stage>\d)\t(?P<name>[^\0]*)\0"
    r"(?:  ctime: .*\n  mtime: (?P<s>\d+):(?P<ns>\d+)\n(?:  .*\n)*?  size: (?P<size>\d+).*\n)?"
)
_OUTSIDE_SPARSE_CHECKOUT = "S"
_SUBMODULE = "160000"

# The id of each file's content, by path.
Tree = dict[str, str]


@dataclass(frozen=True)
class Change:
    path: str
    old: str  # the id of its content before; empty if it was added
    new: str  # and after; empty if it was deleted
    renamed_from: str = ""


@dataclass(frozen=True)
class Changes:
    files: tuple[Change, ...]
    refused: int  # how many more there are, which may not be named


@dataclass(frozen=True)
class WorkTree:
    files: Tree
    staged: Tree
    conflicted: frozenset[str]
    inner: tuple[str, ...]  # the repositories within it, which it does not cover


def tree(repository: Repository, commit: str | None) -> Tree:
    """Its regular files. There is no commit in a new repository, nor before the first."""
    if not commit:
        return {}
    found = {}
    for blob, name in _TREE_ENTRY.findall(repository.run("ls-tree", "-r", "-z", commit)):
        found[repository.prefix + name] = blob
    return found


def work_tree(repository: Repository) -> WorkTree:
    """A file whose size and time are those in git's index is not read. Nor is a refused one."""
    checkout = repository.checkout
    files: Tree = {}
    staged: Tree = {}
    conflicted = set()
    inner = []
    to_hash = []

    listing = repository.run("ls-files", "-z", "-t", "--stage", "--debug")
    for entry in _INDEX_ENTRY.finditer(listing):
        path = repository.prefix + entry["name"]
        if entry["mode"] == _SUBMODULE:
            inner.append(f"{path}/")
        if not entry["mode"].startswith("100"):
            continue
        staged[path] = entry["blob"]
        if entry["stage"] != "0":
            conflicted.add(path)

        if path in checkout.files and not _is_as_staged(checkout.files[path], entry):
            to_hash.append(path)
        elif entry["tag"] == _OUTSIDE_SPARSE_CHECKOUT or _exists(repository, path):
            files[path] = entry["blob"]

    untracked = repository.run("ls-files", "-z", "--others", "--exclude-standard")
    for name in untracked.split("\0"):
        path = repository.prefix + name
        if path in checkout.files:
            to_hash.append(path)
        elif name.endswith("/"):
            inner.append(path)

    files |= _hashed(repository, to_hash)
    readable = [folder for folder in inner if not checkout.left_out(folder)]
    return WorkTree(files, staged, frozenset(conflicted), tuple(readable))


def between(repository: Repository, before: Tree, after: Tree) -> Changes:
    differing = []
    for path in sorted(before.keys() | after.keys()):
        if before.get(path) != after.get(path):
            differing.append(Change(path, before.get(path, ""), after.get(path, "")))

    refused = repository.checkout.refused(change.path for change in differing)
    hidden = set(map(after.get, refused))
    allowed = []
    for change in differing:
        has_moved_out_of_reach = not change.new and change.old in hidden
        if change.path not in refused and not has_moved_out_of_reach:
            allowed.append(change)
    return Changes(_with_renames(allowed), len(differing) - len(allowed))


def old_lines(repository: Repository, path: str, blob: str) -> tuple[str, ...]:
    """Masked as a whole, since a secret may span lines. Raises Unreadable."""
    checkout = repository.checkout
    if checkout.refused([path]):
        raise Unreadable(checkout.refusal(path) or Reason.IGNORED)
    if not blob:
        return ()
    if int(repository.run("cat-file", "-s", blob)) > MAX_BLOB_BYTES:
        raise Unreadable(Reason.TOO_LARGE)

    data = repository.run("cat-file", "blob", blob).encode(errors="surrogateescape")
    text = masking.mask(to_text(path, data))
    return tuple(text.removesuffix("\n").split("\n")) if text else ()


def may_have_moved_out_of_reach(repository: Repository, changes: Changes) -> bool:
    """Whether a file that seems deleted could lie, edited or not, where the guard forbids it."""
    checkout = repository.checkout
    has_refused = any(reason.forbids for reason in checkout.skipped.values())
    return has_refused or bool(changes.refused or checkout.ignored)


def _is_as_staged(stamp: str, entry: re.Match[str]) -> bool:
    if not entry["size"]:
        return False
    listed = Stamp.parse(stamp)
    modified_ns = int(entry["s"]) * 10**9 + int(entry["ns"])
    return (listed.size, listed.modified_ns) == (int(entry["size"]), modified_ns)


def _exists(repository: Repository, path: str) -> bool:
    checkout = repository.checkout
    full = checkout.full(path)
    return path in checkout.files or os.path.isfile(full)


def _hashed(repository: Repository, paths: list[str]) -> Tree:
    batches: list[list[str]] = []
    size = _PATH_CHARS_A_CALL
    for path in paths:
        size += len(path) + 3
        if size > _PATH_CHARS_A_CALL:
            batches.append([])
            size = len(path)
        batches[-1].append(path)

    found: Tree = {}
    for batch in batches:
        blobs = repository.run("hash-object", "--no-filters", "--", *map(repository.inner, batch))
        found.update(zip(batch, blobs.split(), strict=True))
    return found


def _with_renames(changes: list[Change]) -> tuple[Change, ...]:
    """A file that went and one that came are one if their content is the same."""
    gone = {change.old: change for change in changes if not change.new}
    paired = []
    sources = set()
    for change in changes:
        if not change.old and (source := gone.pop(change.new, None)):
            sources.add(source.path)
            paired.append(replace(change, old=source.old, renamed_from=source.path))
        else:
            paired.append(change)
    return tuple(change for change in paired if change.path not in sources)
