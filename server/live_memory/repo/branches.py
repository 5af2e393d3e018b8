"""Which files that are ignored here git still has on another branch, or in the latest stash.

Git ignores no file that it tracks, so there they may be read.
"""

import contextlib
import os
from collections import defaultdict
from collections.abc import Collection

from live_memory.repo.checkout import Checkout
from live_memory.repo.git import GitError, git
from live_memory.repo.listing import MAX_FILE_BYTES
from live_memory.repo.reasons import Reason
from live_memory.repo.stamps import digest_of, read_bytes

# Those with the latest commits.
MAX_BRANCHES = 20


def holding(checkout: Checkout, paths: Collection[str]) -> dict[str, set[str]]:
    """Of those that nothing but git's ignore rules refuse here, git's ids for their contents."""
    wanted = []
    for path in checkout.refused(paths):
        if checkout.refusal(path) in (None, Reason.IGNORED) and path.isprintable():
            wanted.append(path)
    try:
        return _blobs(checkout.root, wanted) if wanted else {}
    except GitError:
        return {}


def is_on_disk(checkout: Checkout, path: str) -> bool:
    return os.path.lexists(checkout.full(path))


def versions_apart(checkout: Checkout, path: str, blobs: Collection[str]) -> set[str]:
    """The hashes of these contents; none if the ignored file that is on disk has one of them."""
    full = checkout.full(path)
    with contextlib.suppress(GitError, OSError):
        versions = set()
        for blob in blobs:
            data = git(checkout.root, "cat-file", "blob", blob).encode(errors="surrogateescape")
            if os.lstat(full).st_size == len(data) and read_bytes(full, len(data)) == data:
                return set()
            versions.add(digest_of(data))
        return versions
    return set()


def _blobs(root: str, paths: list[str]) -> dict[str, set[str]]:
    asked = [(commit, path) for commit in _other_commits(root) for path in paths]
    if not asked:
        return {}
    lines = "".join(f"{commit}:./{path}\n" for commit, path in asked)
    replies = git(root, "cat-file", "--batch-check", given=lines.encode()).splitlines()

    found = defaultdict(set)
    for (_, path), reply in zip(asked, replies, strict=False):
        blob, _, description = reply.partition(" blob ")
        if description.isdigit() and int(description) <= MAX_FILE_BYTES:
            found[path].add(blob)
    return dict(found)


def _other_commits(root: str) -> set[str]:
    order = ("--sort=-committerdate", f"--count={MAX_BRANCHES}")
    layout = "--format=%(objectname) %(refname) %(HEAD)"
    listed = git(root, "for-each-ref", *order, layout, "refs/heads", "refs/stash")

    commits = set()
    here = set()
    for line in listed.splitlines():
        commit, name, mark = line.split(" ", 2)
        commits.add(commit)
        if name == "refs/stash":
            commits.add(f"{commit}^3")  # its untracked files
        if mark == "*":
            here.add(commit)
    return commits - here
