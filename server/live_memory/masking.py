"""Masks secret-shaped values in text. No line is added or removed, so line numbers stay true."""

import re
from collections.abc import Callable, Iterator

MASK = "[masked]"

# Credentials that announce themselves, by a lower-case hint that finds the line quickly and the exact shape.
_TOKENS = {
    "sk-": r"sk-(?:ant|proj|svcacct|admin|or)-[\w-]{12,}|sk-(?=[\w-]*\d)(?=[\w-]*[A-Za-z0-9]{16})[\w-]{20,}",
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
    "eyj": r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}",
}
_SECRET_NAME = (
    r"(?:secret|token|passw(?:or)?d|passphrase|pwd|[_.-]pass|credentials?|"
    r"(?:api|access|private|secret|signing|encryption|account|master|auth|license|app)[_.-]?key)"
    r"(?:[_.-]?(?:key|base|value|prod|live|\d))*"
)
_ASSIGNED = re.compile(
    _SECRET_NAME + r"""["'\]]{0,2}(?:\s*:\s*&?[a-z]{3,6}(?=\s*=)|\s+string)?\s*(?::=|=>|[:=>]|(?<=["']),)\s*"""
    r"""(?:[bru]?(?P<quote>["'`])(?P<quoted>[^\s"'`]{8,500})(?P=quote)|(?P<bare>[\w+/~!@#%^*.-]{8,500}=*)(?![\w(\[]))""",
    re.IGNORECASE,
)
_IN_URL = re.compile(r"://[^\s/:@]{0,100}:(?P<bare>[^\s/\"']{3,200})@(?=[\w\[])")
_IN_HEADER = re.compile(r"(?:Bearer|Basic) (?P<bare>[\w+/.~-]{16,}=*)")
_KEY_BLOCK = re.compile(
    r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----"
    r"(?P<body>(?:(?!-----BEGIN).){0,20000}?(?=-----END)|(?:[\s\"'\\]*[\w+/=]{20,})*)",
    re.DOTALL,
)
_KEY_DATA = re.compile(r"[A-Za-z0-9+/=]{4,}")
_PLACEHOLDER = re.compile(r"^[$%<{\[(*]|\{.*\}|\$\(|^pass(word)?$|^secret$|your[_-]|x{8}|://|^\.{0,2}/(\w+/|\*)", re.I)
_WORDS = re.compile(
    r"(?:[A-Za-z_]+\d{0,3}[._/-])*(?:[a-z_]+|[A-Z_]+|_*[a-z]*(?:[A-Z]{1,5}[a-z]{2,}|To|Of|In|Is|By|Id)+[A-Z]*)\d?"
)


def mask(text: str) -> str:
    if "PRIVATE KEY" in text:
        text = _KEY_BLOCK.sub(_mask_key, text)
    # Substring searches are many times faster than any pattern, which therefore sees only lines with its hint.
    lower = text.encode("ascii", "replace").lower().decode()
    changed: dict[tuple[int, int], str] = {}
    for hint, pattern, replace in _RULES:
        for start, end in _lines_with(hint, lower):
            line = changed.get((start, end), text[start:end])
            if (masked := pattern.sub(replace, line)) != line:
                changed[start, end] = masked
    pieces, position = [], 0
    for (start, end), line in sorted(changed.items()):
        pieces += [text[position:start], line]
        position = end
    return "".join([*pieces, text[position:]])


def _lines_with(hint: str, text: str) -> Iterator[tuple[int, int]]:
    end = 0
    while (found := text.find(hint, end)) >= 0:
        end = text.find("\n", found)
        end = len(text) if end < 0 else end
        yield text.rfind("\n", 0, found) + 1, end


def _mask_key(match: re.Match[str]) -> str:
    body = match["body"]
    if not re.search(r"[A-Za-z0-9+/]{20}", body):  # code that only names the markers
        return match[0]
    return match[0].removesuffix(body) + _KEY_DATA.sub(MASK, body)


def _mask_value(match: re.Match[str]) -> str:
    group = "bare" if match["bare"] else "quoted"
    value = match[group]
    if _PLACEHOLDER.search(value) or not (match.re is _IN_URL or _looks_secret(value, quoted=group == "quoted")):
        return match[0]
    return match.string[match.start() : match.start(group)] + MASK + match.string[match.end(group) : match.end()]


def _looks_secret(value: str, quoted: bool) -> bool:
    """Names, words and numbers are what ordinary code assigns to a `token`."""
    if not re.search("[A-Za-z]", value) or (len(value) < 80 and _WORDS.fullmatch(value)):
        return False
    return bool(re.search(r"\d", value)) or (len(value) >= 20 and "." not in value) or (quoted and len(value) >= 12)


_RULES: list[tuple[str, re.Pattern[str], str | Callable[[re.Match[str]], str]]] = [
    *((hint, re.compile(rf"(?<![A-Za-z0-9])(?:{shape})"), MASK) for hint, shape in _TOKENS.items()),
    *((hint, _ASSIGNED, _mask_value) for hint in ("secret", "token", "pass", "pwd", "credential", "key")),
    ("://", _IN_URL, _mask_value),
    *((hint, _IN_HEADER, _mask_value) for hint in ("bearer ", "basic ")),
]
