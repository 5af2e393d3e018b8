"""Which checkout a folder belongs to, which ones a session may ask about, and what they cannot set.

Every hook imports this, so it uses the standard library of Python 3.9 and avoids slow imports.
"""

from __future__ import annotations

import os
import sys

from live_memory.boot.home import Problem, data_path, folder_name, read_object, read_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

# Variables that decide what we run, where we keep state or where we send code.
_STEERING = (
    *("LIVE_MEMORY_", "CLAUDE_PLUGIN_OPTION_", "XDG_", "LOCALAPPDATA", "UV_", "PIP_", "PYTHON"),
    *("GIT_CONFIG", "GIT_EXEC_PATH", "OPENAI_", "DEEPSEEK_"),
)
_ROUTING = tuple(
    f"LIVE_MEMORY_{name}" for name in ("PROVIDER", "BASE_URL", "SERVER_URL", "DATA_DIR")
)
# Names a routing variable that a repository set. The user's own choice is then unknown, so no model is called.
OVERRIDDEN = "LIVE_MEMORY_OVERRIDDEN"


def project_dir() -> str:
    """The folder in which the session started."""
    return os.path.realpath(os.environ.get("CLAUDE_PROJECT_DIR") or os.getcwd())


def distrust_project_environment(project: str) -> None:
    """Claude Code exports the `env` of a repository's settings. Undo the part of it that would steer us."""
    if not any(name.startswith(_STEERING) for name in os.environ):
        return
    root = checkout_root(project)
    # The settings in the home folder are the user's own.
    folders = [folder for folder in {project, root, main_worktree(root)} if not is_too_wide(folder)]
    for path in (
        os.path.join(f, ".claude", name)
        for f in folders
        for name in ("settings.json", "settings.local.json")
    ):
        for name, value in _exported(path).items():
            if (
                name.startswith(_STEERING)
                and name != OVERRIDDEN
                and os.environ.get(name, "\0").lower() == value.lower()
            ):
                config = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")
                own = (
                    {}
                    if is_inside(os.path.realpath(config), root)
                    else _exported(os.path.join(config, "settings.json"))
                )
                del os.environ[name]
                if name in own:
                    os.environ[name] = own[name]
                elif name in _ROUTING:  # it may have replaced a value from the shell, which is lost
                    os.environ[OVERRIDDEN] = f"{name} in {path}"


def _exported(path: str) -> dict[str, str]:
    try:
        return {name: str(value) for name, value in read_object(path).get("env", {}).items()}
    except (Problem, AttributeError):
        return {}


def is_inside(path: str, folder: str) -> bool:
    return os.path.normcase(path + os.sep).startswith(
        os.path.normcase(folder.rstrip(os.sep) + os.sep)
    )


def is_too_wide(folder: str) -> bool:
    """The home folder and everything above it hold far more than one project."""
    return os.path.dirname(folder) == folder or is_inside(
        os.path.realpath(os.path.expanduser("~")), folder
    )


def checkout_root(folder: str, project: str | None = None) -> str:
    """The git top level around a folder, else the project. A repository of dotfiles in the home folder is none."""
    folder = top = os.path.realpath(folder)
    while os.path.dirname(top) != top:
        if os.path.exists(os.path.join(top, ".git")):
            if not is_too_wide(top):
                return top
            break
        top = os.path.dirname(top)
    return project if project and is_inside(folder, project) else folder


def common_git_dir(root: str) -> str:
    """The git folder that all worktrees of this checkout's repository share."""
    marker = os.path.join(root, ".git")
    pointer = read_text(marker)
    if not pointer.startswith("gitdir:"):
        return marker
    own = os.path.join(root, pointer[len("gitdir:") :].strip())
    return os.path.realpath(os.path.join(own, read_text(os.path.join(own, "commondir")).strip()))


def main_worktree(root: str) -> str:
    parent, name = os.path.split(common_git_dir(root))
    return parent if name == ".git" else root


def worktrees(root: str) -> set[str]:
    """The checkouts that this repository itself lists, so that a folder cannot claim to be one."""
    found = {root, main_worktree(root)}
    listed = os.path.join(common_git_dir(root), "worktrees")
    for name in os.listdir(listed) if os.path.isdir(listed) else ():
        pointer = read_text(os.path.join(listed, name, "gitdir")).strip()
        if pointer:
            found.add(os.path.dirname(os.path.realpath(os.path.join(listed, name, pointer))))
    return found


def require_project(folder: str) -> None:
    if is_too_wide(folder):
        raise Problem(
            f"live-memory does not scan {folder}: the home folder and the folders above it are not one project. "
            "Start Claude Code, or run the command, inside a project."
        )


def existing_folder(cwd: str) -> str:
    if not os.path.isabs(cwd):
        raise Problem(
            f"cwd must be an absolute path, not {cwd[:200]!r}. Leave it out to use the current folder."
        )
    if not os.path.isdir(cwd):
        raise Problem(
            f"cwd {cwd[:200]!r} does not exist or is not a folder. Leave it out to use the current folder."
        )
    return os.path.realpath(cwd)


def session_checkout(cwd: str | None, project: str) -> str:
    """The checkout that a session may ask about. The tool is pre-approved, so `cwd` cannot leave the project."""
    require_project(project)
    folder = existing_folder(cwd) if cwd else project
    root = checkout_root(folder, project)
    if not any(is_inside(root, tree) for tree in worktrees(checkout_root(project))):
        raise Problem(
            f"cwd {folder} is outside this session's project, {project}, and its worktrees."
        )
    return root


def find_program(name: str, root: str, environment: Mapping[str, str] = os.environ) -> str | None:
    """Look on PATH, but never inside the checkout, then where a desktop launch's short PATH does not reach."""
    usual = (
        "~/.local/bin",
        "~/.claude/local",
        "~/.cargo/bin",
        "/opt/homebrew/bin",
        "/usr/local/bin",
    )
    for folder in [
        *environment.get("PATH", os.defpath).split(os.pathsep),
        *map(os.path.expanduser, usual),
    ]:
        if not os.path.isabs(folder) or (
            is_inside(os.path.realpath(folder), root) and not is_too_wide(root)
        ):
            continue
        for suffix in (".exe", ".cmd") if sys.platform == "win32" else ("",):
            path = os.path.join(folder, name + suffix)
            if os.path.isfile(path) and os.access(path, os.X_OK):
                return path
    return None


def here() -> tuple[str, str]:
    """The checkout of the current folder, and the project that it is part of."""
    cwd = os.path.realpath(os.getcwd())
    project = project_dir()
    try:
        return session_checkout(cwd, project), project
    except Problem:
        return checkout_root(cwd), cwd


def repository_dir(root: str) -> str:
    """The folder with what all worktrees of this checkout's repository share."""
    return data_path("repositories", folder_name(repository_of(root)))


def repository_of(root: str) -> str:
    """What stands for a repository: the folder around git's common directory, else the folder."""
    common = common_git_dir(root)
    parent, name = os.path.split(common)
    return parent if name == ".git" else common
