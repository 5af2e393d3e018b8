"""Runs git so that nothing in the repository's own configuration is executed, fetched or written."""

import os

from live_memory.boot import processes, scope

# Listing 200,000 files on a cold disk takes some seconds.
TIMEOUT_S = 30
_INERT = (
    "core.fsmonitor=false",
    "core.untrackedCache=false",
    "log.showSignature=false",
    "protocol.allow=never",
)
# The user's own configuration, with its global ignore file, still applies.
_KEPT = ("GIT_CONFIG_", "GIT_EXEC_PATH")


class GitError(Exception):
    pass


class NoGit(GitError):
    """This is no repository, or git is not installed."""


def git(root: str, *arguments: str, timeout: float = TIMEOUT_S) -> str:
    program = scope.find_program("git", root)
    if not program or not os.path.exists(os.path.join(root, ".git")):
        raise NoGit("this is not a git checkout" if program else "git is not installed")
    environment = {
        k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k.startswith(_KEPT)
    }
    environment |= {
        "GIT_OPTIONAL_LOCKS": "0",
        "GIT_LITERAL_PATHSPECS": "1",
        "GIT_NO_LAZY_FETCH": "1",
    }
    environment["GIT_CEILING_DIRECTORIES"] = os.path.dirname(root)
    environment["LANGUAGE"] = "en"  # its errors are read below
    options = [part for setting in _INERT for part in ("-c", setting)]
    command = [program, "--no-pager", "-C", root, f"--work-tree={root}", *options, *arguments]
    done = processes.run(command, timeout, env=environment)
    if done.status != 0:
        said = " ".join(done.errors.split())[:500]
        if "not a git repository" in said:
            raise NoGit(said)
        raise GitError(said)
    return done.output.decode(errors="surrogateescape")
