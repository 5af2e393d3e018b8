"""Bytes to the text and the line numbers that an editor shows."""

import codecs
import contextlib
import re

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# Code pages, each with the letters that ordinary text in it is made of: the common ranges of its
# own standard. The order settles ties: Korean text is also valid, if odd, Chinese, while real
# Chinese is seldom valid Korean.
_EAST_ASIAN = {
    "cp949": re.compile(rb"[\xa1\xa3\xb0-\xc8][\xa1-\xfe]"),
    "gb18030": re.compile(rb"[\xa1\xa3\xb0-\xd7][\xa1-\xfe]"),
    "cp932": re.compile(rb"[\x81-\x83\x88-\x98].", re.DOTALL),
    "euc_jp": re.compile(rb"[\xa1\xa3-\xa5\xb0-\xcf][\xa1-\xfe]"),
    "cp950": re.compile(rb"[\xa1\xa4-\xc6].", re.DOTALL),
}
_LATIN = ("cp1252", "cp1250")
_OTHER_ALPHABETS = ("cp1251", "koi8_r", "cp1253", "cp1255", "cp1256", "cp874")
_DECLARED = re.compile(rb"(?:coding[:=]|charset=)\s*[\"']?([-\w.]+)")
_DECLARABLE = ("iso", "cp", "gb", "big5", "euc", "shift", "koi", "mac", "tis")
_CONTROL = re.compile(rb"[\x01-\x08\x0e-\x1a]")
# As much as git looks at to tell text from binary.
_HEAD_BYTES = 8000
_SAMPLE_BYTES = 20_000


class NotText(Exception):
    def __init__(self) -> None:
        super().__init__("it is not text")


def decode(data: bytes) -> str:
    """Text whose every line ends in a bare line feed. Raises NotText."""
    text = data.decode(_encoding(data), "replace")
    if text.count("\0", 0, _HEAD_BYTES) > min(len(text), _HEAD_BYTES) / 5:
        raise NotText

    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.replace("\0", "\ufffd")


def _encoding(data: bytes) -> str:
    for mark, name in _BOMS:
        if data.startswith(mark):
            return name

    head = data[:_HEAD_BYTES]
    if b"\0" in head:
        if wide := _bare_utf16(head):
            return wide
        if not _is_text_despite_nul(head):
            raise NotText

    if _is_utf8(data):
        return "utf-8"
    if len(_CONTROL.findall(head)) > len(head) / 50:
        raise NotText
    return _declared(data) or _guess(data)


def _bare_utf16(head: bytes) -> str | None:
    even, odd = head[::2], head[1::2]
    for name, high, low in (("utf-16-le", odd, even), ("utf-16-be", even, odd)):
        if high.count(0) > len(high) / 2 and low.count(0) <= len(low) / 50:
            return name
    return None


def _is_text_despite_nul(head: bytes) -> bool:
    """Source may hold a NUL in a string. A binary format has a header, and other control bytes."""
    if b"\n" not in head or b"\0" in head[:4] or _CONTROL.search(head, 0, 16):
        return False
    return len(_CONTROL.findall(head)) <= max(2, len(head) / 200)


def _is_utf8(data: bytes) -> bool:
    """Perhaps with a stray byte."""
    if data.isascii():
        return True
    text = data.decode("utf-8", "replace")
    beyond_ascii = len(text) - len(text.encode("ascii", "ignore"))
    return text.count("\ufffd") * 10 <= beyond_ascii


def _declared(data: bytes) -> str | None:
    first_lines = data[:_HEAD_BYTES].split(b"\n")[:2]
    declaration = _DECLARED.search(b"\n".join(first_lines))
    if not declaration:
        return None

    name = declaration[1].decode()
    with contextlib.suppress(LookupError, ValueError):
        if codecs.lookup(name).name.startswith(_DECLARABLE):
            data.decode(name)
            return name
    return None


def _guess(data: bytes) -> str:
    """Detectors need more text than the few words in a source file, so clear cases come first."""
    foreign_lines = [line for line in data.split(b"\n") if not line.isascii()]
    sample = b"\n".join(foreign_lines)[:_SAMPLE_BYTES]
    runs = re.findall(rb"[\x80-\xff]+", sample)
    only_accents = sum(map(len, runs)) < 2 * len(runs)
    has_kana = re.search(rb"(?:[\x81-\x83].){3}", sample)

    if (has_kana or not only_accents) and (name := _east_asian(sample)):
        return name
    if only_accents and len(runs) < 200:
        return "cp1252"

    from charset_normalizer import from_bytes

    candidates = [*_LATIN] if only_accents else [*_OTHER_ALPHABETS, *_EAST_ASIAN]
    best = from_bytes(sample, cp_isolation=candidates).best()
    return best.encoding if best else "cp1252"


def _east_asian(sample: bytes) -> str | None:
    pairs = re.findall(rb"[\x80-\xff].", sample + b" ", re.DOTALL)
    is_whole = len(sample) < _SAMPLE_BYTES
    for name, common in _EAST_ASIAN.items():
        try:
            codecs.getincrementaldecoder(name)().decode(sample, final=is_whole)
        except UnicodeError:
            continue
        usual = list(filter(common.fullmatch, pairs))
        if len(usual) >= 0.95 * len(pairs):
            return name
    return None
