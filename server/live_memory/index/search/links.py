"""The source of references: callees, callers and registrations. It goes by spelling, not types."""

import heapq
import re
import sqlite3
from collections import defaultdict
from collections.abc import Sequence

from live_memory.index.parsing.kinds import Kind
from live_memory.index.search.scores import Scores, Stored, file_of, select_in
from live_memory.index.storage.tables import FILE_SHIFT, chunk_ids, in_checkout
from live_memory.index.terms import any_of, keywords, root, terms, tokens

SEEDS = 10  # best chunks whose links are followed
_CALLEE = 0.6  # added if one of them uses it
_CALLER = 0.4  # if it uses one of them
_SHARES = 0.8  # if it has the rare names that they have
_USES_A_NAME = 0.3  # if it uses a name that the question gives
_USES_ASKED_FOR = 1.0

_MAX_DEFINITIONS = 2000  # of one name; only `__init__` and its like have more
# Called, reached as a member, or spelt as only an identifier can be.
_USED = re.compile(r"(?<=[.:>])[^\W\d]\w*|\b[^\W\d]\w*+(?=\()|\b[a-z]*+[A-Z_]\w*")
_MAX_USED = 80  # names followed from one definition
_PIECES_READ = 3  # of a long function
_AMBIGUOUS = 10  # a name with more definitions than this leads nowhere
_MAX_CALLERS = 40  # a name used more widely says nothing about any one user
_MAX_USES = 200  # of a name that the question gives
_MAX_NAMES = 8

_IDENTIFIER = re.compile(r"\w{4,80}")
_UNASKED = 0.2  # what a name counts that has no word of the question
_SHARED_TRIED = 50  # names
_SHARED_KEPT = 24
_MAX_SHARING = 60  # chunks


def around(db: sqlite3.Connection, seeds: Sequence[Stored]) -> Scores:
    """An answer usually spans a definition, what it calls and what calls it."""
    scores: defaultdict[int, float] = defaultdict(float)
    for weight, follow in ((_CALLEE, _callees), (_CALLER, _callers)):
        votes: defaultdict[int, float] = defaultdict(float)
        for rank, seed in enumerate(seeds, 1):
            for chunk, share in follow(db, seed).items():
                votes[chunk] += share / rank
        for chunk, vote in votes.items():
            scores[chunk] += weight * min(vote, 1.0) ** 0.5
    return Scores(scores)


def sharing(db: sqlite3.Connection, seeds: Sequence[Stored], subject: str) -> Scores:
    """Other chunks with the rare names of the best ones: keys, flags, fields and events."""
    votes = _telling_names(db, seeds, subject)
    holders = {}
    for token in heapq.nlargest(_SHARED_TRIED, sorted(votes), key=votes.__getitem__):
        found = _holding(db, token, _MAX_SHARING)
        if len(found) > 1:
            holders[token] = found
        if len(holders) == _SHARED_KEPT:
            break

    sums: defaultdict[int, float] = defaultdict(float)
    most = max(map(votes.__getitem__, holders), default=1.0)
    for token, found in holders.items():
        for chunk in found:
            sums[chunk] += votes[token] / most * (2 / len(found)) ** 0.25
    return Scores({chunk: _SHARES * min(total, 1.0) ** 0.5 for chunk, total in sums.items()})


def uses(db: sqlite3.Connection, given: Sequence[str], asked_for: Sequence[str]) -> Scores:
    """Where the question's own names occur: in calls, and as keys of tables, routes and cases."""
    weights = dict.fromkeys(given[:_MAX_NAMES], _USES_A_NAME)
    weights |= dict.fromkeys(asked_for, _USES_ASKED_FOR)

    scores: defaultdict[int, float] = defaultdict(float)
    for name, weight in weights.items():
        for chunk in _users(db, name, _MAX_USES):
            scores[chunk] += weight / len(weights) ** 0.5
    return Scores(scores)


def definitions(db: sqlite3.Connection, name: str, qualifier: str) -> tuple[list[int], bool]:
    """The chunks that define the name, and whether its qualifier is their class or module.

    Constants and fields count only where no function or type has the name.
    """
    qualified = []
    if qualifier:
        query = f"""
            SELECT chunk, is_value FROM symbols JOIN files ON files.id = chunk >> {FILE_SHIFT}
            WHERE symbols.name = :name AND (
                instr('.' || own_symbol || '.', '.' || :owner || '.')
                OR instr('/' || path, '/' || :owner || '.')
            ) LIMIT {_MAX_DEFINITIONS}"""
        qualified = db.execute(query, {"name": name, "owner": qualifier}).fetchall()

    query = f"SELECT chunk, is_value FROM symbols WHERE name = ? LIMIT {_MAX_DEFINITIONS}"
    rows = qualified or db.execute(query, [name]).fetchall()
    weighty = [row for row in rows if not row[1]] or rows
    return [chunk for chunk, _ in weighty], bool(qualified)


def other_pieces(db: sqlite3.Connection, chunk: Stored) -> list[int]:
    """The rest of a definition that was too long for one chunk."""
    if not chunk.symbol:
        return []
    query = "SELECT id FROM chunks WHERE id BETWEEN ? AND ? AND symbol = ? AND names = ''"
    return [other for (other,) in db.execute(query, (*chunk_ids(file_of(chunk.id)), chunk.symbol))]


def _callees(db: sqlite3.Connection, chunk: Stored) -> dict[int, float]:
    """The definitions that the chunk uses, each with the chance that it is the one meant."""
    query = """SELECT text FROM chunks WHERE id BETWEEN :id AND :id + :more
        AND symbol = :symbol AND (id = :id OR names = '')"""
    pieces = db.execute(query, {"id": chunk.id, "more": _PIECES_READ, "symbol": chunk.symbol})
    used = dict.fromkeys(_USED.findall("\n".join(text for (text,) in pieces)))
    foreign = [name for name in used if name not in chunk.names]

    found: dict[int, float] = {}
    for name in foreign[:_MAX_USED]:
        candidates = _defining(db, name, file_of(chunk.id))
        for other in candidates:
            found[other] = max(found.get(other, 0.0), 1 / len(candidates))
    found.pop(chunk.id, None)
    return found


def _defining(db: sqlite3.Connection, name: str, file: int) -> list[int]:
    """In this file if there, else in any source."""
    local = "SELECT chunk FROM symbols WHERE name = ? AND is_value = 0 AND chunk BETWEEN ? AND ?"
    anywhere = f"""SELECT chunk FROM symbols JOIN files ON files.id = chunk >> {FILE_SHIFT}
        WHERE symbols.name = ? AND is_value = 0 AND kind = '{Kind.SOURCE}' LIMIT {_AMBIGUOUS + 1}"""
    rows = db.execute(local, (name, *chunk_ids(file))).fetchall()
    rows = rows or db.execute(anywhere, [name]).fetchall()
    if len(rows) > _AMBIGUOUS:
        return []
    return [chunk for (chunk,) in rows]


def _callers(db: sqlite3.Connection, chunk: Stored) -> dict[int, float]:
    """The chunks that use what this one defines; the fewer they are, the more each counts."""
    query = "SELECT name FROM symbols WHERE name = ? AND is_value = 0 AND chunk = ?"
    names = [chunk.symbol.rpartition(".")[2]]
    for name in chunk.names[:_MAX_NAMES]:
        if name not in names and db.execute(query, (name, chunk.id)).fetchone():
            names.append(name)

    shares: dict[int, float] = {}
    for name in names:
        users = _users(db, name, _MAX_CALLERS)
        for other in users:
            shares[other] = max(shares.get(other, 0.0), len(users) ** -0.5)
    shares.pop(chunk.id, None)
    return shares


def _users(db: sqlite3.Connection, name: str, limit: int) -> list[int]:
    """None if there are more than `limit`."""
    if not name.isidentifier() or not tokens(name):
        return []

    ids = _holding(db, tokens(name)[0], limit)
    rows = select_in(db, "SELECT id, symbol, text FROM chunks WHERE id IN", ids)
    return [other for other, symbol, text in rows if name in text and name not in symbol.split(".")]


def _holding(db: sqlite3.Connection, token: str, limit: int) -> list[int]:
    """The chunks with a name in any style, such as `has_code` and `HasCode`; none if too many."""
    query = f"""SELECT rowid FROM chunk_terms WHERE chunk_terms MATCH ?
        AND {in_checkout("chunk_terms.rowid")} LIMIT {limit + 1}"""
    rows = db.execute(query, [any_of([token])]).fetchall()
    if len(rows) > limit:
        return []
    return [chunk for (chunk,) in rows]


def _telling_names(
    db: sqlite3.Connection, seeds: Sequence[Stored], subject: str
) -> dict[str, float]:
    """The seeds' names of several words, weighed by how many of those the question has."""
    asked = set(map(root, keywords(subject)))
    votes: defaultdict[str, float] = defaultdict(float)
    for rank, seed in enumerate(seeds, 1):
        (text,) = db.execute("SELECT text FROM chunks WHERE id = ?", [seed.id]).fetchone()
        weights = {}
        for name in sorted(set(_IDENTIFIER.findall(text))):
            whole, *parts = terms(name).split() or [""]
            if len(parts) > 1:
                shared = len(asked.intersection(map(root, parts)))
                weights[whole] = _UNASKED + shared * shared / len(parts)

        for whole, weight in weights.items():
            votes[whole] += weight / rank**0.5
    return votes
