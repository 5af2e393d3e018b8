"""Turns code, prose and questions into the tokens that FTS5 stores and looks up."""

import functools
import itertools
import math
import re
import unicodedata
from collections.abc import Iterable
from typing import TypeVar

_T = TypeVar("_T")

# Words are split and folded here, so SQLite only has to cut at spaces and stem English.
TOKENIZER = "porter ascii"

# Scripts written without spaces (Thai, Lao, Myanmar, Khmer, kana, Han), and Hangul, whose
# particles are attached.
_HAN = "\u3005\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_UNSPACED = f"\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3\u3041-\u30fa\u30fc-\u30ff\uac00-\ud7a3{_HAN}"
# \w leaves out combining marks, which are the vowels of the Indic scripts.
_RUN = re.compile(f"([{_UNSPACED}]+)|((?:[^\\W{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+)")
_SYLLABLE = re.compile(f"[{_HAN}\uac00-\ud7a3]")
_ACCENT = re.compile("[\u0300-\u036f\u0591-\u05bd\u064b-\u065f]")
_CYRILLIC = re.compile("[\u0400-\u04ff]+")
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+")
_BREAK = re.compile("_|(?<=[a-zа-я])(?=[A-ZА-Я])")
_PLUS_PLUS = re.compile(r"\+\+(?<=\b[Cc]\+\+)")
_SHARP = re.compile(r"#(?<=\b[CcFf]#)(?![A-Za-z])")
# Over a whole repository, bytes.translate and split are several times faster than a pattern.
_NO_PART_OF_A_WORD = re.sub(rb"\w", b"", bytes(range(128)))
_SEPARATORS = bytes.maketrans(_NO_PART_OF_A_WORD, b" " * len(_NO_PART_OF_A_WORD))

_MAX_WORD = 120  # anything longer is a hash or encoded data
# Cutting words to this length stands in for a stemmer in these heavily inflected languages.
_CYRILLIC_STEM = 5


def _words(text: str) -> list[bytes]:
    # Without their signs, these languages would all be the word `c`.
    if "++" in text:
        text = _PLUS_PLUS.sub("pp ", text)
    if "#" in text:
        text = _SHARP.sub("sharp ", text)
    return text.encode(errors="replace").translate(_SEPARATORS).split()


def _identifier(word: str) -> list[str]:
    """`get_userID` gives `getuserid get user id`: the whole name is a rare token, in any style."""
    if len(word) > _MAX_WORD:
        return []

    split = _PART.findall if word.isascii() else _BREAK.split
    parts = [part.casefold() for part in split(word) if part]
    tokens = list(parts)
    if len(parts) > 1:
        tokens.insert(0, "".join(parts))

    if not word.isascii():
        for part in parts:
            if len(part) > _CYRILLIC_STEM and _CYRILLIC.fullmatch(part):
                tokens.append(part[:_CYRILLIC_STEM])
    return tokens


def _tokens(word: str, asking: bool) -> list[str]:
    if word.isascii():
        return _identifier(word)
    word = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", word)))
    tokens: list[str] = []
    for unspaced, spaced in _RUN.findall(word):
        if spaced:
            tokens += _identifier(spaced)
        elif len(unspaced) == 1:
            tokens.append(unspaced)
        else:
            tokens += [unspaced[i : i + 2] for i in range(len(unspaced) - 1)]
            if not asking:  # so that a word of one character finds the text around it
                tokens += _SYLLABLE.findall(unspaced)
    return tokens


class _Expansions(dict[bytes, str]):
    """Remembers each word's tokens; a repository repeats a small vocabulary."""

    MAX_SIZE = 100_000  # about 15 MB

    def __missing__(self, word: bytes) -> str:
        text = word.decode()
        is_plain = word.isalpha() and word[1:].islower() and len(word) <= _MAX_WORD
        tokens = text.lower() if is_plain else " ".join(_tokens(text, asking=False))
        if len(word) <= _MAX_WORD:
            if len(self) >= self.MAX_SIZE:
                self.clear()
            self[word] = tokens
        return tokens


_EXPANSIONS = _Expansions()


def terms(text: str) -> str:
    """The text as FTS5 is given it. A row is deleted by computing this again."""
    return " ".join(map(_EXPANSIONS.__getitem__, _words(text)))


def tokens(text: str) -> list[str]:
    """Every token to look up for this text, in order, with repeats."""
    found = []
    for word in _words(text):
        found += _tokens(word.decode(), asking=True)
    return found


# English function words. Code holds few of them, so BM25 would take them for rare and telling.
_FUNCTION_WORDS = """
    a about above across after again against also am an and any are as at be because been before
    being below between both but by can could did do does doing during each either for from had has
    have having he her here his how i if in into is it its itself just may me might more most much
    must my no nor not of on only onto or other our out over own rather s same shall she should so
    some such t than that the their them then there these they this those though through throughout
    thus to too under until upon us versus very via vs was we were what when where whereas whether
    which while who whom whose why will with within without would you your
"""
STOP_WORDS = frozenset(_FUNCTION_WORDS.split())
_MAX_TERMS = 64  # a query costs time for each term, and a pasted traceback holds hundreds


_SUFFIX = re.compile(r"(?<=\w{3})(at(ions?|ing|e[ds]?)|ions?|ing|ies|e[ds]?|(?<!s)s|y)$")


def root(token: str) -> str:
    """A rough English stem, to compare words in Python, where SQLite's stemmer is out of reach."""
    return _SUFFIX.sub("", token)


def keywords(question: str, limit: int = _MAX_TERMS) -> list[str]:
    """The distinct tokens worth searching for. Function words count only when alone."""
    found = list(dict.fromkeys(tokens(question)))
    return both_ends([token for token in found if token not in STOP_WORDS] or found, limit)


def keyword_roots(text: str) -> set[str]:
    """The words by which two texts are compared."""
    return set(map(root, keywords(text)))


def cosine(first: set[str], second: set[str]) -> float:
    """From 0 to 1, how alike two sets of words are."""
    return len(first & second) / math.sqrt(max(1, len(first) * len(second)))


def pairs(question: str) -> list[tuple[str, str]]:
    """Keywords that stand side by side, as in "error handler"."""
    found = []
    for word in _words(question):
        found += _tokens(word.decode(), asking=True)[:1]
    adjacent = (pair for pair in itertools.pairwise(found) if STOP_WORDS.isdisjoint(pair))
    return both_ends(list(dict.fromkeys(adjacent)), _MAX_TERMS // 4)


def without_unspaced(text: str) -> str:
    """Blanks the scripts that put no space between their own words and a name in Latin letters."""
    return re.sub(f"[{_UNSPACED}]+", " ", text)


@functools.lru_cache(maxsize=10_000)  # a search asks for those of thousands of paths
def name_parts(name: str) -> list[str]:
    """The words that an identifier is made of."""
    found = tokens(name)
    return found[1:] or found


def any_of(words: Iterable[str]) -> str:
    """A MATCH expression for tokens from this module, which never hold a quote."""
    return " OR ".join(f'"{word}"' for word in words)


def both_ends(items: list[_T], limit: int) -> list[_T]:
    """At most `limit` items. In a long paste, the request before it and the last error matter."""
    if len(items) <= limit:
        return items
    return items[: limit // 2] + items[-(limit // 2) :]


def match_query(question: str) -> str:
    """A MATCH expression that finds any of the question's keywords, or "" if it has none."""
    return any_of(keywords(question))
