"""The reply where no model answered: the code that was asked for, then a map of the rest."""

from collections.abc import Sequence

from live_memory.answer import evidence
from live_memory.answer.question import Question
from live_memory.answer.reply import spelling, words
from live_memory.answer.reply.spelling import Spell
from live_memory.core.span import Span
from live_memory.index.exact import references
from live_memory.index.exact.references import Definition
from live_memory.index.parsing.kinds import Kind, kind_of
from live_memory.index.search.intent import Breadth
from live_memory.index.search.retrieve import Found
from live_memory.memory.blocks import Block, excerpt
from live_memory.memory.budget import IN_BYTES
from live_memory.memory.disk import Disk
from live_memory.repo.names import printable

# Unless a size was chosen. Nothing has judged this code, and the agent pays for all of it.
MODEST_BYTES = 4800
NAMED_BYTES = 8000
# Beside the list that was asked for.
BESIDE_BYTES = 1200
MAX_NAMED = 8
MAX_HOMONYMS = 3
# Even the smallest size gets one excerpt.
LEAST_BYTES = 600
MAP_SHARE, MAP_BYTES = 0.2, 1200
MAX_MAP_FILES = 12
MAX_PLACES_A_FILE = 4
# For the words that say that the map was cut.
_CUT_BYTES = 100
# Where tests are asked for: how many lead, and their share of the room for what is named.
MAX_TESTS, TESTS_SHARE = 3, 0.7


def findings(disk: Disk, found: Found, question: Question, room: int, has_list: bool) -> str:
    """Within `room` bytes. Empty if nothing matches."""
    spell = spelling.for_agent(question.scope)
    map_room = min(MAP_BYTES, int(room * MAP_SHARE))
    code_room = max(room - map_room, LEAST_BYTES)

    named_room = code_room if question.is_sized else min(code_room, NAMED_BYTES)
    if has_list:
        named_room = min(named_room, BESIDE_BYTES)
    shown = _tests(disk, found, int(named_room * TESTS_SHARE))
    shown = _with_named(disk, found, question, shown, named_room, spell)
    code_room -= _size(shown, spell)

    is_narrow = found.evidence_tokens <= Breadth.NAMED.value and not found.named
    if not (shown and (has_list or is_narrow)):
        if not question.is_sized:
            code_room = min(code_room, BESIDE_BYTES if has_list else MODEST_BYTES)
        shown += _ranked(disk, found, shown, code_room, spell)
    if not shown:
        return ""

    text = f"{words.EVIDENCE}\n{_text(shown, spell)}"
    if not has_list and (elsewhere := _map(found, shown, map_room, spell)):
        text += f"\n{words.ELSEWHERE}\n{elsewhere}"
    return text


def _tests(disk: Disk, found: Found, room: int) -> list[Block]:
    """If they are asked for, they come even before the definition that they test."""
    if not found.wants_tests:
        return []
    tests = []
    for hit in found.hits[:MAX_TESTS]:
        source = disk.checkout.try_read(hit.path)
        if source and kind_of(hit.path, source.lines) is Kind.TEST:
            tests.append(hit)
    return evidence.select(disk, Found((), tuple(tests)), room, IN_BYTES)


def _with_named(
    disk: Disk, found: Found, question: Question, first: list[Block], room: int, spell: Spell
) -> list[Block]:
    """Adds the definitions that the question names: whole, or else the beginning of the first."""
    shown = list(first)
    room -= _size(shown, spell)
    for place in _definitions(disk, found, question.text)[:MAX_NAMED]:
        source = disk.checkout.try_read(place.path)
        span = place.span
        if not source or span.end > len(source.lines) or _overlaps(shown, place.path, span):
            continue

        block = excerpt(disk, source, span)
        while not shown and span.length > 1 and _size([block], spell) > room:
            span = Span(span.start, span.start + span.length * 3 // 4 - 1)
            block = excerpt(disk, source, span)
        if _size([block], spell) <= room:
            shown.append(block)
            room -= _size([block], spell)
    return shown


def _definitions(disk: Disk, found: Found, question: str) -> list[Definition]:
    """The one that the search chose for each name, and then others of that name, source first."""
    chosen = []
    others = []
    named = [hit for hit in found.hits if hit.named and hit.symbol]
    for hit in named[:MAX_NAMED]:
        name = hit.symbol.rpartition(".")[2]
        is_exact = hit.symbol != name and hit.symbol in question.replace("::", ".")
        for definition in references.definitions(disk.index, name):
            if (definition.path, definition.symbol) == (hit.path, hit.symbol):
                chosen.append(definition)
            elif name in question and not is_exact and not found.named:
                others.append(definition)
    return chosen + others[:MAX_HOMONYMS]


def _ranked(disk: Disk, found: Found, named: list[Block], room: int, spell: Spell) -> list[Block]:
    repeated = _size(named, spell)
    shown: list[Block] = []
    for block in evidence.select(disk, found, room + repeated, IN_BYTES):
        if _overlaps(named, block.path, block.anchor.span):
            shown += _around(disk, block, named)
        else:
            shown.append(block)

    fitting: list[Block] = []
    for block in shown:
        if _size([block], spell) <= room or not (fitting or named):
            fitting.append(block)
            room -= _size([block], spell)
    return fitting


def _around(disk: Disk, block: Block, named: list[Block]) -> list[Block]:
    """The rest of a chunk that holds a named definition among others."""
    source = disk.checkout.try_read(block.path)
    if not source:
        return []

    pieces: list[Span] = []
    is_open = False
    span = block.anchor.span
    for number, line in enumerate(span.of(source.lines), span.start):
        if _overlaps(named, block.path, Span(number, number)):
            is_open = False
        elif line.strip() and is_open:
            pieces[-1] = Span(pieces[-1].start, number)
        elif line.strip():
            pieces.append(Span(number, number))
            is_open = True
    return [excerpt(disk, source, piece) for piece in pieces]


def _overlaps(shown: Sequence[Block], path: str, span: Span) -> bool:
    return any(block.path == path and block.anchor.span.overlaps(span) for block in shown)


def _text(shown: Sequence[Block], spell: Spell) -> str:
    return "".join(f"{spell(block.path)}:{block.anchor.span}\n{block.text}" for block in shown)


def _size(shown: Sequence[Block], spell: Spell) -> int:
    return len(_text(shown, spell).encode())


def _map(found: Found, shown: Sequence[Block], room: int, spell: Spell) -> str:
    places: dict[str, dict[str, str]] = {}  # by file and by symbol
    for hit in found.hits:
        if _overlaps(shown, hit.path, hit.span):
            continue
        place = f"{hit.span} ({printable(hit.symbol[:60])})" if hit.symbol else str(hit.span)
        places.setdefault(hit.path, {}).setdefault(hit.symbol, place)

    lines = []
    listed = 0
    room -= len(words.ELSEWHERE) + 2 + _CUT_BYTES
    for path in list(places)[:MAX_MAP_FILES]:
        in_file = list(places[path].values())[:MAX_PLACES_A_FILE]
        line = f"{spell(path)}:{', '.join(in_file)}\n"
        room -= len(line.encode())
        if room < 0:
            break
        lines.append(line)
        listed += len(in_file)

    total = sum(map(len, places.values()))
    if listed < total or (found.is_cut and total):
        of = f"at least {total}" if found.is_cut else str(total)
        lines.append(f"The list is cut: it has {listed} of {of} places. {words.ASK_FOR_USES}\n")
    return "".join(lines)
