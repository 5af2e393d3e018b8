"""Credentials that can be known by their shape alone, wherever they stand."""

import re

MASK = "[masked]"

# Credentials that announce themselves, by a lower-case hint that finds the line quickly and the exact shape.
_TOKENS = {
    "sk-": r"sk-(?:ant|proj|svcacct|admin|or)-[\w-]{12,}|sk-(?=[\w-]{0,99}\d)(?=[\w-]{0,99}[A-Za-z0-9]{16})[\w-]{20,}",
    "k_live_": r"[sr]k_live_\w{16,}",
    "k_test_": r"[sr]k_test_\w{16,}",
    "whsec_": r"whsec_[\w+/=]{20,}",
    **dict.fromkeys(("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), r"gh[pousr]_[A-Za-z0-9]{20,}"),
    "github_pat_": r"github_pat_\w{20,}",
    "glpat-": r"glpat-[\w-]{16,}",
    "akia": r"AKIA[A-Z0-9]{16}",
    "asia": r"ASIA[A-Z0-9]{16}",
    "aiza": r"AIza[\w-]{30,}",
    "gocspx-": r"GOCSPX-[\w-]{20,}",
    "ya29.": r"ya29\.[\w.-]{20,}",
    "xox": r"xox[a-z]-[\w-]{10,}",
    "xapp-": r"xapp-\d-[\w-]{10,}",
    "hooks.slack.com": r"hooks\.slack\.com/\w+/[\w/]{20,}",
    "api/webhooks/": r"api/webhooks/\d+/[\w-]{30,}",
    "npm_": r"npm_[A-Za-z0-9]{30,}",
    "pypi-": r"pypi-AgE[\w-]{30,}",
    "hf_": r"hf_[A-Za-z0-9]{30,}",
    "gsk_": r"gsk_[A-Za-z0-9]{30,}",
    "xai-": r"xai-[A-Za-z0-9]{30,}",
    "hvs.": r"hvs\.[\w-]{24,}",
    "_v1_": r"do[opr]_v1_[a-f0-9]{40,}",
    "shpat_": r"shpat_[a-fA-F0-9]{32}",
    "sg.": r"SG\.[\w-]{16,}\.[\w-]{16,}",
    "age-secret-key-": r"AGE-SECRET-KEY-1[A-Z0-9]{40,}",
    "eyj": r"eyJ[\w-]{8,999}\.eyJ[\w-]{8,}\.[\w-]{8,}",
}
# A token may follow an escape such as \n, but not other letters.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))"
SHAPES = {hint: re.compile(f"{_START}(?:{shape})") for hint, shape in _TOKENS.items()}


def mask(text: str) -> str:
    """For short text, such as a setting or a message. Files go through `repo.masking`."""
    lower = text.lower()
    for hint, shape in SHAPES.items():
        if hint in lower:
            text = shape.sub(MASK, text)
    return text
