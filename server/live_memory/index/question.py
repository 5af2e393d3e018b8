"""Reads a question: the files and symbols that it names, and its separate parts."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from live_memory.index.terms import both_ends, keywords

_PATH = re.compile(r"[\w.@+$\[\]/\\-]+")
_MAX_MENTIONS = 60  # of files or of symbols; a pasted traceback can hold hundreds
_SAME_NAME = 3  # files shown for a name that fits several


def path_mentions(question: str) -> list[str]:
    """Everything that could be a path or a file name, with forward slashes."""
    words = (word.replace("\\", "/").rstrip(".").strip("[]") for word in _PATH.findall(question))
    likely = (word for word in words if "." in word or "/" in word or re.fullmatch(r"[A-Z][a-z]+file|[A-Z]{6,}", word))
    return both_ends(list(dict.fromkeys(likely)), 4 * _MAX_MENTIONS)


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
    wanted = "/" + re.sub(r"^(\.*/)+", "", mention).lower()
    # A traceback gives an absolute path, of which the repository's path is the end.
    complete = [path for path in paths if wanted.endswith("/" + path.lower())]
    if complete and "/" in mention:
        longest = max(map(len, complete))
        return [path for path in complete if len(path) == longest][:_SAME_NAME]
    partial = [path for path in paths if f"/{path.lower()}".endswith(wanted)]
    if not partial and wanted.count("/") > 2:  # an installed copy, or a checkout with another layout
        partial = [path for path in paths if path.lower().endswith("/".join(["", *wanted.split("/")[-2:]]))]

    def rank(path: str) -> tuple[int, bool, int, str]:
        folders = path.lower().split("/")[:-1]
        return -len(words.intersection(folders)), not path.endswith(mention), len(folders), path

    return sorted(partial, key=rank)[:_SAME_NAME]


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
    if alone := _ONLY_A_NAME.fullmatch(question):
        return [Name(alone[1], "", True)]
    names: dict[tuple[str, str], Name] = {}
    for match in _DOTTED.finditer(question):
        *owners, word = re.split(r"\.|::|#|->", match[0])
        before, after = question[max(match.start() - 12, 0) : match.start()], question[match.end() : match.end() + 16]
        capitalised = word[0].isupper() and match.start() > 0
        certain = bool(
            _CODE_STYLE.search(word)
            or after.startswith(("(", "`"))
            or (capitalised and not word.isupper() and (_KIND_AFTER.match(after) or _KIND_BEFORE.search(before)))
        )
        qualifier = owners[-1] if owners else ""
        if certain or ((capitalised or owners) and len(word) > 1):
            names[word, qualifier] = Name(word, qualifier, certain or names.get((word, qualifier), _UNSEEN).certain)
        if qualifier[:1].isupper():
            names.setdefault((qualifier, ""), Name(qualifier, "", False))
    return both_ends(list(names.values()), _MAX_MENTIONS)


_UNSEEN = Name("", "", False)
_PART_BREAK = re.compile(
    r"[?;]\s+|[？；。]|\.\s+(?=[A-Z])|\n\s*(?:[-*]|\d+[.)])\s|\s\(?\d\)\s"
    r"|(?:,|,? and|,? also) (?=(?:how|what|where|which|why|when|who)\b)"
)
_REFERS_BACK = re.compile(r"\b(it|its|this|these|those|they|them|their|such)\b", re.IGNORECASE)
_MAX_PARTS = 6  # each costs a query


def parts(question: str) -> list[str]:
    """The parts of a question that can be searched for alone; none if it asks one thing."""
    first, *rest = _PART_BREAK.split(question)
    # "..., and why does it do that?" has no subject of its own.
    found = [part for part in (first, *(part for part in rest if not _REFERS_BACK.search(part))) if keywords(part)]
    return both_ends(found, _MAX_PARTS) if len(found) > 1 else []
