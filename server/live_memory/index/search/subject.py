"""What a text is about in this repository: the files and symbols that it names and the index has.

A name in a long text is only evidence. A short question that names something is about that thing,
which then leads the results and needs little beside it.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from live_memory.index.exact.occurrences import is_in_more_than
from live_memory.index.search.catalogue import Catalogue, StoredDefinition
from live_memory.index.search.mentions import Name, named_files, named_symbols, opening
from live_memory.index.search.query import LEAST_EVIDENCE, MOST_EVIDENCE
from live_memory.index.terms import both_ends, keywords, root, tokens, without_unspaced

_MAX_NAMES = 60  # that are looked up; a pasted traceback can hold hundreds
_MAX_USE_LISTS = 8
_FEW_FILES = 2
# Lengths in keywords.
_SHORT_TEXT = 30  # a longer one is a report or a task, and is about what its first line names
_ABOUT_A_SYMBOL = 8  # the most that a question says besides a symbol that it is about
# A plain word may be a name only by chance. Its uses are listed if it is the only such word in a
# question this short, and is in few enough chunks to be no common word.
_IS_LISTED_AMONG = 4
_RARE_CHUNKS = 300
_RARER_CHUNKS = 40  # where the question has other words of the code, and so may be about those
_FEW_KNOWN_WORDS = 2  # it has such words if the index knows more of its keywords than this
_IS_CALLED_AMONG = 2  # as `_IS_LISTED_AMONG`, for a word that the code calls but does not define
# What can be asked about a file or a symbol with no evidence beyond it, and what more words cost.
_FREE_WITH_A_FILE, _FREE_WITH_A_SYMBOL = 9, 2
_TOKENS_A_WORD = 4000


@dataclass(frozen=True)
class Symbol:
    name: str
    definitions: list[StoredDefinition]
    is_sure: bool  # written as code, or with its class; else it may be a word of prose
    is_in_opening: bool


@dataclass(frozen=True)
class Subject:
    text: str
    opening: str
    files: list[str]  # all that it mentions
    symbols: list[Symbol]  # likewise, if they are defined here
    main_files: list[str]  # those that it is plainly about
    main_symbols: list[Symbol]
    uses_of: list[str]  # the names that are worth a list of their uses
    evidence_tokens: int

    @property
    def is_report(self) -> bool:
        """Whether most of the text comes after its opening."""
        return len(keywords(self.text)) >= 2 * len(keywords(self.opening))


def subject_of(catalogue: Catalogue, text: str) -> Subject:
    """Looks up what the text names. No wording is recognised, so its language does not matter."""
    first_line = opening(text)
    main_text = text if len(keywords(text)) <= _SHORT_TEXT else first_line
    files = named_files(text, catalogue.ids)
    main_files = named_files(main_text, files)

    in_opening = {name.text for name in named_symbols(first_line)}
    in_paths = {name.text for name in named_symbols(" ".join(files).replace("/", " "))}
    names = [
        name
        for name in named_symbols(text)
        if (name.is_code or name.qualifier or name.text in in_opening or name.text[0].isupper())
        and name.text not in in_paths
    ]
    names = both_ends(names, _MAX_NAMES)
    looked_up = [_symbol(catalogue, name, name.text in in_opening) for name in names]
    symbols = [symbol for symbol in looked_up if symbol]

    sure = [symbol for symbol in symbols if symbol.is_sure]
    rest = _words_besides(text, [*main_files, *(symbol.name for symbol in sure)])
    main_symbols = [symbol for symbol in sure if rest <= _ABOUT_A_SYMBOL and len(symbol.name) > 1]
    listed = sure
    if not (sure or main_files):
        dominant = [one for one in symbols if _words_besides(text, [one.name]) <= 1]
        is_alone = len(symbols) == 1 and rest <= _IS_LISTED_AMONG
        main_symbols = dominant if is_alone else []
        known = (word for word in keywords(text) if is_in_more_than(catalogue.db, word, 0))
        says_more = is_alone and len(list(known)) > _FEW_KNOWN_WORDS
        most = _RARER_CHUNKS if says_more else _RARE_CHUNKS
        meant = symbols if is_alone else dominant
        listed = [one for one in meant if _is_rare(catalogue, one.name, most)]

    uses_of = _uses_of(catalogue, names, listed)
    if not (uses_of or main_files) and rest <= _IS_CALLED_AMONG:
        uses_of = [
            name.spellings[-1] for name in names if _is_called(catalogue, name.spellings[-1])
        ]

    return Subject(
        text=text,
        opening=first_line,
        files=files,
        symbols=symbols,
        main_files=main_files,
        main_symbols=main_symbols,
        uses_of=uses_of,
        evidence_tokens=_evidence_tokens(rest, bool(main_files), bool(sure and main_symbols)),
    )


def files_pointed_to(subject: Subject) -> set[str]:
    """The files that a text names, or that define a symbol of it which few other files define."""
    found = set(subject.files)
    if subject.is_report:  # its symbols are mostly the public names that its example calls
        return found

    for symbol in subject.symbols:
        defining = {one.path for one in symbol.definitions}
        if symbol.is_sure and len(defining) <= _FEW_FILES:
            found |= defining
    return found


def _symbol(catalogue: Catalogue, name: Name, is_in_opening: bool) -> Symbol | None:
    for spelling in name.spellings:
        definitions = catalogue.definitions(spelling)
        owned = [one for one in definitions if _belongs(one, name.qualifier)]
        if owned:
            return Symbol(spelling, owned, True, is_in_opening)
        if definitions:
            return Symbol(spelling, definitions, name.is_code, is_in_opening)
    return None


def _belongs(definition: StoredDefinition, owner: str) -> bool:
    """Whether the owner is its class or its module."""
    is_its_module = f"/{owner}." in f"/{definition.path}"
    return bool(owner) and (owner in definition.symbol.split(".") or is_its_module)


def _is_rare(catalogue: Catalogue, name: str, most: int = _RARE_CHUNKS) -> bool:
    """Whether the index has it, but not everywhere."""
    return any(catalogue.holding(token, most) for token in tokens(name)[:1])


def _is_called(catalogue: Catalogue, word: str) -> bool:
    holding = catalogue.holding(tokens(word)[0], _RARE_CHUNKS) if tokens(word) else []
    call = re.compile(rf"(?<!\w){re.escape(word)}\(")
    return any(call.search(catalogue.text(chunk)) for chunk in catalogue.load(holding))


def _words_besides(text: str, named: Iterable[str]) -> int:
    taken = {root(token) for token in tokens(" ".join(named))}
    spaced = {root(word) for word in keywords(without_unspaced(text))}
    # A script without spaces gives a keyword for each character, and a word has two or three.
    unspaced = len(keywords(text)) - len(keywords(without_unspaced(text)))
    return len(spaced - taken) + unspaced // 3


def _uses_of(catalogue: Catalogue, names: list[Name], symbols: list[Symbol]) -> list[str]:
    """What is defined here, then what the code only uses, such as a library's function or a key."""
    found = [symbol.name for symbol in symbols]
    written_as_code = [name.spellings[-1] for name in names if name.is_code]
    found += [name for name in written_as_code if _is_rare(catalogue, name)]
    return [name for name in dict.fromkeys(found) if len(name) > 1][:_MAX_USE_LISTS]


def _evidence_tokens(other_words: int, has_file: bool, has_symbol: bool) -> int:
    """Little for a question about one thing, and more for each word that says something else."""
    if not (has_file or has_symbol):
        return MOST_EVIDENCE
    free = _FREE_WITH_A_FILE if has_file else _FREE_WITH_A_SYMBOL
    return min(MOST_EVIDENCE, LEAST_EVIDENCE + _TOKENS_A_WORD * max(0, other_words - free))
