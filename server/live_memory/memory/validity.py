"""What a note rests on, and whether that holds in this checkout. The verdict is never stored."""

import re
from collections.abc import Iterable, Sequence

from live_memory.index.exact import references
from live_memory.index.terms import STOP_WORDS
from live_memory.memory import blocks, provenance
from live_memory.memory.anchors import Anchor
from live_memory.memory.disk import Disk
from live_memory.memory.notes import Grounds, Note
from live_memory.memory.store.notes import Notes

# Each name costs a look-up whenever the note is judged.
MAX_NAMES = 24
MAX_CONSTANTS = 24
# The words of a long text that are tried as names.
MAX_CANDIDATES = 120
# A note that does not quote a name may still count its users, as in "there are three handlers".
# It can hardly do so for a name with more uses than this.
FEW_USES = 12
# Summing up a name reads every chunk that has it. Past these numbers of chunks it is passed over,
# unless the note answers a question about its uses.
COMMON_IF_QUOTED, COMMON_IF_IMPLIED = 400, 60
# A name with more definitions than this does not say which one is meant.
MAX_HOMONYMS = 3
# With more in the whole checkout, such as `name` or `id` has, they are not even looked at.
MOST_DEFINITIONS = 30

_UNKNOWN = "unknown"  # equals no hash
_NAME = re.compile(r"(?<!\w)[^\W\d]\w{0,99}(?!\w)")
_QUOTED = re.compile(r"`([^`\n]{1,200})`")
_FILE_NAME = re.compile(r"(?<![\w./-])[\w./-]+:\d|(?<![\w.-])[\w.-]*/[\w./-]+")


def ground(disk: Disk, text: str, cited: Sequence[Anchor], listed: Sequence[str] = ()) -> Grounds:
    """`text` is the note with its question, and `cited` holds the definitions that it cites.

    `listed` are the names whose uses the question asked for.
    """
    if disk.index.outdated(disk.checkout):  # it is behind, or another process has moved it on
        return Grounds(tuple(cited), {}, "" if cited else _UNKNOWN, disk.checkout.listed_at)
    if not cited:
        return Grounds(checkout=disk.index.content_digest())
    used = _names_in(disk, cited)
    anchors = tuple(dict.fromkeys([*cited, *_constants(disk, used)]))

    uses = _uses(disk, text, used)
    for name in listed:
        uses[name] = references.usage(disk.index, name).digest
    return Grounds(anchors, uses)


def judge(notes: Notes, disk: Disk, note: Note) -> str:
    """What has changed, in words for the model; empty if the note is current.

    The index has to be whole. A note that could not be grounded when it was made is grounded now.
    """
    grounds = note.grounds
    cause = outdated_by(disk, grounds)
    if cause or not grounds.unsettled_since:
        return cause

    settled = ground(disk, f"{note.question}\n{note.text}", grounds.anchors)
    if settled.unsettled_since:
        return "the index"
    for path in paths_behind(disk, settled, apart_from=grounds.anchors):
        if disk.checkout.changed_at(path) > grounds.unsettled_since:
            return path
    notes.settle(note.id, settled, provenance.of_anchors(settled.anchors))
    return ""


def paths_behind(disk: Disk, grounds: Grounds, apart_from: Sequence[Anchor] = ()) -> set[str]:
    """The files that it rests on, but for those of the given anchors that have not changed."""
    paths = {anchor.path for anchor in grounds.anchors}
    for name in grounds.uses:
        paths.update(use.path for use in references.uses(disk.index, name))
    return paths - {anchor.path for anchor in apart_from if disk.is_untouched(anchor)}


def outdated_by(disk: Disk, grounds: Grounds) -> str:
    for anchor in grounds.anchors:
        if disk.locate(anchor) is None:
            return str(anchor)
    for name, digest in grounds.uses.items():
        if references.usage(disk.index, name).digest != digest:
            return f"the use of `{name}`"
    if grounds.checkout and grounds.checkout != disk.index.content_digest():
        return "the checkout"
    return ""


def _names_in(disk: Disk, cited: Iterable[Anchor]) -> dict[str, str]:
    """The names that the cited code holds, each with a file that holds it."""
    found: dict[str, str] = {}
    for anchor in cited:
        span = disk.locate(anchor)
        source = disk.checkout.try_read(anchor.path)
        if span and source:
            for name in _NAME.findall("\n".join(span.of(source.lines))):
                found.setdefault(name, anchor.path)
    return dict(list(found.items())[: 4 * MAX_CANDIDATES])


def _constants(disk: Disk, used: dict[str, str]) -> list[Anchor]:
    """The definitions of the constants that the cited code reads."""
    anchors: list[Anchor] = []
    for name, count in references.count_definitions(disk.index, used, MOST_DEFINITIONS).items():
        if count > MOST_DEFINITIONS or len(anchors) >= MAX_CONSTANTS:
            continue
        values = [found for found in references.definitions(disk.index, name) if found.is_value]
        meant = [value for value in values if value.path == used[name]]
        if not meant and _may_be_imported(name, count):
            meant = values

        for value in meant if len(meant) <= MAX_HOMONYMS else ():
            source = disk.checkout.try_read(value.path)
            if source and value.span.end <= len(source.lines):
                anchors.append(disk.anchor(source, value.span))
    return anchors


def _may_be_imported(name: str, definitions: int) -> bool:
    """A lower-case name is more likely a local variable that is called the same."""
    return not name.islower() or definitions == 1


def _uses(disk: Disk, text: str, used: Iterable[str]) -> dict[str, str]:
    """Where each name that the note speaks of is used, so that a new caller outdates it."""
    index = disk.index
    prose = _FILE_NAME.sub(" ", text)
    quoted = [*_NAME.findall(" ".join(_QUOTED.findall(prose))), *sorted(blocks.identifiers(prose))]
    quoted = list(dict.fromkeys(quoted))[:MAX_CANDIDATES]
    words = [word for word in _NAME.findall(prose) if word.lower() not in STOP_WORDS]
    implied = [*words[:MAX_CANDIDATES], *list(used)[:MAX_CANDIDATES]]
    defined = references.count_definitions(index, dict.fromkeys([*quoted, *implied]), most=0)

    uses: dict[str, str] = {}
    for name in dict.fromkeys([*quoted, *defined]):
        # A quoted word that is not ours, such as `None`, counts only while it is rare or absent.
        is_ours = name in quoted and name in defined
        if references.is_common(index, name, COMMON_IF_QUOTED if is_ours else COMMON_IF_IMPLIED):
            continue
        usage = references.usage(index, name)
        if is_ours or usage.count <= FEW_USES:
            uses[name] = usage.digest
        if len(uses) >= MAX_NAMES:
            break
    return uses
