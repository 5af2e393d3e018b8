"""Settings: the environment over the user's config file over the defaults. Read anew for each question."""

import json
import os
import re
from collections.abc import Mapping
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from live_memory.boot import home, tool
from live_memory.boot.home import Problem
from live_memory.core import credentials

SECRET = ("api_key", "http_token")
PRESETS = {
    "deepseek": {
        "provider": "openai",
        "base_url": "https://api.deepseek.com",
        "model": "deepseek-v4-flash",
    },
    "openai": {
        "provider": "openai",
        "base_url": "https://api.openai.com/v1",
        "model": "gpt-5-mini",
    },
    # Ollama cuts a long prompt without an error, so this is its smallest default context.
    "ollama": {
        "provider": "openai",
        "base_url": "http://localhost:11434/v1",
        "model": "qwen2.5-coder:7b",
        "max_context_tokens": "4096",
    },
    "anthropic": {"provider": "anthropic"},
    "default": {},
}
KEY_ADVICE = (
    "Nothing was saved: a key does not belong in a command, where history and transcripts keep it. "
    "Run `live-memory key set` in a terminal, which prompts for it and uses the system keyring, "
    "or set LIVE_MEMORY_API_KEY (LIVE_MEMORY_HTTP_TOKEN for the HTTP token) in the environment."
)


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", str_strip_whitespace=True, allow_inf_nan=False
    )

    provider: Literal["auto", "session", "claude-code", "anthropic", "openai", "none"] = Field(
        "auto",
        description=(
            "Who answers: `auto`, `session`, `claude-code`, `anthropic`, `openai` or `none`"
        ),
    )
    model: str = Field("", description="The model's name. Unset means Haiku; `openai` needs one")
    base_url: str = Field("", description="The endpoint of `anthropic` or `openai`")
    api_key: str = Field(
        "", repr=False, description="The provider's key. Prefer `live-memory key set`"
    )
    max_context_tokens: int = Field(
        96_000,
        ge=2048,
        le=2_000_000,
        description="The most that one request may hold. The window gets a third",
    )
    compaction_threshold: float = Field(
        0.85, gt=0, le=1, description="The window's fill at which compaction starts"
    )
    compaction_floor: float = Field(0.6, gt=0, lt=1, description="The fill at which it stops")
    default_timeout_s: float = Field(
        tool.DEFAULT_TIMEOUT_S,
        gt=0,
        le=tool.MAX_TIMEOUT_S,
        description="The soft deadline of a question, in seconds",
    )
    max_answer_tokens: int = Field(
        4000,
        ge=1,
        le=tool.MAX_ANSWER_TOKENS,
        description=(
            "The size of a reply, cited lines included. "
            "Unset, the reply grows with the answer, up to about 4,000 tokens"
        ),
    )
    keep_warm: Literal["auto", "on", "off"] = Field(
        "auto", description="Cache pings: `auto`, `on` or `off`"
    )
    daily_call_limit: int = Field(
        1000,
        ge=0,
        description="Model calls a day for each checkout. Past it, replies are evidence only",
    )
    passive_ingestion: bool = Field(True, description="Learn from the agent's reads and edits")
    embedding_model: str = Field(
        "auto", description="Search by meaning: `auto`, `off`, or a folder with an ONNX model"
    )
    activity_line: bool = Field(True, description="Show one line on screen after each ask")
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        "warning", description="`debug`, `info`, `warning` or `error`"
    )
    server_url: str = Field(
        "", description="Relay to this `serve --http` process instead of starting a server"
    )
    http_token: str = Field(
        "", repr=False, description="Its bearer token. Unset means a generated one"
    )
    python: str = Field(
        "", description="An interpreter that already has the package, which skips the install"
    )

    @field_validator(
        "provider", "log_level", "keep_warm", "passive_ingestion", "activity_line", mode="before"
    )
    @classmethod
    def _any_case(cls, value: object, info: Any) -> object:
        text = str(value).strip().lower()
        if info.field_name == "keep_warm":
            return "off" if text in home.OFF else "on" if text in ("1", "true", "yes") else text
        return text

    @field_validator("model")
    @classmethod
    def _model_name(cls, value: str) -> str:
        if value and not re.fullmatch(r"[\w/@][\w.:/@+\[\]-]{0,300}", value):
            raise ValueError("must be a model name such as claude-haiku-5-5")
        if credentials.mask(value) != value:
            raise ValueError("this looks like a key, not a model name")
        return value

    @field_validator("base_url", "server_url")
    @classmethod
    def _http_url(cls, value: str) -> str:
        parts = urlsplit(value)
        if value and (
            parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0
        ):
            raise ValueError("must be a URL that starts with http:// or https://")
        return value.rstrip("/")

    @field_validator("api_key", "http_token")
    @classmethod
    def _header_value(cls, value: str) -> str:
        if not re.fullmatch(r"[!-~]*", value):
            raise ValueError("must be ASCII without spaces")
        return value

    @model_validator(mode="after")
    def _floor_below_threshold(self) -> Self:
        if self.compaction_floor >= self.compaction_threshold:
            raise ValueError(
                f"compaction_floor ({self.compaction_floor}) must be below "
                f"compaction_threshold ({self.compaction_threshold})"
            )
        return self


def config_path() -> str:
    return home.data_path("config.json")


def load() -> Settings:
    return _validate(_layers(_saved()))


def describe() -> list[tuple[str, object, str]]:
    """Each setting as (name, value that is safe to show, source)."""
    layers = _layers(_saved())
    values = _validate(layers).model_dump()
    rows = [
        (
            name,
            redact(value, name) if isinstance(value, str) else value,
            layers.get(name, ("", "default"))[1],
        )
        for name, value in values.items()
    ]
    return [
        *rows,
        ("data_dir", home.data_dir(), "environment" if _variable("data_dir") else "default"),
    ]


def change(changes: Mapping[str, str | None]) -> list[str]:
    """Validate and save; None unsets. Returns the changed names that the environment still overrides."""
    saved = _saved()
    changes = {home.setting_name(name): value for name, value in changes.items()}
    for name, value in changes.items():
        if value is not None and (name in SECRET or redact(value) != value):
            raise Problem(KEY_ADVICE)
        if name == "data_dir":
            raise Problem(
                "data_dir is where the config file lives, so only LIVE_MEMORY_DATA_DIR can set it."
            )
        if name not in Settings.model_fields and not (value is None and name in saved):
            raise Problem(
                f"There is no setting {redact(name)!r}. The settings are: {', '.join(Settings.model_fields)}."
            )
        saved.pop(name, None)
        if value:
            saved[name] = value
    try:
        checked = _validate({name: (value, "config file") for name, value in saved.items()})
        saved = checked.model_dump(include=set(saved))
    except Problem as problem:
        # Unsetting is how a broken file is mended, one setting at a time; it may not break a sound one.
        if any(changes.values()) or _is_valid(_saved()):
            raise Problem(f"{problem} Nothing was saved.") from None
    home.private_dir(home.data_dir())
    home.write_private(config_path(), json.dumps(saved, indent=2) + "\n")
    return [name for name in changes if _variable(name)]


def preset(name: str, model: str | None) -> dict[str, str | None]:
    """The changes that switch to a preset, clearing whatever another one set."""
    if name not in PRESETS:
        raise Problem(
            f"There is no preset {redact(name)!r}. The presets are: {', '.join(PRESETS)}."
        )
    cleared: dict[str, str | None] = {key: None for values in PRESETS.values() for key in values}
    return cleared | PRESETS[name] | ({"model": model} if model else {})


def redact(text: str, name: str = "") -> str:
    """Hide keys in text that is about to be shown or logged: secret settings, URL credentials, known shapes."""
    if name in SECRET:
        return credentials.MASK if text else ""
    for variable, value in os.environ.items():
        if len(value) >= 8 and variable.endswith(("API_KEY", "_TOKEN")):
            text = text.replace(value, credentials.MASK)
    text = re.sub(r"(?<=://)[^/@\s]+(?=@)", credentials.MASK, text)
    return credentials.mask(
        re.sub(
            r"(?i)([?&][\w-]*(?:key|token|secret|sig)\w*=)[^&\s]+", rf"\1{credentials.MASK}", text
        )
    )


def _saved() -> dict[str, Any]:
    saved = home.read_object(config_path())
    return {
        home.setting_name(name): value for name, value in saved.items() if value not in (None, "")
    }


def _variable(name: str) -> str:
    return os.environ.get(f"LIVE_MEMORY_{name.upper()}", "").strip()


def _layers(saved: Mapping[str, object]) -> dict[str, tuple[object, str]]:
    layers: dict[str, tuple[object, str]] = {
        name: (value, "config file") for name, value in saved.items()
    }
    # The server gets the plugin's own setting through plugin.json, and the slash commands as a hook.
    if key := _variable("plugin_api_key") or os.environ.get("CLAUDE_PLUGIN_OPTION_API_KEY"):
        layers["api_key"] = (key, "plugin setting")
    return layers | {
        name: (_variable(name), "environment") for name in Settings.model_fields if _variable(name)
    }


def _is_valid(saved: Mapping[str, object]) -> bool:
    try:
        Settings.model_validate(saved)
    except ValidationError:
        return False
    return True


def _validate(layers: Mapping[str, tuple[object, str]]) -> Settings:
    try:
        return Settings.model_validate({name: value for name, (value, _) in layers.items()})
    except ValidationError as error:
        first = error.errors()[0]
        reason = "there is no such setting" if first["type"] == "extra_forbidden" else first["msg"]
        reason = reason.removeprefix("Value error, ")
        if not first["loc"]:
            raise Problem(f"Invalid settings: {reason}.") from None
        name = str(first["loc"][0])
        value, source = layers[name]
        where = f"LIVE_MEMORY_{name.upper()}" if source == "environment" else config_path()
        shown = (
            "" if first["type"] == "extra_forbidden" else f" = {redact(str(value), name)[:100]!r}"
        )
        raise Problem(f"Invalid setting {name}{shown} ({where}): {reason}.") from None
