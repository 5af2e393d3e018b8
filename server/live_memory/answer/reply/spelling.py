"""Writes paths so that the agent can open them from where it stands."""

import os
import posixpath
from collections.abc import Callable
from pathlib import Path

from live_memory.boot.reach import Scope
from live_memory.boot.scope import is_inside
from live_memory.repo.names import printable

Spell = Callable[[str], str]


def for_agent(scope: Scope) -> Spell:
    """Relative to the agent's folder, or absolute if that lies outside the checkout."""
    if not is_inside(scope.folder, scope.root):
        return lambda path: printable(f"{Path(scope.root).as_posix()}/{path}")
    if folder := subfolder(scope):
        return lambda path: printable(posixpath.relpath(f"/{path}", f"/{folder}"))
    return printable


def subfolder(scope: Scope) -> str:
    """Where the agent stands within the checkout; empty at its root, and outside it."""
    if scope.folder == scope.root or not is_inside(scope.folder, scope.root):
        return ""
    return Path(os.path.relpath(scope.folder, scope.root)).as_posix()
