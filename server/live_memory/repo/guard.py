"""The rules that refuse a path by its name: git's internals, credential files, ignore patterns, deny rules."""

import functools
import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from live_memory.boot import home, scope
from live_memory.core import claude_settings
from live_memory.repo.listing import ignore_lines, ignore_spec, is_matched
from live_memory.repo.reasons import Reason

IGNORE_FILE = ".livememoryignore"

_CREDENTIAL = re.compile(
    r"""(?: \.env.* | .+\.env | id_(?:rsa|dsa|ecdsa|ed25519)(?!.*\.pub$)[\w-]* | ssh_host_\w+_key
      | .+\.(?:pem|key|p8|p12|pfx|pkcs12|jks|keystore|ppk|kdbx|keytab|ovpn|tfstate|tfvars|tfvars\.json)
      | [._]netrc | \.(?:npmrc|pypirc|pgpass|htpasswd|git-credentials|dockercfg|s3cfg|boto|vault-token|my\.cnf)
      | \.dev\.vars | kubeconfig | \.?credentials | \.secrets?
      | \.?(?:credentials|secrets?)\.(?:json|ya?ml|toml|ini|xml)
      | (?:client_secret|service[-_]?account).*\.json
    )(?:~|\.(?:bak|backup|old|orig|local))?""",
    re.VERBOSE | re.DOTALL,
)
_CREDENTIAL_PLACE = re.compile(
    r"/\.(?:ssh|gnupg|aws|env)/|/\.(?:kube/config|docker/config\.json|claude/settings\.local\.json|claude\.json)$"
)
_EXAMPLE = re.compile(
    r"(?:^|\.)(?:example|sample|template|tmpl|dist)\.(?:env|tfvars)$"
    r"|[._-](?:example|sample|template|tmpl|dist)(?:\.json)?$"
)
_FOLD_CASE = sys.platform in ("darwin", "win32")
# One checkout's ignore files, as (folder, lines).
_IgnoreFiles = tuple[tuple[str, tuple[str, ...]], ...]


class Guard:
    def __init__(
        self, root: str, ignored: tuple[_IgnoreFiles, ...], denied: tuple[str, ...]
    ) -> None:
        self._base = _posix(root).lstrip("/")
        self._ignored = [
            tuple((folder, ignore_spec(lines)) for folder, lines in files)
            for files in ignored
            if files
        ]
        self._denied = ignore_spec(denied) if denied else None
        self._verdicts: dict[str, Reason | None] = {}

    def refusal(self, path: str) -> Reason | None:
        if path not in self._verdicts:
            self._verdicts[path] = self._judge(path)
        return self._verdicts[path]

    def _judge(self, path: str) -> Reason | None:
        lower = f"/{path.lower()}"
        name = lower.rpartition("/")[2]
        if "/.git/" in f"{lower}/":
            return Reason.GIT_INTERNALS
        if (_CREDENTIAL.fullmatch(name) and not _EXAMPLE.search(name)) or _CREDENTIAL_PLACE.search(
            lower
        ):
            return Reason.CREDENTIAL
        # As in git, nothing below an excluded folder can be included again.
        places = (
            [path, *(path[: slash.end()] for slash in re.finditer("/", path))]
            if self._ignored
            else []
        )
        if any(is_matched(place, rules) for rules in self._ignored for place in places):
            return Reason.IGNORE_FILE
        if self._denied and self._denied.match_file(_folded(f"{self._base}/{path}")):
            return Reason.DENIED
        return None


def load_guard(root: str, project: str, paths: Iterable[str]) -> Guard:
    """The rules as they are on disk now. Verdicts are remembered for as long as the rules stay the same."""
    folders = {""}
    for path in paths:
        while (path := path.rpartition("/")[0]) and f"{path}/" not in folders:
            folders.add(f"{path}/")
    # Looked for on disk, since git may ignore them; and in the main checkout too, where they may be uncommitted.
    ignored = tuple(
        tuple(
            (f, lines)
            for f in sorted(folders)
            if (lines := ignore_lines(f"{tree}/{f}{IGNORE_FILE}"))
        )
        for tree in dict.fromkeys([root, scope.main_worktree(root)])
    )
    denied = [*_deny_patterns(root, project), *_outer_patterns(root, project)]
    data = os.path.realpath(home.data_dir())
    if scope.is_inside(data, root):
        denied.append(_below(data, "**"))
    return _guard(root, ignored, tuple(dict.fromkeys(map(_folded, denied))))


_guard = functools.lru_cache(maxsize=8)(Guard)


def _outer_patterns(root: str, project: str) -> Iterator[str]:
    """A submodule that is asked directly still obeys the project's own ignore file."""
    outer = scope.checkout_root(project)
    for line in ignore_lines(os.path.join(outer, IGNORE_FILE)) if outer != root else ():
        if (pattern := line.strip()) and pattern[0] not in "#!":
            yield _below(
                outer, pattern.lstrip("/") if "/" in pattern.rstrip("/") else f"**/{pattern}"
            )


def _deny_patterns(root: str, project: str) -> Iterator[str]:
    """`Read(…)` deny and ask rules as patterns over absolute paths. Where a rule has two readings, both apply."""
    projects = list(
        dict.fromkeys([scope.main_worktree(root), scope.checkout_root(project), root, project])
    )
    for file in claude_settings.settings_files(*projects):
        permissions = file.section("permissions")
        rules = [rule for kind in ("deny", "ask") for rule in _as_list(permissions.get(kind))]
        for rule in rules:
            match = re.fullmatch(r"Read\s*(?:\((.*)\))?", str(rule).strip(), re.DOTALL)
            if not match:
                continue
            pattern = (match[1] or "**").strip().replace(r"\(", "(").replace(r"\)", ")")
            if pattern.startswith("//"):
                yield from _anchored("/", pattern[2:])
            elif pattern.startswith("~/"):
                yield from _anchored(str(Path.home()), pattern[2:])
            elif pattern.startswith("/"):
                for base in (*projects, str(file.path.parent), "/"):
                    yield from _anchored(base, pattern[1:])
            elif not pattern.startswith("!"):
                pattern = pattern.removeprefix("./")
                anywhere = "/" not in pattern.removesuffix("/**").rstrip("/")
                for base in projects:
                    yield from _anchored(base, f"**/{pattern}" if anywhere else pattern)


def _as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _anchored(base: str, pattern: str) -> Iterator[str]:
    """The pattern as written, and with links and `..` in its literal start resolved."""
    yield _below(base, pattern)
    parts = pattern.rstrip("/").split("/")
    literal = next((i for i, part in enumerate(parts) if re.search(r"[*?\[\\]", part)), len(parts))
    yield _below(os.path.realpath(os.path.join(base, *parts[:literal])), "/".join(parts[literal:]))


def _below(folder: str, pattern: str) -> str:
    return (re.sub(r"([*?\[\]\\])", r"\\\1", _posix(folder)).rstrip("/") + "/" + pattern).rstrip(
        "/"
    )


def _folded(text: str) -> str:
    return text.lower() if _FOLD_CASE else text


def _posix(folder: str) -> str:
    """Claude Code writes a Windows drive as /c/ in its rules."""
    path = Path(folder).as_posix()
    return "/" + path.replace(":", "", 1).lstrip("/") if sys.platform == "win32" else path
