"""The source of history: files that are committed together with the best ones."""

import contextlib
import json
import math
import os
import zlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from live_memory.boot import home
from live_memory.repo.checkout import Checkout
from live_memory.repo.git import GitError, git

_COMMITS = 2000
_TIMEOUT_S = 3
_SWEEPING = 60  # files; a larger commit is a reformat or an import, and links nothing
_ENOUGH = 2  # commits; files meet once by chance
_DOUBT = 3  # added to a file's commits, so that two of two is not taken for always
_KEPT = 15  # files
_HALF_LIFE = 500  # commits


@dataclass(frozen=True)
class History:
    """Paths are checksums, so that the stored copy names no file that may be refused later."""

    commits: Sequence[Sequence[int]]
    allowed: dict[int, str]

    def companions(self, seeds: Sequence[str]) -> dict[str, float]:
        """From 0 to 1, how surely each file changes when these do, which come best first."""
        scores: defaultdict[int, float] = defaultdict(float)
        for rank, seed in enumerate(map(_checksum, seeds), 1):
            commits = [commit for commit in self.commits if seed in commit]
            together = Counter(file for commit in commits for file in commit)
            for other, count in together.items():
                if count >= _ENOUGH and other != seed and other in self.allowed:
                    scores[other] += count / (len(commits) + _DOUBT) / rank**0.5

        best = sorted(scores, key=scores.__getitem__, reverse=True)[:_KEPT]
        scale = max([1.0, *scores.values()])
        return {self.allowed[file]: scores[file] / scale for file in best}

    def activity(self) -> dict[str, float]:
        """From 0 to 1, how much each file has changed of late."""
        changes: defaultdict[int, float] = defaultdict(float)
        for age, commit in enumerate(self.commits):
            weight = 0.5 ** (age / _HALF_LIFE) / len(commit) ** 0.5
            for file in commit:
                changes[file] += weight

        most = math.log1p(max(changes.values(), default=1.0))
        known = changes.keys() & self.allowed.keys()
        return {self.allowed[file]: math.log1p(changes[file]) / most for file in known}


def load(checkout: Checkout) -> History:
    """Git is asked again only after a new commit."""
    try:
        head = git(checkout.root, "rev-parse", "HEAD", timeout=_TIMEOUT_S).strip()
    except GitError:
        return History((), {})

    cache = os.path.join(home.state_dir(checkout.root), "history.json")
    commits = _cached(cache, head)
    if commits is None:
        commits = _read_log(checkout.root)
        with contextlib.suppress(OSError):
            home.write_private(cache, json.dumps({head: commits}))
    if not commits:
        return History((), {})
    return History(commits, {_checksum(path): path for path in checkout.files})


def _cached(cache: str, head: str) -> list[list[int]] | None:
    try:
        return [list(map(int, commit)) for commit in json.loads(home.read_text(cache))[head]]
    except (ValueError, KeyError, TypeError):
        return None


def _read_log(root: str) -> list[list[int]]:
    options = ["--no-merges", "--no-renames", "--name-only", "-z", "--format=%x00%x00"]
    try:
        log = git(root, "log", f"-n{_COMMITS}", *options, "HEAD", "--", timeout=_TIMEOUT_S)
    except GitError:  # too slow, or a partial clone without its trees
        return []

    commits = []
    for listing in log.split("\0\0"):
        paths = listing.strip("\0\n").split("\0")
        if 1 < len(paths) <= _SWEEPING:
            commits.append(list(map(_checksum, paths)))
    return commits


def _checksum(path: str) -> int:
    return zlib.crc32(path.encode(errors="surrogateescape"))
