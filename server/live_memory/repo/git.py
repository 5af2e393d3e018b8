"""Runs git so that nothing in the repository's own configuration is executed, fetched or written."""

import os
import subprocess

from live_memory import home

# Listing 200,000 files on a cold disk takes some seconds.
TIMEOUT_S = 30
_INERT = ("core.fsmonitor=false", "core.untrackedCache=false", "log.showSignature=false", "protocol.allow=never")
# The user's own configuration, with its global ignore file, still applies.
_KEPT = ("GIT_CONFIG_", "GIT_EXEC_PATH")


class GitError(Exception):
    pass


class NoGit(GitError):
    """This is no repository, or git is not installed."""


def git(root: str, *arguments: str, timeout: float = TIMEOUT_S) -> str:
    program = home.find_program("git", root)
    if not program or not os.path.exists(os.path.join(root, ".git")):
        raise NoGit("this is not a git checkout" if program else "git is not installed")
    environment = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k.startswith(_KEPT)}
    environment |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_LITERAL_PATHSPECS": "1", "GIT_NO_LAZY_FETCH": "1"}
    environment["GIT_CEILING_DIRECTORIES"] = os.path.dirname(root)
    environment["LANGUAGE"] = "en"  # its errors are read below
    options = [part for setting in _INERT for part in ("-c", setting)]
    command = [program, "--no-pager", "-C", root, f"--work-tree={root}", *options, *arguments]
    try:
        done = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise GitError(f"git did not finish ({type(error).__name__})") from error
    if done.returncode:
        said = " ".join(done.stderr.decode(errors="replace").split())[:500]
        raise (NoGit if "not a git repository" in said else GitError)(said)
    return done.stdout.decode(errors="surrogateescape")
