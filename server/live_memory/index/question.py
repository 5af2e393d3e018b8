"""Reads a question: the files and symbols that it names, and its separate parts."""

import re
from collections.abc import Iterable

from live_memory.index.terms import both_ends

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
