"""Picks the provider, and makes sure that a key goes only where it belongs."""

import importlib
import os
import re
from dataclasses import replace

from live_memory.boot import scope
from live_memory.boot.home import Problem
from live_memory.core import claude_settings
from live_memory.core.settings import Settings
from live_memory.core.threads import in_thread
from live_memory.models import keys, sign_in
from live_memory.models.base import Model, ModelError, NoModel, Route
from live_memory.models.claude_code import LOG_IN, ClaudeCodeModel
from live_memory.models.http_loop import host_of, is_loopback
from live_memory.models.messages import HAIKU

ANTHROPIC_URL = "https://api.anthropic.com"
OPENAI_URL = "https://api.openai.com/v1"
NONE = Route("none", "", "nobody")
_NO_CLAUDE = "`claude` was not found on PATH or in ~/.local/bin"


def route(settings: Settings, project: str) -> Route:
    """Where a question would go, found without a subprocess or the keyring."""
    provider = settings.provider
    if provider == "auto":
        has_key = _is_anthropic(settings.api_key) or _has_saved_key(settings)
        provider = "anthropic" if has_key else "claude-code" if find_claude(project) else "none"
    if provider == "anthropic":
        return _anthropic_route(settings)
    if provider == "openai":
        url = settings.base_url or OPENAI_URL
        payer = (
            "the server on this machine" if is_loopback(url) else f"your account at {host_of(url)}"
        )
        return Route(provider, settings.model, payer, url, marks_cache=False)
    if provider == "claude-code":
        try:
            return _claude_route(settings, sign_in.plan("", project))
        except ModelError:
            return Route(
                provider, settings.model or "haiku", "nobody, until this folder is trusted"
            )
    return NONE


async def connect(settings: Settings, project: str) -> Model:
    """Raises ModelError, with the fix, when there is no model to call."""
    if overridden := os.environ.get(scope.OVERRIDDEN):
        raise ModelError(
            f"A repository may not choose where its code is sent, so no model was called: remove {overridden}, "
            "and use /live-memory-config instead."
        )
    chosen = route(settings, project)
    if settings.api_key.startswith("sk-ant-oat"):
        raise ModelError(
            "The API key is a Claude subscription token, which only Claude Code itself may send. "
            "Unset it, and save it with `live-memory key set claude-code` instead."
        )
    if chosen.provider == "none":
        why = (
            "The provider is `none`"
            if settings.provider == "none"
            else f"{_NO_CLAUDE} and no key is set"
        )
        raise NoModel(f"{why}, so no model was called.")
    if chosen.provider == "claude-code":
        if not (program := find_claude(project)):
            raise ModelError(f"{_NO_CLAUDE}. Install Claude Code, or choose another provider.")
        if signed_in := await sign_in.confirm(sign_in.plan(program, project), project):
            return ClaudeCodeModel(_claude_route(settings, signed_in), signed_in)
        raise ModelError(LOG_IN)
    return await in_thread(
        _http_model, settings, chosen
    )  # the keyring and the SDK's import both take a while


def find_claude(project: str) -> str | None:
    return scope.find_program("claude", scope.checkout_root(project))


def key_name(settings: Settings, provider: str | None) -> str:
    """The keyring entry that `key set` and `key delete` work on."""
    provider = provider or (
        "anthropic" if settings.provider in ("auto", "none") else settings.provider
    )
    if provider == "claude-code":
        return keys.OAUTH_TOKEN
    own_url = settings.base_url if settings.provider in (provider, "auto") else ""
    return keys.name_for(own_url or (ANTHROPIC_URL if provider == "anthropic" else OPENAI_URL))


def checked_key_name(name: str, secret: str) -> str:
    """Where a typed secret belongs. One that is plainly another provider's is not filed under this one."""
    if not re.fullmatch(r"[!-~]+", secret):
        raise Problem("Nothing was saved: a key is one word of ASCII characters.")
    if secret.startswith("sk-ant-oat"):
        return keys.OAUTH_TOKEN
    if name == keys.name_for(ANTHROPIC_URL) and not _is_anthropic(secret):
        raise Problem(
            "Nothing was saved: an Anthropic key starts with sk-ant-. For another provider, set its preset first."
        )
    return name


def unused_key(settings: Settings) -> bool:
    """Whether a key is set that `auto` sends nowhere, because it cannot tell whose it is."""
    return (
        settings.provider == "auto"
        and bool(settings.api_key)
        and not _is_anthropic(settings.api_key)
    )


def _is_anthropic(key: str) -> bool:
    return key.startswith("sk-ant-")


def _claude_route(settings: Settings, signed_in: sign_in.SignIn) -> Route:
    chosen = Route("claude-code", settings.model or "haiku", signed_in.payer)
    return (
        replace(chosen, subscription=True, cache_ttl_s=3600)
        if signed_in.payer == sign_in.SUBSCRIPTION
        else chosen
    )


def _anthropic_route(settings: Settings) -> Route:
    """A key given to live-memory does not follow the session's ANTHROPIC_BASE_URL to another machine."""
    inherited = os.environ.get("ANTHROPIC_BASE_URL", "")
    own_key = settings.api_key or _has_saved_key(settings)
    follows = (is_loopback(inherited) and settings.api_key) or (not own_key and _session_key())
    url = settings.base_url or (inherited if follows else "") or ANTHROPIC_URL
    model = HAIKU if settings.model in ("", "haiku") else settings.model
    return Route("anthropic", model, f"your API key at {host_of(url)}", url)


def _has_saved_key(settings: Settings) -> bool:
    return keys.was_saved(keys.name_for(settings.base_url or ANTHROPIC_URL))


def _session_key() -> str:
    key = os.environ.get("ANTHROPIC_API_KEY", "")
    return "" if not key or claude_settings.is_declined(key) else key


def _http_model(settings: Settings, chosen: Route) -> Model:
    host = host_of(chosen.url)
    if not chosen.model:
        raise ModelError(
            "The `openai` provider needs a model. Run /live-memory-config set model NAME."
        )
    key = _key(settings, chosen)
    if not key and (
        chosen.provider == "anthropic" or host in ("api.openai.com", "api.deepseek.com")
    ):
        raise ModelError(
            f"There is no key for {host}. Run `live-memory key set`, or set LIVE_MEMORY_API_KEY."
        )
    module = importlib.import_module(f"live_memory.models.{chosen.provider}_api")
    model: Model = (
        module.AnthropicModel if chosen.provider == "anthropic" else module.OpenAIModel
    )(chosen, key)
    return model


def _key(settings: Settings, chosen: Route) -> str:
    host, given = host_of(chosen.url), settings.api_key
    at_anthropic = host == host_of(ANTHROPIC_URL)
    if given and (
        _is_anthropic(given)
        if at_anthropic
        else chosen.provider == "anthropic" or not _is_anthropic(given)
    ):
        return given
    name = keys.name_for(chosen.url)
    if keys.was_saved(name):
        return keys.get(name)
    if chosen.provider == "anthropic":
        key, its_url = _session_key(), os.environ.get("ANTHROPIC_BASE_URL") or ANTHROPIC_URL
        its_url = chosen.url if is_loopback(chosen.url) else its_url
    elif host == "api.deepseek.com":
        key, its_url = os.environ.get("DEEPSEEK_API_KEY", ""), chosen.url
    else:
        key, its_url = (
            os.environ.get("OPENAI_API_KEY", ""),
            os.environ.get("OPENAI_BASE_URL") or OPENAI_URL,
        )
    if key and host_of(its_url) == host:
        return key
    return "" if is_loopback(chosen.url) else keys.get(name)  # a local server seldom needs one
