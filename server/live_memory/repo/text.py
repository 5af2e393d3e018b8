"""Bytes to the text and the line numbers that an editor shows."""

import codecs
import contextlib
import json
import re

from live_memory.repo.reasons import Reason

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# Code pages, each with the letters that ordinary text in it is made of: the common ranges of its own standard.
# The order settles ties: Korean text is also valid, if odd, Chinese, while real Chinese is seldom valid Korean.
_CODE_PAGES = (
    ("cp949", re.compile(rb"[\xa1\xa3\xb0-\xc8][\xa1-\xfe]")),
    ("gb18030", re.compile(rb"[\xa1\xa3\xb0-\xd7][\xa1-\xfe]")),
    ("cp932", re.compile(rb"[\x81-\x83\x88-\x98].", re.DOTALL)),
    ("euc_jp", re.compile(rb"[\xa1\xa3-\xa5\xb0-\xcf][\xa1-\xfe]")),
    ("cp950", re.compile(rb"[\xa1\xa4-\xc6].", re.DOTALL)),
)
_DECLARED = re.compile(rb"(?:coding[:=]|charset=)\s*[\"']?([-\w.]+)")
# No one reads lines this long on average. Prose with one paragraph a line stays well below it.
MINIFIED_LINE_CHARS = 1000


class Unreadable(Exception):
    def __init__(self, reason: Reason) -> None:
        super().__init__(reason)
        self.reason = reason


def to_text(path: str, data: bytes) -> str:
    text = decode(data)
    if path.endswith(".ipynb"):
        text = _notebook(text)
    if re.search(r"[.-]min\.(js|css|mjs)$|\.(js|css)\.map$", path) or _is_minified(text):
        raise Unreadable(Reason.MINIFIED)
    return text


def _is_minified(text: str) -> bool:
    """Long on average, and not merely because ordinary code embeds an image."""
    if len(text) <= MINIFIED_LINE_CHARS * max(5, text.count("\n") + 1):
        return False
    lengths = [len(line) for line in text.split("\n") if line]
    return sum(length < MINIFIED_LINE_CHARS for length in lengths) < max(3, len(lengths) / 2)


def decode(data: bytes) -> str:
    """Text whose every line ends in a bare line feed."""
    text = data.decode(_encoding(data), "replace")
    if "\0" in text[:8000]:
        raise Unreadable(Reason.BINARY)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.replace("\0", "\ufffd")


def _encoding(data: bytes) -> str:
    for mark, name in _BOMS:
        if data.startswith(mark):
            return name
    head = data[:8000]
    if b"\0" in head:
        for name, high, low in (
            ("utf-16-le", head[1::2], head[::2]),
            ("utf-16-be", head[::2], head[1::2]),
        ):
            if high.count(0) > len(high) / 2 and low.count(0) <= len(low) / 50:
                return name
        raise Unreadable(Reason.BINARY)
    if data.isascii():
        return "ascii"
    as_utf8 = data.decode("utf-8", "replace")
    damaged = as_utf8.count("\ufffd")
    if damaged * 10 <= len(as_utf8) - len(
        as_utf8.encode("ascii", "ignore")
    ):  # UTF-8, perhaps with a stray byte
        return "utf-8"
    if len(re.findall(rb"[\x01-\x08\x0e-\x1a]", head)) > len(head) / 50:
        raise Unreadable(Reason.BINARY)
    if declared := _DECLARED.search(b"\n".join(head.split(b"\n")[:2])):
        name = declared[1].decode()
        with contextlib.suppress(LookupError, ValueError):
            if codecs.lookup(name).name.startswith(
                ("iso", "cp", "gb", "big5", "euc", "shift", "koi", "mac", "tis")
            ):
                data.decode(name)
                return name
    return _guess(b"\n".join(line for line in data.split(b"\n") if not line.isascii())[:20_000])


def _guess(sample: bytes) -> str:
    """Detectors need far more text than the few words in a source file, so the clear cases are settled first."""
    runs = re.findall(rb"[\x80-\xff]+", sample)
    scattered = sum(map(len, runs)) < 2 * len(runs)  # accents among Latin letters
    if not scattered or re.search(rb"(?:[\x81-\x83].){3}", sample):
        pairs = re.findall(rb"[\x80-\xff].", sample + b" ", re.DOTALL)
        for name, common in _CODE_PAGES:
            with contextlib.suppress(UnicodeError):
                codecs.getincrementaldecoder(name)().decode(sample, final=len(sample) < 20_000)
                if sum(bool(common.fullmatch(pair)) for pair in pairs) >= 0.95 * len(pairs):
                    return name
    if scattered and len(runs) < 200:
        return "cp1252"
    from charset_normalizer import from_bytes

    usual = (
        ["cp1252", "cp1250"]
        if scattered
        else ["cp1251", "koi8_r", "cp1253", "cp1255", "cp1256", "cp874"]
    )
    best = from_bytes(
        sample, cp_isolation=usual + [name for name, _ in _CODE_PAGES if not scattered]
    ).best()
    return best.encoding if best else "cp1252"


def _notebook(text: str) -> str:
    """The cells as a percent script. Outputs are left out: they are large, and often hold data."""
    try:
        parts = [
            f"# %% cell {number} ({cell['cell_type']})\n{''.join(cell['source'])}\n"
            for number, cell in enumerate(json.loads(text)["cells"], 1)
        ]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise Unreadable(Reason.BAD_NOTEBOOK) from None
    return decode("".join(parts).encode(errors="replace"))
