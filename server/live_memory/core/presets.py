"""Ready-made settings for common providers, and the models that those have retired."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

OPENAI_URL = "https://api.openai.com/v1"
DEEPSEEK_URL = "https://api.deepseek.com"

PRESETS = {
    "deepseek": {"provider": "openai", "base_url": DEEPSEEK_URL, "model": "deepseek-flash"},
    "openai": {"provider": "openai", "base_url": OPENAI_URL, "model": "gpt-6-luna"},
    "ollama": {
        "provider": "openai",
        "base_url": "http://localhost:11434/v1",
        "model": "qwen3:8b",
        # Ollama cuts a long prompt without an error, so this is its smallest default context.
        "max_context_tokens": "4096",
    },
    "anthropic": {"provider": "anthropic"},
    "default": {},
}
NEED_A_KEY = ("deepseek", "openai", "anthropic")

# By preset: a pattern of names, and the day on which they were shut down.
_SHUT_DOWN = {
    "openai": {
        r"gpt-5(-mini|-nano|-pro)?|o3(-pro)?": "2026-12-11",
        r"gpt-3\.5-turbo|gpt-4(-turbo)?|gpt-4\.1-nano|o1(-pro)?|o[34]-mini": "2026-10-23",
    },
    "deepseek": {r"deepseek-(chat|reasoner)": "2026-07-24"},
}
# Retired, but the provider passes requests for it on to the preset's model.
_FORWARDED = {"deepseek": "deepseek-v4-flash"}
_SNAPSHOT_DATE = re.compile(r"-\d{4}-\d\d-\d\d$")


@dataclass(frozen=True)
class Retirement:
    advice: str
    still_answers: bool


def retirement(url: str, model: str) -> Retirement | None:
    """Only at the host that retired it: a gateway or a local server may still use the name."""
    host = urlsplit(url).hostname
    for preset, shut_down in _SHUT_DOWN.items():
        if host != urlsplit(PRESETS[preset]["base_url"]).hostname:
            continue

        fix = f"Run /live-memory-config set model {PRESETS[preset]['model']}."
        if model == _FORWARDED.get(preset):
            return Retirement(f"{host} has retired {model}, and forwards it for now. {fix}", True)

        for names, day in shut_down.items():
            if re.fullmatch(names, _SNAPSHOT_DATE.sub("", model)):
                return Retirement(f"{host} shut down {model} on {day}. {fix}", False)
    return None
