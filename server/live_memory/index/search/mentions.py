"""Reads the files, lines and symbols that a text mentions, in any human language."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass

from live_memory.index.terms import STOP_WORDS, both_ends, keywords, without_unspaced

# Brackets and parentheses are how web frameworks name their route files.
_PATH = re.compile(r"(?:[\w.@+$\[\]/\\-]|(?<=/)\([\w.-]+\)(?=/))+")
_BARE_FILE_NAME = re.compile(r"[A-Z][a-z]+file|[A-Z]{6,}")  # Dockerfile, README
_MAX_MENTIONS = 60  # files; a pasted traceback can hold hundreds
_MAX_PATH = 1024  # characters
_SAME_NAME = 3  # files shown for a name that fits several
_MAX_LINES = 3  # of one file, where the last ones of a traceback are the innermost

# A name with its owners. Some languages allow more: `Get-Invoice`, `$store`, `#count`, `empty?`.
_WORD = r"[^\W\d][\w$]*(?:-\w+)*"
_NAME = re.compile(rf"(?<![\w$-])[$#@]?{_WORD}(?:(?:\.|::|#|->){_WORD})*[?!]?")
_MEMBER_OF = re.compile(r"\.|::|(?<=\w)#|->")
_CODE_STYLE = re.compile(r"_|[a-z][A-Z]|[A-Z]{2}[a-z]{2}|[a-z]{2}\d")

_OPENING_KEYWORDS = 3  # with fewer, a first line is a greeting or a label
_LONGEST_LINE = 500  # characters; a longer first line is a whole text without its line breaks
_CUT_OPENING = 100


@dataclass(frozen=True)
class Name:
    """A word that may be the name of a definition."""

    text: str  # with any sign, which may be part of the name or of the sentence
    qualifier: str  # what stood before it, as `QuerySet` in `QuerySet.filter`
    is_code: bool  # it is quoted, called, or spelt as only an identifier is

    @property
    def spellings(self) -> list[str]:
        """What its definition may be called, the fullest first."""
        bare = self.text.rstrip("?!")
        return list(dict.fromkeys([self.text, bare, bare.lstrip("$#@")]))


def opening(text: str) -> str:
    """The first line, which says what a report or a task is about. Of a question, it is all."""
    first = ""
    for line in text.strip().split("\n"):
        first = f"{first} {line}".strip()
        if len(first) > _LONGEST_LINE:
            return first[:_CUT_OPENING]
        if len(keywords(first)) >= _OPENING_KEYWORDS:
            break
    return first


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


def _file_name(path: str) -> str:
    return path.rpartition("/")[2].lower()


def named_files(question: str, paths: Iterable[str]) -> list[str]:
    """The files that the question names by path, path suffix or file name, in that order."""
    mentions = path_mentions(question)
    if not mentions:
        return []

    by_name: dict[str, list[str]] = {_file_name(mention): [] for mention in mentions}
    for path in paths:
        if (same := by_name.get(_file_name(path))) is not None:
            same.append(path)

    words = set(re.findall(r"\w+", question.lower()))
    found: list[str] = []
    for mention in mentions:
        found += _best_matches(mention, by_name[_file_name(mention)], words)
    return both_ends(list(dict.fromkeys(found)), _MAX_MENTIONS)


def named_lines(question: str, path: str) -> list[int]:
    """The line numbers given for this file, as in `app.py:12` or a Python traceback."""
    name = re.escape(posixpath.basename(path))
    found = re.findall(rf"(?<![\w.-]){name}(?::|#L|\(|\"?,? line )(\d{{1,7}})", question)
    innermost = list(dict.fromkeys(found))[-_MAX_LINES:]
    return list(map(int, innermost))


def named_symbols(question: str) -> list[Name]:
    """Every word that may name a definition, in order. Only the index can tell which do."""
    question = without_unspaced(question)
    is_code: dict[tuple[str, str], bool] = {}
    for match in _NAME.finditer(question):
        qualifier, word = ["", *_MEMBER_OF.split(match[0])][-2:]
        is_marked = question.startswith(("(", "`"), match.end())
        is_code[word, qualifier] = is_code.get((word, qualifier), False) or is_marked
        if qualifier[:1].isupper():
            is_code.setdefault((qualifier, ""), False)

    names = []
    for (word, qualifier), is_marked in is_code.items():
        name = Name(word, qualifier, is_marked or bool(_CODE_STYLE.search(word)))
        if name.is_code or qualifier or name.spellings[-1].lower() not in STOP_WORDS:
            names.append(name)
    return names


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
