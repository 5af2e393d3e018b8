"""The complete list of a name's uses, at the most detail that fits."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from live_memory.answer.left_out import counted
from live_memory.answer.reply.spelling import Spell
from live_memory.core.span import Span
from live_memory.index.exact import references
from live_memory.index.exact.references import Definition, Use
from live_memory.index.exact.use_kinds import UseKind
from live_memory.memory.anchors import Anchor
from live_memory.memory.budget import Scale
from live_memory.memory.disk import Disk
from live_memory.repo.names import printable

MAX_NAMES = 4
# The definitions get one place for this many bytes of the room.
_BYTES_A_DEFINITION = 300
MAX_LINE_CHARS = 200
MAX_HOLDERS = 8
# Of the evidence, and at most this many tokens.
PROMPT_SHARE, PROMPT_TOKENS = 0.4, 5000
# For the words that say that a list was cut.
_CUT_BYTES = 90


@dataclass(frozen=True)
class UseList:
    name: str
    definitions: tuple[Definition, ...]
    uses: tuple[Use, ...]  # by file, source first


@dataclass(frozen=True)
class Rendered:
    text: str
    listed: tuple[Use, ...]


@dataclass(frozen=True)
class Asked:
    """The lists that a question asks for, and their form in the prompt."""

    lists: tuple[UseList, ...] = ()
    text: str = ""
    shown: tuple[Anchor, ...] = ()
    paths: frozenset[str] = frozenset()


def asked(disk: Disk, names: Sequence[str], room: int, scale: Scale) -> Asked:
    """`room` is that of all the evidence, in tokens."""
    lists = tuple(find(disk, name) for name in names[:MAX_NAMES])
    size = int(min(PROMPT_TOKENS, room * PROMPT_SHARE) * scale.bytes_per_token)
    rendered = render(lists, size)
    paths = frozenset(use.path for use in rendered.listed)
    return Asked(lists, rendered.text, anchors(disk, rendered.listed), paths)


def find(disk: Disk, name: str) -> UseList:
    """The index may be behind the guard, so each file is checked."""
    allowed = disk.checkout.files
    defined = [one for one in references.definitions(disk.index, name) if one.path in allowed]
    used = [use for use in references.uses(disk.index, name) if use.path in allowed]
    return UseList(name, tuple(defined), tuple(used))


def anchors(disk: Disk, listed: Sequence[Use]) -> tuple[Anchor, ...]:
    found = []
    for path, uses in _by_file(listed).items():
        source = disk.checkout.try_read(path)
        for use in uses:
            span = Span(use.line, use.line)
            if source and list(span.of(source.lines)) == [use.text]:
                found.append(disk.anchor(source, span))
    return tuple(found)


def render(
    lists: Sequence[UseList], room: int, spell: Spell = printable, detail_room: int | None = None
) -> Rendered:
    """Within `room` bytes. The lines' own text is added only up to `detail_room`."""
    detail_room = room if detail_room is None else min(room, detail_room)
    rendered = {}
    shortest_first = sorted(lists, key=lambda one: len(one.uses))
    for done, one in enumerate(shortest_first):
        left = len(lists) - done
        rendered[one.name] = _render(one, room // left, detail_room // left, spell)
        size = _size(rendered[one.name].text)
        room -= size
        detail_room -= size

    texts = []
    listed: list[Use] = []
    for one in lists:
        texts.append(rendered[one.name].text)
        listed += rendered[one.name].listed
    return Rendered("\n".join(texts), tuple(listed))


def _render(found: UseList, room: int, detail_room: int, spell: Spell) -> Rendered:
    heading = _heading(found, max(1, room // _BYTES_A_DEFINITION), spell)
    by_file = _by_file(found.uses)
    entries = _entries(found.uses, spell)
    size = _size(heading) + sum(map(_size, entries.values()))
    if size > room:
        return _cut(found, heading, room, spell)

    # Every place first. Then the definitions that hold them, and then the lines themselves.
    for describe in (_with_holders, _with_lines):
        for path, uses in by_file.items():
            fuller = describe(path, uses, spell)
            growth = _size(fuller) - _size(entries[path])
            if size + growth <= detail_room:
                entries[path] = fuller
                size += growth
    return Rendered(heading + "".join(entries.values()), found.uses)


def _cut(found: UseList, heading: str, room: int, spell: Spell) -> Rendered:
    room -= _size(heading) + _CUT_BYTES
    listed: list[Use] = []
    for use in found.uses:
        room -= len(f", {use.line}")
        if not listed or listed[-1].path != use.path:
            room -= _size(spell(use.path))
        if room < 0:
            break
        listed.append(use)

    entries = _entries(listed, spell).values()
    cut = f"The list is cut: it has {len(listed)} of {len(found.uses)} uses, source first.\n"
    return Rendered(heading + cut + "".join(entries), tuple(listed))


def _heading(found: UseList, most_definitions: int, spell: Spell) -> str:
    count = "none"
    if found.uses:
        kinds = Counter(use.kind for use in found.uses)
        by_kind = ", ".join(counted(kinds[kind], kind) for kind in UseKind if kinds[kind])
        files = counted(len(_by_file(found.uses)), "file")
        count = f"{len(found.uses)} in {files} ({by_kind})"
    heading = f"Uses of `{printable(found.name)}`: {count}. Matching is by name, not by type.\n"

    if found.definitions:
        places = []
        for definition in found.definitions[:most_definitions]:
            places.append(f"{spell(definition.path)}:{definition.span}")
        if len(found.definitions) > most_definitions:
            places.append(f"and {len(found.definitions) - most_definitions} more places")
        heading += f"Defined at {', '.join(places)}\n"
    return heading


def _entries(listed: Sequence[Use], spell: Spell) -> dict[str, str]:
    entries = {}
    for path, uses in _by_file(listed).items():
        entries[path] = _numbers(path, uses, spell)
    return entries


def _numbers(path: str, uses: list[Use], spell: Spell) -> str:
    return f"{spell(path)}:{', '.join(str(use.line) for use in uses)}\n"


def _with_holders(path: str, uses: list[Use], spell: Spell) -> str:
    numbers = _numbers(path, uses, spell)
    holders = list(dict.fromkeys(use.symbol[:80] for use in uses if use.symbol))
    if not holders:
        return numbers
    if len(holders) > MAX_HOLDERS:
        holders[MAX_HOLDERS:] = ["…"]
    return f"{numbers.rstrip()} (in {printable(', '.join(holders))})\n"


def _with_lines(path: str, uses: list[Use], spell: Spell) -> str:
    lines = [_with_holders(path, uses, spell)]
    for use in uses:
        text = use.text.strip().replace("\t", " ")
        if len(text) > MAX_LINE_CHARS:
            text = f"{text[:MAX_LINE_CHARS]} [line cut]"
        lines.append(f"{use.line}|{printable(text)}\n")
    return "".join(lines)


def _by_file(uses: Sequence[Use]) -> dict[str, list[Use]]:
    by_file: dict[str, list[Use]] = {}
    for use in uses:
        by_file.setdefault(use.path, []).append(use)
    return by_file


def _size(text: str) -> int:
    return len(text.encode())
