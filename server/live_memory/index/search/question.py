"""The files, lines and symbols that a question names."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass

from live_memory.index.terms import both_ends, without_unspaced

# Brackets and parentheses are how web frameworks name their route files.
_PATH = re.compile(r"(?:[\w.@+$\[\]/\\-]|(?<=/)\([\w.-]+\)(?=/))+")
_BARE_FILE_NAME = re.compile(r"[A-Z][a-z]+file|[A-Z]{6,}")  # Dockerfile, README
_MAX_MENTIONS = 60  # of files or of symbols; a pasted traceback can hold hundreds
_MAX_PATH = 1024  # characters
_SAME_NAME = 3  # files shown for a name that fits several

_DOTTED = re.compile(r"(?<![\w$])[^\W\d][\w$]*(?:(?:\.|::|#|->)[^\W\d][\w$]*)*")
_MEMBER_OF = re.compile(r"\.|::|#|->")
_CODE_STYLE = re.compile(r"_|[a-z][A-Z]|[A-Z]{2}[a-z]{2}|[a-z]\d")
_VERSION = re.compile(r"v\d+")  # as in "the v2 client"
_KIND_OF_NAME = "class|struct|trait|interface|enum|type|model|method|function"
_KIND_AFTER = re.compile(rf" (?:base )?(?:{_KIND_OF_NAME})\b")
_KIND_BEFORE = re.compile(rf"\b(?:{_KIND_OF_NAME}) $")
# Other languages allow more in a name: `Get-Invoice`, `$store`, `#count`, `empty?`.
_ANY_NAME = r"[$#@]?\w[\w$-]*+"
_ONLY_A_NAME = re.compile(
    rf"\s*+(?:(?:where|what)(?: is|'s) |find |show )?(?:the )?(?:(?:definition|declaration) of )?"
    rf"(?:(?:{_KIND_OF_NAME}) )?`?({_ANY_NAME}[?!]?)(?:\(\))?`?(?: (?:{_KIND_OF_NAME}))?"
    r"(?: (?:defined|declared|implemented))?\W*+",
    re.IGNORECASE,
)
_QUOTED = re.compile(rf"`({_ANY_NAME}[?!]?)`")
_NEARBY = 16  # characters on either side of a word that can say what it is


@dataclass(frozen=True)
class Name:
    text: str
    qualifier: str  # what stood before it, as `QuerySet` in `QuerySet.filter`
    certain: bool  # it is written as code, and not just capitalised or dotted


def path_mentions(question: str) -> list[str]:
    """Everything that could be a path or a file name, with forward slashes."""
    if not question.isascii():
        question = f"{question} {without_unspaced(question)}"

    mentions = []
    for found in _PATH.findall(question):
        word = found.replace("\\", "/").rstrip(".")
        if word.endswith("]") or "]" not in word:
            word = word.strip("[]")
        looks_like_one = "." in word or "/" in word or _BARE_FILE_NAME.fullmatch(word)
        if looks_like_one and len(word) <= _MAX_PATH:
            mentions.append(word)
    return both_ends(list(dict.fromkeys(mentions)), 4 * _MAX_MENTIONS)


def file_name(path: str) -> str:
    """As the index looks a file up."""
    return path.rpartition("/")[2].lower()


def named_files(question: str, paths: Iterable[str]) -> list[str]:
    """The files that the question names by path, path suffix or file name, in that order."""
    mentions = path_mentions(question)
    if not mentions:
        return []

    by_name: dict[str, list[str]] = {file_name(mention): [] for mention in mentions}
    for path in paths:
        if (same := by_name.get(file_name(path))) is not None:
            same.append(path)

    words = set(re.findall(r"\w+", question.lower()))
    found: list[str] = []
    for mention in mentions:
        found += _best_matches(mention, by_name[file_name(mention)], words)
    return both_ends(list(dict.fromkeys(found)), _MAX_MENTIONS)


def named_lines(question: str, path: str) -> list[int]:
    """The line numbers given for this file, as in `app.py:12` or a Python traceback."""
    name = re.escape(posixpath.basename(path))
    found = re.findall(rf"(?<![\w.-]){name}(?::|#L|\(|\"?,? line )(\d{{1,7}})", question)
    innermost = list(dict.fromkeys(found))[-_SAME_NAME:]
    return list(map(int, innermost))


def named_symbols(question: str) -> list[Name]:
    """The words that may be the names of definitions."""
    question = without_unspaced(question)
    if alone := _ONLY_A_NAME.fullmatch(question):
        # A sign may be part of the name, or of the question.
        spellings = dict.fromkeys([alone[1], alone[1].rstrip("?!"), alone[1].strip("?!$#@")])
        return [Name(spelling, "", True) for spelling in spellings]

    names = {(word, ""): Name(word, "", True) for word in _QUOTED.findall(question)}
    for match in _DOTTED.finditer(question):
        qualifier, word = ["", *_MEMBER_OF.split(match[0])][-2:]
        is_capitalised = word[0].isupper() and match.start() > 0
        if _is_written_as_code(word, match):
            names[word, qualifier] = Name(word, qualifier, True)
        elif (is_capitalised or qualifier) and len(word) > 1:
            names.setdefault((word, qualifier), Name(word, qualifier, False))
        if qualifier[:1].isupper():
            names.setdefault((qualifier, ""), Name(qualifier, "", False))
    return both_ends(list(names.values()), _MAX_MENTIONS)


def _is_written_as_code(word: str, match: re.Match[str]) -> bool:
    before = match.string[max(match.start() - _NEARBY, 0) : match.start()]
    after = match.string[match.end() : match.end() + _NEARBY]
    if after.startswith(("(", "`")):
        return True
    if _CODE_STYLE.search(word):
        return not _VERSION.fullmatch(word)
    if not (before and word[0].isupper()) or word.isupper():
        return False
    return bool(_KIND_AFTER.match(after) or _KIND_BEFORE.search(before))


def _best_matches(mention: str, paths: list[str], words: set[str]) -> list[str]:
    counts = {path: _shared_ending(mention, path) for path in paths}
    most = max(counts.values(), default=0)
    if not most:
        return []

    best = [path for path in paths if counts[path] == most]
    whole = [path for path in best if path.count("/") + 1 == most]
    if whole and "/" in mention:
        best = whole

    def rank(path: str) -> tuple[int, bool, int, str]:
        folders = path.lower().split("/")[:-1]
        return -len(words.intersection(folders)), not path.endswith(mention), len(folders), path

    return sorted(best, key=rank)[:_SAME_NAME]


def _shared_ending(mention: str, path: str) -> int:
    """How many trailing components agree, or 0 if the rest shows it to be another file."""
    wanted = [part for part in mention.lower().split("/") if part.strip(".")]
    own = path.lower().split("/")
    count = 0
    while count < min(len(own), len(wanted)) and own[-count - 1] == wanted[-count - 1]:
        count += 1

    if count == len(wanted) or count == len(own) > 1:
        return count
    # A traceback's absolute path may lead to this checkout, or to an installed copy of it.
    if mention.startswith("/") and (count > 1 or count == len(own)):
        return count
    return 0
