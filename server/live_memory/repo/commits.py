"""Branches, commits and blame, as the guard allows them. Git reads no work file for these."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from live_memory.boot import scope
from live_memory.core.span import Span
from live_memory.repo import masking
from live_memory.repo.checkout import Checkout
from live_memory.repo.git import GitError, git
from live_memory.repo.names import folder_of

TIMEOUT_S = 10
USUAL_BASES = ("origin/HEAD", "main", "master", "origin/main", "origin/master", "develop", "trunk")
# No option, no `commit:path`, and no search in messages, which could probe for a secret.
_REF = re.compile(r"(?!-)(?!.*\^\{)[^\s:\0]{1,200}")
_BLAMED = re.compile(r"(?m)^([0-9a-f]{40,64}) \d+ (\d+) (\d+)$")
_PLAIN_LOG = (
    "-z",
    "--name-only",
    "--no-renames",
    "--no-follow",
    "--no-ext-diff",
    "--no-textconv",
    "--no-color",
    "--no-notes",
    "--encoding=UTF-8",
    "--date=short",
    # No path starts with a slash, and no message holds a NUL.
    "--format=/%h%x00%ad%x00%an%x00%B",
)


class NotDownloaded(GitError):
    """A partial clone lacks old content, and live-memory never fetches."""


@dataclass(frozen=True)
class Commit:
    id: str  # abbreviated
    date: str
    author: str
    message: str  # masked
    paths: tuple[str, ...]  # the allowed ones


class Repository:
    """The repository that holds a path of the checkout. Paths are the checkout's, in and out."""

    def __init__(self, checkout: Checkout, path: str = ".") -> None:
        self.checkout = checkout
        self.prefix = "" if path == "." else f"{path}/"
        while self.prefix and not scope.has_git(checkout.full(self.prefix)):
            self.prefix = folder_of(self.prefix)

    def run(self, *arguments: str, given: bytes = b"") -> str:
        """The output of a git command in this repository."""
        folder = self.checkout.full(self.prefix)
        return git(folder, *arguments, timeout=TIMEOUT_S, given=given)

    def run_on_old_content(self, *arguments: str) -> str:
        """As `run`, for a command that needs old trees or files. May raise NotDownloaded."""
        try:
            return self.run(*arguments)
        except GitError:
            promisors = r"^(remote\..*\.promisor|extensions\.partialclone)$"
            if not self._optional("config", "--get-regexp", promisors):
                raise
        raise NotDownloaded("this partial clone has not downloaded the old content")

    def inner(self, path: str) -> str:
        """A path as this repository's git knows it."""
        return f"{path}/".removeprefix(self.prefix).rstrip("/") or "."

    def commit(self, ref: str) -> str | None:
        """The full id of a ref. Only such ids go on to other commands, so none is an option."""
        if not _REF.fullmatch(ref):
            return None
        found = self._optional("rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}")
        return found if found.isalnum() else None

    def branch(self) -> str:
        """The name of the branch that is checked out; empty if none is."""
        return self._optional("symbolic-ref", "--quiet", "--short", "HEAD")

    def branches(self) -> list[str]:
        """The names of all branches, local ones first."""
        layout = "--format=%(refname:short)"
        return self.run("for-each-ref", layout, "refs/heads", "refs/remotes").split()

    def default_branch(self) -> str:
        """The branch that this one most likely left: of the usual ones, the nearest."""
        distances = {}
        own = self.branch()
        for name in USUAL_BASES:
            if name != own and (commit := self.commit(name)):
                distances[name] = self.count(commit, "HEAD")
        return min(distances, key=distances.__getitem__, default="")

    def fork_point(self, base: str, commit: str) -> str:
        """The commit at which the two parted."""
        return self._optional("merge-base", base, commit) or base

    def count(self, after: str, until: str) -> int:
        """How many commits `until` has that `after` lacks."""
        return int(self._optional("rev-list", "--count", f"{after}..{until}", "--") or 0)

    def log(self, commits: Iterable[str], most: int, path: str = ".") -> list[Commit]:
        """The latest commits that touch a path. `commits` are ids, or ranges of ids."""
        return self._log(f"-n{most}", *commits, "--", self.inner(path))

    def log_matching(self, commits: str, most: int, globs: Iterable[str]) -> list[Commit]:
        """As `log`, for globs that may match a file or a folder at any depth."""
        pathspecs = []
        for glob in map(self.inner, globs):
            pathspecs += [f":(glob)**/{glob}", f":(glob)**/{glob}/**"]
        return self._log(f"-n{most}", commits, "--", *pathspecs, has_globs=True)

    def renames(self, commit: str) -> dict[str, str]:
        """The earlier path of each file that a commit moved. The guard may refuse either."""
        options = ("-r", "-z", "--diff-filter=R", "--name-status", "--no-commit-id")
        command = ("diff-tree", *options, "--no-ext-diff", "--no-textconv", "--relative")
        try:
            output = self.run_on_old_content(*command, "-M", commit, "--")
        except NotDownloaded:  # a file that moved unchanged is known by its id alone
            output = self.run_on_old_content(*command, "-M100%", commit, "--")
        fields = output.split("\0")

        renames = {}
        for old, new in zip(fields[1::3], fields[2::3], strict=True):
            renames[self.prefix + new] = self.prefix + old
        return renames

    def describe(self, commits: Iterable[str]) -> list[Commit]:
        """Just these commits, newest first."""
        return self._log("--no-walk", *commits, "--", ".")

    def blame(self, path: str, span: Span) -> dict[int, str]:
        """The commit of each of these lines of HEAD's version."""
        options = ("--incremental", "--no-textconv", "--no-ignore-revs-file")
        lines = f"-L{span.start},{span.end}"
        output = self.run_on_old_content("blame", *options, lines, "HEAD", "--", self.inner(path))

        commits: dict[int, str] = {}
        for commit, first, count in _BLAMED.findall(output):
            commits |= dict.fromkeys(range(int(first), int(first) + int(count)), commit)
        return commits

    def _log(self, *arguments: str, has_globs: bool = False) -> list[Commit]:
        command = ["--no-literal-pathspecs", "log"] if has_globs else ["log"]
        printed = self.run_on_old_content(*command, *_PLAIN_LOG, *arguments)
        output = printed.encode(errors="replace").decode()
        records: list[list[str]] = []
        for field in output.split("\0"):
            is_in_header = bool(records) and len(records[-1]) < 4
            if field.startswith("/") and not is_in_header:
                records.append([field[1:]])
            elif records:
                records[-1].append(field)

        commits = []
        for commit, date, author, message, *names in records:
            paths = []
            for name in filter(str.strip, names):
                paths.append(self.prefix + name.removeprefix("\n"))
            allowed = tuple(sorted(set(paths) - self.checkout.refused(paths)))
            message = masking.mask(message.strip())
            commits.append(Commit(commit, date, masking.mask(author), message, allowed))
        return commits

    def _optional(self, *arguments: str) -> str:
        """Runs a command that fails if there is no such thing, which gives an empty output."""
        try:
            return self.run(*arguments).strip()
        except GitError:
            self.run("rev-parse", "--git-dir")  # raises if the repository itself is broken
            return ""
