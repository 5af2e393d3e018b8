"""Throwaway copies of the repository. The original is only ever read."""

import contextlib
import os
import shutil
import stat
import subprocess
from pathlib import Path

from live_memory.boot import scope
from live_memory.boot.home import Problem

# These decide how Claude Code signs in and what it may read, so today's apply, whether committed or not.
_LOCAL_FILES = (".claude/settings.json", ".claude/settings.local.json", "CLAUDE.local.md")


def make_template(root: str, project: str, commit: str, target: Path) -> None:
    """The commit and its ancestors alone: no later commit to copy a solution from, and no remote to push to."""
    target.mkdir()
    _git(root, target, "init", "--quiet", "--template=")
    fetch = ("fetch", "--quiet", "--no-tags", "--update-shallow", "--no-write-fetch-head")
    try:
        _git(root, target, *fetch, root, commit)
    except Problem:  # a partial clone lacks the files of older commits
        _git(root, target, *fetch, "--depth=1", root, commit)
    _git(root, target, "checkout", "--quiet", "-B", "main", commit)
    inner = target / os.path.relpath(project, root)
    if not inner.is_dir():
        raise Problem(f"{project} is not part of the commit {commit[:12]}. Run this from {root}.")
    for source, folder in ((scope.main_worktree(root), target), (root, target), (project, inner)):
        for name in _LOCAL_FILES:
            copy = folder / name
            # A committed link would lead the write out of the copy. It already shows the same file.
            if Path(source, name).is_file() and scope.is_inside(str(copy.resolve()), str(target)):
                copy.parent.mkdir(exist_ok=True)
                shutil.copyfile(Path(source, name), copy)


def reset(template: Path, target: Path) -> None:
    if target.exists():
        for folder, _, files in os.walk(target):  # git and some build tools leave things read-only
            for path in (
                folder,
                *(os.path.join(folder, name) for name in files if os.name == "nt"),
            ):
                os.chmod(path, stat.S_IRWXU)
        shutil.rmtree(target)
    objects = str(template / ".git" / "objects")

    def copy(source: str, destination: str) -> None:
        if scope.is_inside(
            source, objects
        ):  # the history is most of the bytes, and git never changes an object
            with contextlib.suppress(OSError):
                os.link(source, destination)
                return
        shutil.copy2(source, destination)

    shutil.copytree(template, target, symlinks=True, copy_function=copy)


def _git(root: str, folder: Path, *arguments: str) -> None:
    options = (
        "-c",
        f"core.hooksPath={os.devnull}",
        "-c",
        "protocol.file.allow=always",
        "-c",
        "maintenance.auto=false",
    )
    env = {name: value for name, value in os.environ.items() if not points_at_repository(name)}
    env |= {"GIT_NO_LAZY_FETCH": "1", "GIT_LFS_SKIP_SMUDGE": "1"}  # either would download
    command = [scope.find_program("git", root) or "git", *options, *arguments]
    done = subprocess.run(
        command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True
    )
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip()
        raise Problem(
            f"Cannot copy {root}, as `git {arguments[0]}` failed: {cause}. Nothing was spent."
        )


def points_at_repository(variable: str) -> bool:
    """Inherited from a git hook or a shell, these would turn work in a copy onto the original."""
    return variable in (
        "GIT_DIR",
        "GIT_WORK_TREE",
        "GIT_INDEX_FILE",
        "GIT_COMMON_DIR",
        "GIT_OBJECT_DIRECTORY",
    )
