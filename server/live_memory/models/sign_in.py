"""Makes the companion's Claude Code sign in exactly as the user's session does, or not at all.

The stored login is never read. `claude auth status` says which way each of the two would sign in.
"""

import asyncio
import contextlib
import enum
import hashlib
import json
import os
import re
import tempfile
import time
from dataclasses import dataclass, replace
from typing import Any

from live_memory.boot import home
from live_memory.boot.errors import Problem
from live_memory.core import account, claude_settings
from live_memory.core.children import spawn
from live_memory.core.threads import in_thread
from live_memory.models import keys
from live_memory.models.protocol import ModelError

ISOLATED = ("--safe-mode", "--setting-sources", "")
LOG_IN = (
    "Claude Code is not logged in where live-memory can use it. Run `claude auth login`; or, on a "
    "headless host, save a `claude setup-token` token with `live-memory key set claude-code`; or "
    "give live-memory an API key."
)

# The parent session's identity, switches that would bypass the login or our cache markers, and
# our own secrets.
_NOT_INHERITED = re.compile(
    r"LIVE_MEMORY_|CLAUDE_PLUGIN_|CLAUDE_PROJECT_DIR|CLAUDE_ENV_FILE|CLAUDECODE|AI_AGENT"
    r"|FORCE_PROMPT_CACHING|CLAUDE_CODE_(SIMPLE|MESSAGING_|SESSION_ID|LAUNCHED_BY|CHILD_"
    r"|ENTRYPOINT|SSE_PORT|EFFORT_LEVEL)"
)
_COMPARED = ("authMethod", "apiProvider", "apiKeySource", "email", "orgId")
_STATUS_TIMEOUT_S = 15
# A verdict is dropped when anything that it rests on changes. This covers what we cannot see.
_REMEMBER_S = 24 * 3600


class _Verdict(enum.StrEnum):
    """The ways in which the companion can sign in as the session does."""

    AS_PLANNED = "as planned"
    API_LOGIN = "api login"  # the login is to an API account, not a subscription
    SAVED_TOKEN = "saved token"  # there is no login, so only the keyring's token can serve


@dataclass(frozen=True, repr=False)
class SignIn:
    program: str
    env: dict[str, str]
    settings: dict[str, Any]
    payer: str
    from_settings: bool  # if not, the companion has the session's own environment and login

    def write_settings(self, folder: str) -> str:
        """A key helper's command line may hold a key, so it travels in a private file."""
        path = os.path.join(folder, "settings.json")
        home.write_private(path, json.dumps(self.settings | {"crossSessionInbound": "refuse"}))
        return path


def empty_folder() -> str:
    """Where the companion runs. Always the same, as the client puts it in the cached prompt."""
    return home.private_dir(home.data_path("companion"))


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    parent = home.private_dir(home.data_path("tmp"))
    return tempfile.TemporaryDirectory(dir=parent, ignore_cleanup_errors=True)


def _plan(program: str, project: str) -> SignIn:
    """The sign-in as the settings describe it, without running anything."""
    try:
        described = account.describe(project)
    except Problem as problem:
        raise ModelError(str(problem)) from None

    env = {name: value for name, value in described.env.items() if not _NOT_INHERITED.match(name)}
    env[home.COMPANION_FLAG] = "1"
    env["DISABLE_AUTOUPDATER"] = "1"
    env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"

    unproxied = env.get("NO_PROXY") or env.get("no_proxy") or ""
    if "*" not in unproxied.split(","):
        env["NO_PROXY"] = env["no_proxy"] = f"{unproxied},localhost,127.0.0.1,::1".lstrip(",")
    return SignIn(program, env, described.settings, described.payer, described.from_settings)


async def as_session(program: str, project: str) -> SignIn:
    """How `claude -p` can sign in as the session does. Raises ModelError if it cannot."""
    planned = _plan(program, project)
    fingerprint = _fingerprint(planned, project)
    verdict = _recall(project, fingerprint) or await _compare(planned, project, fingerprint)

    if verdict == _Verdict.API_LOGIN:
        return replace(planned, payer="the API account that Claude Code is logged in to")
    if verdict == _Verdict.AS_PLANNED:
        return planned

    token = await in_thread(keys.get, keys.OAUTH_TOKEN)
    if not token:
        raise ModelError(LOG_IN)
    return replace(planned, env=planned.env | {account.TOKEN: token}, payer=account.SUBSCRIPTION)


async def _compare(planned: SignIn, project: str, fingerprint: str) -> _Verdict:
    with scratch_folder() as scratch:
        if claude_settings.is_trusted(project):
            of_session = _status(planned, project, ())
        else:
            of_session = _status(planned, scratch, ("--setting-sources", "user"))
        isolated = (*ISOLATED, "--settings", planned.write_settings(scratch))
        of_companion = _status(planned, empty_folder(), isolated)
        session, companion = await asyncio.gather(of_session, of_companion)

    verdict = _judge(planned, session, companion)
    # A login that is missing may come at any moment, and a client that cannot say may recover.
    has_token = keys.was_saved(keys.OAUTH_TOKEN)
    if session and companion and (verdict != _Verdict.SAVED_TOKEN or has_token):
        _remember(project, fingerprint, verdict)
    return verdict


def _judge(planned: SignIn, session: dict[str, Any], companion: dict[str, Any]) -> _Verdict:
    sessions_way = session.get("authMethod", "an unknown method")
    companions_way = companion.get("authMethod", "an unknown method")
    if companions_way == "none" and sessions_way in ("none", "oauth_token"):
        return _Verdict.SAVED_TOKEN

    differs = any(session.get(name) != companion.get(name) for name in _COMPARED)
    if differs or (planned.from_settings and not session):
        raise ModelError(
            f"Claude Code signs in here with {sessions_way}, but the companion would use "
            f"{companions_way}, so no code was sent. Give live-memory its own key with "
            "`live-memory key set`, or choose another provider."
        )

    is_subscriber = not companion or companions_way in ("claude.ai", "oauth_token")
    if planned.payer == account.SUBSCRIPTION and not is_subscriber:
        return _Verdict.API_LOGIN
    return _Verdict.AS_PLANNED


async def _status(sign_in: SignIn, folder: str, options: tuple[str, ...]) -> dict[str, Any]:
    """Empty if this client cannot say."""
    command = [sign_in.program, *options, "auth", "status"]
    try:
        async with (
            asyncio.timeout(_STATUS_TIMEOUT_S),
            spawn(command, folder, sign_in.env) as client,
        ):
            output, _ = await client.communicate(b"")
        status = json.loads(output)
    except (OSError, ValueError):
        return {}
    return status if isinstance(status, dict) else {}


def _fingerprint(planned: SignIn, project: str) -> str:
    """A hash of all that decides the sign-in. Of the stored login, only its file's stamp."""
    files = claude_settings.of_session(project)
    config = claude_settings.config_dir()
    grounds = [
        [_stamp(planned.program), claude_settings.is_trusted(project), str(config)],
        [_stamp(config / ".credentials.json"), _stamp(config / "remote-settings.json")],
        [[str(file.path), file.values] for file in files],
        account.variables(planned.env),
        account.logged_in_as(),
    ]
    return hashlib.sha256(json.dumps(grounds, sort_keys=True).encode()).hexdigest()


def _stamp(path: str | os.PathLike[str]) -> list[int]:
    try:
        status = os.stat(path)
    except OSError:
        return []
    return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def _verdict_file(project: str) -> str:
    return home.data_path("sessions", home.folder_name(f"sign-in-{project}"))


def _recall(project: str, fingerprint: str) -> _Verdict | None:
    with contextlib.suppress(OSError, ValueError):
        age_s = time.time() - os.path.getmtime(_verdict_file(project))
        saved_for, verdict = home.read_text(_verdict_file(project)).split("\n")
        if saved_for == fingerprint and 0 <= age_s < _REMEMBER_S:
            return _Verdict(verdict)
    return None


def _remember(project: str, fingerprint: str, verdict: _Verdict) -> None:
    with contextlib.suppress(OSError):
        home.private_dir(home.data_path("sessions"))
        home.write_private(_verdict_file(project), f"{fingerprint}\n{verdict}")
