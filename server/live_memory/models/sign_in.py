"""Makes the companion's Claude Code sign in exactly as the user's session does, or not at all.

The stored login is never read. `claude auth status` says which way each of the two would sign in.
"""

import asyncio
import json
import os
import re
import tempfile
import time
from dataclasses import dataclass, replace
from typing import Any

from live_memory.boot import home, scope
from live_memory.core import claude_settings
from live_memory.core.process import spawn
from live_memory.core.threads import in_thread
from live_memory.models import keys
from live_memory.models.base import ModelError

_SETTINGS = (
    *("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh", "proxyAuthHelper"),
    *("forceLoginMethod", "forceLoginOrgUUID", "modelOverrides"),
)
_SIGN_IN_VARIABLE = re.compile(
    r"ANTHROPIC_|CLAUDE_CODE_(USE_|SKIP_|CLIENT_|OAUTH_|API_KEY_)|CLAUDE_CONFIG_DIR|AWS_|AZURE_|GOOGLE_|CLOUD_ML_|"
    r"VERTEX_|NODE_EXTRA_CA_CERTS|(?i:https?_proxy)"
)
# The parent session's identity, switches that would bypass the login or our cache markers, and our own secrets.
_NOT_INHERITED = re.compile(
    r"LIVE_MEMORY_|CLAUDE_PLUGIN_|CLAUDE_PROJECT_DIR|CLAUDE_ENV_FILE|CLAUDECODE|AI_AGENT|FORCE_PROMPT_CACHING|"
    r"CLAUDE_CODE_(SIMPLE|MESSAGING_|SESSION_ID|LAUNCHED_BY|CHILD_|ENTRYPOINT|SSE_PORT|EFFORT_LEVEL)"
)
_TOKEN = "CLAUDE_CODE_OAUTH_TOKEN"
_COMPARED = ("authMethod", "apiProvider", "apiKeySource", "email", "orgId")
_STATUS_TIMEOUT_S = 15
# The check takes two short processes, so a burst of questions shares one.
_REMEMBER_S = 60
_checked: dict[str, tuple[float, "SignIn"]] = {}

SUBSCRIPTION = "your Claude subscription"
ISOLATED = ("--safe-mode", "--setting-sources", "")


@dataclass(frozen=True, repr=False)
class SignIn:
    program: str
    env: dict[str, str]
    settings: dict[str, Any]
    payer: str
    from_settings: (
        bool  # if not, the companion has all that the session has: the same environment and login
    )

    def write_settings(self, folder: str) -> str:
        """A key helper's command line may hold a key, so it travels in a private file."""
        path = os.path.join(folder, "settings.json")
        home.write_private(path, json.dumps(self.settings | {"crossSessionInbound": "refuse"}))
        return path


def empty_folder() -> str:
    """Where the companion runs. It is always the same, because the client puts it in the cached prompt."""
    return home.private_dir(home.data_path("companion"))


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(
        dir=home.private_dir(home.data_path("tmp")), ignore_cleanup_errors=True
    )


def plan(program: str, project: str) -> SignIn:
    """The sign-in as the settings describe it, without running anything."""
    env = dict(os.environ)
    carried: dict[str, Any] = {}
    from_settings = False
    root = scope.checkout_root(project)
    for file in claude_settings.settings_files(scope.main_worktree(root), root, project):
        chosen = {name: file.values[name] for name in _SETTINGS if file.values.get(name)}
        exported = {name: str(value) for name, value in file.section("env").items()}
        if file.scope == "project":
            exported = {
                name: value for name, value in exported.items() if _SIGN_IN_VARIABLE.match(name)
            }
            if (chosen or exported) and not claude_settings.is_trusted(project):
                raise ModelError(
                    f"{file.path} sets its own way to sign in ({', '.join([*chosen, *exported])}), and this folder "
                    "is not yet trusted in Claude Code, so neither that nor your personal login is used. "
                    "Ask from a Claude Code session here, or accept its trust dialog once."
                )
        carried |= chosen
        from_settings |= bool(chosen) or any(map(_SIGN_IN_VARIABLE.match, exported))
        env |= {
            name: value for name, value in exported.items() if name != _TOKEN
        }  # the client withholds that one
    env = {name: value for name, value in env.items() if not _NOT_INHERITED.match(name)}
    if claude_settings.is_declined(env.get("ANTHROPIC_API_KEY", "-")):
        del env["ANTHROPIC_API_KEY"]
    bypass = ",".join(
        filter(None, [env.get("NO_PROXY") or env.get("no_proxy"), "localhost,127.0.0.1,::1"])
    )
    env |= {"NO_PROXY": bypass, "no_proxy": bypass} if "*" not in bypass.split(",") else {}
    env |= {
        home.COMPANION_FLAG: "1",
        "DISABLE_AUTOUPDATER": "1",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    return SignIn(program, env, carried, _payer(env, carried), from_settings)


async def confirm(planned: SignIn, project: str) -> SignIn | None:
    """The sign-in to use; None if Claude Code has none. Raises if it would differ from the session's."""
    identity = repr((project, planned.program, planned.env, planned.settings))
    checked_at, known = _checked.get(identity, (0.0, None))
    if known and time.monotonic() - checked_at < _REMEMBER_S:
        return known
    trusted = claude_settings.is_trusted(project)
    with scratch_folder() as scratch:
        session, companion = await asyncio.gather(
            _status(planned, project, ())
            if trusted
            else _status(planned, scratch, ("--setting-sources", "user")),
            _status(
                planned, empty_folder(), (*ISOLATED, "--settings", planned.write_settings(scratch))
            ),
        )
    if companion.get("authMethod") == "none" and session.get("authMethod") in (
        "none",
        "oauth_token",
    ):
        token = await in_thread(keys.get, keys.OAUTH_TOKEN)
        if not token:
            return None
        known = replace(planned, env=planned.env | {_TOKEN: token}, payer=SUBSCRIPTION)
    elif any(session.get(name) != companion.get(name) for name in _COMPARED) or (
        planned.from_settings and not session
    ):
        raise ModelError(
            f"Claude Code signs in here with {session.get('authMethod', 'an unknown method')}, but the companion would "
            f"use {companion.get('authMethod', 'an unknown method')}, so no code was sent. "
            "Give live-memory its own key with `live-memory key set`, or choose another provider."
        )
    elif planned.payer == SUBSCRIPTION and companion.get("authMethod", "claude.ai") not in (
        "claude.ai",
        "oauth_token",
    ):
        known = replace(planned, payer="the API account that Claude Code is logged in to")
    else:
        known = planned
    _checked[identity] = (time.monotonic(), known)
    return known


def _payer(env: dict[str, str], settings: dict[str, Any]) -> str:
    for cloud in ("Bedrock", "Vertex", "Foundry"):
        if env.get(f"CLAUDE_CODE_USE_{cloud.upper()}", "0").lower() not in ("", *home.OFF):
            return f"Claude Code's {cloud} account"
    for name in ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"):
        if env.get(name):
            return f"the account of Claude Code's {name}"
    return "the account of Claude Code's key helper" if "apiKeyHelper" in settings else SUBSCRIPTION


async def _status(sign_in: SignIn, folder: str, options: tuple[str, ...]) -> dict[str, Any]:
    """Empty if this client cannot say."""
    command = [sign_in.program, *options, "auth", "status"]
    try:
        async with (
            asyncio.timeout(_STATUS_TIMEOUT_S),
            spawn(command, folder, sign_in.env) as process,
        ):
            status = json.loads((await process.communicate(b""))[0])
    except (OSError, ValueError):
        return {}
    return status if isinstance(status, dict) else {}
