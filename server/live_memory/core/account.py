"""How Claude Code would sign in for a project, as its settings describe it. Nothing is run."""

import os
import re
from dataclasses import dataclass
from typing import Any

from live_memory.boot import home
from live_memory.boot.errors import Problem
from live_memory.core import claude_settings

SUBSCRIPTION = "your Claude subscription"
TOKEN = "CLAUDE_CODE_OAUTH_TOKEN"

_SETTINGS = (
    "apiKeyHelper",
    "awsAuthRefresh",
    "awsCredentialExport",
    "gcpAuthRefresh",
    "proxyAuthHelper",
    "forceLoginMethod",
    "forceLoginOrgUUID",
    "modelOverrides",
)
_VARIABLE = re.compile(
    r"ANTHROPIC_|CLAUDE_CODE_(USE_|SKIP_|CLIENT_|OAUTH_|API_KEY_)|CLAUDE_CONFIG_DIR"
    r"|AWS_|AZURE_|GOOGLE_|CLOUD_ML_|VERTEX_|NODE_EXTRA_CA_CERTS|(?i:https?_proxy)"
)
_CLOUDS = ("Bedrock", "Mantle", "Vertex", "Foundry")


@dataclass(frozen=True, repr=False)
class Account:
    env: dict[str, str]  # this process's, with what the settings export
    settings: dict[str, Any]  # those that decide the sign-in
    from_settings: bool  # if not, the environment and the login decide alone
    helper_cache_ttl: object  # the setting `subagentPromptCacheTtl`

    @property
    def gives_mods_long_cache(self) -> bool:
        """Whether the client gives a mod's calls the one-hour cache, whatever they ask for."""
        if self._is_on("FORCE_PROMPT_CACHING_5M"):
            return False
        if ttl := self.env.get("CLAUDE_CODE_SUBAGENT_PROMPT_CACHE_TTL") or self.helper_cache_ttl:
            return ttl == "1h"
        return self._is_on("ENABLE_PROMPT_CACHING_1H")

    @property
    def payer(self) -> str:
        """Who pays, in words for the user."""
        for cloud in _CLOUDS:
            if self._is_on(f"CLAUDE_CODE_USE_{cloud.upper()}"):
                return f"Claude Code's {cloud} account"

        for name in ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"):
            if self.env.get(name):
                return f"the account of Claude Code's {name}"

        if "apiKeyHelper" in self.settings:
            return "the account of Claude Code's key helper"
        return SUBSCRIPTION

    def _is_on(self, variable: str) -> bool:
        return self.env.get(variable, "").lower() not in ("", *home.OFF)


def describe(project: str) -> Account:
    """The project's account. Raises Problem if it sets its own sign-in and is not yet trusted."""
    env = dict(os.environ)
    settings: dict[str, Any] = {}
    from_settings = False
    helper_cache_ttl = None

    for file in claude_settings.of_session(project):
        chosen = {name: file.values[name] for name in _SETTINGS if file.values.get(name)}
        exported = _exported(file)
        named = [*chosen, *filter(_VARIABLE.match, exported)]

        if named and file.scope == "project" and not claude_settings.is_trusted(project):
            raise Problem(
                f"{file.path} sets its own way to sign in ({', '.join(named)}), and this folder "
                "is not yet trusted in Claude Code, so neither that nor your personal login is "
                "used. Ask from a Claude Code session here, or accept its trust dialog once."
            )

        exported.pop(TOKEN, None)  # the client withholds that one
        env |= exported
        settings |= chosen
        from_settings = from_settings or bool(named)
        helper_cache_ttl = file.values.get("subagentPromptCacheTtl", helper_cache_ttl)

    if claude_settings.is_declined(env.get("ANTHROPIC_API_KEY", "-")):
        del env["ANTHROPIC_API_KEY"]
    return Account(env, settings, from_settings, helper_cache_ttl)


def variables(env: dict[str, str]) -> dict[str, str]:
    """The variables that concern the sign-in."""
    return {name: value for name, value in env.items() if _VARIABLE.match(name)}


def logged_in_as() -> list[object]:
    """Who is logged in. It changes at each login, also one that the system's keychain keeps."""
    state = claude_settings.state()
    login = state.get("oauthAccount")
    if not isinstance(login, dict):
        login = {}
    return [login.get("accountUuid"), login.get("organizationUuid"), "primaryApiKey" in state]


def _exported(file: claude_settings.SettingsFile) -> dict[str, str]:
    """Of a project's variables, only those that concern the sign-in."""
    exported = {}
    for name, value in file.section("env").items():
        if file.scope != "project" or _VARIABLE.match(name):
            exported[name] = str(value)
    return exported
