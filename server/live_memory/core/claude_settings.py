"""Reads Claude Code's settings files, for their deny rules and their way of signing in. Never its login."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from live_memory.boot import home, scope
from live_memory.boot.home import Problem

MANAGED_DIR = Path(
    {
        "darwin": "/Library/Application Support/ClaudeCode",
        "win32": r"C:\Program Files\ClaudeCode",
    }.get(sys.platform, "/etc/claude-code")
)


@dataclass(frozen=True)
class SettingsFile:
    scope: Literal["user", "project", "managed"]
    path: Path
    values: dict[str, Any]

    def section(self, name: str) -> dict[str, Any]:
        value = self.values.get(name)
        return value if isinstance(value, dict) else {}


def config_dir() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def settings_files(*projects: str) -> list[SettingsFile]:
    """The files that apply, weakest first. One that cannot be read is an error, as it may hold a deny rule."""
    user = config_dir() / "settings.json"
    shared = [
        Path(p, ".claude", name)
        for name in ("settings.json", "settings.local.json")
        for p in projects
    ]
    managed = [
        *(
            MANAGED_DIR / "managed-settings.json",
            *sorted(MANAGED_DIR.glob("managed-settings.d/*.json")),
        ),
        config_dir() / "remote-settings.json",
    ]
    return [
        SettingsFile("user", user, home.read_object(str(user))),
        *(
            SettingsFile("project", p, home.read_object(str(p)))
            for p in dict.fromkeys(shared)
            if p != user
        ),
        *(SettingsFile("managed", p, home.read_object(str(p))) for p in managed),
    ]


def is_declined(key: str) -> bool:
    """Whether the user told Claude Code not to use this API key."""
    return key[-20:] in _state().get("customApiKeyResponses", {}).get("rejected", [])


def is_trusted(project: str) -> bool:
    """Whether Claude Code itself acts on this project's settings: it runs us from there, or the user said so."""
    if (
        os.environ.get("CLAUDECODE")
        and os.environ.get("CLAUDE_PROJECT_DIR")
        and scope.project_dir() == project
    ):
        return True
    projects = _state().get("projects", {})
    folders = (project, scope.checkout_root(project))
    return any(
        projects.get(Path(folder).as_posix(), {}).get("hasTrustDialogAccepted")
        for folder in folders
    )


def _state() -> dict[str, Any]:
    path = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home(), ".claude.json")
    try:
        return home.read_object(str(path))
    except Problem:
        return {}
