"""Reads Claude Code's settings files, for their deny rules and way of signing in. Not its login."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from live_memory.boot import home, scope
from live_memory.boot.errors import Problem

Scope = Literal["user", "project", "managed"]

MANAGED_DIR = Path(
    {
        "darwin": "/Library/Application Support/ClaudeCode",
        "win32": r"C:\Program Files\ClaudeCode",
    }.get(sys.platform, "/etc/claude-code")
)


@dataclass(frozen=True)
class SettingsFile:
    """One of Claude Code's settings files, with its content."""

    scope: Scope
    path: Path
    values: dict[str, Any]

    def section(self, *names: str) -> dict[str, Any]:
        """The object under these keys, one inside the other; empty if there is none."""
        found: object = self.values
        for name in names:
            found = found.get(name) if isinstance(found, dict) else None
        return found if isinstance(found, dict) else {}


def config_dir() -> Path:
    """The folder of the user's own Claude Code settings."""
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def settings_files(*projects: str) -> list[SettingsFile]:
    """The settings files, weakest first. An unreadable one is an error: it may hold a deny."""
    places: dict[Path, Scope] = {config_dir() / "settings.json": "user"}
    for name in ("settings.json", "settings.local.json"):
        for project in projects:
            places.setdefault(Path(project, ".claude", name), "project")

    places[MANAGED_DIR / "managed-settings.json"] = "managed"
    for path in sorted(MANAGED_DIR.glob("managed-settings.d/*.json")):
        places[path] = "managed"
    places[config_dir() / "remote-settings.json"] = "managed"

    return [SettingsFile(kind, path, home.read_object(str(path))) for path, kind in places.items()]


def of_session(project: str) -> list[SettingsFile]:
    """The settings files of a session that started in this folder, weakest first."""
    root = scope.checkout_root(project)
    return settings_files(scope.main_worktree(root), root, project)


def is_declined(key: str) -> bool:
    """Whether the user told Claude Code not to use this API key."""
    return key[-20:] in state().get("customApiKeyResponses", {}).get("rejected", [])


def is_trusted(project: str) -> bool:
    """Whether Claude Code acts on a project's settings: it runs us there, or the user said so."""
    is_in_session = os.environ.get("CLAUDECODE") and os.environ.get("CLAUDE_PROJECT_DIR")
    if is_in_session and scope.project_dir() == project:
        return True

    projects = state().get("projects", {})
    for folder in (project, scope.checkout_root(project)):
        if projects.get(Path(folder).as_posix(), {}).get("hasTrustDialogAccepted"):
            return True
    return False


def state() -> dict[str, Any]:
    """What Claude Code notes about projects and keys; empty if it cannot be read."""
    path = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home(), ".claude.json")
    try:
        return home.read_object(str(path))
    except Problem:
        return {}
