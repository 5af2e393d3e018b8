"""Where state lives, which checkout a folder belongs to, and the environment that can be trusted.

Every hook imports this, so it uses the standard library of Python 3.9 and avoids slow imports.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

# Set for the companion's own Claude Code, in which managed hooks would otherwise run us again.
COMPANION_FLAG = "LIVE_MEMORY_COMPANION"
OFF = ("0", "false", "no", "off", "n", "f")
# Variables that decide what we run, where we keep state or where we send code.
_STEERING = (
    *("LIVE_MEMORY_", "CLAUDE_PLUGIN_OPTION_", "XDG_", "LOCALAPPDATA", "UV_", "PIP_", "PYTHON"),
    *("GIT_CONFIG", "GIT_EXEC_PATH", "OPENAI_", "DEEPSEEK_"),
)
_ROUTING = tuple(f"LIVE_MEMORY_{name}" for name in ("PROVIDER", "BASE_URL", "SERVER_URL", "DATA_DIR"))
# Names a routing variable that a repository set. The user's own choice is then unknown, so no model is called.
OVERRIDDEN = "LIVE_MEMORY_OVERRIDDEN"


class Problem(Exception):
    """A failure whose message names the cause and the fix, and is shown as it is."""


class _JsonDefaults:
    strict = True
    object_hook = object_pairs_hook = None
    parse_float = parse_constant = float
    parse_int = int


def parse_json(data: bytes) -> Any:
    """`json.loads`. Importing `json` would double a hook's run time, so its C scanner is tried first."""
    try:
        from _json import make_scanner

        text = data.decode().strip()
        value, end = make_scanner(_JsonDefaults)(text, 0)  # type: ignore[arg-type]
        if end == len(text):
            return value
    except Exception:
        pass
    import json

    return json.loads(data)


def read_object(path: str) -> dict[str, Any]:
    """The JSON object in a settings file; empty when the file is missing or blank."""
    if not os.path.isfile(path):
        return {}
    try:
        with open(path, "rb") as file:
            data = file.read()
        value = parse_json(data) if data.strip(b" \t\r\n\0\xef\xbb\xbf\xff\xfe") else {}
    except (OSError, ValueError, RecursionError) as error:
        raise Problem(f"Cannot read {path}: {error}. Correct the file (it must be JSON) or remove it.") from None
    if not isinstance(value, dict):
        raise Problem(f"Cannot read {path}: it must hold one JSON object. Correct the file or remove it.")
    return value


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
        os.path.join(f, ".claude", name) for f in folders for name in ("settings.json", "settings.local.json")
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


def data_dir() -> str:
    chosen = os.path.expanduser(os.environ.get("LIVE_MEMORY_DATA_DIR", ""))
    if chosen:
        if not os.path.isabs(chosen):
            raise Problem(f"LIVE_MEMORY_DATA_DIR must be an absolute path, not {chosen!r}.")
        return chosen
    if sys.platform == "win32":
        base = os.environ.get("LOCALAPPDATA") or os.path.expanduser("~/AppData/Local")
    elif sys.platform == "darwin":
        base = os.path.expanduser("~/Library/Application Support")
    else:
        base = os.environ.get("XDG_DATA_HOME", "")
        base = base if os.path.isabs(base) else os.path.expanduser("~/.local/share")
    return os.path.join(base, "live-memory")


def data_path(*parts: str) -> str:
    return os.path.join(data_dir(), *parts)


def setting_name(text: str) -> str:
    return text.strip().lower().replace("-", "_").removeprefix("live_memory_")


def raw_setting(name: str) -> str:
    """One setting, unvalidated, for code that cannot import `settings`."""
    value = os.environ.get(f"LIVE_MEMORY_{name.upper()}")
    if not value:
        saved = {setting_name(key): value for key, value in read_object(data_path("config.json")).items()}
        value = saved.get(name)
    return "" if value is None else str(value).strip()


def private_dir(path: str) -> str:
    """Create a folder, and any missing parents, for this user alone."""
    if not os.path.isdir(path):
        if not os.path.exists(os.path.dirname(path)):
            private_dir(os.path.dirname(path))
        os.makedirs(path, 0o700, exist_ok=True)
    return path


def open_private(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_CREAT | getattr(os, "O_BINARY", 0), 0o600)


def write_private(path: str, text: str) -> None:
    """Replace a file atomically."""
    draft = f"{path}.{os.urandom(4).hex()}.tmp"
    try:
        with open(open_private(draft, os.O_WRONLY), "wb") as file:
            file.write(text.encode(errors="surrogateescape"))
        os.replace(draft, path)
    finally:
        if os.path.exists(draft):
            os.unlink(draft)


def read_text(path: str) -> str:
    """A small file of ours or of git's; empty when it cannot be read."""
    try:
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return file.read().decode(errors="surrogateescape")
    except OSError:
        pass
    return ""


def is_inside(path: str, folder: str) -> bool:
    return os.path.normcase(path + os.sep).startswith(os.path.normcase(folder.rstrip(os.sep) + os.sep))


def is_too_wide(folder: str) -> bool:
    """The home folder and everything above it hold far more than one project."""
    return os.path.dirname(folder) == folder or is_inside(os.path.realpath(os.path.expanduser("~")), folder)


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


def _common_git_dir(root: str) -> str:
    """The git folder that all worktrees of this checkout's repository share."""
    marker = os.path.join(root, ".git")
    pointer = read_text(marker)
    if not pointer.startswith("gitdir:"):
        return marker
    own = os.path.join(root, pointer[len("gitdir:") :].strip())
    return os.path.realpath(os.path.join(own, read_text(os.path.join(own, "commondir")).strip()))


def main_worktree(root: str) -> str:
    parent, name = os.path.split(_common_git_dir(root))
    return parent if name == ".git" else root


def worktrees(root: str) -> set[str]:
    """The checkouts that this repository itself lists, so that a folder cannot claim to be one."""
    found = {root, main_worktree(root)}
    listed = os.path.join(_common_git_dir(root), "worktrees")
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
        raise Problem(f"cwd must be an absolute path, not {cwd[:200]!r}. Leave it out to use the current folder.")
    if not os.path.isdir(cwd):
        raise Problem(f"cwd {cwd[:200]!r} does not exist or is not a folder. Leave it out to use the current folder.")
    return os.path.realpath(cwd)


def session_checkout(cwd: str | None, project: str) -> str:
    """The checkout that a session may ask about. The tool is pre-approved, so `cwd` cannot leave the project."""
    require_project(project)
    folder = existing_folder(cwd) if cwd else project
    root = checkout_root(folder, project)
    if not any(is_inside(root, tree) for tree in worktrees(checkout_root(project))):
        raise Problem(f"cwd {folder} is outside this session's project, {project}, and its worktrees.")
    return root


def state_dir(root: str) -> str:
    """The folder with everything that is known about one checkout."""
    try:
        from _blake2 import blake2b  # hashlib would load OpenSSL
    except ImportError:
        from hashlib import blake2b
    name = "".join(c if c.isascii() and c.isalnum() else "-" for c in os.path.basename(root))[:40]
    return data_path("checkouts", f"{name}-{blake2b(os.fsencode(root), digest_size=8).hexdigest()}")


def create_state_dir(root: str) -> str:
    folder = state_dir(root)
    label = os.path.join(folder, "checkout")
    if not os.path.exists(label):
        private_dir(folder)
        write_private(label, root)
    return folder


def find_program(name: str, root: str, environment: Mapping[str, str] = os.environ) -> str | None:
    """Look on PATH, but never inside the checkout, then where a desktop launch's short PATH does not reach."""
    usual = ("~/.local/bin", "~/.claude/local", "~/.cargo/bin", "/opt/homebrew/bin", "/usr/local/bin")
    for folder in [*environment.get("PATH", os.defpath).split(os.pathsep), *map(os.path.expanduser, usual)]:
        if not os.path.isabs(folder) or (is_inside(os.path.realpath(folder), root) and not is_too_wide(root)):
            continue
        for suffix in (".exe", ".cmd") if sys.platform == "win32" else ("",):
            path = os.path.join(folder, name + suffix)
            if os.path.isfile(path) and os.access(path, os.X_OK):
                return path
    return None
