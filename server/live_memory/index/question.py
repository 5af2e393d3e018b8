"""Reads a question: the files and symbols that it names, and its separate parts."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from live_memory.index.terms import both_ends, keywords, without_unspaced

# Brackets and parentheses are how web frameworks name their route files.
_PATH = re.compile(r"(?:[\w.@+$\[\]/\\-]|(?<=/)\([\w.-]+\)(?=/))+")
_MAX_MENTIONS = 60  # of files or of symbols; a pasted traceback can hold hundreds
_SAME_NAME = 3  # files shown for a name that fits several


def path_mentions(question: str) -> list[str]:
    """Everything that could be a path or a file name, with forward slashes."""
    found = _PATH.findall(
        question if question.isascii() else f"{question} {without_unspaced(question)}"
    )
    words = (_unbracketed(word.replace("\\", "/").rstrip(".")) for word in found)
    likely = (
        word
        for word in words
        if "." in word or "/" in word or re.fullmatch(r"[A-Z][a-z]+file|[A-Z]{6,}", word)
    )
    return both_ends(list(dict.fromkeys(likely)), 4 * _MAX_MENTIONS)


def _unbracketed(word: str) -> str:
    return word.strip("[]") if word.endswith("]") or "]" not in word else word


def named_files(question: str, paths: Iterable[str]) -> list[str]:
    """The files that the question names by path, path suffix or file name, in the order of their mention."""
    mentions = path_mentions(question)
    if not mentions:
        return []
    by_name: dict[str, list[str]] = {mention.rpartition("/")[2].lower(): [] for mention in mentions}
    for path in paths:
        if (same := by_name.get(path.rpartition("/")[2].lower())) is not None:
            same.append(path)
    words = set(re.findall(r"\w+", question.lower()))
    found: list[str] = []
    for mention in mentions:
        found += _best_matches(mention, by_name[mention.rpartition("/")[2].lower()], words)
    return both_ends(list(dict.fromkeys(found)), _MAX_MENTIONS)


def _best_matches(mention: str, paths: list[str], words: set[str]) -> list[str]:
    wanted = [part for part in mention.lower().split("/") if part.strip(".")]

    def shared(path: str) -> int:
        """How many trailing components agree, or 0 if the rest shows it to be another file."""
        own = path.lower().split("/")
        count = sum(own[-n:] == wanted[-n:] for n in range(1, min(len(own), len(wanted)) + 1))
        # A traceback's absolute path may lead to this checkout, or to an installed copy of it.
        fits = (
            (count > 1 or count == len(own))
            if mention.startswith("/")
            else (count > 1 and count == len(own))
        )
        return count if fits or count == len(wanted) else 0

    counts = {path: shared(path) for path in paths}
    most = max(counts.values(), default=0)
    best = [path for path in paths if counts[path] == most > 0]
    if "/" in mention:
        best = [path for path in best if path.count("/") + 1 == most] or best

    def rank(path: str) -> tuple[int, bool, int, str]:
        folders = path.lower().split("/")[:-1]
        return -len(words.intersection(folders)), not path.endswith(mention), len(folders), path

    return sorted(best, key=rank)[:_SAME_NAME]


def named_lines(question: str, path: str) -> list[int]:
    """The line numbers given for this file, as in `app.py:12` or a Python traceback."""
    name = re.escape(path.rpartition("/")[2])
    found = re.findall(rf"(?<![\w.-]){name}(?::|#L|\(|\"?,? line )(\d{{1,7}})", question)
    return [int(line) for line in list(dict.fromkeys(found))[-_SAME_NAME:]]


@dataclass(frozen=True)
class Name:
    text: str
    qualifier: str  # what stood before it, as `QuerySet` in `QuerySet.filter`
    certain: bool  # it is written as code, and not just capitalised or dotted


_DOTTED = re.compile(r"(?<![\w$])[^\W\d][\w$]*(?:(?:\.|::|#|->)[^\W\d][\w$]*)*")
_CODE_STYLE = re.compile(r"_|[a-z][A-Z]|[A-Z]{2}[a-z]{2}|[a-z]\d")
_KIND_OF_NAME = "class|struct|trait|interface|enum|type|model|method|function"
_KIND_AFTER = re.compile(rf" (?:base )?(?:{_KIND_OF_NAME})\b")
_KIND_BEFORE = re.compile(rf"\b(?:{_KIND_OF_NAME}) $")
_ONLY_A_NAME = re.compile(r"\s*(?:(?:where|what) is |find )?(\w+)(?: defined)?\W*", re.IGNORECASE)


def named_symbols(question: str) -> list[Name]:
    """The words that may be the names of definitions."""
    question = without_unspaced(question)
    if alone := _ONLY_A_NAME.fullmatch(question):
        return [Name(alone[1], "", True)]
    names: dict[tuple[str, str], bool] = {}
    for match in _DOTTED.finditer(question):
        *owners, word = re.split(r"\.|::|#|->", match[0])
        before, after = (
            question[max(match.start() - 12, 0) : match.start()],
            question[match.end() : match.end() + 16],
        )
        capitalised = word[0].isupper() and match.start() > 0
        certain = bool(
            _CODE_STYLE.search(word)
            or after.startswith(("(", "`"))
            or (
                capitalised
                and not word.isupper()
                and (_KIND_AFTER.match(after) or _KIND_BEFORE.search(before))
            )
        )
        qualifier = owners[-1] if owners else ""
        if certain or ((capitalised or owners) and len(word) > 1):
            names[word, qualifier] = certain or names.get((word, qualifier), False)
        if qualifier[:1].isupper():
            names.setdefault((qualifier, ""), False)
    return both_ends([Name(*key, certain) for key, certain in names.items()], _MAX_MENTIONS)


_PART_BREAK = re.compile(
    r"[?;]\s+|[？；。]|\.\s+(?=[A-Z])|\n\s*(?:[-*]|\d+[.)])\s|\s\(?\d\)\s"
    r"|(?:,|,? and|,? also) (?=(?:how|what|where|which|why|when|who)\b)"
)
_REFERS_BACK = re.compile(
    r"\W*(?:\w+(?:\W+\w+)?\W*$|(?:\w+\W+){0,3}(?:it|its|this|these|those|they|their)\b)", re.I
)
_MAX_PARTS = 6  # each costs a query


def parts(question: str) -> list[str]:
    """The parts of a question that can be searched for alone; none if it asks one thing."""
    first, *rest = _PART_BREAK.split(question)
    # "..., and why does it fail?" and "..., and why?" have no subject of their own.
    found = [
        part
        for part in (first, *(part for part in rest if not _REFERS_BACK.match(part)))
        if keywords(part)
    ]
    return both_ends(found, _MAX_PARTS) if len(found) > 1 else []
